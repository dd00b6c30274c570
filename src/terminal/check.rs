//! `cofferd/check`: one file's diagnostics, as its compiler would give them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::check::{CheckJob, Level, Message};
use cofferd_worker::protocol::input::{CompileCommand, Digest};

use super::FileParams;
use crate::lsp::rpc::{Params, ResponseError};
use crate::modules::{self, BuiltModules, Declarations, ImportProblem, Importer};
use crate::project::{Context, Origin, Projects, real_path};
use crate::schedule::{Failure, Priority};
use crate::session::{Outcome, Session, Step, Task, reply};

/// How many contexts are tried for a file that the build does not compile by itself.
const TRIALS: usize = 3;

pub(super) fn check(_: &mut Session, params: Params) -> Outcome {
    let FileParams { path } = params.parse()?;
    let prepare = move |projects: &Projects| {
        let source = projects.graph().source(&path);
        (source.map(|source| Declarations::of(&source.modules)), projects.resolve(&path), real_path(&path))
    };
    Step::read_project(prepare, |session, (declarations, resolution, path)| {
        let Some(declarations) = declarations else {
            return reply(&[Message::error_about(path, "cannot read this file".into())]);
        };
        crate::session::problems::report(session, resolution.problems);
        let mut contexts = VecDeque::from(resolution.contexts);
        let is_own = |context: &Context| matches!(context.origin, Origin::Entry { .. } | Origin::Client);
        let is_built = contexts.front().is_some_and(is_own);
        if is_built {
            contexts.retain(is_own);
        } else {
            contexts.truncate(TRIALS);
        }
        Check { path, declarations, contexts, is_built, messages: Vec::new() }.start(session)
    })
}

struct Check {
    path: PathBuf,
    /// With the imports that its headers turned out to have.
    declarations: Declarations,
    /// Those that are left.
    contexts: VecDeque<Context>,
    /// A file that the build compiles must pass with each of its commands. Any other needs one context that works.
    is_built: bool,
    messages: Vec<Message>,
}

impl Check {
    fn start(self, session: &mut Session) -> Outcome {
        let Some(Context { command, includer, .. }) = self.contexts.front().cloned() else {
            return reply(&self.messages);
        };
        let path = includer.map_or(self.path.clone(), |includer| includer.path);
        if self.declarations.imports.is_empty() {
            return self.run(session, path, command, None);
        }
        let declarations = self.declarations.clone();
        let importer = Importer { path: path.clone(), command, declarations, overlays: Vec::new() };
        Step::modules(importer, |session, built| {
            self.run(session, path, built.strict_command.clone(), Some(built))
        })
    }

    fn run(
        self,
        session: &Session,
        path: PathBuf,
        command: Arc<CompileCommand>,
        built: Option<BuiltModules>,
    ) -> Outcome {
        let module_inputs = built.as_ref().map(|built| built.dependencies.clone()).unwrap_or_default();
        let generates_code = session.options().generates_code;
        let job = CheckJob { path: path.clone(), command, module_inputs, generates_code };
        let input = Digest::of(&("check", &job));
        let task = Task { input, job, priority: Priority::High, subject: path, affinity: None };
        Step::job(task, move |session, checked| {
            let problems = built.as_ref().map_or(&[][..], |built| &built.problems);
            let error = |text| Message::error_about(self.path.clone(), text);
            let messages = match checked {
                Ok(checked) => checked.messages,
                Err(Failure::NoClang(why)) => return Err(ResponseError::failed(why)),
                // libclang gives no unit if an imported module imports one that is not there.
                Err(Failure::Job(_)) if !problems.is_empty() => {
                    problems.iter().map(|it| error(it.message.clone())).collect()
                }
                // A file that defeats Clang must fail the check too.
                Err(failure) => vec![error(failure.to_string())],
            };
            self.take(messages, problems).start(session)
        })
    }

    /// Moves on to the next context, unless this one has shown that a header imports a module.
    fn take(mut self, mut messages: Vec<Message>, problems: &[ImportProblem]) -> Self {
        let unfound = messages.iter().filter_map(|message| modules::unfound(&message.text));
        let is_new = |name: &&str| !self.declarations.imports.iter().any(|known| known == name);
        let new: Vec<_> = unfound.filter(is_new).map(String::from).collect();
        if !new.is_empty() {
            self.declarations.imports.extend(new);
            return self;
        }
        self.contexts.pop_front();
        // The compiler stops at an import that fails.
        if let Some(index) = messages.iter_mut().position(|message| explain(message, problems)) {
            messages.truncate(index + 1);
        }
        if !self.is_built && messages.iter().all(|message| message.level != Level::Error) {
            self.contexts.clear();
            self.messages = messages;
        } else if self.is_built || self.messages.is_empty() {
            self.messages.extend(messages);
        }
        self
    }
}

/// Puts the cause in place of Clang's complaint about an import. Returns whether it was one.
fn explain(message: &mut Message, problems: &[ImportProblem]) -> bool {
    let cause = modules::unfound(&message.text).and_then(|name| problems.iter().find(|it| it.import == name));
    cause.map(|problem| message.text.clone_from(&problem.message)).is_some()
}
