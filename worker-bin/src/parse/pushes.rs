//! Finds the includes that leave a pragma's push open, as the first of a pair of "begin" and "end" headers does.
//!
//! A precompiled header does not keep the stacks of such pragmas, so the pop that follows it would go wrong.
//! libclang does not show pragmas, so they are counted in the text. A push too many only makes a preamble shorter.

use std::ops::AddAssign;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::clang::{File, Inclusion, Place, Unit};
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, Token, TokenKind, is_word_byte};
use crate::text::Span;

/// A text that spells none of these has no pragma that counts.
const MARKS: [&str; 5] = ["push_macro", "pop_macro", "diagnostic ", "visibility ", "clang attribute"];

/// How many more pushes there are than pops.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Balance {
    /// Of macros, visibility and attributes. The stack of `pack` is precompiled.
    meanings: i32,
    diagnostics: i32,
}

impl AddAssign for Balance {
    fn add_assign(&mut self, other: Self) {
        self.meanings += other.meanings;
        self.diagnostics += other.diagnostics;
    }
}

pub struct OpenPushes {
    /// The offset of the include from which on some push stays open.
    pub first: Option<u32>,
    /// Whether a guarded header leaves a push of diagnostics open. That is mostly an oversight that nothing pops.
    /// So the preamble is used anyway, unless [`misses_a_push`] holds for the parse over it.
    pub has_stray: bool,
}

/// Whether Clang met a pop of diagnostics that had no push.
pub fn misses_a_push(unit: &Unit) -> bool {
    unit.reports().any(|report| report.message().starts_with("pragma diagnostic pop could not pop"))
}

/// What the includes of `own` leave open.
pub fn left_open<'u>(unit: &'u Unit, own: Option<File<'u>>) -> OpenPushes {
    let inclusions = unit.inclusions();
    let mut counter = Counter { unit, macros: FxHashMap::default() };
    let mut seen = FxHashSet::default();
    for Inclusion { file, .. } in inclusions.iter().filter(|inclusion| seen.insert(inclusion.file)) {
        counter.learn_macros(*file);
    }
    let mut balances = FxHashMap::default();
    let (mut open, mut stray, mut first) = (0, 0, None);
    for Inclusion { file, stack } in &inclusions {
        // What a library includes for its own use, it also ends itself.
        let is_for_project = stack.first().is_none_or(|&place| !unit.location(place).is_in_system_header());
        if !is_for_project {
            continue;
        }
        let balance = *balances.entry(*file).or_insert_with(|| counter.of_file(*file));
        let Some(&Place { offset, .. }) = stack.last().filter(|place| Some(place.file) == own) else {
            continue;
        };
        if open <= 0 {
            first = Some(offset);
        }
        open += balance.meanings;
        *(if unit.is_guarded(*file) { &mut stray } else { &mut open }) += balance.diagnostics;
    }
    OpenPushes { first: first.filter(|_| open > 0), has_stray: stray > 0 }
}

struct Counter<'u> {
    unit: &'u Unit,
    /// The macros that push or pop when they are used.
    macros: FxHashMap<&'u [u8], Balance>,
}

impl<'u> Counter<'u> {
    /// The tokens of a file that the preprocessor did not skip. None if nothing in the file can count.
    fn active_tokens(&self, file: File<'u>, with_macros: bool) -> Vec<Token> {
        let text = self.unit.contents(file);
        let macros = self.macros.keys().copied().filter(|_| with_macros);
        if MARKS
            .iter()
            .map(|mark| mark.as_bytes())
            .chain(macros)
            .all(|mark| memmem::find(text, mark).is_none())
        {
            return Vec::new();
        }
        let skipped = self.unit.skipped(file);
        Lexer::new(text)
            .filter(|token| !skipped.iter().any(|lines| lines.contains(token.span.start)))
            .collect()
    }

    fn learn_macros(&mut self, file: File<'u>) {
        let text = self.unit.contents(file);
        let tokens = self.active_tokens(file, false).into_iter();
        let directives =
            tokens.filter(|it| it.kind == TokenKind::Directive).map(|it| Directive::at(text, it.span));
        for definition in directives.filter(|directive| directive.kind == DirectiveKind::Define) {
            let Some(name) = definition.words().next() else { continue };
            let balance = self.of_words(text, Span::new(name.end, definition.span.end));
            if balance != Balance::default() {
                self.macros.insert(name.of_bytes(text), balance);
            }
        }
    }

    fn of_file(&self, file: File<'u>) -> Balance {
        let text = self.unit.contents(file);
        let (mut balance, mut before) = (Balance::default(), [&b""[..]; 2]);
        for token in self.active_tokens(file, true) {
            let counts = match token.kind {
                TokenKind::Directive => Directive::at(text, token.span).kind == DirectiveKind::Pragma,
                TokenKind::Literal => before[0] == b"_Pragma",
                TokenKind::Word => true,
                _ => false,
            };
            if counts {
                balance += self.of_words(text, token.span);
            }
            before = [before[1], token.span.of_bytes(text)];
        }
        balance
    }

    /// Also reads the words inside strings, since that is how `_Pragma` is given them.
    fn of_words(&self, text: &[u8], span: Span) -> Balance {
        let tokens = Lexer::within(text, span).code().map(|token| token.span.of_bytes(text));
        let words =
            tokens.flat_map(|token| token.split(|&byte| !is_word_byte(byte))).filter(|it| !it.is_empty());
        let (mut balance, mut before) = (Balance::default(), [&b""[..]; 2]);
        for word in words {
            let step = if word.starts_with(b"push") { 1 } else { -1 };
            match (before, word) {
                ([_, b"diagnostic"], b"push" | b"pop") => balance.diagnostics += step,
                // A push of attributes may have a name, as in `attribute NAME.push`.
                ([_, b"visibility" | b"attribute"] | [b"attribute", _], b"push" | b"pop")
                | (_, b"push_macro" | b"pop_macro") => balance.meanings += step,
                _ => balance += self.macros.get(word).copied().unwrap_or_default(),
            }
            before = [before[1], word];
        }
        balance
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;

    /// The part of the main file that is precompiled.
    fn preamble(source: &str, flags: &[&str]) -> String {
        let fixture = Fixture::with_flags(source, flags);
        fixture.main().text[..fixture.parse().preamble.unwrap().bound() as usize].to_owned()
    }

    #[test]
    fn a_preamble_ends_only_before_a_push_that_stays_open() {
        let source = "//- main.c
#include \"begin.h\"\n#include \"end.h\"\n#include \"skipped.h\"\n#include \"begin.h\"\n#include \"skipped.h\"
//- begin.h\n#pragma push_macro(\"A\")
//- end.h\n_Pragma(\"pop_macro(\\\"A\\\")\")
//- skipped.h\n#if 0\n#pragma push_macro(\"B\")\n#endif\n";
        assert_eq!(preamble(source, &[]), "#include \"begin.h\"\n#include \"end.h\"\n#include \"skipped.h\"");
    }

    #[test]
    fn a_stray_push_of_diagnostics_costs_no_preamble() {
        let source = "//- main.c\n#include \"a.h\"\n//- a.h\n#pragma once\n#pragma GCC diagnostic push\n";
        assert_eq!(preamble(source, &[]), "#include \"a.h\"");
    }

    #[test]
    fn the_standard_libraries_leave_nothing_open() {
        let includes = ["algorithm", "cmath", "iostream", "limits", "memory", "string", "vector", "stdlib.h"]
            .map(|name| format!("#include <{name}>"))
            .join("\n");
        for library in ["-stdlib=libstdc++", "-stdlib=libc++"] {
            assert_eq!(preamble(&includes, &[library]), includes, "{library}");
        }
    }
}
