//! Code lenses that count references and overrides. The counting waits until a lens is on the screen.

use std::time::Duration;

use cofferd_worker::protocol::names::{Roles, SymbolFlags, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::features::hierarchy::{decode_id, encode_id};
use crate::features::merged_index::{MergedIndex, consult_whole, foremost};
use crate::features::references;
use crate::index::Completeness;
use crate::lsp::client::SHOW_REFERENCES;
use crate::lsp::rpc::Params;
use crate::lsp::types::{CodeLens, CodeLensOptions, Command, Range, any};
use crate::lsp::uri;
use crate::project::real_path;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/codeLens" => Some(list),
        "codeLens/resolve" => Some(resolve),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.code_lens_provider =
            Some(CodeLensOptions { resolve_provider: Some(true), ..Default::default() });
    },
    ..Feature::EMPTY
};

#[derive(Default)]
struct State {
    /// Whether the lenses are to be refreshed once the index is complete.
    awaits_index: bool,
}

#[derive(Serialize, Deserialize)]
struct Lens {
    range: Range,
    data: Subject,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    uri: String,
    symbol: String,
    counts: Counted,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Counted {
    References,
    Overrides,
}

fn list(session: &mut Session, params: Params) -> Outcome {
    let id = session.document(params)?;
    Step::analysis(id, move |session| {
        let document = session.documents().get(id)?;
        let analysis = document.analysis();
        let has_lens = |kind: SymbolKind| {
            kind.is_record()
                || kind == SymbolKind::Enum
                || kind.is_callable() && kind != SymbolKind::Destructor
        };
        let symbols: FxHashMap<_, _> =
            analysis.symbols.iter().filter(|it| has_lens(it.kind)).map(|it| (it.id, it)).collect();
        let (mut lenses, mut seen) = (Vec::new(), FxHashSet::default());
        for occurrence in analysis.occurrences.iter().filter(|it| it.roles.contains(Roles::DECLARATION)) {
            let Some(symbol) = symbols.get(&occurrence.symbol) else { continue };
            let is_telling = symbol.kind.is_callable() || occurrence.roles.contains(Roles::DEFINITION);
            if !is_telling || occurrence.roles.contains(Roles::IN_MACRO) || !seen.insert(occurrence.span) {
                continue;
            }
            let overrides = symbol.flags.contains(SymbolFlags::VIRTUAL).then_some(Counted::Overrides);
            lenses.extend([Counted::References].into_iter().chain(overrides).map(|counts| Lens {
                range: document.text.range(occurrence.span),
                data: Subject { uri: document.uri.clone(), symbol: encode_id(symbol.id), counts },
            }));
        }
        reply(&lenses)
    })
}

fn resolve(_: &mut Session, params: Params) -> Outcome {
    let Lens { range, data } = params.parse()?;
    let (id, origin, counts) = (decode_id(&data.symbol)?, uri::to_path(&data.uri)?, data.counts);
    let find = move |index: &MergedIndex| {
        let origin = real_path(&origin);
        index.look_from(&origin);
        match counts {
            Counted::References => references::find(index, &[id], false, &origin, usize::MAX),
            Counted::Overrides => {
                index.descendants(id).iter().filter_map(|it| foremost(it, &origin)).collect()
            }
        }
    };
    consult_whole(find, move |session, sites| {
        if is_building(session) && !std::mem::replace(&mut session.state_mut::<State>().awaits_index, true) {
            refresh_when_indexed(session);
        }
        let noun = if counts == Counted::References { "reference" } else { "override" };
        let title = format!("{} {noun}{}", sites.len(), if sites.len() == 1 { "" } else { "s" });
        let mut command = Command { title, ..Command::default() };
        if session.client().supports.show_references {
            let shown = sites.iter().take(session.options().limit_references);
            let locations: Vec<_> = shown.map(|site| session.file_location(&site.range)).collect();
            command.command = SHOW_REFERENCES.into();
            command.arguments = Some(vec![any(&data.uri), any(range.start), any(locations)]);
        }
        reply(&CodeLens { range, command: Some(command), data: Some(any(data)) })
    })
}

fn is_building(session: &Session) -> bool {
    matches!(session.index().completeness(), Completeness::Building { .. })
}

/// Counts that were taken from a part of the index are too low.
fn refresh_when_indexed(session: &mut Session) {
    if is_building(session) {
        session.after(Duration::from_secs(1), refresh_when_indexed);
        return;
    }
    session.state_mut::<State>().awaits_index = false;
    if session.client().supports.lens_refresh {
        session.call("workspace/codeLens/refresh", (), |_, _| {});
    }
}
