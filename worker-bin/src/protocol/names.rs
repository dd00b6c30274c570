//! Symbols, and the places that name them.

use serde::{Deserialize, Serialize};

use super::text::{Location, Span, spanned};

/// The same for one symbol in every file, unit and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SymbolId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SymbolKind {
    Namespace,
    NamespaceAlias,
    Class,
    Struct,
    Union,
    Enum,
    Enumerator,
    TypeAlias,
    Concept,
    Function,
    Method,
    StaticMethod,
    Constructor,
    Destructor,
    Conversion,
    Variable,
    Field,
    StaticField,
    Parameter,
    TemplateParameter,
    Label,
    Macro,
    Module,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    pub id: SymbolId,
    pub kind: SymbolKind,
    pub name: String,
    /// The enclosing namespaces and classes, each followed by `::`.
    pub scope: String,
    /// A class's direct bases, or the methods that a method overrides.
    pub bases: Vec<SymbolId>,
}

bitflags::bitflags! {
    /// What an occurrence does with its symbol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
    pub struct Roles: u16 {
        const DECLARATION = 1;
        /// Always with `DECLARATION`.
        const DEFINITION = 1 << 1;
        const READ = 1 << 2;
        const WRITE = 1 << 3;
        const CALL = 1 << 4;
        /// The span does not spell the symbol's name, as at an implicit constructor call.
        const IMPLICIT = 1 << 5;
        /// The name comes out of a macro's body, and the span is that macro's use.
        const IN_MACRO = 1 << 6;
        /// A name in a template that means this symbol in some instantiation.
        const DEPENDENT = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrence {
    pub span: Span,
    pub symbol: SymbolId,
    pub roles: Roles,
    /// The function or class that it is written in.
    pub container: Option<SymbolId>,
}
spanned!(Occurrence { span });

/// A semantic token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub span: Span,
}
spanned!(Token { span });

/// Asks what the name at a place means.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetsQuery;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub symbol: Symbol,
    pub declaration: Option<Location>,
    pub definition: Option<Location>,
}
spanned!(Target { declaration, definition });

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RenameQuery;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RenameFacts;
spanned!(RenameFacts {});
