//! The poll loop, and all that touches the OS.

pub mod control;
pub mod workers;
