//! How the features plug into the session, which knows none of them.

use std::any::{Any, TypeId};

use rustc_hash::FxHashMap;

use super::{Announcement, Outcome, Session};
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

/// What the features keep between messages: one value of each type. A private type is thus private state.
#[derive(Default)]
pub struct States(FxHashMap<TypeId, Box<dyn Any>>);

impl States {
    /// `None` until it was first changed.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    pub fn get_mut<T: Any + Default>(&mut self) -> &mut T {
        let state = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        state.downcast_mut().expect("each value is stored under its own type")
    }
}
