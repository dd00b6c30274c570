//! What a path says, and where it leads.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use cofferd_worker::protocol::input::FileLink;
pub use cofferd_worker::syntax::file_kinds::FileKind;
use rustc_hash::FxHashMap;

use crate::blocking::may_block;

/// [`real_path`], without any `.` or `..`.
pub fn resolved(path: &Path) -> PathBuf {
    folded(&real_path(path))
}

/// Resolves symbolic links, as far as the path exists.
pub fn real_path(path: &Path) -> PathBuf {
    may_block();
    let resolved = path.ancestors().find_map(|above| {
        let rest = path.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

/// A file's real path, which identifies it, together with the path by which someone named it.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedFile {
    pub path: PathBuf,
    /// `None` if it is the real path. It has no `.` or `..`.
    spelling: Option<Box<Path>>,
}

impl NamedFile {
    pub fn new(spelled: &Path) -> Self {
        Resolver::default().named(spelled)
    }

    pub fn spelling(&self) -> &Path {
        self.spelling.as_deref().unwrap_or(&self.path)
    }

    /// By its spelling, since the target of a link may have any name.
    pub fn kind(&self) -> FileKind {
        FileKind::of(self.spelling())
    }

    pub fn is_c_family(&self) -> bool {
        FileKind::is_c_family(self.spelling())
    }

    pub fn link(&self) -> Option<FileLink> {
        FileLink::at(self.spelling.as_deref()?)
    }
}

/// Gives [`resolved`] for many files, and looks at each folder once.
#[derive(Default)]
pub struct Resolver(FxHashMap<OsString, PathBuf>);

impl Resolver {
    pub fn resolved(&mut self, path: &Path) -> PathBuf {
        let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| !path.is_symlink()) else {
            return resolved(path);
        };
        self.in_folder(folder, name)
    }

    pub fn named(&mut self, spelled: &Path) -> NamedFile {
        let (path, mut spelling) = (self.resolved(spelled), folded(spelled));
        // Folding `..` by text alone goes wrong behind a link to a folder.
        if spelling != path && spelling != spelled && self.resolved(&spelling) != path {
            spelling = self.with_folder_resolved(spelled);
        }
        NamedFile { spelling: (spelling != path).then(|| spelling.into()), path }
    }

    /// Leaves a link in the last part of `path` as it is.
    pub fn with_folder_resolved(&mut self, path: &Path) -> PathBuf {
        let parts = path.parent().zip(path.file_name());
        parts.map_or_else(|| resolved(path), |(folder, name)| self.in_folder(folder, name))
    }

    fn in_folder(&mut self, folder: &Path, name: &OsStr) -> PathBuf {
        self.0.entry(folder.into()).or_insert_with(|| resolved(folder)).join(name)
    }
}

/// `path` without `.` and `..`, by its text alone.
pub fn folded(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if folded.file_name().is_some() || folded.has_root() => drop(folded.pop()),
            _ => folded.push(component),
        }
    }
    folded
}

/// How likely `unit` is to be built like `file`, by their paths. Greater is likelier.
pub fn likeness(file: &Path, unit: &Path) -> impl Ord + Copy + use<> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let (own_stem, unit_stem) = (stem(file), stem(unit));
    let by_name = usize::from(unit_stem.starts_with(&own_stem)) + usize::from(unit_stem == own_stem);
    let is_among_folders = |name| unit.iter().rev().skip(1).take(4).any(|folder| folder == name);
    let by_folders = file.iter().rev().skip(1).take(2).filter(|&name| is_among_folders(name)).count();
    let is_near = file.ancestors().nth(3).is_some_and(|above| unit.starts_with(above));
    let shared = file.iter().zip(unit).take_while(|(own, other)| own == other).count();
    (by_name + by_folders + usize::from(is_near), shared)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_of_the_same_name_and_folder_is_most_alike() {
        let mut units = ["/p/tools/main.cc", "/p/src/net/socket.cc", "/p/src/net/codec.cc", "/q/other.cc"];
        units.sort_by_key(|unit| likeness("/p/include/net/codec.h".as_ref(), unit.as_ref()));
        assert_eq!(units, ["/q/other.cc", "/p/tools/main.cc", "/p/src/net/socket.cc", "/p/src/net/codec.cc"]);
    }
}
