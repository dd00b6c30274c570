//! The source file that goes with a header. It is not parsed, so it is read by its tokens.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::selection::Selection;
use super::{ast, code};
use crate::clang::Cursor;
use crate::syntax::conditionals::Conditionals;
use crate::syntax::directives::Directive;
use crate::syntax::file_kinds::source_extensions;
use crate::syntax::lexer::word_at;
use crate::syntax::scopes::Block;
use crate::syntax::tree::{Node, Tree};
use crate::text::Language;

pub struct SourceFile {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// The folders where a header's source usually is: its own, and the `src` beside its `include`.
fn folders(header: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = header.parent().map(Path::to_owned).into_iter().collect();
    let is_include = |folder: &&Path| folder.ends_with("include") || folder.ends_with("inc");
    if let Some(include) = header.ancestors().find(is_include)
        && let Some(below) = header.parent().and_then(|folder| folder.strip_prefix(include).ok())
    {
        for root in ["src", "source", "lib"].map(|name| include.with_file_name(name)) {
            folders.extend([root.join(below), root.join(below.iter().skip(1).collect::<PathBuf>()), root]);
        }
    }
    folders.dedup();
    folders
}

/// The names of the namespaces that are open after a brace. `None` if anything else is.
fn namespace_path(brace: Node<'_>) -> Option<Vec<&str>> {
    let open: Vec<_> = [brace].into_iter().chain(brace.ancestors()).collect();
    open.iter().rev().try_fold(Vec::new(), |outer, it| match it.block() {
        Block::Namespace(names) if !names.is_empty() => Some([outer, names].concat()),
        _ => None,
    })
}

impl SourceFile {
    /// A source file with the header's stem that includes it.
    pub fn of(selection: &Selection) -> Option<Self> {
        let header = selection.file.input.command.name_of(selection.file.path());
        let buffers = &selection.setting.buffers;
        let fits = |language: Language| {
            if selection.file.is_cxx() { language.is_cxx() } else { language == Language::C }
        };
        let names: Vec<_> = source_extensions()
            .filter(|&(_, language)| fits(language))
            .filter_map(|(it, _)| Some(header.with_extension(it).file_name()?.to_owned()))
            .collect();
        let usual =
            folders(header).into_iter().flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        let open = selection
            .setting
            .same_stem
            .iter()
            .filter(|path| names.iter().any(|name| path.ends_with(name)))
            .cloned();
        usual.chain(open).find_map(|path| {
            let path = path.canonicalize().unwrap_or(path);
            let text = match buffers.iter().find(|buffer| buffer.path == path) {
                Some(buffer) => buffer.text.clone(),
                None => std::fs::read_to_string(&path).ok()?.trim_start_matches('\u{feff}').into(),
            };
            Some(Self { path, text }).filter(|source| source.includes(header))
        })
    }

    fn includes(&self, header: &Path) -> bool {
        Directive::all(self.text.as_bytes()).filter_map(Directive::header).any(|name| {
            header.ends_with(name.of(&self.text).trim_matches(['"', '<', '>']).trim_start_matches(['.', '/']))
        })
    }

    /// The end of the last block that is in the most of `namespaces`, and in how many it is.
    pub fn place_for(&self, selection: &Selection, namespaces: &[Cursor<'_>]) -> Option<(u32, usize)> {
        let text = &*self.text;
        // A macro may stand for a namespace's name.
        let is_named = |(name, namespace): (&&str, &Cursor)| {
            let written = namespace.location().expansion().map(|place| {
                let source = selection.file.contents(place.file);
                word_at(source, place.offset).of_bytes(source)
            });
            *name == namespace.spelling() || written == Some(name.as_bytes())
        };
        let tree = Some(Tree::of(text.as_bytes())).filter(Tree::is_balanced)?;
        let place = |brace: Node| {
            let (names, end) = (namespace_path(brace)?, brace.partner()?.span().start);
            let fits = names.len() <= namespaces.len() && names.iter().zip(namespaces).all(is_named);
            (fits && Conditionals::at(text.as_bytes(), end).open().is_empty()).then_some((end, names.len()))
        };
        let best =
            tree.nodes().filter(|it| it.is("{")).filter_map(place).max_by_key(|&(end, depth)| (depth, end));
        Some(best.unwrap_or((text.len() as u32, 0)))
    }
}

/// Whether `text` seems to define a function of this name and with such parameters.
pub fn seems_to_define(text: &str, function: Cursor<'_>) -> bool {
    let name = function.spelling();
    let class = function.semantic_parent().filter(|it| it.kind().is_record()).map(|it| it.spelling() + "::");
    let is_definition = |start: usize| {
        let is_qualified = text[..start].ends_with(class.as_deref().unwrap_or_default());
        let is_whole_word = word_at(text.as_bytes(), start as u32).start as usize >= start;
        let head = (is_qualified && is_whole_word)
            .then(|| Tree::of_head(text.as_bytes(), (start + name.len()) as u32))?;
        let list = head.first().filter(|it| it.is("("))?;
        let next = list.onwards().skip(1).find(|it| !it.is_word() && !it.is_any(&["&", "&&"]))?;
        let mut items = list.items()?;
        items.retain(|item| !matches!(item.of(text), "void" | "..."));
        let parameters = ast::parameters(function);
        let are_alike = items.len() == parameters.len()
            && items.iter().zip(parameters).all(|(item, parameter)| has_type_of(item.of(text), parameter));
        Some(next.is_any(&["{", ":", "=", "->", "("]) && are_alike)
    };
    memchr::memmem::find_iter(text.as_bytes(), &name).any(|start| is_definition(start) == Some(true))
}

/// Goes by the last word of the type, since the others may be qualified in another way.
fn has_type_of(written: &str, parameter: Cursor<'_>) -> bool {
    let ty = parameter.ty().map(|it| it.spelling()).unwrap_or_default();
    let words = code::pieces_from(&ty, 0).filter(|it| it.is_word() && !matches!(it.text, "const" | "int"));
    code::has_word(written, words.last().map_or("int", |it| it.text))
}
