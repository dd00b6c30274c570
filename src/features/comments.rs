//! Renders a documentation comment, with its Doxygen commands as sections.

use crate::lsp::markup::{Break, Markup};
use crate::project::config::CommentFormat;

/// Writes a comment whose markers are already off.
pub fn render(markup: &mut Markup, comment: &str, format: CommentFormat) {
    let sections = match format {
        CommentFormat::Markdown if !comment.is_empty() => {
            markup.paragraph().verbatim(comment);
            return;
        }
        CommentFormat::Markdown | CommentFormat::Plaintext => {
            return write_lines(markup.paragraph(), &comment.lines().collect::<Vec<_>>(), false);
        }
        CommentFormat::Doxygen => sections(comment),
    };
    let mut list = None;
    for Section { role, lines } in sections {
        match role {
            Role::Text => write_lines(markup.paragraph(), &lines, true),
            Role::Code => {
                markup.code_block("cpp", dedented(&lines).trim_matches('\n'));
            }
            Role::Titled(title) => {
                write_lines(markup.paragraph().strong(&format!("{title}:")).text(" "), &lines, true)
            }
            Role::Item { title, name, direction } => {
                if list != Some(title) {
                    markup.paragraph().strong(&format!("{title}:"));
                }
                markup.add(Break::Bullet).code(name);
                if !direction.is_empty() {
                    markup.text(&format!(" ({direction})"));
                }
                if lines.iter().any(|line| !line.is_empty()) {
                    write_lines(markup.text(" - "), &lines, true);
                }
            }
        }
        list = if let Role::Item { title, .. } = role { Some(title) } else { None };
    }
}

/// What a function's comment says about one of its parameters. Empty if it has no `@param` for it.
pub fn of_parameter(comment: &str, parameter: &str) -> String {
    let is_about = |section: &Section| matches!(section.role, Role::Item { title: PARAMETERS | TEMPLATE_PARAMETERS, name, .. } if name.split(',').any(|it| it == parameter));
    let lines = sections(comment).into_iter().find(is_about).map(|section| section.lines).unwrap_or_default();
    lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n")
}

const PARAMETERS: &str = "Parameters";
const TEMPLATE_PARAMETERS: &str = "Template parameters";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role<'a> {
    Text,
    Code,
    Titled(&'a str),
    /// One entry of a list, such as a parameter.
    Item {
        title: &'static str,
        name: &'a str,
        direction: &'a str,
    },
}

struct Section<'a> {
    role: Role<'a>,
    lines: Vec<&'a str>,
}

/// Splits `@name rest` or `\name rest`.
fn command(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix(['@', '\\'])?;
    text.split_at_checked(text.bytes().take_while(u8::is_ascii_alphabetic).count())
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The section that `text` starts with a command for, and the rest of the line.
fn opening(text: &str) -> Option<(Role<'_>, &str)> {
    let (name, rest) = command(text)?;
    let item = |title| {
        let bracketed = rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (direction, rest) = bracketed.unwrap_or(("", rest));
        let (name, rest) = first_word(rest);
        Some((
            Role::Item { title, name: name.trim_end_matches(':'), direction },
            rest.trim_start_matches("- "),
        ))
    };
    let title = match name {
        "brief" | "short" | "details" => return Some((Role::Text, rest.trim_start())),
        "code" | "verbatim" => return Some((Role::Code, if rest.starts_with('{') { "" } else { rest })),
        "par" => return Some((Role::Titled(rest.trim().trim_end_matches(':')), "")),
        "ingroup" | "addtogroup" | "defgroup" | "headerfile" | "file" | "fn" | "class" | "struct" | "def" => {
            return Some((Role::Text, ""));
        }
        "" if matches!(rest.trim_end(), "{" | "}") => return Some((Role::Text, "")),
        "param" => return item(PARAMETERS),
        "tparam" => return item(TEMPLATE_PARAMETERS),
        "retval" => return item("Return values"),
        "throw" | "throws" | "exception" => return item("Throws"),
        "return" | "returns" | "result" => "Returns",
        "note" => "Note",
        "warning" => "Warning",
        "attention" => "Attention",
        "remark" | "remarks" => "Remark",
        "see" | "sa" => "See also",
        "since" => "Since",
        "deprecated" => "Deprecated",
        "pre" => "Precondition",
        "post" => "Postcondition",
        "invariant" => "Invariant",
        "todo" => "To do",
        "bug" => "Bug",
        "author" | "authors" => "Author",
        "version" => "Version",
        _ => return None,
    };
    Some((Role::Titled(title), rest.trim_start_matches([':', ' ', '\t'])))
}

/// Splits a line before the first section command that follows some text.
fn split_at_opening(line: &str) -> (&str, Option<&str>) {
    let halves = line.match_indices(['@', '\\']).filter_map(|(at, _)| line.split_at_checked(at));
    halves
        .filter(|(before, _)| before.ends_with(' '))
        .find(|(_, after)| opening(after).is_some_and(|(role, _)| role != Role::Text))
        .map_or((line, None), |(before, after)| (before.trim_end(), Some(after)))
}

fn sections(comment: &str) -> Vec<Section<'_>> {
    let (mut done, mut open) = (Vec::new(), Section { role: Role::Text, lines: Vec::new() });
    let mut start =
        |open: &mut _, role| done.push(std::mem::replace(open, Section { role, lines: Vec::new() }));
    for line in comment.lines() {
        let mut rest = Some(line);
        while let Some(text) = rest.take() {
            let bare = text.trim_start();
            if open.role == Role::Code {
                let closers = ["@endcode", "\\endcode", "@endverbatim", "\\endverbatim", "```"];
                let closed = closers.iter().find_map(|closer| text.split_once(closer));
                open.lines.push(closed.map_or(text, |(code, _)| code.trim_end()));
                if let Some((_, after)) = closed {
                    start(&mut open, Role::Text);
                    rest = Some(after);
                }
            } else if bare.starts_with("```") {
                start(&mut open, Role::Code);
            } else if let Some((role, after)) = opening(bare) {
                start(&mut open, role);
                rest = Some(after).filter(|after| !after.is_empty());
            } else if bare.is_empty() && open.role != Role::Text {
                start(&mut open, Role::Text);
            } else {
                let (before, after) = split_at_opening(text);
                open.lines.push(before);
                rest = after;
            }
        }
    }
    done.push(open);
    done
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn dedented(lines: &[&str]) -> String {
    let common =
        lines.iter().filter(|line| !line.is_empty()).map(|line| indentation(line)).min().unwrap_or(0);
    lines.iter().map(|line| line.get(common..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}

/// Keeps the line breaks that look meant, and shows an indented paragraph as it is laid out.
fn write_lines(markup: &mut Markup, lines: &[&str], has_commands: bool) {
    for (index, paragraph) in lines.split(|line| line.trim().is_empty()).enumerate() {
        if index > 0 {
            if !paragraph.is_empty() && paragraph.iter().all(|line| indentation(line) >= 2) {
                markup.code_block("text", &dedented(paragraph));
                continue;
            }
            markup.paragraph();
        }
        let mut previous: Option<&str> = None;
        for line in paragraph.iter().map(|line| line.trim()) {
            if let Some(previous) = previous {
                let after_number = line.trim_start_matches(|it: char| it.is_ascii_digit());
                let is_item = line.starts_with(['-', '*', '+', '@', '\\', '(', '#'])
                    || (after_number != line && after_number.starts_with(['.', ')']));
                let is_meant = is_item || previous.ends_with(['.', ':', ';', '!', '?', '{', '}']);
                markup.add(if is_meant { Break::Line } else { Break::Wrap });
            }
            write_line(markup, line, has_commands);
            previous = Some(line);
        }
    }
}

/// Writes text in which backticks, and commands such as `@p name`, mark code.
fn write_line(markup: &mut Markup, line: &str, has_commands: bool) {
    let mut written = 0;
    for (at, _) in line.match_indices(['`', '@', '\\']) {
        let (Some(before), Some(marked)) = (line.get(written..at), line.get(at..)) else { continue };
        let ticked = marked.strip_prefix('`').and_then(|rest| rest.split_once('`'));
        let starts_word = !before.ends_with(|last: char| last.is_alphanumeric());
        let (style, word, rest): (Style, _, _) = match (ticked, command(marked)) {
            (Some((code, rest)), _) if !code.is_empty() && code.trim() == code => (Markup::code, code, rest),
            (_, Some((name, rest))) if has_commands && starts_word && rest.starts_with(' ') => {
                let Some(style) = style_of(name) else { continue };
                let word = first_word(rest).0.trim_end_matches(['.', ',', ';', ':', '!', '?']);
                let word = word.strip_suffix(')').filter(|it| !it.contains('(')).unwrap_or(word);
                (style, word, rest.trim_start().get(word.len()..).unwrap_or_default())
            }
            _ => continue,
        };
        style(markup.text(before), word);
        written = line.len() - rest.len();
    }
    markup.text(line.get(written..).unwrap_or_default());
}

type Style = for<'m> fn(&'m mut Markup, &str) -> &'m mut Markup;

fn style_of(command: &str) -> Option<Style> {
    match command {
        "p" | "c" | "ref" => Some(Markup::code),
        "a" | "e" | "em" => Some(Markup::italic),
        "b" => Some(Markup::strong),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lsp::markup::Format;

    fn rendered(comment: &str, format: Format, style: CommentFormat) -> String {
        let mut markup = Markup::new(format);
        render(&mut markup, comment, style);
        markup.into_string()
    }

    const DOXYGEN: &str = "@brief Scales @p raw, \\b fast.\n@param[in] raw the\n    reading\n\\param k gain @return mV\n\n\
                           @code{.c}\n  f(*p);\n@endcode\n@ingroup x";

    #[test]
    fn doxygen_commands_become_sections() {
        assert_eq!(
            rendered(DOXYGEN, Format::Markdown, CommentFormat::Doxygen),
            "Scales `raw`, **fast**.\n\n**Parameters:**\n\n- `raw` (in) - the\nreading\n- `k` - gain\n\n\
             **Returns:** mV\n\n```cpp\nf(*p);\n```"
        );
        assert_eq!(
            rendered(DOXYGEN, Format::Plain, CommentFormat::Doxygen),
            "Scales raw, fast.\n\nParameters:\n- raw (in) - the\nreading\n- k - gain\n\nReturns: mV\n\nf(*p);"
        );
        assert_eq!(of_parameter(DOXYGEN, "raw"), "the\nreading");
    }

    #[test]
    fn text_stays_text() {
        let comment = "a@b.c <img src=x> ![a](b) `*p` 'x`\n# no\n===\n\n  if (*p)\n    go();";
        assert_eq!(
            rendered(comment, Format::Markdown, CommentFormat::Doxygen),
            "a@b.c \\<img src=x> !\\[a](b) `*p` 'x\\`  \n\\# no\n\\===\n\n```text\nif (*p)\n  go();\n```"
        );
    }

    #[test]
    fn the_other_formats_leave_commands_alone() {
        assert_eq!(rendered("@param *a*", Format::Markdown, CommentFormat::Plaintext), "@param \\*a\\*");
        assert_eq!(rendered("@param *a*", Format::Markdown, CommentFormat::Markdown), "@param *a*");
    }
}
