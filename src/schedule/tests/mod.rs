//! The scheduler's rules, on a fake clock and with fake workers.

mod documents;
mod faults;
mod priorities;
mod simulation;
mod starting;
mod world;
