//! Settings from the client, and what the user is told about the project.

use super::Area;

pub const AREA: Area = Area::EMPTY;

#[derive(Default)]
pub struct State {}

pub fn options(
    given: &crate::project::ProjectOptions,
    client: &super::client::Client,
) -> crate::project::ProjectOptions {
    crate::project::ProjectOptions { root: client.root.clone(), ..given.clone() }
}

pub fn report(_session: &mut crate::session::Session, _problems: Vec<crate::project::Problem>) {}
