//! Writes `#include` directives: how to spell a header, and where to put it.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::protocol::input::CompileCommand;
use crate::protocol::text::{Edit, Span};
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{BYTE_ORDER_MARK, Lexer, TokenKind};

/// The folders in which a file's includes are looked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchPath {
    own_folder: PathBuf,
    project: Vec<PathBuf>,
    system: Vec<PathBuf>,
}

impl SearchPath {
    /// For the file at `includer`. This resolves the folders' symbolic links, so it reads the disk.
    pub fn new(command: &CompileCommand, includer: &Path) -> Self {
        let folders = |flags: &[&str]| {
            let named = flags.iter().flat_map(|flag| command.values_of(flag));
            named.filter_map(|folder| command.directory.join(folder).canonicalize().ok()).collect()
        };
        Self {
            own_folder: includer.parent().unwrap_or(includer).to_owned(),
            project: folders(&["-iquote", "-I"]),
            system: folders(&["-isystem", "-idirafter"]),
        }
    }

    /// The shortest spelling of the header at a resolved path, with its quotes or angle brackets.
    /// `None` if no folder leads to it.
    pub fn spell(&self, header: &Path) -> Option<String> {
        let shortest = |folders: &[PathBuf]| {
            let below = folders.iter().filter_map(|folder| header.strip_prefix(folder).ok()?.to_str());
            below.min_by_key(|name| name.len())
        };
        let spelled = match (shortest(&self.project), shortest(&self.system)) {
            (Some(name), system) if system.is_none_or(|other| name.len() < other.len()) => {
                format!("\"{name}\"")
            }
            (_, Some(name)) => format!("<{name}>"),
            _ => match header.strip_prefix(&self.own_folder) {
                Ok(name) => format!("\"{}\"", name.to_str()?),
                Err(_) => format!("<{}>", below_default_folder(header)?.to_str()?),
            },
        };
        // A directive has no way to escape these.
        (!spelled[1..spelled.len() - 1].contains(['"', '>', '\n', '\r'])).then_some(spelled)
    }
}

/// A header's path from the folder that a compiler searches without being told.
fn below_default_folder(header: &Path) -> Option<&Path> {
    let below =
        ["/usr/local/include", "/usr/include"].iter().find_map(|root| header.strip_prefix(root).ok())?;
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

/// The includes at the top of a file that no condition governs, and where the first would go.
#[derive(Clone, Debug, Default)]
pub struct IncludeBlock {
    /// Each header with its delimiters, and its whole lines.
    includes: Vec<(String, Span)>,
    start: u32,
    line_end: &'static str,
    /// The length of a text whose last line has no end.
    unterminated: Option<u32>,
}

impl IncludeBlock {
    pub fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let lines = |span: Span| {
            let start = memchr::memrchr(b'\n', &bytes[..span.start as usize]).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', &bytes[span.end as usize..]).map(|at| span.end as usize + at + 1);
            Span::from(start..end.unwrap_or(bytes.len()))
        };
        let top = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u32 } else { 0 };
        let is_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let mut block = Self {
            includes: Vec::new(),
            start: top,
            line_end: if is_crlf { "\r\n" } else { "\n" },
            unterminated: (text.len() as u32 > top && !text.ends_with('\n')).then_some(text.len() as u32),
        };
        let (mut depth, mut guard, mut seen_directive) = (0u32, None, false);
        let mut tokens = Lexer::new(bytes);
        while let Some(token) = tokens.next() {
            let mut line = lines(token.span);
            line.start = line.start.max(top);
            if token.kind == TokenKind::Comment {
                // A comment that stands apart from the code is the file's heading.
                let next = tokens.clone().next().filter(|next| next.kind != TokenKind::Directive);
                if !seen_directive && next.is_none_or(|next| lines(next.span).start > line.end) {
                    block.start = line.end;
                }
                continue;
            }
            if token.kind != TokenKind::Directive {
                // A module's includes go in its global fragment.
                if token.span.of(text) == "module" && tokens.next().is_some_and(|it| it.span.of(text) == ";")
                {
                    block.start = line.end;
                    continue;
                }
                break;
            }
            let directive = Directive::at(bytes, token.span);
            let opened_guard = guard.take();
            match directive.kind {
                DirectiveKind::If => {
                    guard = directive.guard_name().filter(|_| !seen_directive);
                    depth += 1;
                }
                DirectiveKind::Define
                    if opened_guard.is_some()
                        && opened_guard == directive.first_word()
                        && !closes_before_code(bytes, tokens.clone()) =>
                {
                    (depth, block.start) = (0, line.end);
                }
                DirectiveKind::Endif if depth == 0 => break,
                DirectiveKind::Endif => depth -= 1,
                DirectiveKind::Include if depth == 0 => {
                    block.includes.extend(directive.header().map(|name| (name.of(text).to_owned(), line)));
                }
                DirectiveKind::Pragma if directive.is_pragma_once() => block.start = line.end,
                _ => {}
            }
            seen_directive = true;
        }
        block
    }

    /// Whether `header` is included already, with either kind of delimiter.
    pub fn has(&self, header: &str) -> bool {
        self.includes.iter().any(|(name, _)| without_delimiters(name) == without_delimiters(header))
    }

    /// The edit that includes `header`, given with its delimiters, in order among those most like it.
    /// `None` if it is included already.
    pub fn insertion(&self, header: &str) -> Option<Edit> {
        if self.has(header) {
            return None;
        }
        let at = self.place_among_peers(header).unwrap_or(self.start);
        let lead = if self.unterminated == Some(at) { self.line_end } else { "" };
        Some(Edit { span: Span::at(at), text: format!("{lead}#include {header}{}", self.line_end) })
    }

    fn place_among_peers(&self, header: &str) -> Option<u32> {
        let likeness = |name: &str| {
            let has_suffix = |name: &str| name.contains('.');
            (name.get(..1) == header.get(..1), has_suffix(name) == has_suffix(header))
        };
        let paragraphs = self.includes.chunk_by(|(_, above), (_, below)| above.end == below.start);
        // Of equals the last wins, since a source file's own header stands alone at the top.
        let paragraph = paragraphs.max_by_key(|lines| lines.iter().map(|(name, _)| likeness(name)).max())?;
        let mut peers = paragraph.iter().filter(|(name, _)| likeness(name).0);
        let is_leading = |line: &Span| {
            self.includes.first().is_some_and(|(name, first)| first == line && name.starts_with('"'))
        };
        let later = peers.clone().find(|(name, line)| name.as_str() > header && !is_leading(line));
        let last = peers.next_back().or(self.includes.last());
        later.map(|(_, line)| line.start).or(last.map(|(_, line)| line.end))
    }
}

/// Whether the conditional that `tokens` are in ends at once, as around a default value for a macro.
fn closes_before_code(text: &[u8], mut tokens: Lexer) -> bool {
    let next = tokens.find(|token| token.kind != TokenKind::Comment);
    next.is_some_and(|token| {
        token.kind == TokenKind::Directive && Directive::at(text, token.span).kind == DirectiveKind::Endif
    }) && tokens.any(|token| token.kind != TokenKind::Comment)
}

fn without_delimiters(header: &str) -> &str {
    header.trim_matches(['"', '<', '>'])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Marked;

    fn assert_goes_at_caret(header: &str, source: &str) {
        let marked = Marked::new(source);
        assert_eq!(IncludeBlock::of(&marked.text).insertion(header).unwrap().span, marked.at(), "{source}");
    }

    #[test]
    fn a_header_goes_in_order_among_its_like() {
        assert_goes_at_caret(
            "<map>",
            "#include \"a.h\"\n\n#include <list>\n$0#include <set>\n\n#include \"b.h\"\n",
        );
        assert_goes_at_caret("\"b.h\"", "#include \"z.h\"\n\n#include <list>\n\n#include \"a.h\"\n$0int x;");
        assert_goes_at_caret("\"a.h\"", "#include \"z.h\"\n$0#include \"b.h\"\n");
        assert_goes_at_caret("<set>", "#include <list>\n$0#if A\n#include <map>\n#endif\n");
    }

    #[test]
    fn the_first_goes_below_the_heading_and_the_guard() {
        assert_goes_at_caret("<map>", "// Licence\n// text.\n$0\n/// Doc.\nint x;");
        assert_goes_at_caret("<map>", "// A.\n#ifndef A\n#define A\n$0int x;\n#endif\n");
        assert_goes_at_caret("<map>", "$0#ifndef A\n#define A 1\n#endif\nint x;");
        assert_goes_at_caret("<map>", "#pragma once\n$0int x;");
        assert_goes_at_caret("<map>", "\u{feff}$0int x;");
        assert_goes_at_caret("<map>", "module;\n$0export module m;");
    }

    #[test]
    fn line_ends_follow_the_file() {
        let added = |text| IncludeBlock::of(text).insertion("<b>").map(|edit| edit.text);
        assert_eq!(added("#include <a>\r\n").unwrap(), "#include <b>\r\n");
        assert_eq!(added("#include <a>").unwrap(), "\n#include <b>\n");
        assert_eq!(added("#include \"b\"\n"), None);
    }

    #[test]
    fn the_shortest_spelling_wins() {
        let search = SearchPath {
            own_folder: "/p/src/x".into(),
            project: vec!["/p".into(), "/p/include".into()],
            system: vec!["/p/third/include".into()],
        };
        let spell = |path: &str| search.spell(Path::new(path));
        assert_eq!(spell("/p/include/p/a.h").unwrap(), "\"p/a.h\"");
        assert_eq!(spell("/p/src/x/b.h").unwrap(), "\"src/x/b.h\"");
        assert_eq!(spell("/p/third/include/c.h").unwrap(), "<c.h>");
        assert_eq!(spell("/usr/include/x86_64-linux-gnu/sys/stat.h").unwrap(), "<sys/stat.h>");
        assert_eq!(spell("/elsewhere/d.h"), None);
    }
}
