//! Units whose commands differ.

use super::{Indexed, Project, names, references};

/// Its comment makes it look worth a layer.
fn shared_header(code: &str) -> String {
    format!("//- log.h\n#pragma once\n{code}\n/*{}*/\n", " ".repeat(900_000))
}

fn units(names: &[&str], before: &str) -> String {
    let unit = |name| format!("//- {name}.cc\n{before}\n#include \"log.h\"\nvoid {name}() {{ note(1); }}\n");
    names.iter().map(unit).collect()
}

fn variants_of(project: &Project, file: &str) -> usize {
    project.store().variants().filter(|variant| variant.path.ends_with(file)).count()
}

#[test]
fn units_with_macros_of_their_own_share_a_layer_and_its_index() {
    let header = shared_header(
        "void note(int); void say(const char*);\n#ifndef PREFIX\n#define PREFIX(text) text\n#endif\n\
         #define SAY(text) say(PREFIX(text))\n#define REGISTER int UNIT_ID\n\
         inline void greet() { SAY(MODULE); }",
    );
    let source = [
        header,
        units(&["a", "b", "c"], ""),
        units(&["d", "e"], "#define PREFIX(text) MODULE \": \" text"),
        "//- f.cc\n#include \"log.h\"\nREGISTER;\n#ifdef ONLY_a\nint leaked;\n#endif\n".into(),
    ];
    let project = Project::with_flags(&source.concat(), |unit| {
        format!("-DMODULE=\"{unit}\" -DUNIT_ID=id_{unit} -DONLY_{unit}")
    });
    let layered = names(&["a", "b", "c", "d", "e", "f"]);
    assert_eq!(project.assert_layers_change_nothing(), Indexed { layered, plain: names(&[]) });
    assert_eq!(variants_of(&project, "log.h"), 1);
    assert_eq!(references(&project.store().reader(), "id_f"), ["f.cc:1:0"]);
}

#[test]
fn a_layer_serves_no_command_whose_macros_it_depends_on() {
    let header = shared_header(
        "#ifdef WIDE\nvoid note(long);\n#else\nvoid note(int);\n#endif\n\
         #define INNER NAME\n#define OUTER INNER\nextern int OUTER;\n#include CONFIG",
    );
    let (narrow, wide) = (["a", "b", "c"], ["w", "x", "y"]);
    let all = [&narrow[..], &wide, &["named", "other"]].concat();
    let source = header + &units(&all, "") + "//- one.h\nextern int one;\n//- two.h\nextern int two;\n";
    let project = Project::with_flags(&source, |unit| match unit {
        "named" => "-DCONFIG=\"one.h\" -DNAME=mine".into(),
        "other" => "-DCONFIG=\"two.h\"".into(),
        _ if wide.contains(&unit) => "-DCONFIG=\"one.h\" -DWIDE".into(),
        _ => "-DCONFIG=\"one.h\"".into(),
    });
    let Indexed { layered, plain } = project.assert_layers_change_nothing();
    assert_eq!((layered, plain), (names(&[narrow, wide].concat()), names(&["named", "other"])));
}

#[test]
fn include_folders_may_differ_unless_they_change_what_a_layer_finds() {
    let source = shared_header("#include <stddef.h>\nvoid note(int);")
        + &units(&["a", "b", "c", "d"], "")
        + "//- a/own.h\n\n//- b/own.h\n\n//- d/stddef.h\nint shadowed;\n";
    let indexed = Project::with_flags(&source, |unit| format!("-I{unit}")).assert_layers_change_nothing();
    assert_eq!(indexed, Indexed { layered: names(&["a", "b", "c"]), plain: names(&["d"]) });
}

#[test]
fn forced_includes_and_unity_builds_have_layers() {
    let all = ["a", "b", "c"];
    let header = shared_header("void note(int);");
    let forced = all.map(|name| format!("//- {name}.cc\nvoid {name}() {{ note(1); }}\n")).concat();
    let project = Project::with_flags(&format!("{header}{forced}//- all.h\n#include \"log.h\"\n"), |unit| {
        format!("-include all.h -DUNIT={unit}")
    });
    assert_eq!(project.assert_layers_change_nothing().layered, names(&all));

    let part = |name: String| format!("//- {name}.cpp\n#include \"log.h\"\nvoid {name}() {{ note(1); }}\n");
    let unity = |name| {
        let parts = [1, 2].map(|number| part(format!("{name}{number}"))).concat();
        format!("//- {name}.cc\n#include \"{name}1.cpp\"\n#include \"{name}2.cpp\"\n{parts}")
    };
    let project =
        Project::with_flags(&(header + &all.map(unity).concat()), |unit| format!("-D{unit}_EXPORTS"));
    assert_eq!(project.assert_layers_change_nothing().layered, names(&all));
    assert_eq!(variants_of(&project, "a2.cpp"), 1);
}

#[test]
fn variants_that_come_to_the_same_are_stored_once() {
    let project = Project::with_flags(
        "//- size.h\n#pragma once\nenum { size = SIZE };\n//- all.h\n#pragma once\n#include \"size.h\"\nvoid run();\n\
         //- a.cc\n#include \"all.h\"\n//- b.cc\n#include \"all.h\"\n",
        |unit| format!("-DSIZE={}", unit.as_bytes()[0]),
    );
    project.index(&mut project.store(), false);
    assert_eq!(["all.h", "size.h"].map(|file| variants_of(&project, file)), [1, 1]);
    let mut store = project.store();
    assert_eq!(store.known_variants().iter().filter(|(path, _)| path.ends_with("all.h")).count(), 2);
    assert_eq!(project.index(&mut store, false), Indexed::default());
}

#[test]
fn a_start_with_other_flags_costs_the_index_nothing() {
    let project = Project::new("//- a.cc\n#ifdef OTHER\nint other;\n#else\nint usual;\n#endif\n");
    let start = |flags: &str| {
        project.describe(&["a.cc"], |_| flags.into());
        let mut store = project.store();
        let indexed = project.index(&mut store, false).plain.len();
        store.compact();
        (indexed, ["usual", "other"].map(|name| references(&store.reader(), name).len()))
    };
    assert_eq!([start(""), start("-DOTHER"), start("")], [(1, [1, 0]), (1, [0, 1]), (0, [1, 0])]);
}
