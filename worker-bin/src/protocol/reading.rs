//! What a reader asks about a file: hover, hints, the outline and its syntax.

use serde::{Deserialize, Serialize};

use super::names::{SymbolId, SymbolKind};
use crate::text::{Span, spanned};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hint {
    /// The code that it is about. Its kind says on which side it shows.
    pub span: Span,
    pub kind: HintKind,
    pub label: String,
    /// For a type, its alias: less telling, but shown if `label` is too long.
    pub alias: Option<String>,
}
spanned!(Hint { span });

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HintKind {
    Parameter,
    Designator,
    DefaultArguments,
    Type,
    ReturnType,
    BlockEnd,
}

/// One declaration. It belongs to the nearest item before it that has a lower `depth`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutlineItem {
    pub span: Span,
    pub name_span: Span,
    pub depth: u32,
    /// [`SymbolKind::Macro`] is a use of a macro, which holds the declarations that it makes.
    pub kind: SymbolKind,
    pub name: String,
    pub detail: String,
    pub is_deprecated: bool,
}
spanned!(OutlineItem { span, name_span });

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HoverQuery {
    /// The longest macro definition or expansion to show, in bytes. 0 is no limit.
    pub macro_limit: u32,
}

/// The facts that a hover shows. An empty text is a fact that does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hover {
    pub span: Span,
    /// In words, such as `instance-method`.
    pub kind: String,
    pub name: String,
    /// The header to include for it, with its quotes or angle brackets.
    pub provider: String,
    /// For an `#include`, the names that the header declares and the file spells.
    pub provided: Vec<String>,
    /// `None` unless the parse left some of the file's declarations out.
    pub seen: Option<Seen>,
    /// It has a name that a macro may have numbered, and the parse left out some uses of the counter.
    pub may_be_misnumbered: bool,
    pub ty: Option<TypeName>,
    pub returns: Option<TypeName>,
    pub parameters: Vec<Parameter>,
    pub value: String,
    pub layout: Option<Layout>,
    /// How a call receives the expression, if it is an argument.
    pub passing: Option<Passing>,
    /// Its comment without the markers.
    pub documentation: String,
    /// For a parameter, the comment of its function or template.
    pub function_documentation: String,
    /// What it is declared in, such as `namespace std` or `Widget::draw`.
    pub scope: String,
    /// As code.
    pub declaration: String,
}
spanned!(Hover { span, seen });

/// The declarations of a symbol in the file that a hover was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub symbol: SymbolId,
    pub declarations: Vec<Span>,
}
spanned!(Seen { declarations });

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeName {
    pub written: String,
    /// What its aliases stand for, if it has any.
    pub aka: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub ty: TypeName,
    pub name: String,
    pub default: Option<String>,
}

/// In bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub offset: Option<u64>,
    pub size: u64,
    /// The unused space after a field, or inside a record.
    pub padding: u64,
    pub alignment: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passing {
    pub mode: PassingMode,
    pub parameter: String,
    pub converted_to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PassingMode {
    Value,
    Reference,
    ConstReference,
}

/// Asks for the spans of the syntax around each of some carets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SelectionQuery {
    pub carets: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AstQuery {
    /// Whether to give every declaration, rather than the node around the place.
    pub is_whole_file: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AstNode {
    pub span: Option<Span>,
    pub role: String,
    pub kind: String,
    pub detail: String,
    /// A line in the manner of Clang's AST dump.
    pub arcana: String,
    pub children: Vec<AstNode>,
}
spanned!(AstNode { span, children });
