//! The bytes on their way to the client.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Session;
use crate::lsp::framing;
use crate::lsp::mappings::PathMappings;
use crate::lsp::rpc::{Envelope, Outgoing};
use crate::lsp::types::{MessageType, ShowMessageParams};

/// With more than this unread by the client, its input waits and it is sent nothing that can wait too.
const BACKLOG_LIMIT: usize = 32 << 20;

pub(super) struct Outbox {
    bytes: VecDeque<u8>,
    mappings: PathMappings,
    is_pretty: bool,
    shown: FxHashSet<String>,
}

impl Outbox {
    pub(super) fn new(mappings: PathMappings, is_pretty: bool) -> Self {
        Self { bytes: VecDeque::new(), mappings, is_pretty, shown: FxHashSet::default() }
    }

    pub fn is_congested(&self) -> bool {
        self.bytes.len() > BACKLOG_LIMIT
    }

    pub(super) fn send(&mut self, message: Outgoing<impl Serialize>) {
        match self.encode(&message.into()) {
            Ok(body) => framing::frame(&body, &mut self.bytes),
            Err(error) => log::error!("cannot encode a message: {error}"),
        }
    }

    fn encode(&self, message: &Envelope<impl Serialize>) -> serde_json::Result<Vec<u8>> {
        let body = serde_json::to_vec(message)?;
        if self.mappings.is_empty() && !self.is_pretty {
            return Ok(body);
        }
        let mut value = serde_json::from_slice(&body)?;
        self.mappings.to_client(&mut value);
        if self.is_pretty { serde_json::to_vec_pretty(&value) } else { serde_json::to_vec(&value) }
    }
}

impl Session {
    /// Whole frames for the client. The driver takes what it has written from the front.
    pub fn unsent(&mut self) -> &mut VecDeque<u8> {
        &mut self.outbox.bytes
    }

    /// Whether the client has left so much unread that it is sent only replies.
    pub fn is_client_congested(&self) -> bool {
        self.outbox.is_congested()
    }

    /// Dropped if the client has stopped reading.
    pub fn notify(&mut self, method: &str, params: impl Serialize) {
        if !self.outbox.is_congested() {
            self.outbox.send(Outgoing::Notification { method, params });
        }
    }

    /// Shows the user a message, unless the same one was shown before.
    pub fn show_once(&mut self, kind: MessageType, message: &str) {
        if self.outbox.shown.insert(message.to_owned()) {
            log::info!("{message}");
            self.notify("window/showMessage", ShowMessageParams { kind, message: message.into() });
        }
    }
}
