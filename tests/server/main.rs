//! Tests of the whole server, over real pipes and with real libclang.

mod caches;
mod changes;
mod checker;
mod cli;
mod completion;
mod editing;
mod editors;
mod headers;
mod includes;
mod index;
mod links;
mod minimal;
mod modules;
mod navigation;
mod project;
mod protocol;
mod reach;
mod reading;
mod scale;
mod shortages;
mod shortcuts;
mod smoke;
mod supervision;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod trust;
