//! Describes a declaration in the form that leaves the worker.

use super::declarations::{Declarations, Declared, pattern};
use super::mixins;
use crate::clang::{Cursor, Kind, Type, Visit};
use crate::features::hover::comments;
use crate::protocol::names::{Symbol, SymbolDetails, SymbolId, SymbolKind};
use crate::syntax::lexer::{Lexer, TokenKind};

/// In bytes. Some styles of comment put every member or parameter into the first paragraph.
const LONGEST_SUMMARY: usize = 160;

impl Declared<'_> {
    /// Without its bases, holders and details.
    pub fn symbol(&self) -> Symbol {
        let (name, scope) = (self.name.clone(), self.scope.prefix.clone());
        Symbol {
            id: self.id,
            kind: self.kind,
            flags: self.flags,
            name,
            scope,
            bases: Vec::new(),
            holders: Vec::new(),
            details: None,
        }
    }
}

impl<'u> Declarations<'u> {
    /// The direct bases of a class and those that it has through mixins, or what a method overrides.
    pub fn bases(&mut self, declared: &Declared<'u>) -> Vec<SymbolId> {
        let bases = match declared.kind {
            SymbolKind::Method | SymbolKind::Destructor | SymbolKind::Conversion => {
                declared.cursor.overridden()
            }
            kind if kind.is_record() => {
                let direct = base_classes(declared.cursor);
                let indirect = direct.iter().flat_map(|&base| mixins::mixed_in(base));
                direct.iter().copied().chain(indirect).collect()
            }
            _ => Vec::new(),
        };
        let ids = bases.into_iter().filter_map(|base| Some(self.get(base)?.id));
        ids.filter(|&id| id != declared.id).collect()
    }
}

/// The definition that holds a class's members in a walk: for an instantiation, its template's.
pub fn written_class(class: Cursor<'_>) -> Option<Cursor<'_>> {
    let written = class.definition().filter(|it| it.find_child(Cursor::is_declaration).is_some());
    written.or_else(|| class.template().filter(|_| !class.kind().is_template()).unwrap_or(class).definition())
}

/// Whether a declaration is written at another place than each of its template's.
pub fn is_apart_from(declaration: Cursor<'_>, template: Cursor<'_>) -> bool {
    let places = [Some(template), Some(template.canonical()), template.definition()];
    places.into_iter().flatten().all(|it| it.location() != declaration.location())
}

pub fn is_alias(declaration: Cursor<'_>) -> bool {
    matches!(declaration.kind(), Kind::TypedefDecl | Kind::TypeAliasDecl)
}

/// Whether it is the variable inside a variable template, which only the indexer gives.
pub fn is_variable_pattern(declaration: Cursor<'_>) -> bool {
    declaration.kind() == Kind::VarDecl
        && declaration.has_global_storage()
        && declaration.usr().contains("@VT")
}

/// What an alias or an alias template stands for.
pub fn aliased(alias: Cursor<'_>) -> Option<Type<'_>> {
    match alias.kind() {
        Kind::TypeAliasTemplateDecl => alias.find_child(is_alias)?.aliased_type(),
        _ => alias.aliased_type(),
    }
}

pub fn base_classes(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut bases = Vec::new();
    let Some(class) =
        class.definition().filter(|it| it.find_child(|_| true).is_some()).or_else(|| written_class(class))
    else {
        return bases;
    };
    class.walk(|child, _| {
        if child.kind() == Kind::CXXBaseSpecifier {
            let ty = child.ty();
            let declaration = ty.and_then(|ty| ty.canonical().declaration().or(ty.declaration()));
            bases.extend(declaration.filter(|it| it.kind().is_record()));
        }
        if child.is_declaration() && !child.kind().is_template_parameter() {
            Visit::Stop
        } else {
            Visit::Skip
        }
    });
    bases
}

/// `text` is that of the file which holds the declaration.
pub fn details(declared: &Declared<'_>, text: &[u8]) -> SymbolDetails {
    let cursor = declared.cursor;
    if declared.kind == SymbolKind::Macro {
        let parameters = cursor.extent().place().and_then(|(_, span)| macro_parameters(span.of_bytes(text)));
        return SymbolDetails { parameters, ..SymbolDetails::default() };
    }
    let is_function = declared.kind.is_callable();
    let (mut template_parameters, mut parameters) = (Vec::new(), Vec::new());
    if is_function || cursor.kind().is_template() {
        let written = if is_function { pattern(cursor) } else { cursor };
        written.walk(|child, _| {
            let has_default =
                || child.extent().place().is_some_and(|(_, it)| it.of_bytes(text).contains(&b'='));
            match child.kind() {
                Kind::ParmDecl => parameters.push(declarator(child)),
                kind if kind.is_template_parameter() && has_default() => {}
                Kind::NonTypeTemplateParameter => template_parameters.push(declarator(child)),
                kind if kind.is_template_parameter() => {
                    template_parameters.push(format!("typename {}", child.spelling()).trim_end().to_owned());
                }
                _ if child.is_declaration() && !is_function => return Visit::Stop,
                _ => {}
            }
            Visit::Skip
        });
    }
    parameters.extend((is_function && cursor.is_variadic()).then(|| "...".to_owned()));
    let is_value = declared.kind.is_variable() || declared.kind == SymbolKind::Enumerator;
    let ty = if is_function { cursor.result_type() } else { cursor.ty().filter(|_| is_value) };
    SymbolDetails {
        template_parameters,
        parameters: is_function.then_some(parameters),
        ty: ty.map(|ty| ty.spelling()).unwrap_or_default(),
        documentation: if declared.kind == SymbolKind::Namespace {
            String::new()
        } else {
            shortened(cursor.comment_summary())
        },
        comment: None,
    }
}

/// `text` is that of the file which holds the definition. `None` if it has no comment.
pub fn comment(definition: Cursor<'_>, text: &[u8]) -> Option<SymbolDetails> {
    let comment =
        comments::leading_span(text, definition.extent().start().expansion()?.offset, definition.kind())?;
    Some(SymbolDetails { comment: Some(comment), ..SymbolDetails::default() })
}

fn shortened(mut summary: String) -> String {
    if summary.len() > LONGEST_SUMMARY {
        let start = &summary[..summary.floor_char_boundary(LONGEST_SUMMARY)];
        summary.truncate(start.rfind(' ').unwrap_or(start.len()));
        summary.push('…');
    }
    summary
}

fn declarator(parameter: Cursor<'_>) -> String {
    let (ty, name) = (parameter.ty().map(|ty| ty.spelling()).unwrap_or_default(), parameter.spelling());
    let gap = if name.is_empty() || ty.ends_with(['*', '&']) { "" } else { " " };
    format!("{ty}{gap}{name}")
}

/// The parameters of a macro, whose `definition` starts at its name. `None` if it is not function-like.
pub fn macro_parameters(definition: &[u8]) -> Option<Vec<String>> {
    let mut tokens = Lexer::new(definition).code();
    let name = tokens.next()?;
    (definition.get(name.span.end as usize) == Some(&b'(')).then(|| {
        (tokens.map(|token| (token.kind, token.span.of_bytes(definition))))
            .take_while(|&(_, text)| text != b")")
            .filter(|&(kind, text)| kind == TokenKind::Word || text == b"...")
            .map(|(_, text)| String::from_utf8_lossy(text).into_owned())
            .collect()
    })
}
