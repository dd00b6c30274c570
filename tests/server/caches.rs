//! Preambles on disk: shared, reused after a restart, and never stale or misread.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use serde_json::json;

use crate::support::client::{Client, capabilities, describe};
use crate::support::project::{Project, SERVER};

const LIMIT: &str = "//- main.c\n#include \"limit.h\"\nint cap = LIMIT;\n//- limit.h\n#define LIMIT 11\n";

fn cached(project: &Project, extension: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(project.cache().join("precompiled")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

/// Runs a server just to hover over `cap`.
fn cap(project: &Project) -> String {
    let mut client = project.start();
    client.open("main.c");
    assert_eq!(client.problems("main.c"), [""; 0]);
    client.hover("main.c", "cap")
}

#[test]
fn a_preamble_is_private_shared_and_reused() {
    let project = Project::new(&format!("{LIMIT}//- twin.c\n#include \"limit.h\"\nint twin = LIMIT;\n"));
    assert!(cap(&project).contains("11"));
    let identities =
        || cached(&project, "pch").iter().map(|image| image.metadata().unwrap().ino()).collect::<Vec<_>>();
    let built = identities();
    assert_eq!(built.len(), 1);
    assert_eq!(project.cache().metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let mut client = project.start();
    client.open("twin.c");
    assert!(client.hover("twin.c", "twin").contains("11"));
    assert_eq!(identities(), built);
}

#[test]
fn equal_text_in_another_folder_has_its_own_headers() {
    let main = "#include \"config.h\"\nint port = PORT;\n";
    let project = Project::new(&format!(
        "//- a/m.c\n{main}//- b/m.c\n{main}//- a/config.h\n#define PORT 11\n//- b/config.h\n#define PORT 22\n"
    ));
    let mut client = project.start();
    for (file, port) in [("a/m.c", "11"), ("b/m.c", "22")] {
        client.open(file);
        assert!(client.hover(file, "port").contains(port));
    }
}

#[test]
fn a_header_edited_while_stopped_is_read_afresh_even_with_its_size_and_time_kept() {
    let project = Project::new(LIMIT);
    assert!(cap(&project).contains("11"));
    let time = project.path("limit.h").metadata().unwrap().modified().unwrap();
    project.write("limit.h", "#define LIMIT 77\n");
    File::open(project.path("limit.h")).unwrap().set_modified(time).unwrap();
    assert!(cap(&project).contains("77"));
}

#[test]
fn a_new_header_earlier_on_the_path_shadows_the_old() {
    let project = Project::new(
        "//- main.c\n#include <sub/limit.h>\nint cap = LIMIT;\n//- late/sub/limit.h\n#define LIMIT 11\n",
    );
    project.describe(&["main.c"], &["-Iearly", "-Ilate"]);
    assert!(cap(&project).contains("11"));
    project.write("early/sub/limit.h", "#define LIMIT 22\n");
    assert!(cap(&project).contains("22"));
}

#[test]
fn a_header_that_was_only_asked_about_is_noticed() {
    let project = Project::new(LIMIT);
    project.write(
        "limit.h",
        "#if __has_include(\"big.h\")\n#define LIMIT 99\n#else\n#define LIMIT 11\n#endif\n",
    );
    assert!(cap(&project).contains("11"));
    project.write("big.h", "");
    assert!(cap(&project).contains("99"));
}

#[test]
fn a_link_that_is_pointed_elsewhere_is_followed() {
    let project = Project::new(
        "//- main.c\n#include <limit.h>\nint cap = LIMIT;\n//- a/limit.h\n#define LIMIT 11\n//- b/limit.h\n#define LIMIT 222\n",
    );
    project.describe(&["main.c"], &["-Icurrent"]);
    for (folder, limit) in [("a", "11"), ("b", "222")] {
        _ = fs::remove_file(project.path("current"));
        std::os::unix::fs::symlink(folder, project.path("current")).unwrap();
        assert!(cap(&project).contains(limit));
    }
}

#[test]
fn a_forced_include_that_appears_is_read() {
    let project = Project::new("//- main.c\nint cap = LIMIT;\n");
    project.describe(&["main.c"], &["-include", "config.h"]);
    let mut client = project.start();
    client.open("main.c");
    assert_ne!(client.problems("main.c"), [""; 0]);
    project.write("config.h", "#define LIMIT 11\n");
    assert_eq!(client.problems("main.c"), [""; 0]);
}

#[test]
fn damaged_cache_files_are_rebuilt() {
    let project = Project::new(LIMIT);
    let truncate: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() / 2);
    let scribble: fn(&mut Vec<u8>) =
        |bytes| bytes.iter_mut().skip(64).step_by(7).for_each(|byte| *byte ^= 0x55);
    for (extension, damage) in
        [("pch", truncate), ("pch", scribble), ("record", truncate), ("record", scribble)]
    {
        assert!(cap(&project).contains("11"));
        for path in cached(&project, extension) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
    }
    assert!(cap(&project).contains("11"));
}

#[test]
fn a_cache_removed_under_a_running_server_is_made_again() {
    let project = Project::new(LIMIT);
    let mut client = project.start();
    client.open("main.c");
    client.sync();
    fs::remove_dir_all(project.cache()).unwrap();
    client.replace("main.c", "LIMIT;", "LIMIT + 1;");
    assert_eq!(client.problems("main.c"), [""; 0]);
    assert!(client.hover("main.c", "cap").contains("12"));
}

#[test]
fn with_nowhere_to_write_the_answers_are_the_same() {
    let project = Project::new(LIMIT);
    let nowhere = project.path("main.c");
    let mut command = project.command(SERVER);
    command.env("XDG_CACHE_HOME", &nowhere).env("TMPDIR", &nowhere).arg("--clang-tidy=0");
    let mut client = Client::spawn(&mut command, &project.root).initialized(capabilities(), json!({}));
    client.told("no folder to write to");
    client.open("main.c");
    assert!(client.hover("main.c", "cap").contains("11"));
}

#[test]
fn changes_on_disk_reach_open_files_unasked() {
    let project = Project::new(
        "//- main.c\n#include \"early.h\"\nint a = EARLY;\n#include \"late.h\"\nint b = LATE;\n",
    );
    project.describe(&["main.c"], &["-Igen/deep"]);
    let mut client = project.start();
    client.open("main.c");
    let expect = |client: &mut Client, text: &str| {
        client.diagnostics_when("main.c", |found| {
            found.first().map_or(text.is_empty(), |first| !text.is_empty() && describe(first).contains(text))
        });
    };
    expect(&mut client, "'early.h' file not found");
    project.write("gen/deep/early.h", "#define EARLY 1\n");
    expect(&mut client, "'late.h' file not found");
    project.write("late.h", "#define LATE 2\n");
    expect(&mut client, "");
    project.write("late.h", "#define LATE nonsense\n");
    expect(&mut client, "nonsense");
    fs::remove_dir_all(project.path("gen")).unwrap();
    expect(&mut client, "'early.h' file not found");
}

#[test]
fn a_touched_pragma_once_header_is_not_read_twice() {
    let project = Project::new(
        "//- main.c\n#include \"once.h\"\nstruct once cap;\n#include \"once.h\"\n//- once.h\n#pragma once\nstruct once { int a; };\n",
    );
    cap(&project);
    File::open(project.path("once.h")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(cap(&project).contains("once"));
}

#[test]
fn conditionals_open_around_the_includes_keep_their_meaning() {
    let project = Project::new(LIMIT);
    for text in [
        "#ifndef LIMIT\n#include \"limit.h\"\nint cap = LIMIT;\n#else\n#error other\n#endif\n",
        "#ifdef LIMIT\n#include \"none.h\"\n#error other\n#else\n#include \"limit.h\"\nint cap = LIMIT;\n#endif\n",
        "#if 0\n#elif !defined(LIMIT)\n#include \"limit.h\"\nint cap = LIMIT;\n#else\n#error other\n#endif\n",
        "#if 1\n#include \"limit.h\"\n#elif 1\n#include \"none.h\"\nerror\n#else\nerror\n#endif\nint cap = LIMIT;\n",
        "#if 0\n#elif 0\n#include \"none.h\"\nerror\n#else\n#include \"limit.h\"\n#endif\nint cap = LIMIT;\n",
        "#if 0\n#elif 1\n#include \"limit.h\"\n#elif 1\n#include \"none.h\"\nerror\n#else\nerror\n#endif\nint cap = LIMIT;\n",
        "#pragma GCC diagnostic push\n#include \"limit.h\"\n#pragma GCC diagnostic pop\nint cap = LIMIT;\n",
        "\u{feff}#pragma clang diagnostic ignored \"-Wunused\"\r\n#include \"limit.h\"\r\nstatic int cap = LIMIT;\r\n",
    ] {
        project.write("main.c", text);
        assert!(cap(&project).contains("11"), "{text}");
    }
}
