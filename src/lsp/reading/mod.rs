//! Diagnostics, hover, hints and the structure of a file.

use super::Area;

pub const AREA: Area = Area::EMPTY;

#[derive(Default)]
pub struct State {}

/// The `diagnostics` array of `publishDiagnostics`.
pub fn diagnostics(
    _session: &crate::session::Session,
    document: &crate::documents::Document,
) -> serde_json::Value {
    let render = |it: &cofferd_worker::protocol::diagnostic::Diagnostic| serde_json::json!({"range": document.text.range(it.span), "severity": it.severity as u8, "message": it.message});
    document.diagnostics().map(render).collect()
}
