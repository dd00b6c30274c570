//! Confines the cost of a panic to one request or one document.
//!
//! All that the session runs is run on behalf of an [`Owner`], and a callback has the owner of the code that set it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cofferd_worker::protocol::input::DocumentId;

use super::callbacks::Then;
use super::requests::Request;
use super::{Announcement, Session};
use crate::lsp::rpc::ResponseError;

pub(super) const BUG: &str = "a bug in cofferd; see its log";

/// What fails if some work panics, rather than wait for that work for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Nobody,
    Document(DocumentId),
    Request(Request),
}

impl Session {
    /// `None` if `work` panicked.
    pub fn isolate<T>(&mut self, owner: Owner, work: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let outer = std::mem::replace(&mut self.callbacks.owner, owner);
        let result = catch_unwind(AssertUnwindSafe(|| work(self))).ok();
        self.callbacks.owner = outer;
        if result.is_none() {
            self.fail(owner);
        }
        result
    }

    fn fail(&mut self, owner: Owner) {
        match owner {
            Owner::Nobody => log::error!("Some work was lost to {BUG}"),
            Owner::Document(id) => _ = self.isolate(Owner::Nobody, |session| fail_document(session, id)),
            Owner::Request(request) => {
                let error = ResponseError::internal(BUG);
                self.isolate(Owner::Nobody, |session| session.respond(request, Err(error)));
            }
        }
    }

    /// Ties a callback to the present owner.
    pub(super) fn owned<T>(&self, then: impl FnOnce(&mut Session, T) + 'static) -> Then<T> {
        let owner = self.callbacks.owner;
        Box::new(move |session, value| _ = session.isolate(owner, |session| then(session, value)))
    }
}

fn fail_document(session: &mut Session, id: DocumentId) {
    // A document that has failed already is left alone: failing it again could repeat the panic without end.
    let Some(document) = session.documents.get_mut(id).ok().filter(|it| it.failure().is_none()) else {
        return;
    };
    document.discard_results(format!("This file has no results, because of {BUG}. An edit starts it again."));
    // The features drop or redo what they had under way for it.
    session.announce(Announcement::DependencyChanged(id));
}

impl Announcement {
    pub(super) fn owner(&self) -> Owner {
        match *self {
            Self::Opened(id)
            | Self::Configured(id)
            | Self::Edited(id, _)
            | Self::Saved(id)
            | Self::Closed(id)
            | Self::Analysed(id)
            | Self::DependencyChanged(id) => Owner::Document(id),
            Self::Initialized | Self::PreambleReady | Self::FilesChanged(_) => Owner::Nobody,
        }
    }
}
