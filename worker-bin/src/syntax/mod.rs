//! What can be read from C and C++ text without Clang.

pub mod blocks;
pub mod brackets;
pub mod call;
pub mod comments;
pub mod conditionals;
pub mod directives;
pub mod exports;
pub mod file_kinds;
pub mod heads;
pub mod keywords;
pub mod lexer;
pub mod lines;
pub mod macros;
pub mod preamble;
mod qualified;
pub mod scopes;
pub mod site;
pub mod spellings;
#[cfg(test)]
mod tests;
pub mod tree;
