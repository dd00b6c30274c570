//! Indexing a project's units over shared layers of headers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LayerJob {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layer {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexJob {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexedUnit {}
