//! A unit's diagnostics.
