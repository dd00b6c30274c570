//! JSON-RPC messages.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RequestId {
    Number(i64),
    Text(String),
}

/// A request, a notification or a response, with its payload not yet parsed.
#[derive(Deserialize)]
pub struct Incoming<'a> {
    pub id: Option<RequestId>,
    pub method: Option<String>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(borrow)]
    pub result: Option<&'a RawValue>,
    pub error: Option<ResponseError>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outgoing<'a, T> {
    Request { id: i64, method: &'a str, params: T },
    Notification { method: &'a str, params: T },
    Result { id: &'a RequestId, result: T },
    Error { id: Option<&'a RequestId>, error: T },
}

/// A message with the version field that every one carries.
#[derive(Serialize)]
pub struct Envelope<'a, T> {
    jsonrpc: &'static str,
    #[serde(flatten)]
    message: Outgoing<'a, T>,
}

impl<'a, T> From<Outgoing<'a, T>> for Envelope<'a, T> {
    fn from(message: Outgoing<'a, T>) -> Self {
        Self { jsonrpc: "2.0", message }
    }
}

#[derive(Clone, Copy)]
pub struct Params<'a>(pub Option<&'a RawValue>);

impl<'a> Params<'a> {
    /// Missing parameters read as an empty object.
    pub fn parse<T: Deserialize<'a>>(self) -> Result<T, ResponseError> {
        let parsed = serde_json::from_str(self.0.map_or("{}", RawValue::get));
        parsed.map_err(|error| ResponseError::invalid_params(format!("invalid params: {error}")))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResponseError {
    pub code: i32,
    #[serde(default)]
    pub message: String,
}

impl ResponseError {
    fn new(code: i32, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn parse_error(message: impl ToString) -> Self {
        Self::new(-32700, message)
    }

    pub fn invalid_request(message: impl ToString) -> Self {
        Self::new(-32600, message)
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(-32601, format!("method not found: {method}"))
    }

    pub fn invalid_params(message: impl ToString) -> Self {
        Self::new(-32602, message)
    }

    pub fn internal(message: impl ToString) -> Self {
        Self::new(-32603, message)
    }

    pub fn not_initialized() -> Self {
        Self::new(-32002, "server not initialized")
    }

    /// The request was understood but cannot be done. The code is clangd's.
    pub fn failed(message: impl ToString) -> Self {
        Self::new(-32001, message)
    }

    pub fn cancelled() -> Self {
        Self::new(-32800, "Request cancelled")
    }

    pub fn content_modified() -> Self {
        Self::new(-32801, "the document changed")
    }

    pub fn closed() -> Self {
        Self::new(-32801, "the document was closed")
    }
}
