//! Jobs that run clang-format and clang-tidy.

use super::JobContext;
use crate::protocol::changes::{FormatJob, Formatted, TidyJob, TidyReport};
use crate::protocol::job::JobError;

pub fn format(_job: &FormatJob, _context: &JobContext) -> Result<Formatted, JobError> {
    Ok(Formatted::default())
}

pub fn tidy(_job: &TidyJob, _context: &JobContext) -> Result<TidyReport, JobError> {
    Ok(TidyReport::default())
}
