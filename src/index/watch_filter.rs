//! Tells the changes on disk that may matter to the index from those that cannot, such as a build's output.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use cofferd_worker::protocol::index::file_key;
use cofferd_worker::protocol::input::Digest;
use rustc_hash::FxHashSet;

use crate::project::scan::{Node, Walk};
use crate::project::{FileKind, Listing};

#[derive(Default)]
pub struct WatchFilter {
    /// Each part of every path that was read or looked for.
    names: FxHashSet<Digest>,
    /// [`Listing::databases`].
    pub databases: BTreeSet<PathBuf>,
    /// [`Listing::searched`], by [`file_key`].
    searched: FxHashSet<Digest>,
}

impl WatchFilter {
    /// With it come the folders to watch.
    pub fn of<'a>(
        listing: &'a Listing,
        walk: &'a Walk,
        search_paths: impl Iterator<Item = &'a Path>,
        files: impl Iterator<Item = &'a Path>,
    ) -> (Self, Vec<PathBuf>) {
        let scanned = walk.nodes().iter().filter_map(Node::name);
        let searched = listing.searched.iter().map(PathBuf::as_path);
        let mut folders: FxHashSet<_> = search_paths.chain(searched.clone()).map(Path::as_os_str).collect();
        let mut names = FxHashSet::default();
        for file in listing.watched.iter().map(PathBuf::as_path).chain(files).chain(scanned) {
            names.extend(file.file_name().map(name_key));
            folders.extend(file.parent().map(Path::as_os_str));
        }
        let unfound = walk.nodes().iter().filter_map(|node| match node {
            Node::Unfound { name } => Some(Path::new(&**name)),
            Node::File { .. } => None,
        });
        names.extend(folders.iter().map(|&it| Path::new(it)).chain(unfound).flatten().map(name_key));
        let (databases, searched) = (listing.databases.clone(), searched.map(file_key).collect());
        (Self { names, databases, searched }, folders.into_iter().map(PathBuf::from).collect())
    }

    pub fn add(&mut self, path: &Path) {
        self.names.extend(path.file_name().map(name_key));
    }

    pub fn may_matter(&self, path: &Path) -> bool {
        let may_add_units = || {
            (FileKind::of(path).is_source() || path.extension().is_none())
                && path.parent().is_some_and(|folder| self.searched.contains(&file_key(folder)))
        };
        path.file_name().is_none_or(|name| self.names.contains(&name_key(name))) || may_add_units()
    }
}

fn name_key(name: &OsStr) -> Digest {
    Digest::of_content(name.as_encoded_bytes())
}
