//! Symbols, and the places that name them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::text::{Location, Span, Spanned, spanned};

/// The same for one symbol in every file, unit and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SymbolId(pub u64);

impl SymbolId {
    /// Stands for whatever `name` means where Clang gave it no meaning. See [`Roles::UNRESOLVED`].
    pub fn unresolved(name: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(name))
    }
}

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
    /// A using-declaration that names a member of a dependent base.
    Using,
}

impl SymbolKind {
    pub fn is_callable(self) -> bool {
        use SymbolKind::*;
        matches!(self, Function | Method | StaticMethod | Constructor | Destructor | Conversion)
    }

    pub fn is_record(self) -> bool {
        matches!(self, Self::Class | Self::Struct | Self::Union)
    }

    pub fn is_variable(self) -> bool {
        matches!(self, Self::Variable | Self::Field | Self::StaticField | Self::Parameter)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct SymbolFlags: u8 {
        /// Declared in a function, or a parameter of any kind. The index leaves these out.
        const LOCAL = 1;
        /// Declared in a class, or in a scoped enumeration.
        const MEMBER = 1 << 1;
        /// It has internal linkage.
        const INTERNAL = 1 << 2;
        /// First declared in a system header, or by the compiler.
        const SYSTEM = 1 << 3;
        const DEPRECATED = 1 << 4;
        const TEMPLATE = 1 << 5;
        const VIRTUAL = 1 << 6;
        const PURE_VIRTUAL = 1 << 7;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    pub id: SymbolId,
    pub kind: SymbolKind,
    pub flags: SymbolFlags,
    pub name: String,
    /// The enclosing namespaces and classes, each followed by `::`. Those that a user need not write are left
    /// out: inline and unnamed namespaces, and unscoped enumerations.
    pub scope: String,
    /// A class's direct bases, or the methods that a method overrides.
    pub bases: Vec<SymbolId>,
    /// For a function, the members and global variables that this file stores it in.
    pub holders: Vec<SymbolId>,
    /// Only from the index, and only in a file that declares it.
    pub details: Option<Box<SymbolDetails>>,
}

/// From a header, what completion shows of a name that is not included yet. From a source, only the `comment`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SymbolDetails {
    /// Those without a default, such as `typename T`.
    pub template_parameters: Vec<String>,
    /// Those of a function or a function-like macro, such as `int count`.
    pub parameters: Option<Vec<String>>,
    /// A variable's type, or what a function returns.
    pub ty: String,
    /// The start of the comment's first paragraph, as plain text.
    pub documentation: String,
    /// Where the comment above a definition is.
    pub comment: Option<Span>,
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
        /// A word without a certain meaning, which a rename must account for. Its symbol is
        /// [`SymbolId::unresolved`]. With `DEPENDENT` it is in a template, with `IN_MACRO` in a directive,
        /// and otherwise in code that was skipped, dropped by a macro, or is broken. If a local symbol of
        /// that name is in scope there, the occurrence has that symbol instead.
        const UNRESOLVED = 1 << 8;
        /// An unresolved word after `.` or `->`.
        const AFTER_DOT = 1 << 9;
        /// An unresolved word after `::`.
        const QUALIFIED = 1 << 10;
        /// A macro pasted the name together, or makes other names of the same token.
        const PASTED = 1 << 11;
        /// The name is that of one of this template's specialisations, which has an occurrence here too.
        const SPECIALISED = 1 << 12;
        /// It is in a file that a tool wrote. Only the index says so.
        const GENERATED = 1 << 13;
        /// A name in a template, whose meaning was worked out from the primary templates. A specialisation may give
        /// it another.
        const INFERRED = 1 << 14;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrence {
    pub span: Span,
    pub symbol: SymbolId,
    pub roles: Roles,
    /// The function, class or global variable that it is written in.
    pub container: Option<SymbolId>,
}
spanned!(Occurrence { span });

/// The types of semantic token, in the order and under the names of clangd's configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TokenType {
    Variable,
    LocalVariable,
    Parameter,
    Function,
    Method,
    StaticMethod,
    Field,
    StaticField,
    Class,
    Interface,
    Enum,
    EnumConstant,
    Typedef,
    Type,
    Unknown,
    Namespace,
    TemplateParameter,
    Concept,
    Primitive,
    Macro,
    Modifier,
    Operator,
    Bracket,
    Label,
    InactiveCode,
}

bitflags::bitflags! {
    /// The modifiers of a semantic token, with the bits of clangd's legend.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Modifiers: u32 {
        const DECLARATION = 1;
        const DEFINITION = 1 << 1;
        const DEPRECATED = 1 << 2;
        const DEDUCED = 1 << 3;
        const READONLY = 1 << 4;
        const STATIC = 1 << 5;
        const ABSTRACT = 1 << 6;
        const VIRTUAL = 1 << 7;
        const DEPENDENT_NAME = 1 << 8;
        const DEFAULT_LIBRARY = 1 << 9;
        const USED_AS_MUTABLE_REFERENCE = 1 << 10;
        const USED_AS_MUTABLE_POINTER = 1 << 11;
        const CONSTRUCTOR_OR_DESTRUCTOR = 1 << 12;
        const USER_DEFINED = 1 << 13;
        const FUNCTION_SCOPE = 1 << 14;
        const CLASS_SCOPE = 1 << 15;
        const FILE_SCOPE = 1 << 16;
        const GLOBAL_SCOPE = 1 << 17;
    }
}

/// A semantic token. Those of a file do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub span: Span,
    pub ty: TokenType,
    pub modifiers: Modifiers,
}
spanned!(Token { span });

/// Asks about the name at a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TargetsQuery {
    /// What it means.
    Meaning,
    /// The declarations of its type.
    Type,
    /// The class that it names, belongs to, or has for its type.
    Class,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub symbol: Symbol,
    pub usr: String,
    pub declaration: Option<Location>,
    /// `None` if this parse has not seen it.
    pub definition: Option<Location>,
}
spanned!(Target { declaration, definition });

/// Asks for the keywords that belong with the one at a place, such as a loop's `break`s.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JumpsQuery;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RenameQuery {
    /// `None` to ask only whether the symbol can be renamed at all.
    pub new_name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RenameFacts {
    /// With the reason.
    Refused(String),
    Possible {
        name: Span,
        renamed: Renamed,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Renamed {
    Local(LocalRename),
    Shared {
        symbol: Symbol,
        /// The file of its first declaration.
        declared_in: PathBuf,
        /// Whether the file or its headers may have the new name already.
        may_clash: bool,
    },
}

/// The rename of a symbol that no other file can name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalRename {
    /// All that name it, sorted.
    pub places: Vec<Span>,
    /// The one of those that declares it.
    pub declaration: Span,
    pub check: LocalCheck,
    /// For a parameter, its function, whose calls may name it in comments.
    pub function: Option<SymbolId>,
}

/// How much must be parsed to check the rename of a local symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LocalCheck {
    /// Clang knows each place, and nothing there can have the new name.
    None,
    OwnFile,
    /// It is a member of a local class, which a header's template may use.
    WithHeaders,
}

impl Spanned for RenameFacts {
    fn visit_spans(&mut self, visit: &mut impl FnMut(&mut Span)) {
        if let RenameFacts::Possible { name, renamed } = self {
            visit(name);
            if let Renamed::Local(local) = renamed {
                local.places.visit_spans(visit);
                visit(&mut local.declaration);
            }
        }
    }
}
