//! What can be read from C and C++ text without Clang.

pub mod directives;
pub mod exports;
pub mod focus;
pub mod lexer;
pub mod lines;
pub mod preamble;
pub mod statements;
