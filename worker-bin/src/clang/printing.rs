//! Printing declarations and types.
