//! The fields and indices that the values in braces initialize.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::Collector;
use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::features::names::symbols::{base_classes, written_class};
use crate::protocol::reading::HintKind;
use crate::text::Span;

/// How many levels of braces may be left out.
const ELISION_LIMIT: usize = 16;

/// A longer list is data, which nobody reads by its indices.
const LONGEST_LIST: usize = 5000;

type Values<'u> = Peekable<IntoIter<(Cursor<'u>, Option<Span>)>>;

impl<'u> Collector<'u> {
    pub(super) fn designators(&mut self, list: Cursor<'u>) -> Option<()> {
        let (text, mut previous) = (self.file.text(), self.written(list.extent().start())?);
        let ty = list.ty()?.canonical();
        let mut values = Vec::new();
        for value in Some(list.children()).filter(|all| all.len() <= LONGEST_LIST)? {
            // Values from one macro all have its place.
            let span = self.file.span(value.extent()).filter(|span| previous < span.start);
            previous = span.map_or(previous, |span| span.start);
            // What follows a designator that is written is plain enough.
            if value.kind() == Kind::UnexposedExpr
                && span.is_some_and(|span| span.of(text).starts_with(['.', '[']))
            {
                break;
            }
            values.push((value, span));
        }
        match values[..] {
            [(_, Some(only))] if only.of(text) == "0" && !self.file.is_cxx() => return None,
            // One value of the aggregate's own type is a copy, and initializes no single field.
            [(only, _)] if is_of_type(only, ty) => return None,
            _ => {}
        }
        self.fill(ty, "", &mut values.into_iter().peekable(), 0)
    }

    /// Gives values to the parts of an aggregate, until either runs out.
    fn fill(&mut self, ty: Type<'u>, prefix: &str, values: &mut Values<'u>, depth: usize) -> Option<()> {
        if let Some(element) = ty.element() {
            for index in 0..ty.array_length().unwrap_or(u64::MAX) {
                self.give(element, &format!("{prefix}[{index}]"), None, values, depth)?;
            }
            return Some(());
        }
        let record = ty.declaration().filter(|_| ty.kind() == TypeKind::Record)?;
        for base in base_classes(record) {
            // A base has no designator.
            let base = base.ty()?;
            if values
                .next_if(|&(value, _)| value.kind() == Kind::InitListExpr || is_of_type(value, base))
                .is_none()
            {
                self.fill(base, prefix, values, depth + 1)?;
            }
        }
        let fields = ty.fields();
        let count = if record.kind() == Kind::UnionDecl { 1 } else { fields.len() };
        for field in
            fields.iter().take(count).filter(|it| it.bit_width().is_none() || !it.spelling().is_empty())
        {
            let name = field.spelling();
            let is_unnamed = name.is_empty() || name.contains('(');
            // The only field of a wrapper such as `std::array` is a detail of the library, and is not shown.
            let is_hidden = is_unnamed || (fields.len() == 1 && name.starts_with('_'));
            let designator = if is_unnamed { String::new() } else { format!("{prefix}.{name}") };
            self.give(field.ty()?, &designator, is_hidden.then_some(prefix), values, depth)?;
        }
        Some(())
    }

    /// Gives one part the next value, or as many as it takes if its own braces are left out.
    fn give(
        &mut self,
        ty: Type<'u>,
        designator: &str,
        as_prefix: Option<&str>,
        values: &mut Values<'u>,
        depth: usize,
    ) -> Option<()> {
        let (ty, &(value, span)) = (ty.canonical(), values.peek()?);
        let is_whole = value.kind() == Kind::InitListExpr
            || is_of_type(value, ty)
            || (value.kind() == Kind::StringLiteral
                && ty.element().is_some_and(|it| {
                    it.size() <= Some(4) && it.element().is_none() && it.kind() != TypeKind::Record
                }));
        if !is_whole && is_aggregate(ty) {
            let left = values.len();
            self.fill(
                ty,
                as_prefix.unwrap_or(designator),
                values,
                Some(depth + 1).filter(|&it| it < ELISION_LIMIT)?,
            )?;
            return (values.len() < left).then_some(());
        }
        values.next();
        if let Some(span) =
            span.filter(|span| !designator.is_empty() && !self.is_labelled(span.start, designator))
        {
            self.add(span, HintKind::Designator, designator.into());
        }
        Some(())
    }
}

fn is_of_type(value: Cursor<'_>, ty: Type<'_>) -> bool {
    value.ty().is_some_and(|own| own.canonical().unqualified() == ty.canonical().unqualified())
}

fn is_aggregate(ty: Type<'_>) -> bool {
    let is_constructor =
        |it: Cursor| it.kind() == Kind::Constructor || it.templated_kind() == Kind::Constructor;
    let class = ty.declaration().filter(|_| ty.kind() == TypeKind::Record).and_then(written_class);
    ty.element().is_some() || class.is_some_and(|class| class.find_child(is_constructor).is_none())
}
