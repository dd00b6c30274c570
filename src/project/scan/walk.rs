//! Follows includes from file to file. A walk looks at each file once, so it sees one state of the disk.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use cofferd_worker::protocol::input::CompileCommand;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Form, IncludeGraph, Source};
use crate::project::paths::Resolver;

/// A file of one [`Walk`]. They count up from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

#[derive(Clone, Debug)]
pub enum Node {
    File {
        /// Absolute, with symbolic links resolved.
        path: Arc<Path>,
        /// The link to it that this node stands for. Quoted includes are looked for beside that.
        link: Option<Arc<Path>>,
        source: Arc<Source>,
    },
    /// A header in none of the command's folders: one of the system's, or a missing one.
    Unfound { name: Box<str> },
}

impl Node {
    pub fn path(&self) -> Option<&Path> {
        if let Node::File { path, .. } = self { Some(path) } else { None }
    }

    /// The path by which the compiler knows it.
    pub fn name(&self) -> Option<&Path> {
        if let Node::File { path, link, .. } = self { Some(link.as_ref().unwrap_or(path)) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: FileId,
    /// The place of its directive in [`Source::includes`].
    pub include: usize,
    pub offset: u32,
    pub is_leading: bool,
    /// Whether the target is unfound, or in a system folder.
    pub is_system: bool,
}

/// The folders in which a command looks for headers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SearchPath {
    quoted: Vec<PathBuf>,
    /// Each with whether it is a system folder.
    angled: Vec<(PathBuf, bool)>,
}

impl SearchPath {
    pub fn of(command: &CompileCommand) -> Self {
        let folders = |flag| command.values_of(flag).map(|folder| command.directory.join(folder));
        let system = ["-isystem", "-idirafter"].into_iter().flat_map(folders);
        Self {
            quoted: folders("-iquote").collect(),
            angled: folders("-I").map(|it| (it, false)).chain(system.map(|it| (it, true))).collect(),
        }
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.quoted.iter().chain(self.angled.iter().map(|(folder, _)| folder)).map(PathBuf::as_path)
    }
}

struct Folder {
    path: PathBuf,
    is_system: bool,
    /// Spares a system call for each header that is not here.
    entries: Rc<FxHashSet<OsString>>,
}

/// The include graph under one search path.
pub struct View {
    /// The quoted ones first.
    folders: Vec<Folder>,
    first_angled: usize,
    edges: FxHashMap<FileId, Rc<[Edge]>>,
}

impl View {
    /// Those that were asked for so far.
    pub fn edges(&self) -> impl Iterator<Item = (FileId, &[Edge])> {
        self.edges.iter().map(|(&file, edges)| (file, &**edges))
    }
}

pub struct Walk<'g> {
    graph: &'g IncludeGraph,
    nodes: Vec<Node>,
    /// By every spelling that was tried.
    files: FxHashMap<OsString, Option<FileId>>,
    resolver: Resolver,
    unfound: FxHashMap<Box<str>, FileId>,
    listings: FxHashMap<PathBuf, Rc<FxHashSet<OsString>>>,
}

impl<'g> Walk<'g> {
    pub fn new(graph: &'g IncludeGraph) -> Self {
        Self {
            graph,
            nodes: Vec::new(),
            files: FxHashMap::default(),
            resolver: Resolver::default(),
            unfound: FxHashMap::default(),
            listings: FxHashMap::default(),
        }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn node(&self, file: FileId) -> Option<&Node> {
        self.nodes.get(file.0 as usize)
    }

    pub fn path(&self, file: FileId) -> Option<&Path> {
        self.node(file)?.path()
    }

    pub fn name(&self, file: FileId) -> Option<&Path> {
        self.node(file)?.name()
    }

    /// Each path that was tried and leads to a file through a link, with the file's real path.
    pub fn linked_spellings(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let found =
            self.files.iter().filter_map(|(tried, &file)| Some((Path::new(tried), self.path(file?)?)));
        found.filter(|(tried, real)| tried != real && !tried.iter().any(|part| part == ".."))
    }

    pub fn source(&self, file: FileId) -> Option<&Arc<Source>> {
        if let Node::File { source, .. } = self.node(file)? { Some(source) } else { None }
    }

    /// `None` if no file can be read there.
    pub fn file(&mut self, path: &Path) -> Option<FileId> {
        if let Some(&known) = self.files.get(path.as_os_str()) {
            return known;
        }
        let file = match path.is_file().then(|| self.resolver.with_folder_resolved(path)) {
            Some(name) if name.as_os_str() != path.as_os_str() => self.file(&name),
            Some(_) if path.is_symlink() => self.link(path),
            Some(real) => self
                .graph
                .source(&real)
                .map(|source| self.add(Node::File { path: real.into(), link: None, source })),
            None => None,
        };
        self.files.insert(path.into(), file);
        file
    }

    fn link(&mut self, link: &Path) -> Option<FileId> {
        let target = self.file(&link.canonicalize().ok()?)?;
        let Node::File { path, source, .. } = self.node(target)?.clone() else { return None };
        Some(self.add(Node::File { path, link: Some(link.into()), source }))
    }

    /// Takes `text` for the file at `path`. No edge may have been asked for yet.
    pub fn overlay(&mut self, path: &Path, text: &[u8]) -> FileId {
        let file = self.add(Node::File { path: path.into(), link: None, source: Arc::new(Source::of(text)) });
        self.files.insert(path.into(), Some(file));
        file
    }

    fn add(&mut self, node: Node) -> FileId {
        self.nodes.push(node);
        FileId(self.nodes.len() as u32 - 1)
    }

    pub fn view(&mut self, search: &SearchPath) -> View {
        let quoted = search.quoted.iter().map(|folder| (folder, false));
        let folders = quoted.chain(search.angled.iter().map(|(folder, is_system)| (folder, *is_system)));
        let folders = folders.map(|(path, is_system)| {
            let list = || std::fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.file_name());
            let entries = self.listings.entry(path.clone()).or_insert_with(|| Rc::new(list().collect()));
            Folder { path: path.clone(), is_system, entries: entries.clone() }
        });
        View { folders: folders.collect(), first_angled: search.quoted.len(), edges: FxHashMap::default() }
    }

    /// What a file includes, in order.
    pub fn edges(&mut self, view: &mut View, file: FileId) -> Rc<[Edge]> {
        if let Some(edges) = view.edges.get(&file) {
            return edges.clone();
        }
        let Some(Node::File { path, link, source }) = self.node(file).cloned() else { return Rc::default() };
        let name = link.unwrap_or(path);
        let edges = source.includes.iter().enumerate().map(|(index, include)| {
            let (target, is_system) = self.find(view, &name, &include.name, include.form);
            Edge { target, include: index, offset: include.offset, is_leading: include.is_leading, is_system }
        });
        let edges: Rc<[Edge]> = edges.collect();
        view.edges.insert(file, edges.clone());
        edges
    }

    /// The files that a command includes ahead of its unit.
    pub fn forced(&mut self, view: &View, command: &CompileCommand) -> Vec<FileId> {
        let includer = command.directory.join("-");
        let names = command.values_of("-imacros").chain(command.values_of("-include"));
        names.map(|name| self.find(view, &includer, name, Form::Quoted).0).collect()
    }

    /// What an include in `includer` leads to, and whether that is the system's.
    pub fn find(&mut self, view: &View, includer: &Path, name: &str, form: Form) -> (FileId, bool) {
        if (form == Form::Quoted || name.starts_with('/'))
            && let Some(sibling) = self.file(&includer.with_file_name(name))
        {
            return (sibling, false);
        }
        let first = Path::new(name).iter().next().unwrap_or_default();
        let skipped = if form == Form::Quoted { 0 } else { view.first_angled };
        let mut found = (view.folders.iter().skip(skipped))
            .filter(|folder| folder.entries.contains(first) || first == "." || first == "..")
            .filter_map(|folder| {
                let file = self.file(&folder.path.join(name))?;
                Some((file, folder.is_system, self.name(file).is_some_and(|name| name == includer)))
            });
        let found = if form == Form::Next {
            let all: Vec<_> = found.collect();
            all.get(all.iter().rposition(|&(.., is_includer)| is_includer).map_or(0, |own| own + 1)).copied()
        } else {
            found.next()
        };
        if let Some((file, is_system, _)) = found {
            return (file, is_system);
        }
        let file = self.unfound.get(name).copied().unwrap_or_else(|| {
            let file = self.add(Node::Unfound { name: name.into() });
            self.unfound.insert(name.into(), file);
            file
        });
        (file, true)
    }
}
