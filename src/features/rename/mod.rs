//! Renames a symbol. Each spelling of its name in the project is edited, left, or put to the user.
//!
//! The `spelling_list` decides what the index can, the `questions` ask Clang about the rest, and where there are `hazards`
//! the checker tries the result.

mod family;
mod hazards;
mod local;
mod new_name;
mod questions;
mod search;
mod spelling_list;
mod triage;
mod words;

use std::path::Path;

use cofferd_worker::protocol::checker::{ChangeKind, FileChange};
use cofferd_worker::protocol::input::{DocumentId, Overlay};
use cofferd_worker::protocol::names::{RenameFacts, RenameQuery, Renamed, Roles, Symbol, SymbolFlags};
use cofferd_worker::syntax::file_kinds::is_implementation;
use cofferd_worker::syntax::spellings::Context;
use cofferd_worker::text::{Edit, Span};
use serde::Deserialize;

use self::spelling_list::{Request, SpellingList, Subject};
use self::words::{Decision, File, Word};
use crate::documents::{Document, Need};
use crate::features::checker::consent::{FileProposal, Proposal};
use crate::features::checker::units::Origin;
use crate::features::checker::{self, Affected, Check, Revisions};
use crate::features::inquiry::{Inquiry, Wait};
use crate::features::merged_index::{MergedIndex, consult};
use crate::index::{Completeness, Sought};
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{self, PrepareRenamePlaceholder, RenameOptions, TextEdit, WorkspaceEdit};
use crate::project::Projects;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/prepareRename" => Some(prepare),
        "textDocument/rename" => Some(serve),
        _ => None,
    },
    advertise: |client, server| {
        let options = RenameOptions { prepare_provider: Some(true), ..Default::default() };
        server.lsp.rename_provider =
            Some(if client.supports.prepare_rename { options.into() } else { true.into() });
    },
    ..Feature::EMPTY
};

const REFUSAL: &str = "Cannot rename";

fn refusal(reason: impl std::fmt::Display) -> ResponseError {
    ResponseError::failed(format!("{REFUSAL}: {reason}"))
}

fn prepare(session: &mut Session, params: Params) -> Outcome {
    let (id, offset) = session.caret(params)?;
    Step::query(id, Span::at(offset), RenameQuery { new_name: None }, move |session, _, facts| match facts {
        RenameFacts::Refused(reason) => Err(refusal(reason)),
        RenameFacts::Possible { name, .. } => {
            let text = &session.documents().get(id)?.text;
            reply(&PrepareRenamePlaceholder::new(text.range(name), name.of(text.as_str()).into()))
        }
    })
}

fn serve(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        new_name: String,
    }
    let (id, offset) = session.caret(params)?;
    rename(id, offset, params.parse::<Request>()?.new_name, |_, edit| reply(&edit))
}

type Then = Box<dyn FnOnce(&mut Session, WorkspaceEdit) -> Outcome>;

/// A rename on its way to the client.
struct Renaming {
    id: DocumentId,
    new_name: String,
    revisions: Revisions,
    then: Then,
}

/// Gives `then` the `WorkspaceEdit` that renames the symbol at `offset`.
pub fn rename(
    id: DocumentId,
    offset: u32,
    new_name: String,
    then: impl FnOnce(&mut Session, WorkspaceEdit) -> Outcome + 'static,
) -> Outcome {
    let query = RenameQuery { new_name: Some(new_name.clone()) };
    Step::query(id, Span::at(offset), query, move |session, _, facts| {
        let renaming = Renaming { id, new_name, revisions: Revisions::of(session), then: Box::new(then) };
        match facts {
            RenameFacts::Refused(reason) => Err(refusal(reason)),
            RenameFacts::Possible { name, renamed: Renamed::Local(local) } => {
                local::rename(session, renaming, name, local)
            }
            RenameFacts::Possible { renamed: Renamed::Shared { symbol, declared_in, may_clash }, .. } => {
                renaming.find_reach(session, Subject { symbol, declared_in, may_clash })
            }
        }
    })
}

impl Renaming {
    /// Finds out whether the symbol is its file's own. It is not if another source includes that file.
    fn find_reach(self, session: &mut Session, subject: Subject) -> Outcome {
        let document = session.documents().get(self.id)?;
        let (is_private, path) = (is_private_to(document, &subject.symbol), document.path.clone());
        // A whole index has the uses in such a source, and the list sees them there.
        if !is_private || matches!(session.index().completeness(), Completeness::Complete { units: 1.., .. })
        {
            return self.when_known(session, subject, is_private);
        }
        Step::read_project(
            move |projects| may_be_included(projects, &path),
            |session, is_included| self.when_known(session, subject, !is_included),
        )
    }

    /// Waits for the exact results of the open documents, and for the units that can mention either name, unless the
    /// symbol is its file's own.
    fn when_known(self, session: &mut Session, subject: Subject, is_private: bool) -> Outcome {
        let open =
            session.documents().iter().map(|it| it.id).filter(|&it| !is_private || it == self.id).collect();
        let names = vec![subject.symbol.name.clone(), self.new_name.clone()];
        let sought = Sought { names, through_macros: true, is_in_units: true, ..Sought::default() };
        let list = move |session: &mut Session| {
            let origin = session.documents().get(self.id)?.path.clone();
            let request = self.request(session, subject, is_private)?;
            consult(
                move |index| {
                    index.look_from(&origin);
                    SpellingList::of(index, request)
                },
                |session, list| {
                    questions::decide(
                        session,
                        list.map_err(refusal)?,
                        Box::new(|session, list| self.check(session, list)),
                    )
                },
            )
        };
        let wait_for_index = move |session: &mut Session| match is_private {
            true => list(session),
            false => {
                session.refresh_index();
                Inquiry::new(Wait::ForUnits, None, |_| (), move |_, _| sought.clone())
                    .ask(session, |session, ()| list(session))
            }
        };
        when_settled(session, open, Box::new(wait_for_index))
    }

    fn request(
        &self,
        session: &Session,
        subject: Subject,
        is_private: bool,
    ) -> Result<Request, ResponseError> {
        self.revisions.ensure_current(session)?;
        for document in session.documents().iter().filter(|it| !is_private || it.id == self.id) {
            if document.is_unsaved() && !document.is_analysed() {
                return Err(refusal(format!(
                    "{} has unsaved changes and could not be parsed",
                    document.path.display()
                )));
            } else if document.analysis().lacks_names {
                return Err(refusal(format!(
                    "a bug in cofferd hides the names in {}",
                    document.path.display()
                )));
            }
        }
        let buffer = |it: &Document| Overlay { path: it.path.clone(), text: it.text.shared() };
        Ok(Request {
            subject,
            new_name: self.new_name.clone(),
            is_private,
            origin: Origin::of(session, self.id)?,
            headers: session.documents().get(self.id)?.dependencies().cloned().collect(),
            root: session.client().root.clone(),
            buffers: session.documents().iter().map(buffer).collect(),
        })
    }

    fn check(self, session: &mut Session, list: SpellingList) -> Outcome {
        list.ensure_expansions_follow().map_err(refusal)?;
        let SpellingList { files, hazards, caveats, has_used_overload, .. } = list;
        self.propose(
            session,
            Plan { files, affected: hazards.affected, caveats, has_used_overload, is_local: false },
        )
    }

    /// Looks at what else has the new name in the edited files, and goes on to the check.
    fn propose(self, session: &mut Session, mut plan: Plan) -> Outcome {
        if !new_name::needs_review(&plan, &self.new_name) {
            return self.check_plan(session, plan);
        }
        let name = self.new_name.clone();
        let review = move |index: &MergedIndex| {
            new_name::review(index, &mut plan, &name);
            plan
        };
        consult(review, |session, plan| self.check_plan(session, plan))
    }

    /// Checks the certain edits if there is a need, and puts what is left in doubt to the user.
    fn check_plan(self, session: &mut Session, mut plan: Plan) -> Outcome {
        self.revisions.ensure_current(session)?;
        let (count, limit) = (plan.written_files().count(), session.options().rename_file_limit);
        if count > limit {
            return Err(refusal(format!(
                "it would change {count} files, more than --rename-file-limit={limit} allows"
            )));
        }
        let affected = std::mem::take(&mut plan.affected);
        if affected.is_empty() {
            return self.submit(session, plan);
        }
        // The next build makes a generated file follow, so the check takes it as edited.
        let change = |file: &File| FileChange {
            path: file.path.clone(),
            edits: plan.edits(file, Decision::Edit, &self.new_name),
        };
        let changes = plan.files.iter().map(change).filter(|change| !change.edits.is_empty()).collect();
        let check = Check { kind: ChangeKind::Rename, origin: self.id, changes, affected };
        checker::check(session, check, |session, checked| {
            plan.caveats.extend(checked.caveats(REFUSAL)?);
            self.submit(session, plan)
        })
    }

    fn submit(self, session: &mut Session, plan: Plan) -> Outcome {
        let encoding = session.client().encoding;
        let text_edits = |file: &File, decision| {
            let convert = |Edit { span, text }| TextEdit {
                range: types::range(file.point(span.start), file.point(span.end), encoding),
                new_text: text,
            };
            plan.edits(file, decision, &self.new_name).into_iter().map(convert).collect()
        };
        let propose = |file: &File| FileProposal {
            path: file.path.clone(),
            certain: text_edits(file, Decision::Edit),
            doubtful: text_edits(file, Decision::Doubt),
        };
        let files = plan.written_files().map(propose).collect();
        Proposal { refusal: REFUSAL, files, caveats: plan.caveats }.submit(session, move |session, edit| {
            self.revisions.ensure_current(session)?;
            (self.then)(session, edit)
        })
    }
}

/// A rename whose words are all decided.
#[derive(Default)]
struct Plan {
    files: Vec<File>,
    affected: Affected,
    caveats: Vec<String>,
    has_used_overload: bool,
    /// Whether one function or macro keeps the symbol to itself.
    is_local: bool,
}

impl Plan {
    fn written_files(&self) -> impl Iterator<Item = &File> {
        let is_edited = |file: &&File| file.words.iter().any(|word| word.decision != Decision::Leave);
        self.files.iter().filter(|file| !file.is_generated).filter(is_edited)
    }

    fn edits(&self, file: &File, decision: Decision, new_name: &str) -> Vec<Edit> {
        let edit = |Word { spelling, .. }: &Word| match spelling.context {
            // The other overloads still need the declaration as it was.
            Context::Using(start) if self.has_used_overload => {
                let declaration =
                    String::from_utf8_lossy(Span::new(start, spelling.span.end).of_bytes(&file.text));
                Edit { span: spelling.span, text: format!("{new_name}; {declaration}") }
            }
            _ => Edit { span: spelling.span, text: new_name.into() },
        };
        file.decided(decision).map(edit).collect()
    }
}

/// Whether no file but `document` can name the symbol.
fn is_private_to(document: &Document, symbol: &Symbol) -> bool {
    let analysis = document.analysis();
    let first = analysis.occurrences.iter().find(|it| it.symbol == symbol.id);
    // A file that is included further down could use it.
    let last_include = analysis.includes.last().map_or(0, |it| it.span.end);
    let is_own_kind =
        symbol.flags.contains(SymbolFlags::INTERNAL) && !symbol.flags.contains(SymbolFlags::VIRTUAL);
    let is_included = document.contexts.current().is_none_or(|context| context.includer.is_some());
    is_own_kind
        && is_implementation(&document.path)
        && !is_included
        && first.is_some_and(|it| it.roles.contains(Roles::DECLARATION) && it.span.start >= last_include)
}

/// Whether a unit includes a file with the name of `source`, as a test does to reach static functions.
fn may_be_included(projects: &Projects, source: &Path) -> bool {
    let units = projects.units().units;
    let mut texts = units.iter().filter_map(|unit| projects.graph().source(&unit.path));
    texts.any(|text| text.includes.iter().any(|it| Path::new(&*it.name).file_name() == source.file_name()))
}

/// Waits for the exact results of each document that can have any.
fn when_settled(
    session: &mut Session,
    mut documents: Vec<DocumentId>,
    then: Box<dyn FnOnce(&mut Session) -> Outcome>,
) -> Outcome {
    documents.retain(|&id| session.documents().get(id).is_ok_and(|it| it.failure().is_none()));
    match documents.pop() {
        Some(id) => Step::document(id, Need::Settled, |session| when_settled(session, documents, then)),
        None => then(session),
    }
}
