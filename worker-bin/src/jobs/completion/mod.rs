//! Completion and signature help.

use super::JobContext;
use crate::protocol::completion::{Candidates, CompleteJob, SignatureJob, Signatures};
use crate::protocol::job::JobError;

/// What a worker keeps between jobs.
#[derive(Default)]
pub struct Cache {}

pub fn complete(
    _cache: &mut Cache,
    _job: &CompleteJob,
    _context: &JobContext,
) -> Result<Candidates, JobError> {
    Ok(Candidates::default())
}

pub fn signatures(
    _cache: &mut Cache,
    _job: &SignatureJob,
    _context: &JobContext,
) -> Result<Signatures, JobError> {
    Ok(Signatures::default())
}
