//! Types as they are written. libclang cannot take `typename A<T>::b` apart, so its text is parsed.

use std::rc::Rc;

use crate::clang::{Cursor, Kind, Type, TypeKind, Visit};
use crate::features::types::layers;
use crate::syntax::tree::{Node, Tree};
use crate::text::Span;

/// In tokens. It also bounds how deep a type nests.
const LONGEST_TYPE: usize = 512;

/// References are left out, since they change no member.
#[derive(Clone, Default)]
pub enum Written<'u> {
    #[default]
    Unknown,
    /// A canonical type whose class, if it has one, Clang knows.
    Concrete(Type<'u>),
    Const(Rc<Written<'u>>),
    /// A pointer or an array.
    Pointer(Rc<Written<'u>>),
    Named(Rc<Name<'u>>),
    /// The default of a template parameter, which is on one of these declarations of it.
    Default([Cursor<'u>; 2]),
}

/// `Head<arguments>::member<arguments>::…`
pub struct Name<'u> {
    pub head: Cursor<'u>,
    pub arguments: Vec<Written<'u>>,
    pub members: Vec<(String, Vec<Written<'u>>)>,
}

impl<'u> Written<'u> {
    /// `owner` is the declaration or expression that has the type written in it.
    pub fn of(ty: Type<'u>, owner: Cursor<'u>) -> Self {
        let ty = ty.non_reference();
        let canonical = ty.canonical();
        let target = |ty: Type<'u>| ty.pointee().or(ty.element());
        let is_open = |core: Type| {
            let core = core.element().unwrap_or(core);
            matches!(core.kind(), TypeKind::Unexposed | TypeKind::Auto | TypeKind::Dependent)
        };
        let ty = if layers(canonical).any(is_open) { ty } else { canonical };
        let written = match target(ty) {
            Some(target) => Self::Pointer(Self::of(target, owner).into()),
            None if ty == canonical && !is_open(ty) => Self::Concrete(ty),
            None => Self::parse(&ty.spelling(), owner, ty.declaration()),
        };
        written.const_if(canonical.is_const())
    }

    pub fn default_of(parameter: Cursor<'u>) -> Option<Self> {
        Some(Self::parse(parameter.printed().split_once(" = ")?.1, parameter, None))
    }

    pub fn const_if(self, is_const: bool) -> Self {
        if is_const { Self::Const(self.into()) } else { self }
    }

    fn parse(text: &str, owner: Cursor<'u>, declaration: Option<Cursor<'u>>) -> Self {
        let mut named = named_in(owner);
        named.extend(declaration.map(|it| (it.spelling(), it)));
        let meaning = |word: Span| Some(named.iter().find(|(name, _)| name == word.of(text))?.1);
        let whole = Span::from(0..text.len());
        Parser::new(text.as_bytes(), whole, &meaning).ty(whole)
    }
}

/// The types, templates and namespaces that are named directly in a node.
pub fn named_in(node: Cursor<'_>) -> Vec<(String, Cursor<'_>)> {
    let mut named = Vec::new();
    node.walk(|child, _| {
        if matches!(child.kind(), Kind::TypeRef | Kind::TemplateRef | Kind::NamespaceRef) {
            named.extend(child.referenced().map(|it| (it.spelling(), it)));
        }
        Visit::Skip
    });
    // In a template its own name is also a type, which would ignore the arguments after it.
    named.sort_by_key(|(_, it)| it.kind() != Kind::ClassTemplate);
    named
}

/// One part of a qualified name.
pub struct Part<'u> {
    pub word: Span,
    arguments: Vec<Written<'u>>,
}

pub struct Parser<'a, 'u> {
    text: &'a [u8],
    tree: Tree<'a>,
    meaning: &'a dyn Fn(Span) -> Option<Cursor<'u>>,
}

impl<'a, 'u> Parser<'a, 'u> {
    pub fn new(text: &'a [u8], span: Span, meaning: &'a dyn Fn(Span) -> Option<Cursor<'u>>) -> Self {
        let tree = Tree::of_statement(Span::new(0, span.end).of_bytes(text), span.start, LONGEST_TYPE);
        Self { text, tree, meaning }
    }

    /// The parts of the qualified name that the text starts with.
    pub fn parts(&self) -> Vec<Part<'u>> {
        let first = self.tree.nodes().find(|it| !it.is("template"));
        first.map(|first| self.parts_from(first)).unwrap_or_default()
    }

    /// Empty if the last part is no word, as in `A::~A`.
    fn parts_from(&self, first: Node) -> Vec<Part<'u>> {
        let after = first.qualified_name().last().and_then(|last| last.name_end().next());
        if after.is_some_and(|it| it.is("::")) {
            return Vec::new();
        }
        let part = |name: Node| {
            let arguments = name.next().filter(|it| it.is("<")).and_then(Node::items).unwrap_or_default();
            Part { word: name.span(), arguments: arguments.into_iter().map(|it| self.ty(it)).collect() }
        };
        first.qualified_name().map(part).collect()
    }

    /// The type that the parts of a qualified name make.
    pub fn join(&self, parts: Vec<Part<'u>>) -> Written<'u> {
        let is_namespace = |part: &Part<'u>| match (self.meaning)(part.word) {
            Some(it) => matches!(it.kind(), Kind::Namespace | Kind::NamespaceAlias),
            None => part.arguments.is_empty(),
        };
        let mut parts = parts.into_iter().skip_while(is_namespace);
        let first = parts.next().and_then(|first| Some(((self.meaning)(first.word)?, first.arguments)));
        let Some((head, arguments)) = first else { return Written::Unknown };
        let member =
            |it: Part<'u>| (String::from_utf8_lossy(it.word.of_bytes(self.text)).into(), it.arguments);
        Written::Named(Name { head, arguments, members: parts.map(member).collect() }.into())
    }

    fn ty(&self, span: Span) -> Written<'u> {
        let from_start = self.tree.first_from(span.start).into_iter().flat_map(Node::onwards);
        let nodes = from_start.take_while(|it| it.span().end <= span.end);
        let is_specifier =
            |it: &Node| it.is_any(&["const", "volatile", "typename", "struct", "class", "union", "enum"]);
        let Some(first) = nodes.clone().find(|it| !is_specifier(it)) else { return Written::Unknown };
        let is_const = nodes.clone().take_while(is_specifier).any(|it| it.is("const"));
        let named = self.join(self.parts_from(first)).const_if(is_const);
        let last = first.qualified_name().last().map_or(first, Node::name_end);
        nodes.skip_while(|it| *it != last).skip(1).fold(named, |written, node| match node.text() {
            "const" => written.const_if(true),
            "*" => Written::Pointer(written.into()),
            "&" | "&&" | "volatile" => written,
            _ => Written::Unknown,
        })
    }
}
