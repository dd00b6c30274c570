//! Defines a function away from its declaration: with the body that it has there, or with a new one.

use super::head::Head;
use super::partner::Partner;
use super::selection::Selection;
use super::speller::{Speller, namespaces_of, qualifier};
use super::{Plan, code, insert, replace, require, sight, traits};
use crate::clang::{Cursor, Kind, Linkage, Type, TypeKind};
use crate::syntax::conditionals::Conditionals;
use crate::text::{Span, edits};

pub fn move_body(selection: &Selection) -> Option<Plan> {
    let head = Head::selected(selection)?;
    let body =
        head.body.filter(|_| head.qualifier.is_empty() && head.function.canonical() == head.function)?;
    let partner = partner_for(selection, &head);
    require(head.class().is_some() || partner.is_some())?;
    // Another file, or a later place, may be under other conditions and have other macros.
    require(!code::has_directive(head.text, body) && !selection.has_error_in(head.span))?;
    let after = Span::new(body.end, head.text.len() as u32).of(head.text);
    require(code::mentions(after, "undef").next().is_none() && !is_conditional(&head))?;

    let mut edits = vec![replace(Span::new(head.end, body.end), ";")];
    if code::pieces_from(head.text, body.end)
        .next()
        .is_some_and(|next| next.text == ";" && next.span.start == body.end)
    {
        edits[0].span.end += 1;
    }
    let inline = head.lead().find(|piece| piece.text == "inline");
    edits.extend(
        inline.map(|it| replace(Span::new(it.span.start, code::first_visible(head.text, it.span.end)), "")),
    );
    define(
        selection,
        &head,
        partner,
        body.of(head.text),
        Plan::new("Move function body to out-of-line", edits),
    )
}

pub fn create(selection: &Selection) -> Option<Plan> {
    let head = Head::selected(selection).filter(|head| head.body.is_none())?;
    let (function, result) = (head.function, head.function.result_type()?);
    require(
        function.definition().is_none()
            && function.lexical_parent()?.canonical() == function.semantic_parent()?.canonical(),
    )?;
    let is_whole = |ty: Type| !traits::is_record(ty) || ty.size().is_some();
    require(
        function.arguments().filter_map(Cursor::ty).chain([result]).all(is_whole) && !is_conditional(&head),
    )?;
    if matches!(function.kind(), Kind::Constructor | Kind::Destructor) {
        let class = head.class()?;
        let (fields, bases) = (class.ty()?.fields(), traits::bases(&traits::members(class)));
        let mut owned = fields.iter().filter_map(|field| field.ty()).flat_map(traits::owned_classes);
        let needs_nothing = fields.iter().all(|&it| traits::can_be_left_out(it))
            && bases.into_iter().all(traits::is_default_constructible);
        require(owned.all(|it| it.template().is_some() || it.definition().is_some()))?;
        require(needs_nothing || function.kind() == Kind::Destructor)?;
    }
    let partner = partner_for(selection, &head).filter(|_| !head.lead().any(|piece| piece.text == "inline"));
    require(partner.as_ref().map_or(!selection.is_header(), |partner| !partner.defines(&head)))?;
    // A focused parse leaves out other definitions.
    let own = Partner { path: head.path.clone(), text: selection.file.input.text.clone() };
    require(selection.file.input.focus.is_none() || !own.defines(&head))?;
    let body = match result.canonical().kind() {
        TypeKind::Void => "{\n}",
        _ if selection.standard() >= 11
            && (traits::is_scalar(result) || traits::is_plain_container(result)) =>
        {
            "{\nreturn {};\n}"
        }
        _ if selection.standard() == 0 && traits::is_scalar(result) => "{\nreturn 0;\n}",
        _ => "{\n}",
    };
    let home = partner.as_ref().map_or(selection.file.path(), |partner| &partner.path).file_name()?;
    let mut plan = Plan::new(format!("Create definition in {}", home.display()), Vec::new());
    plan.unless_defined = Some(head.name);
    define(selection, &head, partner, body, plan)
}

fn partner_for(selection: &Selection, head: &Head) -> Option<Partner> {
    (selection.is_header() && head.function.linkage() == Linkage::External).then(|| Partner::of(selection))?
}

/// Whether an `#if` other than the include guard is open at the function.
fn is_conditional(head: &Head) -> bool {
    Conditionals::at(head.text.as_bytes(), head.span.start).is_conditional()
}

/// Adds the definition to a plan: at the end of the partner's namespace, or else in this file.
fn define(
    selection: &Selection,
    head: &Head,
    partner: Option<Partner>,
    body: &str,
    mut plan: Plan,
) -> Option<Plan> {
    let (text, function) = (head.text, head.function);
    let mut scopes: Vec<_> = function.scopes().filter(|scope| scope.kind().is_record()).collect();
    scopes.reverse();
    require(scopes.iter().all(|class| !class.is_anonymous()))?;
    let namespaces = namespaces_of(function);
    let outermost = sight::outermost(function);
    let (offset, depth) = match &partner {
        Some(partner) => {
            require(!function.scopes().any(Cursor::is_inline_namespace))?;
            partner.place_for(selection, &namespaces)?
        }
        None => {
            let open = selection.path.iter().filter(|it| it.kind == Kind::Namespace);
            let depth = open
                .clone()
                .filter(|it| namespaces.iter().any(|own| own.canonical() == it.cursor.canonical()))
                .count();
            let offset = match head.class() {
                Some(_) => {
                    let end = selection.node(outermost)?.span.end;
                    code::after_trailing_comment(
                        text,
                        code::pieces_from(text, end).find(|it| it.text == ";")?.span.end,
                    )
                }
                None => {
                    open.clone().next_back().map_or(text.len() as u32, |namespace| namespace.span.end - 1)
                }
            };
            (offset, depth)
        }
    };

    let defaults = head.parameter_spans()?.into_iter().map(|(whole, declared)| {
        replace(Span::new(declared.end - head.parameters.start, whole.end - head.parameters.start), "")
    });
    let parameters = edits::apply(head.parameters.of(text), &defaults.collect::<Vec<_>>()).0;
    let scope = qualifier(&namespaces[depth..]) + &qualifier(&scopes);
    let declarator = format!("{scope}{}{parameters}{}", head.name.of(text), head.suffix);
    let signature = match function.kind() {
        Kind::Constructor | Kind::Destructor | Kind::ConversionFunction => declarator,
        _ => Speller::in_namespaces(function, &namespaces[..depth])
            .declare(function.result_type()?, &declarator)?,
    };
    let specifier = match partner {
        None if selection.is_header() => "inline ",
        None if head.class().is_none() && function.is_static() => "static ",
        _ => "",
    };
    let target = partner.as_ref().map_or(text, |partner| &partner.text);
    let end = code::before(target, offset).trim_end().len() as u32;
    let rest = Span::new(end, target.len() as u32).of(target);
    let line_end = if rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']) { "" } else { "\n" };
    let edit = insert(end, format!("\n\n{specifier}{signature} {body}{line_end}"));
    match partner {
        Some(Partner { path, text }) => Some(plan.and_in(selection.file, path, text, vec![edit])),
        None => {
            plan.edits.push(edit);
            Some(plan)
        }
    }
}
