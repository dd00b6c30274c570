//! Decides whether a precompiled header still matches the files that it was built from.
//!
//! Clang's own validation is off, because it knows nothing of unsaved buffers or of includes that were missing.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::clang::{File, Kind, Unit, Visit};
use crate::protocol::input::{CompileCommand, Digest};
use crate::protocol::text::Span;
use crate::syntax::directives::{Directive, DirectiveKind};

/// The coarsest clock that a file system keeps. A second write within it may leave the times unchanged.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

/// What changes when a file is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    size: u64,
    modified: (i64, i64),
    /// Also moves when a tool restores the time of modification.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(Metadata::is_file).map(|file| Self {
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }

    /// Whether the file could be written again without its stamp changing.
    pub fn is_recent(self, at: SystemTime) -> bool {
        self.changed_at() + CLOCK_GRAIN > at
    }

    pub fn changed_at(self) -> SystemTime {
        let since_epoch =
            Duration::new(self.changed.0.unsigned_abs(), self.changed.1.clamp(0, 999_999_999) as u32);
        SystemTime::UNIX_EPOCH + since_epoch
    }
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
enum Origin {
    Overlay,
    /// `None` if the file was gone again when the build ended.
    Disk {
        stamp: Option<Stamp>,
        was_recent: bool,
    },
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
struct Input {
    path: PathBuf,
    content: Digest,
    origin: Origin,
}

impl Input {
    fn new(is_overlaid: bool, path: PathBuf, content: &[u8], read_at: SystemTime) -> Self {
        let stamp = Stamp::of(&path);
        let on_disk = Origin::Disk { stamp, was_recent: stamp.is_some_and(|stamp| stamp.is_recent(read_at)) };
        Input {
            path,
            content: Digest::of_content(content),
            origin: if is_overlaid { Origin::Overlay } else { on_disk },
        }
    }

    fn is_untouched(&self) -> bool {
        let Origin::Disk { stamp, was_recent } = self.origin else { return true };
        let now = Stamp::of(&self.path);
        // Equal content is not enough: Clang reads a `#pragma once` header again if its time has changed.
        let is_alike =
            now.zip(stamp).is_some_and(|(now, then)| (now.size, now.modified) == (then.size, then.modified));
        is_alike
            && (now == stamp && !was_recent
                || std::fs::read(&self.path).is_ok_and(|bytes| Digest::of_content(&bytes) == self.content))
    }
}

/// The files that a unit read, and those that it looked for in vain.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Inputs {
    files: Vec<Input>,
    absent: Vec<PathBuf>,
}

impl Inputs {
    /// Takes stock of a unit that began parsing at `began`. Its main file is not among its inputs.
    pub fn of(
        unit: &Unit,
        command: &CompileCommand,
        main: &Path,
        overlaid: &[&Path],
        began: SystemTime,
    ) -> Self {
        let mut search = Search::new(command);
        let mut read: FxHashMap<PathBuf, File> = FxHashMap::default();
        unit.cursor().walk(|cursor, _| {
            if cursor.kind() == Kind::InclusionDirective {
                let found = cursor.included_file();
                read.extend(found.map(|file| (unit.path(file), file)));
                if let Some((includer, span)) = cursor.extent().place() {
                    let is_quoted = !span.of_bytes(unit.contents(includer)).ends_with(b">");
                    search.note(
                        &unit.path(includer),
                        &cursor.spelling(),
                        is_quoted,
                        found.map(|file| unit.path(file)),
                    );
                }
            }
            if cursor.is_declaration() { Visit::Stop } else { Visit::Skip }
        });
        for (path, &file) in read
            .iter()
            .map(|(path, file)| (path.as_path(), file))
            .chain(unit.file(main).as_ref().map(|file| (main, file)))
        {
            for (name, is_quoted) in probed_headers(unit.contents(file)) {
                search.note(path, &name, is_quoted, None);
            }
        }
        let describe = |(path, file): (PathBuf, File)| {
            Input::new(overlaid.contains(&path.as_path()), path, unit.contents(file), began)
        };
        Self::sorted(read.into_iter().map(describe).collect(), search)
    }

    /// Takes stock of the files that another program began to read at `began`.
    pub fn of_files(
        paths: Vec<PathBuf>,
        command: &CompileCommand,
        overlays: &[(&Path, &[u8])],
        began: SystemTime,
    ) -> Self {
        let mut search = Search::new(command);
        let paths: FxHashSet<_> = paths
            .iter()
            .map(|path| command.directory.join(path))
            .map(|it| it.canonicalize().unwrap_or(it))
            .collect();
        let describe = |path: PathBuf| {
            let overlay =
                overlays.iter().find(|(overlaid, _)| *overlaid == path).map(|(_, text)| text.to_vec());
            let is_overlaid = overlay.is_some();
            let text = overlay.or_else(|| std::fs::read(&path).ok()).unwrap_or_default();
            let includes = Directive::all(&text).filter(|it| it.kind == DirectiveKind::Include);
            for header in includes
                .filter_map(|it| Some(it.header()?.of_bytes(&text)))
                .take_while(|_| !path.starts_with("/usr"))
            {
                let name = String::from_utf8_lossy(&header[1..header.len() - 1]);
                search.note(&path, &name, header.starts_with(b"\""), None);
            }
            // What we read now may not be what that program read.
            let was_written =
                Stamp::of(&path).is_some_and(|stamp| stamp.changed_at() >= began) && !is_overlaid;
            Input::new(is_overlaid, path, if was_written { b"\0" } else { &text }, began)
        };
        let files = paths.into_iter().map(describe).collect();
        Self::sorted(files, search)
    }

    fn sorted(mut files: Vec<Input>, search: Search) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut absent: Vec<_> = search.absent.into_iter().collect();
        absent.sort();
        Self { files, absent }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|input| input.path.as_path())
    }

    /// Paths where a new file or folder would change what an include finds.
    pub fn absent(&self) -> &[PathBuf] {
        &self.absent
    }

    /// Whether the disk is as it was.
    pub fn are_untouched(&self) -> bool {
        self.files.iter().all(Input::is_untouched) && !self.absent.iter().any(|path| path.exists())
    }

    /// Whether a parse with these texts in place of files would read the same as the build did.
    pub fn match_overlays(&self, overlays: &[(&Path, &[u8])]) -> bool {
        self.files.iter().all(|input| match overlays.iter().find(|(path, _)| *path == input.path) {
            Some((_, text)) => {
                matches!(input.origin, Origin::Overlay) && Digest::of_content(text) == input.content
            }
            None => matches!(input.origin, Origin::Disk { .. }),
        })
    }
}

/// The headers that a text asks about with `__has_include`, and whether each is in quotes.
fn probed_headers(text: &[u8]) -> Vec<(String, bool)> {
    if memchr::memmem::find(text, b"__has_include").is_none() {
        return Vec::new();
    }
    let conditions =
        Directive::all(text).filter(|it| matches!(it.kind, DirectiveKind::If | DirectiveKind::Else));
    let probes = conditions.flat_map(|condition| {
        let calls = condition.words().filter(|word| word.of_bytes(text) == b"__has_include");
        calls.map(move |call| String::from_utf8_lossy(Span::new(call.end, condition.span.end).of_bytes(text)))
    });
    probes
        .filter_map(|rest| {
            let argument = rest.trim_start().strip_prefix('(')?.trim_start();
            let name = argument.strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
            Some((name.to_owned(), argument.starts_with('"')))
        })
        .collect()
}

/// Replays header search over the project's own folders, to learn where it found nothing.
struct Search {
    quoted: Vec<PathBuf>,
    angled: Vec<PathBuf>,
    /// Whether each path that was tried exists.
    tried: FxHashMap<PathBuf, bool>,
    absent: FxHashSet<PathBuf>,
}

impl Search {
    fn new(command: &CompileCommand) -> Self {
        let folders = |flag| command.folders_of(flag);
        Self {
            quoted: folders("-iquote").collect(),
            angled: ["-I", "-isystem", "-idirafter"].into_iter().flat_map(folders).collect(),
            tried: FxHashMap::default(),
            absent: FxHashSet::default(),
        }
    }

    fn note(&mut self, includer: &Path, name: &str, is_quoted: bool, found: Option<PathBuf>) {
        let quoted = includer
            .parent()
            .into_iter()
            .chain(self.quoted.iter().map(PathBuf::as_path))
            .filter(|_| is_quoted);
        // A header that was found nowhere may yet be installed with the system's.
        let system =
            ["/usr/local/include", "/usr/include"].map(Path::new).into_iter().filter(|_| found.is_none());
        for folder in quoted.chain(self.angled.iter().map(PathBuf::as_path)).chain(system) {
            let mut exists =
                |path: &Path| *self.tried.entry(path.to_owned()).or_insert_with(|| path.exists());
            let candidate = folder.join(name);
            // One missing folder stands for every header that was looked for in it.
            match candidate.ancestors().take_while(|path| !exists(path)).last() {
                Some(missing) => self.absent.insert(missing.to_owned()),
                None => return,
            };
        }
    }
}
