//! Worker slots, routing and crash budgets, free of I/O.
pub struct Event;
pub struct Command;
