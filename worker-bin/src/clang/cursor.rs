//! Cursors: the nodes of an AST.

use std::ffi::{CStr, c_int};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use clang_sys::*;

use super::wrap::{Wrap, getters};
use super::{File, Kind, SourceLocation, SourceRange, Type, Unit, budget};

#[derive(Clone, Copy)]
pub struct Cursor<'u> {
    pub(super) raw: CXCursor,
    unit: PhantomData<&'u Unit>,
}

/// How a walk goes on from a cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    Stop,
    /// To its next sibling.
    Skip,
    /// To its children.
    Enter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    Protected,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    None,
    /// Visible in one translation unit: `static`, or in an anonymous namespace.
    Internal,
    External,
}

/// The value of a constant expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(String),
}

impl<'u> Cursor<'u> {
    getters! {
        pub fn kind() -> Kind = clang_getCursorKind;
        pub fn spelling() -> String = clang_getCursorSpelling;
        /// The name with a function's parameter types, or a template's arguments.
        pub(super) fn raw_display_name() -> String = clang_getCursorDisplayName;
        pub fn usr() -> String = clang_getCursorUSR;
        pub fn location() -> SourceLocation<'u> = clang_getCursorLocation;
        pub fn extent() -> SourceRange<'u> = clang_getCursorExtent;
        pub fn referenced() -> Option<Self> = clang_getCursorReferenced;
        pub fn definition() -> Option<Self> = clang_getCursorDefinition;
        /// The first declaration.
        pub fn canonical() -> Self = clang_getCanonicalCursor;
        pub fn semantic_parent() -> Option<Self> = clang_getCursorSemanticParent;
        pub fn lexical_parent() -> Option<Self> = clang_getCursorLexicalParent;
        /// The template, or member of a template, that this specialises or was instantiated from.
        pub fn template() -> Option<Self> = clang_getSpecializedCursorTemplate;
        /// The kind of declaration that instantiating this template gives.
        pub fn templated_kind() -> Kind = clang_getTemplateCursorKind;
        pub fn initializer() -> Option<Self> = clang_Cursor_getVarDeclInitializer;
        pub fn included_file() -> Option<File<'u>> = clang_getIncludedFile;
        pub fn ty() -> Option<Type<'u>> = clang_getCursorType;
        pub fn result_type() -> Option<Type<'u>> = clang_getCursorResultType;
        pub fn aliased_type() -> Option<Type<'u>> = clang_getTypedefDeclUnderlyingType;
        pub fn enum_integer_type() -> Option<Type<'u>> = clang_getEnumDeclIntegerType;
        pub fn enumerator_value() -> i64 = clang_getEnumConstantDeclValue;
        pub fn enumerator_unsigned_value() -> u64 = clang_getEnumConstantDeclUnsignedValue;
        pub fn bit_width() -> Option<u32> = clang_getFieldDeclBitWidth;
        pub fn field_offset_in_bits() -> Option<u64> = clang_Cursor_getOffsetOfField;
        pub fn access() -> Option<Access> = clang_getCXXAccessSpecifier;
        pub fn linkage() -> Linkage = clang_getCursorLinkage;
        pub fn template_argument_count() -> Option<u32> = clang_Cursor_getNumTemplateArguments;
        pub fn template_argument_type(index: u32) -> Option<Type<'u>> = clang_Cursor_getTemplateArgumentType;
        pub fn is_definition() -> bool = clang_isCursorDefinition;
        pub fn is_invalid_declaration() -> bool = clang_isInvalidDeclaration;
        pub fn is_anonymous() -> bool = clang_Cursor_isAnonymous;
        /// A struct or union without a name, whose fields belong to the record around it.
        pub fn is_anonymous_member() -> bool = clang_Cursor_isAnonymousRecordDecl;
        pub fn is_inline_namespace() -> bool = clang_Cursor_isInlineNamespace;
        pub fn is_scoped_enum() -> bool = clang_EnumDecl_isScoped;
        pub fn is_variadic() -> bool = clang_Cursor_isVariadic;
        pub fn is_abstract() -> bool = clang_CXXRecord_isAbstract;
        pub fn is_const_method() -> bool = clang_CXXMethod_isConst;
        pub fn is_static_method() -> bool = clang_CXXMethod_isStatic;
        pub fn is_virtual() -> bool = clang_CXXMethod_isVirtual;
        pub fn is_pure_virtual() -> bool = clang_CXXMethod_isPureVirtual;
        pub fn is_defaulted() -> bool = clang_CXXMethod_isDefaulted;
        pub fn is_deleted() -> bool = clang_CXXMethod_isDeleted;
        pub fn is_explicit() -> bool = clang_CXXMethod_isExplicit or false;
        pub fn is_default_constructor() -> bool = clang_CXXConstructor_isDefaultConstructor;
        pub fn is_copy_constructor() -> bool = clang_CXXConstructor_isCopyConstructor;
        pub fn is_move_constructor() -> bool = clang_CXXConstructor_isMoveConstructor;
        pub fn is_function_like_macro() -> bool = clang_Cursor_isMacroFunctionLike;
        fn name_piece(piece: u32, options: u32) -> SourceRange<'u> = clang_Cursor_getSpellingNameRange;
        fn argument_count() -> Option<u32> = clang_Cursor_getNumArguments;
        fn argument(index: u32) -> Option<Self> = clang_Cursor_getArgument;
        fn overload_count() -> u32 = clang_getNumOverloadedDecls;
        fn overload(index: u32) -> Option<Self> = clang_getOverloadedDecl;
        fn availability() -> c_int = clang_getCursorAvailability;
        fn storage_class() -> c_int = clang_Cursor_getStorageClass;
        fn global_storage() -> u32 = clang_Cursor_hasVarDeclGlobalStorage;
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: the call only compares a number.
        unsafe { clang_isDeclaration(self.raw.kind) != 0 }
    }

    pub fn is_expression(self) -> bool {
        // SAFETY: the call only compares a number.
        unsafe { clang_isExpression(self.raw.kind) != 0 }
    }

    pub fn is_statement(self) -> bool {
        // SAFETY: the call only compares a number.
        unsafe { clang_isStatement(self.raw.kind) != 0 }
    }

    pub fn is_attribute(self) -> bool {
        // SAFETY: the call only compares a number.
        unsafe { clang_isAttribute(self.raw.kind) != 0 }
    }

    pub fn is_reference(self) -> bool {
        // SAFETY: the call only compares a number.
        unsafe { clang_isReference(self.raw.kind) != 0 }
    }

    pub fn is_deprecated(self) -> bool {
        self.availability() == CXAvailability_Deprecated
    }

    /// Whether it is declared with the `static` storage class.
    pub fn is_static(self) -> bool {
        self.storage_class() == CX_SC_Static
    }

    pub fn is_declared_extern(self) -> bool {
        self.storage_class() == CX_SC_Extern
    }

    /// Whether a variable outlives calls: one at namespace scope, or a static one.
    pub fn has_global_storage(self) -> bool {
        self.global_storage() == 1
    }

    pub fn name_range(self) -> SourceRange<'u> {
        self.name_piece(0, 0)
    }

    /// A function's parameters or a call's arguments. A function template has none here.
    pub fn arguments(self) -> impl Iterator<Item = Self> {
        (0..self.argument_count().unwrap_or(0)).filter_map(move |index| self.argument(index))
    }

    /// The declarations that a [`Kind::OverloadedDeclRef`] may mean.
    pub fn overloads(self) -> impl Iterator<Item = Self> {
        (0..self.overload_count()).filter_map(move |index| self.overload(index))
    }

    /// The scopes that a declaration belongs to, innermost first, without the translation unit.
    pub fn scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.semantic_parent(), |scope| scope.semantic_parent())
            .take_while(|scope| scope.kind() != Kind::TranslationUnit)
    }

    /// The methods that this one overrides directly.
    pub fn overridden(self) -> Vec<Self> {
        let (mut cursors, mut count) = (std::ptr::null_mut(), 0);
        // SAFETY: libclang gives null or an array of `count` cursors, which is copied before it is disposed.
        unsafe {
            clang_getOverriddenCursors(self.raw, &mut cursors, &mut count);
            if cursors.is_null() {
                return Vec::new();
            }
            let found = std::slice::from_raw_parts(cursors, count as usize)
                .iter()
                .map(|&raw| Self::wrap(raw))
                .collect();
            clang_disposeOverriddenCursors(cursors);
            found
        }
    }

    /// The value of a constant expression, or of a variable initialised by one. Wider integers are cut to 64 bits.
    pub fn evaluate(self) -> Option<Value> {
        // SAFETY: the result is checked for null, read by its own kind, and disposed last.
        unsafe {
            let result = clang_Cursor_Evaluate(self.raw);
            if result.is_null() {
                return None;
            }
            let value = match clang_EvalResult_getKind(result) {
                clang_sys::CXEval_Int if clang_EvalResult_isUnsignedInt(result) != 0 => {
                    Some(Value::Unsigned(clang_EvalResult_getAsUnsigned(result)))
                }
                clang_sys::CXEval_Int => Some(Value::Signed(clang_EvalResult_getAsLongLong(result))),
                clang_sys::CXEval_Float => Some(Value::Float(clang_EvalResult_getAsDouble(result))),
                clang_sys::CXEval_StrLiteral => Some(Value::Text(
                    CStr::from_ptr(clang_EvalResult_getAsStr(result)).to_string_lossy().into_owned(),
                )),
                _ => None,
            };
            clang_EvalResult_dispose(result);
            value
        }
    }

    /// Calls `visit` with each cursor below this one and its parent, in source order.
    pub fn walk<F: FnMut(Self, Self) -> Visit>(self, visit: F) {
        extern "C" fn step<'u, F: FnMut(Cursor<'u>, Cursor<'u>) -> Visit>(
            cursor: CXCursor,
            parent: CXCursor,
            data: CXClientData,
        ) -> CXChildVisitResult {
            // SAFETY: `data` is the callback that `walk` lent for the length of the visit.
            let callback = unsafe { &mut *data.cast::<Callback<(F, Visit)>>() };
            // After a stop among the root's preprocessor cursors, libclang goes on to its declarations.
            let visit_until_stopped = |(visit, last): &mut (F, Visit)| {
                if *last != Visit::Stop {
                    *last = visit(Cursor::wrap(cursor), Cursor::wrap(parent));
                }
                *last
            };
            match callback.call(visit_until_stopped) {
                None | Some(Visit::Stop) => CXChildVisit_Break,
                Some(Visit::Skip) => CXChildVisit_Continue,
                Some(Visit::Enter) => CXChildVisit_Recurse,
            }
        }
        let mut callback = Callback::new((visit, Visit::Skip));
        // SAFETY: the cursor's unit is alive, and `step` is given the type of callback that it expects.
        unsafe { clang_visitChildren(self.raw, step::<F>, (&raw mut callback).cast()) };
        callback.finish();
    }

    pub fn children(self) -> Vec<Self> {
        let mut children = Vec::new();
        self.walk(|child, _| {
            children.push(child);
            Visit::Skip
        });
        children
    }

    /// The first child for which `accept` holds.
    pub fn find_child(self, mut accept: impl FnMut(Self) -> bool) -> Option<Self> {
        let mut found = None;
        self.walk(|child, _| {
            found = accept(child).then_some(child);
            if found.is_some() { Visit::Stop } else { Visit::Skip }
        });
        found
    }
}

/// State lent to a libclang callback. It carries a panic around the C frames, which cannot unwind.
pub(super) struct Callback<T> {
    state: T,
    panic: Option<Box<dyn std::any::Any + Send>>,
}

impl<T> Callback<T> {
    pub(super) fn new(state: T) -> Self {
        Self { state, panic: None }
    }

    /// `None` once a call has panicked.
    pub(super) fn call<R>(&mut self, body: impl FnOnce(&mut T) -> R) -> Option<R> {
        if self.panic.is_some() {
            return None;
        }
        catch_unwind(AssertUnwindSafe(|| body(&mut self.state)))
            .map_err(|panic| self.panic = Some(panic))
            .ok()
    }

    pub(super) fn finish(self) -> T {
        self.panic.map_or(self.state, |panic| resume_unwind(panic))
    }
}

impl Wrap<CXCursor> for Cursor<'_> {
    fn wrap(raw: CXCursor) -> Self {
        budget::spend();
        Self { raw, unit: PhantomData }
    }
}

impl Wrap<CXCursor> for Option<Cursor<'_>> {
    fn wrap(raw: CXCursor) -> Self {
        (!(CXCursor_InvalidFile..=CXCursor_InvalidCode).contains(&raw.kind)).then(|| Cursor::wrap(raw))
    }
}

impl Wrap<c_int> for Option<Access> {
    fn wrap(raw: c_int) -> Self {
        match raw {
            clang_sys::CX_CXXPublic => Some(Access::Public),
            clang_sys::CX_CXXProtected => Some(Access::Protected),
            clang_sys::CX_CXXPrivate => Some(Access::Private),
            _ => None,
        }
    }
}

impl Wrap<c_int> for Linkage {
    fn wrap(raw: c_int) -> Self {
        match raw {
            clang_sys::CXLinkage_Internal | clang_sys::CXLinkage_UniqueExternal => Linkage::Internal,
            clang_sys::CXLinkage_External => Linkage::External,
            _ => Linkage::None,
        }
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: the call compares the two values and follows no pointer.
        unsafe { clang_equalCursors(self.raw, other.raw) != 0 }
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // SAFETY: the call hashes the value and follows no pointer.
        state.write_u32(unsafe { clang_hashCursor(self.raw) });
    }
}

impl std::fmt::Debug for Cursor<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} {:?}", self.kind(), self.spelling())
    }
}
