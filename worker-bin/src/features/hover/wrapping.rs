//! Breaks code that Clang or an expansion gave on one line, so that it fits a hover.

use crate::syntax::tree::{Node, Tree};

const WIDTH: usize = 80;
/// Brackets further out add no indentation.
const DEEPEST: usize = 20;

/// A long declaration gets a line for its `template <…>`, and one for each parameter if it still needs them.
pub(super) fn declaration(printed: &str) -> String {
    let code = printed.trim().replace("{\n}", "{}").replace("template<>", "template <>");
    if code.len() <= WIDTH || code.contains('\n') {
        return code;
    }
    let tree = Tree::of(code.as_bytes());
    if let Some(closer) =
        tree.first().filter(|it| it.is("template")).map(Node::name_end).filter(|it| it.is(">"))
    {
        let (head, rest) = code.split_at(closer.span().end as usize);
        return format!("{head}\n{}", declaration(rest));
    }
    let outermost = std::iter::successors(tree.first(), |it| it.name_end().next_sibling());
    let lists = outermost.filter(|it| it.is_any(&["(", "{"]) && it.next().is_some_and(|next| !next.is("*")));
    let (mut wrapped, mut written) = (String::new(), 0);
    for item in lists.filter_map(Node::items).flatten() {
        wrapped += code[written..item.start as usize].trim_end();
        wrapped += "\n    ";
        written = item.start as usize;
    }
    wrapped + &code[written..]
}

/// A long expansion gets a line for each statement, indented by its braces.
pub(super) fn statements(code: &str) -> String {
    if code.len() <= WIDTH {
        return code.into();
    }
    let (mut lines, mut written, mut must_break) = (String::new(), 0, false);
    for node in Tree::of(code.as_bytes()).nodes() {
        let (span, text, around) = (node.span(), node.text(), node.ancestors().take(DEEPEST));
        let braces = around.clone().filter(|it| it.is("{")).count();
        let column = lines.len() - lines.rfind('\n').map_or(0, |at| at + 1);
        let gap = &code[written..span.start as usize];
        if must_break && !matches!(text, ";" | "," | ")" | "else" | "while") || text == "}" {
            lines += &format!("\n{}", "  ".repeat(braces));
        } else if !gap.is_empty() && column + text.len() >= WIDTH {
            lines += &format!("\n{}", "  ".repeat(braces + 2));
        } else {
            lines += gap;
        }
        lines += text;
        written = span.end as usize;
        must_break = matches!(text, "{" | "}") || (text == ";" && !around.clone().any(|it| it.is("(")));
    }
    lines + &code[written..]
}
