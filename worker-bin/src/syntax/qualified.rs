//! Reads qualified names, such as `a::b<c>::d`, from the token tree.

use super::keywords::{introduces_name, is_cxx_keyword, is_shared_keyword};
use super::tree::Node;

impl Node<'_> {
    /// Whether it is a word that may be a name, or start one.
    pub fn is_name(self) -> bool {
        self.is_word() && !introduces_name(self.bytes())
    }

    /// The name that ends at this token: itself, or the one before the template arguments that it closes.
    pub fn name_ending_here(self) -> Option<Self> {
        let name = if self.is(">") { self.angle_partner()?.previous()? } else { self };
        name.is_name().then_some(name)
    }

    /// The last token of this name with its template arguments.
    pub fn name_end(self) -> Self {
        self.next().filter(|next| next.is("<")).and_then(Self::angle_partner).unwrap_or(self)
    }

    /// The names in the qualifier that ends at this `::`, or at the `template` after one, innermost first.
    pub fn qualifier(self) -> impl Iterator<Item = Self> {
        let before = |last: Self| {
            let colons = if last.is("template") { last.previous()? } else { last };
            let name = colons.previous().filter(|_| colons.is("::"))?.name_ending_here()?;
            (!is_shared_keyword(name.bytes()) && !is_cxx_keyword(name.bytes())).then_some(name)
        };
        std::iter::successors(before(self), move |name| before(name.previous()?))
    }

    /// The parts of the qualified name that starts at this token, outermost first.
    pub fn qualified_name(self) -> impl Iterator<Item = Self> {
        let after = |colons: Self| {
            let next = colons.next().filter(|_| colons.is("::"))?;
            if next.is("template") { next.next() } else { Some(next) }.filter(|name| name.is_word())
        };
        let first = if self.is_word() { Some(self) } else { after(self) };
        std::iter::successors(first, move |name| after(name.name_end().next()?))
    }
}
