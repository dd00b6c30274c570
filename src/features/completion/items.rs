//! Completion items as the client wants them.

use cofferd_worker::protocol::completion::{BLANK_START, CandidateKind, Traits};
use cofferd_worker::protocol::names::SymbolKind;
use cofferd_worker::text::{Lead, Span};
use serde::Serialize;
use serde_json::Value;

use super::offers::Bundle;
use super::{Question, snippets};
use crate::features::comments;
use crate::lsp::markup::{Format, Markup};
use crate::lsp::types::TextEdit;
use crate::options::CompletionStyle;
use crate::project::Config;
use crate::session::Session;

/// The last of the kinds that every client knows.
const LAST_BASIC_KIND: u8 = 18;

/// What the client, the command line and the configuration ask of the list.
pub struct Style<'a> {
    pub config: &'a Config,
    pub limit: usize,
    pub is_bundled: bool,
    pub has_snippets: bool,
    /// Whether an item's edit may start before the word.
    pub edits_near_caret: bool,
    has_label_details: bool,
    has_tags: bool,
    has_decorators: bool,
    kinds: &'a [Value],
    format: Format,
}

impl<'a> Style<'a> {
    pub fn of(session: &'a Session, config: &'a Config) -> Self {
        let (client, options) = (&session.client, &session.options);
        let kinds = client.capability("/textDocument/completion/completionItemKind/valueSet");
        Self {
            config,
            limit: options.limit_results,
            // A client that shows signatures has a better place for the overloads.
            is_bundled: options.completion_style.map_or_else(
                || client.capability("/textDocument/signatureHelp").is_some(),
                |style| style == CompletionStyle::Bundled,
            ),
            has_snippets: client.supports("/textDocument/completion/completionItem/snippetSupport"),
            edits_near_caret: client.supports("/textDocument/completion/editsNearCursor"),
            has_label_details: client.supports("/textDocument/completion/completionItem/labelDetailsSupport"),
            has_tags: client.capability("/textDocument/completion/completionItem/tagSupport").is_some(),
            has_decorators: options.header_insertion_decorators,
            kinds: kinds.and_then(Value::as_array).map_or(&[], Vec::as_slice),
            format: Format::preferred(
                client.list("/textDocument/completion/completionItem/documentationFormat"),
            ),
        }
    }

    pub fn has_patterns(&self) -> bool {
        self.has_snippets && self.config.completion.code_patterns
    }

    /// The number of a `CompletionItemKind` that the client knows.
    fn kind(&self, kind: CandidateKind) -> u8 {
        use SymbolKind::*;
        let (best, basic) = match kind {
            CandidateKind::Word | CandidateKind::Symbol(Label | Using) => (1, 1),
            CandidateKind::Declarator
            | CandidateKind::Symbol(Method | StaticMethod | Destructor | Conversion) => (2, 2),
            CandidateKind::Symbol(Function) => (3, 3),
            CandidateKind::Symbol(Constructor) => (4, 4),
            CandidateKind::Symbol(Field | StaticField) => (5, 5),
            CandidateKind::Symbol(Variable | Parameter) => (6, 6),
            CandidateKind::Symbol(Class | Union) => (7, 7),
            CandidateKind::Symbol(TypeAlias | Concept) => (8, 8),
            CandidateKind::Symbol(Namespace | NamespaceAlias | Module) => (9, 9),
            CandidateKind::Symbol(Enum) => (13, 13),
            CandidateKind::Keyword => (14, 14),
            CandidateKind::Pattern if !self.has_patterns() => (14, 14),
            CandidateKind::Pattern => (15, 15),
            CandidateKind::File => (17, 17),
            CandidateKind::Folder => (19, 17),
            CandidateKind::Symbol(Enumerator) => (20, 13),
            CandidateKind::Symbol(Macro) => (21, 1),
            CandidateKind::Symbol(Struct) => (22, 7),
            CandidateKind::Symbol(TemplateParameter) => (25, 7),
        };
        if best <= LAST_BASIC_KIND || self.kinds.iter().any(|known| known == best) { best } else { basic }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List<'a> {
    is_incomplete: bool,
    items: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item<'a> {
    label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    label_details: Option<LabelDetails<'a>>,
    kind: u8,
    #[serde(skip_serializing_if = "String::is_empty")]
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    documentation: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deprecated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<[u8; 1]>,
    filter_text: &'a str,
    sort_text: String,
    insert_text: String,
    insert_text_format: u8,
    text_edit: TextEdit,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_text_edits: Option<[TextEdit; 1]>,
    score: f32,
}

#[derive(Serialize)]
struct LabelDetails<'a> {
    detail: &'a str,
}

pub fn list<'a>(question: &Question, bundles: &[Bundle<'a>], style: &Style, is_incomplete: bool) -> List<'a> {
    let items = bundles.iter().enumerate().map(|(rank, bundle)| item(question, bundle, rank, style));
    List { is_incomplete, items: items.collect() }
}

fn item<'a>(question: &Question, bundle: &Bundle<'a>, rank: usize, style: &Style) -> Item<'a> {
    let best = bundle.best;
    let signature = match best.kind {
        CandidateKind::Pattern if !style.has_patterns() => "",
        _ if bundle.others.is_empty() => &best.signature,
        _ => "(…)",
    };
    let decorator = match bundle.include_edit() {
        _ if !style.has_decorators => "",
        Some(_) => "•",
        None => " ",
    };
    let label = [decorator, &best.prefix, &best.name, if style.has_label_details { "" } else { signature }];

    let inserted = [&best.prefix, &best.name, snippets::suffix(question, bundle, style).as_str()].concat();
    let is_snippet = style.has_snippets && (inserted.contains(BLANK_START) || inserted.ends_with(')'));
    let insert_text = if is_snippet { snippets::snippet(&inserted) } else { inserted };
    let (replaced, operator) = replaced(question, best.kind, best.traits);
    let deprecated =
        [&best].into_iter().chain(&bundle.others).all(|it| it.traits.contains(Traits::DEPRECATED));
    let edit = |span, new_text| TextEdit { range: question.text.range(span), new_text };
    Item {
        label: label.concat(),
        label_details: (style.has_label_details && !signature.is_empty())
            .then_some(LabelDetails { detail: signature }),
        kind: style.kind(best.kind),
        detail: match bundle.others.len() {
            0 => best.ty.to_string(),
            others => format!("[{} overloads]", others + 1),
        },
        documentation: documentation(bundle, style),
        deprecated,
        tags: (deprecated && style.has_tags).then_some([1]),
        filter_text: &best.name,
        sort_text: format!("{rank:05}"),
        insert_text_format: if is_snippet { 2 } else { 1 },
        text_edit: edit(replaced, [operator, &insert_text].concat()),
        insert_text,
        additional_text_edits: bundle.include_edit().map(|it| [edit(it.span, it.text.clone())]),
        score: (bundle.quality * 100.0).round() / 100.0,
    }
}

/// The text that an item replaces, and the operator that it writes first.
fn replaced(question: &Question, kind: CandidateKind, traits: Traits) -> (Span, &'static str) {
    let typed = Span::new(question.site.start, question.caret);
    match question.site.lead {
        Lead::Member(operator) if traits.contains(Traits::OTHER_OPERATOR) => {
            (operator.join(typed), if operator.len() == 1 { "->" } else { "." })
        }
        // The item closes the comment, which the editor may have done too.
        Lead::ArgumentComment(_) => {
            let rest =
                question.rest().trim_start_matches(|it: char| it.is_alphanumeric() || "_= ".contains(it));
            let length = rest.strip_prefix("*/").map_or(0, |after| question.rest().len() - after.len());
            (Span::new(typed.start, typed.end + length as u32), "")
        }
        // The item brings its own slash or closing delimiter.
        Lead::Include(_) => {
            let line = question.rest().split(['\n', '\r', ' ']).next().unwrap_or_default();
            let end = match (kind, line.find(['/', '"', '>']), line.find(['"', '>'])) {
                (CandidateKind::File, _, Some(closer)) => closer + 1,
                (_, Some(slash), closer) => slash + usize::from(closer != Some(slash)),
                _ => 0,
            };
            (Span::new(typed.start, typed.end + end as u32), "")
        }
        _ => (typed, ""),
    }
}

fn documentation(bundle: &Bundle, style: &Style) -> Option<Value> {
    let mut markup = Markup::new(style.format);
    if let Some(inclusion) = &bundle.inclusion {
        markup.text("From ").code(&inclusion.header);
    }
    let mut comments = [&bundle.best].into_iter().chain(&bundle.others).map(|it| &it.documentation);
    if let Some(comment) = comments.find(|comment| !comment.is_empty()) {
        comments::render(&mut markup, comment, style.config.comment_format);
    }
    (!markup.is_empty()).then(|| markup.into_json())
}
