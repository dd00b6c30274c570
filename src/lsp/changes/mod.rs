//! Formatting, clang-tidy, quick fixes and refactorings.

mod actions;
mod commands;
mod formatting;
mod tidy;
mod tweaks;
mod unknown_names;

use cofferd_worker::protocol::changes::IncludePolicy;
use serde_json::{Map, Value, json};

use super::client::Client;
use super::{Area, Handler};
use crate::project::Config;
pub use tidy::{State, is_settled};

pub const AREA: Area = Area { route, advertise, observe: tidy::observe };

fn route(method: &str) -> Option<Handler> {
    Some(match method {
        "textDocument/formatting" => formatting::file,
        "textDocument/rangeFormatting" | "textDocument/rangesFormatting" => formatting::ranges,
        "textDocument/onTypeFormatting" => formatting::on_type,
        "textDocument/codeAction" => actions::list,
        "workspace/executeCommand" => commands::execute,
        _ => return None,
    })
}

fn advertise(client: &Client, capabilities: &mut Map<String, Value>) {
    let kinds = json!({"codeActionKinds": [actions::QUICK_FIX, actions::REFACTOR, actions::SOURCE]});
    let provided = [
        ("documentFormattingProvider", json!(true)),
        ("documentRangeFormattingProvider", json!({"rangesSupport": true})),
        (
            "documentOnTypeFormattingProvider",
            json!({"firstTriggerCharacter": "\n", "moreTriggerCharacter": []}),
        ),
        ("codeActionProvider", if actions::takes_literals(client) { kinds } else { json!(true) }),
        ("executeCommandProvider", json!({"commands": commands::ALL})),
    ];
    capabilities.extend(provided.map(|(name, value)| (name.to_owned(), value)));
}

pub fn include_policy(config: &Config) -> IncludePolicy {
    let config = &config.diagnostics;
    IncludePolicy {
        unused: config.unused_includes && !config.suppresses(Some("unused-includes")),
        missing: config.missing_includes && !config.suppresses(Some("missing-includes")),
        angled: config.analyze_angled_includes,
        ignored: config.ignored_headers.iter().map(|pattern| pattern.as_str().to_owned()).collect(),
    }
}
