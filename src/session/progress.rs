//! Progress bars in the editor.

use std::cell::RefCell;
use std::rc::Rc;

use serde::Serialize;
use serde_json::Value;

use super::Session;
use crate::lsp::types::{
    self, ProgressParams, WorkDoneProgressBegin, WorkDoneProgressEnd, WorkDoneProgressReport,
};

enum State {
    /// The client has not yet accepted the token. Holds the first value, and the newest after it.
    Creating(Vec<Value>),
    Shown,
    Refused,
}

/// One bar, from its `begin` to its `end`.
pub struct Progress {
    token: String,
    state: Rc<RefCell<State>>,
}

impl Progress {
    pub fn begin(session: &mut Session, token: &str, title: &str) -> Progress {
        let state = if session.client.supports.implicit_progress {
            State::Shown
        } else if session.client.supports.progress {
            State::Creating(Vec::new())
        } else {
            State::Refused
        };
        let progress = Progress { token: token.into(), state: Rc::new(RefCell::new(state)) };
        if matches!(*progress.state.borrow(), State::Creating(_)) {
            let created = Progress { token: token.into(), state: progress.state.clone() };
            session.call(
                "window/workDoneProgress/create",
                types::WorkDoneProgressCreateParams { token: token.into() },
                move |session, answer| {
                    let state = if answer.is_ok() { State::Shown } else { State::Refused };
                    if let State::Creating(values) = created.state.replace(state) {
                        values.into_iter().for_each(|value| created.send(session, value));
                    }
                },
            );
        }
        let begin = WorkDoneProgressBegin { title: title.into(), percentage: Some(0), ..Default::default() };
        progress.send(session, begin);
        progress
    }

    pub fn report(&self, session: &mut Session, done: usize, total: usize) {
        let percentage = (100 * done).checked_div(total).unwrap_or(0).min(100);
        let (message, percentage) = (Some(format!("{done}/{total}")), Some(percentage as u32));
        self.send(session, WorkDoneProgressReport { message, percentage, cancellable: None });
    }

    pub fn end(self, session: &mut Session) {
        self.send(session, WorkDoneProgressEnd::default());
    }

    fn send(&self, session: &mut Session, value: impl Serialize) {
        let value = types::any(value);
        match &mut *self.state.borrow_mut() {
            State::Creating(values) => {
                values.truncate(1);
                values.push(value);
            }
            State::Shown => {
                session.notify("$/progress", ProgressParams { token: self.token.as_str().into(), value })
            }
            State::Refused => {}
        }
    }
}
