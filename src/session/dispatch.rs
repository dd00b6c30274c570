//! Reads a message, and hands it to its handler.

use std::borrow::Cow;

use serde_json::Value;

use super::{Outcome, Peer, Phase, Session, callbacks, steps};
use crate::lsp::framing::FrameError;
use crate::lsp::rpc::{Incoming, Params, ResponseError};

pub(super) fn receive(session: &mut Session, peer: Peer, frame: Result<Vec<u8>, FrameError>) {
    let read = |session: &mut Session| {
        let body = frame.map_err(ResponseError::parse_error)?;
        let text = map_paths(session, peer, String::from_utf8_lossy(&body));
        let message = serde_json::from_str(&text).map_err(|error| match error.is_data() {
            true => ResponseError::invalid_request(error),
            false => ResponseError::parse_error(error),
        })?;
        dispatch(session, peer, message);
        Ok(())
    };
    if let Err(error) = read(session) {
        session.refuse(peer, None, error);
    }
}

fn map_paths<'a>(session: &Session, peer: Peer, text: Cow<'a, str>) -> Cow<'a, str> {
    let mappings = &session.options.path_mappings;
    let value = (peer == Peer::Client && !mappings.is_empty()).then(|| serde_json::from_str::<Value>(&text));
    let Some(Ok(mut value)) = value else { return text };
    mappings.to_server(&mut value);
    value.to_string().into()
}

fn dispatch(session: &mut Session, peer: Peer, message: Incoming) {
    let params = Params(message.params);
    match (message.method, message.id) {
        (Some(method), Some(id)) => {
            if let Some(request) = session.begin(peer, id, &method) {
                steps::follow(session, request, |session| serve(session, peer, &method, params));
            }
        }
        (Some(method), None) => match serve(session, peer, &method, params) {
            Err(error) if error != ResponseError::method_not_found(&method) => {
                log::error!("{method}: {}", error.message)
            }
            _ => {}
        },
        (None, Some(id)) if peer == Peer::Client => {
            let result =
                message.result.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
            callbacks::finish_call(session, &id, message.error.map_or(Ok(result), Err));
        }
        (None, _) if message.error.is_some() => {}
        (None, id) => {
            session.refuse(peer, id.as_ref(), ResponseError::invalid_request("a message needs a method"))
        }
    }
}

fn serve(session: &mut Session, peer: Peer, method: &str, params: Params) -> Outcome {
    log::debug!("<- {method}");
    if peer == Peer::Client
        && session.phase == Phase::Uninitialized
        && !matches!(method, "initialize" | "exit")
    {
        return Err(ResponseError::not_initialized());
    }
    // The control socket may look, but only the editor changes what is open.
    let is_offered = peer == Peer::Client || method.starts_with("cofferd/");
    let handler =
        session.features().iter().find_map(|feature| (feature.route)(method)).filter(|_| is_offered);
    handler.ok_or_else(|| ResponseError::method_not_found(method))?(session, params)
}
