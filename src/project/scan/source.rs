//! What one file's directives say and which words it has, read without Clang.

use cofferd_worker::jobs::index::Word;
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::syntax::conditionals::Conditionals;
use cofferd_worker::syntax::directives::{Directive, DirectiveKind};
use cofferd_worker::syntax::lexer::{Lexer, Token, TokenKind};
use cofferd_worker::syntax::macros::MacroText;
use cofferd_worker::syntax::tree::Tree;
use cofferd_worker::text::Span;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::word_filter::WordFilter;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub content: Digest,
    pub size: u32,
    /// Whether it has an include guard or `#pragma once`.
    pub is_guarded: bool,
    /// Those in every branch of every conditional, but none that a macro names.
    pub includes: Vec<Include>,
    pub macros: Vec<MacroChange>,
    /// The words in its conditions, but for its guard. Sorted.
    pub tested: Vec<Word>,
    pub words: WordFilter,
    pub modules: Vec<ModuleLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Include {
    pub name: Box<str>,
    pub form: Form,
    /// Where the directive starts.
    pub offset: u32,
    /// Whether it comes before any code, and outside any conditional but the file's guard.
    pub is_leading: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    Quoted,
    Angled,
    /// `#include_next`.
    Next,
}

/// A `#define` or an `#undef`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MacroChange {
    pub name: Word,
    pub offset: u32,
    /// Whether it seems to define a [string](MacroText::is_string).
    pub is_string: bool,
    /// Whether it is a `#define` outside any conditional but the file's guard.
    pub is_sure: bool,
}

/// A C++20 module declaration or import.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleLine {
    pub is_import: bool,
    pub is_exported: bool,
    /// As written, without blanks: `a.b`, `a:part`, `:part` or `<header>`.
    pub name: String,
    pub span: Span,
}

impl Source {
    pub fn of(text: &[u8]) -> Self {
        let mut source =
            Self { content: Digest::of_content(text), size: text.len() as u32, ..Self::default() };
        let (mut conditionals, mut has_code, mut ends_with_guard) = (Conditionals::default(), false, false);
        let mut starts_statement = true;
        // The includes in the branches that are open at the first code, each with its depth.
        let mut wrapped = Vec::new();
        let (mut tokens, mut words) = (Lexer::new(text), FxHashSet::default());
        while let Some(token) = tokens.next() {
            if token.kind == TokenKind::Comment {
                continue;
            }
            if token.kind != TokenKind::Directive {
                words.extend((token.kind == TokenKind::Word).then(|| Word::of(token.span.of_bytes(text))));
                if starts_statement {
                    source.modules.extend(ModuleLine::at(text, token, tokens.clone()));
                }
                starts_statement = matches!(token.span.of_bytes(text), b";" | b"}");
                (has_code, ends_with_guard) = (true, false);
                conditionals.step_over_code();
                continue;
            }
            let directive = Directive::at(text, token.span);
            if directive.kind != DirectiveKind::Include {
                let own = || directive.words().map(|word| Word::of(word.of_bytes(text)));
                words.extend(own());
                if matches!(directive.kind, DirectiveKind::If | DirectiveKind::Else) {
                    source.tested.extend(own());
                }
            }
            let depth = conditionals.open().len();
            let ended = conditionals.step(directive);
            if directive.kind != DirectiveKind::Pragma {
                ends_with_guard =
                    directive.kind == DirectiveKind::Endif && ended.is_some_and(|it| it.is_guard);
            }
            let is_unconditional = !conditionals.is_conditional();
            match directive.kind {
                _ if has_code => {}
                DirectiveKind::Else | DirectiveKind::Endif => wrapped.retain(|&(_, at)| at < depth),
                DirectiveKind::Include if directive.header().is_some() => {
                    wrapped.push((source.includes.len(), depth))
                }
                _ => {}
            }
            match directive.kind {
                DirectiveKind::Pragma => source.is_guarded |= directive.is_pragma_once(),
                DirectiveKind::Define | DirectiveKind::Undef => {
                    source.macros.extend(directive.first_word().map(|name| MacroChange {
                        name: Word::of(name),
                        is_string: seems_to_define_string(text, directive),
                        offset: token.span.start,
                        is_sure: is_unconditional && directive.kind == DirectiveKind::Define,
                    }));
                }
                DirectiveKind::Include => {
                    source.includes.extend(Include::of(text, directive, is_unconditional && !has_code));
                }
                _ => {}
            }
        }
        source.is_guarded |= ends_with_guard;
        let guard = source.macros.first().filter(|_| ends_with_guard).map(|guard| guard.name);
        source.tested.retain(|&word| Some(word) != guard);
        source.tested.sort_unstable();
        source.tested.dedup();
        source.words = WordFilter::of(&words);
        if !source.modules.is_empty() {
            let tree = Tree::of(text);
            source.modules.retain(|line| ModuleLine::may_start_at(&tree, line.span.start));
        }
        // In a unit that is wholly inside one conditional, treat its first includes as leading. If the conditional
        // is false, the unit is empty and the wrong guess costs nothing.
        for (index, _) in wrapped.into_iter().filter(|_| !source.is_guarded) {
            source.includes.get_mut(index).into_iter().for_each(|include| include.is_leading = true);
        }
        source
    }
}

/// A word in capitals beside a string is taken to be another.
fn seems_to_define_string(text: &[u8], directive: Directive) -> bool {
    let arguments = directive.arguments.of_bytes(text);
    let definition = || MacroText::at(text, directive.arguments);
    let is_capitals = |word: &[u8]| !word.iter().any(u8::is_ascii_lowercase);
    arguments.contains(&b'"') && definition().is_some_and(|definition| definition.is_string(is_capitals))
}

impl Include {
    fn of(text: &[u8], directive: Directive, is_leading: bool) -> Option<Self> {
        let [opener, name @ .., _] = directive.header()?.of_bytes(text) else { return None };
        let form = match (directive.keyword, opener) {
            (b"include_next", _) => Form::Next,
            (_, b'"') => Form::Quoted,
            _ => Form::Angled,
        };
        Some(Self { name: str::from_utf8(name).ok()?.into(), form, offset: directive.span.start, is_leading })
    }
}

impl ModuleLine {
    /// Whether the word at `offset` is at file scope. Anywhere else, `import` and `module` are plain names.
    pub fn may_start_at(tree: &Tree, offset: u32) -> bool {
        let mut brackets = std::iter::successors(tree.first_from(offset), |node| node.parent()).skip(1);
        // As in `extern "C++" {`.
        brackets.all(|bracket| bracket.previous().is_some_and(|it| it.kind() == TokenKind::Literal))
    }

    /// Reads the statement that starts with `first`, if it is about modules.
    fn at(text: &[u8], first: Token, rest: Lexer) -> Option<Self> {
        let mut rest = rest.code();
        let is_exported = first.span.of_bytes(text) == b"export";
        let is_import = match if is_exported { rest.next()? } else { first }.span.of_bytes(text) {
            b"import" => true,
            b"module" => false,
            _ => return None,
        };
        let mut name = String::new();
        for token in rest {
            match (token.kind, token.span.of_bytes(text)) {
                (_, b";" | b"[") => {
                    let is_named = !name.is_empty() && name != ":private" && !name.starts_with('.');
                    return is_named.then(|| Self {
                        is_import,
                        is_exported,
                        name,
                        span: first.span.join(token.span),
                    });
                }
                (TokenKind::Word | TokenKind::Literal, part)
                | (_, part @ (b"." | b":" | b"<" | b">" | b"/")) => name += str::from_utf8(part).ok()?,
                _ => return None,
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unconditional_includes_before_code_lead() {
        let source = Source::of(
            b"\xEF\xBB\xBF// c\r\n#ifndef G\r\n#define G\r\n#include <a>\r\n#if X\n#include \"b\"\n#endif\n\
              #include \"c\"\n/*\n#include <no>\n*/int x;\n#include_next <d>\n#include M\n#endif\n",
        );
        let includes: Vec<_> = source.includes.iter().map(|it| (&*it.name, it.form, it.is_leading)).collect();
        assert_eq!(
            includes,
            [
                ("a", Form::Angled, true),
                ("b", Form::Quoted, false),
                ("c", Form::Quoted, true),
                ("d", Form::Next, false)
            ]
        );
        assert!(source.is_guarded);
    }

    #[test]
    fn a_guard_must_hold_the_whole_file() {
        assert!(Source::of(b"#pragma once\nint a;").is_guarded);
        assert!(!Source::of(b"#ifndef G\n#define G\n#endif\nint a;").is_guarded);
        assert!(!Source::of(b"#ifndef G\n#define G\n#else\n#endif").is_guarded);
        assert!(!Source::of(b"#ifndef G\n#define H\n#endif").is_guarded);
    }

    #[test]
    fn reads_module_lines() {
        let source = Source::of(
            b"module;\n#include <a>\nexport module a.b : c;\nexport import :d;\nimport <v>;\n\
              void f() { g(); import(1); module.x; import local; }\nmodule :private;",
        );
        let lines: Vec<_> =
            source.modules.iter().map(|it| (it.is_exported, it.is_import, &*it.name)).collect();
        assert_eq!(lines, [(true, false, "a.b:c"), (true, true, ":d"), (false, true, "<v>")]);
    }
}
