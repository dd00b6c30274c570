//! Small questions to the AST, and a copy of a part of it that can be climbed.

use super::code;
use crate::clang::{Cursor, Kind, Type, TypeKind, Visit};
use crate::parse::ParsedFile;
use crate::syntax::lexer::word_at;
use crate::syntax::tree::Tree;
use crate::text::Span;

/// A cursor and all below it. libclang gives no parent of a statement or an expression, so this keeps them.
pub struct Subtree<'u>(Vec<Entry<'u>>);

struct Entry<'u> {
    cursor: Cursor<'u>,
    kind: Kind,
    parent: usize,
    /// The index after its last descendant.
    end: usize,
}

impl<'u> Subtree<'u> {
    pub fn of(root: Cursor<'u>) -> Self {
        let mut entries = vec![Entry { cursor: root, kind: root.kind(), parent: 0, end: 1 }];
        root.walk(|cursor, above| {
            let is_above = |entry: &Entry| entry.kind == above.kind() && entry.cursor.key() == above.key();
            let mut parent = entries.len() - 1;
            while parent > 0 && !is_above(&entries[parent]) {
                parent = entries[parent].parent;
            }
            entries.push(Entry { cursor, kind: cursor.kind(), parent, end: entries.len() + 1 });
            Visit::Enter
        });
        for index in (1..entries.len()).rev() {
            let Entry { parent, end, .. } = entries[index];
            entries[parent].end = entries[parent].end.max(end);
        }
        Self(entries)
    }

    pub fn root(&self) -> SubNode<'_, 'u> {
        SubNode { tree: self, index: 0 }
    }

    /// Parents come before their children.
    pub fn nodes(&self) -> impl Iterator<Item = SubNode<'_, 'u>> + Clone {
        self.root().descendants()
    }
}

/// A cursor in its [`Subtree`].
#[derive(Clone, Copy)]
pub struct SubNode<'t, 'u> {
    tree: &'t Subtree<'u>,
    index: usize,
}

impl<'t, 'u> SubNode<'t, 'u> {
    fn entry(self) -> &'t Entry<'u> {
        &self.tree.0[self.index]
    }

    pub fn cursor(self) -> Cursor<'u> {
        self.entry().cursor
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    /// Its canonical type.
    pub fn ty(self) -> Option<Type<'u>> {
        self.cursor().ty().map(Type::canonical)
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| Self { index: self.entry().parent, ..self })
    }

    /// Innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(self.parent(), |it| it.parent())
    }

    /// Itself and all below it.
    pub fn descendants(self) -> impl Iterator<Item = Self> + Clone {
        (self.index..self.entry().end).map(move |index| Self { index, ..self })
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let child = move |index: usize| (index < self.entry().end).then_some(Self { index, ..self });
        std::iter::successors(child(self.index + 1), move |it| child(it.entry().end))
    }

    pub fn is_first_child(self) -> bool {
        self.index == self.entry().parent + 1
    }

    /// What is inside its parentheses and implicit conversions.
    pub fn stripped(self) -> Self {
        let is_wrapper =
            matches!(self.kind(), Kind::UnexposedExpr | Kind::ParenExpr) || is_elided_copy(self.cursor());
        let mut children = self.children();
        match (children.next(), children.next()) {
            (Some(only), None) if is_wrapper => only.stripped(),
            _ => self,
        }
    }
}

impl PartialEq for SubNode<'_, '_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

/// What is inside an expression's parentheses and implicit conversions.
pub fn stripped(mut cursor: Cursor<'_>) -> Cursor<'_> {
    while let (Kind::UnexposedExpr | Kind::ParenExpr, [inner]) = (cursor.kind(), &cursor.children()[..]) {
        cursor = *inner;
    }
    cursor
}

/// Whether a node's first token, or a declaration's name, has nothing to do with a macro.
pub fn is_written(cursor: Cursor<'_>) -> bool {
    let start = if cursor.is_declaration() { cursor.location() } else { cursor.extent().start() };
    start.spelling() == start.place() && start.expansion() == start.place()
}

/// The same, but the token may be in a macro's argument.
pub fn is_spelled(cursor: Cursor<'_>) -> bool {
    let start = if cursor.is_declaration() { cursor.location() } else { cursor.extent().start() };
    start.spelling() == start.place()
}

/// The declarations that an expression or a reference names.
pub fn targets(cursor: Cursor<'_>) -> Vec<Cursor<'_>> {
    let is_use = cursor.is_reference()
        || matches!(cursor.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr | Kind::CallExpr);
    match is_use.then(|| cursor.referenced()).flatten() {
        Some(set) if set.kind() == Kind::OverloadedDeclRef => set.overloads().collect(),
        target => target.into_iter().filter(|target| target.is_declaration()).collect(),
    }
}

/// The function that a call calls, unless that is through a pointer or depends on a template's argument.
pub fn callee(call: Cursor<'_>) -> Option<Cursor<'_>> {
    call.referenced().filter(|it| it.kind().is_function())
}

/// `None` also if the parse has skipped it, as it does in the preamble.
pub fn body(function: Cursor<'_>) -> Option<Cursor<'_>> {
    function.definition()?.find_child(|it| matches!(it.kind(), Kind::CompoundStmt | Kind::CXXTryStmt))
}

/// A variable, a parameter or a structured binding.
pub fn is_variable(declaration: Cursor<'_>) -> bool {
    matches!(declaration.kind(), Kind::VarDecl | Kind::ParmDecl | Kind::UnexposedDecl)
}

/// Whether a declaration is in a function.
pub fn is_local(declaration: Cursor<'_>) -> bool {
    declaration.scopes().any(|scope| scope.kind().is_function())
}

/// Whether it is a template or a part of one, as opposed to an instantiation or an explicit specialisation.
pub fn is_templated(declaration: Cursor<'_>) -> bool {
    declaration.kind().is_template() || declaration.scopes().any(|scope| scope.kind().is_template())
}

pub fn is_cast(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        CStyleCastExpr
            | CXXFunctionalCastExpr
            | CXXStaticCastExpr
            | CXXDynamicCastExpr
            | CXXReinterpretCastExpr
            | CXXConstCastExpr
    )
}

pub fn is_label(kind: Kind) -> bool {
    matches!(kind, Kind::CaseStmt | Kind::DefaultStmt | Kind::LabelStmt)
}

pub fn is_loop(kind: Kind) -> bool {
    matches!(kind, Kind::ForStmt | Kind::WhileStmt | Kind::DoStmt | Kind::CXXForRangeStmt)
}

/// The sign of a built-in unary or binary expression. Any postfix one gives `++`. Empty if it cannot be told.
pub fn operator<'u>(file: &'u ParsedFile, expression: Cursor<'u>) -> String {
    let sign = expression.spelling();
    if !sign.is_empty() {
        return sign;
    }
    // Only newer versions of libclang tell the sign, and only of a binary operator.
    let start = expression.extent().start();
    let place = match expression.children()[..] {
        [operand] if operand.extent().start() == start => return "++".to_owned(),
        [_] => start.spelling(),
        [left, _] => left.extent().end().place(),
        _ => None,
    };
    let token = place.and_then(|place| code::token_at(file.contents(place.file), place.offset));
    token.unwrap_or_default().to_owned()
}

/// The text of the file that a cursor is in, and its span there.
pub fn text_and_span<'u>(file: &'u ParsedFile, cursor: Cursor<'u>) -> Option<(&'u str, Span)> {
    let (source, span) = cursor.extent().place()?;
    Some((str::from_utf8(file.contents(source)).ok()?, span))
}

/// `constexpr ` or `consteval `, if a function is declared so, even by a macro.
pub fn constant_specifier(function: Cursor<'_>) -> Option<&'static str> {
    let printed = function.printed();
    ["consteval ", "constexpr "].into_iter().find(|word| printed.contains(word))
}

/// Also those of a function template.
pub fn parameters(function: Cursor<'_>) -> Vec<Cursor<'_>> {
    if function.kind() != Kind::FunctionTemplate {
        return function.arguments().collect();
    }
    function.children().into_iter().filter(|it| it.kind() == Kind::ParmDecl).collect()
}

/// The statement after any labels.
pub fn unlabelled(mut statement: Cursor<'_>) -> Cursor<'_> {
    while let Some(inner) = is_label(statement.kind()).then(|| statement.children().pop()).flatten() {
        statement = inner;
    }
    statement
}

/// A node's span in this file. In a macro's argument, libclang ends a node before any macro that it ends with.
pub fn span(file: &ParsedFile, cursor: Cursor<'_>) -> Option<Span> {
    let (extent, text) = (cursor.extent(), file.text().as_bytes());
    let span = file.span(extent)?;
    let next_word = word_at(text, span.end);
    if next_word.end == span.end || extent.end().spelling() == extent.end().place() {
        return Some(span);
    }
    let arguments =
        (code::token_at(text, next_word.end) == Some("(")).then(|| Tree::of_bracket(text, next_word.end));
    Some(span.join(arguments.as_ref().and_then(Tree::last).map_or(next_word, |close| close.span())))
}

/// Whether it is a copy of a temporary that the compiler leaves out. Before C++17 it has a node, but no callee.
pub fn is_elided_copy(cursor: Cursor<'_>) -> bool {
    let class = |it: Cursor| {
        it.ty()
            .map(|ty| ty.canonical().unqualified())
            .filter(|ty| ty.kind() == TypeKind::Record)
            .map(|ty| ty.spelling())
    };
    cursor.kind() == Kind::CallExpr
        && cursor.referenced().is_none()
        && matches!(cursor.children()[..], [source] if class(cursor).is_some() && class(source) == class(cursor))
}
