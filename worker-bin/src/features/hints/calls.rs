//! The names of parameters, before the arguments of calls.

use std::ops::Range;
use std::rc::Rc;

use super::Collector;
use crate::clang::{Cursor, Kind, TypeKind, Visit};
use crate::features::names::functions::{default_argument, is_pack, parameters, takes, written_callee};
use crate::features::targets::forwarded_constructor;
use crate::features::types;
use crate::protocol::reading::HintKind;
use crate::text::Span;

/// Through how many functions a pack is followed.
const FORWARDING_LIMIT: usize = 5;
/// Longer default arguments are shortened.
const LONGEST_DEFAULTS: usize = 32;

#[derive(Default)]
pub(super) struct Signature {
    /// Empty where no hint would tell anything.
    parameters: Vec<Parameter>,
    /// What follows `operator` in its name.
    operator: Option<String>,
}

#[derive(Clone, Default)]
struct Parameter {
    name: String,
    /// Whether the callee may change the argument.
    is_mutable_reference: bool,
    default: Option<String>,
}

impl<'u> Collector<'u> {
    pub(super) fn call(&mut self, call: Cursor<'u>) -> Option<()> {
        call.arguments().next()?;
        let callee = self.callee(call)?;
        let known = self.signatures.entry(callee.key());
        let signature = known.or_insert_with(|| Rc::new(signature(callee, call))).clone();
        signature.parameters.first()?;
        let extent = call.extent();
        let (whole, is_written) = (self.file.span(extent)?, self.written(extent.start()).is_some());
        let arguments: Vec<_> = call.arguments().collect();
        let has_object =
            signature.operator.is_some() && arguments.first()?.extent().start() == extent.start();
        // Only an operator that is called by its name has its arguments in a list.
        let is_named = || {
            written_callee(call)
                .and_then(|it| self.file.span(it.extent()))
                .is_some_and(|it| it.of(self.file.text()).contains("operator"))
        };
        if signature.operator.as_ref().is_some_and(|symbol| symbol != "()" && !is_named()) {
            return None;
        }
        let (mut previous, mut defaults) = (whole.start, Vec::new());
        for (argument, parameter) in arguments.into_iter().skip(has_object.into()).zip(&signature.parameters)
        {
            let range = argument.extent();
            if argument.kind() == Kind::PackExpansionExpr {
                break;
            }
            if range.start().place().is_none() {
                defaults.extend(parameter.default.iter().map(|value| format!("{}: {value}", parameter.name)));
            }
            let Some(span) = self.file.span(range) else { continue };
            // In a call that a macro makes, only an argument that the user wrote whole has a place for a hint.
            let is_whole = || {
                self.written(range.start()).is_some()
                    && span.end < whole.end
                    && range.start() != extent.start()
            };
            let has_place = if is_written { previous < span.start } else { is_whole() };
            previous = span.start;
            if has_place && self.before(span.start).ends_with(|last: char| !"=:".contains(last)) {
                self.argument(span, parameter);
            }
        }
        let closer = Span::new(whole.end.checked_sub(1)?, whole.end);
        if is_written && !defaults.is_empty() && closer.of(self.file.text()) == ")" && previous < closer.start
        {
            let comma = if self.before(closer.start).ends_with('(') { "" } else { ", " };
            let list = Some(defaults.join(", ")).filter(|list| list.len() <= LONGEST_DEFAULTS);
            self.add(
                closer,
                HintKind::DefaultArguments,
                format!("{comma}{}", list.as_deref().unwrap_or("...")),
            );
        }
        Some(())
    }

    fn argument(&mut self, span: Span, parameter: &Parameter) {
        let is_obvious =
            span.of(self.file.text()) == parameter.name || self.is_labelled(span.start, &parameter.name);
        let name = if is_obvious { "" } else { &parameter.name };
        let label = if parameter.is_mutable_reference { format!("&{name}") } else { name.into() };
        if !label.is_empty() {
            self.add(span, HintKind::Parameter, label);
        }
    }

    /// The function, or the pointer to one, that is called. In a template, the only one that can be meant.
    fn callee(&mut self, call: Cursor<'u>) -> Option<Cursor<'u>> {
        if let Some(resolved) = call.referenced().filter(|it| it.is_declaration()) {
            return Some(resolved);
        }
        let named = written_callee(call)?;
        // Among overloads, those of another specialisation or of an argument's namespace may win.
        let [only] = self.resolver.candidates(named)[..] else { return None };
        (!only.kind().is_function() || takes(only, call.arguments().count())).then_some(only)
    }
}

fn signature<'u>(callee: Cursor<'u>, call: Cursor<'u>) -> Signature {
    let name = callee.spelling();
    let operator = name
        .strip_prefix("operator")
        .filter(|rest| !rest.starts_with(|it: char| it.is_alphanumeric() || it == '_'));
    let is_cast = matches!(name.as_str(), "move" | "forward" | "addressof" | "as_const" | "move_if_noexcept")
        && parameters(callee).len() == 1
        && callee.location().is_in_system_header();
    if is_copy(callee) || is_cast {
        return Signature::default();
    }
    let mut found = resolve(callee, call, 0);
    if let [only] = &found[..]
        && name
            .to_lowercase()
            .strip_prefix("set")
            .is_some_and(|it| it.trim_start_matches('_') == only.name.to_lowercase())
    {
        found.clear();
    }
    Signature { parameters: found, operator: operator.map(Into::into) }
}

fn is_copy(function: Cursor<'_>) -> bool {
    function.is_copy_constructor() || function.is_move_constructor()
}

/// The callee's parameters, with those of a pack replaced by the ones that they are forwarded to.
fn resolve<'u>(callee: Cursor<'u>, call: Cursor<'u>, depth: usize) -> Vec<Parameter> {
    let declared = if callee.kind().is_function() { parameters(callee) } else { pointer_parameters(callee) };
    let mut found: Vec<_> = declared.iter().map(|&it| describe(it)).collect();
    if found.iter().any(|it| it.name.is_empty()) {
        let defined = callee.definition().map(parameters).unwrap_or_default();
        let unnamed = found.iter_mut().zip(defined).filter(|(it, _)| it.name.is_empty());
        unnamed.for_each(|(parameter, defined)| parameter.name = describe(defined).name);
    }
    let Some(pack) = pack_of(callee).filter(|pack| !pack.is_empty()) else { return found };
    if callee.kind() == Kind::FunctionTemplate {
        // It is not known how many arguments the pack takes, nor where they go.
        found.truncate(pack.end);
        return found;
    }
    let to_constructor = || {
        let constructor = forwarded_constructor(call).filter(|&it| !is_copy(it) && pack_of(it).is_none())?;
        Some(parameters(constructor).into_iter().map(describe).collect())
    };
    let targets = to_constructor().or_else(|| forwarded(callee, pack.start, depth)).unwrap_or_default();
    for (index, parameter) in found.iter_mut().skip(pack.start).take(pack.len()).enumerate() {
        let target = targets.get(index).cloned().unwrap_or_default();
        let is_mutable_reference = parameter.is_mutable_reference && target.is_mutable_reference;
        *parameter = Parameter { name: target.name, is_mutable_reference, default: None };
    }
    found
}

fn describe(parameter: Cursor<'_>) -> Parameter {
    let reference =
        parameter.ty().map(|ty| ty.canonical()).filter(|ty| ty.kind() == TypeKind::LValueReference);
    Parameter {
        name: parameter.spelling().trim_start_matches('_').into(),
        is_mutable_reference: reference.is_some_and(|ty| !ty.non_reference().is_const()),
        default: default_argument(parameter),
    }
}

/// The parameters written in the type of a pointer to a function, or in that type's alias.
fn pointer_parameters<'u>(pointer: Cursor<'u>) -> Vec<Cursor<'u>> {
    let is_alias = |it: &Cursor| matches!(it.kind(), Kind::TypedefDecl | Kind::TypeAliasDecl);
    let alias_in = |it: &Cursor<'u>| {
        let ty = if is_alias(it) { it.aliased_type() } else { it.ty() };
        types::layers(ty?).find_map(|layer| layer.declaration()).filter(is_alias)
    };
    let written = |it: Cursor<'u>| {
        it.children().into_iter().filter(|it| it.kind() == Kind::ParmDecl).collect::<Vec<_>>()
    };
    std::iter::successors(Some(pointer), alias_in)
        .map(written)
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

/// Which of a function's parameters come from a pack.
fn pack_of(function: Cursor<'_>) -> Option<Range<usize>> {
    let pattern = if function.kind() == Kind::FunctionTemplate { function } else { function.template()? };
    let written = parameters(pattern);
    let start = written.iter().position(|&it| is_pack(it))?;
    Some(start..(start + parameters(function).len() + 1).checked_sub(written.len())?)
}

/// The parameters that a function's body passes its own to, from the one at `first` on.
fn forwarded<'u>(function: Cursor<'u>, first: usize, depth: usize) -> Option<Vec<Parameter>> {
    let definition = function.definition().filter(|_| depth < FORWARDING_LIMIT)?;
    let pack = *parameters(definition).get(first)?;
    let is_transparent = |it: Cursor| it.spelling() == "forward" || it.referenced().is_some_and(is_copy);
    let passes_pack = |argument: Cursor<'u>| {
        let inner = |it: &Cursor<'u>| match it.kind() {
            Kind::CallExpr => it.arguments().next().filter(|_| is_transparent(*it)),
            Kind::UnexposedExpr | Kind::CXXStaticCastExpr => it.find_child(Cursor::is_expression),
            _ => None,
        };
        let core =
            std::iter::successors(Some(argument), inner).last().filter(|it| it.kind() == Kind::DeclRefExpr);
        core.and_then(Cursor::referenced) == Some(pack)
    };
    let mut found = None;
    definition.walk(|call, _| {
        if call.kind() == Kind::CallExpr
            && !is_transparent(call)
            && let Some(index) = call.arguments().position(passes_pack)
            && let Some(callee) = call
                .referenced()
                .filter(|it| it.kind().is_function() && !it.spelling().starts_with("operator"))
        {
            found = Some(resolve(callee, call, depth + 1).into_iter().skip(index).collect());
            return Visit::Stop;
        }
        Visit::Enter
    });
    found
}
