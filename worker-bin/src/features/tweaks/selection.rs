//! The user's selection, and the nodes of the AST around it.

use super::code;
use crate::clang::{Cursor, Kind, Visit};
use crate::features;
use crate::headers::standard;
use crate::parse::ParsedFile;
use crate::protocol::changes::TweaksQuery;
use crate::protocol::diagnostic::Severity;
use crate::syntax::lexer::word_at;
use crate::text::{Edit, Span};

/// Nothing is offered in code nested more deeply than this.
const DEEPEST: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Node<'u> {
    pub cursor: Cursor<'u>,
    pub kind: Kind,
    pub span: Span,
}

pub struct Selection<'u> {
    pub file: &'u ParsedFile,
    pub text: &'u str,
    pub setting: &'u TweaksQuery,
    /// Without blanks and comments at its ends.
    pub span: Span,
    /// The word at its start. Empty if there is none.
    pub word: Span,
    /// The nodes that cover it, outermost first.
    pub path: Vec<Node<'u>>,
}

impl<'u> Selection<'u> {
    pub fn new(file: &'u ParsedFile, at: Span, setting: &'u TweaksQuery) -> Option<Self> {
        let text = file.text();
        // A focused parse knows nothing true about the rest of the file.
        super::require(file.input.focus.is_none() || file.region.covers(at))?;
        let span =
            code::pieces(text, at).map(|piece| piece.span).reduce(Span::join).unwrap_or(Span::at(at.start));
        let word = word_at(text.as_bytes(), span.start);
        let mut selection = Self { file, text, setting, span, word, path: Vec::new() };
        let on_token = if word.is_empty() { Span::new(span.start, span.start + 1) } else { word };
        let wanted = if span.is_empty() { on_token } else { span };
        // A statement's node may end before its semicolon.
        let wanted = Span::new(
            wanted.start,
            wanted.end - u32::from(wanted.len() > 1 && wanted.of(text).ends_with(';')),
        );
        selection.path = selection.outer_declarations(wanted);
        let mut parent = selection.path.last().map_or_else(|| file.unit.cursor(), |node| node.cursor);
        while let Some(node) = selection.child_covering(parent, wanted) {
            super::require(selection.path.len() < DEEPEST)?;
            selection.path.push(node);
            parent = node.cursor;
        }
        Some(selection)
    }

    /// The namespaces, or the C function, around a span, as far as Clang's own search finds them.
    /// That spares a look at each declaration of a long file.
    fn outer_declarations(&self, wanted: Span) -> Vec<Node<'u>> {
        // A blank belongs to a statement or a declaration, which knows its parent. A name may not.
        let blank = code::before(self.text, wanted.start).rfind([' ', '\t', '\n']);
        let found = blank.and_then(|blank| self.file.cursor_at(blank as u32));
        let inner = found.and_then(|it| if it.is_declaration() { Some(it) } else { it.semantic_parent() });
        let chain: Vec<_> = std::iter::successors(inner, |it| it.lexical_parent()).collect();
        let mut path = Vec::new();
        for &cursor in chain.iter().rev().filter(|it| it.kind() != Kind::TranslationUnit) {
            // In C++ the search may end in an instantiation of the function that is written.
            let is_plain = cursor.kind() == Kind::Namespace
                || cursor.kind() == Kind::FunctionDecl && !self.file.is_cxx();
            let Some(node) = self.node(cursor).filter(|node| is_plain && node.span.covers(wanted)) else {
                break;
            };
            path.push(node);
        }
        path
    }

    /// The smallest one, since the callee of `a[i]` covers the index too.
    fn child_covering(&self, parent: Cursor<'u>, wanted: Span) -> Option<Node<'u>> {
        let mut best: Option<Node> = None;
        parent.walk(|child, _| {
            let is_code = !matches!(
                child.kind(),
                Kind::MacroExpansion | Kind::MacroDefinition | Kind::InclusionDirective
            );
            if is_code
                && let Some(node) = self.node(child).filter(|node| node.span.covers(wanted))
                && best.is_none_or(|best| node.span.len() < best.span.len())
            {
                best = Some(node);
            }
            Visit::Skip
        });
        best
    }

    pub fn node(&self, cursor: Cursor<'u>) -> Option<Node<'u>> {
        Some(Node { cursor, kind: cursor.kind(), span: self.file.span(cursor.extent())? })
    }

    /// The children that are written in this file.
    pub fn children(&self, parent: Node<'u>) -> Vec<Node<'u>> {
        parent.cursor.children().into_iter().filter_map(|child| self.node(child)).collect()
    }

    pub fn innermost(&self, accept: impl Fn(Kind) -> bool) -> Option<Node<'u>> {
        self.path.iter().rfind(|node| accept(node.kind)).copied()
    }

    /// The class whose head, from its keyword to its brace, holds the selection.
    pub fn class_head(&self) -> Option<Node<'u>> {
        let class = self.innermost(Kind::is_record).filter(|class| class.cursor.is_definition())?;
        let is_in_head = !code::has_any(self.text, Span::new(class.span.start, self.span.end), &["{"]);
        (is_in_head
            && self.standard() >= 11
            && is_written(class.cursor)
            && class.span.of(self.text).ends_with('}'))
        .then_some(class)
    }

    /// The edit that adds public members at the end of a class.
    pub fn add_public(&self, class: Node<'u>, members: &str) -> Edit {
        let children = self.children(class);
        let label = children.iter().rfind(|child| child.kind == Kind::CXXAccessSpecifier);
        let is_public = match label {
            Some(label) => label.span.of(self.text).starts_with("public"),
            None => class.kind == Kind::StructDecl || class.cursor.templated_kind() == Kind::StructDecl,
        };
        let label = if is_public { "" } else { "public:\n" };
        self.add_last(class.span, &format!("\n{label}{members}"))
    }

    /// The edit that adds lines before the brace that ends `block`.
    pub fn add_last(&self, block: Span, lines: &str) -> Edit {
        let brace = block.end - 1;
        let end = code::before(self.text, brace).trim_end().len() as u32;
        let is_on_own_line = Span::new(end, brace).of(self.text).contains('\n');
        super::insert(end, format!("\n{lines}{}", if is_on_own_line { "" } else { "\n" }))
    }

    /// The year of the C++ standard in two digits, or 0 for C.
    pub fn standard(&self) -> u8 {
        if self.file.is_cxx() { standard::version(&self.file.input.command) } else { 0 }
    }

    pub fn is_header(&self) -> bool {
        self.file.input.command.is_header || self.file.input.includer.is_some()
    }

    /// Clang drops broken code from the AST, so nothing can be concluded from the AST there.
    pub fn has_error_in(&self, span: Span) -> bool {
        let problems = features::diagnostics::collect(self.file);
        let is_warning = |code: &Option<String>| code.as_ref().is_some_and(|code| code.starts_with("-W"));
        problems
            .iter()
            .any(|it| it.severity == Severity::Error && !is_warning(&it.code) && span.touches(it.span.start))
    }

    /// The operator between the two operands of a built-in binary expression, unless a macro supplies it.
    pub fn operator(&self, binary: Node<'u>) -> Option<&'u str> {
        let [left, right] = self.children(binary)[..] else { return None };
        let mut between = code::pieces(self.text, Span::new(left.span.end, right.span.start));
        between.next().filter(|piece| !piece.is_word() && between.next().is_none()).map(|piece| piece.text)
    }
}

/// Whether a node's first token, or a declaration's name, has nothing to do with a macro.
pub fn is_written(cursor: Cursor<'_>) -> bool {
    let start = if cursor.is_declaration() { cursor.location() } else { cursor.extent().start() };
    start.spelling() == start.place() && start.expansion() == start.place()
}

/// A cursor and all below it, each with its parent. The root stands as its own parent.
pub fn subtree(root: Cursor<'_>) -> Vec<(Cursor<'_>, Cursor<'_>)> {
    let mut found = vec![(root, root)];
    root.walk(|cursor, parent| {
        found.push((cursor, parent));
        Visit::Enter
    });
    found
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

/// Whether a declaration is in a function.
pub fn is_local(declaration: Cursor<'_>) -> bool {
    declaration.scopes().any(|scope| scope.kind().is_function())
}

pub fn is_in_template(declaration: Cursor<'_>) -> bool {
    let is_generic = |it: Cursor| it.kind().is_template() || it.template().is_some();
    is_generic(declaration) || declaration.scopes().any(is_generic)
}
