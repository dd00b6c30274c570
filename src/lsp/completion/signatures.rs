//! Signature help.

use cofferd_worker::protocol::completion::{Signature, SignatureJob, Signatures};
use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::text::{Encoding, Span};
use serde_json::{Value, json};

use super::PATIENCE;
use crate::lsp::reading::comments;
use crate::lsp::reading::markup::{Format, Markup};
use crate::lsp::rpc::{Params, ResponseError};
use crate::project::config::CommentFormat;
use crate::schedule::Priority;
use crate::session::{Outcome, Session, Step, Task, reply};

const INFORMATION: &str = "/textDocument/signatureHelp/signatureInformation";

pub fn help(session: &mut Session, params: Params) -> Outcome {
    let (id, caret) = session.caret(params)?;
    let asked = session.documents.get(id)?.revision();
    let is_ready = move |session: &Session| {
        let waits =
            |it: &crate::documents::Document| it.failure().is_none() && session.parse_input(it, 0).is_none();
        !session.documents.get(id).is_ok_and(waits)
    };
    Step::until(is_ready, PATIENCE, move |session, _| {
        let document = session.documents.get(id)?;
        let caret =
            document.history.forward(asked, Span::at(caret)).ok_or_else(ResponseError::content_modified)?;
        let Some(input) = session.parse_input(document, caret.start) else { return reply(&Value::Null) };
        let (subject, format) = (input.path.clone(), document.config.comment_format);
        let task = Task {
            input: Digest::of(&("signatures", &input, caret)),
            job: SignatureJob { input, offset: caret.start },
            priority: Priority::High,
            affinity: Some(Digest::of(&subject)),
            subject,
        };
        Step::job(task, move |session, found| reply(&render(session, &found?, format)))
    })
}

fn render(session: &Session, Signatures(signatures): &Signatures, format: CommentFormat) -> Value {
    // A place past the last parameter has none marked.
    let active = |signature: &Signature| signature.active.unwrap_or(signature.parameters.len() as u32);
    let has_offsets =
        session.client.supports(&format!("{INFORMATION}/parameterInformation/labelOffsetSupport"));
    let markup = Format::preferred(session.client.list(&format!("{INFORMATION}/documentationFormat")));
    let information = |signature: &Signature| {
        let column = |offset| width(Span::new(0, offset).of(&signature.label), session.client.encoding);
        let parameter = |span: &Span| match has_offsets {
            true => json!({"label": [column(span.start), column(span.end)]}),
            false => json!({"label": span.of(&signature.label)}),
        };
        let parameters: Vec<_> = signature.parameters.iter().map(parameter).collect();
        let mut information =
            json!({"label": signature.label, "parameters": parameters, "activeParameter": active(signature)});
        if let (Some(fields), false) = (information.as_object_mut(), signature.documentation.is_empty()) {
            let mut documentation = Markup::new(markup);
            comments::render(&mut documentation, &signature.documentation, format);
            fields.insert("documentation".into(), documentation.into_json());
        }
        information
    };
    json!({
        "signatures": signatures.iter().map(information).collect::<Vec<_>>(),
        "activeSignature": 0,
        "activeParameter": signatures.first().map_or(0, active),
    })
}

fn width(text: &str, encoding: Encoding) -> usize {
    match encoding {
        Encoding::Utf8 => text.len(),
        Encoding::Utf16 => text.encode_utf16().count(),
        Encoding::Utf32 => text.chars().count(),
    }
}
