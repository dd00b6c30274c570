//! Formatting a file, ranges of it, and a line as it is typed. None of it waits for a parse.

use std::path::Path;
use std::sync::Arc;

use cofferd_worker::protocol::changes::{FormatJob, FormatScope, Formatted};
use cofferd_worker::protocol::input::{Digest, DocumentId};
use cofferd_worker::text::Edit;
use serde::Deserialize;

use crate::documents::Text;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{
    DocumentOnTypeFormattingOptions, DocumentRangeFormattingOptions, InputRange, MessageType, TextEdit,
};
use crate::schedule::{Failure, Priority};
use crate::session::{Feature, Outcome, Session, Step, Task, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/formatting" => Some(file),
        "textDocument/rangeFormatting" | "textDocument/rangesFormatting" => Some(ranges),
        "textDocument/onTypeFormatting" => Some(on_type),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.document_formatting_provider = Some(true.into());
        let ranges = DocumentRangeFormattingOptions { ranges_support: Some(true), ..Default::default() };
        server.lsp.document_range_formatting_provider = Some(ranges.into());
        let on_type = DocumentOnTypeFormattingOptions::new("\n".into(), Some(Vec::new()));
        server.lsp.document_on_type_formatting_provider = Some(on_type);
    },
    ..Feature::EMPTY
};

fn file(session: &mut Session, params: Params) -> Outcome {
    format(session, session.document(params)?, FormatScope::File)
}

fn ranges(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a range, or a list of ranges, to format")]
    enum Ranges {
        One { range: InputRange },
        Many { ranges: Vec<InputRange> },
    }
    let id = session.document(params)?;
    let ranges = match params.parse()? {
        Ranges::One { range } => vec![range],
        Ranges::Many { ranges } => ranges,
    };
    let text = &session.documents().get(id)?.text;
    format(session, id, FormatScope::Ranges(ranges.into_iter().map(|range| text.span(range)).collect()))
}

fn on_type(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    struct Typed {
        ch: String,
    }
    let (id, caret) = session.caret(params)?;
    match params.parse::<Typed>()?.ch.as_str() {
        "\n" => format(session, id, FormatScope::NewLine(caret)),
        _ => reply(&[(); 0]),
    }
}

fn format(session: &Session, id: DocumentId, scope: FormatScope) -> Outcome {
    let document = session.documents().get(id)?;
    let (revision, is_typing) = (document.revision(), matches!(scope, FormatScope::NewLine(_)));
    Step::job(task(session, &document.spelling(), document.text.shared(), scope), move |session, result| {
        let edits = match result {
            Err(failure) if !is_typing => return Err(failure.into()),
            result => edits_or_say_why(session, result).unwrap_or_default(),
        };
        let document = session.documents().get(id)?;
        if document.revision() != revision {
            return Err(ResponseError::content_modified());
        }
        reply(&text_edits(&document.text, edits))
    })
}

/// `path` is as the user spells it, since `.clang-format` is looked for along it.
pub fn task(session: &Session, path: &Path, text: Arc<str>, scope: FormatScope) -> Task<FormatJob> {
    let input = Digest::of(&("format", path, &text, format!("{scope:?}")));
    // The worker that formatted last has the next clang-format waiting.
    let affinity = Some(Digest::of(path));
    let job = FormatJob {
        path: path.into(),
        text,
        scope,
        fallback_style: session.options().fallback_style.clone(),
        takes_shortcuts: session.options().shortcuts,
    };
    Task { job, priority: Priority::High, subject: path.into(), input, affinity }
}

pub fn edits_or_say_why(session: &mut Session, result: Result<Formatted, Failure>) -> Option<Vec<Edit>> {
    let why = match result {
        Ok(Formatted::Edits(edits)) => return Some(edits),
        Ok(Formatted::NotInstalled(advice)) => format!("Code cannot be formatted: {advice}"),
        Err(failure) => failure.to_string(),
    };
    session.show_once(MessageType::Warning, &why);
    None
}

pub fn text_edits(text: &Text, edits: Vec<Edit>) -> Vec<TextEdit> {
    edits.into_iter().map(|edit| TextEdit { range: text.range(edit.span), new_text: edit.text }).collect()
}
