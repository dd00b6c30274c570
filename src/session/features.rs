//! How the features plug into the session, which knows none of them.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;

use cofferd_worker::protocol::input::DocumentId;
use rustc_hash::FxHashMap;

use super::{Outcome, Owner, Session};
use crate::documents::{Change, Documents};
use crate::lsp::client::Client;
use crate::lsp::rpc::Params;
use crate::lsp::types::Capabilities;

/// Serves one method. For a notification, the reply is dropped and an error is logged.
pub type Handler = fn(&mut Session, Params) -> Outcome;

#[derive(Clone, Copy)]
pub struct Feature {
    pub route: fn(method: &str) -> Option<Handler>,
    /// Adds to the server's capabilities.
    pub advertise: fn(&Client, &mut Capabilities),
    pub observe: fn(&mut Session, &Announcement),
    /// Sends what the client has not seen yet. It is called in each turn, before waiting requests go on.
    pub flush: fn(&mut Session),
    /// Whether a `sync` request need not wait for it.
    pub is_settled: fn(&Session) -> bool,
}

impl Feature {
    pub const EMPTY: Feature = Feature {
        route: |_| None,
        advertise: |_, _| {},
        observe: |_, _| {},
        flush: |_| {},
        is_settled: |_| true,
    };
}

/// What the features are told, after the fact.
#[derive(Clone, Debug)]
pub enum Announcement {
    /// The reply to `initialize` is out.
    Initialized,
    Opened(DocumentId),
    /// Its compile command and configuration are known, or have changed.
    Configured(DocumentId),
    Edited(DocumentId, Vec<Change>),
    Saved(DocumentId),
    Closed(DocumentId),
    PreambleReady,
    /// Its span lists were brought up to date.
    Analysed(DocumentId),
    /// Something on disk that its parse read, or looked for, has changed.
    DependencyChanged(DocumentId),
    /// Files or folders were written, made or removed. `None` if it is not known which.
    FilesChanged(Option<Vec<PathBuf>>),
}

pub(super) struct Features {
    all: Rc<[Feature]>,
    /// Those that were not told yet.
    pub announcements: VecDeque<Announcement>,
}

impl Features {
    pub fn new(all: Vec<Feature>) -> Self {
        Self { all: all.into(), announcements: VecDeque::new() }
    }
}

impl Session {
    pub fn features(&self) -> &[Feature] {
        &self.features.all
    }

    /// A feature's own state. `None` until it was first changed.
    pub fn state<T: Any>(&self) -> Option<&T> {
        self.states.get()
    }

    pub fn state_mut<T: Any + Default>(&mut self) -> &mut T {
        self.states.get_mut()
    }

    /// For a feature that reads the documents while it changes its state.
    pub fn split_state<T: Any + Default>(&mut self) -> (&mut T, &Documents, &Client) {
        (self.states.get_mut(), &self.documents, &self.client)
    }

    pub fn announce(&mut self, announcement: Announcement) {
        self.features.announcements.push_back(announcement);
    }
}

pub(super) fn tell(session: &mut Session, announcement: &Announcement) {
    for feature in session.features.all.clone().iter() {
        session.isolate(announcement.owner(), |session| (feature.observe)(session, announcement));
    }
}

pub(super) fn flush(session: &mut Session) {
    for feature in session.features.all.clone().iter() {
        session.isolate(Owner::Nobody, feature.flush);
    }
}

/// What the features keep between messages: one value of each type. A private type is thus private state.
#[derive(Default)]
pub(super) struct States(FxHashMap<TypeId, Box<dyn Any>>);

impl States {
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    pub fn get_mut<T: Any + Default>(&mut self) -> &mut T {
        let state = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        state.downcast_mut().expect("each value is stored under its own type")
    }
}
