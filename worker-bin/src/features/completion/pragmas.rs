//! Completes `#pragma`, of which Clang offers nothing.

use crate::protocol::completion::{Candidate, CandidateKind};
use crate::syntax::lexer::{Lexer, TokenKind};

const DIAGNOSTIC: &str = "push pop ignored warning error";
const SWITCH: &str = "ON OFF DEFAULT";

/// The words so far, and those that may follow them.
const WORDS: [(&str, &str); 16] = [
    (
        "",
        "once pack message mark region endregion push_macro pop_macro weak unroll nounroll omp GCC clang STDC",
    ),
    ("pack", "push pop show"),
    ("GCC", "diagnostic system_header poison visibility warning error unroll dependency"),
    ("GCC diagnostic", DIAGNOSTIC),
    ("GCC visibility", "push pop"),
    ("GCC visibility push", "default hidden protected internal"),
    (
        "clang",
        "diagnostic system_header poison attribute loop optimize fp section deprecated final assume_nonnull",
    ),
    ("clang diagnostic", DIAGNOSTIC),
    ("clang attribute", "push pop"),
    ("clang loop", "unroll unroll_count vectorize vectorize_width interleave interleave_count distribute"),
    ("clang optimize", "on off"),
    ("STDC", "FP_CONTRACT FENV_ACCESS CX_LIMITED_RANGE"),
    ("STDC FP_CONTRACT", SWITCH),
    ("STDC FENV_ACCESS", SWITCH),
    ("STDC CX_LIMITED_RANGE", SWITCH),
    ("omp", "parallel for simd sections section single task taskwait critical atomic barrier target teams"),
];

/// What may follow `written`, the text since the word `pragma`.
pub fn after(written: &str) -> Vec<Candidate> {
    let words = Lexer::new(written.as_bytes()).filter(|token| token.kind == TokenKind::Word);
    let words = words.map(|token| token.span.of(written)).collect::<Vec<_>>().join(" ");
    let next = WORDS.iter().filter(|(before, _)| *before == words).flat_map(|(_, next)| next.split(' '));
    next.map(|word| Candidate::new(word, CandidateKind::Keyword)).collect()
}
