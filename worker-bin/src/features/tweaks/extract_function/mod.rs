//! Moves selected statements into a new function, or a new method, and calls it in their place.

mod inputs;
mod outputs;
mod statements;

use self::inputs::Input;
use self::statements::{Exit, Statements};
use super::effects::Locals;
use super::head::Head;
use super::printer::Printer;
use super::selection::{Node, Selection};
use super::visibility::Visibility;
use super::{
    Changes, FROM_MACRO, HAS_ERROR, Proposal, Verdict, ast, code, insert, lifetimes, replace, require,
    traits, values,
};
use crate::clang::{Access, Cursor, Kind, Type, TypeKind};
use crate::text::Edit;

pub fn propose<'u>(selection: &'u Selection<'u>) -> Option<Proposal<'u>> {
    let function = selection.innermost(Kind::is_function)?;
    let statements = Statements::selected(selection)?;
    Some(Proposal::new(
        "Extract to function",
        Extraction::of(selection, function, statements),
        Extraction::write,
    ))
}

/// What the new function is.
enum Role<'u> {
    Free,
    /// A method that is defined in its class.
    InClass,
    /// A method that is defined outside its class, beside the first of these and declared beside the second.
    OutOfClass(Box<(Head<'u>, Head<'u>)>),
}

struct Extraction<'u> {
    selection: &'u Selection<'u>,
    function: Node<'u>,
    statements: Statements<'u>,
    exit: Exit,
    output: Option<Cursor<'u>>,
    role: Role<'u>,
}

impl<'u> Extraction<'u> {
    fn of(selection: &'u Selection<'u>, function: Node<'u>, statements: Statements<'u>) -> Verdict<Self> {
        require(!ast::is_templated(function.cursor), "The statements are in a template.")?;
        selection.require_no_error(function.span)?;
        statements.require_movable(selection, function)?;
        let exit = statements.exit(selection, function)?;
        inputs::find(selection, &statements, function)?;
        let has_later_code = exit == Exit::AtEnd && statements.are_followed(selection);
        let output = if has_later_code { outputs::find(selection, &statements)? } else { None };
        let role = role(selection, function.cursor, &statements)?;
        Ok(Self { selection, function, statements, exit, output, role })
    }

    fn write(mut self) -> Verdict<Changes> {
        let written = self.write_in_role();
        // A header may not know the types that a method would take.
        let is_method = matches!(self.role, Role::OutOfClass(_));
        if written.is_err() && is_method && require_no_members(self.function.cursor, &self.statements).is_ok()
        {
            self.role = Role::Free;
            return self.write_in_role();
        }
        written
    }

    fn write_in_role(&self) -> Verdict<Changes> {
        let (selection, function, span) = (self.selection, self.function.cursor, self.statements.span);
        let (file, text) = (selection.file, selection.text);
        let before_name = Printer::before_name(file, function);
        let in_class = Printer::beside(file, function).limited_to(match &self.role {
            Role::OutOfClass(heads) => Visibility::of_body(file, heads.1.function),
            _ => None,
        });
        let printer = if let Role::Free = self.role { &before_name } else { &in_class };
        let class_text = if let Role::OutOfClass(heads) = &self.role { heads.1.text } else { "" };
        let name = code::fresh_name("extracted", |name| {
            printer.hides(name) || [text, class_text].iter().any(|it| code::has_word(it, name))
        });

        let (inputs, locals) =
            (inputs::find(selection, &self.statements, self.function)?, Locals::of(file, function));
        let (mut parameters, mut arguments, mut rewrites) =
            (Vec::new(), Vec::new(), self.moves_of_results(&inputs)?);
        for input in &inputs {
            let passing = input.pass(selection, span, printer, &locals)?;
            parameters.push(passing.parameter);
            arguments.push(passing.argument);
            rewrites.extend(passing.rewrites);
        }
        let parameters =
            if parameters.is_empty() && !file.is_cxx() { "void".to_owned() } else { parameters.join(", ") };
        let is_const = function.is_const_method() && !matches!(self.role, Role::Free);
        let declarator = format!("{name}({parameters}){}", if is_const { " const" } else { "" });
        let call = self.call(&format!("{name}({})", arguments.join(", ")))?;

        let start =
            code::declaration_start(text, function.extent().start().expansion().ok_or(FROM_MACRO)?.offset);
        let (outer, inner) = (code::indentation(text, start), code::indentation(text, span.start));
        let last_line = self.output.map(|it| format!("\nreturn {};", it.spelling())).unwrap_or_default();
        let body = format!("{}{}{last_line}", self.usings(), code::edited(text, span, rewrites));
        let qualifier =
            if let Role::OutOfClass(heads) = &self.role { heads.0.qualifier.of(text) } else { "" };
        let signature = self.signature(&before_name, &format!("{qualifier}{declarator}"))?;
        let definition = format!("{}{signature} {{\n{inner}{body}\n{outer}}}\n\n{outer}", self.specifier());
        let mut changes = Changes::from(vec![insert(start, definition), replace(span, call)]);

        if let Role::OutOfClass(heads) = &self.role {
            let (neighbour, signature) = (&heads.1, self.signature(printer, &declarator)?);
            let visibility = Visibility::of_declaration(file, neighbour.function).ok_or(FROM_MACRO)?;
            let names_later_member = printer.named().into_iter().any(|it| !visibility.knows(it));
            let line = format!("{}{signature};", if function.is_static_method() { "static " } else { "" });
            changes.elsewhere =
                Some(neighbour.edit(selection, vec![declare_method(neighbour, &line, names_later_member)?])?);
        }
        Ok(changes)
    }

    fn result(&self) -> Option<Type<'u>> {
        let returned = self.function.cursor.result_type().filter(|_| self.exit == Exit::Returns);
        self.output.and_then(Cursor::ty).or(returned).filter(|it| it.canonical().kind() != TypeKind::Void)
    }

    fn signature(&self, printer: &Printer<'u>, declarator: &str) -> Verdict<String> {
        let origin = self.output.unwrap_or(self.function.cursor);
        let declared = match self.result() {
            Some(ty) => printer.like(origin).declare_mutable(ty, declarator)?,
            None => format!("void {declarator}"),
        };
        Ok(ast::constant_specifier(self.function.cursor).unwrap_or_default().to_owned() + &declared)
    }

    fn specifier(&self) -> &'static str {
        match (&self.role, self.selection.is_header()) {
            (Role::InClass, _) if self.function.cursor.is_static_method() => "static ",
            (Role::InClass, _) | (Role::OutOfClass(_), false) => "",
            (Role::Free, false) => "static ",
            (Role::Free, true) if !self.selection.file.is_cxx() => "static inline ",
            (Role::Free | Role::OutOfClass(_), true) => "inline ",
        }
    }

    /// The statement that takes the place of the others.
    fn call(&self, call: &str) -> Verdict<String> {
        if let Some(output) = self.output {
            let printer = Printer::inside(self.selection.file, self.function.cursor);
            let receiver = printer.like(output).declare(output.ty().ok_or(HAS_ERROR)?, &output.spelling())?;
            return Ok(format!("{receiver} = {call};"));
        }
        Ok(match self.exit {
            Exit::AtEnd => format!("{call};"),
            Exit::Returns if self.result().is_some() => format!("return {call};"),
            Exit::Returns if self.statements.parent.kind == Kind::CompoundStmt => format!("{call};\nreturn;"),
            Exit::Returns => format!("{{\n{call};\nreturn;\n}}"),
        })
    }

    /// The function's own using-directives, and those of its using-declarations that the statements need.
    fn usings(&self) -> String {
        let (text, span) = (self.selection.text, self.statements.span);
        let is_needed = |it: &Cursor| match it.kind() {
            Kind::UsingDeclaration => code::has_any(text, span, &[&it.spelling()]),
            kind => kind == Kind::UsingDirective,
        };
        let needed = inputs::declarations_in_scope(self.selection, span).into_iter().rev().filter(is_needed);
        needed.filter_map(|it| self.selection.node(it)).map(|it| format!("{};\n", it.span.of(text))).collect()
    }

    /// A returned local is moved, but through a reference it would be copied.
    fn moves_of_results(&self, inputs: &[Input<'_, 'u>]) -> Verdict<Vec<Edit>> {
        let (file, mut edits) = (self.selection.file, Vec::new());
        if !file.is_cxx() || !self.result().is_some_and(traits::is_record) {
            return Ok(edits);
        }
        for Input { variable, uses } in inputs.iter().filter(|it| !it.variable.has_global_storage()) {
            let Some(ty) = variable.ty().filter(|&it| traits::is_record(it)) else { continue };
            for usage in uses {
                let span = ast::span(file, usage.cursor());
                let around = usage.ancestors().find(|it| ast::span(file, it.cursor()) != span);
                let Some(span) = span.filter(|_| around.is_some_and(|it| it.kind() == Kind::ReturnStmt))
                else {
                    continue;
                };
                require(
                    !lifetimes::copying_matters(file, ty),
                    "The result would be copied once more, which the program could notice.",
                )?;
                let is_worth_moving = lifetimes::is_owner(ty) || !traits::is_copyable(ty);
                if is_worth_moving && self.selection.standard() >= 11 && !ty.canonical().is_const() {
                    let printer = Printer::beside(file, self.function.cursor);
                    edits.push(replace(span, values::moved(file, &printer, ty, &variable.spelling())?));
                }
            }
        }
        Ok(edits)
    }
}

fn role<'u>(
    selection: &Selection<'u>,
    function: Cursor<'u>,
    statements: &Statements<'u>,
) -> Verdict<Role<'u>> {
    let is_class = |it: Option<Cursor>| it.is_some_and(|it| it.kind().is_record());
    let (is_method, is_in_class) =
        (is_class(function.semantic_parent()), is_class(function.lexical_parent()));
    require(is_method || !is_in_class, "The statements are in a friend that a class defines.")?;
    if is_in_class {
        return Ok(Role::InClass);
    }
    let first = function.canonical();
    let heads = || Some((Head::of(selection.file, function).ok()?, Head::of(selection.file, first).ok()?));
    if let Some(heads) = (is_method && !first.location().is_in_system_header()).then(heads).flatten() {
        return Ok(Role::OutOfClass(Box::new(heads)));
    }
    require_no_members(function, statements).map(|()| Role::Free)
}

/// What a free function before `function` cannot do.
fn require_no_members<'u>(function: Cursor<'u>, statements: &Statements<'u>) -> Verdict {
    let first = function.canonical();
    for node in statements.nodes() {
        let is_own_member = node.kind() == Kind::MemberRefExpr && node.children().next().is_none();
        require(
            node.kind() != Kind::CXXThisExpr && !is_own_member,
            "The class cannot be given another method.",
        )?;
        for target in ast::targets(node.cursor()) {
            require(
                target.access().is_none_or(|it| it == Access::Public),
                "The statements use a member that is not public.",
            )?;
            require(
                first != function || target.canonical() != first,
                "The statements call the function that they are in.",
            )?;
        }
    }
    Ok(())
}

/// Before `neighbour`, or at the end of its class if the signature names a member that comes later.
fn declare_method(neighbour: &Head, line: &str, is_last: bool) -> Verdict<Edit> {
    if is_last {
        let (_, class) = neighbour.class().and_then(|it| it.extent().place()).ok_or(FROM_MACRO)?;
        return Ok(code::add_last(neighbour.text, class, line));
    }
    let start = code::declaration_start(neighbour.text, neighbour.span.start);
    let gap = if start < neighbour.span.start { "\n\n" } else { "\n" };
    Ok(insert(start, format!("{line}{gap}{}", code::indentation(neighbour.text, start))))
}
