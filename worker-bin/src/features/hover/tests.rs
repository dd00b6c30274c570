use super::*;
use crate::fixture::Fixture;
use crate::protocol::reading::{Layout, Passing, PassingMode};

fn hovers(source: &str) -> Vec<Hover> {
    let fixture = Fixture::new(source);
    let file = fixture.parse();
    let hover = |&caret: &u32| query(&file, Span::at(caret), &HoverQuery::default()).unwrap_or_default();
    fixture.main().carets.iter().map(hover).collect()
}

fn check(source: &str, fact: impl Fn(&Hover) -> String, expected: &[&str]) {
    assert_eq!(hovers(source).iter().map(fact).collect::<Vec<_>>(), expected);
}

#[test]
fn a_function_from_a_header_has_all_its_facts() {
    let hover = &hovers(
        "//- main.cpp\n#include \"a.h\"\nint x = n::a$0dd(1);\n\
         //- a.h\nnamespace n {\nusing Id = long;\n// Adds.\nId add(int a, Id b = 2) { return a; }\n}",
    )[0];
    assert_eq!(
        [&hover.kind, &hover.name, &hover.provider, &hover.scope],
        ["function", "add", "\"a.h\"", "namespace n"]
    );
    assert_eq!([&hover.documentation, &hover.declaration], ["Adds.", "Id add(int a, Id b = 2)"]);
    assert_eq!(hover.returns, Some(TypeName { written: "Id".into(), aka: Some("long".into()) }));
    assert_eq!(hover.parameters[1].default.as_deref(), Some("2"));
}

#[test]
fn declarations_show_as_they_are_used() {
    check(
        "template <class T> class $0Box { public: T get(); };\nenum $0E { A };\n\
         $0Box<$0Box<int>> b; auto c = b.$0get();\ntemplate <class $0T> void $0f(T);",
        |it| format!("{} {} | {} | {}", it.kind, it.name, it.scope, it.declaration),
        &[
            "class Box |  | template <class T> class Box {}",
            "enum E |  | enum E {}",
            "class Box<Box<int>> |  | template <> class Box<Box<int>> {}",
            "class Box<int> |  | template <> class Box<int> {}",
            "instance-method get | Box<Box<int>> | public: Box<int> get()",
            "template-type-param T | f | public: class T",
            "function f |  | template <class T> void f(T)",
        ],
    );
}

#[test]
fn a_dependent_call_shows_an_overload_that_fits() {
    let source = "void g(); void g(int a); void g(int a, int b); template <class T> void f(T t) { $0g(t); }";
    check(source, |it| it.declaration.clone(), &["void g(int a)"]);
}

#[test]
fn a_template_is_shown_whole_inside_itself() {
    check(
        "template <class T> struct S { $0S *next; template <class U> using $0A = U; };",
        |it| it.declaration.clone(),
        &["template <class T> struct S {}", "public: template <class U> using A = U"],
    );
}

#[test]
fn override_names_the_base() {
    let source = "struct A { virtual void f(); }; struct B : A { void f() $0override; };";
    check(source, |it| it.documentation.clone(), &["Overrides `A::f`."]);
}

#[test]
fn keywords_show_their_types() {
    check(
        "struct S { void f() const { $0this; $0auto *p = this; } };\n\
         $0decltype(1L) n; template <class T> void g(T t) { $0auto u = t; }",
        |it| format!("{}: {}", it.name, it.declaration),
        &["this: const S *", "auto: const S", "decltype: long", "auto: /* not deduced */"],
    );
}

#[test]
fn constants_show_their_values() {
    check(
        "enum E { A, $0B = 16 }; constexpr E $0e = B; constexpr bool $0b = 1 < 2; const float $0f = 0.1f;\n\
         int $0n = -1, m = $0sizeof(short) $0* 8, k = $042; constexpr __int128 $0wide = 1;",
        |it| it.value.clone(),
        &["16 (0x10)", "B (16)", "true", "0.1", "-1 (0xffffffff)", "2", "16 (0x10)", "", ""],
    );
}

#[test]
fn records_and_fields_show_their_layout() {
    let layouts: Vec<_> =
        hovers("struct $0S { char $0c; int $0b : 3; }; template <class T> struct $0D { T $0t; };")
            .into_iter()
            .map(|it| it.layout.map(|Layout { offset, size, padding, .. }| (offset, size, padding)))
            .collect();
    assert_eq!(layouts, [Some((None, 32, 21)), Some((Some(0), 8, 0)), Some((Some(8), 3, 21)), None, None]);
}

#[test]
fn an_argument_shows_how_it_is_passed() {
    let found = hovers("void f(int &out, long by); void g(int a) { f($0a, $02); }");
    let passing = |mode, name: &str, ty: Option<&str>| {
        Some(Passing { mode, parameter: name.into(), converted_to: ty.map(Into::into) })
    };
    assert_eq!(found[0].passing, passing(PassingMode::Reference, "out", None));
    assert_eq!(found[1].passing, passing(PassingMode::Value, "by", Some("long")));
}

#[test]
fn a_lambda_shows_its_signature() {
    let hover = &hovers("auto $0half = [](int n) { return n / 2.0; };")[0];
    assert_eq!((&*hover.returns.clone().unwrap().written, &*hover.parameters[0].name), ("double", "n"));
}

#[test]
fn a_macro_shows_its_comment_expansion_and_value() {
    let found = hovers(
        "//- main.cpp\n#include \"$0a.h\"\n// Eight.\n#define $0K 8\nint x = $0TWICE(K);\n//- a.h\n/// Doubles.\n#define TWICE(x) (x + x)\n",
    );
    assert!(found[0].name == "a.h" && found[0].declaration.ends_with("/a.h"));
    assert_eq!([&found[1].documentation, &found[1].declaration], ["Eight.", "#define K 8"]);
    assert_eq!(found[2].declaration, "#define TWICE(x) (x + x)\n\n// Expands to\n(8 + 8)");
    assert_eq!([&found[2].documentation, &found[2].value], ["Doubles.", "16 (0x10)"]);
}

#[test]
fn a_comment_is_found_on_other_declarations() {
    check(
        "struct A {\n// Runs.\nvirtual void run();\n}; struct B : A { void run(); };\nvoid B::$0run() {}\n\
         template <class T> struct C {\nT v; // Value.\n};\nint n = C<int>().$0v;",
        |it| it.documentation.clone(),
        &["Runs.", "Value."],
    );
}

#[test]
fn long_code_is_wrapped() {
    let name = "n".repeat(60);
    assert_eq!(
        wrapping::declaration(&format!("template <class T> Map<T, T> {name}(Map<T, T> a, int b) const")),
        format!("template <class T>\nMap<T, T> {name}(\n    Map<T, T> a,\n    int b) const")
    );
    assert_eq!(
        wrapping::statements(&format!("do {{ for (;;) {name}(); g(); }} while (0)")),
        format!("do {{\n  for (;;) {name}();\n  g();\n}} while (0)")
    );
}

#[test]
fn a_variable_template_shows_its_head_and_a_use_its_value() {
    let found = hovers("template <class T> constexpr int $0size = sizeof($0T); int n = $0size<short>;");
    assert_eq!(found[0].declaration, "template <class T> constexpr int size = sizeof(T)");
    assert_eq!([&found[1].kind, &found[2].value], ["template-type-param", "2"]);
}

#[test]
fn a_reference_field_takes_the_room_of_a_pointer() {
    let layout = hovers("struct S { char c; char &$0r; };")[0].layout.unwrap();
    assert_eq!((layout.offset, layout.size), (Some(usize::BITS.into()), usize::BITS.into()));
}

#[test]
fn deduction_guides_hide_nothing_in_their_class() {
    check(
        "template <class T> struct P { void f() { $0auto n = 1; $0this; } P(T); }; P p(1);",
        |it| it.declaration.clone(),
        &["int", "P<T> *"],
    );
}

#[test]
fn a_focused_parse_doubts_a_name_that_a_counter_made() {
    use crate::protocol::structure::{Focus, Part};
    let mut fixture = Fixture::new(
        "#define PASTE(a, b) a##b\n#define JOIN(a, b) PASTE(a, b)
        void JOIN(test_, __COUNTER__)() { int $0made; } void plain_1() { int $0written; }",
    );
    fixture.input.focus = Some(Focus::new(Part::Declarations, Span::from(0..fixture.input.text.len())));
    let file = fixture.parse();
    let doubts =
        |&at: &u32| query(&file, Span::at(at), &HoverQuery { macro_limit: 0 }).unwrap().may_be_misnumbered;
    assert_eq!(fixture.main().carets.iter().map(doubts).collect::<Vec<_>>(), [true, false]);
}
