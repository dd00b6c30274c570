//! The preprocessor's cursors in a walk: includes, and the definitions and uses of macros.

use super::table::Table;
use crate::clang::{Cursor, Kind, Place};
use crate::protocol::names::{Modifiers, Roles, Token, TokenType};
use crate::syntax::keywords::is_reserved;

impl<'u> Table<'u, '_> {
    pub(super) fn preprocessed(&mut self, cursor: Cursor<'u>, kind: Kind) -> Option<()> {
        let place = cursor.location().place()?;
        let source = self.open(place.file);
        if kind == Kind::InclusionDirective {
            self.includes.entry(place.file).or_default().push(place.offset);
            // A header without a guard was read for certain, and may hold nothing that would open it.
            let header = cursor.included_file().filter(|_| !self.wants_tokens())?;
            return (!self.declarations.unit.is_guarded(header)).then(|| self.open(header)).map(drop);
        }
        let is_library = self.is_library(source?, cursor);
        let source = &mut self.sources[source?];
        if !source.region.contains(place.offset)
            || is_library && (kind == Kind::MacroExpansion || is_reserved(&cursor.spelling()))
        {
            return None;
        }
        if kind == Kind::MacroDefinition {
            return self
                .add(place, cursor, cursor, None)
                .map(|it| it.roles |= Roles::DECLARATION | Roles::DEFINITION);
        }
        source
            .expansions
            .insert(place.offset, cursor.extent().place().map_or(place.offset, |(_, it)| it.end));
        match cursor.referenced() {
            Some(definition) => self.add(place, definition, cursor, None).map(drop),
            // One of the compiler's own, such as `__LINE__`.
            None => {
                let span = source.tokens_from(place.offset).next()?;
                source.keywords.push(Token {
                    span,
                    ty: TokenType::Macro,
                    modifiers: Modifiers::GLOBAL_SCOPE,
                });
                Some(())
            }
        }
    }

    pub(super) fn holds_an_include(&self, cursor: Cursor<'u>, place: Place<'u>) -> bool {
        let includes = self.includes.get(&place.file).map_or(&[][..], Vec::as_slice);
        let next = includes.iter().find(|&&offset| offset > place.offset);
        next.is_some_and(|&next| cursor.extent().place().is_none_or(|(_, extent)| extent.contains(next)))
    }
}
