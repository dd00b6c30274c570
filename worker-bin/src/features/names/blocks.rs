//! Follows which local declarations are in scope, from brackets alone.

/// Is given the tokens of a text in order, and drops each declaration where its block ends.
pub struct Blocks<T> {
    /// For each open brace, the parentheses that were open around it.
    braces: Vec<u32>,
    parentheses: u32,
    /// Each with the depth that it lives at, and whether it is a parameter or the like of that block.
    declared: Vec<(usize, bool, T)>,
    has_closed: bool,
}

impl<T> Default for Blocks<T> {
    fn default() -> Self {
        Self { braces: Vec::new(), parentheses: 0, declared: Vec::new(), has_closed: false }
    }
}

impl<T> Blocks<T> {
    pub fn step(&mut self, token: &[u8]) {
        // Parameters outlive the braces of a member's initialiser, and an `if`'s variable lasts through its `else`.
        if std::mem::take(&mut self.has_closed)
            && self.parentheses == 0
            && !matches!(token, b"," | b"{" | b"else")
        {
            self.leave(|_| true);
        }
        match token {
            b"(" => self.parentheses += 1,
            b")" => self.parentheses = self.parentheses.saturating_sub(1),
            b"{" => self.braces.push(std::mem::take(&mut self.parentheses)),
            b"}" => {
                self.parentheses = self.braces.pop().unwrap_or(0);
                self.leave(|is_parameter| !is_parameter);
                self.has_closed = true;
            }
            b";" => self.has_closed = true,
            _ => {}
        }
    }

    fn leave(&mut self, may_drop: fn(bool) -> bool) {
        let depth = self.braces.len();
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
        self.declared.push((self.braces.len() + usize::from(is_parameter), is_parameter, declaration));
    }

    pub fn is_in_parentheses(&self) -> bool {
        self.parentheses > 0
    }

    /// The innermost first.
    pub fn visible(&self) -> impl Iterator<Item = &T> {
        self.declared.iter().rev().map(|(.., declaration)| declaration)
    }
}
