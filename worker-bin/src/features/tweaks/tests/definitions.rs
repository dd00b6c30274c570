//! Moving and creating the bodies of functions.

use std::path::Path;

use super::*;
use crate::protocol::input::Overlay;

#[test]
fn an_unsaved_header_is_edited_as_the_editor_has_it() {
    let fixture = Fixture::new(
        "//- a.cpp\n#include \"a.h\"\nint A::$0f() { return 1; }\n//- a.h\nstruct A { int f(); };\n",
    );
    let buffer =
        Overlay { path: fixture.files[1].path.clone(), text: "// New.\nstruct A { int f(); };\n".into() };
    let query = TweakQuery {
        tweak: Tweak::DefineInline,
        setting: TweaksQuery { buffers: vec![buffer], ..Default::default() },
    };
    let header = apply(&fixture.parse(), fixture.main().at(), &query).files.pop().unwrap();
    assert!(header.path.ends_with(Path::new("a.h")));
    assert_eq!(edits::apply(&header.text, &header.edits).0, "// New.\nstruct A { int f() { return 1; } };\n");
}

#[test]
fn a_body_moves_to_the_source_file() {
    check_with(
        Tweak::DefineOutline,
        &["-Iinclude"],
        "//- include/lib/a.h\n#pragma once\nnamespace n { namespace m {\nstruct A {\n  struct R { int v; };\n  explicit $0A(int x = 2) noexcept : x(x) {}
          virtual R $0get(int k = 1) const { return {x * k}; }\n  static int $0one() { return 1; }\n  int x;\n};\nint two();\ninline int $0two() { return 2; }\n} }
        //- src/a.cpp\n#include \"lib/a.h\"\nnamespace n {\n}
        //- main.cpp\n#include \"lib/a.h\"\nint main() { return n::m::A().get().v + n::m::A::one() + n::m::two(); }\n",
        &[
            "explicit A(int x = 2) noexcept;…namespace n { m::A::A(int x) noexcept : x(x) {} }",
            "virtual R get(int k = 1) const;…m::A::R m::A::get(int k) const {",
            "static int one();…{ int m::A::one() {",
            "int two(); int two();…{ int m::two() {",
        ],
    );
}

#[test]
fn a_body_moves_below_its_class() {
    check(
        Tweak::DefineOutline,
        "namespace { struct A { struct B { int $0operator()(int a) const { return a; } $0~B() {} }; }; }\nint main() { return A::B()(3); }",
        &["int operator()(int a) const;…}; int A::B::operator()(int a) const { return a; }", "A::B::~B() {}"],
    );
    refuse(
        Tweak::DefineOutline,
        "struct A { friend void $0d() {} $0A() = default; };
        void $0e() { struct L { void $0f() {} }; }",
    );
}

#[test]
fn a_body_moves_to_its_declaration() {
    check(
        Tweak::DefineInline,
        "//- a.cpp\n#include \"a.h\"\n// Scales.\nint A::$0get(int by) const { return x * by * UNIT; }\nA::$0A() : x(3) {}\nint $0two() { return 2; }
        //- a.h\n#pragma once\n#include \"unit.h\"\nstruct A {\n  A();\n  int get(int = 2) const;\n  int x;\n};\nint two();\n//- unit.h\n#define UNIT 1
        //- main.cpp\n#include \"a.h\"\nint main() { return A().get() + two(); }\n",
        &["// Scales. int get(int by = 2) const { return x * by * UNIT; }", "A() : x(3) {}", "inline int two() { return 2; }"],
    );
    refuse(
        Tweak::DefineInline,
        "//- a.cpp\n#include \"a.h\"\n#include \"b.h\"\nstatic int local() { return 1; }\nstruct Whole { int x; };
        int $0a() { return local(); } int $0b() { return other(); } int $0c() { return OTHER; } void $0d(Whole *w) { delete w; } int $0e() { return 1; }
        //- a.h\nstruct Whole; int a(); int b(); int c(); void d(Whole *); extern \"C\" int e();\n//- b.h\nint other();\n#define OTHER 1\n",
    );
}

#[test]
fn a_declaration_gets_a_definition_in_the_source_file() {
    let source = "//- a.h\n#pragma once\n#define NS n\nnamespace NS {\nstruct A {\n  enum E { One };\n  static E $0get(int k = 1);\n  void done(int);\n  void $0done();\n};\n}
        //- a.cpp\n#include \"a.h\"\nnamespace NS {\nvoid A::done(int) {}\n}\n";
    check(Tweak::CreateDefinition, source, &["A::E A::get(int k) { return {}; } }", "void A::done() {} }"]);
    refuse(Tweak::CreateDefinition, &source.replace("$0", "").replace("done(int);", "$0done(int);"));
    check(
        Tweak::CreateDefinition,
        "//- main.c\nstatic int $0f(int a);\nint g(void) { return f(1); }\n",
        &["static int f(int a) { return 0; }"],
    );
    refuse(
        Tweak::CreateDefinition,
        "void $0b(); void b() {} struct R { $0R(); int &r; virtual void $0c() = 0; };",
    );
}

#[test]
fn a_template_or_a_constant_body_moves_below_its_class() {
    check(
        Tweak::DefineOutline,
        "template <class T, int N = 2> struct Row { using Cell = T;
          Cell $0first() const noexcept { return N; }
          template <class U = int> static Row $0make(U) /* empty */ { return {}; } };
        struct A { consteval static int $0one() { return 1; } auto $0two() const -> int { return 2; } };
        int main() { return Row<int>::make(1).first() + A::one() + A().two(); }",
        &[
            "template <class T, int N> typename Row<T, N>::Cell Row<T, N>::first() const noexcept {",
            "make(U) /* empty */;…template <class T, int N> template <class U> Row<T, N> Row<T, N>::make(U) {",
            "consteval int A::one() {",
            "auto A::two() const -> int {",
        ],
    );
}

#[test]
fn a_definition_keeps_how_its_declaration_is_written() {
    check(
        Tweak::DefineOutline,
        "#define CALL __attribute__((ms_abi))\n#define OVERRIDE override\n#define NOTHROW noexcept
        template <int N> struct Row {}; struct Base { virtual long CALL release() NOTHROW = 0; };
        struct A : Base { static constexpr int width = 2;
          long CALL $0release() NOTHROW OVERRIDE { return 0; }
          [[nodiscard]] Row<width> $0row(int /*unused*/ = 1) { return {}; }
          int (*$0pick(int))(char) { return nullptr; } };",
        &[
            "long CALL A::release() NOTHROW {",
            "}; Row<A::width> A::row(int /*unused*/) {",
            "int (*A::pick(int))(char) {",
        ],
    );
}

#[test]
fn a_moved_body_gets_the_qualifiers_and_parameter_names_of_its_new_place() {
    check(
        Tweak::DefineInline,
        "//- a.cpp\n#include \"a.h\"\nusing namespace lib;\nint $0get() { Key key; return value(key) + Two; }
        template <class U> U Box<U>::$0first() { return U(3); }\nint main() { return get() + Box<int>().first(); }
        //- a.h\nnamespace lib { struct Key {}; enum { Two = 2 }; inline int value(Key) { return 1; } }
        int get() /* slow */;\ntemplate <class T> struct Box { T first(); };\n",
        &["inline int get() /* slow */ { lib::Key key; return lib::value(key) + lib::Two; }", "T first() { return T(3); }"],
    );
}

#[test]
fn any_signature_gets_a_definition() {
    check(
        Tweak::CreateDefinition,
        "//- a.h\n#pragma once\n#include <functional>\n#include <vector>\nstruct Row { explicit Row(int); };
        struct Db : Row { $0Db(int id, int &count); std::vector<Row> $0rows() const; std::function<void(int)> $0hook();
          Row $0first(); Db &$0operator+=(int); template <class T> T *$0as(); int &count_; };
        //- a.cpp\n#include \"a.h\"\n",
        &[
            "Db::Db(int id, int &count) : Row(id), count_(count) {}",
            "std::vector<Row> Db::rows() const { return {}; }",
            "std::function<void(int)> Db::hook() {",
            "Row Db::first() { __builtin_trap(); }",
            "Db &Db::operator+=(int) { return *this; }",
            "}; template <class T> T *Db::as() {",
        ],
    );
}
