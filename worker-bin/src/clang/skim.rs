//! Skims: parses that skip function bodies in headers, but not in the file itself.
//!
//! Only libclang's indexer tells bodies apart. In C++ it skips those of system headers, and those that it has
//! parsed before.

use std::ffi::c_void;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clang_sys::*;

use super::cursor::Callback;
use super::{Invocation, SourceLocation, Unit};
use crate::protocol::job::JobError;

/// Remembers which bodies it has parsed, by the [`super::File::identity`] of their files.
pub struct Skimmer {
    index: CXIndex,
    action: CXIndexAction,
}

// SAFETY: neither is tied to a thread. Only `parse` uses them, and units keep the index merely alive.
unsafe impl Send for Skimmer {}
// SAFETY: as above, and `parse` takes the handle by unique reference.
unsafe impl Sync for Skimmer {}

impl Drop for Skimmer {
    fn drop(&mut self) {
        super::Library::loaded().inspect(|library| library.attach());
        // SAFETY: every unit of the index is gone, since each holds on to it.
        unsafe {
            clang_IndexAction_dispose(self.action);
            clang_disposeIndex(self.index);
        }
    }
}

impl Skimmer {
    pub fn new() -> Arc<Self> {
        // SAFETY: the calls take plain values and the index that was just made.
        unsafe {
            let index = clang_createIndex(1, 0);
            Arc::new(Self { index, action: clang_IndexAction_create(index) })
        }
    }

    /// Lends out the unit as its parse ends. `None` after any trouble, which a plain parse handles better.
    ///
    /// Once the indexer has returned, reading a precompiled declaration makes it call through a dead stack frame.
    pub fn inspect<T>(
        this: &mut Arc<Self>,
        invocation: Invocation,
        inspect: impl FnOnce(&Unit) -> T,
    ) -> Option<T> {
        let (mut inspect, mut result) = (Some(inspect), None);
        let mut call = |unit: &Unit| result = inspect.take().map(|inspect| inspect(unit));
        Self::parse(this, invocation, Some(&mut call))?;
        result
    }

    fn parse(
        this: &mut Arc<Self>,
        mut invocation: Invocation,
        inspect: Option<&mut dyn FnMut(&Unit)>,
    ) -> Option<Unit> {
        // The indexer frees unsaved buffers while the unit still uses them, so they go through nameless files.
        let mut copies = Vec::new();
        for (path, text) in &invocation.unsaved {
            let path = invocation.command.name_of(path);
            let (path, mut copy) =
                (path.to_str().filter(|path| !path.contains(';'))?, tempfile::tempfile().ok()?);
            copy.write_all(text).ok()?;
            let mapping = format!("{path};/dev/fd/{}", copy.as_raw_fd());
            invocation.extra_flags.extend(["-Xclang", "-remap-file", "-Xclang", &mapping].map(String::from));
            copies.push(copy);
        }
        // The indexer takes the file for a header.
        invocation.extra_flags.push("-fpch-instantiate-templates".into());
        let mut arguments = invocation.arguments(&invocation.command.flags);
        // Here the driver would change the folder of the whole process.
        let folder = arguments.iter().position(|it| it.as_c_str() == c"-working-directory")?;
        [folder + 1, folder].into_iter().for_each(|at| arguments.insert(at, c"-Xclang".into()));
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let mut unit = ManuallyDrop::new(Unit::unparsed(&invocation));
        unit.skimmer = Some(this.clone());
        let mut callbacks = IndexerCallbacks::default();
        if inspect.is_some() {
            callbacks.indexDeclaration = Some(find_unit);
            callbacks.diagnostic = Some(end_parse);
        }
        let (mut callback, mut raw) = (Callback::new(Inspection { unit, inspect }), std::ptr::null_mut());
        // SAFETY: the arguments are passed with their count and outlive the call, and the callbacks get the data
        // that they expect.
        let code = unsafe {
            clang_indexSourceFileFullArgv(
                this.action,
                (&raw mut callback).cast(),
                &mut callbacks,
                size_of::<IndexerCallbacks>() as _,
                CXIndexOptSkipParsedBodiesInSession,
                std::ptr::null(),
                pointers.as_ptr(),
                pointers.len() as _,
                std::ptr::null_mut(),
                0,
                &mut raw,
                invocation.options(),
            )
        };
        let mut unit = ManuallyDrop::into_inner(callback.finish().unit);
        unit.raw = raw;
        (code == CXError_Success && is_whole(&unit)).then_some(unit)
    }
}

/// The indexer does not keep going after a missing header.
fn is_whole(unit: &Unit) -> bool {
    !unit.reports().any(|report| report.is_fatal())
}

struct Inspection<'a> {
    /// The indexer owns the translation unit until it returns, and frees it if it fails.
    unit: ManuallyDrop<Unit>,
    inspect: Option<&'a mut dyn FnMut(&Unit)>,
}

fn with_inspection(data: CXClientData, body: impl FnOnce(&mut Inspection)) {
    // SAFETY: `data` is the callback that `parse` lent for the length of the run.
    unsafe { &mut *data.cast::<Callback<Inspection>>() }.call(body);
}

extern "C" fn find_unit(data: CXClientData, info: *const CXIdxDeclInfo) {
    // SAFETY: libclang lends a valid record for the length of the call.
    let raw = unsafe { clang_Cursor_getTranslationUnit((*info).cursor) };
    with_inspection(data, |inspection| inspection.unit.raw = raw);
}

extern "C" fn end_parse(data: CXClientData, _: CXDiagnosticSet, _: *mut c_void) {
    with_inspection(data, |Inspection { unit, inspect }| {
        inspect
            .take()
            .filter(|_| !unit.raw.is_null() && is_whole(unit))
            .into_iter()
            .for_each(|inspect| inspect(unit))
    });
}

/// Tells a skimmed unit's real system headers from the project's, by their folders.
pub(super) struct Folders {
    own: Vec<PathBuf>,
    system: Vec<PathBuf>,
}

impl Folders {
    fn of(Invocation { command, path, .. }: &Invocation) -> Self {
        let around = [Some(command.root.as_path()), path.parent(), command.name_of(path).parent()]
            .into_iter()
            .flatten();
        let around = around.filter(|folder| folder.parent().is_some()).map(Path::to_owned);
        let own = around.chain(command.folders_of("-I")).chain(command.folders_of("-iquote")).collect();
        Self { own, system: command.folders_of("-isystem").collect() }
    }

    fn is_system(&self, header: &Path) -> bool {
        let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| header.starts_with(folder));
        is_in(&self.system) || !is_in(&self.own)
    }
}

impl Unit {
    /// Skips the bodies of all headers that are found on the search path, by making them system headers.
    pub fn skim(mut invocation: Invocation) -> Result<Unit, JobError> {
        // This unit outlives the indexer, so it must have nothing precompiled to read.
        let is_precompiled =
            |flag: &String| ["-fmodule", "-fprebuilt", "-include-pch"].iter().any(|it| flag.starts_with(it));
        if invocation.precompiled.is_some() || invocation.command.flags.iter().any(is_precompiled) {
            return Err(JobError::BadBase);
        }
        let folders = Folders::of(&invocation);
        invocation.extra_flags.push("--system-header-prefix=".into());
        let mut unit = Skimmer::parse(&mut Skimmer::new(), invocation, None).ok_or(JobError::BadBase)?;
        unit.folders = Some(folders);
        Ok(unit)
    }

    /// [`SourceLocation::is_in_system_header`], also for a skimmed unit.
    pub fn is_in_library<'u>(&'u self, location: SourceLocation<'u>) -> bool {
        let by_folder = |folders: &Folders| {
            location
                .expansion()
                .is_some_and(|place| self.with_path(place.file, |path| folders.is_system(path)))
        };
        location.is_in_system_header() && self.folders.as_ref().is_none_or(by_folder)
    }
}
