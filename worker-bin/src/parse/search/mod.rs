//! Replays header search over the project's own folders, to learn what it read and where it found nothing.

mod lookups;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use self::lookups::{Name, Sought};
use crate::clang::{File, Kind, Place, Unit, Visit};
use crate::os::Stamp;
use crate::protocol::input::{CompileCommand, FileLink};
use crate::syntax::lexer::Lexer;
use crate::text::Span;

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
    /// The files that `#embed` reads, each also under the link that led to it.
    pub embedded: FxHashSet<PathBuf>,
    /// Paths where a new file or folder would change what an include finds.
    pub absent: FxHashSet<PathBuf>,
    /// The names that were looked for on the search path.
    pub searched: FxHashSet<String>,
    quoted: Vec<PathBuf>,
    angled: Vec<PathBuf>,
    embed_folders: Vec<PathBuf>,
    directory: PathBuf,
    /// The path of each file that includes another, beside which its quoted includes are looked for.
    includers: FxHashMap<File<'u>, PathBuf>,
    /// Whether each path that was tried exists.
    tried: FxHashMap<PathBuf, bool>,
}

impl<'u> Search<'u> {
    pub fn new(command: &CompileCommand) -> Self {
        let folders = |flag| command.folders_of(flag);
        Self {
            read: FxHashMap::default(),
            embedded: FxHashSet::default(),
            absent: FxHashSet::default(),
            searched: FxHashSet::default(),
            quoted: folders("-iquote").collect(),
            angled: ["-I", "-isystem", "-idirafter"].into_iter().flat_map(folders).collect(),
            embed_folders: folders("--embed-dir=").collect(),
            directory: command.directory.clone(),
            includers: FxHashMap::default(),
            tried: FxHashMap::default(),
        }
    }

    /// Goes through what a parse looked for, but not what was precompiled. `expand` gives what the macro at a place
    /// stands for.
    pub fn replay(
        unit: &'u Unit,
        command: &CompileCommand,
        main: &Path,
        expand: impl Fn(Place<'u>) -> Option<String>,
    ) -> Self {
        let (mut search, mut links) = (Self::new(command), Vec::new());
        for include in followed_includes(unit) {
            search.note_followed(unit, &include);
            let Some(file) = include.found else { continue };
            let (path, name) = (unit.path(file), command.directory.join(file.name()));
            if name != path && !path.starts_with("/usr") {
                let has_dots = name.iter().any(|part| part == "..");
                let link = if has_dots { FileLink::at(&name).map(|link| link.path) } else { Some(name) };
                links.extend(link.map(|link| (link, file)));
            }
            search.read.insert(path, file);
        }
        let files: Vec<_> = search.read.values().copied().chain(unit.file(main)).collect();
        for file in files {
            for (sought, name) in lookups::all(unit.contents(file), |offset| expand(Place { file, offset })) {
                let includer = search.includer(unit, file);
                search.note_lookup(&includer, sought, &name);
            }
        }
        search.read.extend(links);
        search
    }

    /// The paths where a new file would change an include that a scan of the text cannot follow: one that a macro
    /// names, or one in the headers that those lead to.
    pub fn absent_behind_macros(unit: &'u Unit, command: &CompileCommand) -> FxHashSet<PathBuf> {
        let (mut search, mut behind) = (Self::new(command), FxHashSet::default());
        for include in followed_includes(unit) {
            if include.form == Form::Macro || include.includer.is_some_and(|file| behind.contains(&file)) {
                search.note_followed(unit, &include);
                behind.extend(include.found.filter(|&file| !unit.path(file).starts_with("/usr")));
            }
        }
        search.absent
    }

    fn includer(&mut self, unit: &'u Unit, file: File<'u>) -> PathBuf {
        let find = || {
            let link = FileLink::at(&self.directory.join(file.name()));
            link.map_or_else(|| unit.path(file), |link| link.path)
        };
        self.includers.entry(file).or_insert_with(find).clone()
    }

    fn note_followed(&mut self, unit: &'u Unit, include: &Followed<'u>) {
        let includer = match include.includer {
            Some(file) => self.includer(unit, file),
            None => self.directory.join("command line"),
        };
        let outcome = if include.found.is_some() { Outcome::Found } else { Outcome::Missing };
        if include.form != Form::Angled {
            self.note(&includer, &include.name, true, outcome);
        }
        if include.form != Form::Quoted {
            self.note(&includer, &include.name, false, outcome);
        }
    }

    /// Notes the lookups in a text that no parse of ours has read, as far as no macro names them.
    pub fn note_lookups(&mut self, includer: &Path, text: &[u8]) {
        for (sought, name) in lookups::all(text, |_| None) {
            self.note_lookup(includer, sought, &name);
        }
    }

    fn note_lookup(&mut self, includer: &Path, sought: Sought, name: &Name) {
        if sought == Sought::Header {
            return self.note(includer, &name.text, name.is_quoted, Outcome::Unknown);
        }
        let near = includer.parent().into_iter().chain([self.directory.as_path()]);
        let near = near.filter(|_| name.is_quoted || name.text.starts_with('/'));
        for path in near.chain(self.embed_folders.iter().map(PathBuf::as_path)).map(|it| it.join(&name.text))
        {
            if let Some(missing) = path.ancestors().take_while(|path| !path.exists()).last() {
                self.absent.insert(missing.to_owned());
                continue;
            }
            // A device, such as /dev/urandom, has no content to compare.
            if path.is_file() {
                self.embedded.extend(path.canonicalize());
                self.embedded.insert(path);
            }
            return;
        }
    }

    pub fn note(&mut self, includer: &Path, name: &str, is_quoted: bool, outcome: Outcome) {
        let is_beside = |path| *self.tried.entry(path).or_insert_with_key(|path: &PathBuf| path.exists());
        if !name.starts_with('/') && !is_quoted.then(|| includer.with_file_name(name)).is_some_and(is_beside)
        {
            self.searched.insert(name.to_owned());
        }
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

/// An include that a parse carried out.
struct Followed<'u> {
    /// `None` for a forced include.
    includer: Option<File<'u>>,
    name: String,
    form: Form,
    found: Option<File<'u>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Quoted,
    Angled,
    /// A macro gives the name, in one of the other forms.
    Macro,
}

/// In order, without those that were precompiled.
fn followed_includes(unit: &Unit) -> Vec<Followed<'_>> {
    let mut includes = Vec::new();
    unit.cursor().walk(|cursor, _| {
        if cursor.kind() == Kind::InclusionDirective {
            let place = cursor.location().place();
            let form = place.map_or(Form::Quoted, |place| form_at(unit.contents(place.file), place.offset));
            let includer = place.map(|place| place.file);
            includes.push(Followed {
                includer,
                name: cursor.spelling(),
                form,
                found: cursor.included_file(),
            });
        }
        // All of the preprocessor's cursors come before the first declaration.
        if cursor.is_declaration() { Visit::Stop } else { Visit::Skip }
    });
    includes
}

/// The form of the include that starts at `offset`.
fn form_at(text: &[u8], offset: u32) -> Form {
    let mut tokens = Lexer::within(text, Span::new(offset, text.len() as u32)).code();
    match tokens.nth(2).map(|operand| operand.span.of_bytes(text)) {
        Some([b'"', ..]) => Form::Quoted,
        Some([b'<', ..]) => Form::Angled,
        _ => Form::Macro,
    }
}

/// Whether a macro gives the name in the include that starts at `offset`.
pub fn is_named_by_macro(text: &[u8], offset: u32) -> bool {
    form_at(text, offset) == Form::Macro
}
