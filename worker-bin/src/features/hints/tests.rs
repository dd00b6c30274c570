use super::*;
use crate::fixture::Fixture;

/// The hints of some kinds must be at the marked spans, with these labels.
fn check(source: &str, kinds: &[HintKind], labels: &[&str]) {
    let fixture = Fixture::new(source);
    let mut hints = collect(&fixture.parse());
    hints.retain(|hint| kinds.contains(&hint.kind));
    let text = &fixture.main().text;
    let found: Vec<_> = hints.iter().map(|hint| (hint.span.of(text), hint.label.as_str())).collect();
    let marked = fixture.main().spans.iter().map(|span| span.of(text));
    assert_eq!(found, marked.zip(labels.iter().copied()).collect::<Vec<_>>());
    assert_eq!(hints.iter().map(|hint| hint.span).collect::<Vec<_>>(), fixture.main().spans);
}

#[test]
fn arguments_are_named_unless_that_is_obvious() {
    check(
        "struct S { S(int size); void setX(int x); int operator()(int arg); S operator+(int rhs); };\n\
         void f(int __a, int &out, S s, int = 0); using Call = void (*)(int code);\n\
         void g(int a, int out, S s, Call call) {\n\
         f(a, «out», «1»); f(/*a=*/1, «a», «S(«2»)», 3); s.setX(1); s(«4»); s + 5; S t{«6»}, u = 7; call(«8»); }",
        &[HintKind::Parameter],
        &["&", "s", "&out", "s", "size", "arg", "size", "code"],
    );
}

#[test]
fn only_what_the_user_wrote_in_a_macro_is_named() {
    check(
        "void f(int a, int b);\n#define K 1\n#define PAIR 1, 2\n#define TWICE(x) x; x\n#define CALL(x) f(x, x + 1)\n\
         void g() { f(«K», «2»); f(«PAIR»); TWICE(f(«3», «4»)); CALL(«5»); }",
        &[HintKind::Parameter],
        &["a", "b", "a", "a", "b", "a"],
    );
}

#[test]
fn forwarded_arguments_take_the_final_names() {
    check(
        "#include <memory>\n#include <vector>\nstruct W { W(int width, int height); }; void draw(int x, int &y);\n\
         template <class... A> void relay(int times, A &&...rest) { draw(std::forward<A>(rest)...); }\n\
         void f(std::vector<W> v, int n) { std::make_unique<W>(«1», «n»); v.emplace_back(«3», «4»); relay(«5», «6», «n»); }",
        &[HintKind::Parameter],
        &["width", "height", "width", "height", "times", "x", "&y"],
    );
}

#[test]
fn calls_in_templates_are_named_where_only_one_function_fits() {
    check(
        "template <class T> struct B { void put(T item); B *next; }; template <class T> void one(T only);\n\
         void two(int a); void two(long b);\ntemplate <class T> void f(B<T> *b, T t) { b->next->put(«t»); one(«t»); two(t); }",
        &[HintKind::Parameter],
        &["item", "only"],
    );
}

#[test]
fn deduced_types_are_shown() {
    check(
        "namespace n { struct P { int a; char b; }; using Id = long; } using namespace n;\n\
         template <class T> struct V { using value_type = T; value_type &get(); };\n\
         auto f(P p, Id i«)» { const auto &«q» = p; auto «j» = i; auto [«a», «b»] = p; auto &«v» = V<float>().get();\n\
         decltype(i«)» d; auto «l» = [«c» = 1](«)» { return 1.0; }; [«]» {}; []() -> int { return 1; }; return 1; }\n\
         template <class T> auto g(T t) { auto «u» = t; return u; }",
        &[HintKind::Type, HintKind::ReturnType],
        &[
            "int",
            "const P &",
            "Id",
            "int",
            "char",
            "float &",
            "long",
            "(lambda)",
            "int",
            "double",
            "void",
            "T",
        ],
    );
}

#[test]
fn an_auto_parameter_shows_its_only_type() {
    check(
        "void one(auto «a», int b) {} void two(auto c) {}\n\
         void f() { one(1, 2); two(1); two(1.0); [](const auto &«d») -> void {}('x'); }",
        &[HintKind::Type],
        &["int", "const char &"],
    );
}

#[test]
fn designators_follow_omitted_braces() {
    check(
        "struct P { int x, y; }; struct L { P from; int at[2]; char name[4]; }; P p{«1», /*y=*/2}, q{p}, r{.x = 1};\n\
         L a{«1», «2», «3», «4», «\"n\"»}, b{«p», «{«5»}»};",
        &[HintKind::Designator],
        &[".x", ".from.x", ".from.y", ".at[0]", ".at[1]", ".name", ".from", ".at", "[0]"],
    );
}

#[test]
fn long_blocks_say_what_they_end() {
    let source = "namespace n {\nstruct S {\nvoid f(int a) {\nif (a > 1) {…«}»\nfor (int i;;) {…«}»\nwhile (a) {\n}\n\
                  if (a) {…} // Done.\n«}»\n«};»\n«}»";
    check(
        &source.replace('…', &"\n".repeat(9)),
        &[HintKind::BlockEnd],
        &["if a > 1", "for i", "f", "struct S", "namespace n"],
    );
}

#[test]
fn default_arguments_are_listed() {
    check(
        "void f(int a = 1, int b = 2); void g() { f(«)»; f(0«)»; f(0, 0); }",
        &[HintKind::DefaultArguments],
        &["a: 1, b: 2", ", b: 2"],
    );
}

#[test]
fn auto_in_a_template_takes_the_primary_templates_type() {
    check(
        "template <class T> struct Row { struct Cell {}; Cell first(); };\n\
         template <class T> void f(Row<T> row, T any) { auto «cell» = row.first(); auto «copy» = any; auto open = any.f(); }",
        &[HintKind::Type],
        &["Cell", "T"],
    );
}

#[test]
fn dependent_calls_are_named_through_aliases_and_defaults() {
    check(
        "struct Log { void put(int level); }; template <class T> struct A { static void f(T item); A& operator+=(T more); };
        template <class T, class L = Log> void g(A<T> a, T t, L log) { using B = A<T>; B::f(«t»); (B::f)(«t»);
        a.operator+=(«t»); a += t; log.put(«1»); }",
        &[HintKind::Parameter],
        &["item", "item", "more", "level"],
    );
}

#[test]
fn auto_in_a_template_is_constant_only_if_it_stays_so() {
    check(
        "template <class T> struct S { void f(const T* p) const { auto «copy» = *this; auto& «same» = *p; auto «q» = p; } };",
        &[HintKind::Type],
        &["S<T>", "const T", "const T *"],
    );
}
