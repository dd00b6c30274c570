//! Worker slots, routing and crash budgets, free of I/O.
