//! Types as they are written. libclang cannot take `typename A<T>::b` apart, so its text is parsed.

use std::iter::Peekable;
use std::rc::Rc;

use crate::clang::{Cursor, Kind, Type, TypeKind, Visit};
use crate::features::types::layers;
use crate::protocol::text::Span;
use crate::syntax::lexer::{Lexer, is_word_byte};

/// In tokens. It also bounds how deep a type nests.
pub const LONGEST_TYPE: usize = 512;

/// References are left out, since they change no member.
#[derive(Clone, Default)]
pub enum Written<'u> {
    #[default]
    Unknown,
    /// A canonical type whose class, if it has one, Clang knows.
    Concrete(Type<'u>),
    Const(Rc<Written<'u>>),
    /// Or an array.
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
        Parser::new(text.as_bytes(), Span::from(0..text.len()), &meaning).ty()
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
    tokens: Peekable<std::vec::IntoIter<Span>>,
    meaning: &'a dyn Fn(Span) -> Option<Cursor<'u>>,
}

impl<'a, 'u> Parser<'a, 'u> {
    pub fn new(text: &'a [u8], span: Span, meaning: &'a dyn Fn(Span) -> Option<Cursor<'u>>) -> Self {
        let tokens: Vec<_> = Lexer::within(text, span).code().take(LONGEST_TYPE).map(|it| it.span).collect();
        Self { text, tokens: tokens.into_iter().peekable(), meaning }
    }

    /// The parts of the qualified name that comes next.
    pub fn parts(&mut self) -> Vec<Part<'u>> {
        let (text, mut parts) = (self.text, Vec::new());
        self.eat(&["::"]);
        loop {
            self.eat(&["template"]);
            let is_word = |token: &Span| token.of_bytes(text).iter().all(|&byte| is_word_byte(byte));
            let Some(word) = self.tokens.next_if(is_word) else { return Vec::new() };
            parts.push(Part { word, arguments: self.arguments() });
            if !self.eat(&["::"]) {
                return parts;
            }
        }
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

    /// Reads up to the `,` or `>` after a template argument, or to the end.
    fn ty(&mut self) -> Written<'u> {
        let mut is_const = false;
        while self.peek() == b"const"
            || self.eat(&["typename", "struct", "class", "union", "enum", "volatile"])
        {
            is_const |= self.eat(&["const"]);
        }
        let parts = self.parts();
        let (mut written, mut depth) = (self.join(parts).const_if(is_const), 0u32);
        loop {
            match self.peek() {
                b"" => return written,
                b"," | b">" if depth == 0 => return written,
                b"const" => written = written.const_if(true),
                b"*" => written = Written::Pointer(written.into()),
                b"&" | b"&&" | b"volatile" => {}
                other => {
                    depth += u32::from(matches!(other, b"(" | b"[" | b"{"));
                    depth = depth.saturating_sub(matches!(other, b")" | b"]" | b"}").into());
                    written = Written::Unknown;
                    if depth == 0 && other == b"<" {
                        self.arguments();
                        continue;
                    }
                }
            }
            self.tokens.next();
        }
    }

    fn arguments(&mut self) -> Vec<Written<'u>> {
        let mut arguments = Vec::new();
        if self.eat(&["<"]) {
            while !self.eat(&[">"]) && self.tokens.peek().is_some() {
                arguments.push(self.ty());
                self.eat(&[","]);
            }
        }
        arguments
    }

    fn peek(&mut self) -> &'a [u8] {
        self.tokens.peek().map_or(b"", |token| token.of_bytes(self.text))
    }

    fn eat(&mut self, any: &[&str]) -> bool {
        let text = self.text;
        self.tokens.next_if(|token| any.iter().any(|it| it.as_bytes() == token.of_bytes(text))).is_some()
    }
}
