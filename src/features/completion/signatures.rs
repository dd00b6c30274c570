//! Signature help.

use cofferd_worker::protocol::completion::{CalleeQuery, Signature, SignatureJob, Signatures};
use cofferd_worker::protocol::input::{Digest, DocumentId, ParseInput};
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::syntax::call::{self, Call};
use cofferd_worker::syntax::lines::widths;
use cofferd_worker::syntax::tree::Tree;
use cofferd_worker::text::{Point, Span};
use serde_json::{Value, json};

use super::PATIENCE;
use super::State;
use crate::documents::Document;
use crate::features::comments;
use crate::lsp::markup::{Format, Markup};
use crate::lsp::rpc::{Params, ResponseError};
use crate::project::config::CommentFormat;
use crate::schedule::Priority;
use crate::session::{Outcome, Session, Step, reply};

const INFORMATION: &str = "/textDocument/signatureHelp/signatureInformation";

pub fn help(session: &mut Session, params: Params) -> Outcome {
    let (id, caret) = session.caret(params)?;
    let document = session.documents.get(id)?;
    let (tree, format) = (tree_before(document, caret), document.config.comment_format);
    if !call::may_be_open(&tree) {
        return reply(&render(session, &Signatures::default(), format));
    }
    // While the function is being edited, Clang has a head start and is as quick.
    let is_parsed =
        |call: &Call| document.answering(call.name, Needs::Nearby).is_some_and(|it| it.focus.is_none());
    let Some(call) = call::innermost(&tree).filter(is_parsed) else {
        return ask_clang(session, id, caret, Vec::new());
    };
    let asked = document.revision();
    Step::query(id, call.name, CalleeQuery { argument: call.index }, move |session, _, callee| {
        if callee.is_final {
            return reply(&render(session, &Signatures(callee.signatures), format));
        }
        let caret = session.documents.get(id)?.history.forward(asked, Span::at(caret));
        ask_clang(session, id, caret.ok_or_else(ResponseError::content_modified)?.start, callee.signatures)
    })
}

fn tree_before(document: &Document, caret: u32) -> Tree<'_> {
    Tree::new(document.text.as_str().as_bytes(), Span::new(super::lexing_start(document, caret), caret))
}

fn ask_clang(session: &mut Session, id: DocumentId, caret: u32, declared: Vec<Signature>) -> Outcome {
    let asked = session.documents.get(id)?.revision();
    let is_ready = move |session: &Session| {
        let waits = |it: &Document| it.failure().is_none() && session.parse_input(it, 0).is_none();
        !session.documents.get(id).is_ok_and(waits)
    };
    Step::until(is_ready, PATIENCE, move |session, _| {
        let document = session.documents.get(id)?;
        let caret =
            document.history.forward(asked, Span::at(caret)).ok_or_else(ResponseError::content_modified)?;
        let Some(input) = session.parse_input(document, caret.start) else { return reply(&Value::Null) };
        let (subject, format) = (input.path.clone(), document.config.comment_format);
        let key = argument_key(document, &input, caret.start);
        if let Some((_, found)) = session
            .states
            .get::<State>()
            .and_then(|state| state.last_help.as_ref())
            .filter(|(last, _)| Some(*last) == key)
        {
            return reply(&render(session, found, format));
        }
        let pruned = document.statements_to_prune(caret.start, |_| false);
        let digest = Digest::of(&("signatures", &input, caret, declared.len()));
        let now = session.now();
        session.states.get_mut::<State>().needs_priming(id, &input, now);
        let task = super::task(
            digest,
            &subject,
            SignatureJob { input, offset: caret.start, declared, pruned },
            Priority::High,
        );
        Step::job(task, move |session, found| {
            let (found, state) = (found?, session.states.get_mut::<State>());
            state.last_help = key.map(|key| (key, found.clone()));
            reply(&render(session, &found, format))
        })
    })
}

/// All that the help depends on, which stays the same while one argument is typed.
fn argument_key(document: &Document, input: &ParseInput, caret: u32) -> Option<Digest> {
    let text = input.text.as_bytes();
    let call = call::innermost(&tree_before(document, caret))?;
    let around = [text.get(..call.argument as usize)?, text.get(caret as usize..)?].map(Digest::of_content);
    Some(Digest::of(&(document.id, around, &input.base, &input.command, &input.overlays, input.epoch)))
}

fn render(session: &Session, Signatures(signatures): &Signatures, format: CommentFormat) -> Value {
    // A place past the last parameter has none marked.
    let active = |signature: &Signature| signature.active.unwrap_or(signature.parameters.len() as u32);
    let has_offsets =
        session.client.supports(&format!("{INFORMATION}/parameterInformation/labelOffsetSupport"));
    let markup = Format::preferred(session.client.list(&format!("{INFORMATION}/documentationFormat")));
    let documented = |mut object: Value, comment: &str| {
        if let (Some(fields), false) = (object.as_object_mut(), comment.is_empty()) {
            let mut documentation = Markup::new(markup);
            comments::render(&mut documentation, comment, format);
            fields.insert("documentation".into(), documentation.into_json());
        }
        object
    };
    let information = |signature: &Signature| {
        let column = |offset| {
            Point { line: 0, columns: widths(Span::new(0, offset).of(&signature.label).as_bytes()) }
                .column(session.client.encoding)
        };
        let parameter = |span: &Span| {
            let written = span.of(&signature.label);
            let label =
                if has_offsets { json!([column(span.start), column(span.end)]) } else { json!(written) };
            let name = call::parameter_name(written);
            let comment = name.map(|name| comments::of_parameter(&signature.documentation, name));
            documented(json!({"label": label}), &comment.unwrap_or_default())
        };
        let parameters: Vec<_> = signature.parameters.iter().map(parameter).collect();
        let information =
            json!({"label": signature.label, "parameters": parameters, "activeParameter": active(signature)});
        documented(information, &signature.documentation)
    };
    json!({
        "signatures": signatures.iter().map(information).collect::<Vec<_>>(),
        "activeSignature": 0,
        "activeParameter": signatures.first().map_or(0, active),
    })
}
