//! Which header declares a name, how an `#include` spells it, and where that directive goes.

pub mod include_block;
pub mod search_path;
pub mod standard;
