//! Inlay hints: those of a document's list that the configuration wants and the range holds.

use cofferd_worker::protocol::reading::{Hint, HintKind};
use cofferd_worker::text::Span;
use serde::{Deserialize, Serialize};

use crate::documents::Text;
use crate::lsp::rpc::Params;
use crate::lsp::types::{
    DocumentIdentifier, InlayHint, InlayHintKind, InlayHintLabelPart, InputRange, Position, Range,
};
use crate::project::config::InlayHints;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/inlayHint" => Some(serve),
        "clangd/inlayHints" => Some(serve_legacy),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.inlay_hint_provider = Some(true.into());
        server.clangd.clangd_inlay_hints_provider = true;
    },
    ..Feature::EMPTY
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RangeParams {
    pub text_document: DocumentIdentifier,
    pub range: Option<InputRange>,
}

/// A hint in clangd's older form.
#[derive(Serialize)]
struct LegacyHint {
    kind: &'static str,
    label: String,
    position: Position,
    range: Range,
}

fn serve(session: &mut Session, params: Params) -> Outcome {
    serve_as(session, params, |text, hint, label| InlayHint {
        position: text.position(offset(hint)),
        kind: match hint.kind {
            HintKind::Type | HintKind::ReturnType => Some(InlayHintKind::Type),
            HintKind::Parameter => Some(InlayHintKind::Parameter),
            _ => None,
        },
        padding_left: Some(label.starts_with(' ')),
        padding_right: Some(label.ends_with(' ')),
        label: vec![InlayHintLabelPart { value: label.trim().into(), ..Default::default() }].into(),
        text_edits: None,
        tooltip: None,
        data: None,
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
        LegacyHint { kind, label, position: text.position(offset(hint)), range: text.range(hint.span) }
    })
}

fn serve_as<T: Serialize + 'static>(
    session: &mut Session,
    params: Params,
    shape: fn(&Text, &Hint, String) -> T,
) -> Outcome {
    let RangeParams { text_document, range } = params.parse()?;
    let id = session.documents().find(&text_document.uri)?;
    Step::analysis(id, move |session| {
        let document = session.documents().get(id)?;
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
