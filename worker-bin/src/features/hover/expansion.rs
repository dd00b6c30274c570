//! Expands one use of a macro, from the definitions that the parse recorded. libclang keeps no expansions.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::clang::{Cursor, File, Kind, Place, SourceLocation};
use crate::parse::ParsedFile;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, is_word_byte, logical_line_start, word_at};
use crate::text::Span;

/// How many tokens an expansion may handle before it is given up.
const TOKEN_LIMIT: usize = 200_000;
/// How deep macros may nest in arguments.
const DEPTH_LIMIT: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expansion {
    /// The macro's name and arguments.
    pub span: Span,
    /// On one line.
    pub text: String,
}

/// What the macro whose name is at `offset` expands to there. `None` if none is used there, or it is too big.
pub fn expand(file: &ParsedFile, offset: u32) -> Option<Expansion> {
    let name = word_at(file.text().as_bytes(), offset);
    let used = use_at(file, name.start)?;
    let span = file.span(used.extent())?;
    if directive_around(file.text(), span.start).is_some_and(|before| before.contains("def")) {
        // `#ifdef` and `defined` only test the name, and `#define` only mentions it.
        return None;
    }
    Some(Expansion { span, text: expand_use(file, used, span)? })
}

/// What the macro whose name starts at a place in the file, or in one of its headers, expands to there.
pub fn expand_in_any_file<'u>(file: &'u ParsedFile, place: Place<'u>) -> Option<String> {
    let is_at_place =
        |found: Place| found.offset == place.offset && found.file.identity() == place.file.identity();
    let used =
        use_near(file, file.unit.cursor_at(place)?, |it| it.location().place().is_some_and(is_at_place))?;
    expand_use(file, used, file.span(used.extent()).unwrap_or_default())
}

/// `span` is where the use is in the file, whose directives above that count.
fn expand_use<'u>(file: &'u ParsedFile, used: Cursor<'u>, span: Span) -> Option<String> {
    let mut expander = Expander { file, span, macros: FxHashMap::default(), headers: Vec::new(), work: 0 };
    let definition = used.referenced().and_then(|definition| expander.read(definition));
    expander.macros.insert(used.spelling().into(), definition);
    Some(join(&expander.expand(tokens_of(file, used), 0)?))
}

/// The text of the directive that `offset` is in, up to there.
pub(super) fn directive_around(text: &str, offset: u32) -> Option<&str> {
    let before = Span::new(logical_line_start(text.as_bytes(), offset), offset).of(text);
    before.trim_start().starts_with('#').then_some(before)
}

/// A macro's name and body. One from a flag is in no file.
pub fn written_definition<'u>(file: &'u ParsedFile, definition: Cursor<'u>) -> Cow<'u, str> {
    match definition.extent().place() {
        Some((source, span)) => String::from_utf8_lossy(span.of_bytes(file.contents(source))),
        None => join(&tokens_of(file, definition)).into(),
    }
}

/// What each macro that is used in the code of `span` expands to. `None` stands for one that is too big.
pub fn all_in(file: &ParsedFile, span: Span) -> Vec<Option<String>> {
    let uses = file.top_level().into_iter().filter(|cursor| cursor.kind() == Kind::MacroExpansion);
    let offsets =
        uses.filter(|used| used.referenced().is_some()).filter_map(|used| file.offset(used.location()));
    let in_code =
        offsets.filter(|&offset| span.contains(offset) && directive_around(file.text(), offset).is_none());
    in_code.map(|offset| expand(file, offset).map(|expansion| expansion.text)).collect()
}

/// The use of a macro whose name starts at `offset`.
pub fn use_at(file: &ParsedFile, offset: u32) -> Option<Cursor<'_>> {
    use_near(file, file.cursor_at(offset)?, |cursor| file.offset(cursor.location()) == Some(offset))
}

/// The use that `is_there`, given the cursor that libclang finds at its place.
fn use_near<'u>(
    file: &'u ParsedFile,
    found: Cursor<'u>,
    is_there: impl Fn(Cursor<'u>) -> bool,
) -> Option<Cursor<'u>> {
    let is_use = |cursor: Cursor<'u>| cursor.kind() == Kind::MacroExpansion && is_there(cursor);
    match found {
        cursor if is_use(cursor) => Some(cursor),
        // In `int a = M, b`, libclang's search ends before it gets to the macros.
        cursor if cursor.is_declaration() => file.unit.cursor().children().into_iter().find(|&it| is_use(it)),
        _ => None,
    }
}

#[derive(Clone)]
struct Token<'u> {
    text: Rc<str>,
    is_spaced: bool,
    /// Where it is written. `None` if it was pasted or made by `#`.
    location: Option<SourceLocation<'u>>,
    /// The macros that it came out of, which it therefore cannot call.
    hidden: Option<Rc<Hidden>>,
}

struct Hidden {
    name: Rc<str>,
    outer: Option<Rc<Hidden>>,
}

impl Token<'_> {
    fn made(text: String, is_spaced: bool) -> Self {
        Self { text: text.into(), is_spaced, location: None, hidden: None }
    }

    fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    fn is_hidden(&self) -> bool {
        std::iter::successors(self.hidden.as_ref(), |it| it.outer.as_ref()).any(|it| it.name == self.text)
    }
}

type Argument<'u> = Vec<Token<'u>>;

struct Macro<'u> {
    /// `None` for one that takes no parentheses.
    parameters: Option<Vec<Rc<str>>>,
    is_variadic: bool,
    body: Vec<Token<'u>>,
}

struct Expander<'u> {
    file: &'u ParsedFile,
    /// Where the macro is used.
    span: Span,
    macros: FxHashMap<Rc<str>, Option<Rc<Macro<'u>>>>,
    /// The files of the definitions met so far.
    headers: Vec<File<'u>>,
    work: usize,
}

impl<'u> Expander<'u> {
    fn read(&mut self, definition: Cursor<'u>) -> Option<Rc<Macro<'u>>> {
        let header = definition.location().place().map(|place| place.file);
        self.headers.extend(header.filter(|header| !self.headers.contains(header)));
        let tokens = tokens_of(self.file, definition);
        let rest = tokens.get(1..)?;
        if !rest.first().is_some_and(|first| first.is("(") && !first.is_spaced) {
            return Some(Rc::new(Macro { parameters: None, is_variadic: false, body: rest.to_vec() }));
        }
        let closer = rest.iter().position(|token| token.is(")"))?;
        let groups = rest[1..closer].split(|token| token.is(",")).filter_map(<[_]>::first);
        let name = |token: &Token| if token.is("...") { "__VA_ARGS__".into() } else { token.text.clone() };
        let (parameters, is_variadic) = (Some(groups.map(name).collect()), rest[closer - 1].is("..."));
        Some(Rc::new(Macro { parameters, is_variadic, body: rest[closer + 1..].to_vec() }))
    }

    fn lookup(&mut self, token: &Token<'u>) -> Option<Rc<Macro<'u>>> {
        if !token.text.starts_with(|first: char| first.is_alphabetic() || first == '_') || token.is_hidden() {
            return None;
        }
        if let Some(known) = self.macros.get(&token.text) {
            return known.clone();
        }
        let found = self.definition_of(token).and_then(|definition| self.read(definition));
        self.macros.insert(token.text.clone(), found.clone());
        found
    }

    /// Clang knows only a name's last definition, so this file's own directives above the use come first.
    fn definition_of(&self, token: &Token<'u>) -> Option<Cursor<'u>> {
        let (file, is_definition) = (self.file, |cursor: &Cursor| cursor.kind() == Kind::MacroDefinition);
        let above = Span::new(0, self.span.start).of_bytes(file.text().as_bytes());
        for (kind, offset) in directives_naming(above, &token.text) {
            match file.cursor_at(offset).filter(is_definition) {
                Some(definition) => return Some(definition),
                None if kind == DirectiveKind::Undef && !self.is_skipped(offset) => return None,
                None => {}
            }
        }
        let used = token.location.and_then(|location| file.unit.cursor_at_location(location));
        let in_header = |&header: &File<'u>| {
            directives_naming(file.contents(header), &token.text).find_map(|(_, offset)| {
                file.unit.cursor_at(Place { file: header, offset }).filter(is_definition)
            })
        };
        // A name that was pasted, or passed as an argument, has no record. It tends to be defined near its user.
        let is_in_body = token.location.is_some_and(|location| file.offset(location).is_none());
        let headers = self.headers.iter().filter(|&&header| !is_in_body && !file.is_own(header));
        used.filter(|used| used.kind() == Kind::MacroExpansion)
            .and_then(Cursor::referenced)
            .filter(|definition| token.is(&definition.spelling()))
            .or_else(|| headers.filter_map(in_header).next())
            .filter(|definition| file.offset(definition.location()).is_none())
    }

    fn is_skipped(&self, offset: u32) -> bool {
        let in_preamble = self.file.preamble.iter().flat_map(|it| it.analysis.inactive.iter().copied());
        let in_rest = self.file.file().map(|own| self.file.unit.skipped(own)).unwrap_or_default();
        in_preamble.chain(in_rest).any(|span| span.contains(offset))
    }

    fn builtin(&self, token: &Token<'u>) -> Option<Token<'u>> {
        let path = self.file.path();
        let text = match &*token.text {
            "__LINE__" => {
                (Span::new(0, self.span.end).of(self.file.text()).matches('\n').count() + 1).to_string()
            }
            "__FILE__" => quoted(&path.to_string_lossy()),
            "__FILE_NAME__" => quoted(&path.file_name()?.to_string_lossy()),
            _ => return None,
        };
        Some(Token::made(text, token.is_spaced))
    }

    fn expand(&mut self, tokens: Vec<Token<'u>>, depth: usize) -> Option<Vec<Token<'u>>> {
        let (mut input, mut output) = (VecDeque::from(tokens), Vec::new());
        while let Some(token) = input.pop_front() {
            self.work += 1;
            if self.work > TOKEN_LIMIT || depth > DEPTH_LIMIT {
                return None;
            }
            let is_called =
                |it: &Rc<Macro>| it.parameters.is_none() || input.front().is_some_and(|next| next.is("("));
            let Some(called) = self.lookup(&token).filter(is_called) else {
                output.push(self.builtin(&token).unwrap_or(token));
                continue;
            };
            let (arguments, outer) = match called.parameters {
                Some(_) => take_arguments(&mut input, &called)?,
                None => (Vec::new(), token.hidden),
            };
            let hidden = Some(Rc::new(Hidden { name: token.text, outer }));
            let mut replacement = self.substitute(&called, &called.body, &arguments, depth)?;
            replacement.iter_mut().take(1).for_each(|first| first.is_spaced = token.is_spaced);
            for mut token in replacement.into_iter().rev() {
                if !token.is_hidden() {
                    token.hidden.clone_from(&hidden);
                }
                input.push_front(token);
            }
        }
        Some(output)
    }

    /// Puts the arguments into `body`, and applies `#`, `##` and `__VA_OPT__`.
    fn substitute(
        &mut self,
        called: &Macro<'u>,
        mut body: &[Token<'u>],
        arguments: &[Argument<'u>],
        depth: usize,
    ) -> Option<Vec<Token<'u>>> {
        let parameters = called.parameters.as_deref().unwrap_or_default();
        let index_of = |token: &Token| parameters.iter().position(|name| *name == token.text);
        let argument = |token: &Token| arguments.get(index_of(token)?);
        let (mut output, mut is_pasting, mut last_was_empty) = (Vec::<Token>::new(), false, false);
        while let Some(token) = body.split_off_first() {
            let is_operand = is_pasting || body.first().is_some_and(|next| next.is("##"));
            let mut piece = match (&*token.text, argument(token), body.first().and_then(argument)) {
                ("##", ..) => {
                    is_pasting = true;
                    continue;
                }
                ("#", _, Some(text)) => {
                    body.split_off_first();
                    vec![Token::made(quoted(&join(text)), false)]
                }
                ("__VA_OPT__", ..) if called.is_variadic => {
                    let group = body.split_off(..group_length(body.iter())?)?;
                    let is_given = arguments.last().is_some_and(|rest| !rest.is_empty());
                    let inside = if is_given { group.get(1..group.len() - 1)? } else { &[] };
                    self.substitute(called, inside, arguments, depth)?
                }
                (_, Some(given), _) if is_operand => given.clone(),
                (_, Some(given), _) => self.expand(given.clone(), depth + 1)?,
                _ => vec![token.clone()],
            };
            self.work += piece.len();
            piece.iter_mut().take(1).for_each(|first| first.is_spaced = token.is_spaced);
            let is_rest =
                called.is_variadic && index_of(token).is_some_and(|index| index + 1 == parameters.len());
            let (is_empty, has_left) = (piece.is_empty(), is_pasting && !last_was_empty);
            match output.last_mut().filter(|_| has_left) {
                // GNU's `, ## __VA_ARGS__` drops the comma when nothing follows it.
                Some(left) if is_rest && left.is(",") => drop(output.pop_if(|_| is_empty)),
                Some(left) if !is_empty => {
                    *left = Token::made(format!("{}{}", left.text, piece.remove(0).text), left.is_spaced);
                }
                _ => {}
            }
            output.extend(piece);
            (is_pasting, last_was_empty) = (false, is_empty && !has_left);
        }
        (self.work <= TOKEN_LIMIT).then_some(output)
    }
}

fn tokens_of<'u>(file: &'u ParsedFile, cursor: Cursor<'u>) -> Vec<Token<'u>> {
    let mut end = None;
    let tokens = file.unit.tokens(cursor.extent()).into_iter().map(|token| {
        let start = token.extent.start();
        let is_spaced = end.replace(token.extent.end()).is_some_and(|end| end != start);
        let text = token.text.replace("\\\r\n", "").replace("\\\n", "");
        Token { location: Some(start), ..Token::made(text, is_spaced) }
    });
    tokens.collect()
}

fn nesting(token: &Token) -> i32 {
    i32::from(token.is("(")) - i32::from(token.is(")"))
}

/// How many tokens the parentheses at the start take.
fn group_length<'a, 'u: 'a>(mut tokens: impl Iterator<Item = &'a Token<'u>>) -> Option<usize> {
    let mut open = 0;
    let closer = tokens.position(|token| {
        open += nesting(token);
        open == 0
    });
    closer.map(|closer| closer + 1)
}

/// Takes a call's parentheses off `input`. With the arguments comes what is hidden at the closing one.
fn take_arguments<'u>(
    input: &mut VecDeque<Token<'u>>,
    called: &Macro<'u>,
) -> Option<(Vec<Argument<'u>>, Option<Rc<Hidden>>)> {
    let count = called.parameters.as_ref()?.len();
    let mut group = input.drain(..group_length(input.iter())?).skip(1);
    let closer = group.next_back()?;
    let (mut arguments, mut open) = (vec![Vec::new()], 0);
    for token in group {
        open += nesting(&token);
        if open == 0 && token.is(",") && !(called.is_variadic && arguments.len() == count) {
            arguments.push(Vec::new());
        } else {
            arguments.last_mut()?.push(token);
        }
    }
    arguments.resize(count, Vec::new());
    Some((arguments, closer.hidden))
}

/// The `#define`s and `#undef`s of a name, last first, each with the name's offset.
fn directives_naming<'a>(text: &'a [u8], name: &'a str) -> impl Iterator<Item = (DirectiveKind, u32)> + 'a {
    const LONGEST_LEAD: usize = 64;
    // A search from the front is many times faster.
    let found: Vec<_> = memchr::memmem::find_iter(text, name).collect();
    found.into_iter().rev().filter_map(move |at| {
        let lead = text[at.saturating_sub(LONGEST_LEAD)..at].rsplit(|&byte| byte == b'\n').next()?;
        let hash = at - lead.len() + memchr::memchr(b'#', lead)?;
        let span = Span::from(at..at + name.len());
        let directive = Directive::at(text, Span::new(hash as u32, span.end));
        let is_named = directive.words().next() == Some(span) && word_at(text, span.start) == span;
        (is_named && matches!(directive.kind, DirectiveKind::Define | DirectiveKind::Undef))
            .then_some((directive.kind, span.start))
    })
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Spaces the tokens as they were written, and wherever two would otherwise read as one.
fn join(tokens: &[Token]) -> String {
    let would_merge = |left: &str, right: &str| {
        let is_word = |byte: Option<u8>| byte.is_some_and(is_word_byte);
        let pair = format!("{left}{right}");
        let first = Lexer::within(pair.as_bytes(), Span::from(0..pair.len())).next();
        first.is_some_and(|first| first.span.len() as usize > left.len())
            || (is_word(left.bytes().last()) && is_word(right.bytes().next()))
    };
    let (mut text, mut previous) = (String::new(), None);
    for token in tokens {
        if previous.is_some_and(|previous| token.is_spaced || would_merge(previous, &token.text)) {
            text.push(' ');
        }
        text.push_str(&token.text);
        previous = Some(&token.text);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    fn check(source: &str, expected: &[&str]) {
        let fixture = Fixture::with_flags(source, &["-DFLAG=7"]);
        let file = fixture.parse();
        let text_at = |&caret: &u32| expand(&file, caret).map_or("none".into(), |it| it.text);
        assert_eq!(fixture.main().carets.iter().map(text_at).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn macros_of_headers_and_flags_nest() {
        check(
            "//- main.cpp\n#include \"a.h\"\nint a = $0TWICE(K), b = $0PICK(1), c = $0APPLY(TWICE), d = $0NEG;\n\
             //- a.h\n#define K FLAG\n#define ADD(a, b) ((a) + (b))\n#define TWICE(x) ADD(x, \\\n x)\n\
             #define V_1 __LINE__\n#define PICK(n) V_##n\n#define APPLY(f) f(2)\n#define M -1\n#define NEG -M\n",
            &["((7) + (7))", "2", "((2) + (2))", "- -1"],
        );
    }

    #[test]
    fn strings_pastes_and_variadic_forms() {
        check(
            "#define S(x) #x\n#define CAT(a, b, c) a##b##c\n#define G(f, rest...) g(f, ##rest)\n\
             #define O(...) g(0 __VA_OPT__(,) __VA_ARGS__)\nint g(...);\n\
             int $0CAT(x, , y) = $0G($0S(a  \"b\")) + $0G(1, 2, 3) + $0O() + $0O(1);",
            &["xy", r#"g("a \"b\"")"#, r#""a \"b\"""#, "g(1,2, 3)", "g(0)", "g(0 , 1)"],
        );
    }

    #[test]
    fn the_definition_in_force_counts_and_none_recurses() {
        check(
            "int X, A;\n#define L X\n#define X 1\nint a = $0L;\n#undef X\nint b = $0L;\n#define X 2\n\
             #define A B + 1\n#define B A\nint c = $0L + $0A;\n#ifdef $0L\n#endif\n#define N \\\n $0L",
            &["1", "X", "2", "A + 1", "none", "none"],
        );
    }

    #[test]
    fn a_huge_expansion_is_given_up() {
        let doubling: String = (1..18).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
        check(&format!("#define M0\n{doubling}int a $0M17;"), &["none"]);
    }
}
