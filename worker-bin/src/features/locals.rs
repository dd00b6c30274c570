//! Lists what the statements of function bodies declare, so that a focused parse can leave out the others.

use super::ParsedFile;
use crate::clang::{Cursor, Kind, Visit};
use crate::protocol::analysis::Local;
use crate::protocol::text::Span;

pub fn collect(file: &ParsedFile) -> Vec<Local> {
    let mut locals = Vec::new();
    for declaration in file.top_level().into_iter().filter(|cursor| cursor.is_declaration()) {
        in_block(file, declaration, 0, &mut locals);
    }
    locals.retain(|local| file.region.contains(local.span.start));
    locals.sort_by_key(|local| local.span.start);
    locals
}

/// Lambdas are passed over, since their statements are never left out one by one.
fn in_block(file: &ParsedFile, block: Cursor<'_>, end: u32, locals: &mut Vec<Local>) {
    block.walk(|cursor, _| match cursor.kind() {
        Kind::CompoundStmt => {
            let end = file.offset(cursor.extent().end()).unwrap_or(end);
            in_block(file, cursor, end, locals);
            Visit::Skip
        }
        Kind::DeclStmt => {
            let start = cursor.location().expansion().filter(|place| file.is_own(place.file));
            for (declared, start) in cursor.children().into_iter().zip(start.into_iter().cycle()) {
                let name = (declared.kind() == Kind::VarDecl).then(|| declared.spelling());
                locals.push(Local { span: Span::new(start.offset, end.max(start.offset)), name });
            }
            Visit::Skip
        }
        _ if cursor.is_statement() || cursor.is_declaration() && file.overlaps_region(cursor) => Visit::Enter,
        _ => Visit::Skip,
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    #[test]
    fn each_reaches_to_the_end_of_its_block() {
        let fixture = Fixture::new(
            "#define GUARD(x) int guard_##x
            namespace n { struct S { void f(int p) { int a, b; switch (p) { case 1: GUARD(c); } using T = int; } }; }",
        );
        let shown = |local: Local| (local.name, local.span.of(&fixture.main().text).to_owned());
        let whole = "int a, b; switch (p) { case 1: GUARD(c); } using T = int; }";
        let expected = [
            (Some("a"), whole),
            (Some("b"), whole),
            (Some("guard_c"), "GUARD(c); }"),
            (None, "using T = int; }"),
        ];
        assert_eq!(
            collect(&fixture.parse()).into_iter().map(shown).collect::<Vec<_>>(),
            expected.map(|(name, text)| (name.map(String::from), text.to_owned()))
        );
    }
}
