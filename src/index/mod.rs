//! The project index: its store, its queries, and the pump that keeps it current.
