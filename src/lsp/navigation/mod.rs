//! Semantic tokens, navigation and rename.

use super::Area;

pub const AREA: Area = Area::EMPTY;

#[derive(Default)]
pub struct State {}
