//! Semantic tokens, and the regions that the preprocessor skipped.

use std::sync::Arc;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{Modifiers, Token, TokenType};
use cofferd_worker::syntax::lines::widths;
use cofferd_worker::text::Span;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::documents::{Document, Revision};
use crate::lsp::client::Client;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{
    self, InputRange, Range, SemanticTokensFullDelta, SemanticTokensLegend, SemanticTokensOptions,
    TextDocumentIdentifier,
};
use crate::project::config::Config;
use crate::session::{Announcement, Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/semanticTokens/full" | "textDocument/semanticTokens/full/delta" => Some(full),
        "textDocument/semanticTokens/range" => Some(range),
        _ => None,
    },
    advertise: |_, server| {
        server.clangd.inactive_regions_provider = true;
        server.lsp.semantic_tokens_provider = Some(options().into());
    },
    observe: |session, announcement| match *announcement {
        Announcement::Analysed(id) => drop(analysed(session, id)),
        Announcement::Closed(id) => drop(session.state_mut::<State>().tokens.remove(&id)),
        _ => {}
    },
    ..Feature::EMPTY
};

#[derive(Default)]
struct State {
    tokens: FxHashMap<DocumentId, Sent>,
    /// Numbers the results of token requests.
    results: u64,
}

/// For each [`TokenType`], its name in the configuration and in the legend. Themes rely on clangd's legend,
/// repeats included.
const TYPES: [(&str, &str); 25] = [
    ("Variable", "variable"),
    ("LocalVariable", "variable"),
    ("Parameter", "parameter"),
    ("Function", "function"),
    ("Method", "method"),
    ("StaticMethod", "function"),
    ("Field", "property"),
    ("StaticField", "variable"),
    ("Class", "class"),
    ("Interface", "interface"),
    ("Enum", "enum"),
    ("EnumConstant", "enumMember"),
    ("Typedef", "type"),
    ("Type", "type"),
    ("Unknown", "unknown"),
    ("Namespace", "namespace"),
    ("TemplateParameter", "typeParameter"),
    ("Concept", "concept"),
    ("Primitive", "type"),
    ("Macro", "macro"),
    ("Modifier", "modifier"),
    ("Operator", "operator"),
    ("Bracket", "bracket"),
    ("Label", "label"),
    ("InactiveCode", "comment"),
];

const MODIFIERS: [&str; 18] = [
    "declaration",
    "definition",
    "deprecated",
    "deduced",
    "readonly",
    "static",
    "abstract",
    "virtual",
    "dependentName",
    "defaultLibrary",
    "usedAsMutableReference",
    "usedAsMutablePointer",
    "constructorOrDestructor",
    "userDefined",
    "functionScope",
    "classScope",
    "fileScope",
    "globalScope",
];

const NUMBERS_PER_TOKEN: usize = 5;

/// What the client has been sent about a document.
#[derive(Default)]
struct Sent {
    tokens: Option<Encoded>,
    inactive: Vec<Range>,
}

struct Encoded {
    stamp: (Revision, u64),
    config: Arc<Config>,
    result_id: String,
    data: Vec<u32>,
    /// The reply to a request for all of them, once there was one.
    full: Option<Box<RawValue>>,
}

/// These replies borrow the numbers, of which there are many.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tokens<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    result_id: Option<&'a str>,
    data: &'a [u32],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Delta<'a> {
    result_id: &'a str,
    edits: &'a [DeltaEdit<'a>],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DeltaEdit<'a> {
    start: usize,
    delete_count: usize,
    data: &'a [u32],
}

/// clangd's extension.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InactiveRegions {
    text_document: TextDocumentIdentifier,
    regions: Vec<Range>,
}

fn options() -> SemanticTokensOptions {
    SemanticTokensOptions {
        legend: SemanticTokensLegend::new(
            types::strings(&TYPES.map(|(_, name)| name)),
            types::strings(&MODIFIERS),
        ),
        range: Some(true.into()),
        full: Some(SemanticTokensFullDelta { delta: Some(true) }.into()),
        ..Default::default()
    }
}

/// Answers with a delta where the request names the last result.
fn full(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Known {
        previous_result_id: Option<String>,
    }
    let (id, known) = (session.document(params)?, params.parse::<Known>()?.previous_result_id);
    Step::analysis(id, move |session| {
        let (state, documents, client) = session.split_state::<State>();
        let document = documents.get(id)?;
        let sent = &mut state.tokens.entry(id).or_default().tokens;
        let is_known = sent.as_ref().is_some_and(|last| Some(&last.result_id) == known.as_ref());
        let (stamp, config) = (document.analysis_stamp(), document.config.clone());
        let outdated = sent.take_if(|last| last.stamp != stamp || !Arc::ptr_eq(&last.config, &config));
        let current = sent.get_or_insert_with(|| {
            state.results += 1;
            let data = encode(document, client, Span::new(0, u32::MAX));
            Encoded { stamp, config, result_id: state.results.to_string(), data, full: None }
        });
        let Encoded { result_id, data, .. } = &*current;
        if is_known {
            let edit = outdated.and_then(|outdated| difference(&outdated.data, data));
            return reply(&Delta { result_id, edits: edit.as_slice() });
        }
        let full = match &current.full {
            Some(full) => full,
            None => {
                let full = serde_json::value::to_raw_value(&Tokens { result_id: Some(result_id), data });
                &*current.full.insert(full.map_err(ResponseError::internal)?)
            }
        };
        Step::raw(full.clone())
    })
}

fn range(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    struct Part {
        range: InputRange,
    }
    let (id, range) = (session.document(params)?, params.parse::<Part>()?.range);
    Step::analysis(id, move |session| {
        let document = session.documents().get(id)?;
        reply(&Tokens {
            result_id: None,
            data: &encode(document, session.client(), document.text.span(range)),
        })
    })
}

/// Tells the client what a new analysis changed that it would not ask for.
fn analysed(session: &mut Session, id: DocumentId) -> Option<()> {
    let (state, documents, client) = session.split_state::<State>();
    let document = documents.get(id).ok().filter(|document| document.is_analysed())?;
    let sent = state.tokens.entry(id).or_default();
    // An editor asks again after an edit, but cannot know when a header or a full parse changed the colours.
    let is_stale = client.supports.token_refresh
        && sent.tokens.as_ref().is_some_and(|last| {
            last.stamp.0 == document.revision()
                && last.data != encode(document, client, Span::new(0, u32::MAX))
        });
    if client.supports.inactive_regions {
        let regions: Vec<_> =
            document.analysis().inactive.iter().map(|&it| document.text.range(it)).collect();
        if regions != sent.inactive {
            sent.inactive = regions.clone();
            let text_document = TextDocumentIdentifier { uri: document.uri.clone().into() };
            session.notify("textDocument/inactiveRegions", InactiveRegions { text_document, regions });
        }
    }
    is_stale.then(|| session.call("workspace/semanticTokens/refresh", (), |_, _| {}))
}

/// The one edit that turns `old` into `new`, in whole tokens.
fn difference<'a>(old: &[u32], new: &'a [u32]) -> Option<DeltaEdit<'a>> {
    let (old, new) = (old.as_chunks::<NUMBERS_PER_TOKEN>().0, new.as_chunks::<NUMBERS_PER_TOKEN>().0);
    let before = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let (old, new) = (old.get(before..)?, new.get(before..)?);
    let after = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (start, delete_count) = (before * NUMBERS_PER_TOKEN, (old.len() - after) * NUMBERS_PER_TOKEN);
    let data = new.get(..new.len() - after)?.as_flattened();
    (delete_count > 0 || !data.is_empty()).then_some(DeltaEdit { start, delete_count, data })
}

/// The tokens that overlap `wanted`, in the protocol's relative form.
fn encode(document: &Document, client: &Client, wanted: Span) -> Vec<u32> {
    let (text, lines) = (document.text.as_str().as_bytes(), document.text.lines());
    let disabled = &document.config.semantic_tokens;
    let is_shown = TYPES.map(|(name, _)| !disabled.disabled_kinds.iter().any(|it| it == name));
    let is_disabled = |name: &str| disabled.disabled_modifiers.iter().any(|it| it.eq_ignore_ascii_case(name));
    let mask = MODIFIERS.iter().rev().fold(0, |mask, name| mask << 1 | u32::from(!is_disabled(name)));
    let encoding = document.text.encoding() as usize;
    let width = |span: Span| widths(span.of_bytes(text)).get(encoding).copied().unwrap_or(0);

    let tokens = &document.analysis().tokens;
    let inactive = if client.supports.inactive_regions { Vec::new() } else { inactive_lines(document) };
    let (mut names, mut inactive) = (tokens.iter().peekable(), inactive.iter().peekable());
    let merged = std::iter::from_fn(|| {
        let next_name = names.peek().map_or(u32::MAX, |name| name.span.start);
        inactive.next_if(|line| line.span.start <= next_name).or_else(|| names.next())
    });

    let mut data = Vec::with_capacity(tokens.len() * NUMBERS_PER_TOKEN);
    let (mut line, mut line_span, mut previous) = (0, lines.line(text, 0), Span::at(0));
    for token in merged.take_while(|token| token.span.start < wanted.end) {
        let span = token.span;
        let is_wanted = span.end > wanted.start && is_shown.get(token.ty as usize) == Some(&true);
        if !is_wanted || span.start < previous.end || span.is_empty() {
            continue;
        }
        let (previous_line, mut from) = (line, previous.start);
        if span.start > line_span.end {
            line = lines.line_of(span.start);
            line_span = lines.line(text, line);
            from = line_span.start;
        }
        let length = width(Span::new(span.start, span.end.min(line_span.end)));
        let modifiers = token.modifiers.bits() & mask;
        data.extend([
            line - previous_line,
            width(Span::new(from, span.start)),
            length,
            token.ty as u32,
            modifiers,
        ]);
        previous = span;
    }
    data
}

fn inactive_lines(document: &Document) -> Vec<Token> {
    let (text, lines) = (document.text.as_str().as_bytes(), document.text.lines());
    let numbers =
        document.analysis().inactive.iter().flat_map(|it| lines.line_of(it.start)..=lines.line_of(it.end));
    let token = |span| Token { span, ty: TokenType::InactiveCode, modifiers: Modifiers::empty() };
    numbers.map(|line| token(lines.line(text, line))).collect()
}
