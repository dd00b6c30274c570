//! What the preprocessor did in one parse, and from that, which variant of each file the parse saw.
//!
//! Two parses see the same variant of a header if its text and the macros that it uses are the same, and if
//! that also holds for all that it includes. Then the header need be indexed only once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::errors;
use super::flags::FlagMacros;
use super::layer::{self, Record};
use super::words::{Bodies, Word};
use crate::clang::{Cursor, File, Kind, Place, Unit, Visit};
use crate::protocol::index::{Variant, file_key};
use crate::protocol::input::{CompileCommand, Digest};
use crate::syntax::lexer::{logical_line_start, word_at};
use crate::syntax::macros::MacroText;

/// Stands for the command line, as the includer of forced includes.
pub const COMMAND_LINE: Digest = Digest(0);

/// What a parse made of a file. A layer keeps these for the parses over it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub content: Digest,
    /// The digest of the macros that it uses.
    pub setting: u64,
    /// Without a guard, the digest of where it is included and of the macros that it uses each time. Each includer
    /// has its own share of that in its `setting`.
    pub inclusions: u64,
    /// By [`file_key`].
    pub includes: Vec<Digest>,
    pub is_system: bool,
    pub is_guarded: bool,
}

/// A file that the parse read itself.
pub struct Read<'u> {
    pub file: File<'u>,
    pub path: PathBuf,
    pub key: Digest,
    pub text: &'u [u8],
    pub is_system: bool,
}

/// What the order of includes can matter to.
pub enum Step<'u> {
    /// `includer` is `None` on the command line.
    Include { includer: Option<Place<'u>>, header: Digest },
    /// A macro is defined in this one of the project's files.
    Define { name: &'u [u8], file: Digest, is_string: bool },
    /// A macro from this one of the project's files is used.
    Use(Digest),
    /// A directive in the project asks about a macro from this file of a layer.
    Test(Digest),
}

pub struct Trace<'u> {
    /// The main file first.
    pub files: Vec<Read<'u>>,
    /// For each of `files`, and for [`COMMAND_LINE`].
    pub facts: FxHashMap<Digest, Facts>,
    pub steps: Vec<Step<'u>>,
    /// The macros that the main file defines [as strings](MacroText::is_string). Their text makes no variant.
    pub own_strings: FxHashSet<&'u [u8]>,
    dialect: Digest,
    is_unit: bool,
}

impl<'u> Trace<'u> {
    pub fn of(unit: &'u Unit, command: &CompileCommand, main: &Path, layers: &[Arc<Record>]) -> Self {
        let trace = Self {
            files: Vec::new(),
            facts: FxHashMap::default(),
            steps: Vec::new(),
            own_strings: FxHashSet::default(),
            dialect: dialect(command),
            is_unit: !layer::is_header(main),
        };
        let Some(main) = unit.file(main) else { return trace };
        let mut tracer = Tracer::new(trace, unit, command, layers, main);
        unit.cursor().walk(|cursor, _| {
            // All of the preprocessor's cursors come before the first declaration.
            if cursor.is_declaration() {
                return Visit::Stop;
            }
            tracer.visit(cursor);
            Visit::Skip
        });
        tracer.finish(command)
    }

    fn enter(&mut self, unit: &'u Unit, file: File<'u>, key: Digest) {
        if self.facts.contains_key(&key) {
            return;
        }
        let text = unit.contents(file);
        let is_system = !self.files.is_empty() && is_system(unit, file, text);
        let (content, is_guarded) = (Digest::of_content(text), unit.is_guarded(file));
        self.facts.insert(key, Facts { content, is_system, is_guarded, ..Facts::default() });
        self.files.push(Read { file, path: unit.path(file), key, text, is_system });
    }

    pub fn lookup<'a>(&'a self, layers: &'a [Arc<Record>], key: Digest) -> Option<&'a Facts> {
        self.facts.get(&key).or_else(|| layer::facts(layers, key))
    }

    pub fn variants(&self, layers: &[Arc<Record>]) -> Vec<(&Read<'u>, Variant)> {
        let files = self.files.iter().enumerate().skip(usize::from(!self.is_unit));
        let variants = files.filter_map(|(index, read)| {
            let is_header = index > 0;
            let id = Digest::of(&(self.dialect, read.key, is_header, self.deep_digest(layers, read.key)));
            let content = self.facts.get(&read.key)?.content;
            Some((
                read,
                Variant { id, path: read.path.clone(), content, is_header, is_system: read.is_system },
            ))
        });
        variants.collect()
    }

    /// The digest of a file's facts, and of those of the project's files that it includes at any depth.
    fn deep_digest(&self, layers: &[Arc<Record>], start: Digest) -> u64 {
        let (mut sum, mut seen, mut pending) = (0u64, FxHashSet::default(), vec![start, COMMAND_LINE]);
        let is_system = self.lookup(layers, start).is_some_and(|facts| facts.is_system);
        pending.truncate(if is_system { 1 } else { 2 });
        while let Some(key) = pending.pop() {
            let Some(facts) = seen.insert(key).then(|| self.lookup(layers, key)).flatten() else { continue };
            if !facts.is_system {
                pending.extend(&facts.includes);
            }
            if key == start || !facts.is_system {
                let inclusions = if key == start { facts.inclusions } else { 0 };
                sum = sum.wrapping_add(key.0.rotate_left(1) ^ facts.content.0 ^ facts.setting ^ inclusions);
            }
        }
        sum
    }
}

/// Builds a [`Trace`] from the preprocessor's cursors, in order.
struct Tracer<'u, 'a> {
    trace: Trace<'u>,
    unit: &'u Unit,
    layers: &'a [Arc<Record>],
    keys: FxHashMap<File<'u>, Digest>,
    main_key: Digest,
    flagged: FlagMacros<'a>,
    /// The macros that the main file defines, each with its definition.
    own_macros: Vec<(&'u [u8], &'u [u8])>,
    /// Those of the project's macros.
    bodies: Bodies,
    /// Each macro that one of the project's headers uses, with that header.
    used: FxHashSet<(Word, Digest)>,
    /// How many of those come before the last include, and so may affect a header.
    early_macros: usize,
    /// A file without a guard counts as a part of its includer. For each, the guarded file that it was last a part of.
    hosts: FxHashMap<Digest, Digest>,
}

impl<'u, 'a> Tracer<'u, 'a> {
    fn new(
        mut trace: Trace<'u>,
        unit: &'u Unit,
        command: &'a CompileCommand,
        layers: &'a [Arc<Record>],
        main: File<'u>,
    ) -> Self {
        let main_key = unit.with_path(main, file_key);
        trace.enter(unit, main, main_key);
        let (keys, own_macros, hosts, bodies, used) = Default::default();
        let flagged = FlagMacros::of(command);
        Self {
            trace,
            unit,
            layers,
            keys,
            main_key,
            flagged,
            own_macros,
            bodies,
            used,
            early_macros: 0,
            hosts,
        }
    }

    fn key_of(&mut self, file: File<'u>) -> Digest {
        *self.keys.entry(file).or_insert_with(|| self.unit.with_path(file, file_key))
    }

    fn visit(&mut self, cursor: Cursor<'u>) {
        let place = cursor.location().place();
        let here = place.map_or(COMMAND_LINE, |place| self.key_of(place.file));
        let is_system = place.is_none() || self.trace.facts.get(&here).is_none_or(|facts| facts.is_system);
        match (cursor.kind(), place) {
            (Kind::InclusionDirective, _) => {
                if let Some(file) = cursor.included_file() {
                    self.include(file, here, place);
                }
            }
            (Kind::MacroDefinition, _) if !is_system => _ = self.define(cursor, here),
            (Kind::MacroExpansion, Some(place)) if is_system => self.mix_use(here, place.offset, None),
            (Kind::MacroExpansion, Some(place)) => {
                let text = self.unit.contents(place.file);
                let name = word_at(text, place.offset).of_bytes(text);
                if here != self.main_key {
                    self.used.insert((Word::of(name), here));
                }
                let definition = self.note_use(cursor, place);
                let is_own_string =
                    |it: &Definition| it.file == self.main_key && self.trace.own_strings.contains(name);
                self.mix_use(here, place.offset, definition.filter(|it| !is_own_string(it)));
            }
            _ => {}
        }
    }

    fn define(&mut self, cursor: Cursor<'u>, here: Digest) -> Option<()> {
        let (file, span) = cursor.extent().place()?;
        let text = self.unit.contents(file);
        let definition = MacroText::at(text, span)?;
        let is_string = definition
            .is_string(|word| self.flagged.is_string(word) || self.trace.own_strings.contains(word));
        self.trace.steps.push(Step::Define { name: definition.name, file: here, is_string });
        self.bodies.add(&definition);
        if here == self.main_key {
            self.own_macros.push((definition.name, span.of_bytes(text)));
            if is_string {
                self.trace.own_strings.insert(definition.name);
            } else {
                self.trace.own_strings.remove(definition.name);
            }
        }
        Some(())
    }

    /// Clang records no macro that another macro expands to. So those of the command line and of the unit count for
    /// each file that spells them outside a definition, or uses a macro that may expand to them.
    fn mix_outer_macros(&mut self) {
        let flagged = self.flagged.iter().map(|(name, flag)| (name.as_bytes(), flag.as_bytes()));
        let own_bodies = std::mem::take(&mut self.bodies).sorted();
        let bodies: Vec<_> = self.layers.iter().map(|it| &it.words.bodies).chain([&own_bodies]).collect();
        for (name, definition) in flagged.chain(self.own_macros[..self.early_macros].iter().copied()) {
            if self.flagged.is_string(name) || self.trace.own_strings.contains(name) {
                continue;
            }
            let (finder, macros) = (Finder::new(name), Bodies::leading_to(&bodies, Word::of(name)));
            let is_used_at = |text, at: usize| {
                word_at(text, at as u32).of_bytes(text) == name && !is_in_definition(text, at as u32)
            };
            let own = self.trace.files.iter().filter(|read| !read.is_system);
            let spelling = own.filter(|read| finder.find_iter(read.text).any(|at| is_used_at(read.text, at)));
            let mut users: FxHashSet<_> = spelling.map(|read| read.key).collect();
            if !macros.is_empty() {
                users.extend(
                    self.used.iter().filter(|(word, _)| macros.contains(word)).map(|&(_, file)| file),
                );
            }
            users.into_iter().for_each(|file| self.trace.facts.entry(file).or_default().mix(&definition));
        }
    }

    /// `here` is the includer's key, and `place` that of the directive.
    fn include(&mut self, file: File<'u>, here: Digest, place: Option<Place<'u>>) {
        let header = self.key_of(file);
        let is_in_layer = layer::facts(self.layers, header).is_some_and(|facts| facts.is_guarded);
        if !is_in_layer {
            self.trace.enter(self.unit, file, header);
        }
        let includer = self.trace.facts.entry(here).or_default();
        includer.includes.push(header);
        let included_at = (includer.content, place.map_or(0, |place| place.offset));
        if let Some(facts) = self.trace.facts.get_mut(&header).filter(|it| !it.is_guarded && !it.is_system) {
            mix(&mut facts.inclusions, &included_at);
            let host = self.hosts.get(&here).copied().unwrap_or(here);
            self.hosts.insert(header, host);
        }
        self.trace.steps.push(Step::Include { includer: place, header });
        self.early_macros = self.own_macros.len();
    }

    /// Adds the steps for a macro that the project uses. Gives its definition, if that is the project's too.
    fn note_use(&mut self, expansion: Cursor<'u>, place: Place<'u>) -> Option<Definition> {
        let defined_at = expansion.referenced()?.location().place()?;
        let file = self.key_of(defined_at.file);
        let is_from_layer = !self.trace.facts.contains_key(&file);
        if is_from_layer && is_in_directive(self.unit.contents(place.file), place.offset) {
            self.trace.steps.push(Step::Test(file));
        }
        let content = self.trace.lookup(self.layers, file).filter(|facts| !facts.is_system)?.content;
        self.trace.steps.push(Step::Use(file));
        Some(Definition { file, content, offset: defined_at.offset })
    }

    /// Makes the variant of the file `here` depend on which definition a macro had at `offset`.
    fn mix_use(&mut self, here: Digest, offset: u32, definition: Option<Definition>) {
        let used = (offset, definition);
        let Some(&host) = self.hosts.get(&here) else {
            return self.trace.facts.entry(here).or_default().mix(&used);
        };
        mix(&mut self.trace.facts.entry(here).or_default().inclusions, &used);
        // The own macros of a file without a guard tell only whether it was included before.
        if definition.is_none_or(|definition| definition.file != here) {
            self.trace.facts.entry(host).or_default().mix(&used);
        }
    }

    fn finish(mut self, command: &CompileCommand) -> Trace<'u> {
        self.mix_outer_macros();
        // A module's file is named after its content.
        let modules: Vec<_> = command.values_of("-fmodule-file=").collect();
        // No other unit shares the main file, so all of the command line's macros may count for it.
        let flagged: Vec<_> = self.flagged.iter().collect();
        self.trace.facts.entry(self.main_key).or_default().mix(&(modules, flagged));
        // Errors make a variant of their own, so that a broken unit's view of a header is not reused for others.
        for place in errors(self.unit).filter_map(|error| error.location().place()) {
            let key = self.key_of(place.file);
            self.trace.facts.entry(key).and_modify(|facts| facts.mix(&place.offset));
        }
        self.trace
    }
}

/// Identifies the definition of a macro across parses.
#[derive(Clone, Copy, Hash)]
struct Definition {
    file: Digest,
    content: Digest,
    offset: u32,
}

impl Facts {
    fn mix(&mut self, value: &impl std::hash::Hash) {
        mix(&mut self.setting, value);
    }
}

fn mix(sum: &mut u64, value: &impl std::hash::Hash) {
    *sum = sum.wrapping_add(Digest::of(value).0);
}

fn is_in_directive(text: &[u8], offset: u32) -> bool {
    text.get(logical_line_start(text, offset) as usize..)
        .is_some_and(|line| line.trim_ascii_start().starts_with(b"#"))
}

fn is_in_definition(text: &[u8], offset: u32) -> bool {
    let line = text.get(logical_line_start(text, offset) as usize..).unwrap_or_default();
    line.trim_ascii_start()
        .strip_prefix(b"#")
        .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"define"))
}

/// Asks at the end of the file, since `#pragma GCC system_header` counts only from where it stands.
fn is_system<'u>(unit: &'u Unit, file: File<'u>, text: &[u8]) -> bool {
    unit.location(Place { file, offset: text.len().saturating_sub(1) as u32 }).is_in_system_header()
}

/// What changes the meaning of a header without going through a macro.
fn dialect(command: &CompileCommand) -> Digest {
    let values = ["-std=", "--target=", "-target", "-m"].into_iter().flat_map(|flag| command.values_of(flag));
    Digest::of(&(command.language, values.collect::<Vec<_>>()))
}
