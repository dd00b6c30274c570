//! Sizes, offsets and padding.

use crate::clang::{Cursor, Kind, Type, Unit};
use crate::features::types;
use crate::protocol::reading::Layout;

/// Of a field or a complete record, outside templates.
pub(super) fn of(unit: &Unit, cursor: Cursor<'_>) -> Option<Layout> {
    let is_field = cursor.kind() == Kind::FieldDecl;
    let record = if is_field { cursor.semantic_parent()? } else { cursor.definition()? };
    if !matches!(record.kind(), Kind::StructDecl | Kind::ClassDecl | Kind::UnionDecl)
        || record.is_invalid_declaration()
    {
        return None;
    }
    let whole = of_type(record.ty().filter(|&ty| types::is_known(ty))?)?;
    let is_union = record.kind() == Kind::UnionDecl;
    let fields = record.ty()?.fields();
    // Each offset costs libclang a pass over all of the fields.
    const FIELD_LIMIT: usize = 300;
    let stored = |ty: Type| match ty.canonical().is_reference() {
        true => unit.pointer_bits().map(|size| Layout { size, alignment: size, ..Layout::default() }),
        false => of_type(ty),
    };
    let of_field = |index: usize| {
        let field = *fields.get(index)?;
        let (offset, mut layout) = (field.field_offset_in_bits()?, stored(field.ty()?)?);
        layout.size = field.bit_width().map_or(layout.size, u64::from);
        let next = fields.get(index + 1).filter(|_| !is_union).and_then(|next| next.field_offset_in_bits());
        let padding = next.unwrap_or(whole.size).saturating_sub(offset + layout.size);
        Some(Layout { offset: Some(offset), padding, ..layout })
    };
    if is_field {
        return of_field(fields.iter().position(|&field| field == cursor)?);
    }
    let counted = if is_union || fields.len() > FIELD_LIMIT { 0 } else { fields.len() };
    Some(Layout { padding: (0..counted).filter_map(of_field).map(|field| field.padding).sum(), ..whole })
}

/// `None` for a reference, for which libclang gives the size of the target.
pub(super) fn of_type(ty: Type<'_>) -> Option<Layout> {
    if ty.canonical().is_reference() {
        return None;
    }
    Some(Layout {
        offset: None,
        size: ty.size()?.checked_mul(8)?,
        padding: 0,
        alignment: ty.alignment()? * 8,
    })
}
