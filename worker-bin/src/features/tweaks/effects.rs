//! What running some code reads and changes, and so whether two pieces of code may trade places.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::ast::{self, SubNode, Subtree};
use super::{code, traits};
use crate::clang::{Cursor, Kind, Type, TypeKind, Value};
use crate::parse::ParsedFile;

/// How many calls deep, and in bodies of how many bytes, the effects of a callee are looked up.
const DEEPEST_CALL: u32 = 2;
const LONGEST_CALLEE: u32 = 600;

/// Library functions that change nothing, though they are no `const` methods.
const ACCESSORS: &str = "abs addressof at back begin c_str data end find forward front get max memcmp min move \
    rbegin rend size strcmp strlen strncmp to_string top value __builtin_constant_p __builtin_expect operator!= \
    operator* operator+ operator- operator-> operator< operator<= operator== operator> operator>= operator[]";

/// What is done with the object that an expression names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// Only its type matters.
    Unevaluated,
    /// A pointer or a reference to it is made.
    Address,
}

pub fn use_of<'u>(file: &'u ParsedFile, mut node: SubNode<'_, 'u>) -> Use {
    while let Some(parent) = node.parent() {
        let sign = || ast::operator(file, parent.cursor());
        let is_record = node.ty().is_some_and(traits::is_record);
        node = match parent.kind() {
            Kind::ParenExpr => parent,
            Kind::MemberRefExpr if is_record && names_field(parent.cursor()) => parent,
            Kind::UnexposedExpr if node.ty().is_some_and(traits::is_array) => {
                let Some(element) = parent.parent().filter(|it| it.kind() == Kind::ArraySubscriptExpr) else {
                    break;
                };
                element
            }
            // In C++ only a constructor reads a class, so this adds `const` or goes to a base.
            Kind::UnexposedExpr if is_record && file.is_cxx() => parent,
            // A conversion that adds `const` is for a reference.
            Kind::UnexposedExpr
                if parent.ty().is_some_and(|it| !it.is_const() && it.kind() != TypeKind::Void) =>
            {
                return Use::Read;
            }
            Kind::UnaryExpr => return Use::Unevaluated,
            Kind::CompoundAssignOperator if node.is_first_child() => return Use::Write,
            Kind::BinaryOperator if node.is_first_child() && sign() == "=" => return Use::Write,
            Kind::UnaryOperator if matches!(&*sign(), "++" | "--") => return Use::Write,
            _ => break,
        };
    }
    Use::Address
}

/// `va_arg` and the atomic operations look like conversions to libclang.
fn is_changing_builtin<'u>(file: &'u ParsedFile, node: SubNode<'_, 'u>) -> bool {
    let start = node.cursor().extent().start();
    let has_own_token = node.children().next().is_some_and(|it| it.cursor().extent().start() != start);
    let place = start.spelling().filter(|_| has_own_token);
    let token = place.and_then(|place| code::token_at(file.contents(place.file), place.offset));
    token.is_some_and(|it| it.contains("va_arg") || it.contains("atomic"))
}

fn names_field(access: Cursor<'_>) -> bool {
    access.referenced().is_some_and(|it| it.kind() == Kind::FieldDecl)
}

/// The variables of one function. They are looked at only when a question needs it.
pub struct Locals<'u> {
    file: &'u ParsedFile,
    function: Cursor<'u>,
    escaped: OnceCell<FxHashSet<Cursor<'u>>>,
}

impl<'u> Locals<'u> {
    pub fn of(file: &'u ParsedFile, function: Cursor<'u>) -> Self {
        Self { file, function, escaped: OnceCell::new() }
    }

    /// Whether only code that names the variable can change it.
    pub fn is_unaliased(&self, variable: Cursor<'u>) -> bool {
        let Some(ty) = variable.ty().map(Type::canonical) else { return false };
        let is_object = matches!(variable.kind(), Kind::VarDecl | Kind::ParmDecl) && !ty.is_reference();
        if !is_object || ty.is_volatile() {
            return false;
        }
        ty.is_const()
            || !variable.has_global_storage()
                && !self.escaped.get_or_init(|| self.find_escaped()).contains(&variable)
    }

    fn find_escaped(&self) -> FxHashSet<Cursor<'u>> {
        let tree = Subtree::of(self.function);
        let escapes = |name: &SubNode<'_, 'u>| {
            use_of(self.file, *name) == Use::Address
                || name.ancestors().any(|it| it.kind() == Kind::LambdaExpr)
        };
        let names = tree.nodes().filter(|it| matches!(it.kind(), Kind::DeclRefExpr | Kind::VariableRef));
        names.filter(escapes).filter_map(|it| it.cursor().referenced()).collect()
    }
}

#[derive(Default)]
pub struct Effects<'u> {
    /// The variables and fields that it names, whatever for.
    named: FxHashSet<Cursor<'u>>,
    written: FxHashSet<Cursor<'u>>,
    /// It reaches objects through pointers, references or calls.
    reads_memory: bool,
    writes_memory: bool,
    /// It writes to a standard stream, which changes nothing else.
    prints: bool,
    /// It calls a `const` method whose body is unknown. That is taken to change nothing, but may not give the same
    /// result twice.
    is_opaque: bool,
    /// It has a `return`, a `goto` or a `continue`.
    leaves: bool,
    /// It has a `break` for a statement around it.
    breaks: bool,
    /// The pointer variables that it follows.
    followed: FxHashSet<Cursor<'u>>,
    /// It may crash for another reason.
    may_trap: bool,
    /// Those of them that it follows on every path.
    always_followed: FxHashSet<Cursor<'u>>,
}

impl<'u> Effects<'u> {
    pub fn of<'t>(file: &'u ParsedFile, roots: impl IntoIterator<Item = SubNode<'t, 'u>>) -> Self
    where
        'u: 't,
    {
        let mut effects = Self::default();
        roots.into_iter().for_each(|root| effects.add(file, root, DEEPEST_CALL));
        effects
    }

    fn add(&mut self, file: &'u ParsedFile, node: SubNode<'_, 'u>, depth: u32) {
        use Kind::*;
        let cursor = node.cursor();
        let (operand, broke_before) = (node.children().next(), self.breaks);
        match node.kind() {
            UnaryExpr => return,
            DeclRefExpr | VariableRef => self.add_variable(file, node),
            MemberRefExpr if operand.is_none_or(|it| !it.ty().is_some_and(traits::is_record)) => {
                self.add_indirection(file, node, operand);
            }
            UnaryOperator if ast::operator(file, cursor) == "*" => self.add_indirection(file, node, operand),
            ArraySubscriptExpr => {
                self.may_trap = true;
                self.add_indirection(file, node, None);
            }
            BinaryOperator if node.ty().is_some_and(traits::is_dependent) => self.writes_memory = true,
            BinaryOperator if matches!(&*ast::operator(file, cursor), "/" | "%") => {
                let divisor = node.children().last().and_then(|it| it.cursor().evaluate());
                self.may_trap |=
                    !matches!(divisor, Some(Value::Signed(1..) | Value::Unsigned(1..) | Value::Float(_)));
            }

            UnexposedExpr if is_changing_builtin(file, node) => self.writes_memory = true,
            CallExpr if !ast::is_elided_copy(cursor) => self.add_call(file, cursor, depth),
            CXXNewExpr | CXXDeleteExpr | CXXThrowExpr | AsmStmt => self.writes_memory = true,
            ReturnStmt | GotoStmt | IndirectGotoStmt | ContinueStmt => self.leaves = true,
            BreakStmt => self.breaks = true,
            _ => {}
        }
        // A lambda's body does not run yet, but what it names is captured.
        let parts: Vec<_> = match node.kind() {
            LambdaExpr => node.descendants().filter(|it| it.kind() == DeclRefExpr).collect(),
            _ => node.children().collect(),
        };
        let branches = cursor.is_statement()
            || node.kind() == ConditionalOperator
            || node.kind() == BinaryOperator && matches!(&*ast::operator(file, cursor), "&&" | "||");
        for (index, part) in parts.into_iter().enumerate() {
            let certain = (branches && index > 0).then(|| self.always_followed.clone());
            self.add(file, part, depth);
            if let Some(certain) = certain {
                self.always_followed = certain;
            }
        }
        if ast::is_loop(node.kind()) || node.kind() == SwitchStmt {
            self.breaks = broke_before;
        }
    }

    fn add_variable(&mut self, file: &'u ParsedFile, name: SubNode<'_, 'u>) {
        let Some(variable) = name.cursor().referenced().filter(|&it| ast::is_variable(it)) else { return };
        self.named.insert(variable);
        if use_of(file, name) == Use::Write {
            self.written.insert(variable);
        }
        let is_alias = |ty: Type| ty.canonical().is_reference() || ty.canonical().is_volatile();
        if variable.kind() == Kind::UnexposedDecl || variable.ty().is_some_and(is_alias) {
            self.add_indirection(file, name, None);
        }
    }

    /// `object` is reached through `pointer`, or without one through `this` or a reference.
    fn add_indirection(
        &mut self,
        file: &'u ParsedFile,
        object: SubNode<'_, 'u>,
        pointer: Option<SubNode<'_, 'u>>,
    ) {
        let is_written = use_of(file, object) == Use::Write;
        self.reads_memory = true;
        self.writes_memory |= is_written || object.ty().is_some_and(Type::is_volatile);
        if let Some(field) = object.cursor().referenced().filter(|it| it.kind() == Kind::FieldDecl) {
            self.named.insert(field);
            self.written.extend(is_written.then_some(field));
        }
        match pointer.map(SubNode::stripped) {
            Some(name) if name.kind() == Kind::DeclRefExpr => {
                self.followed.extend(name.cursor().referenced());
                self.always_followed.extend(name.cursor().referenced());
            }
            Some(other) => self.may_trap |= other.kind() != Kind::CXXThisExpr,
            None => {}
        }
    }

    fn add_call(&mut self, file: &'u ParsedFile, call: Cursor<'u>, depth: u32) {
        let Some(callee) = ast::callee(call) else {
            self.writes_memory = true;
            return;
        };
        let name = callee.spelling();
        let is_harmless = callee.is_const_method() || callee.kind() == Kind::Constructor;
        if callee.location().is_in_system_header() || name.starts_with("__builtin") {
            return self.add_library_call(callee, &name, is_harmless);
        }
        let is_short =
            |body: &Cursor| body.extent().place().is_some_and(|(_, it)| it.len() <= LONGEST_CALLEE);
        match ast::body(callee).filter(is_short).filter(|_| depth > 0 && !callee.is_virtual()) {
            Some(body) => {
                let mut inner = Self::default();
                inner.add(file, Subtree::of(body).root(), depth - 1);
                self.add_callee(inner);
            }
            None if callee.is_defaulted() && is_harmless => self.reads_memory = true,
            None if is_harmless => (self.reads_memory, self.is_opaque) = (true, true),
            None => self.writes_memory = true,
        }
    }

    fn add_library_call(&mut self, callee: Cursor<'u>, name: &str, is_harmless: bool) {
        let class = callee.semantic_parent().filter(|it| it.kind().is_record()).map(Cursor::spelling);
        let is_of = |part: &str| class.as_ref().is_some_and(|class| class.contains(part));
        let result =
            callee.result_type().and_then(|it| traits::standard_name(it.canonical().non_reference()));
        if name == "operator<<" && result.is_some_and(|it| it == "basic_ostream") {
            (self.prints, self.reads_memory) = (true, true);
            return;
        }
        let changes =
            is_of("atomic") || is_of("stream") || is_of("function") || is_of("map") && name == "operator[]";
        if changes || !is_harmless && !ACCESSORS.split(' ').any(|it| it == name) {
            self.writes_memory = true;
        } else if !name.starts_with("__builtin") {
            self.reads_memory = true;
            self.may_trap |=
                !matches!(name, "size" | "empty" | "length" | "begin" | "end" | "operator==" | "operator!=");
        }
    }

    fn add_callee(&mut self, inner: Self) {
        let outlives_call = |it: &Cursor| it.has_global_storage() || !ast::is_local(*it);
        self.named.extend(inner.named.into_iter().filter(outlives_call));
        self.written.extend(inner.written.into_iter().filter(outlives_call));
        self.reads_memory |= inner.reads_memory;
        self.writes_memory |= inner.writes_memory;
        self.prints |= inner.prints;
        self.is_opaque |= inner.is_opaque;
        self.may_trap |= inner.may_trap || !inner.followed.is_empty();
    }

    pub fn jumps(&self) -> bool {
        self.leaves || self.breaks
    }

    pub fn changes_something(&self) -> bool {
        self.writes_memory || self.prints || !self.written.is_empty()
    }

    /// Whether running it more often or less often cannot be noticed, as long as it does run.
    pub fn is_pure(&self) -> bool {
        !self.changes_something() && !self.is_opaque && !self.jumps()
    }

    /// Whether it is safe to run even where the program would have skipped it, given that `earlier` has run.
    pub fn can_run_unguarded(&self, earlier: &Self) -> bool {
        self.is_pure() && !self.may_trap && self.followed.is_subset(&earlier.always_followed)
    }

    /// Whether it may read a local variable that has no value yet.
    pub fn may_read_unset(&self) -> bool {
        self.named
            .iter()
            .any(|it| it.kind() == Kind::VarDecl && !it.has_global_storage() && it.initializer().is_none())
    }

    /// Whether it assigns to a variable or a field that `other` names.
    pub fn assigns_to(&self, other: &Self) -> bool {
        !self.written.is_disjoint(&other.named)
    }

    /// Whether the two may run in either order.
    pub fn commutes_with(&self, other: &Self, locals: &Locals<'u>) -> bool {
        !self.may_affect(other, locals) && !other.may_affect(self, locals)
    }

    /// Whether running it first may change what `other` does.
    pub fn may_affect(&self, other: &Self, locals: &Locals<'u>) -> bool {
        let any_aliased =
            |variables: &FxHashSet<Cursor<'u>>| variables.iter().any(|&it| !locals.is_unaliased(it));
        let other_reaches_memory = other.reads_memory || other.writes_memory;
        self.assigns_to(other)
            || self.prints && (other.prints || other.writes_memory)
            || self.writes_memory && (other_reaches_memory || any_aliased(&other.named))
            || other_reaches_memory && any_aliased(&self.written)
    }
}
