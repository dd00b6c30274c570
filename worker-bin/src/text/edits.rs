//! Arithmetic on lists of edits, which are sorted and do not overlap.

use super::{Edit, Span};

/// The edited text, and where each edit's own text is in it.
pub fn apply(text: &str, edits: &[Edit]) -> (String, Vec<Span>) {
    let (mut result, mut written, mut done) = (String::with_capacity(text.len()), Vec::new(), 0);
    for edit in edits {
        result.push_str(Span::new(done, edit.span.start).of(text));
        written.push(Span::from(result.len()..result.len() + edit.text.len()));
        result.push_str(&edit.text);
        done = edit.span.end;
    }
    result.push_str(Span::new(done, text.len() as u32).of(text));
    (result, written)
}

/// The edited form of a file, which need not be UTF-8.
pub fn apply_to_bytes(text: &[u8], edits: &[Edit]) -> Vec<u8> {
    let ends = [0].into_iter().chain(edits.iter().map(|edit| edit.span.end));
    let next =
        edits.iter().map(|edit| (edit.span.start, edit.text.as_str())).chain([(text.len() as u32, "")]);
    let parts =
        ends.zip(next).flat_map(|(from, (to, new))| [Span::new(from, to).of_bytes(text), new.as_bytes()]);
    parts.collect::<Vec<_>>().concat()
}

/// The edits of `text` that do what `first` and then `second` do.
pub fn compose(text: &str, first: &[Edit], second: &[Edit]) -> Vec<Edit> {
    let (middle, written) = apply(text, first);
    let (last, _) = apply(&middle, second);
    // Each change as a span of the middle text, with what it adds to the first text's and the last text's length.
    let growth = |edit: &Edit| edit.text.len() as i32 - edit.span.len() as i32;
    let mut changes: Vec<_> = (written.iter().zip(first).map(|(&span, edit)| (span, -growth(edit), 0)))
        .chain(second.iter().map(|edit| (edit.span, 0, growth(edit))))
        .collect();
    changes.sort();
    let (mut edits, mut before, mut after) = (Vec::new(), 0, 0);
    let mut changes = changes.into_iter().peekable();
    while let Some(&(Span { start, mut end }, ..)) = changes.peek() {
        let (old_start, new_start) = (start.wrapping_add_signed(before), start.wrapping_add_signed(after));
        while let Some((span, in_first, in_last)) = changes.next_if(|(span, ..)| span.start <= end) {
            (end, before, after) = (end.max(span.end), before + in_first, after + in_last);
        }
        let new = Span::new(new_start, end.wrapping_add_signed(after)).of(&last);
        edits.extend(minimal(text, Span::new(old_start, end.wrapping_add_signed(before)), new));
    }
    edits
}

/// The smallest edit that puts `new` in place of `span`, if they differ. It never splits a `\r\n`,
/// where an editor has no position.
pub fn minimal(text: &str, span: Span, new: &str) -> Option<Edit> {
    let old = span.of(text);
    let can_cut = |text: &str, at: usize| {
        text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
    };
    let same = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let head = (0..=same).rfind(|&length| can_cut(old, length))?;
    let (old, new) = (&old[head..], &new[head..]);
    let same = old.bytes().rev().zip(new.bytes().rev()).take_while(|(old, new)| old == new).count();
    let tail = (0..=same).rfind(|&length| can_cut(old, old.len() - length))?;
    let span = Span::new(span.start + head as u32, span.end - tail as u32);
    (old != new).then(|| Edit { span, text: new[..new.len() - tail].to_owned() })
}

/// `new` with the line ends that `text` uses.
pub fn with_line_ends_of(text: &str, new: &str) -> String {
    let plain = new.replace("\r\n", "\n");
    let is_crlf = text.find('\n').is_some_and(|end| text[..end].ends_with('\r'));
    if is_crlf { plain.replace('\n', "\r\n") } else { plain }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edits_of(text: &str, seeds: Vec<(u32, u32, String)>) -> Vec<Edit> {
        let mut done = 0;
        let edits = seeds.into_iter().map(|(gap, length, text)| {
            let span = Span::new(done + gap, done + gap + length);
            done = span.end;
            Edit { span, text }
        });
        edits.take_while(|edit| edit.span.end as usize <= text.len()).collect()
    }

    fn seeds() -> impl Strategy<Value = Vec<(u32, u32, String)>> {
        let text = (0..4usize, 0..4usize).prop_map(|(start, length)| "xy az b"[start..start + length].into());
        prop::collection::vec((0..4u32, 0..4u32, text), 0..5)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn composing_equals_applying_in_turn(first in seeds(), second in seeds()) {
            let text = "a b c d e f g h i";
            let first = edits_of(text, first);
            let middle = apply(text, &first).0;
            let second = edits_of(&middle, second);
            prop_assert_eq!(apply(text, &compose(text, &first, &second)).0, apply(&middle, &second).0);
        }
    }

    #[test]
    fn edits_split_no_character_and_no_line_end() {
        let whole =
            |text: &str, new| minimal(text, Span::from(0..text.len()), new).map(|it| (it.span, it.text));
        assert_eq!(whole("aéb", "aèb"), Some((Span::new(1, 3), "è".into())));
        assert_eq!(whole("\r\n ", "\n "), Some((Span::new(0, 2), "\n".into())));
        assert_eq!(whole("same", "same"), None);
    }
}
