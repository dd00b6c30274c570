//! Blanks the statements before a completion that cannot change its result.
//!
//! Most of a completion's time goes into loading and instantiating what the function's earlier statements use.
//! Only those matter that declare a name to offer, or one that the statement being written depends on.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::protocol::text::Span;
use crate::syntax::focus::blank;
use crate::syntax::lexer::{Lexer, Token, TokenKind};

const CONTROLS: [&str; 7] = ["if", "for", "while", "do", "switch", "try", "{"];
const JUMPS: [&str; 8] = ["return", "co_return", "break", "continue", "goto", "throw", "delete", "assert"];
/// These bring in names that are not where a variable's would be.
const DEFINERS: [&str; 7] = ["using", "namespace", "typedef", "struct", "class", "union", "enum"];

/// `code` runs from just inside a function's brace to the site. `is_offered` tells the locals to keep.
pub fn prune(text: &mut [u8], code: Span, is_offered: impl Fn(&str) -> bool) {
    let source = String::from_utf8_lossy(code.of_bytes(text)).into_owned();
    if source.len() != code.len() as usize {
        return;
    }
    for span in Body::new(&source).needless(is_offered) {
        blank(text, Span::new(code.start + span.start, code.start + span.end));
    }
}

struct Body<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// For each bracket that is closed, the index of its closer.
    closers: Vec<Option<usize>>,
}

enum Statement {
    Finished(Range<usize>),
    /// The site is in it. It ends where a block opens, or at the site.
    Open(Range<usize>),
}

impl<'a> Body<'a> {
    fn new(text: &'a str) -> Self {
        let tokens: Vec<_> = Lexer::new(text.as_bytes()).code().collect();
        let (mut closers, mut open) = (vec![None; tokens.len()], Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            match token.span.of(text) {
                "(" | "[" | "{" => open.push(index),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|opener| closers[opener] = Some(index)),
                _ => {}
            }
        }
        Self { text, tokens, closers }
    }

    /// Empty outside the body.
    fn word(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.span.of(self.text))
    }

    fn is_name(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(|token| token.kind == TokenKind::Word)
    }

    /// The tokens of `range` that are in no closed bracket.
    fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&index: &usize| Some(self.closers.get(index)?.unwrap_or(index) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&index| index < range.end)
    }

    fn statements(&self) -> Vec<Statement> {
        let (mut statements, mut start) = (Vec::new(), 0);
        while start < self.tokens.len() {
            let statement = self.statement(start);
            let (Statement::Finished(range) | Statement::Open(range)) = &statement;
            start = range.end;
            statements.push(statement);
        }
        statements
    }

    fn statement(&self, start: usize) -> Statement {
        let is_label = self.word(start) == "case" || self.word(start + 1) == ":";
        let is_control = CONTROLS.contains(&self.word(start));
        let mut is_nested = false;
        for index in self.outermost(start..self.tokens.len()) {
            let (before, closer) = (self.word(index.wrapping_sub(1)), self.closers[index]);
            let end = closer.unwrap_or(index) + 1;
            let goes_on = matches!(self.word(end), "else" | "catch" | ",")
                || self.word(end) == "while" && self.word(start) == "do";
            match (self.word(index), closer) {
                ("{", None)
                    if index == start || matches!(before, ")" | "else" | "do" | "try" | "mutable") =>
                {
                    return Statement::Open(start..end);
                }
                ("(" | "[" | "{", None) => is_nested = true,
                _ if is_nested || goes_on => {}
                (":", _) if is_label => return Statement::Open(start..end),
                (";", _) => return Statement::Finished(start..end),
                ("{", _) if (is_control || before == ")") && (self.is_name(end) || self.word(end) == "{") => {
                    return Statement::Finished(start..end);
                }
                _ => {}
            }
        }
        Statement::Open(start..self.tokens.len())
    }

    fn needless(&self, is_offered: impl Fn(&str) -> bool) -> Vec<Span> {
        let (mut needless, mut needed) = (Vec::new(), FxHashSet::default());
        let names =
            |range: Range<usize>| range.filter(|&index| self.is_name(index)).map(|index| self.word(index));
        let between = |first: usize, last: usize| self.tokens[first].span.join(self.tokens[last].span);
        for statement in self.statements().into_iter().rev() {
            match statement {
                Statement::Finished(range)
                    if range.end < self.tokens.len() || self.word(range.start) != "if" =>
                {
                    let declared = self.declared(range.clone());
                    let is_needed =
                        declared.as_ref().is_none_or(|names| names.iter().any(|name| needed.contains(name)));
                    let is_shown = declared.is_some_and(|names| names.into_iter().any(&is_offered));
                    if is_needed || is_shown && names(range.clone()).any(|name| name == "auto") {
                        needed.extend(names(range));
                    } else if !is_shown {
                        needless.push(between(range.start, range.end - 1));
                    }
                }
                // An `if` just before the site stays, since an `else` may follow it.
                Statement::Finished(range) | Statement::Open(range) => {
                    let is_control = CONTROLS.contains(&self.word(range.start));
                    for index in self.outermost(range) {
                        match self.closers[index] {
                            Some(closer)
                                if is_control && self.word(index) == "{" && self.ends_head(index) =>
                            {
                                let (opener, closer) = (self.tokens[index].span, self.tokens[closer].span);
                                needless.push(Span::new(opener.end, closer.start));
                            }
                            closer => needed.extend(names(index..closer.unwrap_or(index) + 1)),
                        }
                    }
                }
            }
        }
        needless
    }

    fn ends_head(&self, brace: usize) -> bool {
        matches!(self.word(brace.wrapping_sub(1)), ")" | "else" | "do" | "try" | ";" | "}" | "")
    }

    /// The names that a finished statement may declare. `None` if they cannot be told.
    fn declared(&self, range: Range<usize>) -> Option<Vec<&'a str>> {
        let first = self.word(range.start);
        if CONTROLS.contains(&first) || JUMPS.contains(&first) {
            return Some(Vec::new());
        }
        if self.outermost(range.clone()).any(|index| DEFINERS.contains(&self.word(index))) {
            return None;
        }
        let is_macro = !first.contains(char::is_lowercase) && matches!(self.word(range.start + 1), "(" | ";");
        if is_macro && self.is_name(range.start) {
            // A macro that is given no call or text may be there to declare names of its own.
            let is_busy = range.clone().skip(2).any(|index| self.word(index).ends_with(['(', '"']));
            let arguments = self.outermost(range.start + 2..range.end);
            let given =
                arguments.filter(|&index| self.is_name(index) && matches!(self.word(index + 1), "," | ")"));
            return is_busy.then(|| given.map(|index| self.word(index)).collect());
        }
        let (mut names, mut is_in_value) = (Vec::new(), false);
        for index in self.outermost(range.start + 1..range.end) {
            let (before, word, after) = (self.word(index - 1), self.word(index), self.word(index + 1));
            is_in_value = word == "=" || is_in_value && word != ",";
            let follows_type =
                self.is_name(index - 1) || matches!(before, ">" | "*" | "&" | "&&" | "," | ")" | "]");
            match self.closers[index] {
                _ if is_in_value => {}
                // The brackets of `auto [a, b]` and `int (*f)()`.
                Some(closer) if word == "[" && follows_type || word == "(" && matches!(after, "*" | "&") => {
                    names.extend((index..closer).map(|index| self.word(index)));
                }
                _ if self.is_name(index) && follows_type && !matches!(after, "::" | "<" | ">") => {
                    names.push(word)
                }
                _ => {}
            }
        }
        Some(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Locals that start with `w` are offered.
    fn pruned(code: &str) -> String {
        let mut text = code.as_bytes().to_vec();
        prune(&mut text, Span::from(0..code.len()), |name| name.starts_with('w'));
        String::from_utf8(text).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn what_the_site_depends_on_stays() {
        assert_eq!(
            pruned("A a; B b = g(); f(a); x.y = 1; auto c = a.get(); if (b) { h(); } else i(); C d{1}; c."),
            "A a; auto c = a.get(); c."
        );
        assert_eq!(
            pruned("V<int> v; int n; for (auto &e : v) { do { n++; } while (n); e->"),
            "V<int> v; for (auto &e : v) { e->"
        );
        assert_eq!(
            pruned("int u; if (auto p = f()) { g(); } else { k(); auto l = [&](int q) { m(); p."),
            "if (auto p = f()) { } else { auto l = [&](int q) { p."
        );
    }

    #[test]
    fn every_form_of_declaration_is_seen() {
        for code in [
            "int a = 1, *w;",
            "auto &[a, w] = f();",
            "void (*w)(int);",
            "T<int, 2> w(1);",
            "int w[3];",
            "[[maybe_unused]] T w{};",
            "decltype(a) w;",
            "T w UNUSED;",
            "using namespace n;",
            "enum { a };",
            "PRIVATE(T);",
            "TRY_ASSIGN(auto w, f());",
            "auto w = [] { return 1; };",
        ] {
            assert_eq!(pruned(&format!("{code} f(); ")), code);
        }
    }

    #[test]
    fn unfinished_constructs_stay_whole() {
        for code in ["P p{{1, 2}, {3,", "for (int i = 0; i <", "if (a) b();", "switch (a) { case 1: default:"]
        {
            assert_eq!(pruned(code), code);
        }
    }
}
