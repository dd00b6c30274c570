//! Parses a document, and decides what a failed parse means.

use std::time::Instant;

use cofferd_worker::protocol::analysis::{CompileJob, Compiled, ParseId};
use cofferd_worker::protocol::input::{Digest, DocumentId};
use cofferd_worker::protocol::job::JobError;
use cofferd_worker::protocol::structure::{Focus, Refuted};

use super::{BuildKind, Builds, Command, stopgaps};
use crate::documents::{BuildId, Document, Documents, Parse, ParseBase};
use crate::schedule::{Failure, Priority, Work};

impl Builds {
    pub(super) fn start_parse(
        &mut self,
        documents: &mut Documents,
        id: DocumentId,
        focus: Option<Focus>,
        base: ParseBase,
        now: Instant,
    ) -> Option<()> {
        let document = documents.get(id).ok()?;
        focus.iter().for_each(|it| log::debug!("a parse is focused on {:?}, {:?}", it.part, it.narrowing));
        let is_full = focus.is_none();
        let window = focus.as_ref().and_then(|focus| document.window(focus));
        let input = document.input(base.get().cloned(), focus, documents.overlays_for(document))?;
        // The identity leaves out the parse's id, so that the scheduler recognises a text that crashed Clang
        // before.
        let identity = Digest::of(&(id, &input));
        let build = self.begin(id, BuildKind::Parse, now);
        let job = CompileJob {
            document: id,
            parse: parse_id(build),
            is_perishable: is_full && document.can_focus(),
            input,
            include_policy: document.config.include_policy(),
        };
        let work = Work::new(job, Priority::High, document.path.clone(), identity);
        self.commands.push_back(Command::Submit(build, work));
        let parse = Parse { id: parse_id(build), revision: document.revision(), focus: window, base };
        documents.get_mut(id).ok()?.parse_started(parse, build, now);
        if is_full {
            self.load_snapshot(documents, id);
        }
        Some(())
    }

    pub(super) fn finish_parse(
        &mut self,
        documents: &mut Documents,
        build: BuildId,
        result: Result<Compiled, Failure>,
        began: Instant,
        now: Instant,
    ) {
        let id = build.document;
        let failure = result.map(|compiled| take_output(documents, build, compiled, began, now)).err();
        let Ok(document) = documents.get_mut(id) else { return };
        let Some(parse) = document.parses.ended(parse_id(build)) else { return };
        document.typing.note_parse_time(now - began);
        if let Some(failure) = failure {
            return take_failure(document, &parse, failure);
        }
        // A preamble that is being built must be the first to tell of its files, since it read them first.
        if parse.focus.is_none() && document.bases.building.is_none() {
            document.parse_time = now - began;
            self.dependencies_read(documents, id, began, now);
            self.store_snapshot(documents, id);
        }
        if documents.get(id).is_ok_and(Document::is_analysed) {
            self.commands.push_back(Command::Analysed(id));
        }
    }
}

fn parse_id(build: BuildId) -> ParseId {
    ParseId(build.number)
}

/// Takes a parse's first or final output.
pub(super) fn take_output(
    documents: &mut Documents,
    build: BuildId,
    compiled: Compiled,
    began: Instant,
    now: Instant,
) {
    let timing = stopgaps::skim_timing(documents, build.document, began, now);
    if let Ok(document) = documents.get_mut(build.document) {
        document.take(parse_id(build), compiled, timing);
    }
}

fn take_failure(document: &mut Document, parse: &Parse, failure: Failure) {
    let may_lack_module = matches!(failure, Failure::Job(JobError::BadBase | JobError::Failed(_)));
    if may_lack_module && document.doubt_modules() {
        return;
    }
    match (failure, parse.base.get()) {
        // It was cut short for a newer edit, whose own parse follows.
        (Failure::Job(JobError::Stopped), _) => {}
        (Failure::Job(JobError::BadBase), Some(base)) => document.bases.reject(base),
        (Failure::Job(JobError::Refuted(refuted)), _) => document.parses.refute(parse.revision, refuted),
        // A reduced parse may fail because of the reduction. Only an exact one shows that the text is at fault.
        _ if parse.focus.is_some() => document.parses.refute(parse.revision, Refuted::Focus),
        (_, Some(base)) if !parse.is_exact() => document.bases.reject(base),
        (failure, _) => document.fail_at(parse.revision, failure.to_string()),
    }
}
