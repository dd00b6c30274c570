//! What is kept of each unit that was indexed, and which of those records count.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use cofferd_worker::protocol::input::Digest;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::layers::BuiltLayer;
use super::scopes::ProjectSet;

/// A file under one command, or a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunName {
    /// The digest of the unit's path, or of the layer's record.
    pub file: Digest,
    /// The same in every checkout. A layer has none.
    pub command: Digest,
}

impl RunName {
    pub fn of_layer(record: &std::path::Path) -> Self {
        Self { file: cofferd_worker::protocol::index::file_key(record), command: Digest::default() }
    }
}

/// The outcome of indexing one unit, or one layer's headers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub name: RunName,
    /// The digest of the files that the scan found.
    pub inputs: Digest,
    /// When it was stored. Of two runs with one name, the later counts.
    pub time: SystemTime,
    /// The layer that it was parsed over.
    pub layer: Option<RunName>,
    /// Once it is stored, each is the variant that its file index is stored under.
    pub variants: Vec<Digest>,
    /// The variants that it saw which came to the same as another, each with that one.
    pub aliases: Vec<(Digest, Digest)>,
    /// Where a new file would change an include that the scan cannot follow. Those in the workspace are relative.
    pub absent: Vec<PathBuf>,
    /// For a layer's run, that layer.
    pub built: Option<Arc<BuiltLayer>>,
    /// For a unit that is in no database, its path.
    pub guessed: Option<PathBuf>,
}

impl Run {
    /// One that found nothing, and that no unit's inputs match.
    pub fn empty(name: RunName) -> Self {
        let (inputs, layer, variants, aliases, absent, built, guessed) = Default::default();
        Self { name, inputs, time: SystemTime::UNIX_EPOCH, layer, variants, aliases, absent, built, guessed }
    }
}

/// The units that there are to keep indexed, each with its project.
pub type Listed = FxHashMap<RunName, ProjectSet>;

/// The latest run of each name.
#[derive(Default)]
pub struct Runs {
    by_name: FxHashMap<RunName, Arc<Run>>,
    /// Until the project is listed, each file's latest run counts.
    listed: Option<Listed>,
}

impl Runs {
    pub fn get(&self, name: RunName) -> Option<&Arc<Run>> {
        self.by_name.get(&name)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Run>> {
        self.by_name.values()
    }

    pub fn insert(&mut self, run: Arc<Run>) {
        self.by_name.insert(run.name, run);
    }

    /// Hides every other unit. What they had stays until a merge, in case the database comes back.
    pub fn list(&mut self, listed: Listed) {
        self.listed = Some(listed);
    }

    /// A run, and the runs of the layers under it.
    pub fn with_layers<'a>(&'a self, run: &'a Arc<Run>) -> impl Iterator<Item = &'a Arc<Run>> {
        std::iter::successors(Some(run), |run| self.get(run.layer?)).take(self.by_name.len())
    }

    /// For each file, its latest run under a command that is not listed.
    fn spares(&self) -> FxHashMap<Digest, &Arc<Run>> {
        let mut spares = FxHashMap::<_, &Arc<Run>>::default();
        for run in self.all().filter(|run| self.listed.as_ref().is_none_or(|it| !it.contains_key(&run.name)))
        {
            let latest = spares.entry(run.name.file).or_insert(run);
            *latest = std::cmp::max_by_key(*latest, run, |run| run.time);
        }
        spares
    }

    /// The listed units that have no run, and none under another command to stand in for it.
    pub fn missing(&self) -> FxHashSet<RunName> {
        let spares = self.spares();
        let listed = self.listed.iter().flat_map(Listed::keys).copied();
        listed.filter(|&name| self.get(name).is_none() && !spares.contains_key(&name.file)).collect()
    }

    /// The runs that count, those of layers too, each with the projects that it is a part of. Until a unit is
    /// indexed under a new command, its run under the one before counts.
    pub fn live(&self) -> FxHashMap<RunName, (&Arc<Run>, ProjectSet)> {
        let spares = self.spares();
        let own = |(&name, &projects): (&RunName, &ProjectSet)| {
            Some((self.get(name).or_else(|| spares.get(&name.file).copied())?, projects))
        };
        let units: Vec<_> = match &self.listed {
            Some(listed) => listed.iter().filter_map(own).collect(),
            None => spares.values().map(|&run| (run, ProjectSet::ALL)).collect(),
        };
        let mut live = FxHashMap::default();
        for (unit, projects) in units {
            for run in self.with_layers(unit) {
                live.entry(run.name).or_insert((run, ProjectSet::NONE)).1 |= projects;
            }
        }
        live
    }

    /// Keeps the runs that count. For each listed file it also keeps the latest under other flags, if that is
    /// `intact`, so that one start with other flags does not cost the index.
    pub fn prune(&mut self, is_intact: impl Fn(RunName) -> bool) {
        let Some(listed) = &self.listed else { return };
        let files: FxHashSet<_> = listed.keys().map(|name| name.file).collect();
        let spares =
            self.spares().into_values().filter(|run| files.contains(&run.name.file) && is_intact(run.name));
        let live = self.live().into_values().map(|(run, _)| run);
        let kept = live.chain(spares.flat_map(|run| self.with_layers(run)));
        self.by_name = kept.map(|run| (run.name, run.clone())).collect();
    }
}
