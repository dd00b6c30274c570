//! The lexical dependency scan: who includes whom, found without Clang. Every call may block.

mod readers;
mod saved;
mod source;
mod walk;
mod word_filter;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use cofferd_worker::os::{Stamp, lock};
use cofferd_worker::protocol::input::FileLink;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ProjectUnit;
pub use readers::Readers;
pub use source::{Form, MacroChange, ModuleLine, Source};
pub use walk::{FileId, Node, SearchPath, View, Walk};

/// Offsets have 32 bits, and nobody writes directives in a file this large.
const LARGEST_FILE: u64 = 1 << 30;

/// The directives of every file that was scanned, kept until the file changes.
#[derive(Default)]
pub struct IncludeGraph {
    sources: Mutex<FxHashMap<PathBuf, (Stamp, Arc<Source>)>>,
    /// How many files were read since it was loaded or saved.
    unsaved: AtomicUsize,
}

/// How a unit comes to include a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Inclusion<'a> {
    pub unit: &'a ProjectUnit,
    /// The start of the unit's `#include` that leads to the file; zero if its command forces that include.
    pub include_offset: u32,
    /// The files between the two, outermost first.
    pub chain: Vec<PathBuf>,
    /// The link by which the file is included.
    pub link: Option<FileLink>,
}

impl IncludeGraph {
    /// `None` if no file can be read at `path`.
    pub fn source(&self, path: &Path) -> Option<Arc<Source>> {
        crate::blocking::may_block();
        let (now, stamp) = (SystemTime::now(), Stamp::of(path)?);
        if let Some((_, source)) = lock(&self.sources).get(path).filter(|(scanned, _)| *scanned == stamp) {
            return Some(source.clone());
        }
        path.metadata().ok().filter(|file| file.len() <= LARGEST_FILE)?;
        let source = Arc::new(Source::of(&std::fs::read(path).ok()?));
        if !stamp.is_recent(now) {
            lock(&self.sources).insert(path.to_owned(), (stamp, source.clone()));
            self.unsaved.fetch_add(1, Ordering::Relaxed);
        }
        Some(source)
    }

    /// The first `limit` of `units` that include `file`, in any branch of their conditionals. Later units
    /// are not scanned. If `file` is a link, they must include it through that link.
    pub fn includers<'a>(
        &self,
        file: &Path,
        units: impl IntoIterator<Item = &'a ProjectUnit>,
        limit: usize,
    ) -> Vec<Inclusion<'a>> {
        let mut walk = Walk::new(self);
        if walk.file(file).is_none() {
            return Vec::new();
        }
        let mut views: FxHashMap<SearchPath, (View, FxHashSet<FileId>)> = FxHashMap::default();
        let inclusions = units.into_iter().filter(|unit| unit.path != file).filter_map(|unit| {
            let (view, barren) = views
                .entry(SearchPath::of(&unit.command))
                .or_insert_with_key(|search| (walk.view(search), FxHashSet::default()));
            let main = walk.file(unit.command.name_of(&unit.path))?;
            let forced = walk.forced(view, &unit.command).into_iter().map(|header| (0, header));
            let written = walk.edges(view, main);
            forced.chain(written.iter().map(|edge| (edge.offset, edge.target))).find_map(
                |(offset, header)| {
                    let mut chain = route(&mut walk, view, barren, header, file)?;
                    let link = FileLink::at(walk.name(chain.pop()?)?);
                    let chain = chain.into_iter().filter_map(|file| Some(walk.path(file)?.to_path_buf()));
                    Some(Inclusion { unit, include_offset: offset, chain: chain.collect(), link })
                },
            )
        });
        inclusions.take(limit).collect()
    }
}

/// The chain of includes from `start` to `sought`, both included. `barren` remembers the files that do not lead to
/// `sought`, so that a search over many units is linear.
fn route(
    walk: &mut Walk,
    view: &mut View,
    barren: &mut FxHashSet<FileId>,
    start: FileId,
    sought: &Path,
) -> Option<Vec<FileId>> {
    let (mut seen, mut chain, mut pending) = (FxHashSet::default(), Vec::new(), vec![(start, 0)]);
    while let Some((file, depth)) = pending.pop() {
        chain.truncate(depth);
        if [walk.path(file), walk.name(file)].iter().flatten().any(|it| it.as_os_str() == sought) {
            chain.push(file);
            return Some(chain);
        }
        if !barren.contains(&file) && seen.insert(file) {
            chain.push(file);
            pending.extend(walk.edges(view, file).iter().rev().map(|edge| (edge.target, depth + 1)));
        }
    }
    barren.extend(seen);
    None
}

#[cfg(test)]
mod tests {
    use cofferd_worker::protocol::input::CompileCommand;
    use cofferd_worker::text::Language;

    use super::*;

    #[test]
    fn finds_the_units_that_really_include_a_header() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, text) in [
            ("one/x.h", ""),
            ("two/x.h", ""),
            ("mid.h", "#include \"mid.h\"\n#if A\n#include <x.h>\n#endif\n"),
            ("a.c", "#include <stdio.h>\n#include \"mid.h\"\n"),
            ("b.c", "#include \"mid.h\"\n"),
            ("c.c", ""),
        ] {
            std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            std::fs::write(root.join(name), text).unwrap();
        }
        let unit = |name: &str, flags: &str| ProjectUnit {
            path: root.join(name),
            command: Arc::new(CompileCommand {
                root: root.clone(),
                directory: root.clone(),
                compiler: "cc".into(),
                flags: flags.split(' ').map(String::from).collect(),
                language: Language::C,
                is_header: false,
                links: Vec::new(),
            }),
            is_indexed: true,
        };
        let units = [unit("b.c", "-Itwo -Ione"), unit("a.c", "-I one"), unit("c.c", "-include one/x.h")];
        let graph = IncludeGraph::default();
        assert_eq!(
            graph.includers(&root.join("one/x.h"), &units, 9),
            [
                Inclusion {
                    unit: &units[1],
                    include_offset: 19,
                    chain: vec![root.join("mid.h")],
                    link: None
                },
                Inclusion { unit: &units[2], include_offset: 0, chain: Vec::new(), link: None }
            ]
        );

        std::fs::write(root.join("mid.h"), "").unwrap();
        assert_eq!(graph.includers(&root.join("one/x.h"), &units, 9).len(), 1);
    }
}
