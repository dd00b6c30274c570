//! The part of a document's directives that comes before a header which the user may edit.
//!
//! An edit to that header changes nothing that was read before it. So while the preamble is out of date, the file is
//! parsed over a precompiled prefix, and reads only the rest. The order of its includes stays as it is, and so its
//! errors are true. There are two kinds:
//!
//! - a shorter preamble of the file itself, which is built when the header is opened or edited;
//! - the header's own preamble, if the file includes that header before all else. It is there anyway.

use std::path::Path;
use std::sync::Arc;

use cofferd_worker::protocol::input::{Base, CompileCommand, Overlay};
use cofferd_worker::syntax::directives::Directive;
use cofferd_worker::syntax::preamble::bound_before;
use cofferd_worker::text::Span;

use super::{BuildId, Document, Documents, ReadyPreamble};

pub struct Prefix {
    pub text: Arc<str>,
    pub command: Arc<CompileCommand>,
    pub state: PrefixState,
}

pub enum PrefixState {
    Building(BuildId),
    Ready(ReadyPreamble),
    Failed,
}

impl Document {
    /// The directives before `header`, if they bring in most of the file's headers and have no prefix yet.
    pub(crate) fn wanted_prefix(&self, header: &Path) -> Option<&str> {
        self.own_command().filter(|_| {
            self.takes_shortcuts() && self.valid_prefix().is_none_or(|it| !self.comes_after(it, header))
        })?;
        let ready =
            self.bases.ready().filter(|it| it.has_many_headers() && self.directives() == Some(&it.text))?;
        let length = bound_before(&ready.text, ready.first_read_at(header)?);
        let offsets = &ready.preamble.first_read_at;
        let covered = offsets.iter().filter(|&&offset| offset < length).count();
        (2 * covered >= offsets.len()).then(|| Span::new(0, length).of(&ready.text))
    }

    /// Cancels the build of the prefix that it had.
    pub(crate) fn set_prefix(&mut self, prefix: Option<Prefix>) {
        if let Some(Prefix { state: PrefixState::Building(build), .. }) =
            std::mem::replace(&mut self.prefix, prefix)
        {
            self.abandoned.push(build);
        }
    }

    /// Drops the prefix, unless the file that changed is known to be read after it.
    pub(super) fn check_prefix(&mut self, changed: Option<&Path>) {
        if !self
            .valid_prefix()
            .zip(changed)
            .is_some_and(|(prefix, changed)| self.comes_after(prefix, changed))
        {
            self.set_prefix(None);
        }
    }

    fn valid_prefix(&self) -> Option<&Prefix> {
        let prefix = self.prefix.as_ref().filter(|prefix| Some(&prefix.command) == self.own_command())?;
        self.directives()?.starts_with(&*prefix.text).then_some(prefix)
    }

    fn comes_after(&self, prefix: &Prefix, header: &Path) -> bool {
        let ready = self.bases.ready().filter(|ready| ready.text.starts_with(&*prefix.text));
        ready
            .and_then(|ready| ready.first_read_at(header))
            .is_some_and(|offset| offset as usize >= prefix.text.len())
    }

    /// `None` if the file is parsed as a part of another.
    pub(crate) fn own_command(&self) -> Option<&Arc<CompileCommand>> {
        self.contexts.current().filter(|context| context.includer.is_none()).map(|context| &context.command)
    }

    /// The header that its very first directive includes.
    fn first_header(&self) -> Option<&Path> {
        let ready = self.bases.ready().filter(|ready| self.directives() == Some(&ready.text))?;
        let first = Directive::all(ready.text.as_bytes()).next()?;
        let include = self.analysis().includes.first().filter(|it| it.directive.start == first.span.start)?;
        // The command may have included it before.
        include.target.as_deref().filter(|header| ready.first_read_at(header) > Some(0))
    }
}

impl Documents {
    /// A precompiled prefix of the document that is still fresh.
    pub(crate) fn prefix_base(&self, document: &Document) -> Option<Base> {
        match document.valid_prefix().map(|prefix| &prefix.state) {
            Some(PrefixState::Ready(ready)) => Some(Base::Preamble(ready.preamble.record.clone())),
            _ => self.first_header_base(document),
        }
    }

    fn first_header_base(&self, document: &Document) -> Option<Base> {
        let header = self.at_path(document.first_header().filter(|_| document.takes_shortcuts())?)?;
        let essence = |it: &Document| {
            Some(CompileCommand { is_header: false, ..CompileCommand::clone(it.own_command()?) })
        };
        let Some(Base::Preamble(record)) = header.exact_base()? else { return None };
        let ready = header.bases.ready().filter(|ready| ready.has_many_headers())?;
        let is_apart = ready.first_read_at(&document.path).is_none();
        (is_apart && essence(header)? == essence(document)?).then(|| Base::FirstHeader {
            record,
            image: ready.preamble.image.clone(),
            header: Overlay { path: header.path.clone(), text: header.text.shared() },
        })
    }
}
