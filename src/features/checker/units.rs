//! Chooses the units that an edit is tried on, and makes their inputs, whether they are open or not.

use std::cmp::Reverse;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::input::{CompileCommand, Digest, DocumentId, Overlay, ParseInput};
use cofferd_worker::syntax::file_kinds::is_interface;
use rustc_hash::FxHashSet;

use crate::documents::Document;
use crate::index::nearness;
use crate::lsp::rpc::ResponseError;
use crate::modules::Declarations;
use crate::project::scan::Readers;
use crate::project::{ProjectUnit, Projects, text_for_parsing};
use crate::schedule::Priority;
use crate::session::{Outcome, Session, Step, Task};

/// No more are parsed in one round.
pub const MOST_UNITS: usize = 128;

/// What a helper thread needs to know of the editor.
#[derive(Clone)]
pub struct Origin {
    /// The file in which the user asked.
    pub path: PathBuf,
    pub command: Arc<CompileCommand>,
    unsaved: Vec<Overlay>,
}

impl Origin {
    pub fn of(session: &Session, id: DocumentId) -> Result<Self, ResponseError> {
        let document = session.documents().get(id)?;
        let context = document.contexts.current().ok_or_else(ResponseError::content_modified)?;
        let unsaved = session.documents().iter().filter(|it| it.is_unsaved()).map(overlay).collect();
        Ok(Self { path: document.path.clone(), command: context.command.clone(), unsaved })
    }

    /// The units that read `files`, the nearest first. Each of `unlisted` that is no unit counts as one, after those.
    pub fn readers<'a>(
        &'a self,
        projects: &Projects,
        files: impl Iterator<Item = &'a PathBuf>,
        unlisted: impl Iterator<Item = &'a PathBuf>,
    ) -> Readers {
        let mut units = projects.units().units;
        units.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        let mut seen = FxHashSet::default();
        let unlisted = [&self.path].into_iter().chain(unlisted).filter(|&path| seen.insert(path));
        let mut others: Vec<_> = unlisted.filter_map(|path| self.unlisted_unit(path, &units)).collect();
        for group in [&mut units, &mut others] {
            group.sort_by_cached_key(|unit| Reverse(nearness(&unit.path, &self.path)));
        }
        units.append(&mut others);
        projects.graph().readers(&units, &files.map(PathBuf::as_path).collect(), &self.unsaved)
    }

    /// The file with the command of a neighbour. `None` if it is among `listed`, which are sorted.
    fn unlisted_unit(&self, path: &Path, listed: &[ProjectUnit]) -> Option<ProjectUnit> {
        let place = listed.binary_search_by(|unit| unit.path.as_os_str().cmp(path.as_os_str())).err()?;
        let beside = listed.iter().skip(place.saturating_sub(1)).take(2);
        let neighbour = beside.max_by_key(|unit| nearness(&unit.path, path)).filter(|_| path != self.path);
        let command = neighbour.map_or(&self.command, |unit| &unit.command).clone();
        Some(ProjectUnit { path: path.into(), command, is_indexed: false })
    }
}

fn overlay(document: &Document) -> Overlay {
    Overlay { path: document.path.clone(), text: document.text.shared() }
}

pub fn task<J: Hash>(subject: PathBuf, job: J) -> Task<J> {
    Task { input: Digest::of(&job), job, priority: Priority::High, subject, affinity: None }
}

/// Files that are to be parsed.
pub struct Units {
    /// The most telling first.
    pub paths: Vec<Arc<Path>>,
    /// The files that the jobs have offsets in. For an open one, those are of its buffer, even if that is saved.
    pub edited: FxHashSet<PathBuf>,
    pub takes_preambles: bool,
}

impl Units {
    /// Gives `then` the inputs in order, and the units that have none.
    pub fn prepare(
        mut self,
        session: &mut Session,
        then: impl FnOnce(&mut Session, Vec<ParseInput>, Vec<Arc<Path>>) -> Outcome + 'static,
    ) -> Outcome {
        let mut unprepared = self.paths.split_off(self.paths.len().min(MOST_UNITS));
        let is_overlaid = |it: &&Document| it.is_unsaved() || self.edited.contains(&it.path);
        let overlays: Vec<_> = session.documents().iter().filter(is_overlaid).map(overlay).collect();
        let open = |path: &Arc<Path>| self.open_input(session.documents().at_path(path)?, &overlays);
        let known: Vec<_> = self.paths.iter().map(|path| (path.clone(), open(path))).collect();
        let finish = move |session: &mut Session, all: Vec<(Arc<Path>, Option<ParseInput>)>| {
            let mut inputs = Vec::new();
            for (path, input) in all {
                match input {
                    Some(input) => inputs.push(input),
                    None => unprepared.push(path),
                }
            }
            then(session, inputs, unprepared)
        };
        if known.iter().all(|(_, input)| input.is_some()) {
            return finish(session, known);
        }
        let complete = move |projects: &Projects| {
            let complete = |(path, input): (Arc<Path>, Option<ParseInput>)| {
                let input = input.or_else(|| closed_input(projects, &path, &overlays));
                (path, input)
            };
            known.into_iter().map(complete).collect()
        };
        Step::read_project(complete, finish)
    }

    fn open_input(&self, document: &Document, overlays: &[Overlay]) -> Option<ParseInput> {
        let base = document.exact_base().flatten().filter(|_| self.takes_preambles);
        let input = document.input(base, None, overlays.to_vec())?;
        // It would import those modules as they are, not as they would be.
        let edits_import = self.edited.iter().any(|path| *path != document.path && is_interface(path));
        (!edits_import || !input.command.loads_modules()).then(|| with_buffers(input))
    }
}

/// `None` if the file cannot be read, or imports modules, which are built only for open files.
fn closed_input(projects: &Projects, path: &Path, overlays: &[Overlay]) -> Option<ParseInput> {
    if !Declarations::of(&projects.graph().source(path)?.modules).imports.is_empty() {
        return None;
    }
    let context = projects.best_context(path)?;
    let includer = context.includer.map(|it| Overlay { path: it.path, text: it.text });
    let alone = ParseInput::new(path.into(), text_for_parsing(path)?, context.command);
    Some(with_buffers(ParseInput { includer, overlays: overlays.to_vec(), ..alone }))
}

/// Takes the file and its includer from the overlays, where those have them.
fn with_buffers(mut input: ParseInput) -> ParseInput {
    for buffer in &input.overlays {
        if buffer.path == input.path {
            input.text = buffer.text.clone();
        }
        if let Some(includer) =
            input.includer.as_mut().filter(|it| it.path == buffer.path && it.text != buffer.text)
        {
            includer.text = buffer.text.clone();
            input.base = None;
        }
    }
    input
}
