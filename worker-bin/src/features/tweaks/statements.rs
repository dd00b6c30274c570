//! What a run of selected statements takes from the function around it, and what it leaves behind.

use rustc_hash::FxHashMap;

use super::selection::{Node, Selection, is_written, subtree, targets};
use super::{code, require, traits};
use crate::clang::{Access, Cursor, Kind};
use crate::syntax::conditionals::directives_stay_in;
use crate::syntax::tree::Tree;
use crate::text::Span;

/// Words whose meaning depends on the function that they are in.
const TIED_WORDS: [&str; 15] = [
    "__func__",
    "__FUNCTION__",
    "__PRETTY_FUNCTION__",
    "co_await",
    "co_yield",
    "co_return",
    "alloca",
    "setjmp",
    "sigsetjmp",
    "va_start",
    "va_end",
    "decltype",
    "typeof",
    "__typeof__",
    "fallthrough",
];

/// A variable of the function that the statements use.
pub struct Input<'u> {
    pub variable: Cursor<'u>,
    pub uses: Vec<Cursor<'u>>,
    /// Each use only reads its value.
    pub is_only_read: bool,
}

pub struct Statements<'u> {
    pub span: Span,
    pub inputs: Vec<Input<'u>>,
    /// The one variable that they declare and later code uses.
    pub output: Option<Cursor<'u>>,
    /// They end the function, on every path.
    pub returns: bool,
    /// They name a member that is not public.
    pub needs_access: bool,
    pub is_recursive: bool,
}

impl<'u> Statements<'u> {
    /// `None` unless the selection is whole statements of `function` that could run in another.
    pub fn selected(selection: &Selection<'u>, function: Node<'u>) -> Option<Self> {
        let text = selection.text;
        let is_inside = |node: &&Node| node.kind == Kind::CompoundStmt && !selection.span.covers(node.span);
        let block = *selection.path.iter().rfind(is_inside).filter(|block| is_written(block.cursor))?;
        let mut outer = selection.path.iter().skip_while(|node| node.cursor != function.cursor);
        require(!outer.any(|node| node.cursor.is_expression() && node.span.covers(block.span)))?;
        let all = selection.children(block);
        let chosen: Vec<_> = all.iter().filter(|node| node.span.overlaps(selection.span)).copied().collect();
        let last = *chosen.last()?;
        let mut span = chosen[0].span.join(last.span);
        require(
            selection.span.covers(Span::new(span.start, span.end - u32::from(span.of(text).ends_with(';')))),
        )?;
        if let Some(next) = code::pieces_from(text, span.end)
            .next()
            .filter(|it| it.text == ";" && !span.of(text).ends_with(';'))
        {
            span.end = next.span.end;
        }
        // A statement that a macro passes through has the span of the macro's argument.
        let start = chosen[0].cursor.extent().start();
        require(
            start.expansion() == start.place()
                && span.of(text).ends_with([';', '}'])
                && Tree::new(text.as_bytes(), span).is_balanced(),
        )?;
        require(
            directives_stay_in(text.as_bytes(), Span::new(function.span.start, span.start))
                && !code::has_directive(text, span)
                && !code::has_any(text, span, &TIED_WORDS),
        )?;
        require(!code::has_any(text, Span::new(function.span.start, span.start), &["using"]))?;
        require(!code::before(text, span.start).trim_end().ends_with("]]"))?;

        let returns = last.kind == Kind::ReturnStmt;
        let mut statements = Self {
            span,
            inputs: Vec::new(),
            output: None,
            returns,
            needs_access: false,
            is_recursive: false,
        };
        let cursors: Vec<_> = chosen.iter().flat_map(|node| subtree(node.cursor)).collect();
        statements.check_jumps(selection, &cursors)?;
        statements.gather_inputs(selection, function, &cursors)?;
        let later: Vec<_> =
            all.into_iter().filter(|it| it.span.start >= span.end && it.kind != Kind::NullStmt).collect();
        if !later.is_empty() && !returns {
            statements.find_output(selection, &chosen, &later, &cursors)?;
        }
        Some(statements)
    }

    /// Control must enter at the top, and leave only at the bottom or always by `return`.
    fn check_jumps(&self, selection: &Selection<'u>, cursors: &[(Cursor<'u>, Cursor<'u>)]) -> Option<()> {
        use Kind::*;
        let loops = [ForStmt, WhileStmt, DoStmt, CXXForRangeStmt];
        // Parents come first, so the targets that are still open form a stack.
        let mut open: Vec<Node> = Vec::new();
        for &(cursor, _) in cursors.iter().filter(|(it, _)| it.is_statement() || it.kind() == LambdaExpr) {
            let node = selection.node(cursor)?;
            while open.pop_if(|outer| !outer.span.covers(node.span)).is_some() {}
            let is_in = |kinds: &[Kind]| open.iter().any(|outer| kinds.contains(&outer.kind));
            require(match node.kind {
                LabelStmt | GotoStmt | IndirectGotoStmt | AsmStmt => false,
                BreakStmt => is_in(&loops) || is_in(&[SwitchStmt]),
                ContinueStmt => is_in(&loops),
                CaseStmt | DefaultStmt => is_in(&[SwitchStmt]),
                ReturnStmt => self.returns || is_in(&[LambdaExpr]),
                _ => true,
            })?;
            if loops.contains(&node.kind) || matches!(node.kind, SwitchStmt | LambdaExpr) {
                open.push(node);
            }
        }
        Some(())
    }

    fn gather_inputs(
        &mut self,
        selection: &Selection<'u>,
        function: Node<'u>,
        cursors: &[(Cursor<'u>, Cursor<'u>)],
    ) -> Option<()> {
        let mut places = FxHashMap::default();
        let (mut has_lambda, mut needs_constants) = (false, false);
        for &(cursor, parent) in cursors {
            has_lambda |= cursor.kind() == Kind::LambdaExpr;
            needs_constants |= match cursor.kind() {
                Kind::CaseStmt
                | Kind::LambdaExpr
                | Kind::TemplateRef
                | Kind::StaticAssert
                | Kind::InitListExpr
                | Kind::EnumDecl => true,
                Kind::VarDecl => {
                    is_constant(cursor)
                        || cursor.has_global_storage()
                        || cursor.ty().is_some_and(traits::is_array)
                }
                _ => {
                    matches!(parent.kind(), Kind::DeclRefExpr | Kind::MemberRefExpr)
                        && cursor.ty().is_some_and(traits::is_arithmetic)
                }
            };
            for target in targets(cursor) {
                self.needs_access |= target.access().is_some_and(|access| access != Access::Public);
                self.is_recursive |= target.canonical() == function.cursor.canonical();
                let Some(offset) = selection.file.offset(target.location()) else { continue };
                if !function.span.contains(offset)
                    || self.span.contains(offset)
                    || target.canonical() == function.cursor.canonical()
                {
                    continue;
                }
                require(matches!(target.kind(), Kind::VarDecl | Kind::ParmDecl) && is_written(target))?;
                let index = *places.entry(offset).or_insert_with(|| {
                    self.inputs.push(Input { variable: target, uses: Vec::new(), is_only_read: true });
                    self.inputs.len() - 1
                });
                if cursor.kind() != Kind::CallExpr {
                    self.inputs[index].uses.push(cursor);
                    self.inputs[index].is_only_read &=
                        parent.kind() == Kind::UnexposedExpr && parent.ty().is_some_and(|it| !it.is_const());
                }
            }
        }
        self.inputs.sort_by_key(|input| selection.file.offset(input.variable.location()));
        // A lambda may capture a variable, and a local reference may be another name for it.
        let is_alias = |it: &Input| {
            it.variable.kind() == Kind::VarDecl
                && it.variable.ty().is_some_and(|ty| {
                    ty.canonical().is_reference() && traits::is_scalar(ty.canonical().non_reference())
                })
        };
        let may_be_shared = has_lambda || self.inputs.iter().any(is_alias);
        self.inputs.iter_mut().for_each(|input| input.is_only_read &= !may_be_shared);
        // The walk misses a few places, such as the first clause of a `switch`, and a macro may drop its argument.
        let declared: Vec<_> =
            cursors.iter().filter(|(it, _)| it.is_declaration()).map(|(it, _)| it.spelling()).collect();
        let mut previous = "";
        let words = code::pieces(selection.text, self.span)
            .filter(|it| !matches!(std::mem::replace(&mut previous, it.text), "." | "->" | "::"));
        let words: rustc_hash::FxHashSet<_> = words.map(|piece| piece.text).collect();
        for variable in variables_in_scope(selection, self.span) {
            let name = variable.spelling();
            let is_known =
                declared.contains(&name) || self.inputs.iter().any(|input| input.variable.spelling() == name);
            if words.contains(name.as_str()) && !is_known {
                self.inputs.push(Input { variable, uses: Vec::new(), is_only_read: false });
            }
        }
        require(!needs_constants || !self.inputs.iter().any(|input| is_constant(input.variable)))
    }

    /// The variables declared here will die sooner, which nothing that follows must be able to notice.
    fn find_output(
        &mut self,
        selection: &Selection<'u>,
        chosen: &[Node<'u>],
        later: &[Node<'u>],
        cursors: &[(Cursor<'u>, Cursor<'u>)],
    ) -> Option<()> {
        let text = selection.text;
        let after = Span::new(self.span.end, later.last()?.span.end);
        let used_later: Vec<_> =
            later.iter().flat_map(|it| subtree(it.cursor)).flat_map(|(it, _)| targets(it)).collect();
        let keeps_no_address = |ty| traits::is_arithmetic(ty) || traits::is_plain_container(ty);
        let inputs = self.inputs.iter().filter_map(|input| input.variable.ty());
        let is_shared = |it: &Cursor| {
            it.kind() == Kind::FieldDecl
                || it.kind() == Kind::VarDecl && it.has_global_storage() && !traits::is_standard(*it)
        };
        let shared = cursors.iter().flat_map(|(it, _)| targets(*it)).filter(is_shared).filter_map(Cursor::ty);
        let may_keep_address =
            !inputs.chain(shared).all(|ty| keeps_no_address(ty.canonical().non_reference()))
                || cursors.iter().any(|(it, _)| {
                    it.referenced().is_some_and(|it| it.kind() == Kind::CXXMethod && !traits::is_standard(it))
                });
        let mut has_storage = false;
        for declared in
            chosen.iter().filter(|it| it.kind == Kind::DeclStmt).flat_map(|it| it.cursor.children())
        {
            let (name, ty) =
                (declared.spelling(), declared.ty().filter(|_| declared.kind() == Kind::VarDecl)?);
            let is_exposed =
                !traits::is_scalar(ty) && !ty.is_reference() || is_address_taken(text, self.span, &name);
            require(
                traits::is_scalar(ty)
                    || ty.is_reference()
                    || ty.is_plain_data()
                    || traits::is_plain_container(ty),
            )?;
            require(!(is_exposed && may_keep_address))?;
            if used_later.contains(&declared) || code::has_any(text, after, &[&name]) {
                require(
                    self.output.replace(declared).is_none()
                        && !is_constant(declared)
                        && !declared.has_global_storage(),
                )?;
                require(
                    declared.initializer().is_some()
                        && (traits::is_scalar(ty) || traits::is_plain_container(ty)),
                )?;
            } else {
                has_storage |= is_exposed;
            }
        }
        require(!has_storage || self.output.and_then(Cursor::ty).is_none_or(keeps_no_address))?;
        require(
            self.output.is_none()
                || !later
                    .iter()
                    .any(|it| matches!(it.kind, Kind::CaseStmt | Kind::DefaultStmt | Kind::LabelStmt)),
        )
    }
}

/// The parameters and the variables that are declared before `span` in the blocks around it.
fn variables_in_scope<'u>(selection: &Selection<'u>, span: Span) -> Vec<Cursor<'u>> {
    let scopes = selection
        .path
        .iter()
        .skip_while(|node| !node.kind.is_function())
        .filter(|node| !span.covers(node.span));
    let earlier =
        scopes.flat_map(|&scope| selection.children(scope)).filter(|node| node.span.end <= span.start);
    let declared =
        earlier.flat_map(|it| if it.kind == Kind::DeclStmt { it.cursor.children() } else { vec![it.cursor] });
    let mut variables: Vec<_> =
        declared.filter(|it| matches!(it.kind(), Kind::VarDecl | Kind::ParmDecl)).collect();
    variables.reverse();
    variables
}

/// Whether a variable can stand where the language needs a constant, which a parameter cannot.
fn is_constant(variable: Cursor<'_>) -> bool {
    variable.kind() == Kind::VarDecl
        && variable.ty().is_some_and(|ty| ty.canonical().is_const())
        && variable.evaluate().is_some()
}

pub fn is_address_taken(text: &str, span: Span, name: &str) -> bool {
    let code = span.of(text);
    code::mentions(code, name).any(|it| code::before(code, it.start).trim_end_matches('(').ends_with('&'))
}
