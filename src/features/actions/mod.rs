//! Lists the code actions at a place: fixes, refactorings and compilation contexts.

mod unknown_names;

use cofferd_worker::protocol::changes::TweakOffer;
use cofferd_worker::protocol::diagnostic::{Diagnostic, Fix};
use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::text::Span;
use serde::{Deserialize, Serialize};

use crate::documents::{Document, Need, Revision};
use crate::features::contexts::context_actions;
use crate::features::{commands, diagnostics, tweaks};
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{self, CodeAction, CodeActionOptions, Command, InputRange, Range};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/codeAction" => Some(list),
        _ => None,
    },
    advertise: |client, server| {
        let code_action_kinds = Some(vec![QUICK_FIX.into(), REFACTOR.into(), SOURCE.into()]);
        let options = CodeActionOptions { code_action_kinds, ..Default::default() };
        server.lsp.code_action_provider =
            Some(if client.supports.code_action_literals { options.into() } else { true.into() });
    },
    ..Feature::EMPTY
};

pub const QUICK_FIX: &str = "quickfix";
pub const REFACTOR: &str = "refactor";
pub const SOURCE: &str = "source";

/// The editor asks because the caret moved, not because the user did.
const AUTOMATIC_TRIGGER: u32 = 2;

#[derive(Deserialize)]
struct ActionParams {
    range: InputRange,
    #[serde(default)]
    context: Context,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Context {
    diagnostics: Option<Vec<Echoed>>,
    only: Option<Vec<String>>,
    trigger_kind: Option<u32>,
}

#[derive(Deserialize)]
struct Echoed {
    range: InputRange,
}

impl Context {
    fn admits(&self, kind: &str) -> bool {
        self.only.as_ref().is_none_or(|only| {
            only.is_empty() || only.iter().any(|wanted| wanted.is_empty() || wanted == kind)
        })
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Action {
    Command(Command),
    Literal(CodeAction),
    /// Its diagnostics have clangd's further fields, for which a `CodeAction` has no room.
    Fix {
        #[serde(flatten)]
        action: CodeAction,
        diagnostics: Vec<diagnostics::Rendered>,
    },
}

struct Listing {
    id: DocumentId,
    revision: Revision,
    range: Range,
    at: Span,
    context: Context,
}

fn list(session: &mut Session, params: Params) -> Outcome {
    let (id, ActionParams { range, context }) = (session.document(params)?, params.parse()?);
    let document = session.documents().get(id)?;
    let listing = Listing {
        id,
        revision: document.revision(),
        range: range.into(),
        at: document.text.span(range),
        context,
    };
    if document.failure().is_some() {
        return listing.finish(session, Vec::new(), Vec::new());
    }
    if !listing.context.admits(QUICK_FIX) && !listing.context.admits(REFACTOR) {
        return Step::document(id, Need::Setup, |session| listing.finish(session, Vec::new(), Vec::new()));
    }
    Step::query(id, listing.at, tweaks::setting(session, document), |session, _, offers| {
        let document = listing.document(session)?;
        let unknown = unknown_names::Search::new(document, listing.diagnostics(document));
        let offers = tweaks::UncheckedOffers::new(session, document, offers);
        if unknown.is_none() && !offers.needs_index() {
            return listing.finish(session, offers.all(), Vec::new());
        }
        Step::peek_index(
            |index| (offers.check(index), unknown.map(|search| search.run(index)).unwrap_or_default()),
            |session, (offers, includes)| listing.finish(session, offers, includes),
        )
    })
}

impl Listing {
    fn document<'s>(&self, session: &'s Session) -> Result<&'s Document, ResponseError> {
        let document = session.documents().get(self.id)?;
        if document.revision() == self.revision {
            Ok(document)
        } else {
            Err(ResponseError::content_modified())
        }
    }

    /// Those at the place, and those that the editor names. Their fixes are only good for the text they were made for.
    fn diagnostics<'d>(&self, document: &'d Document) -> Vec<&'d Diagnostic> {
        let echoed: Vec<_> =
            self.context.diagnostics.iter().flatten().map(|it| document.text.span(it.range)).collect();
        let is_here = |it: &&Diagnostic| {
            it.span.start <= self.at.end && self.at.start <= it.span.end || echoed.contains(&it.span)
        };
        diagnostics::shown(document)
            .filter(|_| self.context.admits(QUICK_FIX) && document.is_diagnosed())
            .filter(is_here)
            .collect()
    }

    /// `includes` are further fixes, each with the span of its diagnostic.
    fn finish(self, session: &Session, offers: Vec<TweakOffer>, includes: Vec<(Span, Fix)>) -> Outcome {
        let (document, is_literal) =
            (self.document(session)?, session.client().supports.code_action_literals);
        let mut fixes: Vec<(&Fix, &Diagnostic)> = Vec::new();
        for diagnostic in self.diagnostics(document) {
            let found = includes.iter().filter(|(span, _)| *span == diagnostic.span).map(|(_, fix)| fix);
            fixes.extend(found.chain(&diagnostic.fixes).map(|fix| (fix, diagnostic)));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        fixes.retain(|(fix, _)| seen.insert((&fix.title, fix.edits.first().map(|edit| edit.span))));

        let fix = |&(fix, diagnostic): &(&Fix, &Diagnostic)| {
            let action = diagnostics::quick_fix(session, document, fix, fixes.len() == 1);
            if !is_literal {
                let title = format!("Apply fix: {}", fix.title);
                return Action::Command(types::command(title, commands::APPLY_FIX, action.edit));
            }
            Action::Fix { action, diagnostics: vec![diagnostics::one(session, document, diagnostic)] }
        };
        let tweaks = offers
            .iter()
            .map(|offer| (tweaks::kind(offer.tweak), tweaks::command(document, self.range, offer)));
        let is_asked = self.context.trigger_kind != Some(AUTOMATIC_TRIGGER);
        let contexts =
            context_actions(document).into_iter().filter(|_| is_asked).map(|command| (SOURCE, command));
        let action = |(kind, command): (&'static str, Command)| match is_literal {
            true => Action::Literal(CodeAction {
                title: command.title.clone(),
                kind: Some(kind.into()),
                command: Some(command),
                ..CodeAction::default()
            }),
            false => Action::Command(command),
        };
        let others = tweaks.chain(contexts).filter(|(kind, _)| self.context.admits(kind)).map(action);
        reply(&fixes.iter().map(fix).chain(others).collect::<Vec<_>>())
    }
}
