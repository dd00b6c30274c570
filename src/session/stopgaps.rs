//! Finds a document something to be parsed over while its preamble is built: a layer of the index, or else a skim.

use std::time::{Duration, Instant};

use cofferd_worker::protocol::input::{Base, DocumentId, Overlay};

use super::Session;
use crate::documents::{Document, Skim};

const SLOW_SKIM: Duration = Duration::from_millis(300);

/// How a parse that started at `began` went, if it is a skim.
pub(super) fn judge_skim(session: &Session, id: DocumentId, began: Instant) -> Skim {
    let is_edited =
        |other: &Document| other.id != id && other.changed_at >= Some(began) && other.may_be_included();
    match session.now - began {
        _ if session.documents.iter().any(is_edited) => Skim::Overtaken,
        took if took > SLOW_SKIM => Skim::Slow,
        _ => Skim::Quick,
    }
}

/// Call it when a document's preamble turns out not to be in the cache.
pub(super) fn find(session: &mut Session, id: DocumentId) -> Option<()> {
    let document = session.documents.get(id).ok().filter(|document| document.bases.wants_stopgap())?;
    let command = document.contexts.current().filter(|context| context.includer.is_none())?.command.clone();
    let (build, layers) = (document.bases.building, session.index.layers().clone());
    let libclang = session.scheduler.installation()?.version.clone();
    let file = Overlay { path: document.path.clone(), text: document.text.shared() };
    let (projects, unsaved) = (session.projects.clone(), session.documents.overlays_for(document));
    // The processor is better spent on a header that the user is typing in.
    let may_skim =
        document.bases.ready().is_none() || unsaved.iter().all(|it| !document.depends_on(&it.path));
    let look = move || {
        layers
            .has_any_for(&command)
            .then(|| layers.image_for(projects.graph(), &file, &command, &unsaved, &libclang))?
    };
    session.offload(look, move |session, layer| {
        let builds = session.documents.iter().filter(|document| document.bases.building.is_some()).count();
        let has_idle_cpu = 2 * builds <= session.scheduler.cpus();
        let skim = (may_skim && has_idle_cpu).then_some(Base::Skim);
        if let (Some(stopgap), Ok(document)) =
            (layer.map(Base::Layer).or(skim), session.documents.get_mut(id))
            && document.bases.building == build
        {
            log::info!("parsing {} over {stopgap:?}", document.path.display());
            if document.bases.take_stopgap(stopgap) {
                document.outdate();
            }
        }
    });
    Some(())
}
