//! The layers that exist, and which of them a file may be parsed over.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::jobs::index::Word;
use cofferd_worker::jobs::index::layer::Record;
use cofferd_worker::protocol::index::{file_key, is_standard_header};
use cofferd_worker::protocol::input::{CompileCommand, Digest, Overlay};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::commands::layer_key;
use crate::project::scan::{FileId, Form, IncludeGraph, Node, SearchPath, View, Walk};

/// What parsing a header of the system's is taken to cost, in bytes of the project's own.
const CXX_LIBRARY_WEIGHT: u64 = 120_000;
const C_LIBRARY_WEIGHT: u64 = 20_000;

/// The headers of a layer and of those under it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LayerContents {
    /// By [`layer_key`].
    pub command: Digest,
    pub headers: Vec<HeaderKey>,
    pub weight: u64,
    /// One more than its parent's.
    pub depth: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltLayer {
    pub record: PathBuf,
    pub contents: LayerContents,
}

impl LayerContents {
    /// Whether each of `headers` that it holds has the same setting here.
    pub fn has_settings_of(&self, headers: &[Header]) -> bool {
        let settings: FxHashMap<_, _> = headers.iter().map(|it| (it.key.file, it.key.setting)).collect();
        self.headers.iter().all(|own| settings.get(&own.file).is_none_or(|&setting| setting == own.setting))
    }
}

/// Equal for the headers that may be one in a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HeaderKey {
    pub file: Digest,
    /// A digest of the command's macros that it seems to depend on.
    pub setting: u16,
    /// Whether it is a standard header, which a unit need not include.
    pub is_standard: bool,
}

/// A header that a file is sure to include ahead of its code, and that may therefore go into a layer.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub file: FileId,
    pub key: HeaderKey,
    pub weight: u64,
    /// The file that first includes it, and the place of that among its includes.
    pub includer: (FileId, usize),
    /// Where the unit's include that leads to it starts. Zero if its command forces that.
    pub offset: u32,
    pub is_system: bool,
}

impl Header {
    /// In the preprocessor's order. What the system's headers include in turn is left out.
    /// `starts` are the unit's own file, and then those that its command forces.
    pub fn all_of(walk: &mut Walk, view: &mut View, starts: &[FileId]) -> Vec<Header> {
        let (mut headers, mut seen, mut offset) =
            (Vec::new(), FxHashSet::from_iter(starts.iter().copied()), 0);
        let in_reverse = starts.iter().take(1).chain(starts.iter().skip(1).rev());
        let mut stack: Vec<_> = in_reverse.map(|&file| (file, walk.edges(view, file), 0)).collect();
        while let Some((includer, edges, next)) = stack.last_mut() {
            let (includer, Some(&edge)) = (*includer, edges.get(*next)) else {
                stack.pop();
                continue;
            };
            *next += 1;
            if Some(&includer) == starts.first() {
                offset = edge.offset;
            }
            let Some(node) = walk.node(edge.target).filter(|_| edge.is_leading && seen.insert(edge.target))
            else {
                continue;
            };
            let (key, name, size, is_guarded) = match node {
                Node::File { path, link, source } => {
                    let name = link.as_ref().unwrap_or(path);
                    (file_key(name), &**name, source.size, source.is_guarded)
                }
                Node::Unfound { name } => (Digest::of(name), Path::new(&**name), 0, true),
            };
            let weight = match name.extension() {
                _ if !edge.is_system => size.into(),
                Some(extension) if extension == "h" => C_LIBRARY_WEIGHT.max(size.into()),
                _ => CXX_LIBRARY_WEIGHT,
            };
            if is_guarded {
                let (file, is_system) = (edge.target, edge.is_system);
                let (includer, is_standard) = (
                    (includer, edge.include),
                    is_system && name.parent() == Some(Path::new("")) && is_standard_header(name),
                );
                let key = HeaderKey { file: key, setting: 0, is_standard };
                headers.push(Header { file, key, weight, includer, offset, is_system });
            }
            if !edge.is_system {
                stack.push((edge.target, walk.edges(view, edge.target), 0));
            }
        }
        headers
    }

    /// An include that finds it from anywhere.
    pub fn directive(&self, walk: &Walk) -> Option<String> {
        let include = walk.source(self.includer.0)?.includes.get(self.includer.1)?;
        Some(if self.key.is_standard {
            // A standard header that this library lacks must not make the whole layer fail.
            format!("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", include.name)
        } else if self.is_system || include.form == Form::Angled {
            format!("#include <{}>\n", include.name)
        } else {
            format!("#include \"{}\"\n", walk.name(self.file)?.display())
        })
    }
}

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Layers(Arc<FxHashMap<Digest, Vec<Arc<BuiltLayer>>>>);

impl FromIterator<Arc<BuiltLayer>> for Layers {
    fn from_iter<I: IntoIterator<Item = Arc<BuiltLayer>>>(layers: I) -> Self {
        let mut by_command: FxHashMap<_, Vec<_>> = FxHashMap::default();
        layers
            .into_iter()
            .for_each(|layer| by_command.entry(layer.contents.command).or_default().push(layer));
        for layers in by_command.values_mut() {
            layers.sort_by(|a, b| (b.contents.weight, &b.record).cmp(&(a.contents.weight, &a.record)));
        }
        Self(Arc::new(by_command))
    }
}

impl Layers {
    /// Those that hold nothing but standard headers and some of `headers`, largest first.
    pub fn within(&self, command: Digest, headers: &[Header]) -> impl Iterator<Item = &Arc<BuiltLayer>> {
        let keys: FxHashSet<_> = headers.iter().map(|header| header.key.file).collect();
        let layers = self.0.get(&command).into_iter().flatten();
        let has_standard = headers.iter().any(|header| header.key.is_standard);
        let suits = move |key: &HeaderKey| key.is_standard && has_standard || keys.contains(&key.file);
        layers.filter(move |layer| layer.contents.headers.iter().all(&suits))
    }

    /// The image of the largest fresh layer that a buffer may be parsed over. It blocks.
    pub fn image_for(
        &self,
        graph: &IncludeGraph,
        file: &Overlay,
        command: &CompileCommand,
        unsaved: &[Overlay],
        libclang: &str,
    ) -> Option<PathBuf> {
        if !self.0.contains_key(&layer_key(command)) {
            return None;
        }
        let mut walk = Walk::new(graph);
        let mut buffers: Vec<_> =
            unsaved.iter().chain([file]).map(|it| walk.overlay(&it.path, it.text.as_bytes())).collect();
        buffers.extend(walk.file(command.name_of(&file.path)));
        let mut view = walk.view(&SearchPath::of(command));
        let starts = [vec![*buffers.last()?], walk.forced(&view, command)].concat();
        let headers = Header::all_of(&mut walk, &mut view, &starts);
        self.within(layer_key(command), &headers).find_map(|layer| {
            let chain = Record::verified_chain(&layer.record, Some(libclang))?;
            let holds = |path: &Path| chain.iter().any(|layer| layer.holds(path));
            let is_changed = |(name, is_string)| Record::any_depends_on(&chain, name, is_string);
            let fits = Record::all_serve(&chain, command)
                && !unsaved.iter().chain([file]).any(|buffer| holds(&buffer.path))
                && !early_macros(&mut walk, &mut view, &buffers, holds).into_iter().any(is_changed);
            chain.last().filter(|_| fits).map(|top| top.image.path.clone())
        })
    }
}

/// The macros that change outside a layer before the last of `buffers` includes one of its headers, each with
/// whether it is a string.
///
/// In `buffers`, every `#define` and `#undef` counts. In other headers only unconditional `#define`s do, since
/// portable code redefines much in branches for other platforms. A parse over a layer is only provisional.
fn early_macros(
    walk: &mut Walk,
    view: &mut View,
    buffers: &[FileId],
    holds: impl Fn(&Path) -> bool,
) -> Vec<(Word, bool)> {
    let (mut macros, mut early, mut seen) = (Vec::new(), 0, FxHashSet::default());
    // Each file, with how many of its includes and of its macros were passed.
    let mut stack = Vec::from_iter(buffers.last().map(|&main| (main, 0, 0)));
    while let Some((file, includes, passed)) = stack.pop() {
        seen.insert(file);
        let (edge, is_buffer) = (walk.edges(view, file).get(includes).copied(), buffers.contains(&file));
        let own = walk.source(file).and_then(|source| source.macros.get(passed..)).unwrap_or_default();
        let count = own.partition_point(|change| edge.is_none_or(|edge| change.offset < edge.offset));
        macros.extend(
            own.iter().take(count).filter(|it| is_buffer || it.is_sure).map(|it| (it.name, it.is_string)),
        );
        let Some(edge) = edge else { continue };
        stack.push((file, includes + 1, passed + count));
        let is_outside = !edge.is_system && walk.path(edge.target).is_some_and(|path| !holds(path));
        if !is_outside && seen.insert(edge.target) {
            early = macros.len();
        } else if !seen.contains(&edge.target) && (edge.is_leading || buffers.contains(&edge.target)) {
            stack.push((edge.target, 0, 0));
        }
    }
    macros.truncate(early);
    macros
}
