//! Reads from the text alone what sort of place a caret is in.

use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::keywords::introduces_name;
use crate::syntax::lexer::{Lexer, Token, TokenKind, word_at};
use crate::text::{Lead, Site, Span};

/// `None` where nothing can be completed, as in a comment, a literal or a number. `from` is between tokens.
pub fn at(text: &[u8], from: u32, caret: u32) -> Option<Site> {
    let start = word_start(text, caret);
    let (mut last, mut qualifier): (Option<Token>, Option<Span>) = (None, None);
    for token in Lexer::over(text, Span::new(from, caret)) {
        let spelling = token.span.of_bytes(text);
        if token.span.end == caret {
            match token.kind {
                TokenKind::Directive => return in_directive(text, token.span, start),
                TokenKind::Comment
                    if Span::new(token.span.start, start).of_bytes(text).trim_ascii_end() == b"/*"
                        && last.is_some_and(|last| matches!(last.span.of_bytes(text), b"(" | b",")) =>
                {
                    return Some(Site { start, lead: Lead::ArgumentComment(token.span.start) });
                }
                TokenKind::Comment if spelling.len() < 4 || !spelling.ends_with(b"*/") => return None,
                TokenKind::Literal | TokenKind::Number => return None,
                TokenKind::Word => break,
                _ => {}
            }
        }
        if matches!(token.kind, TokenKind::Comment | TokenKind::Directive) {
            continue;
        }
        let before = last.map_or(&b""[..], |last| last.span.of_bytes(text));
        qualifier = match (token.kind, spelling, before) {
            (_, b"::", b">" | b")") => None,
            (_, b"::", _)
                if last.is_some_and(|last| last.kind == TokenKind::Word) && !introduces_name(before) =>
            {
                qualifier.map(|names| names.join(token.span))
            }
            (TokenKind::Word, _, b"::") => qualifier.map(|names| names.join(token.span)),
            (TokenKind::Word, _, b"." | b"->") => None,
            _ => Some(token.span),
        };
        last = Some(token);
    }
    let last = last.map_or(Span::default(), |last| last.span);
    let lead = match last.of_bytes(text) {
        b"." | b"->" => Lead::Member(last),
        b"::" => Lead::Qualifier(qualifier),
        b"case" => Lead::Case,
        b"goto" => Lead::Goto,
        _ => Lead::Plain,
    };
    Some(Site { start, lead })
}

/// Where the identifier that ends at `caret` starts.
pub fn word_start(text: &[u8], caret: u32) -> u32 {
    let start = word_at(Span::new(0, caret).of_bytes(text), caret).start;
    let mark = crate::syntax::lexer::BYTE_ORDER_MARK;
    if start == 0 && text.starts_with(mark) { caret.min(mark.len() as u32) } else { start }
}

/// `span` is a directive up to the caret.
fn in_directive(text: &[u8], span: Span, start: u32) -> Option<Site> {
    let head = Directive::at(text, Span::new(span.start, start.max(span.start)));
    if head.keyword.is_empty() {
        return Some(Site { start, lead: Lead::Hash });
    }
    if head.kind == DirectiveKind::Include {
        let typed = Span::new(head.arguments.start, span.end).of_bytes(text).trim_ascii_start();
        let [b'"' | b'<', path @ ..] = typed else { return None };
        let name = path.rsplit(|&byte| byte == b'/').next()?;
        let site = Site { start: span.end - name.len() as u32, lead: Lead::Include(span.start) };
        return (!path.iter().any(|byte| b"\">".contains(byte))).then_some(site);
    }
    let last = Lexer::within(text, span).last().filter(|last| last.span.end == span.end);
    if last.is_some_and(|last| !matches!(last.kind, TokenKind::Word | TokenKind::Punctuation)) {
        return None;
    }
    let lead = match head.kind {
        DirectiveKind::If | DirectiveKind::Undef => Lead::Condition,
        DirectiveKind::Else if head.keyword != b"else" => Lead::Condition,
        DirectiveKind::Define if head.first_word().is_some() => Lead::Definition,
        DirectiveKind::Pragma => Lead::Pragma(head.arguments.start),
        _ => return None,
    };
    Some(Site { start, lead })
}

/// Whether typing `trigger` at this site should open the list.
pub fn is_triggered_by(site: Site, trigger: &str) -> bool {
    match site.lead {
        Lead::Member(_) => matches!(trigger, "." | ">"),
        Lead::Qualifier(_) => trigger == ":",
        Lead::Include(_) => matches!(trigger, "<" | "\"" | "/" | "."),
        Lead::ArgumentComment(_) => trigger == "*",
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(text: &str) -> Option<Site> {
        at(text.as_bytes(), 0, text.len() as u32)
    }

    #[test]
    fn comments_literals_and_numbers_have_no_site() {
        for text in
            ["// a.", "/* a->b", "/*/", "f(\"a.", "x = 1.", "0x1f", "#error a", "#if A // b", "#include <a>"]
        {
            assert_eq!(site(text), None, "{text}");
        }
    }

    #[test]
    fn the_lead_is_the_code_before_the_word() {
        let lead = |text| site(text).unwrap().lead;
        assert_eq!(lead("a-> /**/ b"), Lead::Member(Span::new(1, 3)));
        assert_eq!(lead("x = a::b::c"), Lead::Qualifier(Some(Span::new(4, 10))));
        assert_eq!(lead("return ::"), Lead::Qualifier(Some(Span::new(7, 9))));
        assert_eq!(lead("a<b>::c::"), Lead::Qualifier(None));
        assert_eq!(lead("a >"), Lead::Plain);
        assert_eq!(lead("a;\n # inc"), Lead::Hash);
        assert_eq!(lead("#if defined("), Lead::Condition);
        assert_eq!(lead("#ifdef "), Lead::Condition);
        assert_eq!(lead("#define A b"), Lead::Definition);
    }

    #[test]
    fn a_header_is_completed_from_its_last_slash() {
        assert_eq!(site("#include <a/b-c.h"), Some(Site { start: 12, lead: Lead::Include(0) }));
        assert_eq!(site("#include \""), Some(Site { start: 10, lead: Lead::Include(0) }));
    }
}
