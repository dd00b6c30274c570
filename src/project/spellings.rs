//! Remembers the symbolic links through which the user reaches files.
//!
//! A file is identified by its real path. Its configuration is looked up, and the client is told of it, by the
//! path that leads to it from the workspace.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use cofferd_worker::os::lock;
use rustc_hash::FxHashMap;

use crate::blocking::may_block;

/// The loop uses it too, so no lock is held while the disk is read.
#[derive(Default)]
pub struct Spellings {
    root: Mutex<Option<Root>>,
    /// By the real path of a file or folder outside the workspace, a path that leads to it.
    links: Mutex<FxHashMap<PathBuf, PathBuf>>,
}

struct Root {
    real: PathBuf,
    spelled: PathBuf,
}

impl Spellings {
    pub fn new(root: Option<PathBuf>) -> Self {
        let root = root.map(|real| Root { spelled: real.clone(), real });
        Self { root: root.into(), links: Mutex::default() }
    }

    /// Takes the client's name for the workspace's folder.
    pub fn spell_root(&self, spelled: PathBuf) {
        if let Some(root) = &mut *lock(&self.root) {
            root.spelled = spelled;
        }
    }

    /// `path` under the client's name for the workspace. `None` if, by its text, it is not in the workspace.
    pub fn in_workspace(&self, path: &Path) -> Option<PathBuf> {
        let root = lock(&self.root);
        let Root { real, spelled } = root.as_ref()?;
        let below = path.strip_prefix(spelled).or_else(|_| path.strip_prefix(real)).ok()?;
        Some(spelled.components().chain(below.components()).collect())
    }

    /// The path by which the user knows the file at `real`.
    pub fn of(&self, real: &Path) -> PathBuf {
        self.in_workspace(real).or_else(|| self.through_link(real)).unwrap_or_else(|| real.to_owned())
    }

    fn through_link(&self, real: &Path) -> Option<PathBuf> {
        let links = lock(&self.links);
        real.ancestors().find_map(|target| {
            let link = links.get(target)?;
            Some(link.components().chain(real.strip_prefix(target).ok()?.components()).collect())
        })
    }

    pub fn has_links(&self) -> bool {
        !lock(&self.links).is_empty()
    }

    /// Notes that `spelled` leads to the file at `real`. It blocks.
    pub fn learn(&self, spelled: &Path, real: &Path) {
        if spelled == real || self.in_workspace(real).is_some() {
            return;
        }
        self.check_links_above(real);
        if self.through_link(real).is_some() {
            return;
        }
        // A link to one file says nothing of its neighbours, but a link to a folder does.
        let pairs = spelled.ancestors().zip(real.ancestors());
        let (mut link, mut target) = (spelled, real);
        for (spelled_folder, real_folder) in pairs.skip(1) {
            if link.file_name() != target.file_name() || !leads_to(spelled_folder, real_folder) {
                break;
            }
            (link, target) = (spelled_folder, real_folder);
        }
        lock(&self.links).insert(target.to_owned(), link.to_owned());
    }

    /// Forgets the links that were deleted or pointed elsewhere. It blocks.
    pub fn check_links(&self) {
        let targets: Vec<_> = lock(&self.links).keys().cloned().collect();
        targets.iter().for_each(|target| self.check_link_to(target));
    }

    /// The same, for only those that lead to `real` or to a folder above it.
    pub fn check_links_above(&self, real: &Path) {
        real.ancestors().for_each(|target| self.check_link_to(target));
    }

    fn check_link_to(&self, target: &Path) {
        let link = lock(&self.links).get(target).cloned();
        if link.is_some_and(|link| !leads_to(&link, target)) {
            lock(&self.links).remove(target);
        }
    }
}

fn leads_to(spelled: &Path, real: &Path) -> bool {
    may_block();
    spelled.canonicalize().is_ok_and(|found| found == real)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_respells_only_what_it_leads_to_and_only_while_it_does() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let at = |name: &str| top.join(name);
        for name in ["real", "shared", "vendor/src"] {
            std::fs::create_dir_all(at(name)).unwrap();
        }
        std::fs::write(at("shared/util.c"), "").unwrap();
        for (name, target) in [("work", "real"), ("real/util.c", "shared/util.c"), ("real/lib", "vendor")] {
            symlink(at(target), at(name)).unwrap();
        }
        let spellings = Spellings::new(Some(at("real")));
        spellings.spell_root(at("work"));
        spellings.learn(&at("work/util.c"), &at("shared/util.c"));
        spellings.learn(&at("work/lib/src/a.c"), &at("vendor/src/a.c"));

        let real = ["real/main.c", "shared/util.c", "shared/api.h", "vendor/b.h"];
        let spelled = ["work/main.c", "work/util.c", "shared/api.h", "work/lib/b.h"];
        assert_eq!(real.map(|name| spellings.of(&at(name))), spelled.map(at));

        std::fs::remove_file(at("real/lib")).unwrap();
        spellings.check_links();
        assert_eq!(spellings.of(&at("vendor/b.h")), at("vendor/b.h"));
    }
}
