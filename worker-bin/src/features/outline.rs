//! The declarations of a file.

use rustc_hash::FxHashMap;

use crate::clang::{Cursor, Kind};
use crate::features::names::declarations::Declarations;
use crate::features::{selection, types};
use crate::parse::ParsedFile;
use crate::protocol::names::SymbolKind;
use crate::protocol::reading::OutlineItem;
use crate::syntax::lexer::word_at;
use crate::syntax::tree::Tree;
use crate::text::Span;

/// Declarations nested deeper are left out, since JSON parsers limit nesting.
const DEPTH_LIMIT: u32 = 40;
/// Longer arguments of a macro are not shown beside its name.
const LONGEST_DETAIL: usize = 80;

/// In source order, each item before its members.
pub fn collect(file: &ParsedFile) -> Vec<OutlineItem> {
    let (uses, mut cursors): (Vec<_>, _) =
        file.top_level().into_iter().partition(|it| it.kind() == Kind::MacroExpansion);
    cursors.retain(|&it| selection::is_written(it));
    let macro_uses =
        uses.into_iter().filter_map(|it| file.span(it.extent())).map(|it| (it.start, it)).collect();
    let mut builder = Builder { file, declarations: Declarations::new(&file.unit, Some(file)), macro_uses };
    let mut items = Vec::new();
    flatten(builder.nodes(cursors, 0), 0, &mut items);
    items
}

struct Node {
    item: OutlineItem,
    children: Vec<Node>,
}

fn flatten(mut nodes: Vec<Node>, depth: u32, items: &mut Vec<OutlineItem>) {
    nodes.sort_by_key(|node| node.item.span.start);
    for Node { item, children } in nodes {
        items.push(OutlineItem { depth, ..item });
        flatten(children, depth + 1, items);
    }
}

struct Builder<'u> {
    file: &'u ParsedFile,
    declarations: Declarations<'u>,
    /// By their start.
    macro_uses: FxHashMap<u32, Span>,
}

impl<'u> Builder<'u> {
    fn nodes(&mut self, cursors: Vec<Cursor<'u>>, depth: u32) -> Vec<Node> {
        let mut nodes: Vec<Node> = Vec::new();
        for cursor in cursors.into_iter().filter(|it| it.is_declaration() && depth < DEPTH_LIMIT) {
            let Some(item) = self.item(cursor) else {
                let mut inside = cursor.children();
                inside.retain(|it| {
                    cursor.kind() != Kind::FriendDecl || it.kind().is_function() && it.is_definition()
                });
                if matches!(cursor.kind(), Kind::LinkageSpec | Kind::UnexposedDecl | Kind::FriendDecl) {
                    nodes.extend(self.nodes(inside, depth + 1));
                }
                continue;
            };
            let has_members =
                item.kind.is_record() || matches!(cursor.kind(), Kind::Namespace | Kind::EnumDecl);
            let children = if has_members { self.nodes(cursor.children(), depth + 1) } else { Vec::new() };
            let node = Node { item, children };
            let parent_use = cursor.lexical_parent().and_then(|parent| self.macro_around(parent));
            match self.macro_around(cursor).filter(|&used| Some(used) != parent_use) {
                Some(used) => self.add_to_macro(&mut nodes, used, node),
                None => nodes.push(node),
            }
        }
        nodes
    }

    /// The use of a macro that the declaration's name comes out of.
    fn macro_around(&self, cursor: Cursor<'u>) -> Option<Span> {
        let place = cursor.location().expansion().filter(|place| self.file.is_own(place.file))?;
        self.macro_uses.get(&place.offset).copied()
    }

    fn add_to_macro(&self, nodes: &mut Vec<Node>, used: Span, node: Node) {
        let name_span = word_at(self.file.text().as_bytes(), used.start);
        match nodes
            .last_mut()
            .filter(|last| last.item.kind == SymbolKind::Macro && last.item.name_span == name_span)
        {
            Some(last) => {
                last.item.span = last.item.span.join(node.item.span);
                last.children.push(node);
            }
            None => {
                let arguments = Span::new(name_span.end, used.end).of(self.file.text());
                let item = OutlineItem {
                    span: used.join(node.item.span),
                    name_span,
                    depth: 0,
                    kind: SymbolKind::Macro,
                    name: name_span.of(self.file.text()).into(),
                    detail: if arguments.len() <= LONGEST_DETAIL {
                        on_one_line(arguments)
                    } else {
                        String::new()
                    },
                    is_deprecated: false,
                };
                nodes.push(Node { item, children: vec![node] });
            }
        }
    }

    fn item(&mut self, cursor: Cursor<'u>) -> Option<OutlineItem> {
        let kind = match cursor.kind() {
            Kind::UsingDirective | Kind::UsingDeclaration => SymbolKind::NamespaceAlias,
            kind if kind.is_template_parameter() || kind == Kind::ParmDecl => return None,
            _ => self.declarations.get(cursor)?.kind,
        };
        let (text, offset) = (self.file.text().as_bytes(), self.file.offset(cursor.location())?);
        let word = word_at(text, offset + u32::from(text.get(offset as usize) == Some(&b'~')));
        let name_span = Span::at(offset).join(Span::at(word.end));
        let span = self.file.span(cursor.extent()).unwrap_or(name_span).join(name_span);
        Some(OutlineItem {
            span,
            name_span,
            depth: 0,
            kind,
            name: written_name(self.file.text(), cursor, kind, span, name_span),
            detail: detail(cursor, kind),
            is_deprecated: cursor.is_deprecated(),
        })
    }
}

/// With the qualifier and the template arguments that are written around it.
fn written_name(text: &str, cursor: Cursor<'_>, kind: SymbolKind, span: Span, name_span: Span) -> String {
    let (mut name, written) = (cursor.spelling(), name_span.of(text));
    if matches!(kind, SymbolKind::Constructor | SymbolKind::Destructor) {
        name.truncate(name.find('<').unwrap_or(name.len()));
    }
    let is_tag = kind.is_record() || kind == SymbolKind::Enum;
    match cursor.kind() {
        Kind::UsingDirective => return on_one_line(span.of(text)),
        Kind::Namespace if name.is_empty() => return "(anonymous namespace)".into(),
        // libclang gives a record that has no name the name of its typedef.
        _ if is_tag
            && (cursor.is_anonymous() || matches!(written, "struct" | "class" | "union" | "enum")) =>
        {
            return format!("(anonymous {})", keyword(kind));
        }
        _ if name.is_empty() || name.starts_with('(') => return "(anonymous)".into(),
        Kind::Namespace | Kind::UsingDeclaration => return name,
        _ => {}
    }
    let mut start = name_span.start;
    if Span::new(span.start, start).of(text).trim_end().ends_with("::") {
        let before = Tree::new(text.as_bytes(), Span::new(span.start, start));
        start = before.last().and_then(|it| it.qualifier().last()).map_or(start, |it| it.span().start);
    }
    let arguments = match kind.is_record() && cursor.template().is_some() {
        // As Clang prints them, since a macro may have written them.
        true => printed_arguments(cursor, &name).unwrap_or_default(),
        false if written == name => angled(text, Span::new(name_span.end, span.end)),
        false => String::new(),
    };
    let qualifier = match Span::new(start, name_span.start).of(text) {
        "" => implied_qualifier(cursor),
        written => on_one_line(written),
    };
    [qualifier, name, arguments].concat()
}

fn printed_arguments(class: Cursor<'_>, name: &str) -> Option<String> {
    let printed = class.printed();
    let heads = ["class", "struct", "union"].map(|keyword| format!("{keyword} {name}<"));
    let opener = heads.iter().find_map(|head| Some(printed.find(head)? + head.len() - 1))?;
    Some(angled(&printed, Span::from(opener..printed.len())))
}

/// The template arguments at the start of `span`. Empty if there are none.
fn angled(text: &str, span: Span) -> String {
    if !span.of(text).trim_start().starts_with('<') {
        return String::new();
    }
    let tree = Tree::new(text.as_bytes(), span);
    let arguments = tree.first().and_then(|opener| Some(opener.span().join(opener.angle_partner()?.span())));
    on_one_line(arguments.unwrap_or_default().of(text)).replace("<::", "< ::")
}

/// For a member defined outside its class by a macro, where the text does not show the qualifier.
fn implied_qualifier(cursor: Cursor<'_>) -> String {
    let around = cursor.lexical_parent().map(Cursor::canonical);
    let is_member = cursor.semantic_parent().is_some_and(|it| it.kind().is_record());
    let between = cursor.scopes().take_while(|it| is_member && Some(it.canonical()) != around);
    between.fold(String::new(), |inner, scope| format!("{}::{inner}", scope.display_name()))
}

fn on_one_line(code: &str) -> String {
    code.split_whitespace().collect::<Vec<_>>().join(" ").replace(":: ", "::").replace("< ", "<")
}

fn keyword(kind: SymbolKind) -> &'static str {
    match kind {
        SymbolKind::Class => "class",
        SymbolKind::Struct => "struct",
        SymbolKind::Union => "union",
        SymbolKind::Enum => "enum",
        SymbolKind::TypeAlias => "type alias",
        SymbolKind::Concept => "concept",
        _ => "",
    }
}

fn detail(cursor: Cursor<'_>, kind: SymbolKind) -> String {
    let ty = || cursor.ty().map(|ty| types::brief(ty, cursor)).unwrap_or_default();
    let detail = match kind {
        SymbolKind::Destructor => return String::new(),
        SymbolKind::Constructor => ty().trim_start_matches("void ").into(),
        _ if kind.is_callable() || kind.is_variable() || kind == SymbolKind::Enumerator => ty(),
        _ => keyword(kind).into(),
    };
    if cursor.kind().is_template() { format!("template {detail}") } else { detail }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;

    fn check(source: &str, expected: &[&str]) {
        let items = collect(&Fixture::new(source).parse());
        assert!(items.iter().all(|item| item.span.covers(item.name_span)));
        let line = |it: &OutlineItem| {
            format!("{}{:?} {} [{}]", " ".repeat(it.depth as usize), it.kind, it.name, it.detail)
        };
        assert_eq!(items.iter().map(line).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn members_nest_and_definitions_keep_their_qualifiers() {
        check(
            "namespace { template <class T> struct B { B(int); ~B(); static int n; T f(T) const; }; }\n\
             template <class T> T B<T>::\nf(T) const { int local; }\n\
             extern \"C\" { typedef struct { int x; } P; } enum E { A }; template <> struct B<int(char*)> {};\n\
             int used = B<int>(1).f(2);",
            &[
                "Namespace (anonymous namespace) []",
                " Struct B [template struct]",
                "  Constructor B [(int)]",
                "  Destructor ~B []",
                "  StaticField n [int]",
                "  Method f [T (T) const]",
                "Method B<T>::f [T (T) const]",
                "TypeAlias P [type alias]",
                "Struct (anonymous struct) [struct]",
                " Field x [int]",
                "Enum E [enum]",
                " Enumerator A [E]",
                "Struct B<int (char *)> [struct]",
                "Variable used [int]",
            ],
        );
    }

    #[test]
    fn deduction_guides_are_listed() {
        check(
            "template <class T> struct B; B(int) -> B<long>;",
            &["Struct B [template struct]", "Function <deduction guide for B> [auto (int) -> B<long>]"],
        );
    }

    #[test]
    fn a_macro_holds_what_it_declares() {
        check(
            "#define TEST(a) struct a##_T { void run(); }; void a##_T::run()\n#define API\nTEST(x) {}\nAPI int y;",
            &[
                "Macro TEST [(x)]",
                " Struct x_T [struct]",
                "  Method run [void ()]",
                " Method x_T::run [void ()]",
                "Variable y [int]",
            ],
        );
    }
}
