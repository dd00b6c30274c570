//! Refactorings.
//!
//! Each is one function from a selection to a plan, and gives none where it cannot show that the result means
//! the same. Offering and applying run the same function, so whatever is offered can be applied.

mod add_using;
mod code;
mod constructor;
mod define_inline;
mod define_outline;
mod expand;
mod extract_function;
mod extract_variable;
mod head;
mod partner;
mod populate_switch;
mod pure_virtuals;
mod raw_string;
mod selection;
mod sight;
mod speller;
mod statements;
#[cfg(test)]
mod tests;
pub(super) mod traits;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use crate::parse::ParsedFile;
use crate::protocol::changes::{FileEdits, Tweak, TweakEdits, TweakOffer, TweakQuery, TweaksQuery};
use crate::text::edits::with_line_ends_of;
use crate::text::{Edit, Span};
use selection::Selection;

type Planner = fn(&Selection) -> Option<Plan>;

const PLANNERS: [(Tweak, Planner); 12] = [
    (Tweak::ExtractVariable, extract_variable::plan),
    (Tweak::ExtractFunction, extract_function::plan),
    (Tweak::ExpandDeducedType, expand::deduced_type),
    (Tweak::ExpandMacro, expand::macro_use),
    (Tweak::PopulateSwitch, populate_switch::plan),
    (Tweak::OverridePureVirtuals, pure_virtuals::plan),
    (Tweak::DefineOutline, define_outline::move_body),
    (Tweak::DefineInline, define_inline::plan),
    (Tweak::CreateDefinition, define_outline::create),
    (Tweak::AddUsing, add_using::plan),
    (Tweak::MemberwiseConstructor, constructor::plan),
    (Tweak::RawStringLiteral, raw_string::plan),
];

pub fn offer(file: &ParsedFile, at: Span, query: &TweaksQuery) -> Vec<TweakOffer> {
    let Some(selection) = Selection::new(file, at, query) else { return Vec::new() };
    let offer = |(tweak, planner): (Tweak, Planner)| {
        // A bug in one planner, which the log tells of, leaves the other actions and the quick fixes on offer.
        file.unit.renew_budget();
        let Plan { title, unless_defined, .. } =
            catch_unwind(AssertUnwindSafe(|| planner(&selection))).ok()??;
        Some(TweakOffer { tweak, title, unless_defined })
    };
    PLANNERS.into_iter().filter_map(offer).collect()
}

pub fn apply(file: &ParsedFile, at: Span, query: &TweakQuery) -> TweakEdits {
    let planner = PLANNERS.iter().find(|(tweak, _)| *tweak == query.tweak);
    let plan = planner.and_then(|(_, planner)| planner(&Selection::new(file, at, &query.setting)?));
    let Some(Plan { edits, elsewhere, .. }) = plan else { return TweakEdits::default() };
    let own = FileEdits { path: file.path().to_owned(), text: file.input.text.clone(), edits };
    let mut files: Vec<_> = [own].into_iter().chain(elsewhere).filter(|it| !it.edits.is_empty()).collect();
    for FileEdits { text, edits, .. } in &mut files {
        edits.sort_by_key(|edit| edit.span);
        edits.iter_mut().for_each(|edit| edit.text = with_line_ends_of(text, &edit.text));
    }
    TweakEdits { files }
}

struct Plan {
    title: String,
    edits: Vec<Edit>,
    elsewhere: Option<FileEdits>,
    unless_defined: Option<Span>,
}

impl Plan {
    fn new(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self { title: title.into(), edits, elsewhere: None, unless_defined: None }
    }

    /// Adds edits of the file at `path`, whose text is `text`.
    fn and_in(mut self, file: &ParsedFile, path: PathBuf, text: Arc<str>, edits: Vec<Edit>) -> Self {
        if path == file.path() {
            self.edits.extend(edits);
        } else {
            self.elsewhere = Some(FileEdits { path, text, edits });
        }
        self
    }
}

fn replace(span: Span, text: impl Into<String>) -> Edit {
    Edit { span, text: text.into() }
}

fn insert(offset: u32, text: impl Into<String>) -> Edit {
    replace(Span::at(offset), text)
}

/// Gives up on a plan, with `?`, unless a condition holds.
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
