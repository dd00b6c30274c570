//! Chooses among the ways in which a file can be compiled.

use super::Document;
use super::document::error_count;
use crate::project::Context;

/// How many contexts are tried unasked, since each costs a parse before the user sees anything.
const TRIALS: usize = 3;

enum Choice {
    /// The errors found under each context so far; the next one is in use.
    Trying(Vec<usize>),
    Settled(usize),
    /// The user picked it.
    Picked(usize),
}

pub struct Contexts {
    all: Vec<Context>,
    choice: Choice,
}

impl Default for Contexts {
    fn default() -> Self {
        Self { all: Vec::new(), choice: Choice::Settled(0) }
    }
}

impl Contexts {
    pub fn all(&self) -> &[Context] {
        &self.all
    }

    pub fn current_index(&self) -> usize {
        match &self.choice {
            Choice::Trying(errors) => errors.len(),
            Choice::Settled(index) | Choice::Picked(index) => *index,
        }
    }

    /// `None` until the file's compile commands are known.
    pub fn current(&self) -> Option<&Context> {
        self.all.get(self.current_index())
    }

    pub fn is_on_trial(&self) -> bool {
        matches!(self.choice, Choice::Trying(_))
    }

    /// Takes a new list. The context in use stays if the user picked it, or if it `works` and the list starts as
    /// before.
    pub(super) fn replace(&mut self, all: Vec<Context>, works: bool) {
        if all == self.all {
            return;
        }
        let position = |old: Option<&Context>| {
            all.iter().position(|new| Some(&new.origin) == old.map(|old| &old.origin))
        };
        self.choice = match (&self.choice, position(self.current())) {
            (Choice::Picked(_), Some(index)) => Choice::Picked(index),
            (Choice::Settled(_), Some(index)) if works && position(self.all.first()) == Some(0) => {
                Choice::Settled(index)
            }
            _ if all.len() > 1 => Choice::Trying(Vec::new()),
            _ => Choice::Settled(0),
        };
        self.all = all;
    }

    pub(super) fn pick(&mut self, index: usize) {
        if index < self.all.len() {
            self.choice = Choice::Picked(index);
        }
    }

    /// Takes the count of errors under the current context, and moves on if another may do better.
    pub(super) fn judge(&mut self, count: usize) {
        let Choice::Trying(errors) = &mut self.choice else { return };
        errors.push(count);
        if count == 0 || errors.len() == self.all.len().min(TRIALS) {
            let best = errors.iter().enumerate().min_by_key(|&(_, count)| count);
            self.choice = Choice::Settled(best.map_or(0, |(index, _)| index));
        }
    }
}

impl Document {
    /// Changes the contexts, and starts over if that changes the one in use. Returns whether it did.
    pub(super) fn update_contexts(&mut self, update: impl FnOnce(&mut Contexts)) -> bool {
        let essence =
            |contexts: &Contexts| contexts.current().map(|it| (it.command.clone(), it.includer.clone()));
        let before = essence(&self.contexts);
        update(&mut self.contexts);
        let has_changed = before != essence(&self.contexts);
        if has_changed {
            self.abandoned.extend(self.bases.reset());
            self.abandoned.extend(std::mem::take(&mut self.imports).building);
            self.outdate();
            self.find_preamble_end();
            self.find_imports();
            if let Some(Context { command, origin, .. }) = self.contexts.current() {
                let (path, folder, compiler) =
                    (self.path.display(), command.directory.display(), command.compiler.display());
                log::info!("building {path} {origin}\n[{folder}]\n{compiler} {}", command.flags.join(" "));
            }
        }
        has_changed
    }

    pub(crate) fn set_contexts(&mut self, contexts: Vec<Context>) -> bool {
        let (works, was_on_trial) =
            (error_count(self.parses.diagnostics()) == 0, self.contexts.is_on_trial());
        let has_changed = self.update_contexts(|known| known.replace(contexts, works));
        if self.contexts.is_on_trial() && !was_on_trial {
            // Parse again, since trying contexts moves on only when a parse reports its errors.
            self.outdate();
        }
        has_changed
    }

    /// Parses the file in another of its [`Contexts::all`] from now on.
    pub fn pick_context(&mut self, index: usize) {
        self.update_contexts(|contexts| contexts.pick(index));
    }
}
