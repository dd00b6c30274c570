//! Says which units a refactoring may break, beside those whose text it changes.

use cofferd_worker::protocol::changes::{FileEdits, Tweak};
use cofferd_worker::protocol::names::{Roles, SymbolId, SymbolKind};
use cofferd_worker::syntax::file_kinds::is_implementation;
use cofferd_worker::text::Span;
use rustc_hash::FxHashSet;

use crate::documents::Document;
use crate::features::checker::Affected;
use crate::features::merged_index::{MergedIndex, consult};
use crate::index::Completeness;
use crate::session::{Outcome, Session};

/// What can notice a change to a header.
enum Noticed {
    Never,
    /// By the code that names the innermost declaration of such a kind around the selection.
    ByUsers(fn(SymbolKind) -> bool),
    ByAllIncluders,
}

fn noticed(tweak: Tweak) -> Noticed {
    match tweak {
        Tweak::MemberwiseConstructor | Tweak::SpecialMembers | Tweak::OverridePureVirtuals => {
            Noticed::ByUsers(SymbolKind::is_record)
        }
        Tweak::ScopifyEnum => Noticed::ByUsers(|kind| kind == SymbolKind::Enum),
        Tweak::DefineInline | Tweak::DefineOutline => Noticed::ByUsers(SymbolKind::is_callable),
        Tweak::AddUsing | Tweak::RemoveUsingNamespace => Noticed::ByAllIncluders,
        Tweak::ExtractVariable
        | Tweak::ExtractFunction
        | Tweak::ExpandDeducedType
        | Tweak::ExpandMacro
        | Tweak::PopulateSwitch
        | Tweak::CreateDefinition
        | Tweak::CreateDefinitions
        | Tweak::SwapBinaryOperands
        | Tweak::RawStringLiteral => Noticed::Never,
    }
}

pub fn find(
    session: &mut Session,
    (tweak, subjects): (Tweak, Vec<SymbolId>),
    edits: Vec<FileEdits>,
    then: impl FnOnce(&mut Session, Vec<FileEdits>, Affected) -> Outcome + 'static,
) -> Outcome {
    let files: Vec<_> = edits.iter().map(|file| file.path.clone()).collect();
    let headers: Vec<_> = files.iter().filter(|path| !is_implementation(path)).cloned().collect();
    let mut affected = Affected { files, ..Affected::default() };
    match noticed(tweak) {
        Noticed::ByAllIncluders => affected.headers = headers,
        // Only a whole index knows every user.
        Noticed::ByUsers(_)
            if !matches!(session.index().completeness(), Completeness::Complete { units: 1.., .. }) =>
        {
            affected.headers = headers
        }
        Noticed::ByUsers(_) if !headers.is_empty() => {
            affected.sampled_headers = headers;
            let add_users = move |index: &MergedIndex| {
                let sites = subjects.into_iter().flat_map(|symbol| index.references(symbol));
                let mut seen = FxHashSet::default();
                affected
                    .files
                    .extend(sites.map(|site| site.range.path).filter(|path| seen.insert(path.clone())));
                affected
            };
            return consult(add_users, |session, affected| then(session, edits, affected));
        }
        _ => {}
    }
    then(session, edits, affected)
}

/// The symbols whose users may notice the refactoring. A type's users may name only its fields or enumerators.
pub fn subjects(document: &Document, tweak: Tweak, at: Span) -> Vec<SymbolId> {
    let (analysis, Noticed::ByUsers(is_wanted)) = (document.analysis(), noticed(tweak)) else {
        return Vec::new();
    };
    let Some(item) = analysis.outline.iter().rfind(|it| is_wanted(it.kind) && it.span.touches(at.start))
    else {
        return Vec::new();
    };
    let parts = analysis.outline.iter().filter(|it| {
        matches!(it.kind, SymbolKind::Field | SymbolKind::Enumerator) && item.span.covers(it.span)
    });
    let names: Vec<_> = parts.chain([item]).map(|it| it.name_span).collect();
    let declarations = analysis.occurrences.iter().filter(|it| it.roles.contains(Roles::DECLARATION));
    declarations.filter(|it| names.iter().any(|name| name.overlaps(it.span))).map(|it| it.symbol).collect()
}
