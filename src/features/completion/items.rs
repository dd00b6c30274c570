//! Completion items as the client wants them.

use cofferd_worker::protocol::completion::{BLANK_START, CandidateKind, Traits};
use cofferd_worker::protocol::names::SymbolKind;
use cofferd_worker::text::{Lead, Span};
use serde::Serialize;

use super::ranking::Bundle;
use super::{Question, snippets};
use crate::features::comments;
use crate::lsp::client::Supports;
use crate::lsp::markup::Markup;
use crate::lsp::types::{
    CompletionItem, CompletionItemKind as Kind, CompletionItemLabelDetails, CompletionItemTag, Documentation,
    InsertTextFormat, TextEdit,
};
use crate::options::CompletionStyle;
use crate::project::Config;
use crate::session::Session;

/// What the client, the command line and the configuration ask of the list.
pub struct Style<'a> {
    pub config: &'a Config,
    pub limit: usize,
    pub is_bundled: bool,
    pub supports: &'a Supports,
    has_decorators: bool,
}

impl<'a> Style<'a> {
    pub fn of(session: &'a Session, config: &'a Config) -> Self {
        let (supports, options) = (&session.client().supports, session.options());
        Self {
            config,
            limit: options.limit_results,
            // A client that shows signatures has a better place for the overloads.
            is_bundled: options
                .completion_style
                .map_or(supports.signature_help, |it| it == CompletionStyle::Bundled),
            supports,
            has_decorators: options.header_insertion_decorators,
        }
    }

    pub fn has_patterns(&self) -> bool {
        self.supports.snippets && self.config.completion.code_patterns
    }

    fn kind(&self, kind: CandidateKind) -> Kind {
        use SymbolKind::*;
        // Not every client knows the kinds that came after the first version of LSP.
        let if_known =
            |later, basic| if self.supports.completion_kinds.contains(&later) { later } else { basic };
        match kind {
            CandidateKind::Word => Kind::Text,
            CandidateKind::Declarator => Kind::Method,
            CandidateKind::Pattern if self.has_patterns() => Kind::Snippet,
            CandidateKind::Pattern | CandidateKind::Keyword => Kind::Keyword,
            CandidateKind::File => Kind::File,
            CandidateKind::Folder => if_known(Kind::Folder, Kind::File),
            CandidateKind::Symbol(symbol) => match symbol {
                Label | Using => Kind::Text,
                Method | StaticMethod | Destructor | Conversion => Kind::Method,
                Function => Kind::Function,
                Constructor => Kind::Constructor,
                Field | StaticField => Kind::Field,
                Variable | Parameter => Kind::Variable,
                Class | Union => Kind::Class,
                TypeAlias | Concept => Kind::Interface,
                Namespace | NamespaceAlias | Module => Kind::Module,
                Enum => Kind::Enum,
                Enumerator => if_known(Kind::EnumMember, Kind::Enum),
                Macro => if_known(Kind::Constant, Kind::Text),
                Struct => if_known(Kind::Struct, Kind::Class),
                TemplateParameter => if_known(Kind::TypeParameter, Kind::Class),
            },
        }
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    is_incomplete: bool,
    items: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    #[serde(flatten)]
    standard: CompletionItem,
    /// clangd's extension, for clients that rank the items again.
    score: f32,
}

pub fn list(question: &Question, bundles: &[Bundle], style: &Style, is_incomplete: bool) -> List {
    let items = bundles.iter().enumerate().map(|(rank, bundle)| item(question, bundle, rank, style));
    List { is_incomplete, items: items.collect() }
}

#[expect(deprecated, reason = "older clients know no tags")]
fn item(question: &Question, bundle: &Bundle, rank: usize, style: &Style) -> Item {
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
    let label =
        [decorator, &best.prefix, &best.name, if style.supports.label_details { "" } else { signature }];

    let inserted = [&best.prefix, &best.name, snippets::suffix(question, bundle, style).as_str()].concat();
    let is_snippet = style.supports.snippets && (inserted.contains(BLANK_START) || inserted.ends_with(')'));
    let insert_text = if is_snippet { snippets::snippet(&inserted) } else { inserted };
    let (replaced, operator) = replaced(question, best.kind, best.traits);
    let deprecated =
        [&best].into_iter().chain(&bundle.others).all(|it| it.traits.contains(Traits::DEPRECATED));
    let text_edit = TextEdit::new(question.text.range(replaced), [operator, &insert_text].concat());
    let standard = CompletionItem {
        label: label.concat(),
        label_details: (style.supports.label_details && !signature.is_empty())
            .then(|| CompletionItemLabelDetails { detail: Some(signature.into()), description: None }),
        kind: Some(style.kind(best.kind)),
        detail: match bundle.others.len() {
            0 => (!best.ty.is_empty()).then(|| best.ty.as_ref().into()),
            others => Some(format!("[{} overloads]", others + 1)),
        },
        documentation: documentation(bundle, style),
        deprecated: deprecated.then_some(true),
        tags: (deprecated && style.supports.completion_tags).then(|| vec![CompletionItemTag::Deprecated]),
        filter_text: Some(best.name.as_ref().into()),
        sort_text: Some(format!("{rank:05}")),
        insert_text: Some(insert_text),
        insert_text_format: Some(if is_snippet {
            InsertTextFormat::Snippet
        } else {
            InsertTextFormat::PlainText
        }),
        text_edit: Some(text_edit.into()),
        additional_text_edits: bundle.include_edit().map(|edit| vec![question.text.text_edit(edit)]),
        ..CompletionItem::default()
    };
    Item { standard, score: (bundle.quality * 100.0).round() / 100.0 }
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

fn documentation(bundle: &Bundle, style: &Style) -> Option<Documentation> {
    let mut markup = Markup::new(style.supports.completion_format);
    if let Some(inclusion) = &bundle.inclusion {
        markup.text("From ").code(&inclusion.header);
    }
    let mut comments = [&bundle.best].into_iter().chain(&bundle.others).map(|it| &it.documentation);
    if let Some(comment) = comments.find(|comment| !comment.is_empty()) {
        comments::render(&mut markup, comment, style.config.comment_format);
    }
    (!markup.is_empty()).then(|| markup.into_content().into())
}
