//! Indexes projects on this thread, with real libclang but without the session.

mod commands;
mod early;
mod machine;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use cofferd_worker::clang::{Library, Recovery};
use cofferd_worker::jobs::JobContext;
use cofferd_worker::jobs::index::{Memory, build_layer, index};
use cofferd_worker::protocol::input::Overlay;
use cofferd_worker::protocol::names::{Roles, SymbolFlags};
use tempfile::TempDir;

use super::queue::NextJob;
use super::runs::{Run, RunName};
use super::store::Store;
use super::survey::{Skipped, Survey, Surveyor};
use super::{Among, Reader, Site};
use crate::project::{ProjectOptions, Projects};

struct Project {
    root: PathBuf,
    projects: Projects,
    home: TempDir,
}

/// The names of the units that were indexed: those over a layer, and the others.
#[derive(Debug, Default, PartialEq)]
struct Indexed {
    layered: BTreeSet<String>,
    plain: BTreeSet<String>,
}

impl Project {
    fn at(root: PathBuf, home: TempDir) -> Self {
        let projects = Projects::new(ProjectOptions { root: Some(root.clone()), ..Default::default() });
        Self { root, projects, home }
    }

    /// A line `//- NAME` starts each file. Those that end in `.cc` are the units.
    fn new(source: &str) -> Self {
        Self::with_flags(source, |_| String::new())
    }

    fn with_flags(source: &str, flags: impl Fn(&str) -> String) -> Self {
        let home = TempDir::new().unwrap();
        let project = Self::at(home.path().canonicalize().unwrap().join("project"), home);
        let files: Vec<_> = source.split("//- ").skip(1).map(|part| part.split_once('\n').unwrap()).collect();
        for (path, text) in files.iter().map(|(name, text)| (project.root.join(name), text)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let units: Vec<_> =
            files.iter().map(|&(name, _)| name).filter(|name| name.ends_with(".cc")).collect();
        project.describe(&units, flags);
        project
    }

    /// Writes the database. `flags` is given each unit's name without its extension.
    fn describe(&self, units: &[&str], flags: impl Fn(&str) -> String) {
        let entry = |name: &&str| {
            let command = format!("c++ {} -c {name}", flags(name.trim_end_matches(".cc")));
            let arguments: Vec<_> = command.split_whitespace().collect();
            serde_json::json!({"directory": self.root, "file": name, "arguments": arguments})
        };
        let database: serde_json::Value = units.iter().map(entry).collect();
        fs::write(self.root.join("compile_commands.json"), database.to_string()).unwrap();
    }

    fn store(&self) -> Store {
        Store::open(Some(self.home.path().join("index")))
    }

    fn segments(&self) -> Vec<PathBuf> {
        fs::read_dir(self.home.path().join("index")).unwrap().map(|file| file.unwrap().path()).collect()
    }

    fn survey(&self, store: &mut Store, takes_shortcuts: bool) -> Survey {
        let surveyor = Surveyor {
            projects: &self.projects,
            shard: None,
            skipped: Skipped::default(),
            adopted: BTreeSet::new(),
            precompiled: Some(self.home.path().join("precompiled")),
            takes_shortcuts,
            libclang: None,
        };
        surveyor.survey(store)
    }

    /// Writes a segment for each job.
    fn index(&self, store: &mut Store, takes_shortcuts: bool) -> Indexed {
        let installation = &Library::load(Recovery::Die).unwrap().installation;
        let context = JobContext { installation, stop: &AtomicBool::new(false), signal: &|_| {} };
        let (mut queue, mut indexed) = (self.survey(store, takes_shortcuts).queue, Indexed::default());
        let mut memory = Memory::default();
        while let Some(order) = queue.next(&[]) {
            let (NextJob::Layer(_, _, job, _) | NextJob::Unit(_, job)) = &order;
            let found = index(&mut memory, job, &context).unwrap();
            found.file_indexes.iter().for_each(|it| queue.known.add(&it.variant.path, it.variant.id));
            let run = match order {
                NextJob::Layer(layer, job, ..) => {
                    let Ok(built) = build_layer(&job, &context) else {
                        store.add(Vec::new(), found.file_indexes);
                        queue.layer_failed(layer);
                        continue;
                    };
                    queue.layer_built(layer, built.record);
                    queue.layer_indexed(layer, found.variants, found.absent).unwrap()
                }
                NextJob::Unit(unit, _) => {
                    let names = if found.layer.is_some() { &mut indexed.layered } else { &mut indexed.plain };
                    names.insert(unit.path.strip_prefix(&self.root).unwrap().display().to_string());
                    let (name, layer) = (unit.name, found.layer.as_deref().map(RunName::of_layer));
                    Run {
                        inputs: unit.inputs,
                        layer,
                        variants: found.variants,
                        absent: found.absent,
                        ..Run::empty(name)
                    }
                }
            };
            store.add(vec![run], found.file_indexes);
        }
        indexed
    }

    /// Every declaration, and every reference that the source spells, in the project's own files.
    fn contents(&self, store: &Store) -> BTreeSet<String> {
        let reader = store.reader();
        let files: BTreeSet<_> =
            store.variants().map(|it| &it.path).filter(|it| it.starts_with(&self.root)).collect();
        let unspelled = Roles::IMPLICIT | Roles::DEPENDENT | Roles::UNRESOLVED;
        let sites = files.into_iter().flat_map(|file| reader.in_file(file));
        let spelled = sites.filter(|(_, site)| !site.roles.intersects(unspelled));
        let describe = |(id, Site { range, mut roles, .. })| {
            let symbol = || reader.symbol(id).map(|entry| entry.symbol);
            // Whichever `struct s *` comes first declares it.
            if roles == Roles::DECLARATION && symbol()?.kind.is_record() {
                roles = Roles::empty();
            }
            // `__COUNTER__` depends on the order of includes.
            let is_numbered =
                roles.contains(Roles::PASTED | Roles::IN_MACRO) && symbol()?.name.contains(char::is_numeric);
            (!is_numbered).then(|| format!("{} {roles:?} {:x}", place(&range.path, range.start), id.0))
        };
        spelled.filter_map(describe).collect()
    }

    /// Compares with an index that took no shortcuts. Gives how the units were indexed with layers.
    fn assert_layers_change_nothing(&self) -> Indexed {
        let (mut layered, mut plain) = (self.store(), Store::open(None));
        let indexed = self.index(&mut layered, true);
        assert_eq!(self.index(&mut plain, false).layered, names(&[]));
        let (layered, plain) = (self.contents(&layered), self.contents(&plain));
        let (gained, lost): (Vec<_>, Vec<_>) =
            (layered.difference(&plain).collect(), plain.difference(&layered).collect());
        assert!(
            gained.is_empty() && lost.is_empty(),
            "of {}, layers add {gained:#?} and lose {lost:#?}",
            plain.len()
        );
        assert!(!plain.is_empty());
        indexed
    }
}

fn place(path: &Path, point: cofferd_worker::text::Point) -> String {
    format!("{}:{}:{}", path.file_name().unwrap().display(), point.line, point.columns[1])
}

/// The references to each symbol of a name, sorted.
fn references(reader: &Reader, name: &str) -> Vec<String> {
    let of = |id| {
        reader
            .references(id)
            .iter()
            .map(|it| place(&it.range.path, it.range.start))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut lists: Vec<_> = reader.named(name).iter().map(|entry| of(entry.symbol.id)).collect();
    lists.sort();
    lists
}

fn names(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(|name| format!("{name}.cc")).collect()
}

/// The units share `log.h`, whose comment makes it look worth a layer.
fn layered_project() -> Project {
    let plain =
        |name| format!("//- {name}.cc\n#include \"log.h\"\nvoid {name}() {{ note(LEVEL); twice(1); }}\n");
    Project::new(&format!(
        "//- log.h\n#pragma once\n#include <stddef.h>\n#ifdef WIDE\nvoid note(long);\n#else\nvoid note(int);\n#endif\n\
         #define LEVEL 1\ninline void flush() {{ note(0); }}\ntemplate <class T> void twice(T) {{ flush(); }}\n/*{}*/\n\
         //- port.h\n#pragma once\n#ifdef _WIN32\n#define WIDE\n#endif\n\
         //- wide.h\n#pragma once\n#define WIDE\n\
         //- early.h\n#pragma once\n#ifndef LEVEL\nvoid unlevelled();\n#endif\n\
         //- own_macro.cc\n#define WIDE\n#include \"log.h\"\nvoid own() {{ note(1); }}\n\
         //- header_macro.cc\n#include \"wide.h\"\n#include \"log.h\"\n\
         //- early_test.cc\n#include \"early.h\"\n#include \"log.h\"\n\
         //- late_macro.cc\n#include \"log.h\"\n#define WIDE\n\
         //- broken.cc\n#include \"log.h\"\nvoid broken() {{ missing(); flush(); }}\n{}",
        " ".repeat(600_000),
        ["a", "b", "c"].map(plain).concat(),
    ))
}

#[test]
fn layers_change_nothing_and_are_left_where_they_would() {
    let project = layered_project();
    let Indexed { layered, plain } = project.assert_layers_change_nothing();
    assert_eq!(layered, names(&["a", "b", "c", "late_macro"]));
    assert_eq!(plain, names(&["own_macro", "header_macro", "early_test", "broken"]));
    let reader = project.store().reader();
    assert_eq!(
        references(&reader, "note"),
        ["a.cc:1:11 b.cc:1:11 c.cc:1:11 log.h:5:5 log.h:8:22", "log.h:3:5 log.h:8:22 own_macro.cc:2:13"]
    );
    assert_eq!(references(&reader, "unlevelled"), ["early.h:2:5"]);
}

#[test]
fn skipped_bodies_change_nothing() {
    let project = Project::new(
        "//- log.h\nvoid note(Width);\ninline void flush() { note(0); }\n\
         //- a.cc\nusing Width = int;\n#include \"log.h\"\nvoid a() { flush(); }\n\
         //- b.cc\nusing Width = int;\n#include \"log.h\"\nvoid b() { flush(); }\n\
         //- c.cc\n#define Width long\n#include \"log.h\"\nvoid c() { flush(); }\n",
    );
    assert_eq!(project.assert_layers_change_nothing().plain, names(&["a", "b", "c"]));
}

#[test]
fn a_layer_lends_standard_headers_to_units_that_cannot_tell() {
    let unit =
        |(name, header, code): (&str, &str, &str)| format!("//- {name}.cc\n#include <{header}>\n{code}\n");
    let headers = ["climits", "cstdint", "cstddef", "cerrno", "cfloat", "cstdarg"];
    let many = (0..12).map(|index| unit((&format!("u{index}"), headers[index % 6], "int own;")));
    let asks = unit(("asks", "cstddef", "#ifdef EDOM\nint with;\n#else\nint without;\n#endif"));
    let Indexed { layered, plain } =
        Project::new(&(many.collect::<String>() + &asks)).assert_layers_change_nothing();
    assert_eq!((layered.len(), plain), (12, names(&["asks"])));
}

#[test]
fn macros_that_each_header_includes_anew_do_not_cost_a_unit_its_layer() {
    let wrapped =
        |code: &str| format!("#pragma once\n#include \"def.inc\"\n{code}\n#include \"undef.inc\"\n");
    let shared = wrapped(&format!("API void shared();\n/*{}*/", " ".repeat(900_000)));
    let unit = |name| {
        let own = wrapped(&format!("API void {name}();"));
        format!("//- {name}.h\n{own}//- {name}.cc\n#include \"{name}.h\"\n#include \"shared.h\"\n")
    };
    let units = ["a", "b", "c", "d", "e"];
    let project = Project::new(&format!(
        "//- def.inc\n#define API extern\n//- undef.inc\n#undef API\n//- shared.h\n{shared}{}",
        units.map(unit).concat()
    ));
    assert_eq!(project.assert_layers_change_nothing().layered, names(&units));
}

/// Runs `test` on the project that `COFFERD_TEST_PROJECT` names, with a stack as large as a worker's.
fn real_project<T: Send + 'static>(test: fn(&Project) -> T) -> T {
    let root = PathBuf::from(std::env::var_os("COFFERD_TEST_PROJECT").unwrap()).canonicalize().unwrap();
    let run = move || test(&Project::at(root, TempDir::new().unwrap()));
    std::thread::Builder::new().stack_size(256 << 20).spawn(run).unwrap().join().unwrap()
}

/// `COFFERD_TEST_PROJECT=FOLDER cargo test --release --lib layers_change_nothing_in -- --ignored`
#[test]
#[ignore = "needs a project with a compilation database"]
fn layers_change_nothing_in_a_real_project() {
    let indexed = real_project(Project::assert_layers_change_nothing);
    println!("{} units had a layer, and these did not: {:?}", indexed.layered.len(), indexed.plain);
}

#[test]
fn a_layer_serves_again_for_edited_units_and_for_buffers_that_fit() {
    let project = layered_project();
    project.index(&mut project.store(), true);
    fs::write(project.root.join("a.cc"), "#include \"log.h\"\n").unwrap();
    let mut store = project.store();
    assert_eq!(project.index(&mut store, true), Indexed { layered: names(&["a"]), plain: names(&[]) });

    let version = &Library::load(Recovery::Die).unwrap().installation.version;
    let command = project.projects.units().units.remove(0).command;
    let buffer = |name: &str, text: &str| Overlay { path: project.root.join(name), text: text.into() };
    let has_layer = |file: Overlay, unsaved: &[Overlay]| {
        store.layers().image_for(project.projects.graph(), &file, &command, unsaved, version).is_some()
    };
    let fitting = buffer("new.cc", "#include \"log.h\"\n#define WIDE\n");
    assert!(has_layer(fitting.clone(), &[]));
    let portable = buffer("new.cc", "#include \"port.h\"\n#include \"log.h\"\n");
    assert!(has_layer(portable.clone(), &[]));
    assert!(!has_layer(portable, &[buffer("port.h", "#if 1\n#define WIDE\n#endif\n")]));
    assert!(!has_layer(buffer("new.cc", "#define WIDE\n#include \"log.h\"\n"), &[]));
    assert!(!has_layer(buffer("new.cc", "#include \"wide.h\"\n#include \"log.h\"\n"), &[]));
    assert!(!has_layer(buffer("new.cc", "#include <stddef.h>\n"), &[]));
    let header = buffer("log.h", "#pragma once\n#include <stddef.h>\n");
    assert!(!has_layer(fitting.clone(), std::slice::from_ref(&header)) && !has_layer(header, &[]));
    fs::write(project.root.join("log.h"), "#pragma once\n#include <stddef.h>\n").unwrap();
    assert!(!has_layer(fitting, &[]));
}

const SMALL: &str = "//- api.h\n#pragma once\nint fetch();\n//- a.cc\n#include \"api.h\"\nint a = fetch();\n\
                     //- b.cc\n#include \"api.h\"\nint fetch() { return 1; }\n//- c.cc\nint c;\n";
const FETCH: [&str; 1] = ["a.cc:1:8 api.h:1:4 b.cc:1:4"];

#[test]
fn a_header_is_stored_once_for_each_configuration() {
    let project = Project::new(&format!(
        "{SMALL}//- list.h\nvoid push(T);\n//- d.cc\n#define T int\n#include \"list.h\"\n\
         //- e.cc\n#define T char\n#include \"list.h\"\n"
    ));
    let mut store = project.store();
    project.index(&mut store, false);
    let variants = |name| store.variants().filter(|variant| variant.path.ends_with(name)).count();
    assert_eq!((variants("api.h"), variants("list.h")), (1, 2));
    assert_eq!(references(&store.reader(), "push"), ["list.h:0:5"; 2]);
}

#[test]
fn bodies_in_a_header_are_read_again_for_each_configuration() {
    let project = Project::new(
        "//- use.h\nvoid first(); void second();\ninline void run() {\n#if ONE\nfirst();\n#else\nsecond();\n#endif\n}\n\
         //- a.cc\n#define ONE 1\n#include \"use.h\"\n//- b.cc\n#define ONE 0\n#include \"use.h\"\n",
    );
    let mut store = project.store();
    project.index(&mut store, false);
    assert_eq!(
        ["first", "second"].map(|name| references(&store.reader(), name)),
        [["use.h:0:5 use.h:3:0"], ["use.h:0:19 use.h:5:0"]]
    );
}

#[test]
fn a_piece_without_a_guard_varies_only_the_header_that_it_differs_in() {
    let project = Project::new(
        "//- piece.h\nvoid NAME();\n//- same.h\n#pragma once\n#define NAME same\n#include \"piece.h\"\n#undef NAME\n\
         //- open.h\n#pragma once\n#include \"piece.h\"\n//- one.h\n#pragma once\n#define NAME one\n\
         //- two.h\n#pragma once\n#define NAME two\n\
         //- a.cc\n#include \"same.h\"\n#include \"one.h\"\n#include \"open.h\"\n\
         //- b.cc\n#include \"same.h\"\n#include \"two.h\"\n#include \"open.h\"\n",
    );
    let mut store = project.store();
    project.index(&mut store, false);
    let variants = |name| store.known_variants().iter().filter(|(path, _)| path.ends_with(name)).count();
    assert_eq!(["same.h", "open.h", "piece.h"].map(variants), [1, 2, 2]);
}

#[test]
fn only_what_changed_is_indexed_again_and_stale_places_are_never_given() {
    let project = Project::new(SMALL);
    project.index(&mut project.store(), false);
    let mut store = project.store();
    assert_eq!(references(&store.reader(), "fetch"), FETCH);
    assert_eq!(project.index(&mut store, false), Indexed::default());

    fs::write(project.root.join("api.h"), "#pragma once\n\nint fetch();\n").unwrap();
    let reader = store.reader();
    assert_eq!(references(&reader, "fetch"), ["a.cc:1:8 b.cc:1:4"]);
    assert!(!reader.is_sound());
    assert_eq!(project.index(&mut store, false).plain, names(&["a", "b"]));
    store.compact();
    assert_eq!(project.segments().len(), 1);
    assert_eq!(store.variants().count(), 4);
    assert_eq!(references(&project.store().reader(), "fetch"), ["a.cc:1:8 api.h:2:4 b.cc:1:4"]);
}

#[test]
fn damage_anywhere_loses_answers_but_makes_none_up_and_is_mended() {
    let project = Project::new(SMALL);
    let mut store = project.store();
    project.index(&mut store, false);
    store.compact();
    let (whole, segment) = (project.contents(&store), project.segments().remove(0));
    let bytes = fs::read(&segment).unwrap();
    for at in (0..bytes.len()).step_by(7) {
        let mut scribbled = bytes.clone();
        scribbled[at] ^= 0x10;
        for damaged in [&scribbled[..], &bytes[..at]] {
            fs::write(&segment, damaged).unwrap();
            let left = project.contents(&project.store());
            assert!(left.is_subset(&whole) && left != whole);
        }
    }

    fs::write(&segment, &bytes).unwrap();
    let mut store = project.store();
    assert_eq!(project.index(&mut store, false), Indexed::default());
    fs::File::options().write(true).open(&segment).unwrap().write_all_at(b"scribble", 20).unwrap();
    assert!(references(&store.reader(), "fetch").is_empty() && !store.reader().is_sound());
    assert_eq!(project.index(&mut store, false).plain, names(&["a", "b", "c"]));
    assert_eq!(project.contents(&store), whole);
}

#[test]
fn the_loss_of_any_one_segment_is_mended() {
    for lost in 0..3 {
        let project = Project::new(SMALL);
        project.index(&mut project.store(), false);
        let mut segments = project.segments();
        segments.sort_by_key(|segment| segment.metadata().unwrap().len());
        // This is also what a kill in mid-write leaves.
        fs::rename(&segments[lost], segments[lost].with_extension("")).unwrap();
        let mut store = project.store();
        assert!(!project.index(&mut store, false).plain.is_empty());
        assert_eq!(references(&store.reader(), "fetch"), FETCH);
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_persistence() {
    let project = Project::new(SMALL);
    fs::write(project.home.path().join("index"), "not a folder").unwrap();
    let mut store = project.store();
    project.index(&mut store, false);
    store.compact();
    assert_eq!(references(&store.reader(), "fetch"), FETCH);
}

#[test]
fn two_servers_share_a_folder() {
    let project = Project::new(SMALL);
    project.index(&mut project.store(), false);
    let (mut first, mut second) = (project.store(), project.store());
    first.compact();
    assert_eq!(references(&second.reader(), "fetch"), FETCH);
    second.compact();
    let mut third = project.store();
    assert_eq!(project.index(&mut third, false), Indexed::default());
    assert_eq!(references(&third.reader(), "fetch"), FETCH);
    third.compact();
    assert_eq!(project.segments().len(), 1);
}

#[test]
fn finds_subtypes_and_what_an_include_would_bring() {
    let project = Project::new(
        "//- shape.h\n#pragma once\n#include <stdio.h>\nstruct Shape { virtual int put(); };\nint put_all();\n\
         //- a.cc\n\u{feff}/* é😀 */ struct Early;\r\n#include \"shape.h\"\r\nstruct Ring : Shape { int put(); };\r\nint put_one();\r\n",
    );
    let mut store = project.store();
    project.index(&mut store, false);
    let reader = store.reader();
    let id = |name| reader.named(name)[0].symbol.id;
    assert_eq!(reader.linked(id("Shape"), |_| true), [id("Ring")]);
    assert_eq!(references(&reader, "Early"), ["a.cc:0:17"]);
    let score = |name: super::Name| {
        (name.name == "puts" || name.name.starts_with("put") && !name.flags.contains(SymbolFlags::SYSTEM))
            .then_some(1.0)
    };
    let found: Vec<_> =
        reader.search("put", Among::Includable, 9, score).into_iter().map(|hit| hit.symbol.name).collect();
    assert_eq!(found, ["put_all", "puts"]);
}

#[test]
fn a_broken_unit_does_not_spoil_a_header_for_the_others() {
    let project = Project::new(
        "//- size.h\n#pragma once\ninline int size(Box box) { return box.width; }\n//- a.cc\n#include \"size.h\"\n\
         //- b.cc\nstruct Box { int width; };\n#include \"size.h\"\n",
    );
    let mut store = project.store();
    project.index(&mut store, false);
    assert_eq!(references(&store.reader(), "width"), ["b.cc:0:17 size.h:1:38"]);
}
