//! What the name at a place means.

mod by_spelling;
pub(super) mod deduced;
mod jumps;
mod specialisations;
#[cfg(test)]
mod tests;

pub use self::deduced::deduced_type;
pub use self::jumps::related_keywords;
pub use self::specialisations::specialisation;
use super::names::declarations::{Declarations, pattern};
pub use super::names::forwarding::constructor as forwarded_constructor;
use super::names::symbols::{is_apart_from, written_class};
use super::names::table::{Mention, Table};
use super::names::usage;
use crate::clang::{Cursor, Kind, Type, TypeKind, Visit};
use crate::features::selection;
use crate::parse::ParsedFile;
use crate::protocol::names::{Occurrence, Roles, SymbolKind, Target, TargetsQuery};
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::{Lexer, TokenKind, logical_line_start, word_at};
use crate::syntax::tree::{Node, Tree};
use crate::text::{Location, Span};

/// A token, and the declarations that it means.
pub struct Meaning<'u> {
    pub span: Span,
    /// Never empty, the best first. They are as Clang resolved them, so a member of `vector<int>` has its
    /// instantiated type. A macro gives its definition.
    pub declarations: Vec<Cursor<'u>>,
    /// The expression, reference or macro expansion that names them; at a declaration, that declaration.
    pub node: Cursor<'u>,
}

/// The meaning of the name or overloaded operator that a caret at `offset` touches. Keywords have none.
pub fn meaning(file: &ParsedFile, offset: u32) -> Option<Meaning<'_>> {
    let text = file.text().as_bytes();
    let word = word_at(text, offset);
    let line_start = logical_line_start(text, offset);
    if text.get(line_start as usize..)?.trim_ascii_start().starts_with(b"#") {
        return in_directive(file, word);
    }
    // The tokens before a word tell whether it is a member, and an operator's name may start further back.
    // What follows it may be the declaration that its attribute is on, or a use of the parameter that it declares.
    const LOOK_AHEAD: usize = 200;
    let rest = text.iter().skip(word.end as usize).take(LOOK_AHEAD).take_while(|&&byte| byte != b'\n');
    let end = (word.end + rest.count() as u32).max(offset + 1).min(text.len() as u32);
    let mut table = Table::of_region(file, Span::new(name_start(text, line_start, word), end));
    table.fill_at(word);
    let mentions = &table.sources.first()?.mentions;
    let is_name = |it: &&Mention| it.is_spelled() || it.declared.name.starts_with("operator\"\"");
    let named = || mentions.iter().filter(is_name);
    let is_unresolved = |it: &Occurrence| it.span == word && !it.roles.contains(Roles::AFTER_DOT);
    if table.sources[0].unresolved.iter().any(is_unresolved)
        && named().all(|it| it.span != word)
        && let Some(alias) = by_spelling::imported_alias(file, word)
    {
        return Some(Meaning { span: word, declarations: vec![alias], node: alias });
    }
    let span = (named().find(|it| it.span.overlaps(word) && !word.is_empty()))
        .or_else(|| named().find(|it| it.span.contains(offset)))
        .or_else(|| named().find(|it| it.span.touches(offset)))?
        .span;
    let mut meant = named().filter(|it| it.span == span);
    let best = meant.next()?;
    let others =
        meant.filter(|it| best.roles.contains(Roles::DEPENDENT) && it.roles.contains(Roles::DEPENDENT));
    let declarations = std::iter::once(best).chain(others).map(|it| it.declared.cursor).collect();
    Some(Meaning { span, declarations, node: best.node })
}

/// Where a line starts that is at or before the qualifier of `word`, which may take several lines.
fn name_start(text: &[u8], line_start: u32, word: Span) -> u32 {
    const MOST_LINES: usize = 32;
    let before = Span::new(0, word.start).of_bytes(text).trim_ascii_end();
    let is_qualified = before.ends_with(b"::") || before.ends_with(b"template");
    let above = |&start: &u32| {
        let above = logical_line_start(text, start.checked_sub(1).filter(|_| is_qualified)?);
        let line = Span::new(above, start).of_bytes(text).trim_ascii();
        (above < start && !matches!(line.last(), None | Some(b';' | b'{' | b'}' | b'/'))).then_some(above)
    };
    std::iter::successors(Some(line_start), above).take(MOST_LINES).last().unwrap_or(line_start)
}

fn in_directive(file: &ParsedFile, word: Span) -> Option<Meaning<'_>> {
    let name = word.of(file.text());
    let is_it = |cursor: &Cursor| cursor.kind() == Kind::MacroDefinition && cursor.spelling() == name;
    let node = file.cursor_at(word.start);
    let is_named = || Directive::all(file.text().as_bytes()).any(|it| it.words().any(|found| found == word));
    let definition = node.map(|it| it.referenced().unwrap_or(it)).filter(is_it).or_else(|| {
        // An `#undef` has no cursor, so take the last use or definition of the name before it.
        let mut found = None;
        file.unit.cursor().walk(|cursor, _| {
            if cursor.is_declaration() || found.is_some() && file.offset(cursor.location()) > Some(word.start)
            {
                return Visit::Stop;
            }
            found = cursor.referenced().or(Some(cursor)).filter(is_it).or(found);
            Visit::Skip
        });
        let is_earlier = |definition: &Cursor| file.offset(definition.location()) < Some(word.start);
        let best = found.filter(is_earlier).or_else(|| defined_in_preamble(file, word)).or(found);
        best.filter(|_| is_named())
    })?;
    Some(Meaning { span: word, declarations: vec![definition], node: node.unwrap_or(definition) })
}

/// The preamble's last `#define` of a word before it, or else its first. No walk reaches those.
fn defined_in_preamble(file: &ParsedFile, word: Span) -> Option<Cursor<'_>> {
    let text = file.text();
    let preamble = Span::new(0, file.preamble.as_ref()?.bound()).of_bytes(text.as_bytes());
    let defines = Directive::all(preamble).filter(|directive| directive.kind == DirectiveKind::Define);
    let names =
        defines.filter_map(|define| define.words().next()).filter(|name| name.of(text) == word.of(text));
    let (earlier, later): (Vec<_>, Vec<_>) = names.partition(|name| name.start < word.start);
    let definition = |name: Span| file.cursor_at(name.start).filter(|it| it.kind() == Kind::MacroDefinition);
    earlier.into_iter().rev().chain(later).find_map(definition)
}

pub fn query(file: &ParsedFile, at: Span, query: &TargetsQuery) -> Vec<Target> {
    let meant = meaning(file, at.start);
    let cursors = match (query, meant) {
        // On the name in a specialisation's declaration, go to its template.
        (TargetsQuery::Meaning, Some(meant))
            if meant.node.kind().is_record() && is_specialised_class(meant.node) =>
        {
            meant.node.template().into_iter().collect()
        }
        (TargetsQuery::Meaning, Some(meant)) if meant.node.kind() == Kind::TemplateRef => {
            let path = selection::near_ancestors(file, meant.node, meant.span);
            let chosen = |it| specialisation(file, it, meant.span, &path).unwrap_or(it);
            meant.declarations.iter().copied().map(chosen).collect()
        }
        (TargetsQuery::Meaning, Some(meant)) => meant.declarations,
        (TargetsQuery::Meaning, None) => unnamed_targets(file, at.start).unwrap_or_default(),
        (TargetsQuery::Type, Some(meant)) => meant.declarations.into_iter().flat_map(types_of).collect(),
        (TargetsQuery::Class, Some(meant)) => meant.declarations.into_iter().filter_map(class_of).collect(),
        (TargetsQuery::Type | TargetsQuery::Class, None) => {
            let expression = || file.cursor_at(at.start).filter(|it| it.is_expression())?.ty();
            deduced_type(file, at.start).or_else(expression).map(type_declarations).unwrap_or_default()
        }
    };
    let mut declarations = Declarations::new(&file.unit, Some(file));
    let origin = word_at(file.text().as_bytes(), at.start).start;
    let mut targets: Vec<Target> = Vec::new();
    for target in cursors.into_iter().filter_map(|cursor| target(file, cursor, origin, &mut declarations)) {
        if targets.iter().all(|known| known.symbol.id != target.symbol.id) {
            targets.push(target);
        }
    }
    targets
}

/// What a keyword or a bracket leads to.
fn unnamed_targets(file: &ParsedFile, offset: u32) -> Option<Vec<Cursor<'_>>> {
    let text = file.text().as_bytes();
    let word = word_at(text, offset);
    match word.of_bytes(text) {
        b"auto" | b"decltype" => {
            Some(declaration_of(peeled(deduced_type(file, offset)?)).into_iter().collect())
        }
        b"this" => Some(type_declarations(file.cursor_at(word.start)?.ty()?)),
        b"override" | b"final" => {
            let attribute = file.cursor_at(word.start)?;
            let line = Span::new(word.start.saturating_sub(1), word.start);
            let method = file
                .cursor_at(line.start)
                .filter(|it| it.kind().is_function())
                .or(attribute.semantic_parent())?;
            Some(method.overridden())
        }
        // A member that only instantiations have has no declaration. Go to its qualifier, or to members of that
        // name.
        _ if word.contains(offset) => match qualifier(file, word) {
            Some(qualifier) => Some(qualifier.declarations),
            None => by_spelling::members(file, word),
        },
        _ => {
            let token = Lexer::within(text, Span::new(offset, text.len() as u32)).next()?;
            let is_bracket =
                token.kind == TokenKind::Punctuation && b"(){}".contains(token.span.of_bytes(text).first()?);
            let call = file.cursor_at(offset).filter(|it| is_bracket && it.kind() == Kind::CallExpr)?;
            let callee = call
                .referenced()
                .filter(|it| it.kind() == Kind::Constructor || it.spelling() == "operator()");
            Some(callee.or_else(|| forwarded_constructor(call)).into_iter().collect())
        }
    }
}

fn types_of(declaration: Cursor<'_>) -> Vec<Cursor<'_>> {
    let ty = match declaration.kind() {
        Kind::Constructor | Kind::Destructor => return declaration.semantic_parent().into_iter().collect(),
        Kind::TypedefDecl | Kind::TypeAliasDecl => declaration.aliased_type(),
        kind if kind.is_function() => declaration.result_type(),
        kind if kind.is_record() => return vec![declaration],
        _ => declaration.ty(),
    };
    ty.map(type_declarations).unwrap_or_default()
}

fn class_of(declaration: Cursor<'_>) -> Option<Cursor<'_>> {
    match declaration.kind() {
        kind if kind.is_record() => Some(declaration),
        kind if kind.is_function() => declaration.semantic_parent(),
        _ => peeled(declaration.ty()?.canonical()).declaration(),
    }
}

/// The type under pointers, references, arrays and calls, as it was written.
fn peeled(ty: Type<'_>) -> Type<'_> {
    let inner = |ty: &Type<'_>| {
        matches!(ty.kind(), TypeKind::Auto | TypeKind::Unexposed) && ty.declaration().is_none()
    };
    let mut ty = ty;
    loop {
        let plain = if inner(&ty) { ty.canonical() } else { ty };
        match plain
            .pointee()
            .or(plain.element())
            .or(plain.result())
            .filter(|_| ty.kind() != TypeKind::Typedef)
        {
            Some(next) => ty = next,
            None => return ty,
        }
    }
}

fn declaration_of(ty: Type<'_>) -> Option<Cursor<'_>> {
    ty.declaration().or_else(|| ty.canonical().declaration())
}

/// For a smart pointer, what it points to comes before its own class.
fn type_declarations(ty: Type<'_>) -> Vec<Cursor<'_>> {
    let ty = peeled(ty);
    let is_smart = |class: Cursor| class.spelling().ends_with("_ptr") || class.spelling() == "optional";
    let pointee = ty
        .canonical()
        .declaration()
        .filter(|&it| is_smart(it))
        .and_then(|_| ty.canonical().template_argument(0));
    pointee.map(peeled).into_iter().chain([ty]).filter_map(declaration_of).collect()
}

fn target<'u>(
    file: &'u ParsedFile,
    cursor: Cursor<'u>,
    origin: u32,
    declarations: &mut Declarations<'u>,
) -> Option<Target> {
    let declared = declarations.get(cursor)?;
    let written = match declared.kind {
        kind if kind.is_record() => written_class(cursor).unwrap_or(cursor),
        // An explicit specialisation is a place of its own.
        kind if kind.is_callable() && is_explicit_specialisation(cursor) => cursor,
        kind if kind.is_callable() => pattern(cursor),
        _ => cursor.template().unwrap_or(cursor),
    };
    let definition = match declared.kind {
        SymbolKind::Macro | SymbolKind::Label | SymbolKind::NamespaceAlias => Some(written),
        SymbolKind::Namespace => None,
        kind if kind.is_callable() && written.definition().is_none() => {
            precompiled_definition(file, cursor, written)
        }
        _ => written
            .definition()
            .or(usage::of_declaration(&declared).contains(Roles::DEFINITION).then_some(written)),
    };
    // A class's forward declarations say nothing, so its definition stands for them.
    let declaration = match definition {
        // But from a template's own definition, go to its first declaration.
        _ if cursor.kind() == Kind::ClassTemplate && file.offset(cursor.location()) == Some(origin) => {
            written.canonical()
        }
        Some(definition) if declared.kind.is_record() || declared.kind == SymbolKind::Enum => definition,
        _ if written.is_declaration() => written.canonical(),
        _ => written,
    };
    let locate = |cursor: Cursor<'u>| -> Option<Location> {
        // A name that a macro declares is in that macro's body, unless it is pasted.
        let place = cursor.location().spelling().or(cursor.location().place())?;
        let text = file.contents(place.file);
        let is_destructor = text.get(place.offset as usize) == Some(&b'~');
        let word = word_at(text, place.offset + u32::from(is_destructor));
        Some(file.location(place.file, Span::new(place.offset, word.end.max(place.offset))))
    };
    let mut symbol = declared.symbol();
    symbol.bases = declarations.bases(&declared);
    Some(Target {
        symbol,
        usr: written.usr(),
        declaration: locate(declaration),
        definition: definition.and_then(locate),
    })
}

/// A precompiled header has no function bodies, so only the text tells which declaration had one.
fn precompiled_definition<'u>(
    file: &'u ParsedFile,
    used: Cursor<'u>,
    written: Cursor<'u>,
) -> Option<Cursor<'u>> {
    let has_body = |function: &Cursor<'u>| {
        let Some(end) = function.extent().end().place() else { return false };
        let rest = Tree::of_head(file.contents(end.file), end.offset);
        function.is_defaulted()
            || function.is_deleted()
            || rest.first().and_then(Node::head_end).is_some_and(|it| it.is_any(&["{", ":"]))
    };
    [written, used].into_iter().find(has_body).or_else(|| {
        // A member's inline definition follows its class.
        let class = written.scopes().take_while(|scope| scope.kind().is_record()).last()?;
        let namespace = class.lexical_parent().filter(|it| it.kind() == Kind::Namespace)?;
        let first = written.canonical();
        namespace
            .find_child(|it| it.kind() == first.kind() && it.canonical().key() == first.key())
            .filter(has_body)
    })
}

fn is_specialised_class(class: Cursor<'_>) -> bool {
    class.kind() != Kind::ClassTemplate && class.template().is_some_and(|it| it.kind().is_template())
}

/// The type or template in `name::` or `name<…>::`, if that is what comes before `word`.
fn qualifier(file: &ParsedFile, word: Span) -> Option<Meaning<'_>> {
    let text = file.text().as_bytes();
    let last_statement = memchr::memrchr(b';', &text[..word.start as usize]).unwrap_or(0);
    let before = Tree::new(text, Span::new(logical_line_start(text, last_statement as u32), word.start));
    let name = before.last()?.qualifier().next()?.span();
    let is_type = |it: &Meaning| !matches!(it.declarations[0].kind(), Kind::Namespace | Kind::NamespaceAlias);
    meaning(file, name.start).filter(is_type)
}

fn is_explicit_specialisation(function: Cursor<'_>) -> bool {
    function.is_definition() && is_apart_from(function, pattern(function))
}
