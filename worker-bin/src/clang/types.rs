//! The types of declarations and expressions.

use std::ffi::c_int;
use std::marker::PhantomData;

use clang_sys::*;

use super::wrap::{Wrap, getters};
use super::{Cursor, TypeKind, Unit, budget};

#[derive(Clone, Copy)]
pub struct Type<'u> {
    pub(super) raw: CXType,
    unit: PhantomData<&'u Unit>,
}

impl<'u> Type<'u> {
    /// Stands for what is left out of a type that is too large to print.
    pub const ELISION: &'static str = "<...>";

    getters! {
        fn raw_spelling() -> String = clang_getTypeSpelling;
        pub fn declaration() -> Option<Cursor<'u>> = clang_getTypeDeclaration;
        pub fn canonical() -> Self = clang_getCanonicalType;
        pub fn unqualified() -> Self = clang_getUnqualifiedType;
        pub fn non_reference() -> Self = clang_getNonReferenceType;
        fn raw_pointee() -> Option<Self> = clang_getPointeeType;
        pub fn element() -> Option<Self> = clang_getArrayElementType;
        pub fn array_length() -> Option<u64> = clang_getArraySize;
        pub fn result() -> Option<Self> = clang_getResultType;
        /// The type behind a [`TypeKind::Elaborated`].
        pub fn named() -> Option<Self> = clang_Type_getNamedType;
        /// The class of a [`TypeKind::MemberPointer`].
        pub fn member_class() -> Option<Self> = clang_Type_getClassType;
        pub fn size() -> Option<u64> = clang_Type_getSizeOf;
        pub fn alignment() -> Option<u64> = clang_Type_getAlignOf;
        pub fn template_argument_count() -> Option<u32> = clang_Type_getNumTemplateArguments;
        pub fn template_argument(index: u32) -> Option<Self> = clang_Type_getTemplateArgumentAsType;
        pub fn is_const() -> bool = clang_isConstQualifiedType;
        pub fn is_volatile() -> bool = clang_isVolatileQualifiedType;
        pub fn is_variadic_function() -> bool = clang_isFunctionTypeVariadic;
        pub fn is_plain_data() -> bool = clang_isPODType;
        fn parameter_count() -> Option<u32> = clang_getNumArgTypes;
        fn parameter(index: u32) -> Option<Self> = clang_getArgType;
    }

    pub fn kind(self) -> TypeKind {
        <TypeKind as Wrap<c_int>>::wrap(self.raw.kind)
    }

    pub fn spelling(self) -> String {
        self.abridged().unwrap_or_else(|| self.raw_spelling())
    }

    /// A short form, for a type that libclang may take too long to print. With each alias such as
    /// `using B = Pair<A, A>` the full text doubles, and one call cannot be interrupted.
    pub(super) fn abridged(self) -> Option<String> {
        self.is_huge().then(|| match self.declaration() {
            Some(class) if class.kind().is_record() => class.spelling() + Self::ELISION,
            Some(alias) => alias.spelling(),
            None => Self::ELISION.into(),
        })
    }

    fn is_huge(self) -> bool {
        const MOST_PARTS: usize = 10_000;
        let (mut pending, mut next) = (Vec::new(), Some(self.canonical()));
        for _ in 0..MOST_PARTS {
            let Some(ty) = next else { return false };
            pending.extend(ty.template_arguments().chain(ty.parameters()));
            next = ty.pointee().or_else(|| ty.element()).or_else(|| ty.result()).or_else(|| pending.pop());
        }
        true
    }

    /// Those of a template's arguments that are types.
    pub fn template_arguments(self) -> impl Iterator<Item = Self> {
        (0..self.template_argument_count().unwrap_or(0))
            .filter_map(move |index| self.template_argument(index))
    }

    /// What a pointer or reference refers to.
    pub fn pointee(self) -> Option<Self> {
        // For an `auto`, or a class template's name, that is not deduced yet, libclang gives that type again.
        let is_indirect = self.kind() == TypeKind::Pointer || self.is_reference();
        self.raw_pointee().filter(|inner| is_indirect || inner.unqualified() != self.unqualified())
    }

    pub fn is_reference(self) -> bool {
        matches!(self.kind(), TypeKind::LValueReference | TypeKind::RValueReference)
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        (0..self.parameter_count().unwrap_or(0)).filter_map(move |index| self.parameter(index))
    }

    /// A record's fields, also those of an implicit instantiation, which has no children in a walk.
    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn push(field: CXCursor, data: CXClientData) -> CXVisitorResult {
            // SAFETY: `data` is the vector below, lent for the length of the visit.
            unsafe { &mut *data.cast::<Vec<CXCursor>>() }.push(field);
            CXVisit_Continue
        }
        let mut fields: Vec<CXCursor> = Vec::new();
        // SAFETY: the type's unit is alive, and `push` is given the vector that it expects.
        unsafe { clang_Type_visitFields(self.raw, push, (&raw mut fields).cast()) };
        fields.into_iter().map(Cursor::wrap).collect()
    }
}

impl Unit {
    /// The size of a pointer on the target.
    pub fn pointer_bits(&self) -> Option<u64> {
        // SAFETY: the unit is alive, and its target's description is disposed after its one use.
        unsafe {
            let target = clang_getTranslationUnitTargetInfo(self.raw);
            let bits = clang_TargetInfo_getPointerWidth(target);
            clang_TargetInfo_dispose(target);
            bits.try_into().ok()
        }
    }
}

impl Wrap<CXType> for Type<'_> {
    fn wrap(raw: CXType) -> Self {
        budget::spend();
        Self { raw, unit: PhantomData }
    }
}

impl Wrap<CXType> for Option<Type<'_>> {
    fn wrap(raw: CXType) -> Self {
        (raw.kind != CXType_Invalid).then(|| Type::wrap(raw))
    }
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: the call compares the two values and follows no pointer.
        unsafe { clang_equalTypes(self.raw, other.raw) != 0 }
    }
}

impl std::fmt::Debug for Type<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} {:?}", self.kind(), self.spelling())
    }
}
