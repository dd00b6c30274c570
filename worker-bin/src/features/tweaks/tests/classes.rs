//! Adding members to a class.

use super::*;

#[test]
fn overrides_make_a_class_concrete() {
    check(
        Tweak::OverridePureVirtuals,
        "namespace lib { struct Key {}; struct A { virtual ~A() = 0; virtual void done() = 0; virtual Key *find(const Key &key, int n = 0) const & noexcept = 0; };
        struct B : A { void done() override; virtual operator bool() = 0; }; }
        template <class T> struct Sink { virtual T put(const T &value) = 0; };
        class $0C : lib::B, Sink<char *> { int x; };
        C c;",
        &["public:…lib::Key *find(const lib::Key &key, int n) const & noexcept override;…operator bool() override;…char *put(char *const &value) override;"],
    );
    refuse(
        Tweak::OverridePureVirtuals,
        "struct $0A { virtual void f() = 0; }; struct $0B : A { void f(); }; struct C : A { int $0x; };",
    );
}

#[test]
fn a_constructor_takes_each_field_and_keeps_old_uses_working() {
    check(
        Tweak::MemberwiseConstructor,
        "struct Name { Name(); Name(const Name &); }; struct Lock { Lock(); Lock(const Lock &) = delete; };
        class $0A { int count_; Name name_; const char *class_; Lock lock_; int set_ = 1; void (*call)(int); };
        struct $0B { int x, y; }; A a; B b = {1, 2};",
        &[
            "public: A() = default; A(int count, const Name &name, const char *class_, void (*call)(int)) : count_(count), name_(name), class_(class_), call(call) {}",
            "B(int x, int y) : x(x), y(y) {}",
        ],
    );
    refuse(
        Tweak::MemberwiseConstructor,
        "struct $0A { A(long); int x; }; struct $0B { int x, y; }; B b{.y = 1}; union $0U { int x; }; struct $0Empty {}; struct $0D : A { int y; };",
    );
}

#[test]
fn an_override_keeps_the_calling_convention_and_the_names_of_constants() {
    check(
        Tweak::OverridePureVirtuals,
        "constexpr int width = 4; template <int> struct Row {};
        struct A { virtual long __attribute__((ms_abi)) put(Row<width> row) const = 0; consteval virtual int size() = 0; }; struct $0B : A {};",
        &["__attribute__((ms_abi)) long put(Row<width> row) const override; consteval int size() override;"],
    );
}

#[test]
fn special_members_are_declared_as_the_class_has_them() {
    check_with(
        Tweak::SpecialMembers,
        &["-Werror=defaulted-function-deleted"],
        "#include <memory>\n#include <mutex>\nint moves; struct Part { Part() {} Part(const Part &) {} Part(Part &&) { moves++; } Part &operator=(const Part &) = default; };
        class $0Plain { Part part; }; class $0Copied { Part part; public: ~Copied() {} };
        class $0Owner { std::unique_ptr<int> p; }; class $0Pinned { std::mutex m; };
        int main() { Plain a, b = std::move(a); Copied c, d = std::move(c); Owner e, f = std::move(e); Pinned g; return moves; }",
        &[
            "Plain() = default; Plain(const Plain &) = default; Plain(Plain &&) = default; Plain &operator=(const Plain &) = default; Plain &operator=(Plain &&) = default;",
            "Copied(const Copied &) = default; Copied &operator=(const Copied &) = default; };",
            "Owner(const Owner &) = delete; Owner(Owner &&) = default;",
            "Pinned(const Pinned &) = delete; Pinned(Pinned &&) = delete;",
        ],
    );
    refuse(Tweak::SpecialMembers, "struct $0Point { int x, y; }; Point p = {1, 2};");
}
