//! Goes to a name's definition, declaration or type.

mod by_spelling;

use std::path::Path;

use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{Roles, SymbolFlags, SymbolKind, Target, TargetsQuery};
use cofferd_worker::syntax::directives::{Directive, DirectiveKind};
use cofferd_worker::text::{self, FileRange, Point, Span};
use serde::Serialize;

use crate::documents::{Document, Need};
use crate::features::caret::when;
use crate::features::inquiry::{self, Inquiry, Wait};
use crate::features::merged_index::{MergedIndex, foremost, sort_nearest_first};
use crate::index::Sought;
use crate::lsp::rpc::Params;
use crate::lsp::types;
use crate::session::{Feature, Outcome, Session, Step, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/definition" => Some(definition),
        "textDocument/declaration" => Some(declaration),
        "textDocument/typeDefinition" => Some(type_definition),
        "textDocument/symbolInfo" => Some(symbol_info),
        _ => None,
    },
    advertise: |_, server| {
        server.lsp.definition_provider = Some(true.into());
        server.lsp.declaration_provider = Some(true.into());
        server.lsp.type_definition_provider = Some(true.into());
    },
    ..Feature::EMPTY
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Definition,
    Declaration,
}

/// A target, with places that need no document to be read.
#[derive(Clone)]
struct Candidate {
    target: Target,
    declaration: Option<FileRange>,
    definitions: Vec<FileRange>,
}

fn definition(session: &mut Session, params: Params) -> Outcome {
    go(session, params, TargetsQuery::Meaning, Goal::Definition)
}

fn declaration(session: &mut Session, params: Params) -> Outcome {
    go(session, params, TargetsQuery::Meaning, Goal::Declaration)
}

fn type_definition(session: &mut Session, params: Params) -> Outcome {
    go(session, params, TargetsQuery::Type, Goal::Definition)
}

/// The result of clangd's `textDocument/symbolInfo`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SymbolDetails {
    name: String,
    container_name: String,
    usr: String,
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    declaration_range: Option<types::Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    definition_range: Option<types::Location>,
}

fn symbol_info(session: &mut Session, params: Params) -> Outcome {
    let (id, offset) = session.caret(params)?;
    Step::query(id, Span::at(offset), TargetsQuery::Meaning, move |session, _, targets| {
        let document = session.documents().get(id)?;
        let describe = |Target { symbol, usr, declaration, definition }: Target| {
            let digest = sha1_smol::Sha1::from(&usr).digest().to_string().to_uppercase();
            SymbolDetails {
                name: symbol.name,
                container_name: symbol.scope,
                usr,
                id: digest.get(..16).unwrap_or_default().into(),
                declaration_range: declaration.map(|place| session.location(document, &place)),
                definition_range: definition.map(|place| session.location(document, &place)),
            }
        };
        reply(&targets.into_iter().map(describe).collect::<Vec<_>>())
    })
}

fn go(session: &mut Session, params: Params, query: TargetsQuery, goal: Goal) -> Outcome {
    let (id, offset) = session.caret(params)?;
    if is_on_include(session.documents().get(id)?, offset) {
        return when(session, Need::Analysis, (id, offset), move |session, at| to_header(session, id, at));
    }
    Step::query(id, Span::at(offset), query, move |session, at, targets| {
        if targets.is_empty() && query == TargetsQuery::Meaning {
            // Only the exact parse tells which names Clang left unresolved.
            return when(session, Need::Settled, (id, at.start), move |session, at| {
                by_spelling::go(session, id, at)
            });
        }
        let document = session.documents().get(id)?;
        let candidates: Vec<_> = targets.into_iter().map(|target| Candidate::new(target, document)).collect();
        let (origin, caret) = (document.path.clone(), document.text.point(at.start));
        let is_complete = candidates.iter().all(|it| !it.needs_index(&origin, caret));
        if is_complete {
            let places = candidates.into_iter().flat_map(|it| it.choose(goal, None, &origin, caret));
            return reply_with(session, places.collect());
        }
        let (from, mut sought) = (origin.clone(), candidates.clone());
        sought.retain(|it| goal == Goal::Definition && it.needs_index(&origin, caret));
        let choose = move |index: &MergedIndex| -> Vec<FileRange> {
            candidates.iter().flat_map(|it| it.clone().choose(goal, Some(index), &origin, caret)).collect()
        };
        let inquiry = Inquiry::new(Wait::ForFirst, Some(from.clone()), choose, move |index, _| {
            let undefined = sought.iter().filter(|it| it.may_yet_be_defined(index, &from, caret));
            Sought {
                names: undefined.map(|it| inquiry::word_of(&it.target.symbol.name)).collect(),
                ..Sought::default()
            }
        });
        inquiry.ask(session, reply_with)
    })
}

pub fn reply_with(session: &mut Session, mut places: Vec<FileRange>) -> Outcome {
    places.dedup();
    reply(&places.iter().map(|place| session.file_location(place)).collect::<Vec<_>>())
}

fn is_on_include(document: &Document, offset: u32) -> bool {
    let (text, lines) = (document.text.as_str().as_bytes(), document.text.lines());
    let line = lines.line(text, lines.line_of(offset)).of_bytes(text);
    Directive::all(line).next().is_some_and(|directive| directive.kind == DirectiveKind::Include)
}

fn to_header(session: &mut Session, id: DocumentId, offset: u32) -> Outcome {
    let document = session.documents().get(id)?;
    let lines = document.text.lines();
    let mut includes = document.analysis().includes.iter();
    let header = includes
        .find(|it| lines.line_of(it.directive.start) == lines.line_of(offset))
        .and_then(|it| it.target.clone());
    let start = header.map(|path| FileRange { path, start: Point::default(), end: Point::default() });
    reply_with(session, start.into_iter().collect())
}

pub fn place_of(document: &Document, location: text::Location) -> FileRange {
    match location {
        text::Location::Elsewhere(place) => place,
        text::Location::Here(Span { start, end }) => FileRange {
            path: document.path.clone(),
            start: document.text.point(start),
            end: document.text.point(end),
        },
    }
}

fn holds(place: &FileRange, origin: &Path, caret: Point) -> bool {
    place.path == origin && (place.start..=place.end).contains(&caret)
}

impl Candidate {
    fn new(mut target: Target, document: &Document) -> Self {
        let place = |location| place_of(document, location);
        // A focused parse has not seen the file's other function definitions.
        let analysed = || {
            let mut all = document.analysis().occurrences.iter();
            let definition =
                all.find(|it| it.symbol == target.symbol.id && it.roles.contains(Roles::DEFINITION));
            definition.map(|it| text::Location::Here(it.span))
        };
        let definitions = target.definition.clone().or_else(analysed).into_iter().map(place).collect();
        Self { declaration: target.declaration.take().map(place), definitions, target }
    }

    fn is_at_pure_virtual(&self, origin: &Path, caret: Point) -> bool {
        self.target.symbol.flags.contains(SymbolFlags::PURE_VIRTUAL)
            && self.declaration.as_ref().is_some_and(|it| holds(it, origin, caret))
    }

    fn needs_index(&self, origin: &Path, caret: Point) -> bool {
        let symbol = &self.target.symbol;
        let may_be_elsewhere =
            symbol.kind != SymbolKind::Namespace && !symbol.flags.contains(SymbolFlags::LOCAL);
        self.definitions.is_empty() && may_be_elsewhere || self.is_at_pure_virtual(origin, caret)
    }

    /// Whether a unit that is not indexed yet could give a better answer than its declaration.
    fn may_yet_be_defined(&self, index: &MergedIndex, origin: &Path, caret: Point) -> bool {
        let symbol = &self.target.symbol;
        let mut declarations = index.symbol(symbol.id).into_iter().flat_map(|entry| entry.declarations);
        let is_expected = !symbol.flags.intersects(SymbolFlags::SYSTEM | SymbolFlags::PURE_VIRTUAL);
        self.is_at_pure_virtual(origin, caret)
            || is_expected && !declarations.any(|site| site.roles.contains(Roles::DEFINITION))
    }

    /// From a definition this leads to the declaration and back, whatever the goal.
    fn choose(
        mut self,
        goal: Goal,
        index: Option<&MergedIndex>,
        origin: &Path,
        caret: Point,
    ) -> Vec<FileRange> {
        if let Some(index) = index.filter(|_| self.needs_index(origin, caret)) {
            let id = self.target.symbol.id;
            let mut sites = index.symbol(id).map(|entry| entry.declarations).unwrap_or_default();
            // What a tool wrote, such as the body of a Qt signal, tells the user less than their own declaration.
            let is_declared_by_hand = sites.iter().any(|site| !site.roles.contains(Roles::GENERATED));
            sites.retain(|site| {
                site.roles.contains(Roles::DEFINITION)
                    && !(is_declared_by_hand && site.roles.contains(Roles::GENERATED))
            });
            if sites.is_empty() && goal == Goal::Definition && self.is_at_pure_virtual(origin, caret) {
                sites.extend(index.descendants(id).iter().filter_map(|entry| foremost(entry, origin)));
            }
            sort_nearest_first(&mut sites, origin);
            self.definitions = sites.into_iter().map(|site| site.range).collect();
        }
        let is_at_definition = self.definitions.iter().any(|it| holds(it, origin, caret));
        let is_at_declaration = self.declaration.as_ref().is_some_and(|it| holds(it, origin, caret));
        let wants_declaration = is_at_definition || goal == Goal::Declaration && !is_at_declaration;
        match self.declaration {
            Some(declaration) if wants_declaration || self.definitions.is_empty() => vec![declaration],
            _ => self.definitions,
        }
    }
}
