//! Works out what dependent names and expressions most likely mean, where Clang waits for an instantiation.
//!
//! A dependent class is taken to be its primary template, with the arguments that were written for it. A template
//! parameter without an argument is taken to be its default.

mod classes;
mod expressions;
mod listing;
#[cfg(test)]
mod tests;
mod written;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::classes::{Bindings, Bound, Found, Members};
use self::written::{Parser, Written};
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, Place, Unit};
use crate::text::Span;

/// How many aliases, classes and operands one question may lead through. Templates can be endlessly recursive.
const STEPS: u32 = 200;

pub struct Resolver<'u> {
    unit: &'u Unit,
    members: FxHashMap<NodeKey, Rc<Members<'u>>>,
    /// By the declaration that has, returns or stands for the type.
    types: FxHashMap<NodeKey, Written<'u>>,
    /// By function: the range of each loop variable in it.
    ranges: FxHashMap<NodeKey, FxHashMap<NodeKey, Cursor<'u>>>,
    steps_left: u32,
    has_guessed: bool,
}

/// What a dependent name means.
pub struct Resolved<'u> {
    /// Never empty, the likeliest first.
    pub declarations: Vec<Cursor<'u>>,
    /// Whether it rests on a default argument or on a member type, which instantiations often change.
    pub is_guess: bool,
}

impl<'u> Resolver<'u> {
    pub fn new(unit: &'u Unit) -> Self {
        let (members, types, ranges) = Default::default();
        Self { unit, members, types, ranges, steps_left: 0, has_guessed: false }
    }

    /// The declarations of `name` in a scope, or else in the first of its base classes that has any.
    pub fn named(&mut self, scope: Cursor<'u>, name: &str) -> Vec<Cursor<'u>> {
        let found = self.answer(|this| this.find(scope, &Bindings::default(), name));
        found.map(|it| it.declarations).unwrap_or_default()
    }

    /// What an unqualified name means in a declaration, unless it is overloaded.
    pub fn visible_from(&mut self, owner: Cursor<'u>, name: &str) -> Option<Cursor<'u>> {
        let scopes = std::iter::successors(Some(owner), |scope| scope.semantic_parent());
        only(scopes.map(|scope| self.named(scope, name)).find(|found| !found.is_empty())?)
    }

    /// What the last part of the qualified name at `span` means. `meaning` knows the words that Clang resolved.
    pub fn qualified(
        &mut self,
        text: &[u8],
        span: Span,
        meaning: &dyn Fn(Span) -> Option<Cursor<'u>>,
    ) -> Option<Resolved<'u>> {
        let parser = Parser::new(text, span, meaning);
        let mut parts = parser.parts();
        let name = parts.pop().filter(|last| last.word.end == span.end)?.word;
        let qualifier = Bound::free(parser.join(parts));
        self.answer(|this| this.member_of(&qualifier, str::from_utf8(name.of_bytes(text)).ok()?))
    }

    /// Where the name in a dependent member access is, and what it means.
    pub fn accessed(&mut self, access: Cursor<'u>) -> Option<(Place<'u>, Resolved<'u>)> {
        let mut place = None;
        let resolved = self.answer(|this| {
            let (name, found) = this.dependent_name(access)?;
            place = Some(name);
            Some(found)
        });
        place.zip(resolved)
    }

    /// What `variable.name` means, or `variable->name`.
    pub fn member_through(&mut self, variable: Cursor<'u>, is_arrow: bool, name: &str) -> Option<Cursor<'u>> {
        let resolved = self.answer(|this| {
            let object = this.variable(variable, Bindings::default())?.bound;
            let object = if is_arrow { this.behind_arrow(object)? } else { object };
            this.member_of(&object, name)
        });
        only(resolved?.declarations)
    }

    /// The declarations that a name in an expression may mean, dependent or not.
    pub fn candidates(&mut self, name: Cursor<'u>) -> Vec<Cursor<'u>> {
        self.answer(|this| this.meant(name)).map(|it| it.declarations).unwrap_or_default()
    }

    /// The members of an overload set, with what its using-declarations bring in.
    pub fn overloads(&mut self, set: Cursor<'u>) -> Vec<Cursor<'u>> {
        self.answer(|this| this.overload_set(set)).map(|it| it.declarations).unwrap_or_default()
    }

    fn answer(&mut self, find: impl FnOnce(&mut Self) -> Option<Found<'u>>) -> Option<Resolved<'u>> {
        self.begin();
        let declarations = find(self)?.declarations;
        Some(Resolved { declarations, is_guess: self.has_guessed })
    }

    fn begin(&mut self) {
        (self.steps_left, self.has_guessed) = (STEPS, false);
    }

    /// `None` once the question has had all its steps.
    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }
}

/// The one thing that declarations of a name declare. `None` for overloads.
pub fn only(found: Vec<Cursor<'_>>) -> Option<Cursor<'_>> {
    found.first().copied().filter(|first| found.len() == 1 || !first.kind().is_function())
}
