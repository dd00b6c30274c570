//! Settings from the client.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::lsp::client::Client;
use crate::lsp::rpc::Params;
use crate::project::{ClientCommand, ProjectOptions};
use crate::session::{Feature, Outcome, Session, reply};

pub const FEATURE: Feature = Feature {
    route: |method| (method == "workspace/didChangeConfiguration").then_some(change_configuration),
    // Without this, VS Code asks to restart the server whenever the database changes.
    advertise: |_, server| server.clangd.compilation_database.automatic_reload = true,
    ..Feature::EMPTY
};

/// The command line's options, with what the client adds in `initialize`.
pub fn options(given: &ProjectOptions, client: &Client) -> ProjectOptions {
    let folder = setting::<PathBuf>(&client.initialization_options, "compilationDatabasePath");
    let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
    ProjectOptions {
        root: client.root.clone(),
        compile_commands_dir: folder.or(given.compile_commands_dir.clone()),
        fallback_flags: setting(&client.initialization_options, "fallbackFlags")
            .unwrap_or(given.fallback_flags.clone()),
        ..given.clone()
    }
}

fn change_configuration(session: &mut Session, params: Params) -> Outcome {
    let params: Value = params.parse()?;
    let commands = params.get("settings").map(commands).unwrap_or_default();
    if !commands.is_empty() {
        session.set_commands(commands);
    }
    reply(&())
}

pub fn commands(settings: &Value) -> Vec<ClientCommand> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Change {
        working_directory: PathBuf,
        compilation_command: Vec<String>,
    }
    let changes =
        setting::<BTreeMap<PathBuf, Change>>(settings, "compilationDatabaseChanges").unwrap_or_default();
    let command = |(file, change): (PathBuf, Change)| ClientCommand {
        file,
        directory: change.working_directory,
        arguments: change.compilation_command,
    };
    changes.into_iter().map(command).collect()
}

/// A setting of the wrong shape is logged, and does not spoil the others.
fn setting<'a, T: Deserialize<'a>>(settings: &'a Value, key: &str) -> Option<T> {
    let value = settings.get(key).filter(|value| !value.is_null())?;
    T::deserialize(value).inspect_err(|error| log::warn!("Ignored the editor's setting {key}: {error}")).ok()
}
