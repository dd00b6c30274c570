//! The names found so far, file by file.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::{Declarations, Declared};
use super::lookup::DependentName;
use super::punctuation::Operator;
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, File, Place, Unit};
use crate::features::dependent::Resolver;
use crate::parse::ParsedFile;
use crate::protocol::names::{Modifiers, Occurrence, Roles, SymbolFlags, SymbolId, SymbolKind, Token};
use crate::syntax::lexer::{Lexer, TokenKind, is_word_byte, word_at};
use crate::text::Span;

/// An occurrence, with the parts of the AST that it came from.
#[derive(Clone)]
pub struct Mention<'u> {
    pub span: Span,
    pub declared: Rc<Declared<'u>>,
    pub node: Cursor<'u>,
    pub roles: Roles,
    pub container: Option<SymbolId>,
    /// Beyond those of the declaration.
    pub modifiers: Modifiers,
}

impl Mention<'_> {
    /// Whether its span holds the symbol's name, or an operator's symbol.
    pub fn is_spelled(&self) -> bool {
        !self.roles.intersects(Roles::IMPLICIT | Roles::IN_MACRO)
    }

    pub fn occurrence(&self) -> Occurrence {
        let mut roles = self.roles;
        roles.set(Roles::INFERRED, self.modifiers.contains(Modifiers::DEPENDENT_NAME));
        Occurrence { span: self.span, symbol: self.declared.id, roles, container: self.container }
    }
}

/// A file whose names are wanted.
pub struct Source<'u> {
    pub file: File<'u>,
    pub text: &'u [u8],
    pub region: Span,
    pub mentions: Vec<Mention<'u>>,
    /// How many there were when they were last sorted.
    sorted: usize,
    pub unresolved: Vec<Occurrence>,
    /// Tokens that no symbol is behind, such as `auto` and `override`.
    pub keywords: Vec<Token>,
    /// The operators that no mention spells.
    pub operators: Vec<Operator>,
    /// Where each use of a macro starts and ends.
    pub expansions: FxHashMap<u32, u32>,
    /// Code in which names may depend on a template parameter.
    pub templates: Vec<Span>,
    /// Each function that is stored in a member or a global variable, with that.
    pub stored: Vec<(SymbolId, SymbolId)>,
    /// Whether it is a system header that only its declarations are wanted of.
    pub is_library: bool,
}

pub(super) enum Wanted<'u, 'a> {
    /// This part of one file, with its tokens.
    Region(&'u ParsedFile, Span),
    Files(&'a mut dyn FnMut(File<'u>) -> bool),
}

pub struct Table<'u, 'a> {
    pub declarations: Declarations<'u>,
    pub sources: Vec<Source<'u>>,
    pub(super) wanted: Wanted<'u, 'a>,
    pub(super) should_stop: &'a dyn Fn() -> bool,
    /// Indexes into `sources`; `None` for a file that is not wanted.
    by_file: FxHashMap<File<'u>, Option<usize>>,
    /// The offsets of each file's `#include`s.
    pub(super) includes: FxHashMap<File<'u>, Vec<u32>>,
    /// The functions that were instantiated from templates in the wanted files.
    pub(super) instantiations: Vec<Cursor<'u>>,
    pub(super) walked_types: FxHashSet<NodeKey>,
    pub(super) resolver: Resolver<'u>,
    /// Dependent names whose meaning is only likely. They stay gaps, and get their mentions afterwards.
    pub(super) guesses: Vec<DependentName<'u>>,
}

impl<'u, 'a> Table<'u, 'a> {
    pub fn of_region(file: &'u ParsedFile, region: Span) -> Self {
        let mut table = Self::new(&file.unit, Some(file), Wanted::Region(file, region), &|| false);
        file.file().and_then(|own| table.open(own));
        table
    }

    pub fn of_files(
        unit: &'u Unit,
        accept: &'a mut dyn FnMut(File<'u>) -> bool,
        should_stop: &'a dyn Fn() -> bool,
    ) -> Self {
        Self::new(unit, None, Wanted::Files(accept), should_stop)
    }

    fn new(
        unit: &'u Unit,
        own: Option<&'u ParsedFile>,
        wanted: Wanted<'u, 'a>,
        should_stop: &'a dyn Fn() -> bool,
    ) -> Self {
        Self {
            declarations: Declarations::new(unit, own),
            sources: Vec::new(),
            wanted,
            should_stop,
            by_file: FxHashMap::default(),
            includes: FxHashMap::default(),
            instantiations: Vec::new(),
            walked_types: FxHashSet::default(),
            resolver: Resolver::new(unit),
            guesses: Vec::new(),
        }
    }

    /// Finds every name, and leaves each source's mentions sorted.
    pub fn fill(&mut self) {
        self.walk_unit();
        self.fill_gaps(None);
    }

    /// Like [`Table::fill`], but takes trouble over one word only.
    pub fn fill_at(&mut self, word: Span) {
        match self.wanted {
            Wanted::Region(file, region) => self.walk_near(file, region),
            Wanted::Files(_) => self.walk_unit(),
        }
        self.fill_gaps(Some(word));
    }

    pub(super) fn wants_tokens(&self) -> bool {
        matches!(self.wanted, Wanted::Region(..))
    }

    /// The source of a file that this parse is known to have read.
    pub(super) fn open(&mut self, file: File<'u>) -> Option<usize> {
        if let Some(&known) = self.by_file.get(&file) {
            return known;
        }
        let unit = self.declarations.unit;
        let mut add = |text: &'u [u8], region| {
            self.sources.push(Source::new(file, text, region));
            self.sources.len() - 1
        };
        let index = match &mut self.wanted {
            Wanted::Region(own, _) if !own.is_own(file) => None,
            Wanted::Region(..) if self.by_file.values().any(Option::is_some) => Some(0),
            Wanted::Region(own, region) => Some(add(own.text().as_bytes(), *region)),
            Wanted::Files(accept) => {
                accept(file).then(|| unit.contents(file)).map(|text| add(text, Span::from(0..text.len())))
            }
        };
        self.by_file.insert(file, index);
        index
    }

    /// The source of a file, if that is open already.
    pub(super) fn source_of(&self, file: File<'u>) -> Option<usize> {
        self.by_file.get(&file).copied()?
    }

    /// The open source that has `place` in its region.
    pub(super) fn source_at(&self, place: Place<'u>) -> Option<usize> {
        self.source_of(place.file).filter(|&index| self.sources[index].region.contains(place.offset))
    }
}

impl<'u> Source<'u> {
    fn new(file: File<'u>, text: &'u [u8], region: Span) -> Self {
        Self {
            file,
            text,
            region,
            mentions: Vec::new(),
            sorted: 0,
            unresolved: Vec::new(),
            keywords: Vec::new(),
            operators: Vec::new(),
            expansions: FxHashMap::default(),
            templates: Vec::new(),
            stored: Vec::new(),
            is_library: false,
        }
    }

    /// The code from `offset` on.
    pub fn tokens_from(&self, offset: u32) -> impl Iterator<Item = Span> + use<'u> {
        Lexer::within(self.text, Span::new(offset, self.text.len() as u32)).code().map(|token| token.span)
    }

    pub fn token_after(&self, span: Span) -> &'u [u8] {
        self.tokens_from(span.end).next().unwrap_or_default().of_bytes(self.text)
    }

    /// A mention of `declared` where Clang says that it is. `None` for what only the compiler wrote.
    pub fn mention(&self, offset: u32, declared: Rc<Declared<'u>>, node: Cursor<'u>) -> Option<Mention<'u>> {
        if declared.name.is_empty() {
            return None;
        }
        let (span, roles) = match self.spelling(offset, &declared) {
            Some(span) => (span, Roles::empty()),
            None if self.expansions.contains_key(&offset) => {
                (self.tokens_from(offset).next()?, Roles::IN_MACRO)
            }
            None if is_called_unnamed(&declared) && node.is_expression() => {
                (self.tokens_from(offset).next()?, Roles::IMPLICIT)
            }
            None => return None,
        };
        Some(Mention { span, declared, node, roles, container: None, modifiers: Modifiers::empty() })
    }

    /// Notes that the word at `offset` may mean something else in an instantiation.
    pub(super) fn doubt(&mut self, offset: u32, roles: Roles, container: Option<SymbolId>) {
        let span = word_at(self.text, offset);
        if span.start == offset && !span.is_empty() {
            let (symbol, roles) = (
                SymbolId::unresolved(span.of_bytes(self.text)),
                roles | Roles::UNRESOLVED | Roles::DEPENDENT,
            );
            self.unresolved.push(Occurrence { span, symbol, roles, container });
        }
    }

    /// Marks what a rename cannot edit alone: a name that a macro pasted, the argument that it was pasted from,
    /// and an argument that names several symbols. Returns the pasted symbols, each with its macro's use.
    pub(super) fn mark_pasted(&mut self) -> Vec<(Span, Rc<Declared<'u>>)> {
        let is_shared = |it: &Mention| {
            !it.declared.flags.contains(SymbolFlags::LOCAL) && it.declared.kind != SymbolKind::Macro
        };
        let (mut pasted, mut first, mut expansion_end) = (Vec::<(Span, Rc<Declared>)>::new(), 0, 0);
        for same_span in self.mentions.chunk_by_mut(|a, b| a.span == b.span) {
            let start = same_span[0].span.start;
            if start >= expansion_end {
                first = pasted.len();
            }
            expansion_end = expansion_end.max(self.expansions.get(&start).copied().unwrap_or(0));
            if start >= expansion_end {
                continue;
            }
            let is_plain = |it: &Mention| {
                it.is_spelled()
                    && !it.roles.intersects(Roles::DEPENDENT | Roles::SPECIALISED)
                    && it.declared.kind != SymbolKind::Constructor
            };
            let symbols = same_span.iter().filter(|it| is_shared(it) && is_plain(it)).count();
            for mention in same_span {
                let name = &mention.declared.name;
                let is_pasted = match mention.roles.contains(Roles::IN_MACRO) {
                    true => mention.node.location().spelling().is_none(),
                    false => {
                        symbols > usize::from(is_shared(mention))
                            || pasted[first..].iter().any(|(_, it)| it.name.contains(name))
                    }
                };
                mention.roles.set(Roles::PASTED, is_pasted && mention.declared.kind != SymbolKind::Macro);
                if is_pasted && !mention.is_spelled() && is_shared(mention) {
                    pasted.push((Span::new(start, expansion_end), mention.declared.clone()));
                }
            }
        }
        pasted
    }

    fn spelling(&self, offset: u32, declared: &Declared) -> Option<Span> {
        let (name, rest) = (declared.name.as_bytes(), self.text.get(offset as usize..)?);
        if rest.starts_with(name) && !rest.get(name.len()).is_some_and(|&byte| is_word_byte(byte)) {
            return Some(Span::new(offset, offset + name.len() as u32));
        }
        let text = |span: &Span| span.of_bytes(self.text);
        let mut tokens = self.tokens_from(offset);
        match declared.kind {
            SymbolKind::Destructor => {
                let tilde = tokens.next().filter(|it| text(it) == b"~")?;
                Some(tilde.join(tokens.next()?))
            }
            // A temporary's location is where its qualified name starts.
            SymbolKind::Constructor => {
                let mut part = tokens.next()?;
                while text(&part) != name {
                    if text(&part) != b"::" {
                        tokens.next().filter(|it| text(it) == b"::")?;
                    }
                    part = tokens.next()?;
                }
                Some(part)
            }
            _ => {
                let symbol = operator_symbol(declared)?.as_bytes();
                let first = tokens.next()?;
                match text(&first) {
                    b"operator" => Some(first),
                    _ if symbol.starts_with(b" ") => None,
                    _ if rest.starts_with(symbol) => Some(Span::new(offset, offset + symbol.len() as u32)),
                    bracket => {
                        (matches!(symbol, b"()" | b"[]") && symbol.starts_with(bracket)).then_some(first)
                    }
                }
            }
        }
    }

    /// Sorts the mentions, the best of each span first, and merges those of one symbol.
    pub(super) fn sort(&mut self) {
        if self.sorted == self.mentions.len() {
            return;
        }
        let rank = |mention: &Mention| match mention.declared.kind {
            SymbolKind::Macro => 0,
            _ if !mention.is_spelled() || mention.roles.contains(Roles::SPECIALISED) => 4,
            _ if mention.roles.contains(Roles::DECLARATION) => 1,
            SymbolKind::Constructor => 3,
            _ => 2,
        };
        self.mentions.sort_by_key(|mention| mention.span);
        let (mut merged, mut run) = (Vec::<Mention>::with_capacity(self.mentions.len()), 0);
        let mut positions = FxHashMap::default();
        for mention in self.mentions.drain(..) {
            if merged.last().is_some_and(|last| last.span != mention.span) {
                merged[run..].sort_by_key(rank);
                run = merged.len();
            }
            let known = positions.entry(mention.declared.id).or_insert(usize::MAX);
            match merged.get_mut(*known).filter(|_| *known >= run) {
                Some(kept) => {
                    let only_if_both = Roles::DEPENDENT | Roles::SPECIALISED;
                    kept.roles =
                        (kept.roles | mention.roles).difference(only_if_both) | kept.roles & mention.roles;
                }
                None => {
                    *known = merged.len();
                    merged.push(mention);
                }
            }
        }
        merged[run..].sort_by_key(rank);
        (self.sorted, self.mentions) = (merged.len(), merged);
    }

    /// The tokens of the region, without comments.
    pub fn lexer(&self) -> impl Iterator<Item = crate::syntax::lexer::Token> + use<'u> {
        Lexer::over(self.text, self.region).filter(|token| token.kind != TokenKind::Comment)
    }
}

/// What follows `operator` in the name of an operator or a conversion.
pub fn operator_symbol<'a>(declared: &'a Declared) -> Option<&'a str> {
    let symbol = declared.name.strip_prefix("operator").filter(|_| declared.kind.is_callable())?;
    symbol.bytes().next().filter(|&first| !is_word_byte(first)).map(|_| symbol)
}

fn is_called_unnamed(declared: &Declared) -> bool {
    matches!(declared.kind, SymbolKind::Constructor | SymbolKind::Conversion)
        && !declared.flags.contains(SymbolFlags::LOCAL)
        || declared.name.starts_with("operator\"\"")
}
