//! The syntax tree, for viewers, in clangd's words as far as libclang tells its nodes apart.

use crate::clang::{Cursor, Kind};
use crate::features::{selection, types};
use crate::parse::ParsedFile;
use crate::protocol::reading::{AstNode, AstQuery};
use crate::syntax::lexer::Lexer;
use crate::text::Span;

/// Deeper nodes are left out, since JSON parsers limit nesting.
const DEPTH_LIMIT: usize = 60;
/// So are those past this many.
const NODE_LIMIT: usize = 200_000;

pub fn query(file: &ParsedFile, at: Span, query: &AstQuery) -> Option<AstNode> {
    let mut room = NODE_LIMIT;
    if query.is_whole_file {
        let children = nodes(file, selection::declarations(file), 1, &mut room);
        let (role, kind) = ("declaration".into(), "TranslationUnit".into());
        return Some(AstNode {
            role,
            kind,
            arcana: "TranslationUnitDecl".into(),
            children,
            ..AstNode::default()
        });
    }
    let (cursor, _) = selection::near_ancestors(file, file.cursor_at(at.start)?, at).pop()?;
    nodes(file, vec![cursor], 0, &mut room).pop()
}

fn nodes<'u>(file: &'u ParsedFile, cursors: Vec<Cursor<'u>>, depth: usize, room: &mut usize) -> Vec<AstNode> {
    let node = |cursor: Cursor<'u>| {
        *room = room.checked_sub(1)?;
        let inside = if depth < DEPTH_LIMIT { cursor.children() } else { Vec::new() };
        let span = file.span(cursor.extent());
        let class = class_of(file, cursor, span, &inside);
        let detail = detail_of(file, cursor, span, &inside)
            .unwrap_or_else(|| types::without_places(&cursor.spelling()));
        let ty = cursor.ty().map(|ty| format!("'{}'", types::spelled(ty))).unwrap_or_default();
        let arcana = [&class, &detail, &ty]
            .into_iter()
            .filter(|it| !it.is_empty())
            .cloned()
            .collect::<Vec<_>>()
            .join(" ");
        let kind =
            ["Decl", "Expr", "Stmt", "Type", "Attr"].iter().find_map(|suffix| class.strip_suffix(suffix));
        let (role, kind) = (role_of(cursor).into(), kind.unwrap_or(&class).into());
        Some(AstNode { span, role, kind, detail, arcana, children: nodes(file, inside, depth + 1, room) })
    };
    cursors.into_iter().map_while(node).collect()
}

fn role_of(cursor: Cursor<'_>) -> &'static str {
    match cursor.kind() {
        Kind::TypeRef => "type",
        Kind::TemplateRef => "template name",
        Kind::NamespaceRef => "specifier",
        Kind::CXXBaseSpecifier => "base",
        Kind::MemberRef => "constructor initializer",
        _ if cursor.is_declaration() => "declaration",
        _ if cursor.is_expression() || cursor.is_reference() => "expression",
        _ if cursor.is_statement() => "statement",
        _ => "attribute",
    }
}

/// Clang's name for the node's class.
fn class_of(file: &ParsedFile, cursor: Cursor<'_>, span: Option<Span>, inside: &[Cursor<'_>]) -> String {
    let referenced = || cursor.referenced().map(Cursor::kind);
    let renamed = match cursor.kind() {
        Kind::StructDecl | Kind::ClassDecl | Kind::UnionDecl if file.is_cxx() => "CXXRecordDecl",
        Kind::StructDecl | Kind::UnionDecl => "RecordDecl",
        Kind::ParmDecl => "ParmVarDecl",
        Kind::Constructor => "CXXConstructorDecl",
        Kind::Destructor => "CXXDestructorDecl",
        Kind::CXXAccessSpecifier => "AccessSpecDecl",
        Kind::TemplateTypeParameter => "TemplateTypeParmDecl",
        Kind::NonTypeTemplateParameter => "NonTypeTemplateParmDecl",
        Kind::TemplateTemplateParameter => "TemplateTemplateParmDecl",
        Kind::UsingDeclaration => "UsingDecl",
        Kind::MemberRefExpr => "MemberExpr",
        Kind::UnaryExpr => "UnaryExprOrTypeTraitExpr",
        Kind::NamespaceRef => "Namespace",
        Kind::TemplateRef => "Template",
        Kind::MemberRef => "MemberInitializer",
        Kind::CXXBaseSpecifier => "CXXBaseSpecifier",
        Kind::CXXOverrideAttr => "OverrideAttr",
        Kind::CXXFinalAttr => "FinalAttr",
        Kind::TypeRef => match referenced() {
            Some(Kind::EnumDecl) => "EnumType",
            Some(Kind::TypedefDecl | Kind::TypeAliasDecl) => "TypedefType",
            Some(Kind::TemplateTypeParameter) => "TemplateTypeParmType",
            _ => "RecordType",
        },
        Kind::CallExpr => match referenced() {
            Some(Kind::Constructor) => "CXXConstructExpr",
            _ if inside.first().is_some_and(|it| it.kind() == Kind::MemberRefExpr) => "CXXMemberCallExpr",
            _ if cursor.spelling().starts_with("operator") => "CXXOperatorCallExpr",
            _ => "CallExpr",
        },
        Kind::UnexposedExpr if matches!(inside, [only] if file.span(only.extent()) == span) => {
            "ImplicitCastExpr"
        }
        _ => return cursor.kind_name(),
    };
    renamed.into()
}

/// The literal or operator, for the nodes that have no name.
fn detail_of(
    file: &ParsedFile,
    cursor: Cursor<'_>,
    span: Option<Span>,
    inside: &[Cursor<'_>],
) -> Option<String> {
    let first_token = |within: Span| Lexer::within(file.text().as_bytes(), within).code().next();
    let written = match cursor.kind() {
        Kind::IntegerLiteral | Kind::FloatingLiteral | Kind::CharacterLiteral | Kind::CXXBoolLiteralExpr => {
            span?
        }
        Kind::BinaryOperator | Kind::CompoundAssignOperator => {
            let between = Span::new(
                file.span(inside.first()?.extent())?.end,
                file.span(inside.get(1)?.extent())?.start,
            );
            return Some(
                Lexer::within(file.text().as_bytes(), between)
                    .code()
                    .map(|it| it.span.of(file.text()))
                    .collect(),
            );
        }
        Kind::UnaryOperator => {
            let (span, operand) = (span?, file.span(inside.first()?.extent())?);
            first_token(if span.start < operand.start { span } else { Span::new(operand.end, span.end) })?
                .span
        }
        Kind::UnexposedExpr => return Some(String::new()),
        _ => return None,
    };
    Some(written.of(file.text()).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    fn outline(node: &AstNode) -> String {
        let inside: Vec<_> = node.children.iter().map(outline).collect();
        format!("({} {} {}{})", node.role, node.kind, node.detail, inside.concat())
    }

    #[test]
    fn a_range_gives_the_node_around_it() {
        let fixture = Fixture::new("int f(int a) { return «a >> -1»; }");
        let (file, at) = (fixture.parse(), fixture.main().at());
        let node = query(&file, at, &AstQuery { is_whole_file: false }).unwrap();
        assert_eq!(
            outline(&node),
            "(expression BinaryOperator >>(expression ImplicitCast (expression DeclRef a))\
             (expression UnaryOperator -(expression IntegerLiteral 1)))"
        );
        assert_eq!((node.span, node.arcana.as_str()), (Some(at), "BinaryOperator >> 'int'"));
        let root = query(&file, at, &AstQuery { is_whole_file: true }).unwrap();
        assert!(
            outline(&root)
                .starts_with("(declaration TranslationUnit (declaration Function f(declaration ParmVar a)")
        );
    }
}
