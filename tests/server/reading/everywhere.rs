//! Every request all over whole and half-typed files: no failure, no dead worker, and no range outside the file.

use fastrand::Rng;

use crate::support::project::Project;
use crate::support::sweep::{Depth, REQUESTS, SAMPLE_FLAGS, Sweep, samples};

const HEADER: &str = "#pragma once\n#define TWICE(x) x##x + x\nstruct Base { int n; };\n";

#[test]
fn every_request_that_is_announced_is_sent() {
    let mut sweep = sweep("main.cpp", "struct A {}; struct B : A {};\nint f() { auto n = f(); n }");
    assert_eq!(sweep.sent, REQUESTS.iter().map(|(method, ..)| *method).collect());
    let capabilities = sweep.client.info["capabilities"].take();
    let announced = capabilities.as_object().unwrap().keys().filter_map(|key| key.strip_suffix("Provider"));
    let unsent: Vec<_> =
        announced.filter(|it| REQUESTS.iter().all(|(_, capability, _)| capability != it)).collect();
    assert_eq!(unsent, ["inactiveRegions"], "only that is a notification");
}

#[test]
fn half_typed_classes() {
    sweep(
        "main.cpp",
        "#include \"a.h\"\nstruct S : Base, { S(int a) : n( {} ~S\n  auto f() -> { this->; é😀 }\n\
         enum { A = , };\nint S::operator(TWICE(n, S{.n = 1, \"x",
    );
}

#[test]
fn half_typed_templates() {
    sweep(
        "main.cpp",
        "template <class... T, int> auto f(T... t) { auto [a, ] = t.; auto u = g<T::>(t...);\r\n\
         for (auto &x : ) [&, y = x](auto) { decltype(y) z = f(1, \r\n#if X\r\nusing T::",
    );
}

#[test]
fn half_typed_c() {
    sweep(
        "main.c",
        "\u{feff}#include <gone.h\n#define M(a, ...) #a M(\ntypedef struct { int a[]; T *p } ;\n\
         int f(a, b) { struct U u = {{1}, [2] = }; switch (a) { case M(b: goto ; f(u->, /* ",
    );
}

#[test]
fn a_template_that_derives_from_its_own_specialisation() {
    sweep(
        "main.cpp",
        "template<class>struct R;template<>struct R<int>{};template<class>struct R:R<int>{};struct H{R<char>r;};",
    );
}

/// `./x bench sweep` does this at every token, and over the standard libraries too.
#[test]
fn modern_code_whole_cut_short_and_misspelt() {
    let mut sweep = Sweep::new(Project::new(&format!("//- compile_flags.txt\n{SAMPLE_FLAGS}")));
    let mut rng = Rng::with_seed(1);
    for (name, text) in samples() {
        sweep.file(&name, &text, Depth { carets: 25, damages: 4 }, &mut rng);
        assert!(sweep.faults.is_empty(), "{:#?}", sweep.faults);
    }
    assert!(sweep.size.files > 0);
}

/// Sends every request at every character.
fn sweep(file: &str, text: &str) -> Sweep {
    let project = Project::new(&format!("//- {file}\n{text}"));
    project.write("a.h", HEADER);
    let mut sweep = Sweep::new(project);
    let is_caret = |&at: &usize| text.is_char_boundary(at) && !text[..at].ends_with('\r');
    let carets: Vec<_> = (0..=text.len()).filter(is_caret).collect();
    let selection =
        |(index, &caret): (usize, &usize)| caret..*carets.get(index + index % 7).unwrap_or(&caret);
    sweep.text(file, text, carets.iter().enumerate().map(selection));
    assert!(sweep.faults.is_empty(), "{:#?}", sweep.faults);
    sweep
}
