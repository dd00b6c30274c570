//! A file's last results, kept from one run to the next. Reopening the file is then only an edit to them.
//!
//! Everything here blocks, so it runs on helper threads.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::os::Stamp;
use cofferd_worker::parse::records;
use cofferd_worker::protocol::analysis::Analysis;
use cofferd_worker::protocol::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

/// The exact results for a text.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub text: Arc<str>,
    pub analysis: Arc<Analysis>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The headers that the file includes after its preamble. The snapshot's name stands for all else.
fn stamps(headers: &[PathBuf]) -> Vec<Option<Stamp>> {
    headers.iter().map(|header| Stamp::of(header)).collect()
}

impl Snapshot {
    pub fn store(&self, path: &Path) -> io::Result<()> {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        records::store(path, &(stamps(&self.analysis.headers), self))
    }

    /// `None` if there is none, or if a header has changed since.
    pub fn load(path: &Path) -> Option<Snapshot> {
        let (then, snapshot): (Vec<Option<Stamp>>, Snapshot) = records::load(path)?;
        (then == stamps(&snapshot.analysis.headers)).then_some(snapshot)
    }
}
