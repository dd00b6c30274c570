//! The types behind `auto` and `decltype`, which have no cursors of their own.

use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::features::types;
use crate::parse::ParsedFile;
use crate::syntax::lexer::{Lexer, word_at};
use crate::text::Span;

/// The type that the `auto` or `decltype` at `offset` stands for.
pub fn deduced_type(file: &ParsedFile, offset: u32) -> Option<Type<'_>> {
    let text = file.text().as_bytes();
    let word = word_at(text, offset);
    if !matches!(word.of_bytes(text), b"auto" | b"decltype") {
        return None;
    }
    let cursor = file.cursor_at(word.start)?;
    let declaration =
        if cursor.is_declaration() { cursor } else { cursor.find_child(Cursor::is_declaration)? };
    keyword_of(declaration, text).filter(|&(span, _)| span == word).map(|(_, ty)| ty)
}

/// The keyword that gives a declaration in `text` its type, and the type that it stands for.
pub fn keyword_of<'u>(declaration: Cursor<'u>, text: &[u8]) -> Option<(Span, Type<'u>)> {
    let kind = declaration.kind();
    let written = match kind {
        Kind::VarDecl | Kind::FieldDecl | Kind::ParmDecl | Kind::UnexposedDecl => declaration.ty(),
        Kind::TypedefDecl | Kind::TypeAliasDecl => declaration.aliased_type(),
        _ => declaration.result_type().filter(|_| kind.is_function()),
    };
    let ty = types::specified(written?)?;
    if !matches!(ty.kind(), TypeKind::Auto | TypeKind::Unexposed) {
        return None;
    }
    let (_, extent) = declaration.extent().place()?;
    let name = declaration.location().place()?.offset;
    let head = if kind == Kind::TypeAliasDecl { extent } else { Span::new(extent.start, name) };
    // One among template arguments is only a part of the type.
    let mut words =
        Lexer::within(text, head).code().map(|token| token.span).take_while(|it| it.of_bytes(text) != b"<");
    words.find(|word| matches!(word.of_bytes(text), b"auto" | b"decltype")).map(|word| (word, ty))
}
