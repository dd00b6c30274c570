//! Puts together what a document's next parse is made from.

use cofferd_worker::protocol::input::{Base, Overlay, ParseInput};
use cofferd_worker::protocol::structure::Focus;
use cofferd_worker::syntax;
use cofferd_worker::text::Span;

use super::{Document, ParseBase};

impl Document {
    pub(super) fn is_cxx(&self) -> bool {
        self.contexts.current().is_some_and(|context| context.command.language.is_cxx())
    }

    /// The base of an exact parse, once it is known.
    pub(crate) fn exact_base(&self) -> Option<Option<Base>> {
        match self.bases.next_base(self.directives())? {
            ParseBase::Exact(base) if self.imports.is_settled() => Some(base),
            _ => None,
        }
    }

    pub(super) fn find_preamble_end(&mut self) {
        let text = match self.contexts.current().and_then(|context| context.includer.as_ref()) {
            Some(includer) => Span::new(0, includer.include_offset).of(&includer.text),
            None => self.text.as_str(),
        };
        self.preamble_end = syntax::preamble::bound(text.as_bytes());
    }

    /// The text to precompile, if there is anything to gain.
    pub(crate) fn directives(&self) -> Option<&str> {
        let context = self.contexts.current().filter(|_| !self.imports.are_in_headers())?;
        let text = context.includer.as_ref().map_or(self.text.as_str(), |includer| &includer.text);
        let has_forced_include = context.command.flags.iter().any(|flag| flag == "-include");
        (self.preamble_end > 0 || has_forced_include).then(|| Span::new(0, self.preamble_end).of(text))
    }

    /// The input for a parse over `base`, with the other unsaved buffers as given.
    pub(crate) fn input(
        &self,
        base: Option<Base>,
        focus: Option<Focus>,
        mut overlays: Vec<Overlay>,
    ) -> Option<ParseInput> {
        let context = self.contexts.current()?;
        if let Some(ready) =
            self.bases.ready().filter(|ready| base.as_ref().is_some_and(|base| ready.is(base)))
        {
            overlays.retain(|overlay| ready.preamble.inputs.binary_search(&overlay.path).is_err());
            overlays.extend(ready.overlays.iter().cloned());
        }
        let includer =
            context.includer.as_ref().map(|it| Overlay { path: it.path.clone(), text: it.text.clone() });
        let whole = ParseInput::new(
            self.path.clone(),
            self.text.shared(),
            self.imports.command().unwrap_or(&context.command).clone(),
        );
        Some(ParseInput { includer, base, overlays, focus, epoch: self.parses.epoch(), ..whole })
    }

    /// The input for work at `offset` that cannot wait for a preamble: over whatever base there is, and focused
    /// if the offset is in a known body. `None` while there is no base.
    pub(crate) fn quick_input(&self, offset: u32, overlays: Vec<Overlay>) -> Option<ParseInput> {
        self.input(self.bases.best_effort(self.directives())?, self.focus_for_completion(offset), overlays)
    }
}
