//! Tests of editing.
