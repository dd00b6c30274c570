//! Tests of navigation.
