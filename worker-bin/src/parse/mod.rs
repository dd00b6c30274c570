//! Turns a [`ParseInput`] into a [`ParsedFile`], and keeps track of the precompiled files that it is parsed over.

mod file;
pub mod freshness;
pub mod preamble;
pub mod pushes;
pub mod records;
pub mod search;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

pub use self::file::ParsedFile;
use self::preamble::Record;
use crate::clang::{Cursor, Invocation, Purpose, Unit};
use crate::protocol::input::{Base, Overlay, ParseInput};
use crate::protocol::job::JobError;
use crate::reduce;
use crate::syntax::exports;
use crate::text::Span;

/// The size of precompiled header up to which "did you mean" costs a few milliseconds.
const QUICK_TO_SPELL_CHECK: u64 = 4 << 20;
pub const NO_SPELL_CHECKING: &str = "-fno-spell-checking";

pub fn parse(input: &ParseInput) -> Result<ParsedFile, JobError> {
    let preamble = preamble_of(input)?;
    if input.focus.is_none()
        && preamble.as_ref().is_some_and(|preamble| !preamble.image.inputs.are_untouched())
    {
        return Err(JobError::BadBase);
    }
    let first_header = first_header_of(input).filter(|(_, record)| record.image.inputs.are_untouched());
    if matches!(input.base, Some(Base::FirstHeader { .. })) && first_header.is_none() {
        return Err(JobError::BadBase);
    }
    let invocation = invocation(input, preamble.as_deref());
    // Headers in C have few bodies to skip.
    let is_skim = input.base == Some(Base::Skim) && input.command.language.is_cxx();
    let corrects_spelling = !is_skim && !invocation.extra_flags.iter().any(|flag| flag == NO_SPELL_CHECKING);
    let mut unit = if is_skim { Unit::skim(invocation) } else { Unit::parse(&invocation) }?;
    if preamble.as_ref().is_some_and(|preamble| preamble.has_stray_push) && pushes::misses_a_push(&unit) {
        drop(unit);
        return parse(&ParseInput { base: None, ..input.clone() });
    }
    if let (Some(preamble), Some(includer)) = (&preamble, &input.includer) {
        unit.set_preamble_owner(preamble.header.clone(), includer.path.clone());
    }
    if let Some((header, record)) = first_header {
        unit.set_preamble_owner(record.header.clone(), header.path.clone());
    }
    let start = preamble.as_ref().filter(|_| input.includer.is_none()).map_or(0, |preamble| preamble.bound());
    let region = input.focus.as_ref().map_or(Span::new(start, input.text.len() as u32), |focus| focus.region);
    let mut file = ParsedFile::new(unit, input.clone(), preamble, region, input.path.clone());
    file.corrects_spelling = corrects_spelling;
    match &input.includer {
        Some(includer) if !is_included(&file) => Err(JobError::Failed(format!(
            "{} does not include this file with these flags",
            includer.path.display()
        ))),
        _ => Ok(file),
    }
}

fn is_included(file: &ParsedFile) -> bool {
    let includes_it = |cursor: Cursor| cursor.included_file().is_some_and(|header| file.is_own(header));
    file.unit.cursor().find_child(includes_it).is_some()
}

/// The record of the preamble that `input` is parsed over, if it has one.
pub fn preamble_of(input: &ParseInput) -> Result<Option<Arc<Record>>, JobError> {
    match &input.base {
        Some(Base::Preamble(record)) => Record::load(record).map(Some).ok_or(JobError::BadBase),
        Some(Base::Layer(_) | Base::FirstHeader { .. } | Base::Skim) | None => Ok(None),
    }
}

/// The header whose preamble `input` is parsed over, with its record. `None` also if that cannot stand in for the
/// header's directives.
fn first_header_of(input: &ParseInput) -> Option<(&Overlay, Arc<Record>)> {
    let Some(Base::FirstHeader { record, header, .. }) = &input.base else { return None };
    Some((header, Record::load(record).filter(|record| !record.has_stray_push)?))
}

/// The command line and the texts that Clang is given: the preamble blanked, and the focus applied.
pub fn invocation<'a>(input: &'a ParseInput, preamble: Option<&'a Record>) -> Invocation<'a> {
    let mut unsaved: Vec<(&Path, Cow<[u8]>)> = vec![(&input.path, input.text.as_bytes().into())];
    if let Some(focus) = &input.focus {
        reduce::apply(unsaved[0].1.to_mut(), focus);
    }
    exports::hide(&mut unsaved[0].1);
    if let Some(includer) = &input.includer {
        unsaved.insert(0, (&includer.path, includer.text.as_bytes().into()));
    }
    let (main, main_text) = (unsaved[0].0, &mut unsaved[0].1);
    if let Some(preamble) = preamble {
        preamble.replace_directives(main_text.to_mut());
    }
    let others = input.overlays.iter().filter(|overlay| overlay.path != main && overlay.path != input.path);
    unsaved.extend(others.map(|overlay| (overlay.path.as_path(), overlay.text.as_bytes().into())));
    if let Some((header, record)) = first_header_of(input) {
        let mut text = header.text.as_bytes().to_vec();
        record.replace_directives(&mut text);
        unsaved.retain(|(path, _)| *path != header.path);
        unsaved.push((&header.path, text.into()));
    }
    let precompiled = match &input.base {
        Some(Base::Layer(image) | Base::FirstHeader { image, .. }) => Some(image.as_path()),
        _ => preamble.map(|preamble| preamble.image.path.as_path()),
    };
    // Looking for a similar name reads every name that is precompiled, which the user would wait for at each key.
    let is_large = |image: &Path| image.metadata().is_ok_and(|image| image.len() > QUICK_TO_SPELL_CHECK);
    let skips_spelling = input.focus.as_ref().is_some_and(|focus| !focus.corrects_spelling)
        && (precompiled.is_some_and(is_large) || input.command.loads_modules());
    let extra_flags = Vec::from_iter(skips_spelling.then(|| NO_SPELL_CHECKING.into()));
    Invocation {
        precompiled,
        unsaved,
        extra_flags,
        ..Invocation::new(&input.command, main, Purpose::Analysis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::{diagnostics, names};
    use crate::fixture::{Fixture, run};
    use crate::protocol::diagnostic::Diagnostic;

    fn skim(fixture: &Fixture, text: &str) -> Result<ParsedFile, JobError> {
        run(|_| parse(&ParseInput { base: Some(Base::Skim), text: text.into(), ..fixture.input.clone() })).0
    }

    #[test]
    fn a_skim_reads_the_buffer_and_gives_the_results_of_a_parse_over_the_preamble() {
        let fixture = Fixture::with_flags(
            "//- main.cpp
            #include <vector>
            #include <own.h>
            int f(std::vector<Own> all) { return all.size() + skipped(); }
            //- own.h
            struct Own {};
            inline int skipped() { return in_a_header; }",
            &["-I."],
        );
        let text = format!("{}\nint g() {{ return unsaved; }}", fixture.main().text);
        let exact =
            run(|_| parse(&ParseInput { text: text.as_str().into(), ..fixture.input.clone() })).0.unwrap();
        let folder = std::env::current_dir().unwrap();
        let skimmed = skim(&fixture, &text).unwrap();
        assert_eq!(std::env::current_dir().unwrap(), folder);
        assert_eq!(diagnostics::collect(&skimmed).len(), 1);
        let exact_error = Diagnostic { may_be_misspelt: true, ..diagnostics::collect(&exact).remove(0) };
        assert_eq!(diagnostics::collect(&skimmed), [exact_error]);
        assert_eq!(names::collect(&skimmed).tokens, names::collect(&exact).tokens);
    }

    #[test]
    fn a_skim_that_misses_a_header_has_no_result() {
        let fixture = Fixture::new("int a;");
        assert!(matches!(skim(&fixture, "#include <no_such_header>\nint a;"), Err(JobError::BadBase)));
    }
}
