use super::*;
use crate::fixture::{Fixture, run};
use crate::protocol::checker::{MeaningsJob, Word};
use crate::text::Edit;

/// Puts `texts` in place of the marked spans of all files, in turn, and the last of them in place of any others.
fn verdict(source: &str, texts: &[&str], kind: ChangeKind) -> Verdict {
    let fixture = Fixture::new(source);
    let mut texts = texts.iter().chain(texts.last().into_iter().cycle());
    let changes = fixture.files.iter().filter(|file| !file.spans.is_empty()).map(|file| {
        let edits = file.spans.iter().zip(&mut texts).map(|(&span, &text)| Edit { span, text: text.into() });
        FileChange { path: file.path.clone(), edits: edits.collect() }
    });
    let job = EditCheckJob { input: fixture.input.clone(), changes: changes.collect(), kind };
    run(|_| check(&job, || Ok(()))).0.unwrap()
}

fn expect(kind: ChangeKind, cases: &[(&str, &[&str], Option<&str>)]) {
    for &(source, texts, reason) in cases {
        match (verdict(source, texts, kind), reason) {
            (Verdict::Passed, None) => {}
            (Verdict::Failed(given), Some(reason)) if given.contains(reason) => {}
            (verdict, _) => panic!("{verdict:?} in {source}"),
        }
    }
}

#[test]
fn a_rename_keeps_every_reference() {
    let sorted = "//- main.cpp
        #include <algorithm>
        #include \"card.h\"
        void f(Card *all) { std::iter_swap(all, all + 1); }
        //- card.h
        struct Card {}; void «swap»(Card &, Card &);";
    expect(
        ChangeKind::Rename,
        &[
            ("struct «S» { «S»(); ~«S»(); }; «S» s; int broken = unknown;", &["Longer"], None),
            ("void b(int); void «a»(char *); void f() { «a»(nullptr); b(1); }", &["b"], None),
            (
                "int «a»;\nint f() { return a; }",
                &["b"],
                Some("main.cpp:2, Clang would say: use of undeclared"),
            ),
            ("int b;\nint f(int «a») { return «a» + b; }", &["b"], Some("main.cpp:2, `b` would mean")),
            ("void b(long); void «a»(int); void f() { b(1); }", &["b"], Some("`b` would mean")),
            ("struct B { virtual void b(); }; struct D : B { void «a»(); };", &["b"], Some("would mean")),
            (sorted, &["exchange"], Some("`swap` would mean")),
        ],
    );
}

#[test]
fn a_refactoring_keeps_the_meaning_of_what_stays_and_what_moves() {
    let moved = "int g(long); struct S { int f() «{ return g(1); }» }; int g(int); «»";
    expect(
        ChangeKind::Refactoring,
        &[
            ("«»int f(int a) { return «a + 1»; }", &["int g(int a) { return a + 1; }", "g(a)"], None),
            (moved, &[";", "int S::f() { return g(1L); }"], None),
            (moved, &[";", "int S::f() { return g(1); }"], Some("`g` would mean")),
            ("int n; int f() { «»return n; }", &["int n = 1;"], Some("`n` would mean")),
            (
                "int a; «»int f(int a) { return «a»; }",
                &["int g() { return a; }", "g()"],
                Some("`a` would mean"),
            ),
            ("int f() { return «1»; }", &["g()"], Some("undeclared identifier 'g'")),
        ],
    );
}

#[test]
fn a_fix_may_uncover_errors_but_not_change_what_is_compiled() {
    let tested = "//- main.cpp\n«#include \"on.h\"»\n#ifdef ON\nint a;\n#endif\n//- on.h\n#define ON";
    expect(
        ChangeKind::Fix,
        &[
            ("«»\nint f(std::string s) { return s.missing; }", &["#include <string>"], None),
            (tested, &[""], Some("`ON` would mean")),
        ],
    );
}

#[test]
fn words_get_their_meanings_from_instantiations_expansions_and_code_that_is_not_compiled() {
    let fixture = Fixture::new(
        "struct A { int n; }; struct B { int n; };
        #define DROP(x)
        #define GET(x) x.«n»
        template <class T> int used(T t) { return t.«n»; }
        template <class T> int unused(T t) { return t.«n»; }
        int f(A a, B b) {
          DROP(b.«n»);
        #if 1
        #else
          DROP(a.«n»);
        #endif
          return used(a) + used(b) + GET(a);
        }",
    );
    let word = |span: &crate::text::Span| Word {
        path: fixture.main().path.clone(),
        offset: span.start,
        may_be_uncompiled: true,
    };
    let words = fixture.main().spans.iter().map(word).collect();
    let job = MeaningsJob { input: fixture.input.clone(), name: "n".into(), words };
    let found = run(|_| meanings(&job, || Ok(()))).0.unwrap().0;
    let scopes: Vec<String> =
        found.iter().map(|all| all.iter().map(|it| &*it.symbol.scope).collect()).collect();
    assert_eq!(scopes, ["A::", "A::B::", "", "B::", "A::"]);
}
