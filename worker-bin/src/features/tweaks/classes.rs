//! Reads the heads of classes and templates, and adds members.

use super::selection::{Node, Selection};
use super::{Verdict, ast, code, require, traits};
use crate::clang::{Access, Cursor, Kind};
use crate::parse::ParsedFile;
use crate::syntax::tree::Tree;
use crate::text::{Edit, Span};

/// The class whose head, from its keyword to its brace, holds the selection, or between whose members it is.
pub fn selected<'u>(selection: &Selection<'u>) -> Option<Node<'u>> {
    let class = selection.innermost(Kind::is_record).filter(|class| class.cursor.is_definition())?;
    let is_between_members = selection.path.last()?.span == class.span;
    let is_in_head =
        || !code::has_any(selection.text, Span::new(class.span.start, selection.span.end), &["{"]);
    let is_editable = selection.file.is_cxx()
        && ast::is_written(class.cursor)
        && class.span.of(selection.text).ends_with('}');
    (is_editable && (is_between_members || is_in_head())).then_some(class)
}

pub fn is_union(class: Cursor<'_>) -> bool {
    class.kind() == Kind::UnionDecl || class.templated_kind() == Kind::UnionDecl
}

/// Whether a constructor can be named after it. `typedef struct { } name;` has no name of its own.
fn has_own_name(selection: &Selection, class: Node) -> bool {
    let name = class.cursor.spelling();
    code::pieces(selection.text, class.span).take_while(|it| it.text != "{").any(|it| it.text == name)
}

/// The edit that adds public members at the end of a class.
pub fn add_public<'u>(selection: &Selection<'u>, class: Node<'u>, members: &str) -> Edit {
    let children = selection.children(class);
    let is_public = match children.iter().rfind(|child| child.kind == Kind::CXXAccessSpecifier) {
        Some(label) => code::pieces(selection.text, label.span).map(|it| it.text).eq(["public", ":"]),
        None => class.kind == Kind::StructDecl || class.cursor.templated_kind() == Kind::StructDecl,
    };
    let label = if is_public { "" } else { "public:\n" };
    code::add_last(selection.text, class.span, &format!("\n{label}{members}"))
}

/// The items of each list in braces that follows the class's name in the file, as in `Name x = {1, 2}`.
pub fn brace_lists(text: &str, name: &str) -> Vec<BraceList> {
    let list_after = |mention: Span| {
        let head = Tree::of_head(text.as_bytes(), mention.end);
        let mut rest = head.first()?.onwards().peekable();
        rest.next_if(|it| it.is_word());
        let is_array = rest.next_if(|it| it.is("[")).is_some();
        rest.next_if(|it| it.is("="));
        let braces = Tree::of_bracket(text.as_bytes(), rest.next().filter(|it| it.is("{"))?.span().start);
        let open = braces.first()?;
        let is_code = braces.nodes().any(|it| it.is(";"));
        let is_positional = !is_array && !open.next()?.is(".");
        Some(BraceList { length: open.items()?.len(), is_positional })
            .filter(|list| list.length > 0 && !is_code)
    };
    code::mentions(text, name).filter_map(list_after).collect()
}

pub struct BraceList {
    pub length: usize,
    /// It has no designators, and is for one object.
    pub is_positional: bool,
}

/// One parameter of a template, as it is written.
pub struct TemplateParameter {
    /// Without its default argument.
    pub declared: Span,
    pub default: Span,
    /// Made up, if it has none.
    pub name: String,
    pub is_named: bool,
    pub is_pack: bool,
}

/// The parameters among a declaration's children, in the order of the text.
pub fn template_parameters<'u>(file: &'u ParsedFile, template: Cursor<'u>) -> Vec<TemplateParameter> {
    let read = |parameter: Cursor<'u>| {
        let (text, whole) = ast::text_and_span(file, parameter)?;
        let tokens = Tree::new(text.as_bytes(), whole);
        // The list of a template template parameter has dots and defaults of its own.
        let outermost = std::iter::successors(tokens.first(), |it| it.name_end().next_sibling());
        let mut own = outermost.take_while(|it| !it.is("="));
        let end = own.clone().last()?.name_end().group_end()?.span().end;
        let name = parameter.spelling();
        // The extent of an unnamed pack ends before its dots.
        let dots = code::pieces_from(text, end).next().filter(|it| it.text == "...");
        let declared = Span::new(whole.start, dots.map_or(end, |it| it.span.end));
        Some(TemplateParameter {
            declared,
            default: Span::new(declared.end, whole.end.max(declared.end)),
            is_named: !name.is_empty(),
            is_pack: dots.is_some() || own.any(|it| it.is("...")),
            name,
        })
    };
    let children = template.children().into_iter();
    let mut parameters: Vec<_> =
        children.filter(|it| it.kind().is_template_parameter()).filter_map(read).collect();
    parameters.sort_by_key(|it| it.declared);
    let depth = template.scopes().filter(|it| it.kind().is_template()).count();
    for (index, parameter) in parameters.iter_mut().enumerate().filter(|(_, it)| !it.is_named) {
        parameter.name = format!("{}{index}", "T".repeat(depth + 1));
    }
    parameters
}

/// `Name`, `Name<T, N...>` or `Name<T *>`, as the definition of a member outside the class needs it.
pub fn name_with_arguments<'u>(file: &'u ParsedFile, class: Cursor<'u>) -> Option<String> {
    if class.kind() == Kind::ClassTemplate {
        let argument = |it: &TemplateParameter| format!("{}{}", it.name, if it.is_pack { "..." } else { "" });
        let arguments: Vec<_> = template_parameters(file, class).iter().map(argument).collect();
        return Some(format!("{}<{}>", class.spelling(), arguments.join(", ")));
    }
    let (text, _) = ast::text_and_span(file, class)?;
    let head = Tree::of_head(text.as_bytes(), class.location().place()?.offset);
    let name = head.first().filter(|it| it.is(&class.spelling()));
    Some(name.map_or_else(|| class.spelling(), |it| it.span().join(it.name_end().span()).of(text).to_owned()))
}

/// The edits that remove the default arguments of a template's parameters, and name those that have no name.
pub fn for_redeclaration(parameters: &[TemplateParameter]) -> Vec<Edit> {
    let edit = |it: &TemplateParameter| {
        super::replace(it.default, if it.is_named { String::new() } else { format!(" {}", it.name) })
    };
    parameters.iter().map(edit).collect()
}

/// `template <…>`, with any constraints, as the definition of a member outside a class template repeats it.
pub fn template_header<'u>(file: &'u ParsedFile, class: Cursor<'u>) -> Option<String> {
    let (text, span) = ast::text_and_span(file, class)?;
    let head = Tree::new(text.as_bytes(), Span::new(span.start, class.location().place()?.offset));
    let keyword = head.last()?.backwards().find(|it| it.is_any(&["class", "struct", "union"]))?;
    let header = Span::new(span.start, keyword.previous()?.span().end);
    Some(code::edited(text, header, for_redeclaration(&template_parameters(file, class))))
}

pub fn require_room_for_constructor<'u>(selection: &Selection<'u>, class: Node<'u>) -> Verdict {
    require(has_own_name(selection, class), "The class has no name to give a constructor.")?;
    let is_for_c = selection.is_header() && class.cursor.scopes().any(|it| it.kind() == Kind::LinkageSpec);
    require(!is_for_c, "C could no longer read the class.")?;
    selection.require_no_error(class.span)
}

/// Whether a list in braces initialises its fields.
pub fn is_aggregate(class: Cursor<'_>) -> bool {
    let is_hidden_field = |it: Cursor| it.kind() == Kind::FieldDecl && it.access() != Some(Access::Public);
    !class
        .children()
        .into_iter()
        .any(|it| traits::is_constructor(it) || it.is_virtual() || is_hidden_field(it))
}

/// For a class that declares no constructor. True also where that cannot be told.
pub fn has_implicit_default_constructor(class: Cursor<'_>) -> bool {
    let needs_value = |field: Cursor| {
        let ty = field.ty().map(|it| it.canonical());
        !traits::has_initializer(field)
            && ty.is_some_and(|it| it.is_reference() || it.is_const() && traits::is_scalar(it))
    };
    !class.children().into_iter().any(|it| it.kind() == Kind::FieldDecl && needs_value(it))
}

/// A member's name without the marks that styles give to fields.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix("m_").unwrap_or(name).trim_matches('_')
}
