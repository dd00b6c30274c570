//! Signature help.

use cofferd_worker::protocol::completion::{CalleeQuery, Signature, SignatureJob, Signatures};
use cofferd_worker::protocol::input::{Digest, DocumentId, ParseInput};
use cofferd_worker::protocol::query::Needs;
use cofferd_worker::syntax::call::{self, Call};
use cofferd_worker::syntax::lines::widths;
use cofferd_worker::syntax::tree::Tree;
use cofferd_worker::text::{Point, Span};

use super::planner::Planner;
use super::question::lexing_start;
use super::{PATIENCE, jobs};
use crate::documents::Document;
use crate::features::comments;
use crate::lsp::markup::Markup;
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{ParameterInformation, SignatureHelp, SignatureInformation};
use crate::project::config::CommentFormat;
use crate::schedule::Priority;
use crate::session::{Outcome, Session, Step, reply};

pub fn help(session: &mut Session, params: Params) -> Outcome {
    let (id, caret) = session.caret(params)?;
    let document = session.documents().get(id)?;
    let (tree, format) = (tree_before(document, caret), document.config.comment_format);
    if !call::may_be_open(&tree) {
        return reply(&render(session, &Signatures::default(), format));
    }
    // While the function is being edited, a completion is parked in it, which is as quick.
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
        let caret = session.documents().get(id)?.history.forward(asked, Span::at(caret));
        ask_clang(session, id, caret.ok_or_else(ResponseError::content_modified)?.start, callee.signatures)
    })
}

fn tree_before(document: &Document, caret: u32) -> Tree<'_> {
    Tree::new(document.text.as_str().as_bytes(), Span::new(lexing_start(document, caret), caret))
}

fn ask_clang(session: &mut Session, id: DocumentId, caret: u32, declared: Vec<Signature>) -> Outcome {
    let asked = session.documents().get(id)?.revision();
    let is_ready = move |session: &Session| {
        let waits = |it: &Document| it.failure().is_none() && session.parse_input(it, 0).is_none();
        !session.documents().get(id).is_ok_and(waits)
    };
    Step::until(is_ready, PATIENCE, move |session, _| {
        let document = session.documents().get(id)?;
        let caret =
            document.history.forward(asked, Span::at(caret)).ok_or_else(ResponseError::content_modified)?;
        let Some(input) = session.parse_input(document, caret.start) else { return reply(&()) };
        let (subject, format) = (input.path.clone(), document.config.comment_format);
        let key = argument_key(document, &input, caret.start);
        if let Some(found) = key.and_then(|key| session.state::<Planner>()?.signatures(key)) {
            return reply(&render(session, found, format));
        }
        let pruned = document.pruning(caret.start, |_| false).statements;
        let digest = Digest::of(&("signatures", &input, caret, declared.len()));
        jobs::with_planner(session, |planner, now| _ = planner.note_parked(id, &input, now));
        let job = SignatureJob { input, offset: caret.start, declared, pruned };
        Step::job(jobs::task(digest, &subject, job, Priority::High), move |session, found| {
            let found = found?;
            let help = render(session, &found, format);
            session.state_mut::<Planner>().keep_signatures(key, found);
            reply(&help)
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

fn render(session: &Session, Signatures(signatures): &Signatures, format: CommentFormat) -> SignatureHelp {
    let client = session.client();
    // A place past the last parameter has none marked.
    let active = |signature: &Signature| signature.active.unwrap_or(signature.parameters.len() as u32);
    let documentation = |comment: &str| {
        (!comment.is_empty()).then(|| {
            let mut markup = Markup::new(client.supports.signature_format);
            comments::render(&mut markup, comment, format);
            markup.into_content().into()
        })
    };
    let parameter = |signature: &Signature, span: Span| {
        let column = |offset| {
            let columns = widths(Span::new(0, offset).of(&signature.label).as_bytes());
            Point { line: 0, columns }.column(client.encoding)
        };
        let written = span.of(&signature.label);
        let comment =
            call::parameter_name(written).map(|name| comments::of_parameter(&signature.documentation, name));
        ParameterInformation {
            label: match client.supports.parameter_offsets {
                true => (column(span.start), column(span.end)).into(),
                false => written.into(),
            },
            documentation: documentation(&comment.unwrap_or_default()),
        }
    };
    let information = |signature: &Signature| SignatureInformation {
        label: signature.label.clone(),
        documentation: documentation(&signature.documentation),
        parameters: Some(signature.parameters.iter().map(|&span| parameter(signature, span)).collect()),
        active_parameter: Some(active(signature).into()),
    };
    SignatureHelp {
        signatures: signatures.iter().map(information).collect(),
        active_signature: Some(0),
        active_parameter: Some(signatures.first().map_or(0, active).into()),
    }
}
