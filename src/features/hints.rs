//! Inlay hints: those of a document's list that the configuration wants and the range holds.

use cofferd_worker::protocol::reading::{Hint, HintKind};
use cofferd_worker::text::Span;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::documents::Text;
use crate::lsp::rpc::Params;
use crate::lsp::types::{DocumentIdentifier, Position, Range};
use crate::project::config::InlayHints;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/inlayHint" => Some(serve),
        "clangd/inlayHints" => Some(serve_legacy),
        _ => None,
    },
    advertise: |_, capabilities| {
        capabilities.insert("inlayHintProvider".into(), true.into());
        capabilities.insert("clangdInlayHintsProvider".into(), true.into());
    },
    ..Feature::EMPTY
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RangeParams {
    pub text_document: DocumentIdentifier,
    pub range: Option<Range>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InlayHint {
    position: Position,
    label: [LabelPart; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<u8>,
    padding_left: bool,
    padding_right: bool,
}

#[derive(Serialize)]
struct LabelPart {
    value: String,
}

fn serve(session: &mut Session, params: Params) -> Outcome {
    serve_as(session, params, |text, hint, label| InlayHint {
        position: text.position(offset(hint)),
        kind: match hint.kind {
            HintKind::Type | HintKind::ReturnType => Some(1),
            HintKind::Parameter => Some(2),
            _ => None,
        },
        padding_left: label.starts_with(' '),
        padding_right: label.ends_with(' '),
        label: [LabelPart { value: label.trim().into() }],
    })
}

fn serve_legacy(session: &mut Session, params: Params) -> Outcome {
    serve_as(session, params, |text, hint, label| {
        let kind = match hint.kind {
            HintKind::Type | HintKind::ReturnType => "type",
            HintKind::Parameter => "parameter",
            HintKind::Designator => "designator",
            HintKind::DefaultArguments => "default-argument",
            HintKind::BlockEnd => "block-end",
        };
        json!({"kind": kind, "label": label, "position": text.position(offset(hint)), "range": text.range(hint.span)})
    })
}

fn serve_as<T: Serialize + 'static>(
    session: &mut Session,
    params: Params,
    shape: fn(&Text, &Hint, String) -> T,
) -> Outcome {
    let RangeParams { text_document, range } = params.parse()?;
    let id = session.documents.find(&text_document.uri)?;
    Step::analysis(id, move |session| {
        let document = session.documents.get(id)?;
        let wanted = range.map_or(Span::new(0, u32::MAX), |range| document.text.span(range));
        let hints = document.analysis().hints.iter().filter(|hint| wanted.touches(offset(hint)));
        let shaped = |hint| Some(shape(&document.text, hint, label(hint, &document.config.inlay_hints)?));
        reply(&hints.filter_map(shaped).collect::<Vec<_>>())
    })
}

fn offset(hint: &Hint) -> u32 {
    match hint.kind {
        HintKind::Parameter | HintKind::Designator | HintKind::DefaultArguments => hint.span.start,
        HintKind::Type | HintKind::ReturnType | HintKind::BlockEnd => hint.span.end,
    }
}

/// With a space on each side that needs padding. `None` if it is not to be shown.
fn label(hint: &Hint, config: &InlayHints) -> Option<String> {
    let fits = |name: &&String| config.type_name_limit == 0 || name.len() < config.type_name_limit as usize;
    let type_name = || [&hint.label].into_iter().chain(&hint.alias).find(fits);
    Some(match hint.kind {
        _ if !config.enabled => return None,
        HintKind::Parameter if config.parameter_names => format!("{}: ", hint.label),
        HintKind::Designator if config.designators => format!("{}=", hint.label),
        HintKind::DefaultArguments if config.default_arguments => hint.label.clone(),
        HintKind::Type if config.deduced_types => format!(": {}", type_name()?),
        HintKind::ReturnType if config.deduced_types => format!("-> {}", type_name()?),
        HintKind::BlockEnd if config.block_end => format!(" // {}", hint.label),
        _ => return None,
    })
}
