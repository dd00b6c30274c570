//! Which specialisation of a class template a name with arguments chooses.

use crate::clang::{Cursor, Kind, Visit};
use crate::parse::ParsedFile;
use crate::text::Span;

/// The `vector<int>` that the `vector` at `span` is the name of. libclang gives only the template there, so it is
/// picked out of the type of the node around it, by counting the template's names in that node.
pub fn specialisation<'u>(
    file: &'u ParsedFile,
    template: Cursor<'u>,
    span: Span,
    path: &[(Cursor<'u>, Span)],
) -> Option<Cursor<'u>> {
    let is_it = |cursor: Option<Cursor<'u>>| cursor.is_some_and(|it| it.canonical() == template.canonical());
    let &(node, _) = path.iter().rfind(|(node, _)| node.kind() != Kind::TemplateRef)?;
    let mut earlier = 0;
    node.walk(|child, _| {
        let is_before = file.offset(child.location()).is_some_and(|offset| offset < span.start);
        earlier += usize::from(is_before && child.kind() == Kind::TemplateRef && is_it(child.referenced()));
        Visit::Skip
    });
    let qualifier = node.referenced().and_then(Cursor::semantic_parent).and_then(Cursor::ty);
    let own = match node.kind() {
        Kind::TypedefDecl | Kind::TypeAliasDecl => node.aliased_type(),
        kind if kind.is_function() => node.result_type(),
        _ => node.ty(),
    };
    let mut pending: Vec<_> = [qualifier, own].into_iter().flatten().collect();
    let classes = std::iter::from_fn(|| {
        let ty = pending.pop()?;
        let mut class = ty.declaration();
        if let Some(alias) = class.filter(|it| matches!(it.kind(), Kind::TypedefDecl | Kind::TypeAliasDecl)) {
            class = alias.semantic_parent();
        }
        let written = if class == ty.declaration() { Some(ty) } else { class.and_then(Cursor::ty) };
        let arguments = written.into_iter().flat_map(|ty| {
            (0..ty.template_argument_count().unwrap_or(0))
                .filter_map(move |index| ty.template_argument(index))
        });
        let parts: Vec<_> = ty
            .pointee()
            .or(ty.element())
            .or(ty.result())
            .into_iter()
            .chain(ty.parameters())
            .chain(arguments)
            .collect();
        pending.extend(parts.into_iter().rev());
        Some(class)
    });
    const TYPE_LIMIT: usize = 200;
    classes
        .take(TYPE_LIMIT)
        .flatten()
        .filter(|class| !class.kind().is_template() && is_it(primary(*class)))
        .nth(earlier)
}

/// The class template that a specialisation is of, also through a partial one.
fn primary(class: Cursor<'_>) -> Option<Cursor<'_>> {
    let pattern = class.template()?;
    if pattern.kind() == Kind::ClassTemplatePartialSpecialization {
        pattern.template()
    } else {
        Some(pattern)
    }
}
