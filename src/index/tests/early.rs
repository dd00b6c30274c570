//! Answers from the few units that can mention a name, against those from all.

use std::collections::BTreeSet;

use cofferd_worker::protocol::input::Digest;
use cofferd_worker::protocol::names::{Roles, Symbol, SymbolFlags};

use super::{Project, place, real_project};
use crate::features::inquiry::{may_go_unnamed, word_of};
use crate::index::runs::{Listed, Run};
use crate::index::store::Store;
use crate::index::{Entry, ProjectSet, Reader, Sought};

/// For each symbol, how many units it took, and the references by which the early answer differs.
type Outcome = Vec<(String, usize, Vec<String>)>;

/// Tries `count` of the project's symbols, each from an empty index. A unit is "indexed" by showing what the
/// finished index has of it.
fn compare(project: &Project, count: usize) -> Outcome {
    let (mut store, mut empty) = (project.store(), Store::open(None));
    project.index(&mut store, true);
    store.compact();
    project.survey(&mut empty, false);
    let finished = store.reader();
    let files: BTreeSet<_> = finished.files().filter(|it| !it.is_system).map(|it| it.path.clone()).collect();
    let declared = files.iter().flat_map(|file| finished.in_file(file));
    let declared = declared.filter(|(_, site)| site.roles.contains(Roles::DECLARATION));
    let shuffled: BTreeSet<_> = declared.map(|(id, _)| (Digest::of(&id), id)).collect();
    let entries = shuffled.into_iter().filter_map(|(_, id)| finished.symbol(id));
    let entries = entries.filter(|entry| !entry.symbol.flags.contains(SymbolFlags::SYSTEM));
    let try_one = |entry: Entry| {
        let word = word_of(&entry.symbol.name);
        let is_unnamed = may_go_unnamed(&entry.symbol, &entry.declarations);
        let unnamed_in =
            entry.declarations.iter().filter(|_| is_unnamed).map(|it| it.range.path.clone()).collect();
        let sought = Sought { names: vec![word], through_macros: true, unnamed_in, ..Sought::default() };
        let (mut taken, mut outstanding) = (Listed::default(), empty.outstanding().clone());
        loop {
            let early = store.reader_with(taken.clone(), outstanding.clone());
            let lacking = early.lacking(&sought).missing;
            if lacking.is_empty() {
                let (early, whole) = (places(&early, &entry.symbol), places(&finished, &entry.symbol));
                return (
                    entry.symbol.name,
                    taken.len(),
                    early.symmetric_difference(&whole).cloned().collect(),
                );
            }
            for name in lacking.iter().map(|unit| unit.name) {
                taken.insert(name, ProjectSet::ALL);
                outstanding.note(&Run::empty(name));
            }
        }
    };
    entries.take(count).map(try_one).collect()
}

fn places(reader: &Reader, symbol: &Symbol) -> BTreeSet<String> {
    reader.references(symbol.id).iter().map(|site| place(&site.range.path, site.range.start)).collect()
}

#[test]
fn an_early_answer_is_the_finished_one_and_takes_few_units() {
    let project = Project::new(
        "//- box.h\n#pragma once\nstruct Box { Box(int); bool operator<(Box); int width; };\nvoid take(Box);\n\
         int hidden();\n#define INNER hidden()\n\
         //- outer.h\n#pragma once\n#include \"box.h\"\n#define OUTER INNER\n\
         //- maybe.h\n#pragma once\ninline int wide(Box box) { return box.width; }\n\
         //- a.cc\n#include \"box.h\"\n#ifdef NEVER\n#include \"maybe.h\"\n#endif\n\
         //- b.cc\n#include \"outer.h\"\nint b = OUTER;\n\
         //- c.cc\n#include \"box.h\"\nvoid c() { take(1); }\n\
         //- d.cc\n#include \"box.h\"\n#include \"maybe.h\"\n\
         //- e.cc\n#include \"box.h\"\nbool e(Box one) { return one < one; }\n\
         //- f.cc\nint alone;\n#define FLAG(name) int has_##name\nFLAG(wings);\n",
    );
    let outcome = compare(&project, usize::MAX);
    assert!(outcome.iter().all(|(_, _, differences)| differences.is_empty()), "{outcome:#?}");
    let units = |name| outcome.iter().find(|(own, ..)| own == name).unwrap().1;
    assert_eq!(["alone", "take", "hidden", "width", "operator<"].map(units), [1, 1, 1, 2, 5]);
}

/// `COFFERD_TEST_PROJECT=FOLDER cargo test --release --lib early_answers_are_whole_in -- --ignored --nocapture`
#[test]
#[ignore = "needs a project with a compilation database"]
fn early_answers_are_whole_in_a_real_project() {
    let mut outcome = real_project(|project| compare(project, 200));
    outcome.sort_by_key(|&(_, units, _)| units);
    println!("The median symbol took {} units", outcome[outcome.len() / 2].1);
    outcome.retain(|(_, _, differences)| !differences.is_empty());
    assert!(outcome.is_empty(), "{outcome:?}");
}
