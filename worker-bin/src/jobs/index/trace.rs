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
use super::layer::{self, Record};
use crate::clang::{Cursor, File, Kind, Place, Unit, Visit};
use crate::protocol::index::{Variant, file_key};
use crate::protocol::input::{CompileCommand, Digest};
use crate::syntax::lexer::logical_line_start;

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
    Define(Cursor<'u>, Digest),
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
    dialect: Digest,
    is_unit: bool,
}

impl<'u> Trace<'u> {
    pub fn of(unit: &'u Unit, command: &CompileCommand, main: &Path, layers: &[Arc<Record>]) -> Self {
        let mut trace = Self {
            files: Vec::new(),
            facts: FxHashMap::default(),
            steps: Vec::new(),
            dialect: dialect(command),
            is_unit: !layer::is_header(main),
        };
        let Some(main) = unit.file(main) else { return trace };
        let mut keys = FxHashMap::default();
        let mut key_of = |file| *keys.entry(file).or_insert_with(|| unit.with_path(file, file_key));
        let main_key = key_of(main);
        trace.enter(unit, main, main_key);
        // The unit's own macros, and how many of them come before its last include.
        let (mut own_macros, mut early) = (Vec::new(), 0);
        // For each file without a guard, the guarded one that it was last a piece of.
        let mut hosts: FxHashMap<Digest, Digest> = FxHashMap::default();
        unit.cursor().walk(|cursor, _| {
            if cursor.is_declaration() {
                // All of the preprocessor's cursors come before the first declaration.
                return Visit::Stop;
            }
            let place = cursor.location().place();
            let here = place.map_or(COMMAND_LINE, |place| key_of(place.file));
            let offset = place.map_or(0, |place| place.offset);
            let is_system = trace.facts.get(&here).is_none_or(|facts| facts.is_system) || place.is_none();
            match cursor.kind() {
                Kind::InclusionDirective => {
                    let Some(file) = cursor.included_file() else { return Visit::Skip };
                    let header = key_of(file);
                    if !layer::facts(layers, header).is_some_and(|facts| facts.is_guarded) {
                        trace.enter(unit, file, header);
                    }
                    let includer = trace.facts.entry(here).or_default();
                    includer.includes.push(header);
                    let context = includer.content;
                    // Without a guard, a file is a piece of whatever includes it.
                    if let Some(facts) =
                        trace.facts.get_mut(&header).filter(|it| !it.is_guarded && !it.is_system)
                    {
                        mix(&mut facts.inclusions, &(context, offset));
                        hosts.insert(header, hosts.get(&here).copied().unwrap_or(here));
                    }
                    trace.steps.push(Step::Include { includer: place, header });
                    early = own_macros.len();
                }
                Kind::MacroDefinition if !is_system => {
                    trace.steps.push(Step::Define(cursor, here));
                    own_macros.extend((here == main_key).then_some(cursor));
                }
                Kind::MacroExpansion if place.is_some() => {
                    let definition =
                        cursor.referenced().filter(|_| !is_system).and_then(|it| it.location().place());
                    let tested =
                        definition.map(|it| key_of(it.file)).filter(|key| !trace.facts.contains_key(key));
                    let is_test =
                        |_: &Digest| place.is_some_and(|it| is_in_directive(unit.contents(it.file), offset));
                    trace.steps.extend(tested.filter(is_test).map(Step::Test));
                    let definition = definition.and_then(|place| {
                        let key = key_of(place.file);
                        let facts = trace.lookup(layers, key).filter(|facts| !facts.is_system)?;
                        Some((key, facts.content, place.offset))
                    });
                    trace.steps.extend(definition.map(|(key, ..)| Step::Use(key)));
                    let host = hosts.get(&here).copied();
                    if host.is_some() {
                        mix(&mut trace.facts.entry(here).or_default().inclusions, &(offset, definition));
                    }
                    // A piece's own macros tell only whether it was included before.
                    if host.is_none() || definition.is_none_or(|(key, ..)| key != here) {
                        trace.facts.entry(host.unwrap_or(here)).or_default().mix(&(offset, definition));
                    }
                }
                _ => {}
            }
            Visit::Skip
        });
        trace.mix_outer_macros(command, own_macros.get(..early).unwrap_or_default());
        // A module's file is named after its content.
        let modules: Vec<_> = command.values_of("-fmodule-file=").collect();
        trace.facts.entry(main_key).or_default().mix(&modules);
        // What a broken unit makes of a header must not stand for what the others do.
        for place in errors(unit).filter_map(|error| error.location().place()) {
            trace.facts.entry(key_of(place.file)).and_modify(|facts| facts.mix(&place.offset));
        }
        trace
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

    /// Clang records no macro that another macro expands to. So those of the command line and of the unit
    /// count for each file that so much as spells their names.
    fn mix_outer_macros(&mut self, command: &CompileCommand, own: &[Cursor]) {
        let main = self.files.first().map_or(&[][..], |main| main.text);
        let flagged = command.values_of("-D").map(|flag| (macro_name(flag).to_owned(), flag.as_bytes()));
        let own = own.iter().filter_map(|it| Some((it.spelling(), it.extent().place()?.1.of_bytes(main))));
        for (name, definition) in flagged.chain(own) {
            let finder = Finder::new(&name);
            for read in self.files.iter().filter(|read| !read.is_system && finder.find(read.text).is_some()) {
                self.facts.entry(read.key).or_default().mix(&definition);
            }
        }
    }

    pub fn lookup<'a>(&'a self, layers: &'a [Arc<Record>], key: Digest) -> Option<&'a Facts> {
        self.facts.get(&key).or_else(|| layer::facts(layers, key))
    }

    pub fn variants(&self, layers: &[Arc<Record>]) -> Vec<(&Read<'u>, Variant)> {
        let files = self.files.iter().enumerate().skip(usize::from(!self.is_unit));
        let variants = files.filter_map(|(index, read)| {
            let is_header = index > 0;
            let id = Digest::of(&(self.dialect, read.key, is_header, self.reach(layers, read.key)));
            let content = self.facts.get(&read.key)?.content;
            Some((read, Variant { id, path: read.path.clone(), content, is_header }))
        });
        variants.collect()
    }

    /// The digest of a file's facts, and of those of the project's files that it includes at any depth.
    fn reach(&self, layers: &[Arc<Record>], start: Digest) -> u64 {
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

/// Asks at the end of the file, since `#pragma GCC system_header` counts only from where it stands.
fn is_system<'u>(unit: &'u Unit, file: File<'u>, text: &[u8]) -> bool {
    unit.location(Place { file, offset: text.len().saturating_sub(1) as u32 }).is_in_system_header()
}

/// The name in the value of a `-D` flag.
pub fn macro_name(flag: &str) -> &str {
    flag.split(['=', '(']).next().unwrap_or(flag)
}

/// What changes the meaning of a header without going through a macro.
fn dialect(command: &CompileCommand) -> Digest {
    let values = ["-std=", "--target=", "-target", "-m"].into_iter().flat_map(|flag| command.values_of(flag));
    Digest::of(&(command.language, values.collect::<Vec<_>>()))
}
