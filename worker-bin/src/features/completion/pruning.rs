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
pub(super) const DEFINERS: [&str; 7] = ["using", "namespace", "typedef", "struct", "class", "union", "enum"];

/// An initializer in error, which leaves its variable valid and chooses no constructor.
pub(super) const NO_VALUE: &str = "=$";

/// `code` runs from just inside a function's brace to the site, which stays where it is. `is_offered` tells the
/// locals to keep. Returns those that were made references, so that their classes are not instantiated.
pub fn prune(text: &mut [u8], code: Span, is_offered: impl Fn(&str) -> bool) -> Vec<String> {
    let Some(Ok(source)) = text.get(code.range()).map(str::from_utf8) else { return Vec::new() };
    let mut plan = Body::new(source).plan(is_offered);
    let is_directive = |token: Token| token.kind == TokenKind::Directive;
    plan.edits.retain(|&(span, _)| !Lexer::within(source.as_bytes(), span).any(is_directive));
    plan.edits.sort_by_key(|(span, _)| *span);
    let (mut pruned, mut done) = (String::new(), 0);
    for (span, replacement) in plan.edits {
        pruned.extend([Span::new(done, span.start).of(source), replacement]);
        done = span.end;
    }
    pruned += &source[done as usize..];
    let pruned = Some(pruned.trim_start()).filter(|rest| !rest.starts_with('#')).unwrap_or(&pruned);
    let Some(spare) = code.len().checked_sub(pruned.len() as u32) else { return Vec::new() };
    blank(text, code);
    text[Span::new(code.start + spare, code.end).range()].copy_from_slice(pruned.as_bytes());
    plan.references
}

#[derive(Default)]
struct Plan {
    edits: Vec<(Span, &'static str)>,
    references: Vec<String>,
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

    fn plan(&self, is_offered: impl Fn(&str) -> bool) -> Plan {
        let (mut plan, mut needed) = (Plan::default(), FxHashSet::default());
        let names =
            |range: Range<usize>| range.filter(|&index| self.is_name(index)).map(|index| self.word(index));
        for statement in self.statements().into_iter().rev() {
            match statement {
                Statement::Finished(range)
                    if range.end < self.tokens.len() || self.word(range.start) != "if" =>
                {
                    let Some(declared) = self.declared(range.clone()) else {
                        needed.extend(names(range));
                        continue;
                    };
                    let is_needed = declared.iter().any(|&name| needed.contains(self.word(name)));
                    if is_needed || declared.iter().any(|&name| is_offered(self.word(name))) {
                        let end = self.drop_value(range.clone(), &declared, is_needed, &mut plan);
                        needed.extend(names(range.start..end));
                    } else {
                        plan.edits
                            .push((self.tokens[range.start].span.join(self.tokens[range.end - 1].span), ""));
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
                                plan.edits.push((Span::new(opener.end, closer.start), ""));
                            }
                            closer => needed.extend(names(index..closer.unwrap_or(index) + 1)),
                        }
                    }
                }
            }
        }
        plan
    }

    /// Leaves out a variable's initializer if its type is clear without that. Returns where what stays ends.
    fn drop_value(
        &self,
        statement: Range<usize>,
        declared: &[usize],
        is_needed: bool,
        plan: &mut Plan,
    ) -> usize {
        let &[name] = declared else { return statement.end };
        let has = |words: &[&str]| (statement.start..name).any(|index| words.contains(&self.word(index)));
        let is_plain = matches!(self.word(name + 1), "=" | "(" | "{" | ";")
            && self.word(statement.end - 1) == ";"
            && !has(&["auto", "__auto_type", "constexpr", "extern", "(", "["]);
        // The value may be a constant that the site uses, or give a template its arguments.
        if !is_plain || is_needed && !has(&["<", "*", "&"]) && self.word(name + 1) != ";" {
            return statement.end;
        }
        let (span, semicolon) = (self.tokens[name].span, self.tokens[statement.end - 1].span);
        if !is_needed && has(&["<"]) && !matches!(self.word(name - 1), "*" | "&" | "&&") {
            plan.edits.push((Span::at(span.start), "&"));
            plan.references.push(self.word(name).into());
        }
        plan.edits.push((Span::new(span.end, semicolon.start), NO_VALUE));
        name
    }

    fn ends_head(&self, brace: usize) -> bool {
        matches!(self.word(brace.wrapping_sub(1)), ")" | "else" | "do" | "try" | ";" | "}" | "")
    }

    /// The tokens that may be names which a finished statement declares. `None` if they cannot be told.
    fn declared(&self, range: Range<usize>) -> Option<Vec<usize>> {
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
            return is_busy.then(|| given.collect());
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
                    names.extend(index..closer);
                }
                _ if self.is_name(index) && follows_type && !matches!(after, "::" | "<" | ">") => {
                    names.push(index)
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
            "A a=$; auto c = a.get(); c."
        );
        assert_eq!(
            pruned("V<int> v; int n; for (auto &e : v) { do { n++; } while (n); e->"),
            "V<int> v=$; for (auto &e : v) { e->"
        );
        assert_eq!(
            pruned("int u; if (auto p = f()) { g(); } else { k(); auto l = [&](int q) { m(); p."),
            "if (auto p = f()) {} else { auto l = [&](int q) { p."
        );
    }

    #[test]
    fn every_form_of_declaration_is_seen() {
        for code in [
            "int a = 1, *w;",
            "auto &[a, w] = f();",
            "void (*w)(int);",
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
    fn values_go_where_the_type_is_written() {
        assert_eq!(pruned("A a; T<int, 2> w(a); W *w2 = f(); "), "T<int, 2> &w=$; W *w2=$;");
        assert_eq!(pruned("const int n = 2; T<n> t{1}; t."), "const int n = 2; T<n> t=$; t.");
    }

    #[test]
    fn directives_stay() {
        assert_eq!(pruned("\n#if A\nf();\nif (a)\n#endif\ng(); h(); x."), "#if A if (a) #endif g(); x.");
    }

    #[test]
    fn unfinished_constructs_stay_whole() {
        for code in ["P p{{1, 2}, {3,", "for (int i = 0; i <", "if (a) b();", "switch (a) { case 1: default:"]
        {
            assert_eq!(pruned(code), code);
        }
    }
}
