//! Declarations, types and tokens as text.

use std::ffi::c_longlong;

use clang_sys::*;

use super::wrap::{Wrap, getters};
use super::{Cursor, SourceRange, Type, Unit};

/// Lends out the policy for printing a declaration's head, with `also` switched on.
fn with_policy(
    context: Cursor<'_>,
    also: &[CXPrintingPolicyProperty],
    print: impl FnOnce(CXPrintingPolicy) -> CXString,
) -> String {
    const ALWAYS: [CXPrintingPolicyProperty; 4] = [
        CXPrintingPolicy_TerseOutput,
        CXPrintingPolicy_PolishForDeclaration,
        CXPrintingPolicy_ConstantsAsWritten,
        CXPrintingPolicy_SuppressTemplateArgsInCXXConstructors,
    ];
    // SAFETY: the cursor's unit is alive, and the policy is disposed after its last use.
    unsafe {
        let policy = clang_getCursorPrintingPolicy(context.raw);
        ALWAYS.iter().chain(also).for_each(|&property| clang_PrintingPolicy_setProperty(policy, property, 1));
        clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_AnonymousTagLocations, 0);
        let text = String::wrap(print(policy));
        clang_PrintingPolicy_dispose(policy);
        text
    }
}

impl Cursor<'_> {
    /// A declaration as code, without its body or members.
    pub fn printed(self) -> String {
        self.printed_with(&[])
    }

    pub fn printed_without_initializer(self) -> String {
        self.printed_with(&[CXPrintingPolicy_SuppressInitializers])
    }

    fn printed_with(self, also: &[CXPrintingPolicyProperty]) -> String {
        // SAFETY: the cursor's unit and the policy are alive.
        let print = |policy| unsafe { clang_getCursorPrettyPrinted(self.raw, policy) };
        self.abridged().unwrap_or_else(|| with_policy(self, also, print))
    }

    /// Its name, with its template arguments or its parameters.
    pub fn display_name(self) -> String {
        self.abridged().unwrap_or_else(|| self.raw_display_name())
    }

    /// A short form, for a declaration whose type is too large to print.
    fn abridged(self) -> Option<String> {
        let ty = self.ty()?.abridged()?;
        Some(if self.ty()?.declaration() == Some(self) { ty } else { format!("{ty} {}", self.spelling()) })
    }

    /// libclang's name for its kind, also for those that [`super::Kind`] does not list.
    pub fn kind_name(self) -> String {
        // SAFETY: the kind is one that libclang gave.
        Wrap::wrap(unsafe { clang_getCursorKindSpelling(self.raw.kind) })
    }
}

impl Type<'_> {
    getters! {
        fn alignment_or_error() -> c_longlong = clang_Type_getAlignOf;
    }

    /// Whether a declared type is unknown until a template is instantiated, or its `auto` is deduced.
    pub fn is_dependent(self) -> bool {
        const UNDEDUCED: c_longlong = -6;
        let error = self.alignment_or_error();
        error == c_longlong::from(CXTypeLayoutError_Dependent) || error == UNDEDUCED
    }

    /// Without the scopes that were not written. `None` before libclang 20.
    pub fn printed_without_scopes(self, context: Cursor<'_>) -> Option<String> {
        // SAFETY: the type's unit and the policy are alive.
        let print = |policy| unsafe { clang_getTypePrettyPrinted(self.raw, policy) };
        let in_full = || with_policy(context, &[CXPrintingPolicy_SuppressScope], print);
        clang_getTypePrettyPrinted::is_loaded().then(|| self.abridged().unwrap_or_else(in_full))
    }
}

/// A token as it is written.
pub struct WrittenToken<'u> {
    pub text: String,
    pub extent: SourceRange<'u>,
}

impl Unit {
    /// The tokens of a range, without comments. It may be in no file, as a predefined macro is.
    pub fn tokens<'u>(&'u self, range: SourceRange<'u>) -> Vec<WrittenToken<'u>> {
        let (mut tokens, mut count) = (std::ptr::null_mut(), 0);
        // SAFETY: libclang gives an array of `count` tokens, which is read before it is disposed.
        unsafe {
            clang_tokenize(self.raw, range.raw, &mut tokens, &mut count);
            let found = (0..count as usize)
                .map(|index| *tokens.add(index))
                .filter(|&token| clang_getTokenKind(token) != CXToken_Comment)
                .map(|token| WrittenToken {
                    text: Wrap::wrap(clang_getTokenSpelling(self.raw, token)),
                    extent: Wrap::wrap(clang_getTokenExtent(self.raw, token)),
                })
                .collect();
            clang_disposeTokens(self.raw, tokens, count);
            found
        }
    }
}
