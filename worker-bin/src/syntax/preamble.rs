//! Finds a file's preamble, the directives before its first code, and splits the file there.
//!
//! The preamble becomes a header of its own, and the file is then parsed with a stand-in of the same length
//! in its place. Conditionals that are still open at the bound, such as an include guard, are closed in the
//! header and opened again in the stand-in. A module unit's `module;` stays in the file, and the directives after it
//! are its preamble.

use super::conditionals::{Branch, Conditionals};
use super::directives::{Directive, DirectiveKind};
use super::lexer::{Lexer, TokenKind, blank};
use crate::text::Span;

/// The length of the preamble: up to the last leading `#include`, and the `#endif`s that close around it.
pub fn bound(text: &[u8]) -> u32 {
    let (mut bound, mut conditionals, mut depth_at_bound) = (0, Conditionals::default(), 0);
    // A stack of pragmas does not outlive a precompiled header, so the bound is never inside one.
    let (mut pushes, mut is_extended) = (0u32, false);
    let start = fragment_opening(text).map_or(0, |opening| opening.end);
    for token in
        Lexer::new(text).filter(|token| token.kind != TokenKind::Comment && token.span.start >= start)
    {
        if token.kind != TokenKind::Directive {
            break;
        }
        let directive = Directive::at(text, token.span);
        let has_word = |wanted: &[u8]| directive.words().any(|word| word.of_bytes(text) == wanted);
        match directive.kind {
            DirectiveKind::Endif if conditionals.open().is_empty() => break,
            DirectiveKind::Pragma if !survives_precompiling(directive) => break,
            DirectiveKind::Pragma if has_word(b"push") => pushes += 1,
            DirectiveKind::Pragma if has_word(b"pop") => pushes = pushes.saturating_sub(1),
            DirectiveKind::Other if directive.keyword == b"line" => break,
            _ => _ = conditionals.step(directive),
        }
        let depth = conditionals.open().len();
        is_extended |= directive.kind == DirectiveKind::Include || depth < depth_at_bound;
        if is_extended && pushes == 0 {
            (bound, depth_at_bound, is_extended) = (token.span.end, depth, false);
        }
    }
    bound
}

/// The length of the longest preamble that ends before the include at `offset`.
pub fn bound_before(text: &str, offset: u32) -> u32 {
    let hash = Span::new(0, offset).of(text).rfind('#').unwrap_or_default();
    bound(&text.as_bytes()[..hash])
}

/// The `module;` that starts a global module fragment.
fn fragment_opening(text: &[u8]) -> Option<Span> {
    let mut tokens =
        Lexer::new(text).filter(|token| token.kind != TokenKind::Comment).map(|token| token.span);
    let keyword = tokens.next().filter(|first| first.of_bytes(text) == b"module")?;
    tokens.next().filter(|second| second.of_bytes(text) == b";").map(|semicolon| keyword.join(semicolon))
}

/// Whether a pragma's effect on the rest of the file is the same from inside a precompiled header.
fn survives_precompiling(pragma: Directive) -> bool {
    !matches!(pragma.first_word(), Some(b"push_macro" | b"pop_macro" | b"pack" | b"omp" | b"STDC"))
}

/// Whether the `new` preamble is the `old` one with more includes, or with more at its end.
pub fn only_adds(old: &str, new: &str) -> bool {
    let mut old_directives = Directive::all(old.as_bytes()).map(|it| it.span.of(old)).peekable();
    let is_old_or_added = |directive: Directive| {
        old_directives.next_if_eq(&directive.span.of(new)).is_some()
            || directive.kind == DirectiveKind::Include
            || old_directives.peek().is_none()
    };
    Directive::all(new.as_bytes()).all(is_old_or_added) && old_directives.next().is_none()
}

pub struct Split<'a> {
    text: &'a [u8],
    /// The branches that are open at its end.
    open: Vec<Branch<'a>>,
    guard: Option<(&'a [u8], Span)>,
}

impl<'a> Split<'a> {
    pub fn new(preamble: &'a [u8]) -> Self {
        let (mut conditionals, mut guard) = (Conditionals::default(), None);
        for directive in Directive::all(preamble) {
            conditionals.step(directive);
            match (directive.kind, conditionals.open()) {
                (_, []) => guard = None,
                (DirectiveKind::Define, [only]) if only.is_first() => {
                    let name = only.opening.guard_name().filter(|&name| directive.first_word() == Some(name));
                    guard = guard.or(name.map(|name| (name, directive.span)));
                }
                _ => {}
            }
        }
        Self { text: preamble, open: conditionals.open().to_vec(), guard }
    }

    /// The text to precompile.
    pub fn header(&self) -> Vec<u8> {
        let mut header = [self.text, b"\n"].concat();
        fragment_opening(self.text).into_iter().for_each(|opening| blank(&mut header, opening));
        header.extend(b"#endif\n".repeat(self.open.len()));
        if let Some((name, _)) = self.guard {
            // The file defines its guard again itself, so that it still guards against being included back.
            header.extend([b"#undef ", name, b"\n"].concat());
        }
        header
    }

    /// What takes the preamble's place in the file. `skipped` are the ranges that Clang skipped in the header.
    pub fn stand_in(&self, skipped: &[Span]) -> Vec<u8> {
        let mut stand_in = self.text.to_vec();
        blank(&mut stand_in, Span::from(0..self.text.len()));
        let mut write = |span: Span, text: &[u8]| {
            let room = &mut stand_in[span.range()];
            let length = text.len().min(room.len());
            room[..length].copy_from_slice(&text[..length]);
        };
        let mut kept: Vec<_> =
            Directive::all(self.text).filter(|it| it.is_pragma_once()).map(|it| it.span).collect();
        kept.extend(fragment_opening(self.text));
        let mut open = &self.open[..];
        if let (Some((_, definition)), [guard, inner @ ..]) = (self.guard, open) {
            kept.extend([guard.opening.span, definition]);
            open = inner;
        }
        for Branch { opening, start: branch, .. } in open {
            let skipping = skipped.iter().find(|span| span.contains(branch.span.end + 1));
            let condition = |holds| if holds { "1" } else { "0" };
            // The same branch must be live, and a later one only if none has been so far.
            if opening.span == branch.span {
                write(opening.span, format!("#if {}", condition(skipping.is_none())).as_bytes());
            } else {
                let was_taken = skipping.is_some_and(|span| span.start > opening.span.start);
                write(opening.span, format!("#if {}", condition(was_taken)).as_bytes());
                let elif = format!("#elif {}", condition(skipping.is_none()));
                write(branch.span, if branch.keyword == b"else" { b"#else" } else { elif.as_bytes() });
            }
        }
        kept.into_iter().for_each(|span| write(span, span.of_bytes(self.text)));
        stand_in
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn preamble(text: &str) -> &str {
        &text[..bound(text.as_bytes()) as usize]
    }

    #[test]
    fn ends_with_the_last_leading_include() {
        assert_eq!(
            preamble("// a\n#include <a>\n#define B\n/// Doc.\nint b;\n#include <c>"),
            "// a\n#include <a>"
        );
        assert_eq!(preamble("#define A\nint a;"), "");
    }

    #[test]
    fn takes_in_the_endifs_around_it() {
        assert_eq!(
            preamble("#if A\n#include <a>\n#else\n#endif\n#if B\n#endif\n"),
            "#if A\n#include <a>\n#else\n#endif"
        );
    }

    #[test]
    fn never_ends_between_a_push_and_its_pop() {
        let pushed = "#include <a>\n#pragma GCC diagnostic push\n#include <b>\n";
        assert_eq!(preamble(&format!("{pushed}int c;")), "#include <a>");
        let popped = format!("{pushed}#pragma GCC diagnostic pop");
        assert_eq!(preamble(&popped), popped);
    }

    #[test]
    fn a_preamble_stands_in_only_for_one_that_adds_to_it() {
        let old = "#define A\n#include <a>";
        assert!(only_adds(old, "// b\n#include <b>\n#define A\n#include <a>\n#define C\n#include <c>"));
        for new in ["#include <a>", "#define A\n#include <b>", "#define A\n#define B\n#include <a>"] {
            assert!(!only_adds(old, new), "{new}");
        }
    }

    #[test]
    fn a_guard_stays_in_the_file() {
        let split = Split::new(b"#ifndef A\n#define A\n#include <a>");
        assert_eq!(split.header(), b"#ifndef A\n#define A\n#include <a>\n#endif\n#undef A\n");
        assert_eq!(split.stand_in(&[]), b"#ifndef A\n#define A\n            ");
    }

    #[test]
    fn a_global_module_fragment_is_a_preamble() {
        let directives = preamble("module;\n#include <a>\nexport module m;\n");
        let split = Split::new(directives.as_bytes());
        assert_eq!(split.header(), b"       \n#include <a>\n");
        assert_eq!(split.stand_in(&[]), b"module;\n            ");
        assert_eq!(preamble("module m;\n#include <a>"), "");
    }

    #[test]
    fn an_open_conditional_keeps_its_outcome() {
        let split = Split::new(b"#ifdef A\n#include <a>");
        assert_eq!(split.stand_in(&[]), b"#if 1   \n            ");
        assert_eq!(split.stand_in(&[Span::new(0, 28)]), b"#if 0   \n            ");
    }
}
