//! Changing code: formatting, clang-tidy, include care and refactorings.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FormatJob {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Formatted {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TidyJob {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TidyReport {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IncludePolicy {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IncludeSurvey {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TweaksQuery {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TweakOffer {
    pub span: super::text::Span,
}
super::text::spanned!(TweakOffer { span });

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TweakQuery {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TweakEdits {
    pub span: super::text::Span,
}
super::text::spanned!(TweakEdits { span });
