//! Completion and signature help.

use super::Area;

pub const AREA: Area = Area::EMPTY;

#[derive(Default)]
pub struct State {}
