//! Chooses the texts and the places that a sweep of one file tries.

use std::fs;
use std::ops::Range;

use cofferd_worker::syntax::lexer::{Lexer, TokenKind};
use fastrand::Rng;

use super::Sweep;

pub const SAMPLE_FLAGS: &str = "-xc++\n-std=c++2c\n";

/// The name and text of each file in `tests/sweep`.
pub fn samples() -> Vec<(String, String)> {
    let paths =
        glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sweep/*.cpp")).unwrap().map(Result::unwrap);
    paths
        .map(|path| (path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// How many of a file's tokens are drawn for each kind of trial.
#[derive(Clone, Copy)]
pub struct Depth {
    /// For requests in the whole text.
    pub carets: usize,
    /// To cut the text short after, and as many words again to misspell.
    pub damages: usize,
}

impl Sweep {
    /// Tries a file whole, cut short, and with a word misspelt.
    pub fn file(&mut self, name: &str, text: &str, depth: Depth, rng: &mut Rng) {
        let tokens = tokens(text);
        // Some requests are about a selection, so a caret takes in up to six tokens.
        let selection = |index: usize| {
            let start = tokens[index].0.start;
            start..tokens.get(index + index % 7).map_or(start, |(next, _)| next.start)
        };
        let carets = rng.choose_multiple(0..tokens.len(), depth.carets.min(tokens.len()));
        self.text(name, text, carets.into_iter().map(selection));

        let damages = depth.damages.min(tokens.len());
        for (last, _) in rng.choose_multiple(&tokens, damages) {
            self.text(name, &text[..last.end], [last.clone(), last.end..last.end]);
        }
        let words = tokens.iter().filter(|(_, kind)| *kind == TokenKind::Word);
        for (word, _) in rng.choose_multiple(words, damages) {
            let misspelt = format!("{}x{}", &text[..word.end], &text[word.end..]);
            self.text(name, &misspelt, std::iter::once(word.start..word.start));
        }
        self.client.close(name);
        self.size.files += 1;
        self.size.tokens += tokens.len();
    }
}

/// Those of the code and of the directives.
fn tokens(text: &str) -> Vec<(Range<usize>, TokenKind)> {
    let mut tokens = Vec::new();
    for token in Lexer::new(text.as_bytes()) {
        match token.kind {
            TokenKind::Directive => tokens.extend(Lexer::within(text.as_bytes(), token.span).code()),
            TokenKind::Comment => {}
            _ => tokens.push(token),
        }
    }
    tokens.into_iter().map(|token| (token.span.range(), token.kind)).collect()
}
