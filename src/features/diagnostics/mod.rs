//! Diagnostics in the shapes that clients know from clangd.

mod publishing;

use std::path::Path;

use cofferd_worker::protocol::diagnostic::{Diagnostic, Fix, Note, Severity, Source};
use cofferd_worker::text::Location;
use serde_json::{Value, json};

pub use publishing::FEATURE;

use crate::documents::Document;
use crate::lsp::types::TextEdit;
use crate::session::Session;

/// No more than this many are published for one file. Errors go first.
const SHOWN_LIMIT: usize = 1000;

/// The `diagnostics` array of `publishDiagnostics`.
pub fn all(session: &Session, document: &Document) -> Value {
    let mut shown: Vec<_> = shown(document).collect();
    if shown.len() > SHOWN_LIMIT {
        shown.sort_by_key(|diagnostic| diagnostic.severity);
        shown.truncate(SHOWN_LIMIT);
    }
    let has_related = supports(session, "relatedInformation");
    let mut rendered = Vec::new();
    for diagnostic in shown {
        rendered.push(one(session, document, diagnostic));
        let apart = diagnostic.notes.iter().filter(|_| !has_related);
        rendered.extend(apart.filter_map(|note| note_apart(document, diagnostic, note)));
    }
    rendered.into()
}

/// Those that the configuration does not suppress. It cannot hide why a file has no parse.
pub fn shown(document: &Document) -> impl Iterator<Item = &Diagnostic> {
    let config = &document.config.diagnostics;
    document.diagnostics().filter(|it| it.source == Source::Server || !config.suppresses(it.code.as_deref()))
}

pub fn one(session: &Session, document: &Document, diagnostic: &Diagnostic) -> Value {
    let has_related = supports(session, "relatedInformation");
    let mut message = capitalized(&diagnostic.message);
    message.push_str(match diagnostic.fixes.len() {
        0 => "",
        1 => " (fix available)",
        _ => " (fixes available)",
    });
    for note in diagnostic.notes.iter().filter(|_| !has_related) {
        message += &format!("\n\n{}note: {}", place(document, note.location.as_ref()), note.message);
    }
    let related = diagnostic.notes.iter().filter_map(|note| {
        let location = session.location(document, note.location.as_ref()?);
        Some(json!({"location": location, "message": capitalized(&note.message)}))
    });
    let actions = diagnostic.fixes.iter().map(|fix| {
        let edit = workspace_edit(session, document, fix);
        json!({"title": fix.title, "kind": "quickfix", "isPreferred": diagnostic.fixes.len() == 1, "edit": edit})
    });
    let source = match diagnostic.source {
        Source::Clang => "clang",
        Source::Tidy => "clang-tidy",
        Source::Includes => "clangd",
        Source::Server => "cofferd",
    };
    let fields = [
        ("range", Some(json!(document.text.range(diagnostic.span)))),
        ("severity", Some(json!(diagnostic.severity as u8))),
        ("source", Some(source.into())),
        ("message", Some(message.into())),
        ("code", diagnostic.code.as_deref().map(Value::from)),
        ("codeDescription", help(diagnostic).map(|href| json!({"href": href}))),
        ("tags", diagnostic.tag.map(|tag| json!([tag as u8]))),
        (
            "category",
            diagnostic.category.as_deref().filter(|_| supports(session, "categorySupport")).map(Value::from),
        ),
        ("relatedInformation", has_related.then(|| related.collect())),
        ("codeActions", supports(session, "codeActionsInline").then(|| actions.collect())),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// A fix as a `WorkspaceEdit`, tied to the document's version if the client can check that.
pub fn workspace_edit(session: &Session, document: &Document, fix: &Fix) -> Value {
    let edits = fix
        .edits
        .iter()
        .map(|it| TextEdit { range: document.text.range(it.span), new_text: it.text.clone() });
    let edits: Vec<_> = edits.collect();
    if session.client.supports("/workspace/workspaceEdit/documentChanges") {
        let versioned = json!({"uri": document.uri, "version": document.version});
        json!({"documentChanges": [{"textDocument": versioned, "edits": edits}]})
    } else {
        json!({"changes": {&document.uri: edits}})
    }
}

fn supports(session: &Session, capability: &str) -> bool {
    session.client.supports(&format!("/textDocument/publishDiagnostics/{capability}"))
}

/// The page that explains a clang-tidy check.
fn help(diagnostic: &Diagnostic) -> Option<String> {
    let check = diagnostic.code.as_deref().filter(|_| diagnostic.source == Source::Tidy)?;
    let analyzer = check.strip_prefix("clang-analyzer-").map(|name| ("clang-analyzer", name));
    let (group, name) = analyzer.or_else(|| check.split_once('-'))?;
    Some(format!("https://clang.llvm.org/extra/clang-tidy/checks/{group}/{name}.html"))
}

/// A note in this file as a diagnostic of its own, for a client that cannot show related places.
fn note_apart(document: &Document, diagnostic: &Diagnostic, note: &Note) -> Option<Value> {
    let Some(Location::Here(span)) = note.location else { return None };
    let level = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Information => "note",
    };
    let origin = place(document, Some(&Location::Here(diagnostic.span)));
    let message = format!("{}\n\n{origin}{level}: {}", capitalized(&note.message), diagnostic.message);
    Some(
        json!({"range": document.text.range(span), "severity": Severity::Information as u8, "message": message}),
    )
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
