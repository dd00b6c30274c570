//! Unused and missing includes.

use crate::features::ParsedFile;
use crate::features::names::Names;
use crate::protocol::analysis::Analysis;
use crate::protocol::changes::{IncludePolicy, IncludeSurvey};
use crate::protocol::diagnostic::Diagnostic;

/// What the check needs to know about a preamble's headers, which is stored beside it.
pub fn survey(_preamble: &ParsedFile, _names: &Names) -> IncludeSurvey {
    IncludeSurvey::default()
}

/// `analysis` is the whole file's, but for the lists that are still in `names`.
pub fn check(
    _file: &ParsedFile,
    _names: &Names,
    _analysis: &Analysis,
    _policy: &IncludePolicy,
) -> Vec<Diagnostic> {
    Vec::new()
}
