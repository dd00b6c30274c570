//! Guesses from an edit whether a word comes next, so that its list can be made before its first key.

use cofferd_worker::syntax::keywords::introduces_name;
use cofferd_worker::syntax::lexer::{is_word_byte, word_at};
use cofferd_worker::text::Span;

use crate::documents::Change;

/// More than this at once was pasted.
const LONGEST_OPERATOR: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextWord {
    Likely,
    Possible,
    /// The user is in a word.
    Unlikely,
}

impl NextWord {
    /// `text` is as the change has left it.
    pub fn after(change: Change, text: &str) -> Self {
        let is_pasted = change.inserted().of(text).trim_ascii().len() > LONGEST_OPERATOR;
        // More backspaces may follow one, but what is deleted at a stroke is usually typed anew.
        let is_backspace = change.length == 0 && change.replaced.len() <= 1;
        match Self::following(Span::new(0, change.inserted().end).of_bytes(text.as_bytes())) {
            Self::Likely if is_pasted || is_backspace => Self::Possible,
            next_word => next_word,
        }
    }

    fn following(before: &[u8]) -> Self {
        let code = before.trim_ascii_end();
        let is_after_blank = code.len() < before.len();
        match code {
            [.., b'.' | b'(' | b'[' | b','] | [.., b'-', b'>'] | [.., b':', b':'] => Self::Likely,
            [.., last] if is_word_byte(*last) => match word_at(code, code.len() as u32).of_bytes(code) {
                _ if !is_after_blank => Self::Unlikely,
                word if introduces_name(word) => Self::Likely,
                _ => Self::Possible,
            },
            [.., b')' | b']'] => Self::Possible,
            // Until a blank ends it, an operator may get longer.
            _ if is_after_blank => Self::Likely,
            _ => Self::Possible,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str) -> NextWord {
        NextWord::after(Change { replaced: Span::at(text.len() as u32 - 1), length: 1 }, text)
    }

    #[test]
    fn a_word_is_likely_after_a_finished_operator_or_statement() {
        for text in ["a.", "a->", "a::", "f(", "f(a,", "f(a, ", "a = ", "a;\n  ", "return "] {
            assert_eq!(after(text), NextWord::Likely, "{text}");
        }
        for text in ["a-", "a =", "a ", "f(a)", "f(a) ", "a;"] {
            assert_eq!(after(text), NextWord::Possible, "{text}");
        }
        assert_eq!(after("return"), NextWord::Unlikely);
        assert_eq!(
            NextWord::after(Change { replaced: Span::at(0), length: 5 }, "f();\n"),
            NextWord::Possible
        );
    }

    #[test]
    fn a_word_may_come_in_place_of_a_deleted_one() {
        let after_deleting = |count, text: &str| {
            let caret = text.len() as u32;
            NextWord::after(Change { replaced: Span::new(caret, caret + count), length: 0 }, text)
        };
        assert_eq!(after_deleting(5, "a;\n  "), NextWord::Likely);
        assert_eq!(after_deleting(1, "a;\n  "), NextWord::Possible);
        assert_eq!(after_deleting(1, "a;\n  nam"), NextWord::Unlikely);
    }
}
