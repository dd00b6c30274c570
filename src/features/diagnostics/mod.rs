//! Diagnostics in the shapes that clients know from clangd.

mod publishing;

use std::path::Path;

use cofferd_worker::protocol::diagnostic::{Diagnostic, Fix, Note, Severity, Source};
use cofferd_worker::text::Location;
use serde::Serialize;

pub use publishing::FEATURE;

use crate::documents::Document;
use crate::lsp::types::{
    self, CodeAction, CodeActionKind, CodeDescription, DiagnosticRelatedInformation, DiagnosticSeverity,
    WorkspaceEdit,
};
use crate::session::Session;

/// No more than this many are published for one file. Errors go first.
const SHOWN_LIMIT: usize = 1000;

/// A diagnostic with clangd's further fields, for the clients that ask for them.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rendered {
    #[serde(flatten)]
    standard: types::Diagnostic,
    #[serde(skip_serializing_if = "Option::is_none")]
    category: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code_actions: Option<Vec<CodeAction>>,
}

/// The `diagnostics` array of `publishDiagnostics`.
pub fn all(session: &Session, document: &Document) -> Vec<Rendered> {
    let mut shown: Vec<_> = shown(document).collect();
    if shown.len() > SHOWN_LIMIT {
        shown.sort_by_key(|diagnostic| diagnostic.severity);
        shown.truncate(SHOWN_LIMIT);
    }
    let has_related = session.client().supports.related_information;
    let mut rendered = Vec::new();
    for diagnostic in shown {
        rendered.push(one(session, document, diagnostic));
        let apart = diagnostic.notes.iter().filter(|_| !has_related);
        rendered.extend(apart.filter_map(|note| note_apart(document, diagnostic, note)));
    }
    rendered
}

/// Those that the configuration does not suppress. It cannot hide why a file has no parse.
pub fn shown(document: &Document) -> impl Iterator<Item = &Diagnostic> {
    let config = &document.config.diagnostics;
    document.diagnostics().filter(|it| it.source == Source::Server || !config.suppresses(it.code.as_deref()))
}

pub fn one(session: &Session, document: &Document, diagnostic: &Diagnostic) -> Rendered {
    let supports = &session.client().supports;
    let mut message = capitalized(&diagnostic.message);
    message.push_str(match diagnostic.fixes.len() {
        0 => "",
        1 => " (fix available)",
        _ => " (fixes available)",
    });
    for note in diagnostic.notes.iter().filter(|_| !supports.related_information) {
        message += &format!("\n\n{}note: {}", place(document, note.location.as_ref()), note.message);
    }
    let related = diagnostic.notes.iter().filter_map(|note| {
        let location = session.location(document, note.location.as_ref()?);
        Some(DiagnosticRelatedInformation { location, message: capitalized(&note.message) })
    });
    let actions =
        diagnostic.fixes.iter().map(|fix| quick_fix(session, document, fix, diagnostic.fixes.len() == 1));
    let source = match diagnostic.source {
        Source::Clang => "clang",
        Source::Tidy => "clang-tidy",
        Source::Includes => "clangd",
        Source::Server => "cofferd",
    };
    let standard = types::Diagnostic {
        range: document.text.range(diagnostic.span),
        severity: Some((diagnostic.severity as u32).into()),
        source: Some(source.into()),
        message: message.into(),
        code: diagnostic.code.as_deref().map(Into::into),
        code_description: help(diagnostic).map(|href| CodeDescription { href: href.into() }),
        tags: diagnostic.tag.map(|tag| vec![(tag as u32).into()]),
        related_information: supports.related_information.then(|| related.collect()),
        data: None,
    };
    let category = diagnostic.category.as_deref().filter(|_| supports.diagnostic_categories).map(Into::into);
    Rendered { standard, category, code_actions: supports.actions_in_diagnostics.then(|| actions.collect()) }
}

/// Its edit is tied to the document's version if the client can check that.
pub fn quick_fix(session: &Session, document: &Document, fix: &Fix, is_preferred: bool) -> CodeAction {
    let edits = fix.edits.iter().map(|edit| document.text.text_edit(edit)).collect();
    let uri = document.uri.clone().into();
    let edit = if session.client().supports.document_changes {
        let change = types::document_change(uri, document.version, edits);
        WorkspaceEdit { document_changes: Some(vec![change]), ..Default::default() }
    } else {
        types::workspace_edit([(uri, edits)])
    };
    CodeAction {
        title: fix.title.clone(),
        kind: Some(CodeActionKind::QuickFix),
        is_preferred: Some(is_preferred),
        edit: Some(edit),
        ..CodeAction::default()
    }
}

/// The page that explains a clang-tidy check.
fn help(diagnostic: &Diagnostic) -> Option<String> {
    let check = diagnostic.code.as_deref().filter(|_| diagnostic.source == Source::Tidy)?;
    let analyzer = check.strip_prefix("clang-analyzer-").map(|name| ("clang-analyzer", name));
    let (group, name) = analyzer.or_else(|| check.split_once('-'))?;
    Some(format!("https://clang.llvm.org/extra/clang-tidy/checks/{group}/{name}.html"))
}

/// A note in this file as a diagnostic of its own, for a client that cannot show related places.
fn note_apart(document: &Document, diagnostic: &Diagnostic, note: &Note) -> Option<Rendered> {
    let Some(Location::Here(span)) = note.location else { return None };
    let level = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Information => "note",
    };
    let origin = place(document, Some(&Location::Here(diagnostic.span)));
    let message = format!("{}\n\n{origin}{level}: {}", capitalized(&note.message), diagnostic.message);
    let standard = types::Diagnostic {
        range: document.text.range(span),
        severity: Some(DiagnosticSeverity::Information),
        message: message.into(),
        ..Default::default()
    };
    Some(Rendered { standard, ..Rendered::default() })
}

/// As a compiler starts a message: `file:line:column: `.
fn place(document: &Document, location: Option<&Location>) -> String {
    let (path, point) = match location {
        Some(Location::Here(span)) => {
            (Path::new(document.path.file_name().unwrap_or_default()), document.text.point(span.start))
        }
        Some(Location::Elsewhere(range)) => (range.path.as_path(), range.start),
        None => return String::new(),
    };
    format!("{}:{}:{}: ", path.display(), point.line + 1, point.column(document.text.encoding()) + 1)
}

fn capitalized(message: &str) -> String {
    let mut characters = message.chars();
    characters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(characters).collect()
}
