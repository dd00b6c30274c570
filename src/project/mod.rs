//! Compile commands, configuration and the include graph.
