//! Gives a declared function, or each of a class's, a definition to fill in.

use super::classes::{self, short_name};
use super::head::{self, Head};
use super::selection::Selection;
use super::source_file::{SourceFile, seems_to_define};
use super::{Changes, HAS_ERROR, Proposal, Verdict, ast, code, definition, require, traits};
use crate::clang::{Access, Cursor, Kind, Type, TypeKind};
use crate::features::types;
use crate::protocol::changes::IndexCondition;
use crate::syntax::lexer::word_at;

pub fn propose_one<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let function =
        head::selected(selection).map(|it| it.cursor).filter(|&it| lacks_definition(selection, it))?;
    let source = selection.is_header().then(|| SourceFile::of(selection)).flatten();
    if source.as_ref().is_some_and(|it| seems_to_define(&it.text, function)) {
        return None;
    }
    let stub = Stub::of(selection, function, source.is_some());
    let source = source.filter(|_| !stub.as_ref().is_ok_and(|it| it.stays_in_file));
    let home = source.as_ref().map_or(selection.file.path(), |it| &it.path).file_name()?;
    let title = format!("Create definition in {}", home.display());
    let condition = IndexCondition::AnyUndefined(vec![selection.file.span(function.name_range())?]);
    Some(
        Proposal::new(title, stub, move |stub| write(selection, &[stub], source.as_ref()))
            .on_condition(condition),
    )
}

pub fn propose_all<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let class = classes::selected(selection)?;
    let mut missing = class.cursor.children();
    // A private copy without a definition is how old code forbids copies.
    let forbids_copy = |it: Cursor| {
        it.access() == Some(Access::Private) && (it.is_copy_constructor() || it.spelling() == "operator=")
    };
    missing.retain(|&it| {
        it.kind().is_function()
            && lacks_definition(selection, it)
            && !forbids_copy(it)
            && !is_signal(selection, it)
    });
    let source = (selection.is_header() && !missing.is_empty()).then(|| SourceFile::of(selection)).flatten();
    missing.retain(|&it| !source.as_ref().is_some_and(|source| seems_to_define(&source.text, it)));
    let name = |function: &Cursor<'u>| selection.file.span(function.name_range());
    let names = Some(missing.iter().filter_map(name).collect::<Vec<_>>()).filter(|all| !all.is_empty())?;

    let write = move |()| {
        missing.retain(|it| {
            name(it)
                .is_some_and(|name| !selection.setting.defined_elsewhere.iter().any(|it| it.overlaps(name)))
        });
        let (mut stubs, mut reason) = (Vec::new(), "Each method has a definition.".into());
        for &function in &missing {
            match Stub::of(selection, function, source.is_some()) {
                Ok(stub) if !needs_more_headers(function) => stubs.push(stub),
                Ok(_) => reason = INCOMPLETE.into(),
                Err(refusal) => reason = refusal,
            }
        }
        if stubs.is_empty() { Err(reason) } else { write(selection, &stubs, source.as_ref()) }
    };
    let proposal = Proposal::new("Create missing definitions", selection.require_no_error(class.span), write);
    Some(proposal.on_condition(IndexCondition::AnyUndefined(names)))
}

const INCOMPLETE: &str = "The definition needs a class that is only declared.";

fn write(selection: &Selection, stubs: &[Stub], source: Option<&SourceFile>) -> Verdict<Changes> {
    let mut changes = Changes::default();
    for Stub { head, body, stays_in_file } in stubs {
        definition::add(selection, head, source.filter(|_| !stays_in_file), body, &mut changes)?;
    }
    Ok(changes)
}

fn lacks_definition<'u>(selection: &Selection<'u>, function: Cursor<'u>) -> bool {
    let is_in_own_scope =
        function.lexical_parent().map(Cursor::canonical) == function.semantic_parent().map(Cursor::canonical);
    let needs_none = function.is_deleted()
        || function.is_defaulted()
        || function.is_pure_virtual() && function.kind() != Kind::Destructor;
    // A focused parse leaves out other definitions.
    let is_left_out = || selection.file.input.focus.is_some() && seems_to_define(selection.text, function);
    ast::is_written(function)
        && is_in_own_scope
        && !needs_none
        && function.definition().is_none()
        && !is_left_out()
}

/// Whether Qt's `moc` defines it.
fn is_signal<'u>(selection: &Selection<'u>, method: Cursor<'u>) -> bool {
    let (Some(class), Some(start)) = (method.lexical_parent(), selection.file.offset(method.location()))
    else {
        return false;
    };
    let text = selection.text;
    let is_marked = code::before(text, start)[code::line_start(text, start) as usize..].contains("Q_SIGNAL ");
    let may_have_signals =
        class.kind().is_record() && ["signals", "Q_SIGNALS"].iter().any(|it| code::has_word(text, it));
    let labels = may_have_signals
        .then(|| class.children())
        .into_iter()
        .flatten()
        .filter(|it| it.kind() == Kind::CXXAccessSpecifier);
    let label = labels.filter_map(|it| it.extent().start().expansion()).rfind(|it| it.offset < start);
    is_marked
        || label
            .is_some_and(|it| matches!(word_at(text.as_bytes(), it.offset).of(text), "signals" | "Q_SIGNALS"))
}

/// The source file may include what this file does not.
fn needs_more_headers(function: Cursor<'_>) -> bool {
    let mut types: Vec<_> =
        ast::parameters(function).iter().filter_map(|it| it.ty()).chain(function.result_type()).collect();
    if matches!(function.kind(), Kind::Constructor | Kind::Destructor) {
        let fields = function.semantic_parent().and_then(Cursor::ty).map(traits::parts).unwrap_or_default();
        let owners = fields.into_iter().filter(|&it| {
            traits::standard_name(it).is_none_or(|name| !name.ends_with("_ptr") || name == "unique_ptr")
        });
        types.extend(owners.flat_map(traits::owned_classes).filter_map(Cursor::ty));
    }
    types.into_iter().any(traits::is_incomplete)
}

struct Stub<'u> {
    head: Head<'u>,
    body: String,
    stays_in_file: bool,
}

impl<'u> Stub<'u> {
    fn of(selection: &Selection<'u>, function: Cursor<'u>, has_source: bool) -> Verdict<Self> {
        require(!is_signal(selection, function), "Qt's moc defines a signal.")?;
        let head = Head::of(selection.file, function)?;
        definition::require_definable_outside(&head)?;
        let stays_in_file = !has_source
            || definition::must_stay_in_file(&head)
            || code::has_any(head.text, head.lead, &["inline"]);
        let can_be_inline = selection.file.is_cxx() || function.is_static();
        require(
            !stays_in_file || !selection.is_header() || can_be_inline,
            "The header has no source file to hold it.",
        )?;
        require(!stays_in_file || !selection.is_header() || !needs_more_headers(function), INCOMPLETE)?;
        let body = match traits::is_constructor(function) {
            true => initializers(function)? + "{\n}",
            false => format!(
                "{{\n{}}}",
                last_statement(selection, &head, function.result_type().ok_or(HAS_ERROR)?)
            ),
        };
        Ok(Self { head, body, stays_in_file })
    }
}

/// A statement that lets the empty function compile without a warning.
fn last_statement<'u>(selection: &Selection<'u>, head: &Head<'u>, result: Type<'u>) -> &'static str {
    let class = result.canonical().pointee().and_then(Type::declaration).map(Cursor::spelling);
    let is_own_class =
        class.is_some() && class == head.class().map(Cursor::spelling) && !head.function.is_static_method();
    let is_deduced = types::placeholder(result).is_some();
    match result.canonical().kind() {
        TypeKind::Void => "",
        _ if is_deduced => "",
        TypeKind::LValueReference if is_own_class => "return *this;\n",
        _ if selection.standard() < 11 && traits::is_scalar(result) => "return 0;\n",
        _ if selection.standard() >= 11 && traits::can_return_empty_braces(result) => "return {};\n",
        _ => "__builtin_trap();\n",
    }
}

/// Those that a constructor cannot do without, from the parameters that fit by name or else by type.
fn initializers(constructor: Cursor<'_>) -> Verdict<String> {
    let members = constructor.semantic_parent().map(Cursor::children).unwrap_or_default();
    let parameters = ast::parameters(constructor);
    let plain_type = |it: &Cursor| it.ty().map(|ty| ty.canonical().non_reference().unqualified().spelling());
    let value_for = |wanted: &Cursor| {
        let named = parameters.iter().find(|it| short_name(&it.spelling()) == short_name(&wanted.spelling()));
        let typed = || parameters.iter().find(|it| plain_type(it) == plain_type(wanted));
        named.or_else(typed).map(|it| it.spelling()).filter(|name| !name.is_empty())
    };
    let copied = parameters
        .first()
        .map(|it| it.spelling())
        .filter(|name| constructor.is_copy_constructor() && !name.is_empty());
    let mut list = Vec::new();
    for member in &members {
        let Some(ty) = member.ty().filter(|&ty| !traits::is_dependent(ty) || ty.is_reference()) else {
            continue;
        };
        let (name, value) = match member.kind() {
            Kind::CXXBaseSpecifier if !traits::is_default_constructible(ty) => {
                let own = ty.canonical().declaration().map(traits::members).unwrap_or_default().into_iter();
                let arguments =
                    |it: Cursor| ast::parameters(it).iter().map(value_for).collect::<Option<Vec<_>>>();
                let forwarded =
                    own.filter(|it| it.kind() == Kind::Constructor && !it.is_deleted()).find_map(arguments);
                (ty.spelling(), copied.clone().or(forwarded.map(|it| it.join(", "))))
            }
            Kind::FieldDecl if !traits::can_be_left_out(*member) => {
                let from_copy = copied.as_ref().map(|other| format!("{other}.{}", member.spelling()));
                let has_default = !ty.canonical().is_reference() && traits::is_default_constructible(ty);
                (member.spelling(), from_copy.or_else(|| value_for(member)).or(has_default.then(String::new)))
            }
            _ => continue,
        };
        list.push(format!(
            "{name}({})",
            value.ok_or_else(|| format!("No parameter can initialise '{name}'."))?
        ));
    }
    Ok(if list.is_empty() { String::new() } else { format!(": {} ", list.join(", ")) })
}
