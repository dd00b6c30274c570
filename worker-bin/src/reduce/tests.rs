//! Types into marked source, and compares each reduced parse with the exact one.

use super::diagnostics::{self, may_cure, precedes};
use super::focus::Known;
use super::splice::Window;
use crate::features::{diagnostics::collect, structure};
use crate::fixture::{Fixture, run};
use crate::parse::parse;
use crate::protocol::diagnostic::{Diagnostic, Severity, Source};
use crate::protocol::input::ParseInput;
use crate::protocol::structure::{Focus, Refuted, Structure};
use crate::text::{Span, Spanned};

/// A file after something was typed at its caret.
struct Typed {
    fixture: Fixture,
    text: String,
    edited: Span,
    structure: Structure,
    diagnostics: Vec<Diagnostic>,
}

impl Typed {
    /// `FILLER` stands for enough statements to be worth leaving out.
    fn new(source: &str, typed: &str) -> Self {
        let fixture =
            Fixture::with_flags(&source.replace("FILLER", &"(void)\"filler\";".repeat(150)), &["-Wall"]);
        let (file, caret) = (fixture.parse(), fixture.main().carets[0]);
        let mut diagnostics = collect(&file);
        let mut structure = structure::collect(&file, &diagnostics);
        let length = typed.len() as u32;
        let mut shift = |span: &mut Span| {
            span.start += if span.start >= caret { length } else { 0 };
            span.end = span.end.saturating_add(if span.end > caret { length } else { 0 });
        };
        structure.visit_spans(&mut shift);
        diagnostics.visit_spans(&mut shift);
        let mut text = fixture.main().text.clone();
        text.insert_str(caret as usize, typed);
        Self { fixture, text, edited: Span::new(caret, caret + length), structure, diagnostics }
    }

    fn known(&self) -> Known<'_> {
        Known { text: &self.text, structure: &self.structure, diagnostics: &self.diagnostics }
    }

    fn narrowed(&self) -> Focus {
        let mut focus = self.known().focus(self.edited).unwrap();
        self.known().narrow(&mut focus, self.edited, false);
        assert!(focus.narrowing.is_some());
        focus
    }

    /// The text that Clang is given, without what stands for the omitted parts.
    fn read(&self, focus: &Focus) -> String {
        let mut text = self.text.clone().into_bytes();
        super::apply(&mut text, focus);
        let text = String::from_utf8(text).unwrap();
        text.split_whitespace().filter(|&word| word != ";").collect::<Vec<_>>().join(" ")
    }

    fn input(&self, focus: Option<Focus>) -> ParseInput {
        ParseInput { text: self.text.as_str().into(), focus, ..self.fixture.input.clone() }
    }

    /// The messages that are shown after a parse with this focus. The exact parse must have each.
    fn shown(&self, focus: Focus) -> Result<Vec<String>, Refuted> {
        let file = run(|_| parse(&self.input(Some(focus.clone())))).0.unwrap();
        let (_, found) = structure::confirm(&file, &focus, collect(&file))?;
        let window = Window::of(&focus, self.known());
        let shown = diagnostics::merge(&self.diagnostics, found, &window, &self.structure).diagnostics;
        let exact = collect(&run(|_| parse(&self.input(None))).0.unwrap());
        for diagnostic in &shown {
            assert!(exact.iter().any(|it| diagnostics::is_same(it, diagnostic)), "false: {diagnostic:?}");
        }
        Ok(shown.into_iter().map(|it| it.message).collect())
    }

    fn shown_unnarrowed(&self) -> Result<Vec<String>, Refuted> {
        self.shown(self.known().focus(self.edited).unwrap())
    }
}

const NOTHING: Result<Vec<String>, Refuted> = Ok(Vec::new());

#[test]
fn a_body_is_parsed_with_the_declarations_before_it() {
    let typed = Typed::new(
        "namespace n { struct A { int f(); }; int A::f() { return 1; } int g() { return 2; }
         int h() { $0 } int i() { return 3; } }",
        "return g();",
    );
    let focus = typed.known().focus(typed.edited).unwrap();
    assert_eq!(typed.read(&focus), "namespace n { struct A { int f(); }; int g() int h() { return g(); }; }");
    assert_eq!(typed.shown(focus), NOTHING);
}

#[test]
fn a_warning_about_a_missing_definition_goes_when_a_body_changes() {
    let typed = Typed::new("static int g(); int f() { return $0(g()); }", "(int)sizeof");
    assert_eq!(typed.diagnostics.len(), 1);
    assert_eq!(typed.shown_unnarrowed(), NOTHING);
}

#[test]
fn a_long_body_keeps_the_declarations_that_the_edit_needs() {
    let typed = Typed::new(
        "int f(int p) { int a = p; int b = a; int c = b; p = c; if (p) { int d = c; p = d; $0 FILLER } FILLER return p; }",
        "p = b + missing;",
    );
    assert_eq!(
        typed.read(&typed.narrowed()),
        "int f(int p) { int a = p; int b = a; if (p) { p = b + missing; } };"
    );
    assert_eq!(typed.shown(typed.narrowed()).unwrap(), ["use of undeclared identifier 'missing'"]);
}

#[test]
fn an_unfinished_statement_keeps_the_next_and_an_else_the_last() {
    let typed = Typed::new("void f(int p) { FILLER if (p) p++; $0 p--; FILLER }", "else p =");
    assert_eq!(typed.read(&typed.narrowed()), "void f(int p) { if (p) p++; else p = p--; };");
}

#[test]
fn labels_and_loops_that_macros_make_stay() {
    let typed = Typed::new(
        "#define CHECK(x) if (x) goto failed\n#define EACH for (;;) {\n#define END }
         void f(int p) { CHECK(p); FILLER EACH FILLER $0 FILLER END FILLER failed: p++; }",
        "CHECK(p); break;",
    );
    assert_eq!(typed.shown(typed.narrowed()), NOTHING);
}

#[test]
fn narrowing_is_refuted_when_omitted_statements_matter() {
    let source =
        "#define BUMP hidden++\nint hidden;\nvoid f(int p) { int hidden = p; p = hidden; FILLER $0 FILLER }";
    for text in ["BUMP;", "for (;", "p + 1;"] {
        let typed = Typed::new(source, text);
        assert_eq!(typed.shown(typed.narrowed()), Err(Refuted::Narrowing), "{text}");
    }
}

#[test]
fn a_body_with_a_warning_is_not_narrowed() {
    let typed = Typed::new("void f(int p) { int unused; FILLER $0 }", "p++;");
    let mut focus = typed.known().focus(typed.edited).unwrap();
    typed.known().narrow(&mut focus, typed.edited, false);
    assert_eq!(typed.shown(focus).unwrap(), ["unused variable 'unused'"]);
}

#[test]
fn what_leaks_out_of_a_body_takes_the_full_parse() {
    let source = "#define M(x)\n#define OPEN {\n#define OFF _Pragma(\"GCC diagnostic ignored \\\"-Wall\\\"\")
        void f() { $0 } void g() { int unused; }";
    for text in ["{", "}", "/*", "\n#if 0\n"] {
        let typed = Typed::new(source, text);
        assert_eq!(typed.known().focus(typed.edited), None, "{text}");
    }
    for text in ["M(", "OPEN", "OFF", "\n#define A\n", "throw 1;"] {
        assert_eq!(Typed::new(source, text).shown_unnarrowed(), Err(Refuted::Focus), "{text}");
    }
}

#[test]
fn a_test_s_class_is_kept_or_missed_aloud() {
    let source = "#define TEST(name) struct name##Test { void run(); }; void name##Test::run()
        #define RUN(name) name##Test().run()\nTEST(First) { } TEST(Second) { $0 }";
    assert_eq!(Typed::new(source, "FirstTest().run();").shown_unnarrowed(), NOTHING);
    assert_eq!(Typed::new(source, "RUN(First);").shown_unnarrowed(), Err(Refuted::Focus));
}

#[test]
fn what_clang_says_once_is_not_said_again() {
    let typed = Typed::new("//- main.c\nvoid f(void) { puts(\"\"); } void g(void) { $0 }", "puts(\"\");");
    assert_eq!(typed.shown_unnarrowed().unwrap().len(), 1);
}

#[test]
fn an_error_silences_the_warnings_that_it_does_in_the_exact_parse() {
    let typed = Typed::new("static void unused() {} void f() { $0 } int g() { int kept; }", "missing();");
    assert_eq!(
        typed.shown_unnarrowed().unwrap(),
        ["use of undeclared identifier 'missing'", "unused variable 'kept'"]
    );
}

#[test]
fn a_use_without_a_name_takes_back_a_complaint_about_the_unused() {
    let source =
        "struct R {}; static int *begin(R) { return 0; } static int *end(R) { return 0; } void f(R r) { $0 }";
    assert_eq!(Typed::new(source, "for (int i : r) (void)i;").shown_unnarrowed(), NOTHING);
}

#[test]
fn an_edit_between_bodies_confirms_every_problem_again() {
    let source = "static void unused() {} int early() { return a; } $0 void f() {} void g() { FILLER } int late() { return a; }";
    assert_eq!(Typed::new(source, "int a;").shown_unnarrowed().unwrap().len(), 1);
    for text in ["/*", "void h() {"] {
        assert_eq!(Typed::new(source, text).shown_unnarrowed(), Err(Refuted::Focus), "{text}");
    }
    let typed = Typed::new(source, "\n#define A\n");
    assert_eq!(typed.known().focus(typed.edited), None);
}

#[test]
fn an_edit_may_cure_what_is_in_its_function_and_an_open_one_what_follows() {
    let typed =
        Typed::new("int f() { return a; } int g() { $0 return b; } int h() { return c; } int i = d;", "{");
    let those = |holds: &dyn Fn(&Diagnostic) -> bool| {
        typed.diagnostics.iter().filter(|it| holds(it)).map(|it| it.span.of(&typed.text)).collect::<String>()
    };
    assert_eq!(those(&|it| precedes(it, typed.edited, &typed.structure)), "a");
    assert_eq!(those(&|it| may_cure(typed.edited, it, &typed.structure)), "b");
}

#[test]
fn after_a_misspelling_only_known_errors_about_other_names_are_shown() {
    let text = "Strin s; s.a(); old(); fresh();";
    let error = |name: &str, start: u32| Diagnostic {
        may_be_misspelt: true,
        ..Diagnostic::new(
            Span::new(start, start + name.len() as u32),
            Severity::Error,
            Source::Clang,
            name.into(),
        )
    };
    let mut found = vec![error("Strin", 0), error("s", 9), error("old", 16), error("fresh", 23)];
    let known = found[1..3].to_vec();
    diagnostics::drop_follow_ons(&mut found, &known, text);
    assert_eq!(found.iter().map(|it| it.message.as_str()).collect::<Vec<_>>(), ["Strin", "old"]);
}

#[test]
fn a_completion_keeps_what_it_offers_and_what_its_statement_needs() {
    let typed = Typed::new(
        "#define LOGGER(x) int logger = *x\nvoid f(int p) { int a = p; LOGGER(\"x\"); int wanted; int b = a; p++; $0 p--; }",
        "{ g(b, logger.",
    );
    let pruned = typed.known().pruning(typed.edited, typed.edited.end, |name| name == "wanted").statements;
    assert_eq!(pruned.iter().map(|span| span.of(&typed.text)).collect::<Vec<_>>(), ["p++;"]);
}

#[test]
fn surroundings_are_what_clang_saw_whatever_macros_made_them() {
    let source = "#define OPEN namespace x { inline namespace v {\n#define USE(n) using namespace n;
        namespace a { namespace b {} } namespace gone { USE(a) } OPEN struct C { void g(); }; USE(a::b) } }
        void f() { USE(a) } void x::C::g() { [] { namespace c = a::b; $0 }; }";
    let typed = Typed::new(source, "p");
    let found = typed.known().surroundings(typed.edited.start, &[typed.edited]).unwrap();
    let inside = "namespace x {inline namespace v {";
    assert_eq!(
        found.before,
        format!("namespace gone {{using namespace ::a;}}{inside}using namespace ::a::b;}}}}{inside}")
    );
    assert_eq!((found.in_function.as_str(), found.used), ("namespace c = ::a::b;", vec!["a::b".to_owned()]));

    let typed = Typed::new(source, "using namespace a; p");
    assert!(typed.known().surroundings(typed.edited.end, &[typed.edited]).is_none());
}

#[test]
fn a_using_directive_in_a_lambda_is_seen_and_one_in_a_broken_statement_is_missed_aloud() {
    let used = |body: &str| {
        let typed = Typed::new(
            &format!("#define USE using namespace a\nnamespace a {{}} void f() {{ {body} }}"),
            "p",
        );
        typed.known().surroundings(typed.edited.start, &[typed.edited]).map(|found| found.used)
    };
    assert_eq!(used("[] { USE; $0 }();"), Some(vec!["a".to_owned()]));
    assert_eq!(used("for (auto x : missing) { using namespace a; $0 }"), None);
}
