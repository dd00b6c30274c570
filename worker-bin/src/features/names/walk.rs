//! Walks the AST for the names in it. Most are found this way; `gaps` looks for the rest.

use std::rc::Rc;

use super::declarations::Declared;
use super::punctuation::Operator;
use super::table::{Mention, Table};
use super::{forwarding, pointers, style, usage};
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, Kind, Place, Visit};
use crate::features::targets::deduced;
use crate::protocol::names::{Modifiers, Roles, SymbolFlags, SymbolId, SymbolKind, Token, TokenType};
use crate::syntax::keywords::is_reserved;

use crate::parse::ParsedFile;
use crate::syntax::lexer::is_word_byte;
use crate::text::Span;

/// A cursor that the walk is inside.
#[derive(Clone, Copy)]
pub struct Frame<'u> {
    pub cursor: Cursor<'u>,
    pub kind: Kind,
    key: NodeKey,
    pub container: Option<SymbolId>,
    pub in_template: bool,
    in_library: bool,
    /// How many of its children were visited.
    pub visited: u32,
}

impl<'u> Frame<'u> {
    fn outermost(cursor: Cursor<'u>, kind: Kind, container: Option<SymbolId>) -> Self {
        Self { cursor, kind, key: cursor.key(), container, in_template: false, in_library: false, visited: 0 }
    }
}

const NODES_BETWEEN_STOPS: u32 = 1024;

impl<'u> Table<'u, '_> {
    pub(super) fn walk_unit(&mut self) {
        self.walk_below(Frame::outermost(self.declarations.unit.cursor(), Kind::TranslationUnit, None));
    }

    /// Walks a declaration that the walk of the unit did not.
    pub(super) fn walk_declaration(&mut self, declaration: Cursor<'u>) {
        let parent = declaration.lexical_parent().unwrap_or(declaration);
        let container = self.declarations.get(parent).filter(|it| is_container(it)).map(|it| it.id);
        let outside = Frame::outermost(parent, Kind::Other, container);
        if let Some(frame) = self.visit(declaration, &[outside]) {
            self.walk_below(frame);
        }
    }

    fn walk_below(&mut self, root: Frame<'u>) {
        root.cursor.walk(self.visitor(root));
    }

    /// Like [`Table::walk_unit`], but quick if `region` is a small part of a long file.
    pub(super) fn walk_near(&mut self, file: &'u ParsedFile, region: Span) {
        file.walk_near(
            region,
            self.visitor(Frame::outermost(file.unit.cursor(), Kind::TranslationUnit, None)),
        );
    }

    fn visitor(&mut self, root: Frame<'u>) -> impl FnMut(Cursor<'u>, Cursor<'u>) -> Visit {
        let (mut stack, mut count) = (vec![root], 0u32);
        move |cursor, parent| {
            count = count.wrapping_add(1);
            if count.is_multiple_of(NODES_BETWEEN_STOPS) && (self.should_stop)() {
                return Visit::Stop;
            }
            // An attribute or a reference has the key of its declaration, so the kind counts too.
            let parent = (parent.key(), parent.kind());
            stack.truncate(
                stack
                    .iter()
                    .rposition(|frame| (frame.key, frame.kind) == parent)
                    .map_or(stack.len(), |it| it + 1),
            );
            stack.last_mut().into_iter().for_each(|parent| parent.visited += 1);
            self.visit(cursor, &stack).map_or(Visit::Skip, |frame| {
                stack.push(frame);
                Visit::Enter
            })
        }
    }

    /// Notes what `cursor` names. `None` if nothing below it is wanted.
    fn visit(&mut self, cursor: Cursor<'u>, stack: &[Frame<'u>]) -> Option<Frame<'u>> {
        let (kind, parent) = (cursor.kind(), stack.last()?);
        let mut frame = Frame { cursor, kind, key: cursor.key(), visited: 0, ..*parent };
        if self.wants_tokens() {
            self.note_operator(&frame, parent);
        }
        match kind {
            _ if parent.in_library && !cursor.is_declaration() => return None,
            Kind::InclusionDirective | Kind::MacroDefinition | Kind::MacroExpansion => {
                self.preprocessed(cursor, kind);
                return None;
            }
            Kind::DeclRefExpr | Kind::MemberRefExpr | Kind::SizeOfPackExpr => match cursor.referenced() {
                Some(target) if target.is_declaration() => self.reference(cursor, target, stack),
                unresolved => {
                    if !frame.in_template {
                        self.note_generic_lambda(stack);
                    }
                    if unresolved.is_none() && kind == Kind::MemberRefExpr {
                        self.dependent_member(cursor, parent);
                    }
                }
            },
            Kind::TemplateRef => {
                let template = cursor.referenced()?;
                let target = self.chosen_specialisation(cursor, template, parent).unwrap_or(template);
                self.reference(cursor, target, stack);
            }
            Kind::TypeRef | Kind::NamespaceRef | Kind::MemberRef | Kind::LabelRef | Kind::VariableRef => {
                let mut target = cursor.referenced()?;
                // As after `using typename Base::name`.
                if target.kind() == Kind::UsingDeclaration {
                    target = *self.resolver.named(target.semantic_parent()?, &target.spelling()).first()?;
                }
                self.reference(cursor, target, stack)
            }
            Kind::OverloadedDeclRef => self.overload_set(cursor, parent),
            Kind::CallExpr => self.call(cursor, stack),
            Kind::CXXOverrideAttr | Kind::CXXFinalAttr => self.virtual_specifier(cursor, parent)?,
            Kind::UnexposedAttr | Kind::AlignedAttr => {
                self.hidden_operands(cursor.location().expansion()?, parent.cursor, parent)?;
            }
            Kind::LabelStmt => self.declaration(&mut frame, cursor.location().place()?),
            _ if cursor.is_declaration() => return self.enter_declaration(frame, parent),
            _ => {}
        }
        (parent.kind != Kind::CompoundStmt || self.may_overlap(cursor)).then_some(frame)
    }

    fn enter_declaration(&mut self, mut frame: Frame<'u>, parent: &Frame<'u>) -> Option<Frame<'u>> {
        let cursor = frame.cursor;
        let Some(place) = cursor.location().place() else { return Some(frame) };
        // The functions that Clang instantiated follow the unit's own declarations.
        if parent.kind == Kind::TranslationUnit && is_instantiation(cursor) {
            self.instantiations.push(cursor);
            return None;
        }
        let Some(index) = self.open(place.file) else {
            return self.holds_an_include(cursor, place).then_some(frame);
        };
        // `struct S {…} s;` has its struct both beside the variable and below it.
        let is_type = frame.kind.is_record() || frame.kind == Kind::EnumDecl;
        if !self.may_overlap(cursor) || is_type && !self.walked_types.insert(frame.key) {
            return None;
        }
        if self.is_library(index, cursor) {
            let is_scope =
                is_type || matches!(frame.kind, Kind::Namespace | Kind::LinkageSpec | Kind::UnexposedDecl);
            frame.in_library = true;
            let is_hidden = frame.kind.is_template_parameter() || is_reserved(&cursor.spelling());
            if !is_hidden {
                self.declaration(&mut frame, place);
            }
            return (is_scope && (!is_hidden || cursor.is_inline_namespace())).then_some(frame);
        }
        self.declaration(&mut frame, place);
        Some(frame)
    }

    /// Whether `cursor` is in a system header, of which the index wants the public declarations only.
    pub(super) fn is_library(&mut self, index: usize, cursor: Cursor<'u>) -> bool {
        let is_library = !self.wants_tokens() && cursor.location().is_in_system_header();
        self.sources[index].is_library |= is_library;
        is_library
    }

    /// False only for a cursor that is certainly outside a region which is less than its whole file.
    fn may_overlap(&self, cursor: Cursor<'u>) -> bool {
        let Some(source) = self.sources.first().filter(|it| (it.region.end as usize) < it.text.len()) else {
            return true;
        };
        let (extent, region) = (cursor.extent(), source.region);
        let in_source =
            |place: Option<Place<'u>>| place.filter(|it| it.file == source.file).map(|it| it.offset);
        let is_after = in_source(extent.start().expansion()).is_some_and(|start| start >= region.end);
        let end = in_source(extent.end().expansion());
        // An extent that ends in a macro's argument may hold later arguments too.
        !is_after
            && !end.is_some_and(|end| end < region.start && in_source(extent.end().place()) == Some(end))
    }

    /// Adds a mention of `target`, if its place is wanted.
    pub(super) fn add(
        &mut self,
        place: Place<'u>,
        target: Cursor<'u>,
        node: Cursor<'u>,
        container: Option<SymbolId>,
    ) -> Option<&mut Mention<'u>> {
        let index = self.source_at(place)?;
        let declared = self.declarations.get(target)?;
        let source = &mut self.sources[index];
        let mut mention = source.mention(place.offset, declared, node)?;
        mention.roles.set(Roles::DEPENDENT, mention.declared.kind == SymbolKind::Using);
        if let Some(primary) = mention.declared.primary.clone() {
            let roles = mention.roles | Roles::SPECIALISED;
            source.mentions.push(Mention { declared: primary, roles, container, ..mention.clone() });
        }
        source.mentions.push(Mention { container, ..mention });
        source.mentions.last_mut()
    }

    fn declaration(&mut self, frame: &mut Frame<'u>, place: Place<'u>) {
        let cursor = frame.cursor;
        let Some(index) = self.open(place.file) else { return };
        if self.wants_tokens() {
            self.deduced_keyword(cursor, index);
        }
        let Some(declared) = self.declarations.get(cursor).filter(|it| it.kind != SymbolKind::Using) else {
            if frame.kind == Kind::UsingDeclaration && cursor.ty().is_some() {
                self.inherited_name(cursor, place, frame);
            }
            if let (Kind::EnumDecl, Some(start)) = (frame.kind, cursor.extent().start().place()) {
                self.hidden_operands(start, cursor, frame);
            }
            return;
        };
        let is_template = frame.kind.is_template()
            || declared.scope.is_template
            || frame.kind == Kind::ConceptDecl
            || frame.kind == Kind::UnexposedDecl && declared.scope.function.is_none();
        if is_template && !frame.in_template {
            frame.in_template = true;
            self.sources[index].templates.extend(cursor.extent().place().map(|(_, extent)| extent));
        }
        if let Some(mention) = self.add(place, cursor, cursor, frame.container) {
            mention.roles |= usage::of_declaration(&declared);
            let mention = mention.clone();
            self.class_in_special_name(&mention, place);
        }
        if is_container(&declared) {
            frame.container = Some(declared.id);
        }
    }

    /// The name of a constructor or destructor also names its class.
    fn class_in_special_name(&mut self, special: &Mention<'u>, place: Place<'u>) -> Option<()> {
        let Mention { span, declared, .. } = special;
        if !matches!(declared.kind, SymbolKind::Constructor | SymbolKind::Destructor) || !special.is_spelled()
        {
            return None;
        }
        let offset = span.end.checked_sub(declared.name.trim_start_matches('~').len() as u32)?;
        let class = declared.cursor.semantic_parent()?;
        self.add(Place { offset, ..place }, class, special.node, special.container).map(drop)
    }

    fn deduced_keyword(&mut self, declaration: Cursor<'u>, index: usize) -> Option<()> {
        let source = &mut self.sources[index];
        let (span, ty) = deduced::keyword_of(declaration, source.text)?;
        let (ty, modifiers) = style::of_deduced(ty, &mut self.declarations)?;
        source.region.covers(span).then(|| source.keywords.push(Token { span, ty, modifiers }))
    }

    fn reference(&mut self, node: Cursor<'u>, target: Cursor<'u>, stack: &[Frame<'u>]) {
        let Some(place) = node.location().place() else { return };
        let container = stack.last().and_then(|frame| frame.container);
        // A walk misses the parameters of variable templates, and of nested classes that are defined outside.
        if target.kind().is_template_parameter()
            && let Some(declaration) =
                target.location().place().and_then(|it| self.add(it, target, target, container))
        {
            declaration.roles |= Roles::DECLARATION | Roles::DEFINITION;
        }
        let (Some(index), true) = (self.source_at(place), self.add(place, target, node, container).is_some())
        else {
            return;
        };
        let wants_tokens = self.wants_tokens();
        let source = &mut self.sources[index];
        if let Some(mut mention) = source.mentions.pop() {
            usage::classify(&mut mention, source, stack, wants_tokens);
            let is_function =
                matches!(mention.declared.kind, SymbolKind::Function | SymbolKind::StaticMethod);
            let holder =
                (is_function && !mention.roles.contains(Roles::CALL)).then(|| pointers::holder(stack));
            let holder = holder.flatten().and_then(|holder| self.declarations.get(holder));
            let holder = holder.filter(|it| it.kind.is_variable() && !it.flags.contains(SymbolFlags::LOCAL));
            source.stored.extend(holder.map(|holder| (mention.declared.id, holder.id)));
            source.mentions.push(mention);
        }
    }

    fn overload_set(&mut self, node: Cursor<'u>, parent: &Frame<'u>) {
        let Some(place) = node.location().place() else {
            return;
        };
        // The operators that happen to be visible say nothing about what a dependent `a << b` calls.
        let is_word = |index: usize| {
            self.sources[index].text.get(place.offset as usize).is_some_and(|&it| is_word_byte(it))
        };
        let Some(index) = self.source_at(place) else { return };
        if !is_word(index) {
            return self.sources[index].operators.push(Operator::At(place.offset, Modifiers::USER_DEFINED));
        }
        let found = self.inherited_by_using(parent.cursor).unwrap_or_else(|| self.resolver.overloads(node));
        let candidates: Vec<Rc<Declared>> =
            found.into_iter().filter_map(|it| self.declarations.get(it)).collect();
        // Each instantiation may find further functions, through the types of the arguments.
        if parent.kind == Kind::DeclRefExpr
            && parent.cursor.location() == node.location()
            && candidates.first().is_some_and(|it| it.kind == SymbolKind::Function)
        {
            self.sources[index].doubt(place.offset, Roles::CALL, parent.container);
        }
        let is_ambiguous = candidates.iter().any(|it| it.id != candidates[0].id);
        for candidate in candidates {
            let Some(mention) = self.add(place, candidate.cursor, node, parent.container) else { continue };
            if is_ambiguous {
                mention.roles |= Roles::DEPENDENT;
            }
            mention.roles.set(Roles::CALL, candidate.kind.is_callable() && parent.cursor.is_expression());
            let mention = mention.clone();
            self.class_in_special_name(&mention, place);
        }
    }

    fn call(&mut self, call: Cursor<'u>, stack: &[Frame<'u>]) {
        let Some(callee) = call.referenced().and_then(|it| self.declarations.get(it)) else { return };
        let (constructor, location) = match callee.kind {
            SymbolKind::Constructor if forwarding::is_compiler_made(callee.cursor) => return,
            SymbolKind::Constructor => (callee.cursor, call.location()),
            _ if matches!(callee.name.as_str(), "operator()" | "operator[]") => {
                return self.note_closer(call);
            }
            _ if !forwarding::may_construct(&callee.name) => return,
            _ => match forwarding::constructor(call).zip(forwarding::callee_name(call)) {
                Some((constructor, name)) => (constructor, name.location()),
                None => return,
            },
        };
        let container = stack.last().and_then(|frame| frame.container);
        if let Some(mention) =
            location.place().and_then(|place| self.add(place, constructor, call, container))
        {
            mention.roles |= Roles::CALL;
        }
    }

    fn virtual_specifier(&mut self, attribute: Cursor<'u>, owner: &Frame<'u>) -> Option<()> {
        let place = attribute.location().place()?;
        let index = self.source_at(place)?;
        let source = &mut self.sources[index];
        let span = source.tokens_from(place.offset).next()?;
        if matches!(span.of_bytes(source.text), b"override" | b"final") {
            source.keywords.push(Token { span, ty: TokenType::Modifier, modifiers: Modifiers::empty() });
        }
        // What a method overrides in a dependent base is only known in an instantiation.
        if owner.in_template && owner.kind == Kind::CXXMethod && owner.cursor.overridden().is_empty() {
            source.doubt(owner.cursor.location().place()?.offset, Roles::AFTER_DOT, owner.container);
        }
        Some(())
    }

    /// A dependent name outside any template is in a lambda or function with an `auto` parameter.
    fn note_generic_lambda(&mut self, stack: &[Frame<'u>]) {
        let lambda = stack.iter().rfind(|frame| frame.kind == Kind::LambdaExpr || frame.kind.is_function());
        if let Some((file, extent)) =
            lambda.filter(|it| it.kind == Kind::LambdaExpr).and_then(|it| it.cursor.extent().place())
            && let Some(index) = self.open(file)
        {
            self.sources[index].templates.push(extent);
        }
    }
}

pub fn is_container(declared: &Declared) -> bool {
    let can_hold = declared.kind.is_callable()
        || declared.kind.is_record()
        || matches!(declared.kind, SymbolKind::Variable | SymbolKind::StaticField | SymbolKind::Enum);
    can_hold && !declared.name.is_empty() && !declared.flags.contains(SymbolFlags::LOCAL)
}

/// An instantiation lies where its template was written, and an explicit specialisation does not.
pub fn is_instantiation(cursor: Cursor<'_>) -> bool {
    if cursor.kind().is_record() {
        return false;
    }
    let pattern = super::declarations::pattern(cursor);
    if pattern.key() == cursor.key() {
        // A friend that is defined in a class template has a body for each instantiation of the class.
        let is_instantiated = |class: Cursor| class.kind().is_record() && class.template().is_some();
        return cursor.lexical_parent().is_some_and(is_instantiated);
    }
    let mut declarations = [Some(pattern), pattern.definition()].into_iter().flatten();
    declarations.any(|it| it.location() == cursor.location())
}
