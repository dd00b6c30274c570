//! The server's report on itself.

use super::Area;

pub const AREA: Area = Area::EMPTY;

#[derive(Default)]
pub struct State {}
