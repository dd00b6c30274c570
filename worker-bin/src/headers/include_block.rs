//! Adds `#include` directives: which a file has already, and where a new one goes.

use std::path::{Path, PathBuf};

use super::search_path::{SearchPath, without_delimiters};
use crate::protocol::analysis::Analysis;
use crate::syntax::conditionals::Conditionals;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{BYTE_ORDER_MARK, Lexer, TokenKind};
use crate::text::{Edit, Span};

/// The includes of a file, and where the first would go.
#[derive(Clone, Debug, Default)]
pub struct IncludeBlock {
    /// Those at the top that no condition governs: each header with its delimiters, and its whole lines.
    includes: Vec<(String, Span)>,
    /// The other headers that the file includes, with their delimiters.
    others: Vec<String>,
    /// The resolved paths of the headers that macros name.
    named_by_macros: Vec<PathBuf>,
    start: u32,
    /// The file starts with a module's declaration, so an include needs a `module;` before it.
    lacks_fragment: bool,
    line_end: &'static str,
    /// The length of a text whose last line has no end.
    unterminated: Option<u32>,
}

impl IncludeBlock {
    /// For code at `offset`. `analysis` is what a parse has told of the text, which may be nothing yet.
    pub fn of(text: &str, analysis: &Analysis, offset: u32) -> Self {
        let mut block = Self::at_top(text, &analysis.inactive);
        for include in analysis.includes.iter().filter(|include| include.span.end <= offset) {
            match include.span.of(text) {
                "" => {}
                name if name.starts_with(['"', '<']) => block.others.push(name.to_owned()),
                _ => block.named_by_macros.extend(include.target.clone()),
            }
        }
        block.others.retain(|name| block.includes.iter().all(|(known, _)| known != name));
        block
    }

    fn at_top(text: &str, inactive: &[Span]) -> Self {
        let bytes = text.as_bytes();
        let lines = |span: Span| {
            let start = memchr::memrchr(b'\n', &bytes[..span.start as usize]).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', &bytes[span.end as usize..]).map(|at| span.end as usize + at + 1);
            Span::from(start..end.unwrap_or(bytes.len()))
        };
        let top = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u32 } else { 0 };
        let is_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let mut block = Self {
            start: top,
            line_end: if is_crlf { "\r\n" } else { "\n" },
            unterminated: (text.len() as u32 > top && !text.ends_with('\n')).then_some(text.len() as u32),
            ..Self::default()
        };
        let (mut conditionals, mut is_guarded, mut seen_directive) = (Conditionals::default(), false, false);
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
                let mut words = [token].into_iter().chain(tokens.clone().code()).map(|it| it.span.of(text));
                match [words.next(), words.next(), words.next()].map(Option::unwrap_or_default) {
                    ["module", ";", _] => {
                        (block.start, seen_directive) = (line.end, true);
                        tokens.next();
                        continue;
                    }
                    ["export", "module", _] | ["module", _, ";" | "." | ":"] => {
                        block.lacks_fragment = !seen_directive
                    }
                    _ => {}
                }
                break;
            }
            let directive = Directive::at(bytes, token.span);
            let was_conditional = conditionals.is_conditional();
            let ended = conditionals.step(directive);
            let opens_guard = was_conditional && !conditionals.is_conditional();
            match directive.kind {
                DirectiveKind::Define if opens_guard && !closes_before_code(bytes, tokens.clone()) => {
                    (is_guarded, block.start) = (true, line.end);
                }
                DirectiveKind::Endif if ended.is_none_or(|it| it.is_guard && is_guarded) => break,
                DirectiveKind::Include if !was_conditional => {
                    block.includes.extend(directive.header().map(|name| (name.of(text).to_owned(), line)));
                }
                DirectiveKind::Include if !inactive.iter().any(|lines| lines.contains(token.span.start)) => {
                    block.others.extend(directive.header().map(|name| name.of(text).to_owned()));
                }
                DirectiveKind::Pragma if directive.is_pragma_once() => block.start = line.end,
                _ => {}
            }
            seen_directive = true;
        }
        block
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.includes.iter().map(|(name, _)| name).chain(&self.others).map(String::as_str)
    }

    /// Whether the header at a resolved path is included already, under any spelling.
    pub fn has_file(&self, header: &Path, search: &SearchPath) -> bool {
        let has_same_name =
            |name: &&str| Path::new(without_delimiters(name)).file_name() == header.file_name();
        self.names().filter(has_same_name).any(|name| search.leads_to(name, header))
            || self.named_by_macros.iter().any(|path| path == header)
    }

    /// Whether a header that is named after a class is included, as `<QtCore/QString>` is.
    pub fn has_header_named(&self, class: &str) -> bool {
        self.names().any(|name| without_delimiters(name).rsplit('/').next() == Some(class))
    }

    /// Whether `header` is included already, with either kind of delimiter.
    pub fn has(&self, header: &str) -> bool {
        self.names().any(|name| without_delimiters(name) == without_delimiters(header))
    }

    /// The edit that includes `header`, given with its delimiters, in order among those most like it.
    /// `None` if it is included already.
    pub fn insertion(&self, header: &str) -> Option<Edit> {
        if self.has(header) {
            return None;
        }
        let at = self.place_among_peers(header).unwrap_or(self.start);
        let lead = if self.unterminated == Some(at) { self.line_end } else { "" };
        let fragment = if self.lacks_fragment { format!("module;{}", self.line_end) } else { String::new() };
        Some(Edit { span: Span::at(at), text: format!("{lead}{fragment}#include {header}{}", self.line_end) })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Marked;

    fn block(text: &str) -> IncludeBlock {
        IncludeBlock::of(text, &Analysis::default(), u32::MAX)
    }

    fn assert_goes_at_caret(header: &str, source: &str) {
        let marked = Marked::new(source);
        assert_eq!(block(&marked.text).insertion(header).unwrap().span, marked.at(), "{source}");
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
    fn a_module_without_a_global_fragment_gets_one() {
        let added = |text| block(text).insertion("<b>").unwrap().text;
        assert_eq!(added("// Bags.\n\nexport module bag;"), "module;\n#include <b>\n");
        assert_eq!(added("module bag.impl;"), "module;\n#include <b>\n");
        assert_eq!(added("module;\nexport module bag;"), "#include <b>\n");
    }

    #[test]
    fn line_ends_follow_the_file() {
        let added = |text| block(text).insertion("<b>").map(|edit| edit.text);
        assert_eq!(added("#include <a>\r\n").unwrap(), "#include <b>\r\n");
        assert_eq!(added("#include <a>").unwrap(), "\n#include <b>\n");
        assert_eq!(added("#include \"b\"\n"), None);
    }

    #[test]
    fn a_conditional_include_counts_unless_its_branch_is_known_to_be_skipped() {
        let marked = Marked::new("#if A\n«#include <a>»\n#endif\n");
        let skipped = Analysis { inactive: marked.spans.clone(), ..Analysis::default() };
        assert!(block(&marked.text).has("<a>"));
        assert!(!IncludeBlock::of(&marked.text, &skipped, u32::MAX).has("<a>"));
    }
}
