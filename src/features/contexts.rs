//! Lists and switches a file's compilation contexts, as code actions, so that any editor can.

use cofferd_worker::protocol::input::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::documents::Document;
use crate::lsp::rpc::ResponseError;
use crate::lsp::types::{self, Command};
use crate::project::Context;
use crate::session::{Announcement, Outcome, Session, reply};

pub const SWITCH_CONTEXT: &str = "cofferd.switchContext";

#[derive(Serialize, Deserialize)]
struct Choice {
    uri: String,
    context: String,
}

/// It stays the same when the list of contexts changes around it.
fn name(context: &Context) -> String {
    Digest::of(&context.origin).to_string()
}

/// A command for each context, if there is a choice.
pub fn context_actions(document: &Document) -> Vec<Command> {
    let contexts = document.contexts.all();
    let action = |(index, context): (usize, &Context)| {
        let mark = if index == document.contexts.current_index() { " (current)" } else { "" };
        let choice = Choice { uri: document.uri.clone(), context: name(context) };
        types::command(format!("Parse this file {}{mark}", context.origin), SWITCH_CONTEXT, choice)
    };
    contexts.iter().enumerate().filter(|_| contexts.len() > 1).map(action).collect()
}

pub fn switch_context(session: &mut Session, argument: Value) -> Outcome {
    let choice = Choice::deserialize(argument).map_err(ResponseError::invalid_params)?;
    let id = session.documents().find(&choice.uri)?;
    let document = session.document_mut(id)?;
    let index = document.contexts.all().iter().position(|context| name(context) == choice.context);
    document.pick_context(
        index.ok_or_else(|| ResponseError::failed("The project no longer builds this file that way."))?,
    );
    session.announce(Announcement::Configured(id));
    reply(&"Context switched.")
}
