//! `workspace/executeCommand`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::features::contexts::{SWITCH_CONTEXT, switch_context};
use crate::features::{actions, rename, tweaks};
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{self, DocumentIdentifier, ExecuteCommandOptions, InputPosition};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "workspace/executeCommand" => Some(execute),
        _ => None,
    },
    advertise: |_, server| {
        let options = ExecuteCommandOptions { commands: types::strings(&ALL), ..Default::default() };
        server.lsp.execute_command_provider = Some(options);
    },
    ..Feature::EMPTY
};

pub const APPLY_FIX: &str = "clangd.applyFix";
pub const APPLY_TWEAK: &str = "clangd.applyTweak";
pub const APPLY_CHECKED_FIX: &str = "cofferd.applyCheckedFix";
const APPLY_RENAME: &str = "clangd.applyRename";
pub const ALL: [&str; 5] = [APPLY_FIX, APPLY_RENAME, APPLY_TWEAK, APPLY_CHECKED_FIX, SWITCH_CONTEXT];

fn execute(session: &mut Session, params: Params) -> Outcome {
    #[derive(Deserialize)]
    struct Command {
        command: String,
        arguments: Option<Vec<Value>>,
    }
    let Command { command, arguments } = params.parse()?;
    let argument = <[Value; 1]>::try_from(arguments.unwrap_or_default()).ok().map(|[argument]| argument);
    let argument = argument
        .filter(Value::is_object)
        .ok_or_else(|| ResponseError::invalid_params(format!("{command} takes one object")));
    match command.as_str() {
        APPLY_FIX => apply_edit(argument?, "Fix applied."),
        APPLY_TWEAK => tweaks::apply(session, argument?),
        APPLY_CHECKED_FIX => actions::fixes::apply(session, argument?),
        APPLY_RENAME => rename(session, argument?),
        SWITCH_CONTEXT => switch_context(session, argument?),
        _ => Err(ResponseError::invalid_params(format!("unknown command: {command}"))),
    }
}

fn rename(session: &Session, argument: Value) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Renaming {
        text_document: DocumentIdentifier,
        position: InputPosition,
        new_name: String,
    }
    let Renaming { text_document, position, new_name } =
        Renaming::deserialize(argument).map_err(ResponseError::invalid_params)?;
    let document = session.documents().get(session.documents().find(&text_document.uri)?)?;
    rename::rename(document.id, document.text.offset(position), new_name, |_, edit| {
        apply_edit(edit, "Rename applied.")
    })
}

/// Has the editor make a `WorkspaceEdit`, and replies with `success` if it did.
pub fn apply_edit(edit: impl Serialize + 'static, success: &'static str) -> Outcome {
    // Generic, so that the edit in a client's command goes back to it as it came.
    #[derive(Serialize)]
    struct ApplyParams<E> {
        edit: E,
    }
    Step::call("workspace/applyEdit", ApplyParams { edit }, move |_, answer| {
        let answer = answer?;
        if answer.get("applied") == Some(&Value::Bool(true)) {
            return reply(&success);
        }
        let why = answer.get("failureReason").and_then(Value::as_str).unwrap_or("it gave no reason");
        Err(ResponseError::failed(format!("The editor did not apply the edit: {why}")))
    })
}
