//! Accounts for the words that the walk gave no meaning.
//!
//! The resolver knows the dependent names that have a qualifier, and libclang's indexer a few operands. That is slow
//! and cannot be confined to a region, so it runs only where it may help. A template's instantiations tell what else
//! its dependent names come to mean. The words that remain are recorded as unresolved.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::{DependentName, innermost_declaration};
use super::symbols::{is_alias, is_variable_pattern};
use super::table::{Mention, Source, Table, Wanted};
use super::walk::is_container;
use super::words::Gap;
use crate::clang::indexer::Indexed;
use crate::clang::{Cursor, Kind, Place};
use crate::protocol::names::{Modifiers, Roles, SymbolKind, TokenType};
use crate::syntax::lexer::Lexer;
use crate::syntax::tree::Tree;
use crate::text::Span;

impl<'u> Table<'u, '_> {
    pub(super) fn fill_gaps(&mut self, only: Option<Span>) {
        let is_wanted = |gap: &Gap| only.is_none_or(|word| word == gap.span);
        let mut gaps = self.find_gaps();
        // The region may have started inside a comment.
        if let (Some(word), Some(source)) = (only, self.sources.first()) {
            let is_code = || {
                Lexer::new(source.text).find(|it| it.span.end > word.start).is_some_and(|it| it.span == word)
            };
            if !gaps.iter().flatten().any(is_wanted) || !is_code() {
                return;
            }
        }
        // What only the indexer sees is C++, and in a unit's index it would take a tenth of the time.
        let may_help = self.declarations.unit.is_cxx || self.wants_tokens();
        // The qualifier of a word that is wanted may be a gap too.
        if may_help
            && gaps.iter().flatten().any(|gap| gap.is_promising && (is_wanted(gap) || is_qualifier(gap)))
        {
            self.ask_indexer(&places(&gaps, |gap| gap.is_promising));
            gaps = self.find_gaps();
        }
        self.look_up_in_place(&mut gaps, |gap| is_wanted(gap) || is_qualifier(gap));
        for (index, gaps) in gaps.iter_mut().enumerate() {
            self.resolve_qualified(index, gaps, is_wanted);
        }
        for guess in std::mem::take(&mut self.guesses) {
            // A guess leaves its word the colour of a dependent name, but a trait's value is a constant in any case.
            let source = self
                .source_at(guess.place)
                .filter(|_| guess.resolved.declarations[0].kind() == Kind::VarDecl);
            if let Some(gaps) = source.map(|index| &mut gaps[index])
                && let Ok(found) = gaps.binary_search_by_key(&guess.place.offset, |gap| gap.span.start)
            {
                gaps[found].token = None;
            }
            self.add_dependent(guess);
        }
        self.walk_instantiations(&places(&gaps, |gap| {
            gap.roles.contains(Roles::DEPENDENT) && is_wanted(gap)
        }));
        for (source, gaps) in self.sources.iter_mut().zip(gaps) {
            source.record(gaps);
        }
    }

    fn resolve_qualified(&mut self, index: usize, gaps: &mut Vec<Gap>, is_wanted: impl Fn(&Gap) -> bool) {
        let is_open = |gap: &Gap| gap.roles.contains(Roles::DEPENDENT | Roles::QUALIFIED) && is_wanted(gap);
        if !gaps.iter().any(is_open) {
            return;
        }
        self.sources[index].sort();
        let source = &self.sources[index];
        let tree = Tree::new(source.text, source.region);
        let meaning = |word: Span| {
            let from = source.mentions.partition_point(|it| it.span.start < word.start);
            let mut here = source.mentions[from..].iter().take_while(|it| it.span == word);
            Some(here.find(|it| it.is_spelled() && it.declared.kind != SymbolKind::Macro)?.declared.cursor)
        };
        let mut names = Vec::new();
        gaps.retain(|gap| {
            let start = is_open(gap).then(|| tree.last_before(gap.span.start)?.qualifier().last()).flatten();
            let resolved =
                start.and_then(|it| self.resolver.qualified(source.text, it.span().join(gap.span), &meaning));
            let Some(resolved) = resolved else { return true };
            let (is_guess, place) = (resolved.is_guess, Place { file: source.file, offset: gap.span.start });
            names.push(DependentName {
                place,
                resolved,
                node: None,
                container: source.container_at(gap.span),
            });
            is_guess
        });
        names.into_iter().for_each(|name| self.note_dependent(name));
    }

    fn find_gaps(&mut self) -> Vec<Vec<Gap>> {
        let unit = self.declarations.unit;
        let is_typed = matches!(self.wanted, Wanted::Region(file, _) if file.input.focus.is_some());
        self.sources.iter_mut().for_each(Source::sort);
        let gaps = |source: &Source<'u>| {
            if source.is_library { Vec::new() } else { source.gaps(unit.skipped(source.file), is_typed) }
        };
        self.sources.iter().map(gaps).collect()
    }

    /// Resolves, in an open file, the macros in other macros' bodies and the plain names in templates.
    fn look_up_in_place(&mut self, gaps: &mut [Vec<Gap>], is_wanted: impl Fn(&Gap) -> bool) {
        let (true, [gaps], Some(source)) = (self.wants_tokens(), gaps, self.sources.first()) else { return };
        let (file, text, unit) = (source.file, source.text, self.declarations.unit);
        // Those that the file uses are found by name later.
        let used = source.mentions.iter().filter(|it| it.declared.kind == SymbolKind::Macro);
        let mut macros: FxHashMap<_, _> = used.map(|it| (it.span.of_bytes(text), None)).collect();
        let sorted = source.mentions.len();
        let is_cxx = matches!(self.wanted, Wanted::Region(file, _) if file.is_cxx());
        let mut aliases = FxHashMap::default();
        gaps.retain(|gap| {
            let (word, place) = (gap.span.of_bytes(text), Place { file, offset: gap.span.start });
            let target =
                if !is_wanted(gap) || gap.token.is_some() && !is_qualifier(gap) || gap.local.is_some() {
                    None
                } else if gap.roles.contains(Roles::IN_MACRO) && !word.iter().any(u8::is_ascii_lowercase) {
                    let look_up =
                        || unit.cursor_at(place).filter(|it| it.kind() == Kind::MacroExpansion)?.referenced();
                    *macros.entry(word).or_insert_with(look_up)
                } else if gap.roles == Roles::UNRESOLVED | Roles::DEPENDENT {
                    let owner = unit
                        .cursor_at(place)
                        .and_then(|it| if it.is_declaration() { Some(it) } else { it.semantic_parent() });
                    let owner = owner.unwrap_or_else(|| innermost_declaration(unit, place));
                    let visible =
                        str::from_utf8(word).ok().and_then(|name| self.resolver.visible_from(owner, name));
                    // No lookup reaches into precompiled headers, but the name after a qualifier knows its scopes.
                    visible.or_else(|| {
                        let mentions = &self.sources[0].mentions[..sorted];
                        let next =
                            mentions.get(mentions.partition_point(|it| it.span.start < gap.span.end))?;
                        let is_next =
                            Span::new(gap.span.end, next.span.start).of_bytes(text).trim_ascii() == b"::";
                        next.declared.cursor.scopes().find(|it| is_next && it.spelling().as_bytes() == word)
                    })
                } else if gap.roles == Roles::UNRESOLVED && gap.is_live && is_cxx {
                    // Clang shows nothing of an alias that a using-declaration brought in, as in `using std::string`.
                    *aliases.entry(word).or_insert_with(|| {
                        memchr::memmem::find(text, &[b"::", word, b";"].concat())?;
                        let found = self
                            .resolver
                            .visible_from(innermost_declaration(unit, place), str::from_utf8(word).ok()?);
                        found.filter(|&it| is_alias(it))
                    })
                } else {
                    None
                };
            target.and_then(|it| self.add(place, it, it, None)).is_none()
        });
    }

    fn ask_indexer(&mut self, gaps: &FxHashSet<(usize, u32)>) {
        let (mut declarations, mut references) = (Vec::new(), Vec::new());
        let gap_at = |place: Option<Place<'u>>| {
            place.filter(|&place| {
                self.source_at(place).is_some_and(|index| gaps.contains(&(index, place.offset)))
            })
        };
        let mut report = |indexed| match indexed {
            Indexed::Declaration(cursor) => {
                let place = cursor.location().place();
                // A walk sees nothing inside a variable template.
                let is_unseen =
                    |it: &Place<'u>| self.source_of(it.file).is_some() && is_variable_pattern(cursor);
                declarations.extend(gap_at(place).or(place.filter(is_unseen)).map(|it| (it, cursor)))
            }
            Indexed::Reference { node, location, target, container } => {
                references.extend(gap_at(location.place()).map(|place| (place, target, node, container)));
            }
        };
        self.declarations.unit.run_indexer(&mut report, self.should_stop);

        let mut walked = None;
        for (place, declaration) in declarations {
            if !walked
                .is_some_and(|(file, extent): (_, Span)| file == place.file && extent.contains(place.offset))
            {
                walked = declaration.extent().place();
                self.walk_declaration(declaration);
            }
        }
        for (place, target, node, container) in references {
            let mut containers = container.into_iter().flat_map(|it| std::iter::once(it).chain(it.scopes()));
            let container = containers.find_map(|it| self.declarations.get(it).filter(|it| is_container(it)));
            let in_template = || target.semantic_parent().is_some_and(|it| it.kind().is_template());
            let is_dependent = node.referenced().is_none_or(|it| !it.is_declaration())
                || node.kind() == Kind::TypeRef && in_template();
            if let Some(mention) = self.add(place, target, node, container.map(|it| it.id)) {
                mention.modifiers.set(Modifiers::DEPENDENT_NAME, is_dependent);
                mention.roles.set(Roles::CALL, mention.declared.kind.is_callable());
                mention.roles.set(Roles::READ, mention.declared.kind.is_variable());
            }
        }
    }

    fn walk_instantiations(&mut self, gaps: &FxHashSet<(usize, u32)>) {
        let mut sorted: Vec<_> = gaps.iter().copied().collect();
        sorted.sort_unstable();
        let holds_gap = |table: &Self, function: Cursor<'u>| {
            let (file, extent) = function.extent().place()?;
            let index = table.source_of(file)?;
            let &(next_index, next) =
                sorted.get(sorted.partition_point(|&gap| gap < (index, extent.start)))?;
            (next_index == index && extent.contains(next)).then_some(index)
        };
        for function in std::mem::take(&mut self.instantiations) {
            let is_in_source =
                function.location().place().is_some_and(|it| self.source_of(it.file).is_some());
            let Some(index) = is_in_source.then(|| holds_gap(self, function)).flatten() else { continue };
            let source = &self.sources[index];
            let before = (source.mentions.len(), source.keywords.len(), source.unresolved.len());
            self.walk_declaration(function);
            let source = &mut self.sources[index];
            let mut found = source.mentions.split_off(before.0);
            found.retain(|it| it.is_spelled() && gaps.contains(&(index, it.span.start)));
            source
                .mentions
                .extend(found.into_iter().map(|it| Mention { roles: it.roles | Roles::DEPENDENT, ..it }));
            source.keywords.truncate(before.1);
            source.unresolved.truncate(before.2);
        }
    }
}

/// The source and offset of the gaps that `accept` takes.
fn places(gaps: &[Vec<Gap>], accept: impl Fn(&Gap) -> bool) -> FxHashSet<(usize, u32)> {
    let all = gaps.iter().enumerate().flat_map(|(index, gaps)| gaps.iter().map(move |gap| (index, gap)));
    all.filter(|(_, gap)| accept(gap)).map(|(index, gap)| (index, gap.span.start)).collect()
}

/// Whether a dependent word comes before `::`, or is a type for another reason.
fn is_qualifier(gap: &Gap) -> bool {
    gap.token == Some(TokenType::Type)
}
