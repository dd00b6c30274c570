//! What one parse says of a unit, in places of the text before the edit, so that two parses can be compared.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::references::{self, Scope};
use crate::clang::indexer::NodeKey;
use crate::clang::{Cursor, File, Kind, SourceLocation, Unit};
use crate::features::names::declarations::pattern;
use crate::protocol::checker::{ChangeKind, FileChange};
use crate::protocol::diagnostic::Severity;
use crate::protocol::input::Digest;
use crate::text::Span;

/// Which text was parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    /// The digest of the file's path.
    file: Digest,
    /// In the text before the edit. For what an edit wrote, where that edit starts.
    pub offset: u32,
    /// Whether an edit replaces it, or wrote it.
    pub is_edited: bool,
}

/// A declaration that something refers to.
pub struct Target {
    pub name: String,
    /// That of its first declaration. `None` for one of the compiler's own.
    pub position: Option<Position>,
    usr: Digest,
    is_local: bool,
    is_of_library: bool,
    pub is_macro: bool,
}

impl Target {
    pub fn is_edited(&self) -> bool {
        self.position.is_some_and(|it| it.is_edited)
    }

    /// Whether a use of one means the same as a use of the other. A use that has moved may find a local variable
    /// as a parameter, and a library's overloads differ in how they pass a value, not in what they do.
    pub fn is_like(&self, other: &Self, has_use_moved: bool) -> bool {
        let is_same = self.position == other.position || self.is_edited() && other.is_edited();
        match (self.is_local, other.is_local) {
            (true, true) => is_same || has_use_moved,
            (false, false) => is_same || self.usr == other.usr || self.is_of_library && other.is_of_library,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Binding {
    pub used_at: Position,
    target: usize,
}

pub struct Error {
    pub position: Option<Position>,
    /// For an error in a system header, the user's code that led to it.
    pub cause: Option<Position>,
    pub message: String,
}

#[derive(Default)]
pub struct Summary {
    pub errors: Vec<Error>,
    /// Each once, in the order of the walk.
    pub bindings: Vec<Binding>,
    targets: Vec<Target>,
    paths: FxHashMap<Digest, PathBuf>,
}

impl Summary {
    pub fn of(unit: &Unit, changes: &[FileChange], kind: ChangeKind, side: Side) -> Self {
        let mut places = Places { unit, changes, side, files: FxHashMap::default() };
        let mut summary = Self { errors: errors(unit, &mut places), ..Self::default() };
        let (mut numbers, mut seen) = (FxHashMap::<NodeKey, usize>::default(), FxHashSet::default());
        let scope = if kind == ChangeKind::Rename { Scope::Compiled } else { Scope::Written };
        references::walk(unit, scope, |node, target| {
            // A refactoring may declare more, or move a declaration. Only what uses it must not notice.
            let is_compared = kind == ChangeKind::Rename || node != target;
            let Some(used_at) = places.of(node.location()).filter(|_| is_compared) else { return };
            // A method's definition may go, while its declaration still overrides the same.
            if kind != ChangeKind::Rename && node.kind() == Kind::CXXMethod && used_at.is_edited {
                return;
            }
            if kind == ChangeKind::Rename && places.is_added(node.location()) {
                return;
            }
            let target = *numbers.entry(target.key()).or_insert_with(|| {
                summary.targets.push(describe(target, kind, &mut places));
                summary.targets.len() - 1
            });
            let binding = Binding { used_at, target };
            summary.bindings.extend(seen.insert(binding).then_some(binding));
        });
        // An edited file counts even if the edit leaves no name in it.
        changes.iter().filter_map(|it| unit.file(&it.path)).for_each(|file| _ = places.edits_of(file));
        summary.paths = places.files.into_iter().map(|(file, it)| (it.digest, unit.path(file))).collect();
        summary
    }

    pub fn target(&self, binding: &Binding) -> &Target {
        &self.targets[binding.target]
    }

    /// `None` if this parse saw nothing in that file.
    pub fn path(&self, position: Position) -> Option<&Path> {
        self.paths.get(&position.file).map(PathBuf::as_path)
    }
}

fn errors<'u>(unit: &'u Unit, places: &mut Places<'u, '_>) -> Vec<Error> {
    let errors = unit.reports().filter(|report| report.severity() == Some(Severity::Error));
    let describe = errors.map(|report| {
        let mut locations = [report].into_iter().chain(report.notes()).map(|it| it.location());
        let cause = locations.find(|it| !it.is_in_system_header()).and_then(|it| places.of(it));
        Error { position: places.of(report.location()), cause, message: report.message() }
    });
    describe.collect()
}

fn describe<'u>(declaration: Cursor<'u>, kind: ChangeKind, places: &mut Places<'u, '_>) -> Target {
    let is_macro = declaration.kind() == Kind::MacroDefinition;
    let first = match declaration.is_declaration() {
        true => pattern(declaration).canonical(),
        false => declaration,
    };
    let is_parameter = first.kind() == Kind::ParmDecl || first.kind().is_template_parameter();
    Target {
        name: declaration.spelling(),
        position: places.of(first.location()),
        usr: if kind == ChangeKind::Rename { Digest::default() } else { Digest::of(&first.usr()) },
        is_local: is_parameter || first.semantic_parent().is_some_and(|it| it.kind().is_function()),
        is_of_library: first.location().is_in_system_header(),
        is_macro,
    }
}

/// Turns the locations of one parse into positions.
struct Places<'u, 'a> {
    unit: &'u Unit,
    changes: &'a [FileChange],
    side: Side,
    files: FxHashMap<File<'u>, FileEdits>,
}

struct FileEdits {
    digest: Digest,
    /// Where each edit is in the text that was parsed, and what it replaces in the text before.
    spans: Vec<(Span, Span)>,
}

impl<'u> Places<'u, '_> {
    fn of(&mut self, location: SourceLocation<'u>) -> Option<Position> {
        let (place, side) = (location.place()?, self.side);
        let FileEdits { digest, spans } = self.edits_of(place.file);
        let (offset, is_edited) = match last_before(spans, place.offset) {
            Some((parsed, _)) if side == Side::Before => (place.offset, parsed.contains(place.offset)),
            Some((parsed, replaced)) if parsed.contains(place.offset) => (replaced.start, true),
            Some((parsed, replaced)) => (place.offset - parsed.end + replaced.end, false),
            None => (place.offset, false),
        };
        Some(Position { file: *digest, offset, is_edited })
    }

    /// Whether a rename wrote it after the new name, as it does to keep a using-declaration for other overloads.
    fn is_added(&mut self, location: SourceLocation<'u>) -> bool {
        location.place().is_some_and(|place| {
            let edit = last_before(&self.edits_of(place.file).spans, place.offset);
            edit.is_some_and(|(parsed, _)| parsed.start < place.offset && place.offset < parsed.end)
        })
    }

    fn edits_of(&mut self, file: File<'u>) -> &FileEdits {
        self.files.entry(file).or_insert_with(|| {
            let path = self.unit.path(file);
            let edits = self.changes.iter().filter(|it| it.path == path).flat_map(|it| &it.edits);
            let mut growth = 0;
            let spans = edits.map(|edit| {
                let start = edit.span.start.wrapping_add_signed(growth);
                growth += edit.text.len() as i32 - edit.span.len() as i32;
                let written = Span::new(start, start + edit.text.len() as u32);
                (if self.side == Side::Before { edit.span } else { written }, edit.span)
            });
            FileEdits { spans: spans.collect(), digest: Digest::of(&path) }
        })
    }
}

/// The last of the edits that starts at `offset` or before it.
fn last_before(spans: &[(Span, Span)], offset: u32) -> Option<(Span, Span)> {
    spans[..spans.partition_point(|(parsed, _)| parsed.start <= offset)].last().copied()
}
