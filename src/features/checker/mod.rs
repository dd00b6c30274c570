//! Has Clang check an edit before it is sent, in each unit that it may break.

pub mod consent;
pub mod units;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cofferd_worker::protocol::checker::{ChangeKind, EditCheckJob, FileChange, Verdict};
use cofferd_worker::protocol::input::{DocumentId, ParseInput};
use cofferd_worker::syntax::file_kinds::is_implementation;
use rustc_hash::FxHashSet;

use self::units::{Origin, Units};
use crate::documents::Revision;
use crate::lsp::rpc::ResponseError;
use crate::project::Projects;
use crate::session::{Batch, Outcome, Session, Step};

/// How long one round of parses may take. What is left then is put to the user.
pub const TIME_LIMIT: Duration = Duration::from_secs(30);

/// How the error about a refactoring or a fix starts.
pub const REFUSAL: &str = "Nothing was changed";

pub struct Check {
    pub kind: ChangeKind,
    /// The document in which the user asked.
    pub origin: DocumentId,
    pub changes: Vec<FileChange>,
    pub affected: Affected,
}

/// Which units to check.
#[derive(Default)]
pub struct Affected {
    /// One unit that reads it is checked for each.
    pub files: Vec<PathBuf>,
    /// Every unit that reads one of these is.
    pub headers: Vec<PathBuf>,
    /// Beside the user's file, which may have included more than others do, one more reader of each of these is.
    pub sampled_headers: Vec<PathBuf>,
    /// Whether the bodies of the templates in headers matter, which a preamble lacks.
    pub needs_header_bodies: bool,
}

pub enum Checked {
    /// With the units that could not be parsed, or not in time.
    Passed { unchecked: Vec<Arc<Path>> },
    /// What would go wrong, and where.
    Failed(String),
}

impl Checked {
    /// What to tell the user of an edit that passed. For one that failed, the error, which starts with `refusal`.
    pub fn caveats(self, refusal: &str) -> Result<Vec<String>, ResponseError> {
        match self {
            Checked::Passed { unchecked } => Ok(Vec::from_iter(consent::unchecked(&unchecked))),
            Checked::Failed(why) => Err(ResponseError::failed(format!("{refusal}: {why}"))),
        }
    }
}

impl Affected {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.headers.is_empty()
    }

    /// A source, and the file that the user has open, can be parsed without a look at the other units.
    fn is_self_contained(&self, origin: &Path) -> bool {
        self.headers.iter().chain(&self.sampled_headers).all(|it| is_implementation(it))
            && self.files.iter().all(|it| it == origin || is_implementation(it))
    }

    fn own_units(&self) -> Vec<Arc<Path>> {
        self.files.iter().chain(&self.headers).map(|path| path.as_path().into()).collect()
    }

    fn reading_units(&self, projects: &Projects, origin: &Origin) -> Vec<Arc<Path>> {
        let all = || self.files.iter().chain(&self.headers).chain(&self.sampled_headers);
        let readers = origin.readers(projects, all(), self.files.iter().filter(|it| is_implementation(it)));
        let mut units = readers.cover(all());
        let sample =
            |header: &PathBuf| readers.of(header).iter().find(|unit| ***unit != origin.path).cloned();
        units.extend(self.sampled_headers.iter().filter_map(sample));
        units.extend(self.headers.iter().flat_map(|header| readers.of(header)).cloned());
        units
    }
}

pub fn check(
    session: &mut Session,
    check: Check,
    then: impl FnOnce(&mut Session, Checked) -> Outcome + 'static,
) -> Outcome {
    let Check { kind, origin: id, changes, affected } = check;
    let origin = Origin::of(session, id)?;
    let takes_preambles = !affected.needs_header_bodies;
    let run = move |session: &mut Session, mut paths: Vec<Arc<Path>>| {
        let mut seen = FxHashSet::default();
        paths.retain(|path| seen.insert(path.clone()));
        let edited = changes.iter().map(|change| change.path.clone()).collect();
        Units { paths, edited, takes_preambles }.prepare(session, move |_, inputs, unprepared| {
            compare(inputs, changes.into(), kind, unprepared, then)
        })
    };
    match affected.is_self_contained(&origin.path) {
        true => run(session, affected.own_units()),
        false => Step::read_project(move |projects| affected.reading_units(projects, &origin), run),
    }
}

fn compare(
    inputs: Vec<ParseInput>,
    changes: Arc<[FileChange]>,
    kind: ChangeKind,
    mut unchecked: Vec<Arc<Path>>,
    then: impl FnOnce(&mut Session, Checked) -> Outcome + 'static,
) -> Outcome {
    let paths: Vec<Arc<Path>> = inputs.iter().map(|input| input.path.as_path().into()).collect();
    let task = |input: ParseInput| {
        units::task(input.path.clone(), EditCheckJob { input, changes: changes.clone(), kind })
    };
    let batch = Batch {
        title: "checking the edit",
        tasks: inputs.into_iter().map(task).collect(),
        time_limit: TIME_LIMIT,
        is_decisive: |verdict| *verdict != Verdict::Passed,
    };
    Step::batch(batch, move |session, results| {
        for (path, result) in paths.into_iter().zip(results) {
            match result {
                Some(Ok(Verdict::Passed)) => {}
                Some(Ok(Verdict::Failed(why))) => return then(session, Checked::Failed(why)),
                Some(Err(_)) | None => unchecked.push(path),
            }
        }
        then(session, Checked::Passed { unchecked })
    })
}

/// The texts of the open documents at one moment, to tell whether an edit that was made for them still fits.
pub struct Revisions(Vec<(DocumentId, Revision)>);

impl Revisions {
    pub fn of(session: &Session) -> Self {
        Self(session.documents().iter().map(|it| (it.id, it.revision())).collect())
    }

    /// A document that was opened meanwhile is as it was on disk, unless it has been edited too.
    pub fn ensure_current(&self, session: &Session) -> Result<(), ResponseError> {
        let is_changed = |document: &crate::documents::Document| {
            let known = self.0.iter().find(|(id, _)| *id == document.id);
            known.map_or(document.is_unsaved(), |&(_, revision)| revision != document.revision())
        };
        if session.documents().iter().any(is_changed) {
            Err(ResponseError::content_modified())
        } else {
            Ok(())
        }
    }
}
