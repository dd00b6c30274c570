//! Decides whether a precompiled header still matches the files that it was built from.
//!
//! Clang's own validation is off, because it knows nothing of unsaved buffers or of includes that were missing.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::search::{Outcome, Search};
use crate::clang::{File, Unit};
use crate::os::Stamp;
use crate::protocol::input::{CompileCommand, Digest};
use crate::syntax::directives::{Directive, DirectiveKind};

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
    fn new(is_overlaid: bool, path: PathBuf, content: Digest, read_at: SystemTime) -> Self {
        let stamp = Stamp::of(&path);
        let on_disk = Origin::Disk { stamp, was_recent: stamp.is_some_and(|stamp| stamp.is_recent(read_at)) };
        Input { path, content, origin: if is_overlaid { Origin::Overlay } else { on_disk } }
    }

    /// A file whose content Clang does not tell, so that it is read again.
    fn reread(path: PathBuf, began: SystemTime) -> Self {
        let content = Digest::of_file(&path).unwrap_or_default();
        let mut input = Self::new(false, path, content, began);
        // What we read now may not be what Clang read.
        if Stamp::of(&input.path).is_some_and(|stamp| stamp.changed_at() >= began) {
            input.content = Digest::default();
        }
        input
    }

    fn is_untouched(&self) -> bool {
        let Origin::Disk { stamp, was_recent } = self.origin else { return true };
        let now = Stamp::of(&self.path);
        // Equal content is not enough: Clang reads a `#pragma once` header again if its time has changed.
        let is_alike = now.zip(stamp).is_some_and(|(now, then)| now.looks_like(then));
        is_alike
            && (now == stamp && !was_recent
                || Digest::of_file(&self.path).is_ok_and(|content| content == self.content))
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
    pub fn of<'u>(unit: &'u Unit, search: Search<'u>, overlaid: &[&Path], began: SystemTime) -> Self {
        let Search { absent, read, embedded, .. } = search;
        let describe = |(path, file): (PathBuf, File)| {
            Input::new(
                overlaid.contains(&path.as_path()),
                path,
                Digest::of_content(unit.contents(file)),
                began,
            )
        };
        let is_link_to_buffer = |(path, file): &(PathBuf, File)| {
            unit.with_path(*file, |resolved| resolved != path && overlaid.contains(&resolved))
        };
        let headers = read.into_iter().filter(|it| !is_link_to_buffer(it)).map(describe);
        Self::sorted(
            headers.chain(embedded.into_iter().map(|path| Input::reread(path, began))).collect(),
            absent,
        )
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
                search.note(&path, &name, header.starts_with(b"\""), Outcome::Unknown);
            }
            search.note_lookups(&path, &text);
            // What we read now may not be what that program read.
            let was_written =
                Stamp::of(&path).is_some_and(|stamp| stamp.changed_at() >= began) && !is_overlaid;
            Input::new(
                is_overlaid,
                path,
                if was_written { Digest::default() } else { Digest::of_content(&text) },
                began,
            )
        };
        let mut files: Vec<_> = paths.into_iter().map(describe).collect();
        files.extend(search.embedded.into_iter().map(|path| Input::reread(path, began)));
        Self::sorted(files, search.absent)
    }

    fn sorted(mut files: Vec<Input>, absent: FxHashSet<PathBuf>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut absent: Vec<_> = absent.into_iter().collect();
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
        let is_new =
            |path: &Path| self.absent.iter().any(|it| it == path) && !self.files().any(|it| it == path);
        !overlays.iter().any(|(path, _)| is_new(path))
            && self.files.iter().all(|input| match overlays.iter().find(|(path, _)| *path == input.path) {
                Some((_, text)) => {
                    matches!(input.origin, Origin::Overlay) && Digest::of_content(text) == input.content
                }
                None => matches!(input.origin, Origin::Disk { .. }),
            })
    }
}
