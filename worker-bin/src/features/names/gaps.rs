//! Accounts for the words that the walk gave no meaning.
//!
//! libclang's indexer knows some of them: dependent names and a few operands. It is
//! slow and cannot be confined to a region, so it runs only where it may help. A template's instantiations tell
//! what else its dependent names come to mean. The words that remain are recorded as unresolved.

use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::Blocks;
use super::declarations::Declared;
use super::keywords::is_keyword;
use super::lookup::{innermost_declaration, is_alias};
use super::symbols::macro_parameters;
use super::table::{Mention, Source, Table, Wanted};
use super::walk::is_container;
use crate::clang::indexer::Indexed;
use crate::clang::{Cursor, Kind, Place};
use crate::protocol::names::{
    Modifiers, Occurrence, Roles, SymbolFlags, SymbolId, SymbolKind, Token, TokenType,
};
use crate::protocol::text::Span;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, TokenKind};

const LOCALS_SEARCHED: usize = 1024;
/// In tokens.
const LONGEST_TYPE: usize = 512;

/// A word that no mention spells.
struct Gap {
    span: Span,
    /// Those that it has if it stays unresolved.
    roles: Roles,
    /// Whether the indexer may know it.
    is_promising: bool,
    /// Whether it is in code that is compiled.
    is_live: bool,
    /// How it is coloured, as a dependent name or a macro that is not defined.
    token: Option<TokenType>,
    /// The local symbol of its name that is in scope.
    local: Option<SymbolId>,
}

/// Tells whether each of a rising series of offsets is in one of some spans.
struct Sweep {
    /// The last to start comes first.
    pending: Vec<Span>,
    covered_to: u32,
}

impl Sweep {
    fn new(spans: impl Iterator<Item = Span>) -> Self {
        let mut pending: Vec<_> = spans.collect();
        pending.sort_unstable_by(|a, b| b.cmp(a));
        Self { pending, covered_to: 0 }
    }

    fn covers(&mut self, offset: u32) -> bool {
        while let Some(span) = self.pending.pop_if(|span| span.start <= offset) {
            self.covered_to = self.covered_to.max(span.end);
        }
        offset < self.covered_to
    }
}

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
        let promising = places(&gaps, |gap| gap.is_promising && is_wanted(gap));
        if !promising.is_empty() {
            self.ask_indexer(&promising);
            gaps = self.find_gaps();
        }
        self.look_up_in_place(&mut gaps, is_wanted);
        self.walk_instantiations(&places(&gaps, |gap| {
            gap.roles.contains(Roles::DEPENDENT) && is_wanted(gap)
        }));
        for (source, gaps) in self.sources.iter_mut().zip(gaps) {
            source.record(gaps);
        }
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
        let mut aliases = FxHashMap::default();
        gaps.retain(|gap| {
            let (word, place) = (gap.span.of_bytes(text), Place { file, offset: gap.span.start });
            let is_qualifier = gap.token == Some(TokenType::Type);
            let target = if !is_wanted(gap) || gap.token.is_some() && !is_qualifier || gap.local.is_some() {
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
                str::from_utf8(word).ok().and_then(|name| self.members.visible_from(owner, name))
            } else if gap.roles == Roles::UNRESOLVED && gap.is_live {
                // Clang shows nothing of an alias that a using-declaration brought in, as in `using std::string`.
                *aliases.entry(word).or_insert_with(|| {
                    memchr::memmem::find(text, &[b"::", word, b";"].concat())?;
                    let found = self
                        .members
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
                declarations.extend(gap_at(cursor.location().place()).map(|it| (it, cursor)))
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

impl<'u> Source<'u> {
    fn gaps(&self, skipped: Vec<Span>, is_typed: bool) -> Vec<Gap> {
        let mut in_macro = Sweep::new(self.expansions.iter().map(|(&start, &end)| Span::new(start, end)));
        let mut known = Sweep::new(self.mentions.iter().filter(|it| it.is_spelled()).map(|it| it.span));
        let mut disabled =
            Sweep::new(skipped.iter().copied().filter(|&it| is_commented_out(it.of_bytes(self.text))));
        let mut skipped = Sweep::new(skipped.into_iter());
        let mut templates = Sweep::new(self.templates.iter().copied());
        let mut is_gap = |span: Span| {
            !known.covers(span.start)
                && !disabled.covers(span.start)
                && !is_keyword(span.of_bytes(self.text))
                && !self.expansions.contains_key(&span.start)
        };
        let is_local = |it: &&Mention| {
            it.roles.contains(Roles::DECLARATION)
                && it.declared.flags & (SymbolFlags::LOCAL | SymbolFlags::MEMBER) == SymbolFlags::LOCAL
                && it.declared.kind != SymbolKind::TemplateParameter
        };
        let (mut locals, mut blocks) = (self.mentions.iter().filter(is_local).peekable(), Blocks::default());
        let mut gaps = Vec::new();
        // For each open parenthesis, the token before it.
        let mut openers: Vec<&[u8]> = Vec::new();
        let (mut previous, mut in_attribute): (&[u8], _) = (b"", false);
        let mut type_names = FxHashSet::default();
        for token in self.lexer() {
            let (span, text) = (token.span, token.span.of_bytes(self.text));
            let is_live = !skipped.covers(span.start);
            if is_live && token.kind != TokenKind::Directive {
                blocks.step(text);
            }
            while let Some(local) = locals.next_if(|it| it.span.start <= span.start) {
                blocks.declare(&*local.declared);
            }
            match (token.kind, text) {
                (TokenKind::Directive, _) => {
                    gaps.extend(self.directive_gaps(span).into_iter().filter(|gap| is_gap(gap.span)));
                    continue;
                }
                (_, b"(") => openers.push(previous),
                (_, b")") => drop(openers.pop()),
                (_, b"[") => in_attribute |= previous == b"[",
                (_, b"]") => in_attribute = false,
                (_, b"typename") => type_names.extend(self.last_name_after(span)),
                // The name of an attribute is no symbol, though its arguments may be.
                _ if in_attribute && previous != b"("
                    || matches!(openers[..], [.., b"__attribute__", b"("]) => {}
                (TokenKind::Word, _) if is_gap(span) => {
                    let is_dependent = is_live && templates.covers(span.start);
                    let is_operand = || {
                        openers.iter().rev().take(8).any(|it| matches!(*it, b"noexcept" | b"switch" | b"for"))
                    };
                    let mut roles = Roles::UNRESOLVED | position(previous);
                    if previous == b"template" {
                        roles |= Roles::AFTER_DOT | Roles::QUALIFIED;
                    }
                    roles.set(Roles::DEPENDENT, is_dependent);
                    let token = match self.token_after(span) {
                        _ if !is_dependent => None,
                        b"<" if previous == b"template" && type_names.contains(&span) => {
                            Some(TokenType::Class)
                        }
                        b"::" => Some(TokenType::Type),
                        _ if previous == b"::" && type_names.contains(&span) => Some(TokenType::Type),
                        next => (next == b"(" || roles.intersects(Roles::AFTER_DOT | Roles::QUALIFIED))
                            .then_some(TokenType::Unknown),
                    };
                    // A macro may drop its arguments, and a body that is being typed is full of unknown words.
                    let is_plain = !is_typed && !in_macro.covers(span.start);
                    let is_promising = is_dependent || is_live && (is_plain || is_operand());
                    let in_scope = blocks
                        .visible()
                        .take(LOCALS_SEARCHED)
                        .find(|it: &&&Declared| it.name.as_bytes() == text);
                    let local = in_scope.filter(|_| position(previous).is_empty()).map(|it| it.id);
                    gaps.push(Gap { span, roles, is_promising, is_live, token, local });
                }
                _ => {}
            }
            previous = text;
        }
        gaps
    }

    /// The last part of the qualified name after `keyword`, such as `type` in `typename a<b>::type`.
    fn last_name_after(&self, keyword: Span) -> Option<Span> {
        let (mut last, mut expects_name, mut angles, mut parentheses) = (None, true, 0u32, 0u32);
        for span in self.tokens_from(keyword.end).take(LONGEST_TYPE) {
            match span.of_bytes(self.text) {
                b"(" if angles > 0 || last.is_none() => parentheses += 1,
                b")" if parentheses > 0 => parentheses -= 1,
                _ if parentheses > 0 => {}
                b"<" => angles += 1,
                b">" if angles > 0 => angles -= 1,
                _ if angles > 0 => {}
                b"::" => expects_name = true,
                b"template" | b"decltype" => {}
                _ if std::mem::take(&mut expects_name) => last = Some(span),
                _ => break,
            }
        }
        last
    }

    /// The words of a directive that may be macros, or come to name something where a macro is used.
    fn directive_gaps(&self, span: Span) -> Vec<Gap> {
        let directive = Directive::at(self.text, span);
        let parameters = match directive.kind {
            DirectiveKind::Define => {
                macro_parameters(directive.arguments.of_bytes(self.text)).unwrap_or_default()
            }
            DirectiveKind::If | DirectiveKind::Else | DirectiveKind::Undef => Vec::new(),
            _ => return Vec::new(),
        };
        let (mut gaps, mut previous) = (Vec::new(), &b""[..]);
        let mut is_test_open = false;
        for word in Lexer::within(self.text, directive.arguments).code() {
            let text = word.span.of_bytes(self.text);
            if word.kind == TokenKind::Word && !parameters.iter().any(|it| it.as_bytes() == text) {
                let roles = Roles::UNRESOLVED | Roles::IN_MACRO | position(previous);
                let is_tested = previous == b"defined" || is_test_open || directive.keyword.ends_with(b"def");
                let token = is_tested.then_some(TokenType::Macro);
                gaps.push(Gap {
                    span: word.span,
                    roles,
                    is_promising: false,
                    is_live: false,
                    token,
                    local: None,
                });
            }
            is_test_open = (previous, text) == (b"defined", b"(");
            previous = text;
        }
        gaps
    }

    fn record(&mut self, gaps: Vec<Gap>) {
        self.sort();
        let pasted = self.mark_pasted();
        let macros = self.mentions.iter().filter(|it| it.declared.kind == SymbolKind::Macro);
        let macros: FxHashMap<&[u8], &Mention> = macros.map(|it| (it.span.of_bytes(self.text), it)).collect();
        let mut in_directives = Vec::new();
        for Gap { span, roles, token, local, .. } in gaps {
            let word = span.of_bytes(self.text);
            if let Some(&known) = macros.get(word).filter(|_| roles.contains(Roles::IN_MACRO)) {
                in_directives.push(Mention { span, roles: Roles::empty(), ..known.clone() });
                continue;
            }
            // A macro's argument that became part of another name, as a test's name does, refers to nothing.
            let (earlier, _) =
                pasted.split_at(pasted.partition_point(|(expansion, _)| expansion.start <= span.start));
            let mut around = earlier.iter().rev().take_while(|(expansion, _)| expansion.contains(span.start));
            if around.any(|(_, made)| memchr::memmem::find(made.name.as_bytes(), word).is_some()) {
                continue;
            }
            let before = &self.mentions[..self.mentions.partition_point(|it| it.span.start < span.start)];
            let container =
                before.iter().rev().take(16).find(|it| it.declared.kind != SymbolKind::Macro).and_then(
                    |it| {
                        let is_entered = it.roles.contains(Roles::DEFINITION) && is_container(&it.declared);
                        if is_entered { Some(it.declared.id) } else { it.container }
                    },
                );
            self.unresolved.push(Occurrence {
                span,
                symbol: local.unwrap_or_else(|| SymbolId::unresolved(word)),
                roles,
                container,
            });
            let modifiers = match token {
                Some(TokenType::Macro) => Modifiers::GLOBAL_SCOPE,
                _ => Modifiers::DEPENDENT_NAME | Modifiers::CLASS_SCOPE,
            };
            self.keywords.extend(token.map(|ty| Token { span, ty, modifiers }));
        }
        if !in_directives.is_empty() {
            self.mentions.extend(in_directives);
            self.sort();
        }
    }
}

/// Whether a skipped range is under `#if 0`, and so in no configuration.
fn is_commented_out(skipped: &[u8]) -> bool {
    let mut directives = Directive::all(skipped);
    let is_never = |it: Directive| {
        let condition: Vec<_> =
            Lexer::within(skipped, it.arguments).code().map(|it| it.span.of_bytes(skipped)).collect();
        it.keyword == b"if" && condition == [b"0"]
    };
    directives.next().is_some_and(is_never) && directives.all(|it| !it.keyword.starts_with(b"elif"))
}

fn position(previous: &[u8]) -> Roles {
    match previous {
        b"." | b"->" => Roles::AFTER_DOT,
        b"::" => Roles::QUALIFIED,
        _ => Roles::empty(),
    }
}
