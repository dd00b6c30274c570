//! Moves an index between checkouts. An export is one segment, with the workspace's paths made relative.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;

use cofferd_worker::protocol::index::{Variant, file_key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::merge::Merge;
use super::runs::{Run, RunName};
use super::segment::{Segment, StoredVariant};
use super::store::Store;

/// What `cofferd index` is asked to do, beside indexing.
#[derive(Clone, Debug, Default)]
pub struct Transfer {
    pub shard: Option<Shard>,
    pub export: Option<PathBuf>,
    pub imports: Vec<PathBuf>,
}

/// One of several equal parts of a project's units, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        };
        let shard =
            text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.number));
        shard.ok_or(format!("'{text}' is not K/N, with K from 1 to N"))
    }
}

impl Shard {
    /// Neighbours stay together, since they have most headers in common.
    pub fn of<T>(self, sorted: &[T]) -> &[T] {
        let bound = |parts: u32| (sorted.len() as u64 * u64::from(parts) / u64::from(self.count)) as usize;
        sorted.get(bound(self.number - 1)..bound(self.number)).unwrap_or_default()
    }
}

fn moved(file: &StoredVariant, path: PathBuf) -> Arc<StoredVariant> {
    Arc::new(StoredVariant::new(Variant { path, ..file.variant.clone() }, file.summary.clone()))
}

fn about(file: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", file.display()))
}

/// Writes all of a store that matches the disk. `file` appears whole or not at all.
pub fn export(store: Option<PathBuf>, root: &Path, file: &Path) -> io::Result<()> {
    let mut store = Store::open(store);
    let intact = store.intact_runs();
    let runs = intact.keys().filter_map(|&name| store.runs().get(name)).filter(|run| run.guessed.is_none());
    // Layers are of no use elsewhere, but the file indexes of their headers are.
    let runs: Vec<_> = runs.map(|run| Arc::new(Run { built: None, ..Run::clone(run) })).collect();
    let mut needed: FxHashSet<_> = runs.iter().flat_map(|run| &run.variants).copied().collect();
    let merge = Merge::new(store.segments(), runs, |file| {
        let path = &file.variant.path;
        needed.remove(&file.variant.id).then(|| moved(file, path.strip_prefix(root).unwrap_or(path).into()))
    });
    let write = || {
        let folder = file.parent().unwrap_or(file);
        let mut output =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        merge.write(&mut output)?;
        output.persist(file)?;
        Ok(())
    };
    write().map_err(about(file))
}

/// Adds to a store the exported units whose files have the same content here, and counts them. If any of
/// `files` cannot be used, the store is left as it was.
pub fn import(store: Option<PathBuf>, root: &Path, files: &[PathBuf]) -> io::Result<usize> {
    for file in files {
        Segment::open(file).and_then(|export| export.verify()).map_err(about(file))?;
    }
    let (mut store, mut units) = (Store::open(store), FxHashSet::default());
    // A variant in a damaged segment must not pass for one that is there.
    store.intact_runs();
    for file in files {
        let export = [Arc::new(Segment::open(file).map_err(about(file))?)];
        let [Segment { head, .. }] = export.each_ref().map(|export| &**export);
        let local = head.variants.iter().map(|file| moved(file, root.join(&file.variant.path)));
        let mut fresh: FxHashMap<_, _> =
            local.filter(|it| it.is_fresh().unwrap_or(false)).map(|it| (it.variant.id, it)).collect();
        let whole = head.runs.iter().filter(|run| run.variants.iter().all(|id| fresh.contains_key(id)));
        let whole: FxHashMap<_, _> = whole.map(|run| (run.name, &**run)).collect();
        let is_usable = |run: &Run| {
            let layers = std::iter::successors(Some(run), |run| whole.get(&run.layer?).copied());
            layers.take(whole.len()).any(|lowest| lowest.layer.is_none())
        };
        let runs = whole.values().filter(|run| is_usable(run)).filter_map(|&run| {
            let main =
                run.variants.iter().filter_map(|id| fresh.get(id)).find(|file| !file.variant.is_header);
            let unit = main.map(|main| file_key(&main.variant.path));
            units.extend(unit);
            let name = unit.map(|file| RunName { file, ..run.name }).or(store
                .runs()
                .get(run.name)
                .is_none()
                .then_some(run.name))?;
            Some(Arc::new(Run { name, time: SystemTime::now(), ..run.clone() }))
        });
        let runs = runs.collect();
        store.variants().for_each(|present| drop(fresh.remove(&present.id)));
        let merge = Merge::new(&export, runs, |file| fresh.remove(&file.variant.id));
        store.add_merged(&merge).map_err(about(file))?;
    }
    store.compact();
    Ok(units.len())
}
