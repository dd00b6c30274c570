//! The Language Server Protocol: framing, types, and thin handlers grouped by area.

pub mod changes;
pub mod client;
pub mod completion;
pub mod framing;
mod lifecycle;
pub mod navigation;
pub mod project;
pub mod reading;
pub mod rpc;
pub mod status;
mod sync;
pub mod types;
pub mod uri;

use serde_json::{Map, Value};

use crate::session::{Happening, Outcome, Session};
use client::Client;
use rpc::Params;

/// Serves one method. For a notification, the reply is dropped and an error is logged.
pub type Handler = fn(&mut Session, Params) -> Outcome;

/// A group of features.
pub struct Area {
    pub route: fn(method: &str) -> Option<Handler>,
    /// Adds to the server's capabilities.
    pub advertise: fn(&Client, &mut Map<String, Value>),
    pub observe: fn(&mut Session, &Happening),
}

impl Area {
    pub const EMPTY: Area = Area { route: |_| None, advertise: |_, _| {}, observe: |_, _| {} };
}

pub const AREAS: [Area; 12] = [
    sync::AREA,
    crate::modules::AREA,
    completion::AREA,
    reading::AREA,
    navigation::AREA,
    changes::AREA,
    project::AREA,
    status::AREA,
    lifecycle::AREA,
    crate::index::AREA,
    crate::cache::AREA,
    crate::terminal::AREA,
];
