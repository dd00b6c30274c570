//! The task graph, its priority queues and the background budget, free of I/O.

use cofferd_worker::protocol::{input::*, job::*};
use std::time::Instant;
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    High,
    Low,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(u64);
pub struct Work {
    pub job: Job,
    pub priority: Priority,
    pub subject: std::path::PathBuf,
    pub input: Digest,
    pub affinity: Option<Digest>,
}
#[derive(Clone, Debug)]
pub enum Failure {
    Job(JobError),
    NoClang(String),
}
impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}
pub enum Report {
    Partial(Ticket, Output),
    Done(Ticket, Result<Output, Failure>),
    Unbound(DocumentId),
    Notice(String),
}
#[derive(Clone, Debug, Default)]
pub struct Settings {}
pub struct Scheduler;
#[allow(unused)]
impl Scheduler {
    pub fn new(settings: Settings, machine: (), now: Instant) -> Self {
        Self
    }
    pub fn submit(&mut self, work: Work, now: Instant) -> Ticket {
        Ticket(0)
    }
    pub fn release(&mut self, ticket: Ticket, now: Instant) {}
    pub fn set_priority(&mut self, ticket: Ticket, priority: Priority, now: Instant) {}
    pub fn document_opened(&mut self, document: DocumentId, now: Instant) {}
    pub fn document_edited(&mut self, document: DocumentId, now: Instant) {}
    pub fn document_closed(&mut self, document: DocumentId, now: Instant) {}
    pub fn set_requests_in_flight(&mut self, any: bool, now: Instant) {}
    pub fn handle(&mut self, event: crate::pool::Event, now: Instant) {}
    pub fn tick(&mut self, now: Instant) {}
    pub fn shut_down(&mut self) {}
    pub fn poll_command(&mut self) -> Option<crate::pool::Command> {
        None
    }
    pub fn poll_report(&mut self) -> Option<Report> {
        None
    }
    pub fn next_deadline(&self) -> Option<Instant> {
        None
    }
}
