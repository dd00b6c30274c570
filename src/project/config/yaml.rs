//! Reads YAML as leniently as clangd does, keeping where each node is.

use std::ops::Range;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{Marker, TScalarStyle};

/// No key lies deeper than four levels.
const DEPTH_LIMIT: usize = 32;

/// Characters of one line, counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub line: usize,
    pub columns: Range<usize>,
}

#[derive(Debug)]
pub struct Node {
    pub place: Place,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Empty,
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

pub type SyntaxError = (Place, String);

/// Each part between `---` lines. They are read apart, so that a syntax error costs only one.
pub fn documents(text: &str) -> Vec<Result<Node, SyntaxError>> {
    let lines: Vec<_> = text.lines().collect();
    let mut first_line = 0;
    let is_separator = |line: &str| {
        line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
    };
    let parts = lines.chunk_by(|_, next| !is_separator(next)).map(|part| {
        let source = Source::of(part, first_line);
        first_line += part.len();
        let has_tabs = part.iter().any(|line| line.trim_start_matches(' ').starts_with('\t'));
        let advice = if has_tabs { ". Indent it with spaces alone, not tabs" } else { "" };
        source.parse().map_err(|(place, message)| (place, message + advice))
    });
    parts.collect()
}

/// A document made strict: tabs and no-break spaces are spaces, and the lines inside `[...]` are indented below its key.
struct Source {
    text: String,
    first_line: usize,
    /// How many spaces were put before each line.
    shifts: Vec<usize>,
}

impl Source {
    fn of(lines: &[&str], first_line: usize) -> Self {
        let mut source = Self { text: String::new(), first_line, shifts: Vec::new() };
        let (mut open_brackets, mut key_indent) = (0, 0);
        for line in lines {
            let line = line.replace(['\t', '\u{a0}'], " ");
            let indent = line.len() - line.trim_start().len();
            if open_brackets == 0 && !line.trim_start().starts_with('[') {
                key_indent = indent;
            }
            let shift =
                if open_brackets > 0 { (key_indent + 1_usize).saturating_sub(indent).min(256) } else { 0 };
            open_brackets = brackets_open_after(&line, open_brackets);
            source.text.extend([&" ".repeat(shift), &line, "\n"]);
            source.shifts.push(shift);
        }
        source
    }

    fn parse(&self) -> Result<Node, SyntaxError> {
        let mut parser = Parser::new_from_str(&self.text);
        let root = self.node(&mut parser, 0)?;
        self.node(&mut parser, 0)?;
        Ok(root
            .unwrap_or(Node { place: Place { line: self.first_line, columns: 0..0 }, value: Value::Empty }))
    }

    /// `None` at the end of a list, a map or the text.
    fn node(&self, parser: &mut Parser<std::str::Chars>, depth: usize) -> Result<Option<Node>, SyntaxError> {
        let (event, marker) = loop {
            match parser.next_token().map_err(|error| (self.place(error.marker(), 1), error.info().into()))? {
                (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
                found => break found,
            }
        };
        let mut place = self.place(&marker, 1);
        let value = match event {
            _ if depth > DEPTH_LIMIT => {
                return Err((place, format!("nested more than {DEPTH_LIMIT} levels deep")));
            }
            Event::Scalar(text, TScalarStyle::Plain, ..) if text.is_empty() => Value::Empty,
            Event::Scalar(text, style, ..) => {
                let quotes = if style == TScalarStyle::Plain { 0 } else { 2 };
                place = self.place(&marker, text.chars().count() + quotes);
                Value::Scalar(text)
            }
            Event::SequenceStart(..) => Value::List(
                std::iter::from_fn(|| self.node(parser, depth + 1).transpose()).collect::<Result<_, _>>()?,
            ),
            Event::MappingStart(..) => {
                let mut members = Vec::new();
                while let Some(key) = self.node(parser, depth + 1)? {
                    members.extend(self.node(parser, depth + 1)?.map(|value| (key, value)));
                }
                Value::Map(members)
            }
            Event::Alias(_) => {
                return Err((place, "aliases are not supported; quote a value that starts with *".into()));
            }
            _ => return Ok(None),
        };
        Ok(Some(Node { place, value }))
    }

    fn place(&self, marker: &Marker, length: usize) -> Place {
        let line = marker.line().clamp(1, self.shifts.len().max(1)) - 1;
        let column = marker.col().saturating_sub(self.shifts.get(line).copied().unwrap_or(0));
        Place { line: self.first_line + line, columns: column..column + length }
    }
}

/// A bracket opens a list only where a value starts, so that one in a regular expression does not count.
fn brackets_open_after(line: &str, mut open: usize) -> usize {
    let (mut quote, mut before, mut is_value_start) = (None, ' ', true);
    for letter in line.chars() {
        match letter {
            _ if quote.is_some() => {
                quote = quote.filter(|&quote| quote != letter || before == '\\' && quote == '"')
            }
            '#' if before == ' ' => break,
            '"' | '\'' if is_value_start => quote = Some(letter),
            '[' | '{' if is_value_start => open += 1,
            ']' | '}' => open = open.saturating_sub(1),
            _ => {}
        }
        is_value_start = match letter {
            ' ' => is_value_start || before == ':',
            ',' | '[' | '{' => open > 0,
            _ => false,
        };
        before = letter;
    }
    open
}
