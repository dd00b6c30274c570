//! Lists the units of the workspace.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cofferd_worker::os::lock;
use cofferd_worker::protocol::input::Digest;
use rustc_hash::FxHashSet;

use super::database::Entry;
use super::lookup::{Found, Lookup};
use super::{Findings, Listing, ProjectUnit, Projects, left_out, paths, unlisted};
use crate::blocking::may_block;

/// All that the index may take.
pub struct Inventory {
    /// Its units are in `members`.
    pub listing: Listing,
    pub members: Vec<Member>,
    /// The sources that no database lists, and that are no members.
    pub left_out: Vec<PathBuf>,
}

/// A unit, as a part of a project.
pub struct Member {
    pub unit: ProjectUnit,
    /// Stands for its database. `None` for a command from the client.
    pub project: Option<Digest>,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The first command of a file.
    First,
    /// Another command of that file.
    Further,
    /// The file is in no database, and has a neighbour's flags.
    Guessed,
}

impl Projects {
    /// Each file with its first command.
    pub fn units(&self) -> Listing {
        let (mut lookup, databases, asked) = self.databases_in_use();
        let (members, searched) = self.members(&mut lookup, &databases, false);
        listing(lookup, members.into_iter().map(|member| member.unit).collect(), asked, searched)
    }

    /// The `adopted` sources, and those that are newer than their database, are members though it leaves them out.
    pub fn inventory(&self, adopted: &BTreeSet<PathBuf>) -> Inventory {
        let (mut lookup, databases, asked) = self.databases_in_use();
        let (mut members, mut searched) = self.members(&mut lookup, &databases, true);
        let listed: FxHashSet<_> = members.iter().map(|member| member.unit.path.as_os_str()).collect();
        let found = left_out::search(&self.folders(), &databases, &listed);
        let mut taken: BTreeSet<_> = adopted.iter().chain(&found.new).collect();
        taken.retain(|path| !listed.contains(path.as_os_str()) && path.is_file());
        for path in &taken {
            let guess = left_out::guess(&mut lookup, &databases, path);
            members.extend(guess.map(|(unit, found)| member(unit, Some(&found), Standing::Guessed)));
        }
        let is_wanted = |path: &&PathBuf| !taken.contains(path) && lookup.config(path).index.background;
        let left_out = found.sources.iter().filter(is_wanted).cloned().collect();
        searched.extend(found.folders);
        Inventory { listing: listing(lookup, Vec::new(), asked, searched), members, left_out }
    }

    /// The workspace's folders, resolved.
    fn folders(&self) -> Vec<PathBuf> {
        let folders = lock(&self.folders).clone();
        folders.iter().map(|folder| paths::resolved(folder)).collect()
    }

    /// Those of the workspace's folders first. With them come the paths of all that were asked for.
    fn databases_in_use(&self) -> (Lookup<'_>, Vec<Found>, BTreeSet<PathBuf>) {
        may_block();
        self.spellings.check_links();
        let (mut lookup, folders) = (Lookup::new(self), self.folders());
        let is_root_left = lookup.root.as_ref().is_some_and(|root| !folders.contains(root));
        let mut databases = Vec::from_iter(lookup.workspace_database().filter(|_| !is_root_left));
        let root = lookup.root.clone();
        for folder in folders.iter().filter(|&folder| Some(folder) != root.as_ref()) {
            databases.extend(lookup.database_of(&folder.join("*"), &folder.join("*")));
        }
        for removed in std::mem::take(&mut *lock(&self.removed_folders)) {
            let removed = paths::resolved(&removed);
            lock(&self.used_databases).retain(|path| !path.starts_with(&removed));
        }
        let mut asked = lock(&self.used_databases).clone();
        databases.extend(asked.iter().filter_map(|path| lookup.database(path.clone())));
        let mut seen = FxHashSet::default();
        databases.retain(|found| seen.insert(found.path.clone()));
        asked.extend(seen);
        (lookup, databases, asked)
    }

    /// With them come the folders that were searched for units.
    fn members(
        &self,
        lookup: &mut Lookup,
        databases: &[Found],
        with_further: bool,
    ) -> (Vec<Member>, Vec<PathBuf>) {
        let from_client = self.client_entries(|entries| entries.values().cloned().collect::<Vec<_>>());
        let is_one_file = |a: &Entry, b: &Entry| a.file.path.as_os_str() == b.file.path;
        let sources = [(None, &from_client[..])].into_iter();
        let sources = sources.chain(databases.iter().map(|found| (Some(found), found.database.entries())));
        let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
        for (found, entries) in sources {
            for (first, further) in entries.chunk_by(is_one_file).filter_map(<[_]>::split_first) {
                if first.file.is_c_family() && seen.insert(first.file.path.as_os_str()) {
                    members.push(member(lookup.unit(first, true), found, Standing::First));
                    let further = further.iter().filter(|_| with_further);
                    members.extend(further.map(|it| member(lookup.unit(it, true), found, Standing::Further)));
                }
            }
        }
        let (unlisted, searched) = unlisted::units(lookup, databases, &self.folders());
        let unlisted = unlisted.into_iter().filter(|(unit, _)| !seen.contains(unit.path.as_os_str()));
        members.extend(unlisted.map(|(unit, found)| member(unit, Some(&found), Standing::First)));
        (members, searched)
    }
}

fn member(unit: ProjectUnit, database: Option<&Found>, standing: Standing) -> Member {
    Member { unit, project: database.map(|found| Digest::of(found.path.as_os_str())), standing }
}

fn listing(
    lookup: Lookup,
    units: Vec<ProjectUnit>,
    databases: BTreeSet<PathBuf>,
    searched: Vec<PathBuf>,
) -> Listing {
    let Findings { watched, problems } = lookup.findings.without_repeats();
    Listing { units, databases, searched, watched, problems }
}
