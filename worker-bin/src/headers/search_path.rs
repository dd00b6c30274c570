//! Spells a header as an `#include` must name it, from the folders that a command searches.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::protocol::input::CompileCommand;

/// How many folders are read for links, at and below each folder of the search path.
const MOST_FOLDERS: usize = 16;
/// How many entries of one folder are read.
const MOST_ENTRIES: usize = 4096;

/// The folders in which a file's includes are looked for.
#[derive(Clone, Debug, PartialEq)]
pub struct SearchPath {
    /// In the order of the search.
    folders: Vec<Folder>,
    /// The names that are in several of the folders, so that one may hide another.
    contested: BTreeSet<OsString>,
    /// Below it are the folders that a compiler searches without being told.
    sysroot: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
struct Folder {
    /// With symbolic links resolved.
    path: PathBuf,
    role: Role,
    links: Arc<[Link]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// The folder of the including file.
    Own,
    Quoted,
    Project,
    System,
}

const FLAGS: [(&str, Role); 4] = [
    ("-iquote", Role::Quoted),
    ("-I", Role::Project),
    ("-isystem", Role::System),
    ("-idirafter", Role::System),
];

/// A symbolic link, by its path from a folder of the search path.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    name: PathBuf,
    target: PathBuf,
}

/// What was read of each folder, for the search paths that share it.
#[derive(Default)]
pub struct Listings(FxHashMap<PathBuf, Listing>);

struct Listing {
    names: Vec<OsString>,
    links: Arc<[Link]>,
}

impl Listing {
    /// Also goes into the folders of a tree that holds no plain file, which is how builds lay out links to headers.
    fn of(top: &Path) -> Self {
        let (mut names, mut links, mut folders) = (Vec::new(), Vec::new(), vec![PathBuf::new()]);
        for index in 0..MOST_FOLDERS {
            let Some(folder) = folders.get(index).cloned() else { break };
            let (mut below, mut has_plain_file) = (Vec::new(), false);
            for entry in top.join(&folder).read_dir().into_iter().flatten().flatten().take(MOST_ENTRIES) {
                let Ok(kind) = entry.file_type() else { continue };
                let name = || folder.join(entry.file_name());
                if kind.is_symlink() {
                    links.extend(entry.path().canonicalize().map(|target| Link { name: name(), target }));
                } else if kind.is_dir() {
                    below.push(name());
                } else {
                    has_plain_file = true;
                }
                if index == 0 {
                    names.push(entry.file_name());
                }
            }
            if !has_plain_file {
                folders.append(&mut below);
            }
        }
        links.sort();
        Self { names, links: links.into() }
    }
}

impl Folder {
    /// The names that lead from here to the header at a resolved path.
    fn names_of(&self, header: &Path) -> impl Iterator<Item = PathBuf> {
        let linked = self.links.iter().map(|link| (link.name.as_path(), link.target.as_path()));
        [(Path::new(""), self.path.as_path())].into_iter().chain(linked).filter_map(move |(name, target)| {
            // Comparing bytes rules most out much faster than comparing components.
            let may_hold =
                header.as_os_str().as_encoded_bytes().starts_with(target.as_os_str().as_encoded_bytes());
            let below = may_hold.then(|| header.strip_prefix(target).ok())??;
            Some(name.components().chain(below.components()).collect())
        })
    }
}

impl SearchPath {
    /// For the file at the resolved path `includer`. This reads the disk.
    pub fn new(command: &CompileCommand, includer: &Path, listings: &mut Listings) -> Self {
        let mut search = Self::unlisted(command, includer);
        let (mut seen_folders, mut seen_names) = (FxHashSet::default(), FxHashSet::default());
        for folder in &mut search.folders {
            let listing = listings.0.entry(folder.path.clone()).or_insert_with(|| Listing::of(&folder.path));
            folder.links = listing.links.clone();
            if seen_folders.insert(&folder.path) {
                let repeated = listing.names.iter().filter(|&name| !seen_names.insert(name.clone()));
                search.contested.extend(repeated.cloned());
            }
        }
        search
    }

    /// Quicker than [`Self::new`], but it knows neither the links in the folders nor which headers are hidden.
    pub fn unlisted(command: &CompileCommand, includer: &Path) -> Self {
        let own = command.name_of(includer).parent().map(|folder| (folder.to_owned(), Role::Own));
        let flagged =
            FLAGS.into_iter().flat_map(|(flag, role)| command.folders_of(flag).map(move |path| (path, role)));
        let folders =
            own.into_iter().chain(flagged).map(|(path, role)| Folder { path, role, links: [].into() });
        let sysroot =
            ["--sysroot=", "-isysroot"].into_iter().flat_map(|flag| command.folders_of(flag)).last();
        Self {
            folders: folders.collect(),
            contested: BTreeSet::new(),
            sysroot: sysroot.unwrap_or("/".into()),
        }
    }

    /// The shortest spelling of the header at a resolved path, with its quotes or angle brackets.
    /// `None` if no folder leads to it.
    pub fn spell(&self, header: &Path) -> Option<String> {
        let mut spellings = Vec::new();
        for folder in &self.folders {
            for name in folder.names_of(header).filter_map(|name| name.into_os_string().into_string().ok()) {
                let is_system = folder.role == Role::System;
                let rank = (folder.role == Role::Own, name.len(), !is_system);
                spellings.push((rank, if is_system { format!("<{name}>") } else { format!("\"{name}\"") }));
            }
        }
        spellings.sort();
        let by_default = header.strip_prefix(&self.sysroot).ok().and_then(below_default_folder);
        let by_default = by_default.and_then(Path::to_str).map(|name| format!("<{name}>"));
        let found = spellings.into_iter().map(|(_, spelled)| spelled).find(|it| self.leads_to(it, header));
        // A directive has no way to escape these.
        found.or(by_default).filter(|spelled| !spelled[1..spelled.len() - 1].contains(['"', '>', '\n', '\r']))
    }

    /// Whether an include of `written`, given with its delimiters, finds the header at a resolved path.
    /// Only a name that may lead to several files is looked up on disk.
    pub fn leads_to(&self, written: &str, header: &Path) -> bool {
        let name = Path::new(without_delimiters(written));
        let is_searched = |folder: &&Folder| {
            written.starts_with('"') || matches!(folder.role, Role::Project | Role::System)
        };
        let mut searched = self.folders.iter().filter(is_searched);
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        if is_plain && name.iter().next().is_some_and(|first| !self.contested.contains(first)) {
            return searched.any(|folder| folder.names_of(header).any(|known| known == name));
        }
        let found = searched.map(|folder| folder.path.join(name)).find(|path| path.is_file());
        found.and_then(|path| path.canonicalize().ok()).is_some_and(|path| path == header)
    }
}

pub fn without_delimiters(header: &str) -> &str {
    header.trim_matches(['"', '<', '>'])
}

/// Takes a header's path from the sysroot, and gives the one from the folder that a compiler searches by default.
fn below_default_folder(header: &Path) -> Option<&Path> {
    let below =
        ["usr/local/include", "usr/include"].iter().find_map(|root| header.strip_prefix(root).ok())?;
    let mut parts = below.components();
    let is = |part: Option<Component>, test: fn(&str) -> bool| {
        part.and_then(|part| part.as_os_str().to_str()).is_some_and(test)
    };
    if is(parts.clone().next(), |name| name.contains("-linux-")) {
        parts.next();
    }
    if is(parts.clone().next(), |name| name == "c++") {
        parts.nth(1);
    }
    Some(parts.as_path())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    fn spellings<const N: usize>(fixture: &Fixture, headers: [&str; N]) -> [String; N] {
        let command = &fixture.input.command;
        let search = SearchPath::new(command, &fixture.input.path, &mut Listings::default());
        headers.map(|header| search.spell(&command.root.join(header)).unwrap_or_default())
    }

    #[test]
    fn the_shortest_spelling_wins() {
        let fixture = Fixture::with_flags(
            "//- p/src/main.cpp\n//- p/include/p/a.h\n//- p/src/b.h\n//- p/third/include/c.h\n",
            &["-Ip", "-Ip/include", "-isystem", "p/third/include"],
        );
        let system = "/usr/include/x86_64-linux-gnu/sys/stat.h";
        assert_eq!(
            spellings(&fixture, ["p/include/p/a.h", "p/src/b.h", "p/third/include/c.h", system, "/else/d.h"]),
            ["\"p/a.h\"", "\"src/b.h\"", "<c.h>", "<sys/stat.h>", ""]
        );
    }

    #[test]
    fn a_sysroot_replaces_the_hosts_folders() {
        let fixture =
            Fixture::with_flags("//- src/main.c\n//- sdk/usr/include/bus/can.h\n", &["--sysroot=sdk"]);
        assert_eq!(
            spellings(&fixture, ["sdk/usr/include/bus/can.h", "/usr/include/zlib.h"]),
            ["<bus/can.h>", ""]
        );
    }

    #[test]
    fn a_name_that_finds_another_file_first_is_not_used() {
        let fixture = Fixture::with_flags(
            "//- src/main.cpp\n//- src/util.h\n//- one/util.h\n//- one/config.h\n//- two/config.h\n",
            &["-Ione", "-Itwo", "-I."],
        );
        assert_eq!(
            spellings(&fixture, ["one/config.h", "two/config.h", "one/util.h"]),
            ["\"config.h\"", "\"two/config.h\"", "\"one/util.h\""]
        );
    }

    #[test]
    fn a_header_is_spelled_through_the_links_in_a_folder() {
        let fixture =
            Fixture::with_flags("//- src/main.cpp\n//- net/socket.h\n//- lib/impl/api.h\n", &["-Ifarm"]);
        let at = |name| fixture.input.command.root.join(name);
        std::fs::create_dir_all(at("farm/lib")).unwrap();
        std::os::unix::fs::symlink(at("net"), at("farm/net")).unwrap();
        std::os::unix::fs::symlink(at("lib/impl/api.h"), at("farm/lib/api.h")).unwrap();
        assert_eq!(
            spellings(&fixture, ["net/socket.h", "lib/impl/api.h"]),
            ["\"net/socket.h\"", "\"lib/api.h\""]
        );
    }
}
