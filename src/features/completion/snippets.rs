//! Writes the text that an item inserts.

use std::fmt::Write;

use cofferd_worker::protocol::completion::{BLANK_END, BLANK_START, CandidateKind};
use cofferd_worker::protocol::names::SymbolKind;
use cofferd_worker::syntax::lexer::is_word_byte;
use cofferd_worker::text::{Lead, Span};

use super::Question;
use super::items::Style;
use super::ranking::Bundle;
use crate::project::config::ArgumentLists;

/// What goes after the name, with its blanks marked.
pub fn suffix(question: &Question, bundle: &Bundle, style: &Style) -> String {
    let suffix = &*bundle.best.suffix;
    let Some(opener) = suffix.trim_start().chars().next() else { return String::new() };
    let (is_call, has_blanks) = (suffix.ends_with(')'), suffix.contains(BLANK_START));
    let is_word = |character: char| u8::try_from(character).map_or(true, is_word_byte);
    let rest = question.rest().trim_start_matches(is_word).trim_start_matches([' ', '\t']);
    let is_there = opener.is_ascii_punctuation() && rest.starts_with(opener)
        || is_call && rest.starts_with(['(', '<']) && !rest.starts_with("<<");
    match bundle.best.kind {
        _ if is_there => return String::new(),
        CandidateKind::Declarator => return suffix.into(),
        CandidateKind::Pattern if !style.has_patterns() => return String::new(),
        kind if !style.supports.snippets || opener != ':' && is_only_named(question, kind) => {
            return String::new();
        }
        _ => {}
    }
    if bundle.best.kind == CandidateKind::Pattern || !matches!(opener, '(' | '<') {
        return suffix.into();
    }
    let is_uniform = bundle.others.iter().all(|other| *other.suffix == *suffix);
    let blank = format!("{BLANK_START}{BLANK_END}");
    match style.config.completion.argument_lists {
        ArgumentLists::None => String::new(),
        ArgumentLists::OpenDelimiter => opener.into(),
        ArgumentLists::FullPlaceholders if is_uniform => suffix.into(),
        _ if is_uniform && !has_blanks => suffix.into(),
        _ if !is_call => format!("<{blank}>"),
        _ if opener == '<' && bundle.others.iter().all(|it| it.suffix.starts_with('<')) => {
            format!("<{blank}>({blank})")
        }
        _ => format!("({blank})"),
    }
}

/// Whether the name is wanted without arguments, as in `using a::f` and `&A::f`.
fn is_only_named(question: &Question, kind: CandidateKind) -> bool {
    let Lead::Qualifier(Some(qualifier)) = question.site.lead else { return false };
    let before = Span::new(0, qualifier.start).of(question.text.as_str()).trim_end();
    let takes_address =
        before.strip_suffix('&').is_some_and(|it| it.trim_end().ends_with(['(', ',', '=', '{', '<']));
    before.ends_with("using") || takes_address && kind == CandidateKind::Symbol(SymbolKind::Method)
}

/// `text` in LSP's snippet syntax. A last blank that is unnamed, or a block's body, is where the caret ends.
pub fn snippet(text: &str) -> String {
    let mut snippet = String::new();
    let mut pieces = text.split(BLANK_START).peekable();
    escape(&mut snippet, pieces.next().unwrap_or_default());
    for number in 1.. {
        let Some((blank, after)) = pieces.next().and_then(|piece| piece.split_once(BLANK_END)) else { break };
        let is_body = snippet.ends_with('\n');
        snippet += if is_body { "\t" } else { "" };
        if pieces.peek().is_none() && (is_body || blank.is_empty()) {
            snippet += "$0";
        } else if blank.is_empty() {
            let _ = write!(snippet, "${number}");
        } else {
            let _ = write!(snippet, "${{{number}:");
            escape(&mut snippet, blank);
            snippet.push('}');
        }
        escape(&mut snippet, after);
    }
    snippet
}

fn escape(snippet: &mut String, text: &str) {
    for character in text.chars() {
        if matches!(character, '$' | '}' | '\\') {
            snippet.push('\\');
        }
        snippet.push(character);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(marked: &str) -> String {
        snippet(&marked.replace('«', &BLANK_START.to_string()).replace('»', &BLANK_END.to_string()))
    }

    #[test]
    fn blanks_become_tab_stops_and_text_stays_text() {
        assert_eq!(
            of("a$b(«X<'}'> $x», «char c = '\\\\'»)"),
            r"a\$b(${1:X<'\}'> \$x}, ${2:char c = '\\\\'})"
        );
        assert_eq!(of("f<«»>(«»)"), "f<$1>($0)");
        assert_eq!(of("if («condition») {\n«statements»\n}"), "if (${1:condition}) {\n\t$0\n\\}");
    }
}
