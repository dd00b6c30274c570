//! Replaces a name's namespace qualifier with a using-declaration.

use super::printer::{Printer, namespaces_around, namespaces_of, qualifier};
use super::selection::{Node, Selection};
use super::{FROM_MACRO, Proposal, Verdict, ast, code, insert, replace, require};
use crate::clang::{Cursor, Kind};
use crate::features::includes;
use crate::syntax::lexer::word_at;
use crate::text::{Edit, Span};

struct QualifiedName<'u> {
    /// The namespaces as they are written, with their colons.
    scope: Span,
    name: Span,
    /// The last of them, which may be an alias.
    namespace: Cursor<'u>,
}

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let written = qualified_name(selection)?;
    let usage = selection.file.cursor_at(written.name.start).filter(|&it| !it.is_declaration())?;
    let target = *ast::targets(usage).first().filter(|it| it.kind() != Kind::Namespace)?;
    let home = qualifier(&namespaces_of(written.namespace)) + &qualifier(&[written.namespace]);
    let is_excepted = |namespace: &String| home.starts_with(&format!("{}::", namespace.trim_matches(':')));

    // The declaration goes in the innermost namespace block.
    let depth =
        selection.path.iter().take_while(|it| matches!(it.kind, Kind::Namespace | Kind::LinkageSpec)).count();
    let user = *selection.path.get(depth).filter(|it| it.cursor.is_declaration())?;
    let is_redundant = qualifier(&namespaces_of(user.cursor)).starts_with(&home);
    let is_in_using =
        selection.innermost(|it| matches!(it, Kind::UsingDeclaration | Kind::UsingDirective)).is_some();
    if is_redundant || is_in_using || selection.setting.qualified_namespaces.iter().any(is_excepted) {
        return None;
    }
    let title = format!("Add using-declaration for {} and remove qualifier", written.name.of(selection.text));
    let checked = require_free(selection, &written, user, target);
    Some(Proposal::new(title, checked, move |()| {
        // A member's definition outside its namespace finds names that the block around it does not.
        let is_outside = namespaces_of(user.cursor) != namespaces_around(user.cursor);
        let is_local_alias = ast::is_local(written.namespace);
        require(!is_local_alias, "The namespace's alias is only known inside the function.")?;
        let scope = if is_outside { &home } else { written.scope.of(selection.text) };
        let name = format!("{scope}{}", written.name.of(selection.text));
        let declaration = declare(selection, depth, &name, target).ok_or(FROM_MACRO)?;
        Ok(vec![declaration, replace(written.scope, "")].into())
    }))
}

/// The short name must mean nothing else.
fn require_free<'u>(
    selection: &Selection<'u>,
    written: &QualifiedName<'u>,
    user: Node<'u>,
    target: Cursor<'u>,
) -> Verdict {
    const TAKEN: &str = "The name means something else without its qualifier.";
    let (file, text, word) = (selection.file, selection.text, written.name.of(selection.text));
    let owner = selection.innermost(|kind| kind.is_function() || kind.is_record()).unwrap_or(user);
    require(!Printer::inside(file, owner.cursor).hides(word), TAKEN)?;
    let here = qualifier(&namespaces_around(user.cursor)) + word;
    let is_declared_here =
        file.header_facts().is_some_and(|header_facts| includes::declares(header_facts, &here));
    require(!is_declared_here || target.kind().is_function() || namespaces_of(target).is_empty(), TAKEN)?;

    // The check of the edit takes a library's overloads for one function, but C's `abs` is not `std::abs`.
    let is_bare_call = |mention: Span| {
        let before = code::before(text, mention.start).trim_end();
        !["::", ".", "->"].iter().any(|sign| before.ends_with(sign))
            && file.cursor_at(mention.start).and_then(Cursor::referenced).is_some_and(|other| {
                other.kind().is_function()
                    && other.spelling() == word
                    && namespaces_of(other) != namespaces_of(target)
            })
    };
    let is_library_function = target.kind().is_function() && target.location().is_in_system_header();
    require(!is_library_function || !code::mentions(text, word).any(is_bare_call), TAKEN)
}

/// The edit that declares `name` before the node of the path at `depth`: after the other using-declarations, or else
/// as early as it has this meaning.
fn declare<'u>(selection: &Selection<'u>, depth: usize, name: &str, target: Cursor<'u>) -> Option<Edit> {
    let (file, text, user) = (selection.file, selection.text, selection.path[depth]);
    let block = depth.checked_sub(1).map_or_else(|| file.unit.cursor(), |index| selection.path[index].cursor);
    let siblings =
        block.children().into_iter().filter(|it| it.is_declaration()).filter_map(|it| selection.node(it));
    let earlier: Vec<_> = siblings.take_while(|it| it.span.end <= user.span.start).collect();
    let usings = || earlier.iter().filter(|it| it.kind == Kind::UsingDeclaration);
    let tokens = |it: &Node| code::pieces(text, it.span).skip(1).map(|it| it.text).collect::<String>();
    if usings().any(|it| tokens(it).trim_start_matches(':') == name.trim_start_matches(':')) {
        return Some(insert(user.span.start, ""));
    }
    let is_settled = |from: u32| {
        let mut later = earlier.iter().filter(|it| it.span.start >= from);
        let changes_lookup = later.any(|it| matches!(it.kind, Kind::UsingDirective | Kind::NamespaceAlias));
        let is_declared_since =
            file.offset(target.canonical().location()).is_some_and(|offset| offset >= from);
        !changes_lookup && !is_declared_since && !code::has_directive(text, Span::new(from, user.span.start))
    };
    if let Some(using) = usings().rfind(|it| is_settled(it.span.end)) {
        let semicolon = code::pieces_from(text, using.span.end).next()?;
        return Some(insert(
            code::after_trailing_comment(text, semicolon.span.end),
            format!("\nusing {name};"),
        ));
    }
    let first = earlier.first().filter(|it| is_settled(it.span.start)).unwrap_or(&user);
    // One macro or one declaration may give several nodes.
    let joined = earlier.iter().chain([&user]).filter(|it| it.span.overlaps(first.span));
    let start = joined.filter_map(|it| it.cursor.extent().start().expansion()).map(|it| it.offset).min()?;
    Some(insert(code::declaration_start(text, start), format!("using {name};\n\n")))
}

/// The namespaces at the selection, with the first name after them.
fn qualified_name<'u>(selection: &Selection<'u>) -> Option<QualifiedName<'u>> {
    let (text, bytes) = (selection.text, selection.text.as_bytes());
    if selection.standard() == 0 || selection.is_header() || selection.word.is_empty() {
        return None;
    }
    let (mut first, mut start) = (selection.word, selection.word.start);
    while let Some(before) = code::before(text, first.start).strip_suffix("::") {
        let outer = word_at(bytes, before.len() as u32);
        start = outer.start;
        if outer.is_empty() {
            break;
        }
        first = outer;
    }
    let namespace_at = |word: Span| {
        let reference = selection.file.cursor_at(word.start).filter(|&it| it.kind() == Kind::NamespaceRef);
        reference.filter(|&it| ast::is_spelled(it))?.referenced()
    };
    let (mut name, mut namespace) = (first, None);
    while let Some(found) = text[name.end as usize..].starts_with("::").then(|| namespace_at(name)).flatten()
    {
        (name, namespace) = (word_at(bytes, name.end + 2), Some(found));
    }
    let is_member = [".", "->"].iter().any(|sign| code::before(text, start).ends_with(sign));
    let is_selected = !name.is_empty() && !is_member && selection.span.start <= name.end;
    let is_within = selection.span.end <= name.end || selection.path.last()?.span.start == start;
    (is_selected && is_within).then_some(QualifiedName {
        scope: Span::new(start, name.start),
        name,
        namespace: namespace?,
    })
}
