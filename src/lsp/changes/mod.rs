//! Formatting, clang-tidy, quick fixes and refactorings.

use super::Area;

pub const AREA: Area = Area::EMPTY;

#[derive(Default)]
pub struct State {}

pub fn include_policy(_config: &crate::project::Config) -> cofferd_worker::protocol::changes::IncludePolicy {
    Default::default()
}

/// Whether `sync` need not wait for clang-tidy.
pub fn is_settled(_session: &crate::session::Session) -> bool {
    true
}
