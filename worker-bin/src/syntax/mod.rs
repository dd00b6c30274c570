//! What can be read from C and C++ text without Clang.

pub mod conditionals;
pub mod directives;
pub mod exports;
pub mod focus;
pub mod keywords;
pub mod lexer;
pub mod lines;
pub mod preamble;
mod qualified;
pub mod scopes;
pub mod statements;
#[cfg(test)]
mod tests;
pub mod tree;
