//! Completion and signature help.
//!
//! A worker lists the candidates once for each word, when the `planner` says so. Every key then filters and ranks
//! that list here, together with what the index has.

pub mod fuzzy;
mod items;
mod jobs;
mod next_word;
mod planner;
mod question;
mod ranking;
mod signatures;
mod snippets;
mod unincluded;
mod usage;
mod word_list;

use std::rc::Rc;
use std::time::Duration;

use cofferd_worker::protocol::input::{Base, ParseInput};
use cofferd_worker::syntax::site;
use serde::Deserialize;

use self::planner::Planner;
use self::question::Question;
use self::unincluded::Lookup;
pub use self::unincluded::spell_include;
use self::word_list::WordList;
use crate::index::Hit;
use crate::lsp::rpc::Params;
use crate::lsp::types::{self, CompletionOptions, SignatureHelpOptions};
use crate::schedule::Priority;
use crate::session::{Feature, Outcome, Session, Step, reply};

/// How long to wait for a completion that has to read headers, before answering from the text.
const PROVISIONAL_PATIENCE: Duration = Duration::from_millis(400);
const PATIENCE: Duration = Duration::from_secs(60);

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/completion" => Some(complete),
        "textDocument/signatureHelp" => Some(signatures::help),
        _ => None,
    },
    advertise: |_, server| {
        let trigger_characters = Some(types::strings(&[".", "<", ">", ":", "\"", "/", "*"]));
        server.lsp.completion_provider = Some(CompletionOptions {
            trigger_characters,
            resolve_provider: Some(false),
            ..Default::default()
        });
        let trigger_characters = Some(types::strings(&["(", ")", "{", "}", "<", ">", ","]));
        server.lsp.signature_help_provider =
            Some(SignatureHelpOptions { trigger_characters, ..Default::default() });
    },
    observe: jobs::observe,
    ..Feature::EMPTY
};

#[derive(Deserialize)]
struct CompletionParams {
    context: Option<Context>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    trigger_character: Option<String>,
}

fn complete(session: &mut Session, params: Params) -> Outcome {
    let (id, caret) = session.caret(params)?;
    let trigger = params.parse::<CompletionParams>()?.context.and_then(|context| context.trigger_character);
    let document = session.documents().get(id)?;
    let is_wanted = |it: &Question| trigger.is_none_or(|trigger| site::is_triggered_by(it.site, &trigger));
    let Some(question) = Question::at(document, caret).filter(is_wanted) else {
        return reply(&items::List::default());
    };
    let (site, revision, now) = (question.site, document.revision(), session.now());
    if let Some(input) = jobs::input(session, id, site) {
        return ask_clang(session, question, input);
    }
    let patience = session.state_mut::<Planner>().patience_for_base(id, now);
    let has_base = move |session: &Session| jobs::input(session, id, site).is_some();
    Step::until(has_base, patience, move |session, _| {
        let is_current = session.documents().get(id)?.revision() == revision;
        match jobs::input(session, id, site).filter(|_| is_current) {
            Some(input) => ask_clang(session, question, input),
            None => ask_index(session, question, None),
        }
    })
}

fn ask_clang(session: &mut Session, question: Question, input: ParseInput) -> Outcome {
    let patience = match input.base {
        Some(Base::Layer(_) | Base::FirstHeader { .. }) => PROVISIONAL_PATIENCE,
        _ => PATIENCE,
    };
    let key = jobs::list(session, &question, input, Priority::High);
    if let Some(list) = session.state_mut::<Planner>().word_list(key) {
        return ask_index(session, question, Some(list));
    }
    let is_over = move |session: &Session| !session.state::<Planner>().is_some_and(|it| it.is_listing(key));
    Step::until(is_over, patience, move |session, _| {
        let list = session.state_mut::<Planner>().word_list(key);
        ask_index(session, question, list)
    })
}

/// Without a `list` from Clang, one is made from the text.
fn ask_index(session: &mut Session, question: Question, list: Option<Rc<WordList>>) -> Outcome {
    let document = session.documents().get(question.document)?;
    let list = list.unwrap_or_else(|| Rc::new(WordList::guessed(&question, document)));
    let Some(lookup) = Lookup::new(&question, &list, document) else {
        return answer(session, &question, &list, &[]);
    };
    if let Some(hits) = list.hits.reuse_for(question.typed()) {
        return answer(session, &question, &list, &hits);
    }
    Step::peek_index(
        move |index| lookup.search(index),
        move |session, hits| answer(session, &question, &list, &list.hits.keep(question.typed(), hits)),
    )
}

fn answer(session: &Session, question: &Question, list: &WordList, hits: &[Hit]) -> Outcome {
    let document = session.documents().get(question.document)?;
    let style = items::Style::of(session, &document.config);
    let unincluded = unincluded::candidates(question, list, document, hits);
    let index = session.index();
    let (bundles, is_cut) =
        ranking::best(question, list, &unincluded, &style, |name| index.uses_of_name(name));
    let is_incomplete = is_cut || list.visible.is_some() || list.is_guessed;
    reply(&items::list(question, &bundles, &style, is_incomplete))
}
