//! Lists the code actions at a place: fixes, refactorings and compilation contexts.

pub mod fixes;
mod unknown_names;

use cofferd_worker::protocol::changes::TweakOffer;
use cofferd_worker::protocol::diagnostic::{Diagnostic, Fix, Severity};
use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::text::Span;
use serde::{Deserialize, Serialize};

use crate::documents::{Document, Need, Revision};
use crate::features::contexts::context_actions;
use crate::features::{commands, diagnostics, tweaks};
use crate::lsp::rpc::{Params, ResponseError};
use crate::lsp::types::{
    self, CodeAction, CodeActionDisabled, CodeActionOptions, Command, InputRange, Range,
};
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/codeAction" => Some(list),
        "codeAction/resolve" => Some(fixes::resolve),
        _ => None,
    },
    advertise: |client, server| {
        let code_action_kinds = Some(vec![QUICK_FIX.into(), REFACTOR.into(), SOURCE.into()]);
        let resolve_provider = client.supports.late_action_edits.then_some(true);
        let options = CodeActionOptions { code_action_kinds, resolve_provider, ..Default::default() };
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
    Step::query(id, listing.at, tweaks::setting(session, document), |session, _, mut offers| {
        let document = listing.document(session)?;
        let unknown = unknown_names::Search::new(document, listing.diagnostics(document));
        let declared =
            tweaks::Declared::named_by(session, document, offers.iter().flat_map(|it| &it.condition));
        if unknown.is_none() && declared.is_empty() {
            return listing.finish(session, offers, Vec::new());
        }
        Step::peek_index(
            move |index| {
                declared.apply_to(index, &mut offers);
                (offers, unknown.map(|search| search.run(index)).unwrap_or_default())
            },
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
            let action = fixes::defer(session, document, (fix, diagnostic), action);
            if !is_literal {
                let title = format!("Apply fix: {}", fix.title);
                let as_it_is = || types::command(title, commands::APPLY_FIX, action.edit);
                return Action::Command(action.command.unwrap_or_else(as_it_is));
            }
            Action::Fix { action, diagnostics: vec![diagnostics::one(session, document, diagnostic)] }
        };
        let others = self.refactorings(session, document, offers).chain(self.contexts(document));
        let others = others.filter(|it| self.context.admits(it.kind)).map(|it| it.into_action(is_literal));
        reply(&fixes.iter().map(fix).chain(others).collect::<Vec<_>>())
    }

    /// A user who asks is also shown those that cannot be done, with the reason.
    fn refactorings(
        &self,
        session: &Session,
        document: &Document,
        offers: Vec<TweakOffer>,
    ) -> impl Iterator<Item = Choice> {
        let supports = &session.client().supports;
        let shows_refusals = supports.code_action_literals
            && supports.disabled_actions
            && self.context.trigger_kind != Some(AUTOMATIC_TRIGGER);
        let shown = offers.into_iter().filter(move |offer| offer.refusal.is_none() || shows_refusals);
        shown.map(|offer| Choice {
            kind: tweaks::kind(offer.tweak),
            command: tweaks::command(document, self.range, &offer),
            refusal: offer.refusal,
        })
    }

    /// Other ways to parse the file: as source actions, or as fixes of an error that another way might not have.
    fn contexts(&self, document: &Document) -> Vec<Choice> {
        let mut commands = context_actions(document);
        let kind = if self.context.only.iter().flatten().any(|it| it == SOURCE) {
            SOURCE
        } else if !commands.is_empty() && self.diagnostics(document).into_iter().any(may_come_from_command) {
            commands.remove(document.contexts.current_index().min(commands.len() - 1));
            QUICK_FIX
        } else {
            return Vec::new();
        };
        commands.into_iter().map(|command| Choice { kind, command, refusal: None }).collect()
    }
}

/// Whether it is the kind of error that wrong flags or a missing includer cause.
fn may_come_from_command(diagnostic: &Diagnostic) -> bool {
    let code = diagnostic.code.as_deref().unwrap_or_default();
    let is_of_directive = code.starts_with("pp_")
        || code.is_empty() && diagnostic.category.as_deref() == Some("User-Defined Issue");
    diagnostic.severity == Severity::Error
        && (diagnostic.is_relocated || is_of_directive || unknown_names::is_unknown_name(code))
}

/// An action that runs a command.
struct Choice {
    kind: &'static str,
    command: Command,
    refusal: Option<String>,
}

impl Choice {
    fn into_action(self, is_literal: bool) -> Action {
        if !is_literal {
            return Action::Command(self.command);
        }
        Action::Literal(CodeAction {
            title: self.command.title.clone(),
            kind: Some(self.kind.into()),
            command: self.refusal.is_none().then_some(self.command),
            disabled: self.refusal.map(|reason| CodeActionDisabled { reason }),
            ..CodeAction::default()
        })
    }
}
