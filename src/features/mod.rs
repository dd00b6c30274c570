//! What the server does for an editor, one feature to a file or folder.
//!
//! A feature's handlers ask the session for what they need, and turn the result into LSP.

mod actions;
mod ast;
mod caret;
mod checker;
mod commands;
mod comments;
pub mod completion;
mod contexts;
mod counterpart;
mod definition;
mod diagnostics;
mod folders;
mod folding;
mod formatting;
mod hierarchy;
mod highlights;
mod hints;
mod hover;
mod imports;
pub mod inquiry;
mod lenses;
mod lifecycle;
pub mod merged_index;
mod outline;
mod references;
mod rename;
mod settings;
pub mod status;
mod symbols;
mod sync;
mod tidy;
mod tokens;
mod tweaks;
mod uncertain;

use crate::session::Feature;

/// The first one that routes a method serves it.
pub const ALL: &[Feature] = &[
    sync::FEATURE,
    imports::FEATURE,
    completion::FEATURE,
    diagnostics::FEATURE,
    hover::FEATURE,
    hints::FEATURE,
    outline::FEATURE,
    folding::FEATURE,
    ast::FEATURE,
    tokens::FEATURE,
    highlights::FEATURE,
    definition::FEATURE,
    references::FEATURE,
    hierarchy::FEATURE,
    counterpart::FEATURE,
    rename::FEATURE,
    lenses::FEATURE,
    symbols::FEATURE,
    formatting::FEATURE,
    actions::FEATURE,
    commands::FEATURE,
    tidy::FEATURE,
    settings::FEATURE,
    folders::FEATURE,
    status::FEATURE,
    lifecycle::FEATURE,
];
