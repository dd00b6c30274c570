//! The candidates of the word being typed, and the scopes' names that they draw on.

use std::rc::Rc;

use cofferd_worker::headers::include_block::IncludeBlock;
use cofferd_worker::protocol::completion::{Candidate, CandidateKind, Candidates, Scope, Sorts};
use cofferd_worker::protocol::input::{Digest, ParseInput};
use cofferd_worker::syntax::keywords;
use cofferd_worker::text::{Lead, Span};

use super::Question;
use super::fuzzy::Pattern;
use super::unincluded::LastHits;
use super::usage::Usage;
use crate::documents::Document;

/// All that a word's candidates depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WordKey {
    surroundings: Digest,
    initial: Option<u8>,
}

impl WordKey {
    pub fn of(question: &Question, input: &ParseInput) -> Self {
        let mut before = Span::new(0, question.site.start).of(question.text.as_str());
        // So the list that is made at a comma serves after the blank. A header's name may hold blanks.
        if !matches!(question.site.lead, Lead::Include(_)) {
            before = before.trim_ascii_end();
        }
        let texts = [before, question.rest()].map(|text| Digest::of_content(text.as_bytes()));
        Self {
            surroundings: Digest::of(&(
                question.document,
                question.site.lead,
                texts,
                &input.base,
                &input.command,
                input.epoch,
            )),
            initial: question.typed().bytes().next().map(|byte| byte.to_ascii_lowercase()),
        }
    }

    pub fn initial(self) -> Option<u8> {
        self.initial
    }

    /// A list that was made before the first letter serves for any.
    pub fn serves(self, wanted: WordKey) -> bool {
        self.surroundings == wanted.surroundings && self.initial.is_none_or(|it| Some(it) == wanted.initial)
    }
}

pub struct WordList {
    pub near: Vec<Candidate>,
    pub visible: Option<ScopeNames>,
    pub expected_type: Option<String>,
    pub usage: Usage,
    pub includes: IncludeBlock,
    /// Whether it was made from the text alone.
    pub is_guessed: bool,
    pub hits: LastHits,
}

/// The precompiled names that may be written at a site.
pub struct ScopeNames {
    pub around: Rc<Scope>,
    pub sorts: Sorts,
    offered: Option<Rc<Scope>>,
    /// The offered names that are of the right sort and match the first letter.
    matching: Vec<usize>,
}

impl ScopeNames {
    pub fn names(&self) -> impl Iterator<Item = &Candidate> {
        self.matching.iter().filter_map(|&index| self.offered.as_ref()?.names.get(index))
    }
}

impl WordList {
    pub fn new(question: &Question, found: Candidates, scopes: &[Rc<Scope>], includes: IncludeBlock) -> Self {
        let scope = |key| scopes.iter().find(|scope| scope.key == key).cloned();
        let initial = Pattern::new(question.typed().get(..1).unwrap_or_default());
        let visible = found.visible.and_then(|visible| {
            let offered = visible.offered.and_then(scope);
            let names = offered.iter().flat_map(|scope| &scope.names).enumerate();
            let matching =
                names.filter(|(_, it)| visible.sorts.admit(it.kind) && initial.may_start(&it.name));
            let matching = matching.map(|(index, _)| index).collect();
            Some(ScopeNames { around: scope(visible.around)?, sorts: visible.sorts, offered, matching })
        });
        let (mut near, usage) = (found.near, Usage::near(question));
        if question.site.lead == Lead::Definition {
            near.extend(usage.words().map(|word| Candidate::new(word, CandidateKind::Word)));
        }
        Self {
            near,
            visible,
            expected_type: found.expected_type,
            usage,
            includes,
            is_guessed: false,
            hits: LastHits::default(),
        }
    }

    /// What can be offered without Clang: the text's words, keywords, and what the index knows.
    pub fn guessed(question: &Question, document: &Document) -> Self {
        let usage = Usage::far(question);
        let is_cxx = document.contexts.current().is_none_or(|context| context.command.language.is_cxx());
        let keywords: Vec<_> = keywords::common(is_cxx).collect();
        let words = usage.words().filter(|word| !keywords.contains(word));
        let mut near: Vec<_> = words.map(|word| Candidate::new(word, CandidateKind::Word)).collect();
        match question.site.lead {
            Lead::Plain => near
                .extend(keywords.into_iter().map(|keyword| Candidate::new(keyword, CandidateKind::Keyword))),
            Lead::Hash | Lead::Include(_) | Lead::Pragma(_) | Lead::ArgumentComment(_) => near.clear(),
            _ => {}
        }
        let visible =
            matches!(question.site.lead, Lead::Plain | Lead::Qualifier(Some(_))).then(|| ScopeNames {
                around: Rc::new(Scope { open: vec![String::new()], ..Scope::default() }),
                sorts: Sorts::all(),
                offered: None,
                matching: Vec::new(),
            });
        let includes = includes_of(question, document);
        Self {
            near,
            visible,
            expected_type: None,
            usage,
            includes,
            is_guessed: true,
            hits: LastHits::default(),
        }
    }
}

pub fn includes_of(question: &Question, document: &Document) -> IncludeBlock {
    IncludeBlock::of(question.text.as_str(), document.analysis(), question.site.start)
}
