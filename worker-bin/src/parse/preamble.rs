//! What is stored beside a preamble's image.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::records::{self, Image};
use crate::os::lock;
use crate::protocol::analysis::Analysis;
use crate::protocol::changes::HeaderFacts;
use crate::protocol::preamble::Preamble;

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub image: Image,
    /// The virtual header that held the directives.
    pub header: PathBuf,
    /// See [`Preamble::first_read_at`].
    pub first_read_at: Vec<u32>,
    /// What takes their place in the file.
    pub stand_in: Vec<u8>,
    /// The spans in the directives.
    pub analysis: Analysis,
    /// `None` if a bug kept it from being made.
    pub header_facts: Option<HeaderFacts>,
    /// See `features::structure::macros::suspects`.
    pub suspect_macros: Vec<String>,
    /// Whether a guarded header leaves a push of diagnostics open.
    pub has_stray_push: bool,
}

impl Record {
    /// How much of the file the preamble stands for.
    pub fn bound(&self) -> u32 {
        self.stand_in.len() as u32
    }

    /// Puts the stand-in in place of the directives at the top of the file's `text`.
    pub fn replace_directives(&self, text: &mut [u8]) {
        text.iter_mut().zip(&self.stand_in).for_each(|(byte, stand_in)| *byte = *stand_in);
    }

    /// `None` if it is gone or damaged.
    pub fn load(path: &Path) -> Option<Arc<Record>> {
        static LAST: Mutex<Option<(PathBuf, Arc<Record>)>> = Mutex::new(None);
        if let Some((_, record)) = lock(&LAST).as_ref().filter(|(last, _)| last == path) {
            return Some(record.clone());
        }
        let record: Arc<Record> = Arc::new(records::load(path)?);
        *lock(&LAST) = Some((path.to_owned(), record.clone()));
        Some(record)
    }

    pub fn describe(&self, was_cached: bool) -> Preamble {
        let Image { path, inputs, .. } = &self.image;
        let (absent, inputs) = (inputs.absent().to_vec(), inputs.files().map(Path::to_owned).collect());
        let (first_read_at, size) =
            (self.first_read_at.clone(), path.metadata().map_or(0, |image| image.len()));
        Preamble {
            record: self.image.record_path(),
            image: path.clone(),
            inputs,
            first_read_at,
            size,
            absent,
            was_cached,
        }
    }
}
