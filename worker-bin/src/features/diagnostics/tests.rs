use super::*;
use crate::fixture::Fixture;
use crate::protocol::diagnostic::Tag;
use crate::protocol::input::Overlay;

/// The diagnostics of the preamble and of the rest, which must be at the marked spans.
fn check(fixture: &Fixture) -> Vec<Diagnostic> {
    let file = fixture.parse();
    let mut found = file.preamble.as_ref().map(|it| it.analysis.diagnostics.clone()).unwrap_or_default();
    found.extend(collect(&file));
    assert_eq!(found.iter().map(|it| it.span).collect::<Vec<_>>(), fixture.main().spans, "{found:#?}");
    found
}

fn codes(found: &[Diagnostic]) -> Vec<&str> {
    found.iter().map(|it| it.code.as_deref().unwrap_or_default()).collect()
}

#[test]
fn errors_have_codes_and_titled_fixes() {
    let found = check(&Fixture::new(
        "struct S { int m; }; «Nope» n; int f(S *s, int counter) { s«.»m = 1; s->«x»; return «countr» «}»",
    ));
    assert_eq!(
        codes(&found),
        [
            "unknown_typename",
            "typecheck_member_reference_suggestion",
            "no_member",
            "undeclared_var_use_suggest",
            "expected_semi_after_stmt"
        ]
    );
    let titles: Vec<_> = found.iter().flat_map(|it| &it.fixes).map(|fix| fix.title.as_str()).collect();
    assert_eq!(titles, ["change '.' to '->'", "change 'countr' to 'counter'", "insert ';'"]);
    assert_eq!(found[3].notes[0].message, "'counter' declared here");
}

#[test]
fn warnings_have_flags_tags_and_alternative_fixes() {
    let source = "[[deprecated]] void old(); void f(int a) { int «idle»; «old»(); if («a = 1») {} }";
    let found = check(&Fixture::with_flags(source, &["-Wall"]));
    assert_eq!(codes(&found), ["-Wunused-variable", "-Wdeprecated-declarations", "-Wparentheses"]);
    assert_eq!((found[0].tag, found[1].tag), (Some(Tag::Unnecessary), Some(Tag::Deprecated)));
    assert_eq!(found[2].fixes.iter().map(|fix| fix.edits.len()).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn a_macros_body_is_never_fixed_but_its_argument_is() {
    let source = "int counter;\n#define BAD countr\n#define SAME(x) x\nint a = «BAD», b = SAME(«countr»);";
    let found = check(&Fixture::new(source));
    assert_eq!((found[0].fixes.len(), found[1].fixes.len()), (0, 1));
    assert_eq!(found[0].notes.len(), 1);
}

#[test]
fn a_header_shows_its_first_error_and_no_warning() {
    let source = "//- main.cpp\n#include «<a.h>»\n#include «\"gone.h\"»\nint x;\n#include «\"c.h\"»\n\
        //- a.h\n#include \"b.h\"\n//- b.h\n#warning w\nNope a;\nNope b;\n//- c.h\n#warning w\nWrong c;\n";
    let found = check(&Fixture::with_flags(source, &["-I.", "-Werror"]));
    assert_eq!(found[0].message, "in included file: unknown type name 'Nope'");
    assert_eq!(codes(&found), ["unknown_typename", "pp_file_not_found", "unknown_typename"]);
    assert!(matches!(&found[0].notes[0].location, Some(Location::Elsewhere(it)) if it.start.line == 1));
    assert!(found[0].is_relocated && !found[1].is_relocated);
}

#[test]
fn a_templates_error_shows_where_it_was_instantiated() {
    let source = "//- main.cpp\n#include \"a.h\"\nBox<int> «box»;\n//- a.h\ntemplate <class T> struct Box { T::x y; };";
    assert!(check(&Fixture::new(source))[0].message.starts_with("in template: "));
}

#[test]
fn an_opened_header_has_no_false_warnings() {
    let source = "//- a.h\n#pragma once\n#pragma GCC system_header\nstatic void f() {}\nconst int k = 1;\ninline void g();";
    check(&Fixture::with_flags(source, &["-Wall", "-Wextra"]));
}

#[test]
fn bad_flags_are_silent_but_a_missing_forced_include_is_not() {
    check(&Fixture::with_flags("int x;", &["-fno-such-flag", "-mno-such-thing", "-Werror", "-fno-tree-vrp"]));
    let found = check(&Fixture::with_flags("«»#define A\nint x;", &["-include", "gone.h"]));
    assert_eq!(codes(&found), ["pp_file_not_found"]);
}

#[test]
fn an_includers_own_problems_do_not_count() {
    let mut fixture = Fixture::new(
        "//- part.h\n[[deprecated]] Known old();\n«Nope» b;\n\
         //- main.cpp\nusing Known = int;\nWrong a;\n#include \"part.h\"\nint c = old(), d = old(1);",
    );
    let includer = &fixture.files[1];
    fixture.input.includer =
        Some(Overlay { path: includer.path.clone(), text: includer.text.as_str().into() });
    check(&fixture);
}
