//! Parsing, and the translation unit that comes of it.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::ffi::{CString, OsStr, c_char, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use clang_sys::*;
use rustc_hash::FxHashMap;

use super::linked_buffers::overlooked_links;
use super::skim::{Folders, Skimmer};
use super::top_level::TopLevel;
use super::wrap::Wrap;
use super::{Cursor, File, Library, Place, SourceLocation, SourceRange};
use crate::os;
use crate::protocol::diagnostic::Severity;
use crate::protocol::input::{CompileCommand, FileLink};
use crate::protocol::job::JobError;
use crate::protocol::shortage::Shortage;
use crate::syntax::lines::Lines;
use crate::text::{FileRange, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Everything is parsed.
    Analysis,
    /// A header to save with [`Unit::save`], without its function bodies.
    Precompile,
    /// A module's interface, for the compiler proper to build.
    Module,
}

/// One run of the compiler's front end.
#[derive(Clone)]
pub struct Invocation<'a> {
    pub command: &'a CompileCommand,
    pub path: &'a Path,
    pub purpose: Purpose,
    /// A precompiled header to start from. Its freshness is the caller's to check.
    pub precompiled: Option<&'a Path>,
    /// Contents that stand in for files on disk.
    pub unsaved: Vec<(&'a Path, Cow<'a, [u8]>)>,
    /// Flags of our own, after the project's.
    pub extra_flags: Vec<String>,
}

impl<'a> Invocation<'a> {
    pub fn new(command: &'a CompileCommand, path: &'a Path, purpose: Purpose) -> Self {
        Self { command, path, purpose, precompiled: None, unsaved: Vec::new(), extra_flags: Vec::new() }
    }

    /// The whole command line, with `flags` for the project's.
    pub fn arguments(&self, flags: &[String]) -> Vec<CString> {
        let mut arguments = vec![c_string(&self.command.compiler)];
        let mut push = |words: &[&OsStr]| arguments.extend(words.iter().map(c_string));
        // A configuration file beside the project's compiler could hold flags that were never filtered.
        push(&[
            "--no-default-config".as_ref(),
            "-working-directory".as_ref(),
            self.command.directory.as_ref(),
        ]);
        if let Some(folder) = Library::loaded().and_then(|library| library.installation.resource_dir.as_ref())
        {
            push(&["-resource-dir".as_ref(), folder.as_ref()]);
        }
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            // Forced includes are already in the precompiled header.
            if self.precompiled.is_some() && matches!(flag.as_str(), "-include" | "-imacros") {
                flags.next();
            } else if flag == "-include" {
                // The driver would swap in a `.gch` or `.pch` that lies beside the header.
                push(
                    &["-Xclang", "-include", "-Xclang", flags.next().map_or("", String::as_str)]
                        .map(OsStr::new),
                );
            } else {
                push(&[flag.as_ref()]);
            }
        }
        let is_header = self.command.is_header || self.purpose == Purpose::Precompile;
        let language = if self.purpose == Purpose::Module {
            "c++-module"
        } else {
            self.command.language.flag_value(is_header)
        };
        push(&["-x", language].map(OsStr::new));
        push(&["-fspell-checking", "-ferror-limit=0", "-fparse-all-comments"].map(OsStr::new));
        push(&["-fretain-comments-from-system-headers", "-Wno-unknown-warning-option"].map(OsStr::new));
        push(&["-Wno-unused-command-line-argument", "-Wno-fatal-errors"].map(OsStr::new));
        if self.purpose == Purpose::Precompile {
            push(&["-fpch-instantiate-templates".as_ref()]);
        }
        if let Some(precompiled) = self.precompiled {
            push(&["-include-pch".as_ref(), precompiled.as_ref()]);
            push(
                &["-Xclang", "-fno-validate-pch", "-Xclang", "-fallow-pch-with-compiler-errors"]
                    .map(OsStr::new),
            );
        }
        self.extra_flags.iter().for_each(|flag| push(&[flag.as_ref()]));
        push(&[self.command.name_of(self.path).as_ref()]);
        arguments
    }

    pub(super) fn options(&self) -> CXTranslationUnit_Flags {
        CXTranslationUnit_DetailedPreprocessingRecord
            | CXTranslationUnit_KeepGoing
            | CXTranslationUnit_IncludeBriefCommentsInCodeCompletion
            | match self.purpose {
                Purpose::Analysis | Purpose::Module => 0,
                Purpose::Precompile => {
                    CXTranslationUnit_ForSerialization
                        | CXTranslationUnit_Incomplete
                        | CXTranslationUnit_SkipFunctionBodies
                }
            }
    }
}

/// A NUL cannot be in a path or a flag, so text with one names nothing.
pub(super) fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).unwrap_or_default()
}

/// Lends `files` to `call` in libclang's form.
pub(super) fn with_unsaved<T>(
    files: &[(&Path, Cow<[u8]>)],
    links: &[FileLink],
    call: impl FnOnce(&mut [CXUnsavedFile]) -> T,
) -> T {
    let names: Vec<_> = files.iter().map(|(path, _)| c_string(FileLink::name_among(links, path))).collect();
    let unsaved = files.iter().zip(&names).map(|((_, text), name)| CXUnsavedFile {
        Filename: name.as_ptr(),
        Contents: text.as_ptr().cast(),
        Length: text.len() as _,
    });
    call(&mut unsaved.collect::<Vec<_>>())
}

/// A file that a unit read.
pub struct Inclusion<'u> {
    pub file: File<'u>,
    /// The `#include`s that led to it, innermost first. Empty for the main file and forced includes.
    pub stack: Vec<Place<'u>>,
}

/// A parsed translation unit.
pub struct Unit {
    index: CXIndex,
    pub(super) raw: CXTranslationUnit,
    /// What parsed it, if not its own index.
    pub(super) skimmer: Option<Arc<Skimmer>>,
    pub(super) folders: Option<Folders>,
    pub is_cxx: bool,
    root: PathBuf,
    directory: PathBuf,
    pub(super) precompiled: Option<PathBuf>,
    pub(super) links: Vec<FileLink>,
    /// The virtual header of a precompiled preamble, and the file whose top it holds.
    preamble_owner: Option<(PathBuf, PathBuf)>,
    paths: RefCell<FxHashMap<CXFile, PathBuf>>,
    contents: RefCell<FxHashMap<CXFile, (*const c_char, usize)>>,
    lines: RefCell<FxHashMap<CXFile, Rc<Lines>>>,
    pub(super) top_level: OnceCell<TopLevel>,
}

// SAFETY: a unit and its own index share nothing with others, and no `Rc` of its caches leaves it.
// It is not `Sync`, so one thread uses it at a time.
unsafe impl Send for Unit {}

impl Unit {
    /// Parses a file, and once more if a buffer turns out to be included through a link that matters.
    pub fn parse(invocation: &Invocation) -> Result<Unit, JobError> {
        let unit = Self::parse_once(invocation)?;
        let links = overlooked_links(&unit, invocation);
        if links.is_empty() {
            return Ok(unit);
        }
        drop(unit);
        let mut command = invocation.command.clone();
        command.links.extend(links);
        Self::parse_once(&Invocation { command: &command, ..invocation.clone() })
    }

    /// Flags that make Clang refuse the whole command are left out.
    fn parse_once(invocation: &Invocation) -> Result<Unit, JobError> {
        match Self::parse_with(invocation, &invocation.command.flags) {
            Err(error @ (JobError::BadBase | JobError::Failed(_))) => {
                let accepted = accepted_flags(invocation);
                if accepted.len() == invocation.command.flags.len() {
                    return Err(error);
                }
                Self::parse_with(invocation, &accepted)
            }
            parsed => parsed,
        }
    }

    /// A handle with an index but no translation unit yet, for the caller to fill.
    pub(super) fn unparsed(invocation: &Invocation) -> Unit {
        Unit {
            // SAFETY: the call takes no pointer. The first argument keeps walks out of precompiled headers.
            index: unsafe { clang_createIndex(1, 0) },
            raw: std::ptr::null_mut(),
            skimmer: None,
            folders: None,
            is_cxx: invocation.command.language.is_cxx(),
            root: invocation.command.root.clone(),
            directory: invocation.command.directory.clone(),
            precompiled: invocation.precompiled.map(Path::to_owned),
            links: invocation.command.links.clone(),
            preamble_owner: None,
            paths: RefCell::default(),
            contents: RefCell::default(),
            lines: RefCell::default(),
            top_level: OnceCell::new(),
        }
    }

    pub(super) fn index(&self) -> CXIndex {
        self.index
    }

    fn parse_with(invocation: &Invocation, flags: &[String]) -> Result<Unit, JobError> {
        let arguments = invocation.arguments(flags);
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let mut unit = Unit::unparsed(invocation);
        // SAFETY: every array is passed with its length and outlives the call, which copies what it keeps.
        let code = with_unsaved(&invocation.unsaved, &invocation.command.links, |unsaved| unsafe {
            clang_parseTranslationUnit2FullArgv(
                unit.index(),
                std::ptr::null(),
                pointers.as_ptr(),
                pointers.len() as _,
                unsaved.as_mut_ptr(),
                unsaved.len() as _,
                invocation.options(),
                &mut unit.raw,
            )
        });
        match code {
            clang_sys::CXError_Success if !unit.lacked_descriptors() => Ok(unit),
            clang_sys::CXError_Crashed => Err(JobError::Crashed),
            _ if code == CXError_Success || os::lacks_descriptors() => {
                Err(JobError::Lacks(Shortage::Descriptors))
            }
            _ if invocation.precompiled.is_some() => Err(JobError::BadBase),
            _ => Err(JobError::Failed(format!(
                "Clang refused the compile command of {}",
                invocation.path.display()
            ))),
        }
    }

    /// Whether Clang left out a header because no file descriptor was free. Such a unit must not be kept.
    fn lacked_descriptors(&self) -> bool {
        let errors = self.reports().filter(|report| report.severity() == Some(Severity::Error));
        let mut unopened =
            errors.map(|report| report.message()).filter(|it| it.starts_with("cannot open file"));
        unopened.any(|message| Shortage::in_message(&message) == Some(Shortage::Descriptors))
    }

    /// The bytes that some of its parts take: its AST, its sources and its tables.
    pub(super) fn memory(&self, is_counted: impl Fn(CXTUResourceUsageKind) -> bool) -> u64 {
        // SAFETY: the unit is alive, and the list has `numEntries` entries until it is disposed.
        unsafe {
            let usage = clang_getCXTUResourceUsage(self.raw);
            let entries = (0..usage.numEntries as usize).map(|index| &*usage.entries.add(index));
            let bytes: usize = entries.filter(|it| is_counted(it.kind)).map(|it| it.amount as usize).sum();
            clang_disposeCXTUResourceUsage(usage);
            bytes as u64
        }
    }

    /// Writes the unit as a precompiled header. libclang writes beside `path` and renames.
    pub fn save(&self, path: &Path) -> Result<(), JobError> {
        // LLVM aborts when a write fails. The file is smaller than the unit is in memory.
        let needed = Shortage::LEAST_ROOM + self.memory(|_| true);
        if !os::has_room(path.parent().unwrap_or(path), needed) {
            return Err(JobError::Lacks(Shortage::Disk { needed }));
        }
        // SAFETY: the unit is alive and the name ends in NUL.
        match unsafe {
            clang_saveTranslationUnit(self.raw, c_string(path).as_ptr(), CXSaveTranslationUnit_None)
        } {
            clang_sys::CXSaveError_None => Ok(()),
            _ => Err(JobError::Failed(format!("Clang could not write {}", path.display()))),
        }
    }

    /// The root. Its children are what this parse read, without what was precompiled.
    pub fn cursor(&self) -> Cursor<'_> {
        // SAFETY: the unit is alive.
        Wrap::wrap(unsafe { clang_getTranslationUnitCursor(self.raw) })
    }

    /// The file at `path`, which the unit need not have read.
    pub fn file(&self, path: &Path) -> Option<File<'_>> {
        self.known_file(path).or_else(|| {
            // A precompiled file that is not on disk, as a preamble is, has no name until Clang has loaded it.
            // Clang loads them all as it searches for a place in a file that it never read.
            self.location(Place { file: self.known_file("/dev/null".as_ref())?, offset: 0 });
            self.known_file(path)
        })
    }

    fn known_file(&self, path: &Path) -> Option<File<'_>> {
        let name = c_string(FileLink::name_among(&self.links, path));
        // SAFETY: the unit is alive and the name ends in NUL.
        Wrap::wrap(unsafe { clang_getFile(self.raw, name.as_ptr()) })
    }

    pub fn location<'u>(&'u self, place: Place<'u>) -> SourceLocation<'u> {
        // SAFETY: the unit is alive, and libclang checks the file and the offset.
        Wrap::wrap(unsafe { clang_getLocationForOffset(self.raw, place.file.raw, place.offset) })
    }

    /// A file's bytes as Clang read them.
    pub fn contents<'u>(&'u self, file: File<'u>) -> &'u [u8] {
        // libclang finds the file by a search through every file and macro expansion, so each is asked for once.
        let (bytes, size) = *self.contents.borrow_mut().entry(file.raw).or_insert_with(|| {
            let mut size = 0;
            // SAFETY: the unit is alive, and the file is its own.
            (unsafe { clang_getFileContents(self.raw, file.raw, &mut size) }, size)
        });
        // SAFETY: libclang gave null or a buffer of `size` bytes that lives as long as the unit.
        if bytes.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(bytes.cast(), size) } }
    }

    /// Makes [`Unit::path`] give `owner` for `header`, which holds that file's preamble and is on no disk.
    pub fn set_preamble_owner(&mut self, header: PathBuf, owner: PathBuf) {
        self.preamble_owner = Some((header, owner));
        self.paths.get_mut().clear();
    }

    /// A file's absolute path, with symbolic links resolved.
    pub fn path(&self, file: File<'_>) -> PathBuf {
        self.with_path(file, Path::to_owned)
    }

    /// Lends out [`Unit::path`] without copying it.
    pub fn with_path<T>(&self, file: File<'_>, read: impl FnOnce(&Path) -> T) -> T {
        let resolve = || {
            let path = self.directory.join(file.name());
            match &self.preamble_owner {
                Some((header, owner)) if *header == path => owner.clone(),
                _ => path.canonicalize().unwrap_or(path),
            }
        };
        read(self.paths.borrow_mut().entry(file.raw).or_insert_with(resolve))
    }

    /// A path as it is in every checkout of the workspace.
    pub fn portable<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// A span of any file in lines and columns.
    pub fn file_range<'u>(&'u self, file: File<'u>, span: Span) -> FileRange {
        let text = self.contents(file);
        let lines =
            self.lines.borrow_mut().entry(file.raw).or_insert_with(|| Rc::new(Lines::of_file(text))).clone();
        FileRange {
            path: self.path(file),
            start: lines.point(text, span.start),
            end: lines.point(text, span.end),
        }
    }

    /// Whether a header has an include guard or `#pragma once`.
    pub fn is_guarded(&self, file: File<'_>) -> bool {
        // SAFETY: the unit is alive, and the file is its own.
        unsafe { clang_isFileMultipleIncludeGuarded(self.raw, file.raw) != 0 }
    }

    /// What the preprocessor skipped in a file, with the directives around it.
    pub fn skipped(&self, file: File<'_>) -> Vec<Span> {
        // SAFETY: libclang always gives a list, whose array has `count` ranges; it is disposed once copied.
        unsafe {
            let list = clang_getSkippedRanges(self.raw, file.raw);
            let ranges =
                (0..(*list).count as usize).map(|index| SourceRange::wrap(*(*list).ranges.add(index)));
            let spans = ranges.filter_map(|range| Some(range.place()?.1)).collect();
            clang_disposeSourceRangeList(list);
            spans
        }
    }

    /// Each time that a file was entered. Over a precompiled header this loads all of that header's files, slowly.
    pub fn inclusions(&self) -> Vec<Inclusion<'_>> {
        extern "C" fn push(file: CXFile, stack: *mut CXSourceLocation, depth: c_uint, data: CXClientData) {
            // SAFETY: `stack` has `depth` locations, and `data` is the vector below.
            let (stack, found) = unsafe {
                let stack =
                    (0..depth as usize).filter_map(|index| SourceLocation::wrap(*stack.add(index)).place());
                (stack.collect(), &mut *data.cast::<Vec<Inclusion>>())
            };
            found.extend(Option::<File>::wrap(file).map(|file| Inclusion { file, stack }));
        }
        let mut found: Vec<Inclusion> = Vec::new();
        // SAFETY: the unit is alive, and `push` is given the vector that it expects.
        unsafe { clang_getInclusions(self.raw, push, (&raw mut found).cast()) };
        found
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        if let Some(library) = Library::loaded() {
            // Any thread may drop a unit, also one that never parsed.
            library.attach();
        }
        // SAFETY: nothing borrows the unit any more, a null one is ignored, and the index goes last.
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

/// The project's flags, less those with which even an empty file gives no unit, such as an unknown `-march`.
fn accepted_flags(invocation: &Invocation) -> Vec<String> {
    let path = invocation.command.directory.join("cofferd-probe");
    let mut probe = Invocation::new(invocation.command, &path, Purpose::Analysis);
    probe.unsaved.push((&path, Cow::Borrowed(b"")));
    let mut accepted = Vec::new();
    let mut pending = vec![invocation.command.flag_groups().collect::<Vec<_>>()];
    while let Some(mut groups) = pending.pop() {
        let trial = [accepted.clone(), groups.concat()].concat();
        if Unit::parse_with(&probe, &trial).is_ok() {
            accepted = trial;
        } else if groups.len() > 1 {
            let later = groups.split_off(groups.len() / 2);
            pending.extend([later, groups]);
        } else {
            log::warn!("Clang rejects {}, so it is left out", groups.concat().join(" "));
        }
    }
    accepted
}
