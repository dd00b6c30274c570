//! Replays header search over the project's own folders, to learn what it read and where it found nothing.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::freshness::Stamp;
use crate::clang::{File, Kind, Unit, Visit};
use crate::protocol::input::CompileCommand;
use crate::protocol::text::Span;
use crate::syntax::directives::{Directive, DirectiveKind};

/// How Clang's own search for a header ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Found,
    Missing,
    Unknown,
}

pub struct Search<'u> {
    /// Each file under its resolved path, and also under the link that led to it, which may be pointed elsewhere.
    pub read: FxHashMap<PathBuf, File<'u>>,
    /// Paths where a new file or folder would change what an include finds.
    pub absent: FxHashSet<PathBuf>,
    quoted: Vec<PathBuf>,
    angled: Vec<PathBuf>,
    /// Whether each path that was tried exists.
    tried: FxHashMap<PathBuf, bool>,
}

impl<'u> Search<'u> {
    pub fn new(command: &CompileCommand) -> Self {
        let folders = |flag| command.folders_of(flag);
        Self {
            read: FxHashMap::default(),
            absent: FxHashSet::default(),
            quoted: folders("-iquote").collect(),
            angled: ["-I", "-isystem", "-idirafter"].into_iter().flat_map(folders).collect(),
            tried: FxHashMap::default(),
        }
    }

    /// Goes through the includes of a parse, but not those that were precompiled.
    pub fn replay(unit: &'u Unit, command: &CompileCommand, main: &Path) -> Self {
        let (mut search, mut links) = (Self::new(command), Vec::new());
        unit.cursor().walk(|cursor, _| {
            if cursor.kind() == Kind::InclusionDirective {
                let found = cursor.included_file();
                if let Some((path, file)) = found.map(|file| (unit.path(file), file)) {
                    let name = command.directory.join(file.name());
                    let is_linked =
                        name != path && !path.starts_with("/usr") && !name.iter().any(|part| part == "..");
                    links.extend(is_linked.then_some((name, file)));
                    search.read.insert(path, file);
                }
                let (includer, is_quoted) = match cursor.extent().place() {
                    Some((file, span)) => {
                        (unit.path(file), !span.of_bytes(unit.contents(file)).ends_with(b">"))
                    }
                    None => (command.directory.join("command line"), true),
                };
                let outcome = if found.is_some() { Outcome::Found } else { Outcome::Missing };
                search.note(&includer, &cursor.spelling(), is_quoted, outcome);
            }
            // All of the preprocessor's cursors come before the first declaration.
            if cursor.is_declaration() { Visit::Stop } else { Visit::Skip }
        });
        let own = unit.file(main).map(|file| (main.to_owned(), file));
        for (path, file) in search.read.clone().into_iter().chain(own) {
            for (name, is_quoted) in probed_headers(unit.contents(file)) {
                search.note(&path, &name, is_quoted, Outcome::Unknown);
            }
        }
        search.read.extend(links);
        search
    }

    pub fn note(&mut self, includer: &Path, name: &str, is_quoted: bool, outcome: Outcome) {
        let quoted = includer
            .parent()
            .into_iter()
            .chain(self.quoted.iter().map(PathBuf::as_path))
            .filter(|_| is_quoted);
        // A header that was found nowhere may yet be installed with the system's.
        let system = ["/usr/local/include", "/usr/include"]
            .map(Path::new)
            .into_iter()
            .filter(|_| outcome != Outcome::Found);
        for folder in quoted.chain(self.angled.iter().map(PathBuf::as_path)).chain(system) {
            let mut exists =
                |path: &Path| *self.tried.entry(path.to_owned()).or_insert_with(|| path.exists());
            // One missing folder stands for every header that was looked for in it.
            match folder.join(name).ancestors().take_while(|path| !exists(path)).last() {
                Some(missing) => _ = self.absent.insert(missing.to_owned()),
                // Either an `#include_next` looked past the file that is there, or it came after Clang had looked.
                None if outcome == Outcome::Missing => {
                    let found = folder.join(name);
                    let is_new = Stamp::of(&found).is_some_and(|stamp| stamp.is_recent(SystemTime::now()));
                    self.absent.extend((is_new && found != includer).then_some(found));
                }
                None => return,
            }
        }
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
