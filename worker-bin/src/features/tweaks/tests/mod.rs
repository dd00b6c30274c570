//! Each refactoring is applied, formatted and built by the real compiler. A program must end the same after it.

mod classes;
mod definitions;
mod functions;
mod names;
mod rewrites;
mod variables;

use std::process::Command;

use super::*;
use crate::fixture::{self, Fixture};
use crate::jobs::tools;
use crate::protocol::changes::{FormatJob, FormatScope, Formatted};
use crate::text::edits;

/// The edits of a refactoring that is both listed and written, or else the reason.
fn attempt(file: &ParsedFile, at: Span, tweak: Tweak) -> Result<Vec<FileEdits>, String> {
    let offers = offer(file, at, &TweaksQuery::default());
    let listed = offers.into_iter().find(|offer| offer.tweak == tweak).ok_or("It is not listed.")?;
    let written = apply(file, at, &TweakQuery { tweak, setting: TweaksQuery::default() });
    assert!(listed.refusal.is_none() || listed.refusal == written.refusal);
    written.refusal.map_or(Ok(written.files), Err)
}

fn line_at(file: &ParsedFile, at: Span) -> &str {
    file.text()[at.start as usize..].lines().next().unwrap_or_default()
}

fn places(fixture: &Fixture) -> Vec<Span> {
    fixture.main().carets.iter().map(|&caret| Span::at(caret)).chain(fixture.main().spans.clone()).collect()
}

/// Builds the sources. If they are a program, this is its exit code.
fn build(fixture: &Fixture) -> Option<i32> {
    let (folder, is_cxx) = (fixture.folder.path(), fixture.input.command.language.is_cxx());
    let compiler =
        fixture::run(|context| context.installation.program(if is_cxx { "clang++" } else { "clang" })).0;
    let sources =
        fixture.files.iter().map(|it| &it.path).filter(|it| it.extension().is_some_and(|it| it != "h"));
    let is_program = fixture.files.iter().any(|file| file.text.contains("int main("));
    let mut command = Command::new(compiler.unwrap());
    command
        .current_dir(folder)
        .args(&fixture.input.command.flags)
        .args(sources)
        .args(["-Werror=switch", "-Werror=return-type"]);
    let built =
        command.args(if is_program { ["-o", "program"] } else { ["-fsyntax-only"; 2] }).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    is_program.then(|| Command::new(folder.join("program")).status().unwrap().code().unwrap())
}

fn formatted(FileEdits { path, text, edits }: FileEdits) -> String {
    let job = FormatJob {
        path,
        text: text.clone(),
        scope: FormatScope::Edits(edits),
        fallback_style: "LLVM".into(),
        takes_shortcuts: true,
    };
    let Ok(Formatted::Edits(edits)) =
        fixture::run(|context| tools::format(&Default::default(), &job, context)).0
    else {
        panic!("not formatted")
    };
    edits::apply(&text, &edits).0
}

/// Applies a refactoring at each mark in turn. The edited files must have the next of `expected`, whose
/// parts are separated by `…`, in any layout.
fn check_with(tweak: Tweak, flags: &[&str], source: &str, expected: &[&str]) -> String {
    let fixture = Fixture::with_flags(source, flags);
    let (file, mut edited) = (fixture.parse(), String::new());
    let keeps_program = !matches!(
        tweak,
        Tweak::CreateDefinition
            | Tweak::CreateDefinitions
            | Tweak::PopulateSwitch
            | Tweak::OverridePureVirtuals
    );
    let before = keeps_program.then(|| build(&fixture));
    assert_eq!(places(&fixture).len(), expected.len());
    let plan =
        |at| attempt(&file, at, tweak).unwrap_or_else(|reason| panic!("{reason} At: {}", line_at(&file, at)));
    for (files, expected) in
        places(&fixture).into_iter().map(plan).collect::<Vec<_>>().into_iter().zip(expected)
    {
        edited.clear();
        for change in files {
            let (path, text) = (change.path.clone(), formatted(change));
            std::fs::write(path, &text).unwrap();
            edited += &text;
        }
        let dense = |text: &str| text.split_whitespace().collect::<String>();
        assert!(
            expected.split('…').all(|part| dense(&edited).contains(&dense(part))),
            "no {expected} in\n{edited}"
        );
        let after = build(&fixture);
        assert_eq!(before.unwrap_or(after), after, "{edited}");
        fixture.files.iter().for_each(|file| std::fs::write(&file.path, &file.text).unwrap());
    }
    edited
}

fn check(tweak: Tweak, source: &str, expected: &[&str]) -> String {
    check_with(tweak, &[], source, expected)
}

fn refuse(tweak: Tweak, source: &str) {
    let fixture = Fixture::new(source);
    let file = fixture.parse();
    assert!(!places(&fixture).is_empty());
    let offered = places(&fixture).into_iter().filter(|&at| attempt(&file, at, tweak).is_ok());
    assert_eq!(offered.map(|at| line_at(&file, at)).collect::<Vec<_>>(), [""; 0], "these are offered");
}
