//! Builds text for people, as Markdown or plain, so that whatever a user wrote stays text.

use super::types::{MarkupContent, MarkupKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Plain,
    Markdown,
}

impl Format {
    /// The first that we know in a client's list.
    pub fn preferred<'a>(mut names: impl Iterator<Item = &'a str>) -> Self {
        match names.find(|&name| matches!(name, "markdown" | "plaintext")) {
            Some("markdown") => Self::Markdown,
            _ => Self::Plain,
        }
    }
}

/// A break that is written only if something follows it. The strongest one asked for counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Break {
    None,
    /// Where a line of a comment wraps. A viewer may join the two lines.
    Wrap,
    Line,
    Bullet,
    Paragraph,
    Rule,
}

#[derive(Clone, Debug)]
pub struct Markup {
    format: Format,
    value: String,
    pending: Break,
    /// Whether a list item is to start after the pending break.
    is_item: bool,
    is_in_list: bool,
}

impl Markup {
    pub fn new(format: Format) -> Self {
        Self { format, value: String::new(), pending: Break::None, is_item: false, is_in_list: false }
    }

    pub fn is_empty(&self) -> bool {
        self.value.is_empty()
    }

    #[cfg(test)]
    pub fn into_string(self) -> String {
        self.value
    }

    pub fn into_content(self) -> MarkupContent {
        let kind = if self.format == Format::Markdown { MarkupKind::Markdown } else { MarkupKind::PlainText };
        MarkupContent { kind, value: self.value }
    }

    pub fn add(&mut self, gap: Break) -> &mut Self {
        self.pending = self.pending.max(gap);
        self.is_item = gap == Break::Bullet;
        self
    }

    pub fn paragraph(&mut self) -> &mut Self {
        self.add(Break::Paragraph)
    }

    pub fn heading(&mut self) -> &mut Self {
        let marker = if self.format == Format::Markdown { "### " } else { "" };
        self.paragraph().verbatim(marker)
    }

    /// Writes `text` unescaped. It must be ours, or Markdown that the user asked to have rendered.
    pub fn verbatim(&mut self, text: &str) -> &mut Self {
        let (gap, is_item) =
            (std::mem::replace(&mut self.pending, Break::None), std::mem::take(&mut self.is_item));
        self.value.push_str(match (gap, self.format) {
            _ if self.value.is_empty() => "",
            (Break::None, _) => "",
            (Break::Line, Format::Markdown) => "  \n",
            (Break::Bullet, Format::Markdown) if !self.is_in_list => "\n\n",
            (Break::Wrap | Break::Line | Break::Bullet, _) => "\n",
            (Break::Rule, Format::Markdown) => "\n\n---\n",
            (Break::Paragraph | Break::Rule, _) => "\n\n",
        });
        self.is_in_list = is_item || (self.is_in_list && gap < Break::Paragraph);
        self.value.push_str(if is_item { "- " } else { "" });
        self.value.push_str(text);
        self
    }

    /// One line of text, or a part of one.
    pub fn text(&mut self, text: &str) -> &mut Self {
        match self.format {
            _ if text.is_empty() => self,
            Format::Plain => self.verbatim(text),
            Format::Markdown => {
                let starts_line = self.pending != Break::None || self.value.is_empty();
                self.verbatim(&escape(text, starts_line))
            }
        }
    }

    pub fn strong(&mut self, text: &str) -> &mut Self {
        self.emphasized("**", text)
    }

    pub fn italic(&mut self, text: &str) -> &mut Self {
        self.emphasized("*", text)
    }

    fn emphasized(&mut self, marker: &str, text: &str) -> &mut Self {
        let marker = if self.format == Format::Markdown { marker } else { "" };
        self.verbatim(marker).text(text).verbatim(marker)
    }

    pub fn code(&mut self, code: &str) -> &mut Self {
        let code = code.replace(['\n', '\r'], " ");
        if self.format == Format::Plain || code.is_empty() {
            return self.text(&code);
        }
        let fence = fence(&code, 1);
        let padding = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
        // Two spans that touch would read as one longer fence.
        let gap = if self.pending == Break::None && self.value.ends_with('`') { " " } else { "" };
        self.verbatim(&format!("{gap}{fence}{padding}{code}{padding}{fence}"))
    }

    pub fn code_block(&mut self, language: &str, code: &str) -> &mut Self {
        let fence = fence(code, 3);
        match self.format {
            Format::Plain => self.paragraph().verbatim(code),
            Format::Markdown => self.paragraph().verbatim(&format!("{fence}{language}\n{code}\n{fence}")),
        };
        self.paragraph()
    }
}

/// More backticks than any run of them in `code`.
fn fence(code: &str, shortest: usize) -> String {
    let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest_run + 1))
}

/// Escapes only what could be read as Markdown, since some editors show the backslashes.
fn escape(text: &str, starts_line: bool) -> String {
    let text = if starts_line { text.trim_start() } else { text };
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (mut escaped, mut before) = (String::new(), None);
    for (index, character) in text.char_indices() {
        let rest = text.get(index + character.len_utf8()..).unwrap_or_default();
        let after = rest.chars().next();
        let both = |holds: fn(char) -> bool| before.is_some_and(holds) && after.is_some_and(holds);
        let is_special = match character {
            '\\' | '`' | '[' | '|' => true,
            '*' | '~' => !both(char::is_whitespace),
            '_' => !both(char::is_alphanumeric),
            '<' => after.is_none_or(|after| !matches!(after, ' ' | '=' | '<')),
            '&' => rest.trim_start_matches(|it: char| it.is_alphanumeric() || it == '#').starts_with(';'),
            '#' | '>' | '-' | '+' | '=' => starts_line && index == 0,
            '.' | ')' => starts_line && digits > 0 && index == digits,
            _ => false,
        };
        if is_special {
            escaped.push('\\');
        }
        escaped.push(if matches!(character, '\n' | '\r') { ' ' } else { character });
        before = Some(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_markdown_is_escaped() {
        assert_eq!(escape("# *a* _b_ <i> [c](d) &amp; \\", true), r"\# \*a\* \_b\_ \<i> \[c](d) \&amp; \\");
        assert_eq!(escape("    1. x", true), r"1\. x");
        assert_eq!(escape("snake_case a * b, c < d && e - 1.", true), "snake_case a * b, c < d && e - 1.");
    }

    #[test]
    fn code_cannot_close_its_fence() {
        let mut markup = Markup::new(Format::Markdown);
        markup.code("`a`").code_block("cpp", "```\nb");
        assert_eq!(markup.into_string(), "`` `a` ``\n\n````cpp\n```\nb\n````");
    }
}
