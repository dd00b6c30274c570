//! What a parse tells of a file's shape, and how a later parse is reduced with that knowledge.

use serde::{Deserialize, Serialize};

use crate::text::{Span, Spanned, spanned};

/// The facts that reductions rest on. What is not listed here is not known, and is never left out.
/// Each list is sorted by the start of its items' `span`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Structure {
    pub bodies: Vec<Body>,
    pub statements: Vec<Statement>,
    pub lookups: Vec<Lookup>,
}
spanned!(Structure { bodies, statements, lookups });

impl Structure {
    /// The body that has `span` between its braces.
    pub fn body_around(&self, span: Span) -> Option<&Body> {
        let before = self.bodies.partition_point(|body| body.span.start < span.start);
        self.bodies.get(before.checked_sub(1)?).filter(|body| span.end < body.span.end)
    }
}

/// A function body whose content decides the meaning of no other code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    /// With its braces.
    pub span: Span,
    /// With the function's head.
    pub definition: Span,
    pub name: Span,
    /// Whether the function is a template or in one. Then its users instantiate it.
    pub is_template: bool,
    /// What a parse focused elsewhere leaves out: the definition of a member that is declared in its class, the
    /// block of a function that can be a declaration, or else the inside of the braces.
    pub omissible: Span,
    /// The names that go with that, as a test case's class does when one macro declares both.
    pub declares: Vec<String>,
    /// The namespace-level declaration that holds the body.
    pub declaration: Span,
    /// How many braces of namespaces and linkage blocks are open around that declaration.
    pub open_scopes: u32,
}
spanned!(Body { span, definition, name, omissible, declaration });

impl Body {
    pub fn inside(&self) -> Span {
        Span::new(self.span.start + 1, self.span.end.saturating_sub(1))
    }
}

/// A statement that stands directly in a block of a [`Body`], outside any lambda. It ends in a `;` or a `}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub span: Span,
    pub kind: StatementKind,
    /// False if it holds a label, an error or half a conditional, or declares anything but variables.
    pub is_omissible: bool,
}
spanned!(Statement { span, kind });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StatementKind {
    Simple,
    /// It ends in another statement, so an `else` or a `catch` may continue it.
    Control,
    /// Its variables are visible until the end of `block`.
    Declaration {
        variables: Vec<Variable>,
        block: Span,
    },
}

impl StatementKind {
    pub fn variables(&self) -> &[Variable] {
        if let Self::Declaration { variables, .. } = self { variables } else { &[] }
    }
}

impl Spanned for StatementKind {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        if let Self::Declaration { block, .. } = self {
            visit(block);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// `None` unless this and the name are all that a completion tells of it.
    pub ty: Option<String>,
}

/// Something that changes which namespaces' names are visible in `span`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lookup {
    pub span: Span,
    /// Code that opens the namespaces around it. `None` in a function.
    pub namespaces: Option<String>,
    pub kind: LookupKind,
}
spanned!(Lookup { span });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LookupKind {
    /// The span is in those namespaces.
    Inside,
    /// A using-directive, with the full name of its namespace.
    Using(String),
    Alias {
        name: String,
        target: String,
    },
}

/// Reduces a parse to the part of a file that was edited.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Focus {
    pub part: Part,
    /// Names, tokens and hints are collected only here.
    pub region: Span,
    /// Text to blank, in order. What ends in a `;` or a `}` leaves a `;` in that place.
    pub omitted: Vec<Span>,
    /// The names whose declarations are omitted with other functions.
    pub hidden: Vec<String>,
    pub narrowing: Option<Narrowing>,
    /// Whether Clang must look for corrections even where that is slow.
    pub corrects_spelling: bool,
}

impl Focus {
    /// It omits nothing yet.
    pub fn new(part: Part, region: Span) -> Self {
        Self {
            part,
            region,
            omitted: Vec::new(),
            hidden: Vec::new(),
            narrowing: None,
            corrects_spelling: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Part {
    /// The region is one function body. The file is cut at `end`, where some namespaces may be open.
    Body { end: u32, open_scopes: u32 },
    /// The region is whole declarations. Later code may depend on them, so the file is parsed to its end.
    Declarations,
}

/// Statements of the focused body are omitted too.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Narrowing {
    pub edited: Span,
    /// The variables that they declare.
    pub hidden: Vec<String>,
}

/// What Clang found to be wrong with a [`Focus`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refuted {
    /// The whole body is needed.
    Narrowing,
    /// The whole file is.
    Focus,
}
