//! What can be read from C and C++ text without Clang.

pub mod conditionals;
pub mod directives;
pub mod exports;
pub mod keywords;
pub mod lexer;
pub mod lines;
pub mod preamble;
mod qualified;
pub mod scopes;
#[cfg(test)]
mod tests;
pub mod tree;
