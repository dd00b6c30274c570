//! Breaks code that Clang or an expansion gave on one line, so that it fits a hover.

use crate::protocol::text::Span;
use crate::syntax::lexer::Lexer;

const WIDTH: usize = 80;

/// Each token with how many brackets of any kind are around it.
fn nested(code: &str) -> impl Iterator<Item = (Span, &str, u32)> {
    let mut open = 0u32;
    Lexer::within(code.as_bytes(), Span::from(0..code.len())).map(move |token| {
        let text = token.span.of(code);
        open = open.saturating_sub(matches!(text, ")" | "]" | "}" | ">").into());
        let around = open;
        open += u32::from(matches!(text, "(" | "[" | "{" | "<"));
        (token.span, text, around)
    })
}

/// A long declaration gets a line for its `template <…>`, and one for each parameter if it still needs them.
pub(super) fn declaration(printed: &str) -> String {
    let code = printed.trim().replace("{\n}", "{}").replace("template<>", "template <>");
    if code.len() <= WIDTH || code.contains('\n') {
        return code;
    }
    let head = nested(&code)
        .find(|&(_, text, around)| text == ">" && around == 0)
        .filter(|_| code.starts_with("template"));
    if let Some((closer, ..)) = head {
        let (head, rest) = code.split_at(closer.end as usize);
        return format!("{head}\n{}", declaration(rest));
    }
    let (mut wrapped, mut written, mut is_in_list) = (String::new(), 0, false);
    for (span, text, around) in nested(&code) {
        let opens = matches!(text, "(" | "{")
            && around == 0
            && !code[span.end as usize..].starts_with([')', '}', '*']);
        is_in_list = opens || (is_in_list && around > 0);
        if opens || (is_in_list && text == "," && around == 1) {
            wrapped +=
                code[written..span.end as usize].trim_start_matches(|it| it == ' ' && !wrapped.is_empty());
            wrapped += "\n    ";
            written = span.end as usize;
        }
    }
    wrapped + code[written..].trim_start()
}

/// A long expansion gets a line for each statement, indented by its braces.
pub(super) fn statements(code: &str) -> String {
    if code.len() <= WIDTH {
        return code.into();
    }
    let (mut lines, mut written) = (String::new(), 0);
    let (mut braces, mut parentheses, mut must_break) = (0usize, 0usize, false);
    for (span, text, _) in nested(code) {
        braces = braces.saturating_sub((text == "}").into());
        let column = lines.len() - lines.rfind('\n').map_or(0, |at| at + 1);
        let gap = &code[written..span.start as usize];
        if must_break && !matches!(text, ";" | "," | ")" | "else" | "while") || text == "}" {
            lines += &format!("\n{}", "  ".repeat(braces.min(20)));
        } else if !gap.is_empty() && column + text.len() >= WIDTH {
            lines += &format!("\n{}", "  ".repeat(braces.min(20) + 2));
        } else {
            lines += gap;
        }
        lines += text;
        written = span.end as usize;
        braces += usize::from(text == "{");
        parentheses = (parentheses + usize::from(text == "(")).saturating_sub((text == ")").into());
        must_break = matches!(text, "{" | "}") || (text == ";" && parentheses == 0);
    }
    lines
}
