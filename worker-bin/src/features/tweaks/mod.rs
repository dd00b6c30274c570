//! Refactorings.
//!
//! Each is one function from a selection to a [`Proposal`], which listing and applying both call. The master checks
//! that the edits compile and that names keep their meaning. What a parse cannot see is ruled on here: the order of
//! evaluation in `effects`, and lifetimes and copies in `lifetimes`.

mod add_using;
mod ast;
mod classes;
mod code;
mod constructor;
mod create_definition;
mod define_inline;
mod define_outline;
mod definition;
mod effects;
mod expand_macro;
mod expand_type;
mod extract_function;
mod extract_variable;
mod head;
mod lifetimes;
mod populate_switch;
mod printer;
mod pure_virtuals;
mod qualify;
mod raw_string;
mod remove_using;
mod scoped_enum;
mod selection;
mod source_file;
mod special_members;
mod swap_operands;
#[cfg(test)]
mod tests;
pub(super) mod traits;
mod values;
mod visibility;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::parse::ParsedFile;
use crate::protocol::changes::{
    FileEdits, IndexCondition, NewQualifier, Tweak, TweakEdits, TweakOffer, TweakQuery, TweaksQuery,
};
use crate::text::edits::with_line_ends_of;
use crate::text::{Edit, Span};
use selection::Selection;

/// Gives `None` where the selection is not on the kind of code that the refactoring is about.
type Proposer = for<'u> fn(&'u Selection<'u>) -> Option<Proposal<'u>>;

const PROPOSERS: [(Tweak, Proposer); 17] = [
    (Tweak::ExtractVariable, extract_variable::propose),
    (Tweak::ExtractFunction, extract_function::propose),
    (Tweak::ExpandDeducedType, expand_type::propose),
    (Tweak::ExpandMacro, expand_macro::propose),
    (Tweak::PopulateSwitch, populate_switch::propose),
    (Tweak::OverridePureVirtuals, pure_virtuals::propose),
    (Tweak::DefineOutline, define_outline::propose),
    (Tweak::DefineInline, define_inline::propose),
    (Tweak::CreateDefinition, create_definition::propose_one),
    (Tweak::CreateDefinitions, create_definition::propose_all),
    (Tweak::AddUsing, add_using::propose),
    (Tweak::RemoveUsingNamespace, remove_using::propose),
    (Tweak::MemberwiseConstructor, constructor::propose),
    (Tweak::SpecialMembers, special_members::propose),
    (Tweak::ScopifyEnum, scoped_enum::propose),
    (Tweak::RawStringLiteral, raw_string::propose),
    (Tweak::SwapBinaryOperands, swap_operands::propose),
];

pub fn offer(file: &ParsedFile, at: Span, query: &TweaksQuery) -> Vec<TweakOffer> {
    let Some(selection) = Selection::new(file, at, query) else { return Vec::new() };
    let offer = |(tweak, propose): (Tweak, Proposer)| {
        // A bug in one refactoring, which the log tells of, leaves the other actions and the quick fixes on offer.
        file.unit.renew_budget();
        let Proposal { title, writer, condition } =
            catch_unwind(AssertUnwindSafe(|| propose(&selection))).ok()??;
        Some(TweakOffer { tweak, title, refusal: writer.err().map(Cow::into_owned), condition })
    };
    PROPOSERS.into_iter().filter_map(offer).collect()
}

pub fn apply(file: &ParsedFile, at: Span, query: &TweakQuery) -> TweakEdits {
    let (Changes { own, elsewhere, qualifier }, condition) = match write(file, at, query) {
        Ok(written) => written,
        Err(reason) => return TweakEdits { refusal: Some(reason.into_owned()), ..Default::default() },
    };
    let mut files =
        vec![FileEdits { path: file.path().to_owned(), text: file.input.text.clone(), edits: own }];
    match elsewhere {
        Some(more) if more.path == file.path() => files[0].edits.extend(more.edits),
        other => files.extend(other),
    }
    for FileEdits { text, edits, .. } in &mut files {
        edits.retain(|edit| !edit.span.is_empty() || !edit.text.is_empty());
        edits.sort_by_key(|edit| edit.span);
        edits.iter_mut().for_each(|edit| edit.text = with_line_ends_of(text, &edit.text));
    }
    files.retain(|it| !it.edits.is_empty());
    TweakEdits { files, refusal: None, condition, qualifier }
}

fn write(file: &ParsedFile, at: Span, query: &TweakQuery) -> Verdict<(Changes, Option<IndexCondition>)> {
    const NOT_HERE: &str = "This refactoring does not apply to the selected code.";
    let selection = Selection::new(file, at, &query.setting).ok_or(NOT_HERE)?;
    let (_, propose) = PROPOSERS.iter().find(|(tweak, _)| *tweak == query.tweak).ok_or(NOT_HERE)?;
    let Proposal { writer, condition, .. } = propose(&selection).ok_or(NOT_HERE)?;
    Ok((writer?()?, condition))
}

/// The error tells the user, in a sentence, why the refactoring cannot be done.
type Verdict<T = ()> = Result<T, Cow<'static, str>>;

const HAS_ERROR: &str = "The code has an error.";
const FROM_MACRO: &str = "A macro produces part of this code.";
const HAS_DIRECTIVE: &str = "A preprocessor directive is in the way.";

fn require(condition: bool, reason: &'static str) -> Verdict {
    if condition { Ok(()) } else { Err(reason.into()) }
}

type Writer<'u> = Box<dyn FnOnce() -> Verdict<Changes> + 'u>;

/// A refactoring at one place. Listing runs on every move of the caret, so the slow part of the work is in the
/// writer, which only runs once the user has chosen.
struct Proposal<'u> {
    title: String,
    writer: Verdict<Writer<'u>>,
    condition: Option<IndexCondition>,
}

impl<'u> Proposal<'u> {
    /// `write` is given what the checks found.
    fn new<T: 'u>(
        title: impl Into<String>,
        checked: Verdict<T>,
        write: impl FnOnce(T) -> Verdict<Changes> + 'u,
    ) -> Self {
        let writer = checked.map(|found| Box::new(move || write(found)) as Writer);
        Self { title: title.into(), writer, condition: None }
    }

    /// For edits that cost no more to write than to check.
    fn written(title: impl Into<String>, edits: Verdict<Vec<Edit>>) -> Self {
        Self::new(title, edits, |edits| Ok(edits.into()))
    }

    fn on_condition(self, condition: IndexCondition) -> Self {
        Self { condition: Some(condition), ..self }
    }
}

#[derive(Default)]
struct Changes {
    /// Of the file that the selection is in.
    own: Vec<Edit>,
    /// Of the file that holds a declaration or gets a definition, which may be the same.
    elsewhere: Option<FileEdits>,
    qualifier: Option<NewQualifier>,
}

impl From<Vec<Edit>> for Changes {
    fn from(own: Vec<Edit>) -> Self {
        Self { own, ..Self::default() }
    }
}

fn replace(span: Span, text: impl Into<String>) -> Edit {
    Edit { span, text: text.into() }
}

fn insert(offset: u32, text: impl Into<String>) -> Edit {
    replace(Span::at(offset), text)
}
