//! The types of dependent expressions.

use rustc_hash::FxHashMap;

use super::Resolver;
use super::classes::{Bindings, Bound, Found, Object, Shape, declared_type};
use super::written::{Parser, Written, named_in};
use crate::clang::{Cursor, Kind, Place, Type, TypeKind, Visit};
use crate::features::names::functions::{takes, written_callee};
use crate::features::types;
use crate::syntax::lexer::Lexer;
use crate::text::Span;

pub struct Value<'u> {
    pub bound: Bound<'u>,
    /// The type as some declaration spells it, if one does.
    spelled: Option<Type<'u>>,
}

impl<'u> Resolver<'u> {
    /// The type that a dependent expression has in the primary templates, and whether that is `const`.
    pub fn likely_type(&mut self, expression: Cursor<'u>) -> Option<(Type<'u>, bool)> {
        self.begin();
        let Value { bound, spelled } = self.value(expression)?;
        let declared = spelled?.non_reference();
        Some((bound.argument().unwrap_or(declared).unqualified(), declared.is_const()))
    }

    /// What a name in an expression means.
    pub(super) fn meant(&mut self, name: Cursor<'u>) -> Option<Found<'u>> {
        match name.referenced() {
            Some(set) if set.kind() == Kind::OverloadedDeclRef => self.overload_set(set),
            Some(known) => Some(Found { declarations: vec![known], bindings: Bindings::default() }),
            None => Some(self.dependent_name(name)?.1),
        }
    }

    pub(super) fn overload_set(&mut self, set: Cursor<'u>) -> Option<Found<'u>> {
        let mut found = Found { declarations: Vec::new(), bindings: Bindings::default() };
        let mut last_using = None;
        for candidate in set.overloads() {
            match candidate.kind() {
                // A using-declaration that names a member of a dependent base.
                Kind::UsingDeclaration => {
                    let inherited =
                        self.find(candidate.semantic_parent()?, &found.bindings, &candidate.spelling());
                    let Some(inherited) = inherited else { continue };
                    found.declarations.extend(inherited.declarations);
                    found.bindings = inherited.bindings;
                }
                // What a using-declaration brought in leads to its definition only, but that declaration lists it.
                Kind::UnexposedDecl
                    if candidate.ty().is_none() && last_using != Some(candidate.location()) =>
                {
                    let using = self.unit.cursor_at_location(candidate.location());
                    match using.filter(|it| it.kind() == Kind::OverloadedDeclRef) {
                        Some(using) => {
                            found.declarations.extend(using.overloads());
                            last_using = Some(candidate.location());
                        }
                        None => found.declarations.push(candidate.definition().unwrap_or(candidate)),
                    }
                }
                Kind::UnexposedDecl if candidate.ty().is_none() => {}
                _ => found.declarations.push(candidate),
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        found.declarations.retain(|it| seen.insert(it.canonical().key()));
        (!found.declarations.is_empty()).then_some(found)
    }

    /// Where the last name in `object.name` or `Class<T>::name` is, and what it means.
    pub(super) fn dependent_name(&mut self, node: Cursor<'u>) -> Option<(Place<'u>, Found<'u>)> {
        let (place, owner, name) = self.owner_of(node)?;
        Some((place, self.member_of(&owner, &name)?))
    }

    /// Where that name is, the type that it is a member of, and its spelling.
    pub(super) fn owner_of(&mut self, node: Cursor<'u>) -> Option<(Place<'u>, Bound<'u>, String)> {
        let extent = node.extent();
        let (file, mut rest) = extent.place()?;
        let text = self.unit.contents(file);
        // Any other expression below it is a template argument.
        let object =
            node.find_child(Cursor::is_expression).filter(|it| it.extent().start() == extent.start());
        let mut is_arrow = false;
        if let Some(object) = object {
            let end = object.extent().end().place().filter(|it| it.file == file)?.offset;
            let operator = Lexer::within(text, Span::new(end.min(rest.end), rest.end)).code().next()?.span;
            is_arrow = operator.of_bytes(text) == b"->";
            rest.start = (is_arrow || operator.of_bytes(text) == b".").then_some(operator.end)?;
        }
        let named = named_in(node);
        let meaning = |word: Span| Some(named.iter().find(|(it, _)| it.as_bytes() == word.of_bytes(text))?.1);
        let parser = Parser::new(text, rest, &meaning);
        let mut parts = parser.parts();
        let word = parts.pop()?.word;
        let owner = match object.filter(|_| parts.is_empty()) {
            Some(object) if is_arrow => self.value(object).and_then(|it| self.behind_arrow(it.bound))?,
            Some(object) => self.value(object)?.bound,
            None => Bound::free(parser.join(parts)),
        };
        let end = if word.of_bytes(text) == b"operator" { rest.end } else { word.end };
        let name = str::from_utf8(Span::new(word.start, end).of_bytes(text)).ok()?.replace(' ', "");
        Some((Place { file, offset: word.start }, owner, name))
    }

    fn value(&mut self, expression: Cursor<'u>) -> Option<Value<'u>> {
        self.step()?;
        let own = expression.ty().filter(|&ty| says_something(ty));
        let as_written = |ty| Value { bound: Bound::free(Written::of(ty, expression)), spelled: Some(ty) };
        if let Some(known) = own.filter(|ty| ty.canonical().kind() == TypeKind::Record) {
            return Some(as_written(known));
        }
        // Only the declaration that a type is written in tells what the names in it mean.
        let Some(Value { mut bound, spelled }) = self.derived_value(expression) else {
            return own.map(as_written);
        };
        bound.written = bound.written.const_if(own.is_some_and(Type::is_const));
        Some(Value { bound, spelled: own.or(spelled) })
    }

    fn derived_value(&mut self, expression: Cursor<'u>) -> Option<Value<'u>> {
        let operand = || expression.find_child(Cursor::is_expression);
        match expression.kind() {
            Kind::DeclRefExpr | Kind::MemberRefExpr => {
                let Found { declarations, bindings } = self.meant(expression)?;
                self.variable(*declarations.first().filter(|it| !it.kind().is_function())?, bindings)
            }
            // An implicit conversion, or the parentheses of an initialiser.
            Kind::ParenExpr | Kind::UnexposedExpr => match expression.children()[..] {
                [inner] if inner.is_expression() => self.value(inner),
                _ => None,
            },
            Kind::ArraySubscriptExpr => self.value(operand()?).and_then(|it| self.indirect(it, "operator[]")),
            Kind::UnaryOperator => self.unary(expression, operand()?),
            Kind::CallExpr => self.call(expression),
            _ => None,
        }
    }

    fn unary(&mut self, expression: Cursor<'u>, operand: Cursor<'u>) -> Option<Value<'u>> {
        let (start, value) = (expression.extent().start(), self.value(operand)?);
        if start == operand.extent().start() {
            return Some(value);
        }
        let place = start.spelling()?;
        match self.unit.contents(place.file).get(place.offset as usize..)? {
            [b'*', ..] => self.indirect(value, "operator*"),
            [b'&', ..] => {
                let written = Written::Pointer(value.bound.written.into());
                Some(Value { bound: Bound { written, ..value.bound }, spelled: None })
            }
            [b'+', b'+', ..] | [b'-', b'-', ..] => Some(value),
            _ => None,
        }
    }

    fn call(&mut self, call: Cursor<'u>) -> Option<Value<'u>> {
        let (callee, arguments) = (written_callee(call)?, call.arguments().collect::<Vec<_>>());
        // Where some overload of an operator is visible, a dependent use of that operator is a call.
        if let ([operand], Some(set)) = (&arguments[..], callee.referenced())
            && callee.kind() == Kind::DeclRefExpr
            && matches!(set.spelling().as_str(), "operator*" | "operator&" | "operator++" | "operator--")
        {
            return self.unary(call, *operand);
        }
        let Found { mut declarations, bindings } = self.meant(callee)?;
        declarations.retain(|&it| it.kind().is_function() && takes(it, arguments.len()));
        declarations.sort_by_key(|it| it.kind() == Kind::FunctionTemplate);
        let function = *declarations.first()?;
        if let ([passed], "move" | "forward") = (&arguments[..], function.spelling().as_str()) {
            return self.value(*passed);
        }
        // Overloads that differ in `const` alone lead to the same class, and a template yields to a function.
        let result = |it: &Cursor| it.result_type().map(|ty| ty.spelling());
        let mut rivals = declarations
            .iter()
            .filter(|it| it.is_const_method() == function.is_const_method() && it.kind() == function.kind());
        rivals.all(|it| result(it) == result(&function)).then(|| self.declared(function, bindings))
    }

    pub(super) fn variable(&mut self, variable: Cursor<'u>, bindings: Bindings<'u>) -> Option<Value<'u>> {
        let ty = variable.ty()?;
        if says_something(ty) {
            return Some(self.declared(variable, bindings));
        }
        let mut value = match variable.initializer() {
            Some(initializer) => self.value(initializer)?,
            None => self.element(variable)?,
        };
        while let (Written::Const(inner), false) = (&value.bound.written, ty.is_reference()) {
            value.bound.written = Written::clone(inner);
        }
        value.bound.written = value.bound.written.const_if(ty.non_reference().is_const());
        Some(value)
    }

    fn declared(&mut self, declaration: Cursor<'u>, bindings: Bindings<'u>) -> Value<'u> {
        let spelled = declared_type(declaration).filter(|&ty| says_something(ty));
        Value { bound: self.type_of(declaration, bindings), spelled }
    }

    /// The variable of a loop over a range.
    fn element(&mut self, variable: Cursor<'u>) -> Option<Value<'u>> {
        let function = variable.semantic_parent()?;
        let ranges = self.ranges.entry(function.key()).or_insert_with(|| {
            let mut ranges = FxHashMap::default();
            function.walk(|node, parent| {
                if node.kind() == Kind::VarDecl && parent.kind() == Kind::CXXForRangeStmt {
                    ranges.extend(parent.find_child(Cursor::is_expression).map(|range| (node.key(), range)));
                }
                Visit::Enter
            });
            ranges
        });
        let range = *ranges.get(&variable.key())?;
        let range = self.value(range)?;
        let iterator = match self.member_of(&range.bound, "begin") {
            Some(begin) => self.declared(begin.declarations[0], begin.bindings),
            None => range,
        };
        self.indirect(iterator, "operator*")
    }

    /// What `*` or `[]` gives.
    fn indirect(&mut self, value: Value<'u>, operator: &str) -> Option<Value<'u>> {
        if let Shape::Pointer(bound) = self.evaluate(&value.bound)?.shape {
            let pointer = value.spelled.map(Type::non_reference);
            return Some(Value { bound, spelled: pointer.and_then(|ty| ty.pointee().or(ty.element())) });
        }
        let found = self.member_of(&value.bound, operator)?;
        Some(self.declared(found.declarations[0], found.bindings))
    }

    /// The object whose member `->` names.
    pub(super) fn behind_arrow(&mut self, mut pointer: Bound<'u>) -> Option<Bound<'u>> {
        loop {
            if let Object { shape: Shape::Pointer(target), .. } = self.evaluate(&pointer)? {
                return Some(target);
            }
            let found = self.member_of(&pointer, "operator->")?;
            pointer = self.type_of(found.declarations[0], found.bindings);
        }
    }
}

/// Whether a type is more than a stand-in for one that is not known yet.
fn says_something(ty: Type<'_>) -> bool {
    let is_undeduced = types::placeholder(ty).is_some_and(|auto| auto.canonical().kind() == TypeKind::Auto);
    !is_undeduced && !matches!(ty.non_reference().kind(), TypeKind::Dependent | TypeKind::Overload)
}
