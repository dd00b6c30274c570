//! `cofferd/check`: one file's diagnostics, as its compiler would give them.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use cofferd_worker::protocol::check::{CheckJob, Checked, Level};
use cofferd_worker::protocol::input::{CompileCommand, Digest};

use super::FileParams;
use crate::lsp::rpc::{Params, ResponseError};
use crate::modules::{self, Declarations, Demand, Supply};
use crate::project::{Context, Origin};
use crate::schedule::Priority;
use crate::session::{Outcome, Session, Step, Task, reply};

/// How many contexts are tried for a file that the build does not compile by itself.
const TRIALS: usize = 3;
/// Each build has its own limit, so this is never reached.
const MODULES_PATIENCE: Duration = Duration::from_secs(24 * 3600);

pub(super) fn check(session: &mut Session, params: Params) -> Outcome {
    let (FileParams { path }, projects) = (params.parse()?, session.projects.clone());
    let prepare = move || {
        let source =
            projects.graph().source(&path).ok_or_else(|| format!("cannot read {}", path.display()))?;
        Ok((projects.resolve(&path), Declarations::of(&source.modules), path))
    };
    Step::errand(prepare, |session, prepared: Result<_, String>| {
        let (resolution, declarations, path) = prepared.map_err(ResponseError::failed)?;
        crate::lsp::project::report(session, resolution.problems);
        let mut contexts = resolution.contexts;
        let is_compiled =
            contexts.first().is_some_and(|it| matches!(it.origin, Origin::Entry { .. } | Origin::Client));
        contexts.truncate(if is_compiled { 1 } else { TRIALS });
        contexts.reverse();
        Trial { path, declarations, contexts, first: None }.next(session)
    })
}

struct Trial {
    path: PathBuf,
    declarations: Declarations,
    /// Those left to try, the next one last.
    contexts: Vec<Context>,
    /// What the best context gave, which stands if no other is free of errors.
    first: Option<Checked>,
}

impl Trial {
    fn next(mut self, session: &mut Session) -> Outcome {
        let Some(Context { command, includer, .. }) = self.contexts.pop() else { return reply(&self.first) };
        let path = includer.map_or(self.path.clone(), |includer| includer.path);
        if self.declarations.imports.is_empty() {
            return self.run(path, command, None);
        }
        let demand = Demand {
            path: path.clone(),
            command,
            declarations: self.declarations.clone(),
            overlays: Vec::new(),
        };
        let supplied: Rc<RefCell<Option<Supply>>> = Rc::default();
        let (slot, probe) = (supplied.clone(), supplied.clone());
        modules::require(session, demand, Priority::High, move |_, supply| *slot.borrow_mut() = Some(supply));
        Step::until(
            move |_| probe.borrow().is_some(),
            MODULES_PATIENCE,
            move |_, _| {
                let supply =
                    supplied.take().ok_or_else(|| ResponseError::failed("its modules were never built"))?;
                self.run(path, supply.command.clone(), Some(supply))
            },
        )
    }

    fn run(mut self, path: PathBuf, command: Arc<CompileCommand>, supply: Option<Supply>) -> Outcome {
        let job = CheckJob { path: path.clone(), command };
        let task = Task {
            input: Digest::of(&("check", &job)),
            job,
            priority: Priority::High,
            subject: path,
            affinity: None,
        };
        Step::job(task, move |session, checked| {
            drop(supply);
            let checked = checked?;
            if checked.messages.iter().all(|message| message.level != Level::Error) {
                return reply(&checked);
            }
            self.first.get_or_insert(checked);
            self.next(session)
        })
    }
}
