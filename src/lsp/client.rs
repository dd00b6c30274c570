//! What the client said about itself in `initialize`.

use std::path::PathBuf;

use cofferd_worker::text::Encoding;
use serde_json::Value;

#[derive(Debug, Default)]
pub struct Client {
    pub capabilities: Value,
    pub initialization_options: Value,
    pub encoding: Encoding,
    /// The workspace's folder, with symbolic links resolved.
    pub root: Option<PathBuf>,
}

impl Client {
    /// The capability at a JSON pointer. Some clients put clangd's extensions under `experimental`.
    pub fn capability(&self, pointer: &str) -> Option<&Value> {
        let experimental = || self.capabilities.get("experimental")?.pointer(pointer);
        self.capabilities.pointer(pointer).or_else(experimental).filter(|value| !value.is_null())
    }

    /// Whether a capability is present, and not `false`.
    pub fn supports(&self, pointer: &str) -> bool {
        self.capability(pointer).is_some_and(|value| *value != false)
    }

    /// The strings of a capability that is a list.
    pub fn list(&self, pointer: &str) -> impl Iterator<Item = &str> {
        self.capability(pointer).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }
}
