//! Follows which local declarations are in scope, from brackets alone.

use super::brackets::Brackets;

/// Is given the tokens of a text in order, and drops each declaration where its block ends.
pub struct Blocks<T> {
    /// Each with how many braces are open inside it, and whether a parenthesis is open inside the last of those.
    brackets: Brackets<(usize, bool)>,
    /// Each with the depth that it lives at, and whether it is a parameter or the like of that block.
    declared: Vec<(usize, bool, T)>,
    has_closed: bool,
}

impl<T> Default for Blocks<T> {
    fn default() -> Self {
        Self { brackets: Brackets::default(), declared: Vec::new(), has_closed: false }
    }
}

impl<T> Blocks<T> {
    pub fn step(&mut self, token: &[u8]) {
        // Parameters outlive the braces of a member's initialiser, and an `if`'s variable lasts through its `else`.
        if self.has_closed && !self.is_in_parentheses() && !matches!(token, b"," | b"{" | b"else") {
            self.leave(|_| true);
        }
        let inside = match token {
            b"{" => (self.depth() + 1, false),
            _ => (self.depth(), token == b"(" || self.is_in_parentheses()),
        };
        self.brackets.step(token, inside);
        if token == b"}" {
            self.leave(|is_parameter| !is_parameter);
        }
        self.has_closed = matches!(token, b"}" | b";");
    }

    fn leave(&mut self, may_drop: fn(bool) -> bool) {
        let depth = self.depth();
        while self
            .declared
            .pop_if(|(level, is_parameter, _)| {
                *level > depth + 1 || *level > depth && may_drop(*is_parameter)
            })
            .is_some()
        {}
    }

    pub fn declare(&mut self, declaration: T) {
        let is_parameter = self.is_in_parentheses();
        self.declared.push((self.depth() + usize::from(is_parameter), is_parameter, declaration));
    }

    pub fn is_in_parentheses(&self) -> bool {
        self.brackets.values().next().is_some_and(|(_, is_in_parentheses)| is_in_parentheses)
    }

    /// How many braces are open.
    pub fn depth(&self) -> usize {
        self.brackets.values().next().map_or(0, |(depth, _)| depth)
    }

    /// The innermost first.
    pub fn visible(&self) -> impl Iterator<Item = &T> {
        self.declared.iter().rev().map(|(.., declaration)| declaration)
    }
}
