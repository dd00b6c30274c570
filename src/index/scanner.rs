//! Follows the includes of many units, for one survey. It blocks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cofferd_worker::protocol::input::{CompileCommand, Digest};
use rustc_hash::FxHashSet;

use super::commands::{macro_settings, target};
use super::graph::Graph;
use crate::modules::{Declarations, Providers};
use crate::project::scan::{FileId, Node, SearchPath, View, Walk};
use crate::project::{ProjectUnit, Projects};

pub struct Scanner<'a> {
    projects: &'a Projects,
    pub walk: Walk<'a>,
    /// Only the last is kept, since each unit may have a search path of its own.
    view: Option<(SearchPath, View)>,
    /// What the views before it have found.
    graph: Graph,
    /// Found when the first unit imports a module.
    providers: Option<Providers>,
    /// For each file: the digest of its path and content, and the last round that reached it.
    marks: Vec<(u64, u32)>,
    rounds: u32,
}

impl<'a> Scanner<'a> {
    pub fn new(projects: &'a Projects) -> Self {
        let (view, graph, providers, marks, rounds) = Default::default();
        Self { projects, walk: Walk::new(projects.graph()), view, graph, providers, marks, rounds }
    }

    pub fn under(&mut self, search: &SearchPath) -> (&mut Walk<'a>, &mut View) {
        if self.view.as_ref().is_some_and(|(last, _)| last != search) {
            self.note_view();
            self.view = None;
        }
        let (_, view) = self.view.get_or_insert_with(|| (search.clone(), self.walk.view(search)));
        (&mut self.walk, view)
    }

    fn note_view(&mut self) {
        for (file, edges) in self.view.iter().flat_map(|(_, view)| view.edges()) {
            self.graph.add(file, edges.iter().map(|edge| edge.target));
        }
    }

    /// Of all that was followed so far.
    pub fn take_graph(&mut self) -> Graph {
        self.note_view();
        std::mem::take(&mut self.graph).with_nodes(self.walk.nodes().to_vec())
    }

    /// A unit's own file, and then those that its command includes ahead of it.
    pub fn starts(
        &mut self,
        search: &SearchPath,
        path: &Path,
        command: &CompileCommand,
    ) -> Option<Vec<FileId>> {
        let (walk, view) = self.under(search);
        let (main, forced) = (walk.file(command.name_of(path))?, walk.forced(view, command));
        self.graph.add(main, forced.iter().copied());
        Some([vec![main], forced].concat())
    }

    /// The digest of the paths and contents of all files that `starts` lead to. `visit` sees each of them.
    pub fn closure(
        &mut self,
        search: &SearchPath,
        starts: &[FileId],
        mut visit: impl FnMut(&Node),
    ) -> Digest {
        self.under(search);
        self.rounds += 1;
        let root = self.projects.root().unwrap_or(Path::new(""));
        let (mut sum, mut pending) = (0u64, starts.to_vec());
        while let (Some(file), Some((_, view))) = (pending.pop(), &mut self.view) {
            let unmarked = self.walk.nodes().get(self.marks.len()..).unwrap_or_default();
            self.marks.extend(unmarked.iter().map(|node| match node {
                Node::File { path, source, .. } => {
                    (Digest::of(&(path.strip_prefix(root).unwrap_or(path).as_os_str(), source.content)).0, 0)
                }
                Node::Unfound { name } => (Digest::of(name).0, 0),
            }));
            if let Some((digest, round)) =
                self.marks.get_mut(file.0 as usize).filter(|it| it.1 != self.rounds)
            {
                (sum, *round) = (sum.wrapping_add(*digest), self.rounds);
                self.walk.node(file).into_iter().for_each(&mut visit);
                pending.extend(self.walk.edges(view, file).iter().map(|edge| edge.target));
            }
        }
        Digest(sum)
    }

    /// Equal for two commands of a file that leave it the same active code, as far as the text tells.
    pub fn configuration(&mut self, ProjectUnit { path, command, .. }: &ProjectUnit) -> Option<Digest> {
        let search = SearchPath::of(command);
        let starts = self.starts(&search, path, command)?;
        let own = self.walk.source(*starts.first()?)?.clone();
        let (mut settings, mut tested) = (macro_settings(command), FxHashSet::default());
        let note_tests = |node: &Node| {
            if let Node::File { source, .. } = node {
                tested.extend(source.tested.iter().copied());
            }
        };
        let headers =
            (!own.tested.is_empty()).then(|| (self.closure(&search, &starts, note_tests), target(command)));
        settings.retain(|(name, _)| tested.contains(name) || own.words.may_hold(*name));
        Some(Digest::of(&(headers, settings, command.language)))
    }

    /// What a unit says about modules, and the interfaces that it imports at any depth. With each of those
    /// comes whether a database lists it.
    pub fn modules(&mut self, main: FileId) -> (Declarations, BTreeMap<PathBuf, bool>) {
        let own = self.walk.source(main).map(|source| Declarations::of(&source.modules)).unwrap_or_default();
        let (mut interfaces, mut pending) = (BTreeMap::new(), own.imports.clone());
        let projects = self.projects;
        while let (Some(name), Some(importer)) = (pending.pop(), self.walk.path(main)) {
            let providers = self.providers.get_or_insert_with(|| Providers::scan(projects, importer));
            if let Some(provider) = providers.find(&name, importer)
                && interfaces.insert(provider.path.clone(), provider.command.is_some()).is_none()
                && let Some(source) = projects.graph().source(&provider.path)
            {
                pending.extend(Declarations::of(&source.modules).imports);
            }
        }
        (own, interfaces)
    }
}
