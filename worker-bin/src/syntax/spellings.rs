//! Finds every place where a text spells a name that may be a symbol's, and says what sort of place each is.
//!
//! Comments, plain strings, headers' names, a macro's parameters and the words that `##` pastes are none.

use super::brackets::Brackets;
use super::directives::{Directive, DirectiveKind};
use super::keywords::introduces_name;
use super::lexer::{Lexer, Token, TokenKind};
use crate::text::Span;

/// The attributes whose string is a symbol's name.
const NAMING_ATTRIBUTES: [&[u8]; 3] = [b"alias", b"ifunc", b"weakref"];
/// The pragmas whose words are free text, or name warnings.
const WORDY_PRAGMAS: [&[u8]; 7] =
    [b"comment", b"endregion", b"mark", b"message", b"optimize", b"region", b"warning"];
/// The pragmas that take a name without parentheses.
const BARE_PRAGMAS: [&[u8]; 5] = [b"poison", b"redefine_extname", b"unroll", b"unroll_and_jam", b"weak"];
/// The clauses of pragmas whose first word is one of the pragma's own.
const KEYWORD_CLAUSES: [&[u8]; 9] = [
    b"default",
    b"dist_schedule",
    b"distribute",
    b"interleave",
    b"order",
    b"proc_bind",
    b"schedule",
    b"unroll",
    b"vectorize",
];
/// The clauses of pragmas that have variables before a colon, where others have words of their own.
const LIST_FIRST_CLAUSES: [&[u8]; 3] = [b"aligned", b"allocate", b"linear"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling {
    pub span: Span,
    pub context: Context,
    pub access: Access,
    /// Whether it follows what may be a type.
    pub may_declare: bool,
    /// Whether an argument list follows.
    pub is_called: bool,
    /// Whether it follows `goto`, or starts a statement and a colon follows.
    pub is_label: bool,
}

impl Spelling {
    /// A bare word.
    pub fn new(span: Span, context: Context) -> Self {
        Self { span, context, access: Access::Plain, may_declare: false, is_called: false, is_label: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Code,
    /// It ends the using-declaration that starts at this offset.
    Using(u32),
    /// The name that a `#define` defines, or one that another directive tests or undefines.
    MacroName,
    MacroBody,
    Pragma,
    /// A name as the linker knows it: in assembly, a linker script or an attribute such as `alias`.
    Assembly,
    /// The first word of a line of assembly, which only a macro can name.
    Mnemonic,
    /// As in `%l[name]`.
    AssemblyLabel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Plain,
    /// After `.` or `->`.
    Member,
    /// After `::`.
    Qualified,
    /// After `struct`, `union` or `enum`.
    Tag,
}

/// What the strings inside a bracket are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Strings {
    #[default]
    Plain,
    Assembly,
    SymbolNames,
    Pragma,
}

/// The spellings of `name` in a region of C or C++, in order.
pub fn in_source(text: &[u8], region: Span, name: &str) -> Vec<Spelling> {
    let mut finder = Finder { text, name: name.as_bytes(), found: Vec::new() };
    finder.read_code(Lexer::over(text, region), Context::Code);
    finder.found
}

/// The spellings of `name` in assembly or in a linker script, in order.
pub fn in_assembly(text: &[u8], name: &str) -> Vec<Spelling> {
    let mut finder = Finder { text, name: name.as_bytes(), found: Vec::new() };
    for token in Lexer::new(text) {
        match token.kind {
            TokenKind::Directive => finder.read_directive(Directive::at(text, token.span)),
            TokenKind::Word => finder.read_assembly(token.span),
            _ => {}
        }
    }
    finder.found
}

/// The name in each `/*name=*/` among the arguments of the call whose callee ends at `callee_end`.
pub fn argument_comments(text: &[u8], callee_end: u32, name: &str) -> Vec<Span> {
    let mut brackets = Brackets::<()>::default();
    let mut found = Vec::new();
    for Token { kind, span } in Lexer::within(text, Span::new(callee_end, text.len() as u32)) {
        let token = span.of_bytes(text);
        if kind == TokenKind::Comment && brackets.values().take(2).count() == 1 {
            let named = token.get(2..).and_then(|it| it.strip_suffix(b"*/")?.trim_ascii().strip_suffix(b"="));
            if named.is_some_and(|it| it.trim_ascii() == name.as_bytes()) {
                found.extend(whole_words(text, span, name.as_bytes()));
            }
        }
        let has_closed = brackets.step(token, ()).is_some();
        if brackets.values().next().is_none() && (has_closed || matches!(token, b";" | b")" | b"}")) {
            break;
        }
    }
    found
}

/// The places where a documentation comment names a parameter, as in `@param[in] name` and `@name:`.
pub fn documented_parameters(text: &[u8], comment: Span, name: &str) -> Vec<Span> {
    let is_named = |word: &Span| {
        let before = Span::new(comment.start, word.start).of_bytes(text);
        let command = before.trim_ascii_end().rsplit(|&it| it == b'@' || it == b'\\').next();
        let command = command.filter(|it| it.len() < before.len()).unwrap_or_default();
        let has_direction = command.starts_with(b"param[") && command.ends_with(b"]");
        before.ends_with(b"@") || has_direction || matches!(command, b"param" | b"tparam" | b"p" | b"a")
    };
    whole_words(text, comment, name.as_bytes()).filter(is_named).collect()
}

/// Where `name` is no part of a longer one. Assembly may put a `$` before a name, and a string an escape.
pub fn whole_words<'a>(text: &'a [u8], within: Span, name: &'a [u8]) -> impl Iterator<Item = Span> + 'a {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte >= 0x80;
    let starts =
        memchr::memmem::find_iter(within.of_bytes(text), name).map(move |at| at + within.range().start);
    let is_whole = move |&start: &usize| {
        let before = &text[..start];
        let follows_escape = before.ends_with(b"\\n") || before.ends_with(b"\\t");
        (follows_escape || !before.last().is_some_and(is_part))
            && !text.get(start + name.len()).is_some_and(is_part)
    };
    starts.filter(is_whole).map(move |start| Span::from(start..start + name.len()))
}

struct Finder<'a> {
    text: &'a [u8],
    name: &'a [u8],
    found: Vec<Spelling>,
}

impl<'a> Finder<'a> {
    fn add(&mut self, span: Span, context: Context) {
        self.found.push(Spelling::new(span, context));
    }

    fn holds_name(&self, span: Span) -> bool {
        memchr::memmem::find(span.of_bytes(self.text), self.name).is_some()
    }

    fn read_code(&mut self, mut tokens: Lexer<'a>, context: Context) {
        let text = self.text;
        let mut brackets = Brackets::<Strings>::default();
        let mut previous: &[u8] = b"";
        // What the strings in the next parenthesis are, and where the using-declaration that is open starts.
        let (mut announced, mut using) = (None, None);
        while let Some(Token { kind, span }) = tokens.next() {
            let (token, around) = (span.of_bytes(text), brackets.values().next().unwrap_or_default());
            let mut following = tokens.clone().code().map(|it| it.span.of_bytes(text));
            match kind {
                TokenKind::Comment => continue,
                TokenKind::Directive => {
                    self.read_directive(Directive::at(text, span));
                    continue;
                }
                TokenKind::Word if token == self.name => {
                    let next = following.next().unwrap_or_default();
                    let is_operand_name = around == Strings::Assembly
                        && (previous, next) == (b"[", b"]")
                        && following.next().is_some_and(|it| it.starts_with(b"\""));
                    if previous != b"##" && next != b"##" && !is_operand_name {
                        let using = using.filter(|_| previous == b"::" && next == b";");
                        // Two colons part an empty list of operands from the next.
                        let previous =
                            if around == Strings::Assembly && previous == b"::" { b":" } else { previous };
                        self.add_word(span, using.map_or(context, Context::Using), previous, next);
                    }
                }
                // One that a parenthesis follows is the constraint of an operand.
                TokenKind::Literal if self.holds_name(span) && following.next() != Some(b"(") => {
                    self.read_string(span, around)
                }
                _ => {}
            }
            brackets.step(token, announced.unwrap_or(around));
            announced = match kind {
                TokenKind::Word => announced.or_else(|| strings_after(token, previous)),
                _ => None,
            };
            match token {
                b"using" if context == Context::Code => using = Some(span.start),
                b";" | b"=" | b"," | b"namespace" | b"enum" => using = None,
                _ => {}
            }
            // `x.template name` is reached as `x.name` is.
            if token != b"template" || !matches!(previous, b"." | b"->" | b"::") {
                previous = token;
            }
        }
    }

    fn add_word(&mut self, span: Span, context: Context, previous: &[u8], next: &[u8]) {
        let access = match previous {
            b"." | b"->" => Access::Member,
            b"::" => Access::Qualified,
            b"struct" | b"union" | b"enum" => Access::Tag,
            _ => Access::Plain,
        };
        let follows_word = previous.first().is_some_and(|&it| it.is_ascii_alphabetic() || it == b'_');
        let may_declare = match access {
            Access::Tag => matches!(next, b"{" | b":" | b"final"),
            _ => follows_word && !introduces_name(previous) || matches!(previous, b"*" | b"&" | b"&&" | b">"),
        };
        self.found.push(Spelling {
            span,
            context,
            access,
            may_declare,
            is_called: matches!(next, b"(" | b"<"),
            is_label: previous == b"goto" || next == b":" && matches!(previous, b";" | b"{" | b"}"),
        });
    }

    fn read_string(&mut self, literal: Span, strings: Strings) {
        let content = Span::new(literal.start + 1, literal.end - 1);
        match strings {
            Strings::Assembly => self.read_assembly(literal),
            Strings::SymbolNames if content.of_bytes(self.text) == self.name => {
                self.add(content, Context::Assembly)
            }
            Strings::Pragma => self.read_pragma(content),
            _ => {}
        }
    }

    fn read_directive(&mut self, directive: Directive) {
        if !self.holds_name(directive.arguments) {
            return;
        }
        let (text, name) = (self.text, self.name);
        let is_name = move |word: &Span| word.of_bytes(text) == name;
        match directive.kind {
            DirectiveKind::Define => {
                let Some((defined, parameters, body)) = directive.definition() else { return };
                if is_name(&defined) {
                    self.found
                        .push(Spelling { may_declare: true, ..Spelling::new(defined, Context::MacroName) });
                }
                if !parameters.iter().any(is_name) {
                    self.read_code(Lexer::within(text, body), Context::MacroBody);
                }
            }
            DirectiveKind::Pragma => self.read_pragma(directive.arguments),
            DirectiveKind::Include if directive.header().is_some() => {}
            DirectiveKind::Endif | DirectiveKind::Other => {}
            _ => directive.words().filter(is_name).for_each(|word| self.add(word, Context::MacroName)),
        }
    }

    /// A pragma's own words come outside parentheses, before a colon, or first in certain clauses.
    fn read_pragma(&mut self, words: Span) {
        let text = self.text;
        let tokens: Vec<_> = Lexer::within(text, words).code().map(|token| token.span).collect();
        let token_at = |index: Option<usize>| tokens.get(index?).map(|span| span.of_bytes(text));
        if token_at(Some(0)).is_some_and(|first| WORDY_PRAGMAS.contains(&first)) {
            return;
        }
        // Each bracket with whether a word before a colon is the pragma's own there.
        let mut brackets = Brackets::<bool>::default();
        let (mut takes_bare_names, mut open_conditions) = (false, 0u32);
        for (index, &span) in tokens.iter().enumerate() {
            let (token, innermost) = (span.of_bytes(text), brackets.values().next());
            let (previous, next) = (token_at(index.checked_sub(1)), token_at(Some(index + 1)));
            let clause = token_at(index.checked_sub(2)).filter(|_| previous == Some(b"("));
            let is_keyword = clause.is_some_and(|it| KEYWORD_CLAUSES.contains(&it) && index > 2)
                || innermost == Some(true) && next == Some(b":") && open_conditions == 0;
            if token == self.name && (innermost.is_some() || takes_bare_names) && !is_keyword {
                self.add_word(
                    span,
                    Context::Pragma,
                    previous.filter(|_| innermost.is_some()).unwrap_or(b""),
                    b"",
                );
            } else if matches!(clause, Some(b"push_macro" | b"pop_macro")) {
                whole_words(text, span, self.name).for_each(|word| self.add(word, Context::MacroName));
            }
            takes_bare_names |= index < 2 && BARE_PRAGMAS.contains(&token);
            match token {
                b"?" => open_conditions += 1,
                b":" => open_conditions = open_conditions.saturating_sub(1),
                _ => {}
            }
            brackets
                .step(token, token == b"(" && !previous.is_some_and(|it| LIST_FIRST_CLAUSES.contains(&it)));
        }
    }

    fn read_assembly(&mut self, within: Span) {
        for word in whole_words(self.text, within, self.name) {
            let (before, after) = (&self.text[..word.start as usize], &self.text[word.end as usize..]);
            let is_register_or_directive = matches!(before, [.., b'%' | b'.' | b'\\'] | [.., b'%', b'[']);
            let is_defined = matches!(after.trim_ascii_start().first(), Some(b':' | b'='));
            if before.ends_with(b"%l[") {
                self.add(word, Context::AssemblyLabel);
            } else if !is_register_or_directive {
                let is_mnemonic = starts_statement(before) && !is_defined;
                self.add(word, if is_mnemonic { Context::Mnemonic } else { Context::Assembly });
            }
        }
    }
}

/// Whether the assembly that follows `before` starts a statement.
fn starts_statement(mut before: &[u8]) -> bool {
    while let [rest @ .., b' ' | b'\t'] | [rest @ .., b'\\', b't'] = before {
        before = rest;
    }
    matches!(before, [] | [.., b'\n' | b'\r' | b'"' | b';' | b':'] | [.., b'\\', b'n'])
}

/// What the strings are in the parenthesis after `word`, if they are more than text.
fn strings_after(word: &[u8], previous: &[u8]) -> Option<Strings> {
    let bare = word.strip_prefix(b"__").map_or(word, |it| it.strip_suffix(b"__").unwrap_or(it));
    match bare {
        // After a declarator, it gives the name that the linker sees.
        b"asm" if matches!(previous, b")" | b"]") => Some(Strings::SymbolNames),
        b"asm" | [b'a', b's', b'm', b'_', ..] => Some(Strings::Assembly),
        b"_Pragma" => Some(Strings::Pragma),
        _ => NAMING_ATTRIBUTES.contains(&bare).then_some(Strings::SymbolNames),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Marked;

    fn check(source: &str, find: impl Fn(&[u8]) -> Vec<Span>) {
        let marked = Marked::new(source);
        assert_eq!(find(marked.text.as_bytes()), marked.spans, "in {source}");
    }

    fn spans(found: Vec<Spelling>) -> Vec<Span> {
        found.into_iter().filter(|it| it.context != Context::Mnemonic).map(|it| it.span).collect()
    }

    #[test]
    fn only_words_that_may_name_a_symbol_are_found() {
        for source in [
            "int «x» = a.«x» + xx; // x\nchar *s = \"x\";\n#include <x>\n#ifdef «x»\n#endif x",
            "#define A(x) x\n#define B(n) x##n + n##x + «x»\n#define «x» 1",
            "#pragma omp x reduction(x : «x») schedule(x, «x») map(to : a[«x»:2])\n#pragma unroll «x»",
            "#pragma omp simd aligned(«x» : 8) linear(a, «x» : 1) simdlen(a ? «x» : 1) if(x : a)",
            "#pragma mark f(x)\n#pragma push_macro(\"«x»\")\n_Pragma(\"omp threadprivate(«x»)\")",
            "void f() __attribute__((alias(\"«x»\"), section(\"x\"))); void g() asm(\"«x»\");",
            "{ asm volatile(\"x %x, %[x]\\n\\tcall «x»\\n«x»: jmp %l[«x»]\" : [x] \"x\"(«x»)); }",
        ] {
            check(source, |text| spans(in_source(text, Span::from(0..text.len()), "x")));
        }
        check("/* x */ .globl «x»\n«x»: mov $«x», %x\n  x %eax\n.x\n", |text| {
            spans(in_assembly(text, "x"))
        });
    }

    #[test]
    fn comments_name_parameters() {
        check("f(/*«n»=*/1, g(/*n=*/2), /* «n» = */ 3, /*n*/ 4); h(/*n=*/5)", |text| {
            argument_comments(text, 1, "n")
        });
        check("/** n: @param «n» n \\param[in] «n», @«n»: @p «n» */", |text| {
            documented_parameters(text, Span::from(0..text.len()), "n")
        });
    }
}
