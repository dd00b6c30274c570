use crate::features::diagnostics;
use crate::fixture::Fixture;
use crate::protocol::structure::Structure;
use crate::text::Span;

fn structure(fixture: &Fixture) -> Structure {
    let file = fixture.parse();
    super::collect(&file, &diagnostics::collect(&file))
}

fn assert_marked(fixture: &Fixture, spans: impl Iterator<Item = Span>) {
    let text = |span: Span| span.of(&fixture.main().text);
    let marked: Vec<_> = fixture.main().spans.iter().copied().map(text).collect();
    assert_eq!(spans.map(text).collect::<Vec<_>>(), marked);
}

/// The marked spans are what a parse focused elsewhere leaves out.
fn check_bodies(source: &str) -> Structure {
    let fixture = Fixture::new(source);
    let found = structure(&fixture);
    assert_marked(&fixture, found.bodies.iter().map(|body| body.omissible));
    found
}

/// The marked spans are the statements that may be left out.
fn check_statements(source: &str) -> Structure {
    let fixture = Fixture::new(source);
    let found = structure(&fixture);
    assert_marked(&fixture, found.statements.iter().filter(|it| it.is_omissible).map(|it| it.span));
    found
}

#[test]
fn only_definitions_that_add_nothing_go_whole() {
    check_bodies(
        "#include <stddef.h>
        #define ONE = 1
        struct A { A(); int f(); int g() «{ return 1; }» int h(); int i(int); int x; };
        «A::A() :\n#if 1\nx(1)\n#endif\n{ f(); }»
        «int A::f() { return 2; }»
        int A::i(int by ONE) {« return by; »}
        [[nodiscard]] int A::h() {« return 3; »}
        auto free() -> int {« return 4; »}",
    );
}

#[test]
fn a_c_function_without_a_prototype_stays_a_definition() {
    check_bodies(
        "//- main.c\nint f() {« return 1; »} int g(void) «{ return 1; }» int h(a) int a; {« return a; »}",
    );
}

#[test]
fn bodies_that_other_code_depends_on_are_kept_however_they_are_spelled() {
    check_bodies(
        "#define CE constexpr
        #define API CE
        #define FN(t) consteval t
        #define ANY auto
        #define FAIL throw 1
        constexpr int a() { return 1; }
        API int b() { return 1; }
        FN(int) b2() { return 1; }
        ANY c() { return 1; }
        const ANY &c2(int &x) { return x; }
        auto d() -> auto { return 1; }
        template <class T> decltype(auto) e(T t) { return t; }
        struct P { P *p; auto operator->() { return p; } operator auto() { return 1; } };
        void fail() { FAIL; }
        void h() {
        #define H
        }
        #define WRAP(x) x
        WRAP(void i() { })",
    );
}

#[test]
fn a_pragma_or_a_counter_in_a_macro_keeps_its_body_unless_it_is_undone() {
    check_bodies(
        r#"//- main.cpp
        #include "pragmas.h"
        #define LOCAL QUIET
        void a() { QUIET }
        void b() { LOCAL }
        void c() { BY(clang) }
        void d() { _Pragma("clang diagnostic ignored \"-Wall\"") }
        int e() { return NEXT_ID; }
        void f() «{ QUIETLY(a();) }»
        void g() «{ int JOIN(unique, __LINE__); int UNIQUE; }»
        //- pragmas.h
        #define PRAGMA(x) _Pragma(#x)
        #define QUIET PRAGMA(clang diagnostic ignored "-Wall")
        #define QUIETLY(x) PRAGMA(clang diagnostic push) QUIET x PRAGMA(clang diagnostic pop)
        #define QUIET_clang QUIET
        #define BY(compiler) QUIET_##compiler
        #define NEXT_ID (__COUNTER__ + 1)
        #define PASTE(a, b) a##b
        #define JOIN(a, b) PASTE(a, b)
        #define UNIQUE JOIN(unique, __COUNTER__)"#,
    );
}

#[test]
fn templates_keep_their_braces() {
    let found = check_bodies(
        "template <class T> void e() {« »}
        template <class T> struct F { void f(); void g() {« »} friend void h(F) {« »} };
        template <class T> void F<T>::f() {« »}
        template <> void F<int>::f() {« »}",
    );
    assert!(found.bodies[..4].iter().all(|body| body.is_template));
}

#[test]
fn a_test_case_goes_whole_with_its_class() {
    let found = check_bodies(
        "#define TEST(name) struct name##Test { void run(); }; void name##Test::run()
        #define HANDLER(name) void on_##name()
        #define CASE(name) namespace { struct name { void run(); }; } void name::run()
        «TEST(Adds) { }»
        HANDLER(click) {« »}
        CASE(Hidden) {« »}",
    );
    assert_eq!(found.bodies[0].declares, ["AddsTest"]);
}

#[test]
fn a_test_case_s_class_is_found_beyond_what_it_instantiates() {
    let found = check_bodies(
        "#include <stddef.h>
        #define TEST(name) struct name { void run(); }; static_assert(one<name>()); void name::run()
        template <class T> constexpr int one() { return 1; }
        «TEST(Adds) { }»",
    );
    assert_eq!(found.bodies[0].declares, ["Adds"]);
}

#[test]
fn a_body_that_is_left_open_is_not_known() {
    check_bodies("void f() «{ }» void g() { struct Open { int i; }");
}

#[test]
fn open_scopes_count_braces() {
    let found = check_bodies(
        "#define BEGIN namespace x { namespace y {\n#define END } }
        namespace a::b { namespace { extern \"C\" { void f() «{ }» } extern \"C\" void g() «{ }» } }
        BEGIN void h() «{ }» END",
    );
    assert_eq!(found.bodies.iter().map(|body| body.open_scopes).collect::<Vec<_>>(), [3, 2, 2]);
}

#[test]
fn statements_are_those_of_blocks_outside_lambdas() {
    check_statements(
        "void f(int a) { «a++;» «if (a) { «a--;» } else a = 1;» «auto g = [] { return 1; };» «do {} while (a);» }",
    );
}

#[test]
fn what_later_code_may_need_is_not_omissible() {
    check_statements(
        "#define SKIP(label) label:
        namespace n {}
        void f(int a) {
          using namespace n; struct S {} s; SKIP(here) a++; { there: ; }
          «switch (a) { case 1: a++; «break;» }»
          a = missing;
        #if 1
          if (a)
        #endif
          a++;
        }",
    );
}

#[test]
fn a_macro_s_statements_go_together_or_not_at_all() {
    let found = check_statements(
        "#define TWO(x) int one_##x; int two_##x
        #define LOOP for (;;) { int hidden;
        #define END_LOOP hidden++; }
        #define CALL(x) x
        void f() { «TWO(a);» «CALL(f());» LOOP; «break;» END_LOOP }",
    );
    let names: Vec<_> = found.statements[0].kind.variables().iter().map(|it| &it.name).collect();
    assert_eq!(names, ["one_a", "two_a"]);
}
