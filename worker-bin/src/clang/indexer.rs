//! libclang's indexer, which reaches some names that a walk does not, and cheap identities for cursors.

use std::ffi::{c_int, c_void};

use clang_sys::*;

use super::cursor::Callback;
use super::wrap::{Wrap, getters};
use super::{Cursor, SourceLocation, Unit};

/// What the indexer reports.
pub enum Indexed<'u> {
    Declaration(Cursor<'u>),
    Reference {
        node: Cursor<'u>,
        location: SourceLocation<'u>,
        target: Cursor<'u>,
        container: Option<Cursor<'u>>,
    },
}

/// The address of a declaration or statement: equal for all cursors on it, and free to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeKey(usize);

impl Cursor<'_> {
    getters! {
        /// The first paragraph of a declaration's comment, without its markers.
        pub fn comment_summary() -> String = clang_Cursor_getBriefCommentText;
    }

    pub fn key(self) -> NodeKey {
        let is_statement = (CXCursor_UnexposedExpr..CXCursor_TranslationUnit).contains(&self.raw.kind);
        NodeKey(self.raw.data[usize::from(is_statement)] as usize)
    }
}

struct Listener<'a, 'u> {
    report: &'a mut dyn FnMut(Indexed<'u>),
    should_stop: &'a dyn Fn() -> bool,
}

fn with_listener<T>(data: CXClientData, body: impl FnOnce(&mut Listener) -> T) -> Option<T> {
    // SAFETY: `data` is the callback that `run_indexer` lent for the length of the run.
    unsafe { &mut *data.cast::<Callback<Listener>>() }.call(body)
}

extern "C" fn should_abort(data: CXClientData, _: *mut c_void) -> c_int {
    with_listener(data, |listener| (listener.should_stop)()).unwrap_or(true).into()
}

extern "C" fn declaration(data: CXClientData, info: *const CXIdxDeclInfo) {
    // SAFETY: libclang lends a valid record for the length of the call.
    let cursor = unsafe { (*info).cursor };
    with_listener(data, |listener| (listener.report)(Indexed::Declaration(Cursor::wrap(cursor))));
}

extern "C" fn reference(data: CXClientData, info: *const CXIdxEntityRefInfo) {
    // SAFETY: libclang lends a valid record for the length of the call, whose pointers are null or valid too.
    let (node, location, target, container) = unsafe {
        let info = &*info;
        let Some(target) = info.referencedEntity.as_ref() else { return };
        let container = info.container.as_ref().map(|container| container.cursor);
        (info.cursor, clang_indexLoc_getCXSourceLocation(info.loc), target.cursor, container)
    };
    with_listener(data, |listener| {
        (listener.report)(Indexed::Reference {
            node: Cursor::wrap(node),
            location: SourceLocation::wrap(location),
            target: Cursor::wrap(target),
            container: container.and_then(Option::<Cursor>::wrap),
        })
    });
}

impl Unit {
    /// Reports the declarations and references in all that this parse read, local ones too.
    pub fn run_indexer<'u>(&'u self, report: &mut dyn FnMut(Indexed<'u>), should_stop: &dyn Fn() -> bool) {
        let mut callback = Callback::new(Listener { report, should_stop });
        let mut callbacks = IndexerCallbacks {
            abortQuery: Some(should_abort),
            indexDeclaration: Some(declaration),
            indexEntityReference: Some(reference),
            ..IndexerCallbacks::default()
        };
        // SAFETY: the unit is alive, the callbacks get the data that they expect, and the action is disposed last.
        unsafe {
            let action = clang_IndexAction_create(self.index());
            clang_indexTranslationUnit(
                action,
                (&raw mut callback).cast(),
                &mut callbacks,
                size_of::<IndexerCallbacks>() as _,
                CXIndexOptIndexFunctionLocalSymbols,
                self.raw,
            );
            clang_IndexAction_dispose(action);
        }
        callback.finish();
    }
}
