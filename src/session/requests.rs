//! The requests that have no reply yet. Each leaves this table by getting its one reply.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::value::RawValue;

use super::callbacks::Wait;
use super::steps::Waiting;
use super::{Action, Session};
use crate::lsp::rpc::{Envelope, Outgoing, RequestId, ResponseError};

/// More requests than this at once are refused. An editor has a few dozen at most.
const IN_FLIGHT_LIMIT: usize = 2048;

/// Who sent a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Client,
    /// A connection on the control socket.
    Control(u64),
}

/// Our own name for a request, in order of arrival, since a client may use an id again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request(u64);

pub(super) struct Pending {
    peer: Peer,
    id: RequestId,
    method: String,
    began: Instant,
    pub(super) waiting: Waiting,
}

/// How long the requests of one method took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latency {
    pub count: u32,
    pub total: Duration,
    pub longest: Duration,
}

#[derive(Default)]
pub(super) struct Requests {
    pub(super) pending: BTreeMap<Request, Pending>,
    latencies: BTreeMap<String, Latency>,
    received: u64,
}

impl Requests {
    pub(super) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub(super) fn is_job_awaited(&self) -> bool {
        let is_waiting = |pending: &&Pending| {
            matches!(pending.waiting, Waiting::Work(Wait::Job(_)) | Waiting::Condition { .. })
        };
        self.pending.values().filter(is_waiting).any(|pending| pending.method.starts_with("textDocument/"))
    }

    pub(super) fn is_index_awaited(&self) -> bool {
        self.pending.values().any(|pending| matches!(&*pending.method, "cofferd/indexed" | "cofferd/query"))
    }

    /// A request that waits for the background work, or only watches it, must not slow that work down.
    pub(super) fn is_user_waiting(&self) -> bool {
        let is_watching = |method: &str| matches!(method, "cofferd/status" | "$/memoryUsage");
        self.pending
            .values()
            .any(|it| !matches!(it.waiting, Waiting::Condition { .. }) && !is_watching(&it.method))
    }
}

impl Session {
    /// By method.
    pub fn latencies(&self) -> &BTreeMap<String, Latency> {
        &self.requests.latencies
    }

    pub fn cancel(&mut self, id: RequestId) {
        let found = self
            .requests
            .pending
            .iter()
            .find(|(_, pending)| pending.peer == Peer::Client && pending.id == id);
        if let Some((&request, _)) = found {
            self.respond(request, Err(ResponseError::cancelled()));
        }
    }

    pub(super) fn begin(&mut self, peer: Peer, id: RequestId, method: &str) -> Option<Request> {
        if self.requests.pending.len() >= IN_FLIGHT_LIMIT {
            let error =
                ResponseError::failed(format!("over the limit of {IN_FLIGHT_LIMIT} requests at once"));
            self.refuse(peer, Some(&id), error);
            return None;
        }
        self.requests.received += 1;
        let request = Request(self.requests.received);
        let pending =
            Pending { peer, id, method: method.into(), began: self.now, waiting: Waiting::Callback };
        self.requests.pending.insert(request, pending);
        Some(request)
    }

    /// Does nothing if the request already has its reply.
    pub(super) fn respond(&mut self, request: Request, result: Result<Box<RawValue>, ResponseError>) {
        let Some(Pending { peer, id, method, began, waiting }) = self.requests.pending.remove(&request)
        else {
            return;
        };
        waiting.end(self);
        match result {
            Ok(_) if peer == Peer::Client && self.outbox.is_congested() => {
                self.refuse(
                    peer,
                    Some(&id),
                    ResponseError::failed("the editor has not read the earlier replies"),
                );
            }
            Ok(result) => {
                self.send(peer, Outgoing::Result { id: &id, result });
                let (latency, took) = (self.requests.latencies.entry(method).or_default(), self.now - began);
                latency.count = latency.count.saturating_add(1);
                (latency.total, latency.longest) = (latency.total + took, latency.longest.max(took));
            }
            Err(error) => self.refuse(peer, Some(&id), error),
        }
    }

    pub(super) fn refuse(&mut self, peer: Peer, id: Option<&RequestId>, error: ResponseError) {
        log::debug!("-> error {}: {}", error.code, error.message);
        self.send(peer, Outgoing::Error { id, error });
    }

    fn send(&mut self, peer: Peer, message: Outgoing<impl Serialize>) {
        match peer {
            Peer::Client => self.outbox.send(message),
            Peer::Control(connection) => {
                let body = serde_json::to_vec(&Envelope::from(message));
                self.actions.extend(body.map(|body| Action::Reply(connection, body)));
            }
        }
    }
}
