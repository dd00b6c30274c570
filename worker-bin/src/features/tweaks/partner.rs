//! The source file that goes with a header. It is not parsed, so it is read by its tokens.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::code::{self, Piece};
use super::head::Head;
use super::selection::Selection;
use crate::clang::Cursor;
use crate::protocol::text::Span;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, TokenKind, word_at};

const CXX_EXTENSIONS: [&str; 6] = ["cpp", "cc", "cxx", "c++", "mm", "cu"];

pub struct Partner {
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

impl Partner {
    /// A source file with the header's stem that includes it.
    pub fn of(selection: &Selection) -> Option<Self> {
        let header = selection.file.input.command.name_of(selection.file.path());
        let buffers = &selection.setting.buffers;
        let extensions: &[&str] = if selection.file.is_cxx() { &CXX_EXTENSIONS } else { &["c"] };
        let names: Vec<_> = extensions
            .iter()
            .filter_map(|it| Some(header.with_extension(it).file_name()?.to_owned()))
            .collect();
        let usual =
            folders(header).into_iter().flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        let open = selection
            .setting
            .namesakes
            .iter()
            .filter(|path| names.iter().any(|name| path.ends_with(name)))
            .cloned();
        usual.chain(open).find_map(|path| {
            let path = path.canonicalize().unwrap_or(path);
            let text = match buffers.iter().find(|buffer| buffer.path == path) {
                Some(buffer) => buffer.text.clone(),
                None => std::fs::read_to_string(&path).ok()?.trim_start_matches('\u{feff}').into(),
            };
            Some(Self { path, text }).filter(|partner| partner.includes(header))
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
        let (mut open, mut statement, mut conditions) = (Vec::<Vec<&str>>::new(), Vec::new(), 0);
        let mut best = (text.len() as u32, 0);
        for token in Lexer::new(text.as_bytes()) {
            match (token.kind, token.span.of(text)) {
                (TokenKind::Directive, _) => match Directive::at(text.as_bytes(), token.span).kind {
                    DirectiveKind::If => conditions += 1,
                    DirectiveKind::Endif => conditions -= 1,
                    _ => {}
                },
                (_, "{") => {
                    let keyword = statement.iter().position(|&word| word == "namespace");
                    let names =
                        keyword.map(|index| statement.split_off(index + 1)).filter(|names| !names.is_empty());
                    open.push(names.unwrap_or_else(|| vec![""]));
                    statement.clear();
                }
                (_, "}") => {
                    let depth = open.iter().map(Vec::len).sum();
                    let fits = (best.1..=namespaces.len()).contains(&depth) && conditions == 0;
                    if fits && open.iter().flatten().zip(namespaces).all(is_named) {
                        best = (token.span.start, depth);
                    }
                    open.pop()?;
                    statement.clear();
                }
                (_, ";") => statement.clear(),
                (TokenKind::Word, word) => statement.push(word),
                _ => {}
            }
        }
        open.is_empty().then_some(best)
    }

    /// Whether it seems to define a function of this name with as many parameters.
    pub fn defines(&self, head: &Head) -> bool {
        let (text, class) = (&*self.text, head.class().map(Cursor::spelling));
        let mut name: Vec<&str> = class.iter().flat_map(|class| [class.as_str(), "::"]).collect();
        name.extend(code::pieces(head.text, head.name).map(|piece| piece.text));
        let count = |text: &str, list: Span| {
            let inside = Span::new(list.start + 1, list.end - 1);
            if inside.of(text).trim() == "void" { 0 } else { code::count_items(text, inside) }
        };
        let is_definition = |mention: Span| {
            let mut rest = code::pieces_from(text, mention.start);
            super::require(name.iter().all(|&word| rest.next().is_some_and(|piece| piece.text == word)))?;
            let list =
                rest.next().filter(|piece| piece.text == "(")?.span.join(code::closer(&mut rest)?.span);
            let next: Piece = rest.find(|piece| !piece.is_word() && !matches!(piece.text, "&" | "&&"))?;
            let starts_body = matches!(next.text, "{" | ":" | "=" | "->" | "(");
            super::require(starts_body && count(text, list) == count(head.text, head.parameters))
        };
        name.first()
            .is_some_and(|first| code::mentions(text, first).any(|mention| is_definition(mention).is_some()))
    }
}
