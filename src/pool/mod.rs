//! Worker slots and their crash budgets. Nothing here does I/O: it queues commands for the driver.

mod interface;
pub(crate) mod slot;

use std::collections::VecDeque;
use std::time::Instant;

use cofferd_worker::protocol::wire::ToWorker;
use cofferd_worker::protocol::worker::Role;

pub use self::interface::{Command, Event, Exit, Memory, Transport, Usage, WorkerId};
use self::slot::{Kind, Slot, State, Worker};

/// How many suspect documents can have a worker to themselves at once.
pub(crate) const ISOLATED_SLOTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SlotId(usize);

pub(crate) struct Pool {
    slots: Vec<Slot>,
    pub transport: Transport,
    pub commands: VecDeque<Command>,
    workers_started: usize,
}

impl Pool {
    pub fn new(cpus: usize, transport: Transport) -> Self {
        let shared = std::iter::repeat_n(Kind::Shared, (cpus / 2).clamp(2, 4));
        let stateful = shared.chain([Kind::Isolated; ISOLATED_SLOTS]).enumerate();
        let slots = stateful
            .map(|(number, kind)| Slot::new(format!("SF-{number}"), kind))
            .chain((0..=cpus).map(|number| Slot::new(format!("SL-{number}"), Kind::Stateless)))
            .collect();
        Self { slots, transport, commands: VecDeque::new(), workers_started: 0 }
    }

    pub fn slots(&self) -> impl Iterator<Item = (SlotId, &Slot)> {
        self.slots.iter().enumerate().map(|(index, slot)| (SlotId(index), slot))
    }

    pub fn slots_of(&self, kind: Kind) -> impl Iterator<Item = (SlotId, &Slot)> {
        self.slots().filter(move |(_, slot)| slot.kind == kind)
    }

    pub fn workers(&self) -> impl Iterator<Item = (SlotId, &Worker)> {
        self.slots().filter_map(|(id, slot)| Some((id, slot.worker()?)))
    }

    pub fn workers_of(&self, kind: Kind) -> impl Iterator<Item = (SlotId, &Worker)> {
        self.slots_of(kind).filter_map(|(id, slot)| Some((id, slot.worker()?)))
    }

    pub fn kind(&self, slot: SlotId) -> Option<Kind> {
        Some(self.slots.get(slot.0)?.kind)
    }

    pub fn worker(&self, slot: SlotId) -> Option<&Worker> {
        self.slots.get(slot.0)?.worker()
    }

    pub fn worker_mut(&mut self, slot: SlotId) -> Option<&mut Worker> {
        self.slots.get_mut(slot.0)?.worker_mut()
    }

    pub fn slot_of(&self, id: WorkerId) -> Option<SlotId> {
        self.workers().find(|(_, worker)| worker.id == id).map(|(slot, _)| slot)
    }

    /// Starts a worker if the slot is vacant.
    pub fn start(&mut self, slot: SlotId, now: Instant) {
        let Some(slot) = self.slots.get_mut(slot.0).filter(|slot| matches!(slot.state, State::Vacant)) else {
            return;
        };
        let worker = WorkerId(self.workers_started);
        self.workers_started += 1;
        slot.state = State::Live(Worker::new(worker, now));
        let role = if slot.kind == Kind::Stateless { Role::Stateless } else { Role::Stateful };
        let (name, transport) = (slot.name.clone(), self.transport);
        self.commands.push_back(Command::Start { worker, name, role, transport });
    }

    /// Starts stateless workers until `wanted` of them have no job, as far as slots are vacant.
    pub fn keep_free(&mut self, wanted: usize, now: Instant) {
        let free = self.workers_of(Kind::Stateless).filter(|(_, worker)| worker.runs.is_empty()).count();
        let vacant = self.slots_of(Kind::Stateless).filter(|(_, slot)| matches!(slot.state, State::Vacant));
        let starting: Vec<_> = vacant.map(|(id, _)| id).take(wanted.saturating_sub(free)).collect();
        starting.into_iter().for_each(|slot| self.start(slot, now));
    }

    /// A worker that is not ready holds nothing that a message could be about.
    pub fn send(&mut self, slot: SlotId, message: ToWorker) {
        if let Some(worker) = self.worker(slot).filter(|worker| worker.is_ready) {
            self.commands.push_back(Command::Send(worker.id, message));
        }
    }

    /// Ends a slot's worker, if it has not ended by itself, and leaves the slot vacant.
    pub fn remove(&mut self, slot: SlotId) -> Option<Worker> {
        let slot = self.slots.get_mut(slot.0)?;
        let State::Live(worker) = std::mem::replace(&mut slot.state, State::Vacant) else { return None };
        self.commands.push_back(Command::Kill(worker.id));
        Some(worker)
    }

    /// Counts the end of `worker` against the budget of the slot that it was removed from.
    pub fn charge_crash(&mut self, slot: SlotId, worker: &Worker, now: Instant) {
        if let Some(slot) = self.slots.get_mut(slot.0) {
            let uptime = if worker.is_ready { now - worker.started } else { Default::default() };
            slot.charge_crash(uptime, worker.is_ready && slot.kind == Kind::Shared, now);
        }
    }

    /// Counts a crash that a known file caused, which says nothing about the slot's health.
    pub fn excuse_crash(&mut self, slot: SlotId) {
        if let Some(slot) = self.slots.get_mut(slot.0) {
            slot.crashes += 1;
        }
    }

    pub fn wake_rested(&mut self, now: Instant) {
        let mut restarting = Vec::new();
        for (index, slot) in self.slots.iter_mut().enumerate() {
            if let State::Resting { until, then_restarts } = slot.state
                && until <= now
            {
                slot.state = State::Vacant;
                restarting.extend(then_restarts.then_some(SlotId(index)));
            }
        }
        restarting.into_iter().for_each(|slot| self.start(slot, now));
    }

    /// Gives every slot a fresh budget, once the workers that spent it are gone.
    pub fn reset(&mut self) {
        for slot in self.slots.iter_mut().filter(|slot| slot.worker().is_none()) {
            (slot.state, slot.crashes_in_a_row) = (State::Vacant, 0);
        }
    }
}
