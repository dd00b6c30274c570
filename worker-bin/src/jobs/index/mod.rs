//! Indexing.

use super::JobContext;
use crate::protocol::index::{IndexJob, IndexedUnit, Layer, LayerJob};
use crate::protocol::job::JobError;

pub fn build_layer(_job: &LayerJob, _context: &JobContext) -> Result<Layer, JobError> {
    Err(JobError::Stopped)
}

pub fn index(_job: &IndexJob, _context: &JobContext) -> Result<IndexedUnit, JobError> {
    Ok(IndexedUnit::default())
}
