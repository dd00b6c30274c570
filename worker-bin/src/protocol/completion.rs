//! Completion and signature help.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompleteJob {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Candidates {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SignatureJob {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signatures {}
