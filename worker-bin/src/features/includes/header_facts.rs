//! Records what a preamble's headers include, declare and need, which later parses cannot ask cheaply.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::pragmas::Pragmas;
use super::words;
use crate::clang::{Cursor, File, Kind, Visit};
use crate::features::tweaks::traits;
use crate::headers::standard;
use crate::parse::ParsedFile;
use crate::protocol::changes::{HeaderFacts, KnownHeader};

pub fn header_facts(preamble: &ParsedFile) -> HeaderFacts {
    let mut collector = Collector {
        preamble,
        header_facts: HeaderFacts::default(),
        files: Vec::new(),
        by_file: FxHashMap::default(),
        by_path: FxHashMap::default(),
        direct: Vec::new(),
        declaring: FxHashSet::default(),
    };
    collector.scope(preamble.unit.cursor(), "");
    (0..collector.files.len() as u32).for_each(|number| collector.enter(number, || false));
    collector.header_facts.names.sort_unstable();
    collector.header_facts.names.dedup();
    collector.header_facts.qualified_names.sort_unstable();
    collector.header_facts.qualified_names.dedup();
    collector.find_reliance();
    // An umbrella header is there to pass on its includes, whether or not it says so.
    for (header, number) in collector.header_facts.headers.iter_mut().zip(0..) {
        if !header.is_system && !collector.declaring.contains(&number) {
            header.exports = header.includes.clone();
        }
    }
    collector.header_facts
}

struct Collector<'u> {
    preamble: &'u ParsedFile,
    header_facts: HeaderFacts,
    /// For each header, with its pragmas once something in it was seen.
    files: Vec<(File<'u>, Option<Pragmas<'u>>)>,
    by_file: FxHashMap<File<'u>, Option<u32>>,
    by_path: FxHashMap<PathBuf, u32>,
    /// The headers that the file itself includes.
    direct: Vec<u32>,
    /// The headers that declare more than macros.
    declaring: FxHashSet<u32>,
}

impl<'u> Collector<'u> {
    /// Headers are numbered in the order in which they are first included. The file itself has no number.
    fn number(&mut self, file: File<'u>) -> Option<u32> {
        if let Some(&known) = self.by_file.get(&file) {
            return known;
        }
        let unit = &self.preamble.unit;
        let number = (!self.preamble.is_own(file)).then(|| {
            *self.by_path.entry(unit.path(file)).or_insert_with_key(|path| {
                let is_guarded = unit.is_guarded(file);
                self.header_facts.headers.push(KnownHeader {
                    path: path.clone(),
                    is_guarded,
                    ..Default::default()
                });
                self.files.push((file, None));
                self.files.len() as u32 - 1
            })
        });
        self.by_file.insert(file, number);
        number
    }

    /// The header that a cursor is in.
    fn home(&mut self, cursor: Cursor<'u>) -> Option<u32> {
        let number = self.number(cursor.location().expansion()?.file)?;
        self.enter(number, || cursor.location().is_in_system_header());
        Some(number)
    }

    /// Reads a header's pragmas, once. Clang searches all that it has read for a file's text, so that of a
    /// system header is not asked for.
    fn enter(&mut self, number: u32, is_system: impl FnOnce() -> bool) {
        let (file, read @ None) = &mut self.files[number as usize] else { return };
        let header = &mut self.header_facts.headers[number as usize];
        header.is_system = is_system();
        let pragmas =
            read.insert(Pragmas::of(if header.is_system { &[] } else { self.preamble.unit.contents(*file) }));
        (header.public_name, header.is_always_kept) = (pragmas.public_name(), pragmas.is_always_kept());
    }

    fn header(&mut self, number: u32) -> &mut KnownHeader {
        &mut self.header_facts.headers[number as usize]
    }

    fn scope(&mut self, scope: Cursor<'u>, prefix: &str) {
        scope.walk(|cursor, _| {
            match cursor.kind() {
                Kind::InclusionDirective => drop(self.include(cursor)),
                Kind::MacroExpansion => drop(self.macro_use(cursor)),
                Kind::Namespace => {
                    let name = cursor.spelling();
                    if cursor.is_inline_namespace() || name.is_empty() {
                        self.scope(cursor, prefix);
                    } else if !name.starts_with("__") {
                        self.scope(cursor, &format!("{prefix}{name}::"));
                    }
                }
                Kind::LinkageSpec => return Visit::Enter,
                Kind::UsingDirective => {
                    self.home(cursor).into_iter().for_each(|home| self.mark_ambient(home))
                }
                kind => {
                    self.declaration(cursor, prefix);
                    if kind == Kind::UnexposedDecl || kind == Kind::EnumDecl && !cursor.is_scoped_enum() {
                        return Visit::Enter;
                    }
                }
            }
            Visit::Skip
        });
    }

    fn include(&mut self, directive: Cursor<'u>) -> Option<()> {
        let place = directive.location().expansion()?;
        let (includer, included) = (self.home(directive), self.number(directive.included_file()?)?);
        let Some(includer) = includer else {
            self.direct.push(included);
            return None;
        };
        // A header may have no cursor to tell by, but what a system header includes is one too.
        if self.header(includer).is_system {
            self.enter(included, || true);
        }
        let is_exported = self.files[includer as usize].1.as_ref().is_some_and(|it| it.exports(place.offset));
        self.header(includer).includes.push(included);
        self.header(includer).exports.extend(is_exported.then_some(included));
        Some(())
    }

    /// A system header's words are not read, but it may still test a macro of the project, such as `_GNU_SOURCE`.
    fn macro_use(&mut self, usage: Cursor<'u>) -> Option<()> {
        let definition = usage.referenced().filter(|it| !it.location().is_in_system_header())?;
        let (user, home) = (self.home(usage)?, self.home(definition)?);
        if self.header(user).is_system && !self.header(user).relies_on.contains(&home) {
            self.header(user).relies_on.push(home);
        }
        Some(())
    }

    fn declaration(&mut self, cursor: Cursor<'u>, prefix: &str) -> Option<()> {
        let is_macro = cursor.kind() == Kind::MacroDefinition;
        let home = (is_macro || cursor.is_declaration()).then(|| self.home(cursor))??;
        self.declaring.extend((!is_macro).then_some(home));
        let name = cursor.spelling();
        let class = if is_macro { None } else { cursor.semantic_parent().filter(|it| it.kind().is_record()) };
        if !is_macro
            && !self.header(home).is_system
            && !self.header(home).is_ambient
            && self.extends_others(cursor, class, &name, home)
        {
            self.mark_ambient(home);
        }
        if class.is_some() || name.is_empty() {
            return None;
        }
        if prefix.starts_with("std::") {
            self.header_facts.names.push((words::standard_key(name.as_bytes()), home));
        } else {
            self.header_facts.names.push((words::key(name.as_bytes()), home));
            self.header_facts.qualified_names.push(words::key([prefix, &name].concat().as_bytes()));
        }
        Some(())
    }

    fn mark_ambient(&mut self, home: u32) {
        let header = self.header(home);
        header.is_ambient = !header.is_system;
    }

    /// Whether a declaration is found through other headers' types: a member defined apart from its class,
    /// or a specialisation, an operator or a customary overload that involves no class of its own header.
    fn extends_others(
        &mut self,
        cursor: Cursor<'u>,
        class: Option<Cursor<'u>>,
        name: &str,
        home: u32,
    ) -> bool {
        if let Some(class) = class {
            return self.home(class) != Some(home);
        }
        let is_hook = name.starts_with("operator")
            || matches!(
                name,
                "swap"
                    | "begin"
                    | "end"
                    | "get"
                    | "hash_value"
                    | "to_json"
                    | "from_json"
                    | "serialize"
                    | "PrintTo"
                    | "AbslHashValue"
                    | "format_as"
                    | "qHash"
            );
        let template = cursor.template().filter(|&template| self.home(template) != Some(home));
        if !(is_hook && cursor.kind().is_function() || template.is_some()) {
            return false;
        }
        let mut is_own = false;
        cursor.walk(|part, _| {
            let named = part
                .referenced()
                .filter(|it| part.is_reference() && (it.kind().is_record() || it.kind() == Kind::EnumDecl));
            is_own |= named.is_some_and(|it| it != cursor && self.home(it) == Some(home));
            if part.kind() == Kind::ParmDecl { Visit::Enter } else { Visit::Skip }
        });
        let mut arguments =
            cursor.ty().into_iter().flat_map(traits::type_arguments).filter_map(|it| it.declaration());
        !is_own && !arguments.any(|class| self.home(class) == Some(home))
    }

    /// Finds the words in each header that only an earlier one, which it does not include, declares.
    fn find_reliance(&mut self) {
        let graph = Graph::new(&self.header_facts);
        let is_read = |number: u32| {
            let header = graph.header(number);
            // The standard headers need nothing from their includer, but a library's may.
            let is_standard = || {
                header.path.file_name().is_some_and(|name| {
                    standard::is_header(self.preamble.input.command.language, &name.to_string_lossy())
                })
            };
            !header.is_system || self.direct.contains(&number) && !is_standard()
        };
        let relied_on = |number: u32| {
            let reached = graph.ranks([(0, number)]);
            let declarers = words::of(self.preamble.unit.contents(self.files[number as usize].0))
                .into_iter()
                .map(|word| graph.declarers(word));
            let foreign =
                declarers.filter(|all| all.iter().all(|&header| reached[header as usize].is_none()));
            (number, foreign.flatten().filter(|&header| header < number).collect::<Vec<_>>())
        };
        let found: Vec<_> =
            (0..self.files.len() as u32).filter(|&number| is_read(number)).map(relied_on).collect();
        for (number, mut needed) in found {
            needed.sort_unstable();
            needed.dedup();
            self.header(number).relies_on.extend(needed);
        }
    }
}
