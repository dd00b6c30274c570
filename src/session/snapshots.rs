//! Stores a slow file's results, and starts from them when it is next opened.

use std::path::PathBuf;
use std::time::Duration;

use cofferd_worker::protocol::SOURCE_DIGEST;
use cofferd_worker::protocol::input::{Digest, DocumentId};

use super::{Announcement, Session};
use crate::cache::Snapshot;
use crate::documents::Document;

/// A file that is both shorter and quicker to parse than this gains nothing.
const WORTHWHILE_LENGTH: usize = 16 << 10;
const WORTHWHILE_TIME: Duration = Duration::from_millis(50);

/// Named after all that the results depend on but the file's own text. `None` while an unsaved header counts too.
fn path(session: &Session, document: &Document) -> Option<PathBuf> {
    let input = document.input(document.exact_base()?, None, session.documents.overlays_for(document))?;
    let is_plain = document.takes_shortcuts()
        && input.includer.is_none()
        && !input.overlays.iter().any(|it| document.depends_on(&it.path));
    let policy = format!("{:?}", document.config.include_policy());
    let key = Digest::of(&(SOURCE_DIGEST, input.path, input.command, input.base, policy));
    is_plain.then(|| Some(session.cache.precompiled()?.join(format!("{key}.snapshot"))))?
}

fn is_worthwhile(document: &Document) -> bool {
    document.parse_time > WORTHWHILE_TIME || document.text.as_str().len() > WORTHWHILE_LENGTH
}

/// Call it when a document may have settled. Text in mid-typing is not worth the write.
pub(super) fn store(session: &mut Session, id: DocumentId) -> Option<()> {
    let document = session.documents.get(id).ok().filter(|it| it.is_settled() && is_worthwhile(it))?;
    let path = path(session, document).filter(|_| !document.is_unsaved() || document.history.is_empty())?;
    let diagnostics = document.parses.diagnostics().to_vec();
    let snapshot =
        Snapshot { text: document.text.shared(), analysis: document.analysis().clone(), diagnostics };
    session.offload(
        move || snapshot.store(&path),
        |_, stored| _ = stored.inspect_err(|error| log::info!("{error}")),
    );
    Some(())
}

/// Call it when a document's first full parse starts.
pub(super) fn restore(session: &mut Session, id: DocumentId) -> Option<()> {
    let document = session.documents.get(id).ok().filter(|it| it.history.is_empty() && !it.is_analysed())?;
    let (path, epoch) = (path(session, document)?, document.parses.epoch());
    session.offload(
        move || Snapshot::load(&path),
        move |session, snapshot| {
            let unsaved: Vec<_> =
                session.documents.iter().filter(|it| it.is_unsaved()).map(|it| it.path.clone()).collect();
            let snapshot =
                snapshot.filter(|it| !unsaved.iter().any(|path| it.analysis.headers.contains(path)));
            if let (Ok(document), Some(snapshot)) = (session.documents.get_mut(id), snapshot)
                && document.parses.epoch() == epoch
                && document.restore(snapshot)
            {
                session.announce(Announcement::Analysed(id));
            }
        },
    );
    Some(())
}
