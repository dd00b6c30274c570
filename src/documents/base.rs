//! What a document is parsed over: its preamble, or a stopgap while that is being built.

use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::input::{Base, Overlay};
use cofferd_worker::protocol::preamble::Preamble;

use crate::cache::Pin;
use crate::schedule::Ticket;

/// After this many preambles in a row that Clang could not load, the file is parsed without one.
const ATTEMPTS: u32 = 2;

pub struct Ready {
    /// The directives that it stands for.
    pub text: Arc<str>,
    pub preamble: Preamble,
    /// The unsaved headers as it read them. A parse over it must see the same.
    pub overlays: Vec<Overlay>,
    pub pin: Option<Pin>,
}

impl Ready {
    pub fn new(text: Arc<str>, preamble: Preamble, mut overlays: Vec<Overlay>) -> Self {
        overlays.retain(|overlay| preamble.inputs.binary_search(&overlay.path).is_ok());
        Self { text, preamble, overlays, pin: None }
    }
}

#[derive(Default)]
enum State {
    #[default]
    Missing,
    Fresh(Ready),
    /// A file that it read may have changed.
    Suspect(Ready),
    /// Clang could not load it.
    Damaged(PathBuf),
    /// None can be had for these directives.
    Abandoned(Arc<str>),
    /// These directives defeat Clang, for this reason, so a parse of the file would too.
    Defeated(Arc<str>, String),
}

/// The base for the next parse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Footing {
    Exact(Option<Base>),
    /// Results over it may miss a problem, and its errors may be false.
    Provisional(Base),
}

impl Footing {
    pub fn base(&self) -> Option<&Base> {
        match self {
            Footing::Exact(base) => base.as_ref(),
            Footing::Provisional(base) => Some(base),
        }
    }
}

#[derive(Default)]
pub struct Bases {
    state: State,
    /// The index's layer that suits the file, for use until its first preamble is there.
    pub layer: Option<PathBuf>,
    pub building: Option<Ticket>,
    failures: u32,
    suspicions: u64,
}

impl Bases {
    pub fn ready(&self) -> Option<&Ready> {
        match &self.state {
            State::Fresh(ready) | State::Suspect(ready) => Some(ready),
            _ => None,
        }
    }

    pub fn damaged(&self) -> Option<PathBuf> {
        if let State::Damaged(record) = &self.state { Some(record.clone()) } else { None }
    }

    /// Counts the changes to its files, so that a build after one is not taken for the build before it.
    pub fn suspicions(&self) -> u64 {
        self.suspicions
    }

    pub fn defeat(&mut self, directives: Arc<str>, why: String) {
        (self.state, self.layer) = (State::Defeated(directives, why), None);
    }

    /// Why a file with these directives cannot be parsed.
    pub fn failure(&self, directives: Option<&str>) -> Option<&str> {
        if let State::Defeated(text, why) = &self.state {
            (directives == Some(text)).then_some(why)
        } else {
            None
        }
    }

    pub fn is_suspect(&self) -> bool {
        matches!(self.state, State::Suspect(_))
    }

    /// Whether nothing is left to do for a file whose preamble is `directives`.
    pub fn is_settled(&self, directives: Option<&str>) -> bool {
        match (&self.state, directives) {
            (_, None) => true,
            (
                State::Fresh(Ready { text, .. }) | State::Abandoned(text) | State::Defeated(text, _),
                Some(directives),
            ) => **text == *directives,
            _ => false,
        }
    }

    /// `None` if a parse must wait for the preamble.
    pub fn footing(&self, directives: Option<&str>) -> Option<Footing> {
        match &self.state {
            State::Fresh(ready) if directives == Some(&ready.text) => {
                Some(Footing::Exact(Some(Base::Preamble(ready.preamble.record.clone()))))
            }
            _ if self.is_settled(directives) => Some(Footing::Exact(None)),
            // The includes that it already holds are skipped by their guards, and only new ones are read.
            State::Fresh(ready) => Some(Footing::Provisional(Base::Layer(ready.preamble.image.clone()))),
            State::Missing => self.layer.clone().map(|image| Footing::Provisional(Base::Layer(image))),
            _ => None,
        }
    }

    /// The best base there is, stale or not, for work that cannot wait.
    pub fn best_effort(&self, directives: Option<&str>) -> Option<Option<Base>> {
        match (self.footing(directives), self.ready()) {
            (Some(Footing::Exact(base)), _) => Some(base),
            (Some(Footing::Provisional(base)), _) => Some(Some(base)),
            (None, Some(ready)) if directives == Some(&ready.text) => {
                Some(Some(Base::Preamble(ready.preamble.record.clone())))
            }
            (None, _) => None,
        }
    }

    /// Returns whether headers that earlier parses saw have changed.
    pub fn install(&mut self, ready: Ready) -> bool {
        let has_changed = match &self.state {
            State::Suspect(old) => old.preamble.record != ready.preamble.record,
            State::Damaged(_) => true,
            _ => false,
        };
        (self.state, self.layer) = (State::Fresh(ready), None);
        has_changed
    }

    pub fn abandon(&mut self, directives: Arc<str>) {
        (self.state, self.layer) = (State::Abandoned(directives), None);
    }

    pub fn suspect(&mut self) {
        (self.layer, self.failures, self.suspicions) = (None, 0, self.suspicions + 1);
        self.state = match std::mem::take(&mut self.state) {
            State::Fresh(ready) | State::Suspect(ready) => State::Suspect(ready),
            _ => State::Missing,
        };
    }

    /// A parse could not load its base.
    pub fn reject(&mut self, base: &Base) {
        self.layer = None;
        let is_ours = |ready: &&Ready| match base {
            Base::Preamble(record) => *record == ready.preamble.record,
            Base::Layer(image) => *image == ready.preamble.image,
        };
        if let Some(ready) = self.ready().filter(is_ours) {
            let (text, record) = (ready.text.clone(), ready.preamble.record.clone());
            self.failures += 1;
            self.state =
                if self.failures < ATTEMPTS { State::Damaged(record) } else { State::Abandoned(text) };
        }
    }

    pub fn confirm(&mut self) {
        self.failures = 0;
    }
}
