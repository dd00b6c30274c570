//! Changing how types and names are written.

use super::*;

#[test]
fn auto_becomes_a_type_that_can_be_named_there() {
    check(
        Tweak::ExpandDeducedType,
        "namespace n { template <class T> struct Box { struct It {}; using Cursor = It; Cursor first(); T *get(); };
        struct P {}; typedef unsigned Id; Id id();
        void f(Box<P> box) { const $0auto &a = box; au$0to b = box.first(); static $0auto *const c = box.get(); $0auto d = id();
          P all[1]; for ($0auto &p : all) {} }
        struct S { int P; $0auto g() { return n::P(); } }; }",
        &["const Box<P> &a =", "Box<P>::It b =", "static P *const c =", "Id d =", "for (P &p : all)", "n::P g()"],
    );
    refuse(
        Tweak::ExpandDeducedType,
        "class C { struct Secret {}; public: static Secret make(); }; struct Two { int a, b; };
        $0auto t() -> int;
        void f() { $0auto a = [] {}; $0auto b = C::make(); $0auto [x, y] = Two(); $0auto d = unknown(); $0auto p = &x, q = &y; }
        template <class T> void g(T t, $0auto u) { $0auto a = t; }",
    );
}

#[test]
fn a_using_declaration_replaces_a_qualifier() {
    let header = "//- a.h\nnamespace a { namespace b { struct T { static int n; }; int f(int); int g(); struct Clash; struct Hidden; } }\nnamespace mine { struct Clash; }\n";
    check(
        Tweak::AddUsing,
        &format!(
            "//- main.cpp\n#include \"a.h\"\nint y = a::b::$0f(1);\nnamespace mine {{\nusing a::b::g; // Old.\nint x = $0a::b::T::n;\n}}\n{header}"
        ),
        &["using a::b::f; int y = f(1);", "// Old. using a::b::T; int x = T::n;"],
    );
    refuse(
        Tweak::AddUsing,
        &format!(
            "//- main.cpp\n#include \"a.h\"\nnamespace mine {{ a::b::$0Clash *c; int h(int f) {{ return a::b::$0f(f); }} }}\nint a::b::$0g() {{ return 1; }}\n{header}"
        ),
    );
}

#[test]
fn decltype_becomes_its_type_with_any_reference() {
    check(
        Tweak::ExpandDeducedType,
        "template <class> struct Box {}; struct P { long x; }; P make(); void g(int);
        void f(P p, int *q) { $0decltype(p.x) a; $0decltype((p.x)) b = a; Box<$0decltype(make())> c; $0decltype(*q) d = *q;
          $0auto e = &g; $0auto h = 1, i = 2; $0decltype(auto) j = (a); }",
        &["long a;", "long &b = a;", "Box<P> c;", "int &d =", "void (*e)(int) = &g;", "int h = 1, i = 2;", "long &j ="],
    );
}

#[test]
fn a_library_s_private_types_are_never_written() {
    let start = "#include <map>\n#include <string>\n#include <vector>\nvoid f(std::map<int, int> m, std::vector<std::string> v) {";
    check(
        Tweak::ExpandDeducedType,
        &format!(
            "{start} $0auto a = m.begin(); $0auto b = v.size(); $0auto &c = v[0]; $0auto d = m.insert({{1, 2}}); }}"
        ),
        &[
            "std::map<int, int>::iterator a =",
            "std::size_t b =",
            "std::string &c =",
            "std::pair<std::map<int, int>::iterator, bool> d =",
        ],
    );
    refuse(Tweak::ExpandDeducedType, "#include <functional>\nint g(int); $0auto bound = std::bind(g, 1);");
}

#[test]
fn a_using_declaration_follows_a_name_of_the_same_file() {
    check(
        Tweak::AddUsing,
        "namespace geo { int draw() { return 1; } namespace in { int deep() { return 2; } } struct A { int f(); }; }
        int geo::A::f() { return in::$0deep(); }\nint main() { return geo::$0draw() + geo::A().f(); }",
        &["using geo::in::deep; int geo::A::f() { return deep(); }", "using geo::draw; int main() { return draw()"],
    );
}

#[test]
fn a_using_directive_gives_way_to_qualifiers() {
    check(
        Tweak::RemoveUsingNamespace,
        "namespace geo { struct P { int f(P); }; enum { One = 1 }; template <class> int size() { return 2; } namespace in { int x; } }
        namespace other { int two() { return 2; } }
        $0using namespace geo;
        int P::f(P) { return One; }
        int main() { using $0namespace other; P p; return p.f(p) + size<P>() + in::x + geo::One + two(); }",
        &["} int geo::P::f(P) { return One; }…geo::P p; return p.f(p) + geo::size<geo::P>() + geo::in::x + geo::One + two();", "{ P p;…other::two();"],
    );
}
