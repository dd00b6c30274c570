//! Turns what libclang returns into Rust values.

use std::ffi::{CStr, OsStr, c_int, c_longlong, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clang_sys::{CXString, clang_disposeString, clang_getCString};

/// Takes ownership of a value that libclang has just returned.
pub(super) trait Wrap<Raw> {
    fn wrap(raw: Raw) -> Self;
}

fn consume<T>(string: CXString, convert: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: the string is ours, its text is null or ends in NUL, and it is read before it is disposed.
    unsafe {
        let text = clang_getCString(string);
        let value = convert(if text.is_null() { &[] } else { CStr::from_ptr(text).to_bytes() });
        clang_disposeString(string);
        value
    }
}

impl Wrap<CXString> for String {
    fn wrap(raw: CXString) -> Self {
        consume(raw, |bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

impl Wrap<CXString> for PathBuf {
    fn wrap(raw: CXString) -> Self {
        consume(raw, |bytes| OsStr::from_bytes(bytes).into())
    }
}

impl Wrap<c_uint> for bool {
    fn wrap(raw: c_uint) -> Self {
        raw != 0
    }
}

/// libclang gives a negative number for "does not apply".
impl Wrap<c_int> for Option<u32> {
    fn wrap(raw: c_int) -> Self {
        raw.try_into().ok()
    }
}

impl Wrap<c_longlong> for Option<u64> {
    fn wrap(raw: c_longlong) -> Self {
        raw.try_into().ok()
    }
}

impl<T> Wrap<T> for T {
    fn wrap(raw: T) -> T {
        raw
    }
}

/// Defines methods that pass `self.raw` to one libclang function and wrap its result.
/// A row ending in `or VALUE` gives that value where libclang is too old to have the function.
macro_rules! getters {
    ($($(#[$doc:meta])* $vis:vis fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty = $function:ident $(or $absent:expr)?;)*) => {
        $(
            $(#[$doc])*
            $vis fn $name(self $(, $argument: $kind)*) -> $output {
                $(if !clang_sys::$function::is_loaded() {
                    return $absent;
                })?
                // SAFETY: `self` borrows the object that its handle points into, and the function checks the rest.
                $crate::clang::wrap::Wrap::wrap(unsafe { clang_sys::$function(self.raw $(, $argument)*) })
            }
        )*
    };
}
pub(super) use getters;
