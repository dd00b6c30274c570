//! Remembers the symbolic links through which the user reaches files.
//!
//! A file is identified by its real path. Its configuration is looked up, and the client is told of it, by the
//! path that leads to it from the workspace.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Spellings {
    root: Option<Root>,
    /// By the real path of a file or folder outside the workspace, a path that leads to it.
    links: FxHashMap<PathBuf, PathBuf>,
}

struct Root {
    real: PathBuf,
    spelled: PathBuf,
}

impl Spellings {
    pub fn new(root: Option<PathBuf>) -> Self {
        Self { root: root.map(|real| Root { spelled: real.clone(), real }), links: FxHashMap::default() }
    }

    /// Takes the client's name for the workspace's folder.
    pub fn spell_root(&mut self, spelled: PathBuf) {
        if let Some(root) = &mut self.root {
            root.spelled = spelled;
        }
    }

    /// `path` under the client's name for the workspace. `None` if, by its text, it is not in the workspace.
    pub fn in_workspace(&self, path: &Path) -> Option<PathBuf> {
        let Root { real, spelled } = self.root.as_ref()?;
        let below = path.strip_prefix(spelled).or_else(|_| path.strip_prefix(real)).ok()?;
        Some(spelled.components().chain(below.components()).collect())
    }

    /// Notes that `spelled` leads to the file at `real`. It reads the disk if that is news.
    pub fn learn(&mut self, spelled: &Path, real: &Path) {
        if spelled == real || self.in_workspace(real).is_some() || self.through_link(real).is_some() {
            return;
        }
        // A link to one file says nothing of its neighbours, but a link to a folder does.
        let pairs = spelled.ancestors().zip(real.ancestors());
        let mut outermost = (spelled, real);
        for (spelled_folder, real_folder) in pairs.skip(1) {
            if outermost.0.file_name() != outermost.1.file_name() || !leads_to(spelled_folder, real_folder) {
                break;
            }
            outermost = (spelled_folder, real_folder);
        }
        self.links.insert(outermost.1.to_owned(), outermost.0.to_owned());
    }

    /// The path by which the user knows the file at `real`.
    pub fn of(&self, real: &Path) -> PathBuf {
        self.in_workspace(real).or_else(|| self.through_link(real)).unwrap_or_else(|| real.to_owned())
    }

    fn through_link(&self, real: &Path) -> Option<PathBuf> {
        real.ancestors().find_map(|target| {
            // The link may have been deleted or pointed elsewhere.
            let link = self.links.get(target).filter(|link| leads_to(link, target))?;
            Some(link.components().chain(real.strip_prefix(target).ok()?.components()).collect())
        })
    }
}

fn leads_to(spelled: &Path, real: &Path) -> bool {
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
        let mut spellings = Spellings::new(Some(at("real")));
        spellings.spell_root(at("work"));
        spellings.learn(&at("work/util.c"), &at("shared/util.c"));
        spellings.learn(&at("work/lib/src/a.c"), &at("vendor/src/a.c"));

        let real = ["real/main.c", "shared/util.c", "shared/api.h", "vendor/b.h"];
        let spelled = ["work/main.c", "work/util.c", "shared/api.h", "work/lib/b.h"];
        assert_eq!(real.map(|name| spellings.of(&at(name))), spelled.map(at));

        std::fs::remove_file(at("real/lib")).unwrap();
        assert_eq!(spellings.of(&at("vendor/b.h")), at("vendor/b.h"));
    }
}
