//! Code completion.
