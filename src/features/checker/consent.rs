//! Puts to the user what is not certain about an edit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::lsp::rpc::ResponseError;
use crate::lsp::types::{
    self, AnnotatedTextEdit, ChangeAnnotation, Edit, MessageActionItem, MessageType,
    ShowMessageRequestParams, TextEdit, WorkspaceEdit,
};
use crate::session::{Outcome, Session, Step};

/// So many places are named in a message.
const PLACES_SHOWN: usize = 5;
const DOUBTFUL: &str = "doubtful";
const UNCHECKED: &str = "unchecked";
const WITH_DOUBTFUL: &str = "Edit those too";
const WITHOUT_DOUBTFUL: &str = "Leave those";
const GO_ON: &str = "Go on";
const CANCEL: &str = "Cancel";

/// An edit that is ready but for the user's consent.
pub struct Proposal {
    /// How an error starts, such as "Cannot rename".
    pub refusal: &'static str,
    pub files: Vec<FileProposal>,
    /// Why the edit as a whole may be wrong, each as a part of a sentence.
    pub caveats: Vec<String>,
}

pub struct FileProposal {
    pub path: PathBuf,
    pub certain: Vec<TextEdit>,
    pub doubtful: Vec<TextEdit>,
}

/// The caveat about units that no parse has covered, if there are any.
pub(super) fn unchecked(units: &[Arc<Path>]) -> Option<String> {
    let names: Vec<_> = units.iter().map(|unit| unit.display().to_string()).collect();
    (!names.is_empty()).then(|| format!("the edit could not be checked in {}", listed(&names)))
}

pub fn listed(places: &[String]) -> String {
    let (shown, rest) = places.split_at(places.len().min(PLACES_SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}

impl Proposal {
    /// Gives `then` the edit to send. The request fails if the user declines, or cannot be asked.
    pub fn submit(
        self,
        session: &mut Session,
        then: impl FnOnce(&mut Session, WorkspaceEdit) -> Outcome + 'static,
    ) -> Outcome {
        let doubt = self.doubt();
        if doubt.is_none() && self.caveats.is_empty() {
            return then(session, self.plain(session, false));
        } else if session.client().supports.change_annotations {
            return then(session, self.annotated(session));
        }
        let choices =
            if doubt.is_some() { &[WITH_DOUBTFUL, WITHOUT_DOUBTFUL, CANCEL][..] } else { &[GO_ON, CANCEL] };
        let reasons = doubt.into_iter().chain(self.caveats.iter().cloned()).collect::<Vec<_>>().join("; ");
        let action = |title: &&str| MessageActionItem { title: (*title).into(), properties: HashMap::new() };
        let question = ShowMessageRequestParams {
            kind: MessageType::Warning,
            message: format!("This edit is not certain: {reasons}."),
            actions: Some(choices.iter().map(action).collect()),
        };
        Step::call("window/showMessageRequest", question, move |session, answer| {
            let answer = answer.unwrap_or_default();
            match answer.get("title").and_then(Value::as_str) {
                Some(WITH_DOUBTFUL) => then(session, self.plain(session, true)),
                Some(WITHOUT_DOUBTFUL | GO_ON) => then(session, self.plain(session, false)),
                _ => Err(ResponseError::failed(format!("{}: {reasons}", self.refusal))),
            }
        })
    }

    fn doubt(&self) -> Option<String> {
        let places = self.files.iter().flat_map(|file| {
            file.doubtful.iter().map(|edit| format!("{}:{}", file.path.display(), edit.range.start.line + 1))
        });
        let mut places: Vec<_> = places.collect();
        places.dedup();
        (!places.is_empty()).then(|| format!("Clang cannot tell what the name means at {}", listed(&places)))
    }

    fn plain(self, session: &Session, with_doubtful: bool) -> WorkspaceEdit {
        let files = self.files.into_iter().map(|FileProposal { path, mut certain, doubtful }| {
            certain.extend(doubtful.into_iter().filter(|_| with_doubtful));
            certain.sort_by_key(|edit| (edit.range.start.line, edit.range.start.character));
            (session.uri(&path).into(), certain)
        });
        types::workspace_edit(files.filter(|(_, edits)| !edits.is_empty()))
    }

    /// The editor asks about each group of edits itself.
    fn annotated(self, session: &Session) -> WorkspaceEdit {
        let confirm = |label: &str, description| ChangeAnnotation {
            label: label.into(),
            needs_confirmation: Some(true),
            description: Some(description),
        };
        let mut annotations = HashMap::new();
        annotations
            .extend(self.doubt().map(|why| (DOUBTFUL.into(), confirm("May mean something else", why))));
        let caveats = Some(self.caveats.join("; ")).filter(|all| !all.is_empty());
        let certain_group = caveats.is_some().then_some(UNCHECKED);
        annotations.extend(caveats.map(|why| (UNCHECKED.into(), confirm("Not checked everywhere", why))));

        let edit = |text_edit, group: Option<&str>| match group {
            Some(group) => Edit::from(AnnotatedTextEdit { annotation_id: group.into(), text_edit }),
            None => Edit::from(text_edit),
        };
        let changes = self.files.into_iter().map(|FileProposal { path, certain, doubtful }| {
            let certain = certain.into_iter().map(|it| edit(it, certain_group));
            let edits = certain.chain(doubtful.into_iter().map(|it| edit(it, Some(DOUBTFUL)))).collect();
            let version = session.documents().at_path(&path).and_then(|open| open.version);
            types::document_change(session.uri(&path).into(), version, edits)
        });
        WorkspaceEdit {
            changes: None,
            document_changes: Some(changes.collect()),
            change_annotations: Some(annotations),
        }
    }
}
