//! A buffer's text, and positions in it.

use std::sync::Arc;

use cofferd_worker::syntax::lines::Lines;
use cofferd_worker::text::{Edit, Encoding, Point, Span};

use super::history::Change;
use crate::lsp::types::{self, Position, Range, TextEdit};

/// More edits than this in one notification, as after formatting, count as one that covers them all.
const SEPARATE_CHANGES: usize = 32;

/// Cheap to clone, so a helper thread can hold a snapshot.
#[derive(Clone, Debug)]
pub struct Text {
    content: Arc<str>,
    lines: Arc<Lines>,
    encoding: Encoding,
}

impl Text {
    pub fn new(content: Arc<str>, encoding: Encoding) -> Self {
        Self { lines: Arc::new(Lines::new(content.as_bytes())), content, encoding }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    pub fn shared(&self) -> Arc<str> {
        self.content.clone()
    }

    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// A position out of range is clamped.
    pub fn offset(&self, position: impl Into<Position>) -> u32 {
        let Position { line, character } = position.into();
        self.lines.offset(&self.content, line, character, self.encoding)
    }

    pub fn span(&self, range: impl Into<Range>) -> Span {
        let Range { start, end } = range.into();
        Span::at(self.offset(start)).join(Span::at(self.offset(end)))
    }

    pub fn point(&self, offset: u32) -> Point {
        self.lines.point(self.content.as_bytes(), offset)
    }

    pub fn position(&self, offset: u32) -> Position {
        types::position(self.point(offset), self.encoding)
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    pub fn text_edit(&self, edit: &Edit) -> TextEdit {
        TextEdit { range: self.range(edit.span), new_text: edit.text.clone() }
    }

    /// Applies edits in order; one without a range replaces everything. Returns what really changed.
    pub fn edit<'a>(&mut self, edits: impl IntoIterator<Item = (Option<Range>, &'a str)>) -> Vec<Change> {
        let mut content = String::from(&*self.content);
        let lines = Arc::make_mut(&mut self.lines);
        let mut changes = Vec::new();
        for (range, new) in edits {
            let offset =
                |at: Position| Span::at(lines.offset(&content, at.line, at.character, self.encoding));
            let span = range
                .map_or(Span::from(0..content.len()), |range| offset(range.start).join(offset(range.end)));
            let Some(inner) = Change::between(span.of(&content), new) else { continue };
            let replaced = Span::new(span.start + inner.replaced.start, span.start + inner.replaced.end);
            content.replace_range(replaced.range(), inner.inserted().of(new));
            lines.edit(content.as_bytes(), replaced, inner.length);
            changes.push(Change { replaced, length: inner.length });
        }
        if changes.len() > SEPARATE_CHANGES {
            changes = Change::between(&self.content, &content).into_iter().collect();
        }
        self.content = content.into();
        changes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Counts a position as an editor does, without the line table.
    fn position_in(characters: &[char], index: usize, encoding: Encoding) -> Position {
        let before: String =
            characters[..index].iter().collect::<String>().replace("\r\n", "\n").replace('\r', "\n");
        let line = before.rsplit('\n').next().unwrap();
        let character =
            [line.len(), line.encode_utf16().count(), line.chars().count()][encoding as usize] as u32;
        Position { line: before.matches('\n').count() as u32, character }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn edits_match_a_plain_model(
            encoding in prop::sample::select(vec![Encoding::Utf8, Encoding::Utf16, Encoding::Utf32]),
            edits in prop::collection::vec((0..40usize, 0..5usize, "[aé面😀\r\n]{0,6}"), 1..30),
        ) {
            let (mut text, mut model) = (Text::new("".into(), encoding), Vec::<char>::new());
            for (start, length, new) in edits {
                // No editor's caret is between the two characters of a line end.
                let snap = |index: usize| {
                    let index = index.min(model.len());
                    index - usize::from(model[..index].ends_with(&['\r']) && model[index..].starts_with(&['\n']))
                };
                let (start, end) = (snap(start), snap(start + length));
                let range = Range { start: position_in(&model, start, encoding), end: position_in(&model, end, encoding) };
                prop_assert_eq!(text.range(text.span(range)), range);
                text.edit([(Some(range), new.as_str())]);
                model.splice(start..end, new.chars());
                prop_assert_eq!(text.as_str(), model.iter().collect::<String>());
                prop_assert_eq!(text.lines(), &Lines::new(text.as_str().as_bytes()));
            }
        }
    }
}
