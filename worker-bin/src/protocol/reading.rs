//! What a reader asks about a file: hover, hints, the outline and its syntax.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    pub span: super::text::Span,
}
super::text::spanned!(Hint { span });

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutlineItem {
    pub span: super::text::Span,
}
super::text::spanned!(OutlineItem { span });

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HoverQuery {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hover {
    pub span: super::text::Span,
}
super::text::spanned!(Hover { span });

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SelectionQuery {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AstQuery {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AstNode {
    pub span: super::text::Span,
}
super::text::spanned!(AstNode { span });
