//! What a document is parsed over: its preamble, or a stopgap while that is being built.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use cofferd_worker::protocol::input::{Base, Overlay};
use cofferd_worker::protocol::preamble::Preamble;
use cofferd_worker::syntax::preamble::only_adds;

use super::BuildId;
use crate::cache::Lease;

/// After this many preambles in a row that Clang could not load, the file is parsed without one.
const ATTEMPTS: u32 = 2;
const MANY_HEADERS: usize = 20;

pub struct ReadyPreamble {
    /// The directives that it stands for.
    pub text: Arc<str>,
    pub preamble: Preamble,
    /// The unsaved headers as it read them. A parse over it must see the same.
    pub overlays: Vec<Overlay>,
    pub lease: Lease,
}

impl ReadyPreamble {
    pub fn new(text: Arc<str>, preamble: Preamble, mut overlays: Vec<Overlay>) -> Self {
        overlays.retain(|overlay| preamble.inputs.binary_search(&overlay.path).is_ok());
        let lease = Lease::new(preamble.image.clone(), preamble.record.clone());
        Self { text, preamble, overlays, lease }
    }

    /// With few, to read them again costs next to nothing.
    pub fn has_many_headers(&self) -> bool {
        self.preamble.inputs.len() >= MANY_HEADERS
    }

    /// The offset of the include through which a header was first read. `None` if it was not.
    pub fn first_read_at(&self, header: &Path) -> Option<u32> {
        let place = self.preamble.inputs.binary_search_by(|input| input.as_path().cmp(header)).ok()?;
        self.preamble.first_read_at.get(place).copied()
    }

    pub fn is(&self, base: &Base) -> bool {
        match base {
            Base::Preamble(record) => *record == self.preamble.record,
            Base::Layer(image) => *image == self.preamble.image,
            Base::FirstHeader { .. } | Base::Skim => false,
        }
    }
}

#[derive(Default)]
enum PreambleState {
    #[default]
    Missing,
    Fresh(ReadyPreamble),
    /// A file that it read may have changed.
    Suspect(ReadyPreamble),
    /// A file that it read has changed, and the next is being built.
    Stale(ReadyPreamble),
    /// Clang could not load it.
    Damaged(PathBuf),
    /// None can be had for these directives.
    Abandoned(Arc<str>),
    /// These directives defeat Clang, for this reason, so a parse of the file would too.
    Defeated(Arc<str>, String),
}

/// The base for the next parse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParseBase {
    Exact(Option<Base>),
    /// Results over it may miss a problem.
    Provisional(Base),
}

impl ParseBase {
    /// Whether it was made for other files, so that a parse over it knows less of its macros.
    pub fn is_layer(&self) -> bool {
        matches!(self.get(), Some(Base::Layer(_) | Base::FirstHeader { .. }))
    }

    /// Whether it stands in for the preamble, and keeps the order of the file's includes.
    pub fn is_prefix(&self) -> bool {
        matches!(self, ParseBase::Provisional(Base::Preamble(_) | Base::FirstHeader { .. }))
    }

    pub fn get(&self) -> Option<&Base> {
        match self {
            ParseBase::Exact(base) => base.as_ref(),
            ParseBase::Provisional(base) => Some(base),
        }
    }
}

/// How a skim went, which decides whether its errors are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SkimTiming {
    /// The exact errors are about to come, and only they suggest corrections.
    Quick,
    Slow,
    /// A header that it may have read was edited meanwhile.
    Overtaken,
}

pub struct Bases {
    /// Whether anything may stand in for the preamble.
    pub takes_shortcuts: bool,
    state: PreambleState,
    /// For use while there is no preamble.
    stopgap: Option<Base>,
    /// When a prefix became the stopgap.
    prefix_taken_at: Option<Instant>,
    pub building: Option<BuildId>,
    failures: u32,
    suspicions: u64,
}

impl Bases {
    pub fn new(takes_shortcuts: bool) -> Self {
        let state = PreambleState::Missing;
        Self {
            takes_shortcuts,
            state,
            stopgap: None,
            prefix_taken_at: None,
            building: None,
            failures: 0,
            suspicions: 0,
        }
    }

    /// Forgets everything. Returns the build that was running.
    pub fn reset(&mut self) -> Option<BuildId> {
        std::mem::replace(self, Self::new(self.takes_shortcuts)).building
    }

    pub fn ready(&self) -> Option<&ReadyPreamble> {
        match &self.state {
            PreambleState::Fresh(ready) | PreambleState::Suspect(ready) | PreambleState::Stale(ready) => {
                Some(ready)
            }
            _ => None,
        }
    }

    pub fn damaged(&self) -> Option<PathBuf> {
        if let PreambleState::Damaged(record) = &self.state { Some(record.clone()) } else { None }
    }

    /// Counts the changes to its files, so that a build after one is not taken for the build before it.
    pub fn suspicions(&self) -> u64 {
        self.suspicions
    }

    pub fn defeat(&mut self, directives: Arc<str>, why: String) {
        (self.state, self.stopgap) = (PreambleState::Defeated(directives, why), None);
    }

    /// Why a file with these directives cannot be parsed.
    pub fn failure(&self, directives: Option<&str>) -> Option<&str> {
        if let PreambleState::Defeated(text, why) = &self.state {
            (directives == Some(text)).then_some(why)
        } else {
            None
        }
    }

    /// Whether the preamble that is being built has nothing to stand in for it.
    pub fn wants_stopgap(&self) -> bool {
        self.takes_shortcuts
            && self.building.is_some()
            && matches!(
                self.state,
                PreambleState::Missing | PreambleState::Suspect(_) | PreambleState::Fresh(_)
            )
    }

    /// Returns whether it takes the place of a preamble that earlier parses saw.
    pub fn take_stopgap(&mut self, stopgap: Base) -> bool {
        self.stopgap = Some(stopgap);
        self.state = match std::mem::take(&mut self.state) {
            PreambleState::Suspect(ready) => PreambleState::Stale(ready),
            other => other,
        };
        self.is_stale()
    }

    /// Call it for a preamble that is suspect.
    pub fn take_prefix(&mut self, prefix: Base, now: Instant) {
        self.take_stopgap(prefix);
        self.prefix_taken_at = Some(now);
    }

    /// Since when a prefix has been standing in for the preamble, if one is.
    pub fn over_prefix_since(&self) -> Option<Instant> {
        self.prefix_taken_at
            .filter(|_| matches!(self.stopgap, Some(Base::Preamble(_) | Base::FirstHeader { .. })))
    }

    /// A skim reads every header again, so it is worth one parse only.
    pub fn note_parse(&mut self) {
        self.stopgap.take_if(|stopgap| *stopgap == Base::Skim);
    }

    pub fn is_stale(&self) -> bool {
        matches!(self.state, PreambleState::Stale(_))
    }

    pub fn is_suspect(&self) -> bool {
        matches!(self.state, PreambleState::Suspect(_))
    }

    /// Whether nothing is left to do for a file whose preamble is `directives`.
    pub fn is_settled(&self, directives: Option<&str>) -> bool {
        match (&self.state, directives) {
            (_, None) => true,
            (
                PreambleState::Fresh(ReadyPreamble { text, .. })
                | PreambleState::Abandoned(text)
                | PreambleState::Defeated(text, _),
                Some(directives),
            ) => **text == *directives,
            _ => false,
        }
    }

    /// `None` if a parse must wait for the preamble.
    pub fn next_base(&self, directives: Option<&str>) -> Option<ParseBase> {
        match &self.state {
            PreambleState::Fresh(ready) if directives == Some(&ready.text) => {
                Some(ParseBase::Exact(Some(Base::Preamble(ready.preamble.record.clone()))))
            }
            _ if self.is_settled(directives) => Some(ParseBase::Exact(None)),
            // The includes that it already holds are skipped by their guards, and only new ones are read.
            PreambleState::Fresh(ready) if self.takes_shortcuts && only_adds(&ready.text, directives?) => {
                Some(ParseBase::Provisional(Base::Layer(ready.preamble.image.clone())))
            }
            // A prefix stands for some of the old directives.
            PreambleState::Stale(old)
                if self.over_prefix_since().is_some() && directives != Some(&old.text) =>
            {
                None
            }
            PreambleState::Missing | PreambleState::Stale(_) | PreambleState::Fresh(_) => {
                self.stopgap.clone().map(ParseBase::Provisional)
            }
            _ => None,
        }
    }

    /// The best base there is, stale or not, for work that cannot wait.
    pub fn best_effort(&self, directives: Option<&str>) -> Option<Option<Base>> {
        let base = self.next_base(directives).filter(|it| it.get() != Some(&Base::Skim));
        match (base, self.ready()) {
            (Some(ParseBase::Exact(base)), _) => Some(base),
            (Some(ParseBase::Provisional(base)), _) => Some(Some(base)),
            (None, _) if !self.takes_shortcuts => Some(None),
            (None, Some(ready)) if directives == Some(&ready.text) => {
                Some(Some(Base::Preamble(ready.preamble.record.clone())))
            }
            // The old preamble's macros may hide any part of the file, so use no base and read the headers anew.
            (None, ready) => ready.map(|_| None),
        }
    }

    /// Returns whether headers that earlier parses saw have changed.
    pub fn install(&mut self, ready: ReadyPreamble) -> bool {
        let has_changed = match &self.state {
            PreambleState::Suspect(old) => old.preamble.record != ready.preamble.record,
            PreambleState::Damaged(_) => true,
            _ => false,
        };
        (self.state, self.stopgap) = (PreambleState::Fresh(ready), None);
        has_changed
    }

    pub fn abandon(&mut self, directives: Arc<str>) {
        (self.state, self.stopgap) = (PreambleState::Abandoned(directives), None);
    }

    pub fn suspect(&mut self) {
        (self.stopgap, self.failures, self.suspicions) = (None, 0, self.suspicions + 1);
        self.state = match std::mem::take(&mut self.state) {
            PreambleState::Fresh(ready) | PreambleState::Suspect(ready) | PreambleState::Stale(ready) => {
                PreambleState::Suspect(ready)
            }
            _ => PreambleState::Missing,
        };
    }

    /// A parse could not load its base.
    pub fn reject(&mut self, base: &Base) {
        self.stopgap = None;
        if let Some(ready) = self.ready().filter(|ready| ready.is(base)) {
            let (text, record) = (ready.text.clone(), ready.preamble.record.clone());
            self.failures += 1;
            self.state = if self.failures < ATTEMPTS {
                PreambleState::Damaged(record)
            } else {
                PreambleState::Abandoned(text)
            };
        }
    }

    pub fn confirm(&mut self) {
        self.failures = 0;
    }
}
