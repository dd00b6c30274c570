//! Projects on disk, from their files to their commands.

use std::os::unix::fs::PermissionsExt;

use cofferd_worker::text::Language;
use serde_json::json;

use super::*;

struct Project {
    _folder: tempfile::TempDir,
    root: PathBuf,
    projects: Projects,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::with(files, |_, _| {})
    }

    fn with(files: &[(&str, &str)], adjust: impl FnOnce(&mut ProjectOptions, &Path)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let mut options = ProjectOptions { root: Some(root.clone()), ..ProjectOptions::default() };
        adjust(&mut options, &root);
        let project = Self { _folder: folder, root, projects: Projects::new(options) };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// `$` stands for the project's folder.
    fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.replace('$', self.root.to_str().unwrap())).unwrap();
    }

    fn resolve(&self, name: &str) -> Resolution {
        self.projects.resolve(&self.root.join(name))
    }

    fn show(&self, context: &Context) -> String {
        let flags = context.command.flags.iter().filter(|flag| !flag.starts_with("--gcc-install-dir"));
        flags.cloned().collect::<Vec<_>>().join(" ").replace(self.root.to_str().unwrap(), "$")
    }

    fn flags(&self, name: &str) -> String {
        self.show(&self.resolve(name).contexts[0])
    }

    fn origins(&self, name: &str) -> Vec<String> {
        let folder = format!("{}/", self.root.file_name().unwrap().to_str().unwrap());
        self.resolve(name)
            .contexts
            .iter()
            .map(|context| context.origin.to_string().replace(&folder, ""))
            .collect()
    }

    fn mistakes(&self, name: &str) -> Vec<(u32, u32, String)> {
        let mistakes = self.resolve(name).problems.into_iter().flat_map(|problem| match problem {
            Problem::Config { mistakes, .. } => mistakes,
            _ => Vec::new(),
        });
        mistakes.map(|mistake| (mistake.start.line, mistake.start.columns[0], mistake.message)).collect()
    }
}

/// Each command's last word is its file.
fn database(commands: &[&str]) -> String {
    let entry =
        |command: &&str| json!({"directory": "$", "file": command.rsplit(' ').next(), "command": command});
    serde_json::Value::from_iter(commands.iter().map(entry)).to_string()
}

fn flags_of(command: &str) -> String {
    Project::new(&[("compile_commands.json", &database(&[command]))])
        .flags(command.rsplit(' ').next().unwrap())
}

#[test]
fn only_flags_that_change_how_code_is_read_are_kept() {
    for (command, kept) in [
        ("ccache cc -O2 -g -I inc -DA='\"b c\"' -o a.o -c a.c", "-O2 -I$/inc -DA=\"b c\""),
        ("env A=1 distcc gcc -std=c11 -fconserve-stack -fno-builtin -Wl,-x -lm a.c", "-std=c11 -fno-builtin"),
        ("cc -MD -MF a.d -MJ a.json -Wp,-MD,b.d,-DA -save-temps --config=a.cfg -H -M a.c", "-DA"),
        ("cc -Xclang -load -Xclang a.so -fplugin=a.so -mllvm -mx -fmodules -Xclang -verify a.c", ""),
        ("cc -module-dependency-dir out -Xpreprocessor -MF -Xpreprocessor a.d -ftime-trace a.c", ""),
        ("cc -meabi -include -MD -isystem @more -fopenmp-targets=x a.c", ""),
        ("c++ -Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h a.cc", "-include p.h"),
        (
            "c++ -fmodules-ts -fmodule-mapper=a.map -fmodule-file=m=m.pcm @a.modmap -fno-rtti a.cc",
            "-fno-rtti",
        ),
        (
            "cc -Xclang -fnative-half-type -arch arm64 -arch x86_64 -std=c++20 a.c",
            "-Xclang -fnative-half-type",
        ),
        (
            "arm-none-eabi-gcc -mcpu=cortex-m4 --specs=nano.specs a.c",
            "--target=arm-none-eabi -mcpu=cortex-m4",
        ),
        ("avr-gcc -target bpf a.c", "--target=bpf"),
    ] {
        assert_eq!(flags_of(command), kept, "{command}");
    }
}

#[test]
fn cl_commands_are_translated() {
    assert_eq!(
        flags_of(
            "clang-cl.exe /nologo /DA#1 -Iinc /FIp.h /std:c++20 /EHsc /W3 /showIncludes /Foa.obj /c -- a.cc"
        ),
        "--target=x86_64-pc-windows-msvc -std=c++20 -fno-exceptions -D_MT -DA=1 -I$/inc -include p.h -fexceptions \
         -fcxx-exceptions -Wall"
    );
}

#[test]
fn the_language_follows_the_flags_then_the_compiler_then_the_name() {
    let commands = ["cc a.c", "g++ b.c", "cc -x c++ c.c", "cc d.C", "cl /TP e.c", "cc f.S"];
    let project = Project::new(&[("compile_commands.json", &database(&commands))]);
    let languages: Vec<_> = project.projects.units().units.iter().map(|unit| unit.command.language).collect();
    assert_eq!(languages, [Language::C, Language::Cxx, Language::Cxx, Language::Cxx, Language::Cxx]);
}

#[test]
fn response_files_are_expanded_and_watched() {
    let project = Project::new(&[
        ("compile_commands.json", &database(&["cc @a.rsp @missing.rsp @loop.rsp a.c"])),
        ("a.rsp", "\u{feff}-DA\r\n@b.rsp -MD\r\n"),
        ("b.rsp", "\"-Imy inc\""),
        ("loop.rsp", "@loop.rsp @loop.rsp"),
    ]);
    assert_eq!(project.flags("a.c"), "-DA -I$/my inc");
    assert!(project.resolve("a.c").watched.contains(&project.root.join("missing.rsp")));
}

#[test]
fn units_built_alike_share_one_command() {
    let commands =
        ["cc -DA -MT a.o -MF a.d -o a.o -frandom-seed=a -c a.c", "cc -DA -MT b.o -MF b.d -o b.o -c b.c"];
    let project = Project::new(&[
        ("compile_commands.json", &database(&commands)),
        (".clangd", "If: {PathMatch: c.c}\nIndex: {Background: Skip}"),
    ]);
    let units = project.projects.units().units;
    assert!(std::sync::Arc::ptr_eq(&units[0].command, &units[1].command));
    project.write(".clangd", "If: {PathMatch: b.c}\nIndex: {Background: Skip}");
    assert_eq!(
        Vec::from_iter(project.projects.units().units.iter().map(|unit| unit.is_indexed)),
        [true, false]
    );
}

#[test]
fn a_database_reads_the_same_however_it_was_saved() {
    let untidy = "\u{feff}[\r\n\t// ours\r\n\t{\"directory\": \"..\", \"file\": \"./x/../a.c\", \"extra\": [1],\r\n\
                  \t\"arguments\": [\"cc -Iinc a.c\",],},\r\n]\r\n";
    assert_eq!(Project::new(&[("build/compile_commands.json", untidy)]).flags("a.c"), "-I$/inc");

    let project = Project::new(&[("compile_flags.txt", "\u{feff}-DA=b c \r\n\r\n# note\r\n\t-I inc\r\n")]);
    assert_eq!(project.flags("sub/a.c"), "-DA=b c -I$/inc");
    let utf16: Vec<_> = "\u{feff}-DB\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(project.root.join("compile_flags.txt"), utf16).unwrap();
    assert_eq!(project.flags("sub/a.c"), "-DB");
}

#[test]
fn added_flags_are_read_as_typed_and_tabs_are_named_as_a_cause() {
    let project = Project::new(&[(".clangd", "CompileFlags:\n\tAdd: [-I inc, -DA -Wall]\n")]);
    assert_eq!(project.flags("a.c"), "-I$/inc -DA -Wall");
    project.write(".clangd", "CompileFlags:\n\tAdd: -DA\n  Remove: -DB\n");
    assert!(project.mistakes("a.c")[0].2.ends_with("not tabs"));
}

#[test]
fn a_broken_database_is_reported_and_the_last_good_one_stays() {
    let project = Project::new(&[("compile_commands.json", &database(&["cc -DA a.c"]))]);
    assert_eq!(project.flags("a.c"), "-DA");
    project.write("compile_commands.json", "[\n{\"file\": \"a");
    assert_eq!(project.flags("a.c"), "-DA");
    let problems = project.resolve("a.c").problems;
    let [Problem::Warning(message)] = &problems[..] else { panic!("{problems:?}") };
    assert!(message.contains("compile_commands.json") && message.contains("line 2 column 11"), "{message}");
    project.write("compile_commands.json", &database(&["cc -DB a.c"]));
    assert_eq!((project.flags("a.c"), project.resolve("a.c").problems), ("-DB".into(), Vec::new()));
}

#[test]
fn databases_are_found_in_build_folders() {
    for folder in ["build", "build-debug", "cmake-build-release", "out/build/x64", "_build", "build/debug"] {
        let project =
            Project::new(&[(&format!("{folder}/compile_commands.json"), &database(&["cc -DA src/a.c"]))]);
        assert_eq!(
            (project.flags("src/a.c"), project.projects.units().units.len()),
            ("-DA".into(), 1),
            "{folder}"
        );
    }
    let project = Project::new(&[
        ("compile_commands.json", &database(&["cc -DTOP a.c"])),
        ("build-tests/compile_commands.json", &database(&["cc -DTESTS a.c", "cc -DTESTS t.c"])),
    ]);
    assert_eq!([project.flags("a.c"), project.flags("t.c")], ["-DTOP", "-DTESTS"]);
}

#[test]
fn a_fixed_folder_is_the_only_place_searched() {
    let files = [("compile_flags.txt", "-DNEAR"), ("a/compile_flags.txt", "-DA"), ("b/x", "")];
    let project = Project::new(&files);
    for (setting, flags) in [("a", "-DA"), ("b", ""), ("None", ""), ("Ancestors", "-DNEAR")] {
        project.write(".clangd", &format!("CompileFlags:\n  CompilationDatabase: {setting}"));
        assert_eq!(project.flags("m.c"), flags, "{setting}");
    }
    let project = Project::with(&files, |options, root| options.compile_commands_dir = Some(root.join("a")));
    project.write(".clangd", "CompileFlags: {CompilationDatabase: None}");
    assert_eq!(project.flags("m.c"), "-DA");
}

#[test]
fn the_clients_command_wins_and_serves_headers() {
    let project = Project::new(&[
        ("compile_commands.json", &database(&["cc -DDISK a.c"])),
        ("a.c", "#include \"a.h\""),
        ("a.h", ""),
    ]);
    let set = |arguments: &[&str]| {
        let arguments = arguments.iter().map(|&word| word.into()).collect();
        project.projects.set_commands(vec![ClientCommand {
            file: "a.c".into(),
            directory: project.root.clone(),
            arguments,
        }]);
    };
    set(&["cc", "-DEDITOR", "a.c"]);
    assert_eq!([project.flags("a.c"), project.flags("a.h")], ["-DEDITOR", "-DEDITOR"]);
    set(&[]);
    assert_eq!(project.flags("a.c"), "-DDISK");
}

#[test]
fn each_distinct_entry_is_a_context() {
    let project = Project::new(&[(
        "compile_commands.json",
        &database(&["cc -DA -o 1.o a.c", "cc -DA -g a.c", "cc -DB a.c"]),
    )]);
    assert_eq!(project.origins("a.c"), ["with its database entry 1 (1.o)", "with its database entry 3"]);
}

#[test]
fn a_file_without_an_entry_takes_after_its_includer() {
    let project = Project::new(&[
        ("compile_commands.json", &database(&["cc -DNAMESAKE codec.c", "c++ -std=c++20 -Iinc user.cc"])),
        ("codec.c", ""),
        ("user.cc", "int x;\n#include <codec.h>\n#include \"table.def\"\n#include \"part.cc\"\n"),
        ("inc/codec.h", ""),
        ("table.def", ""),
        ("part.cc", ""),
    ]);
    let (alone, inside) = ("on its own, with the flags of user.cc", "as a part of user.cc");
    assert_eq!(project.origins("inc/codec.h"), [alone, inside]);
    assert_eq!(project.origins("table.def"), [inside, alone]);
    assert_eq!(project.origins("part.cc"), [inside, alone]);
    let header = project.resolve("inc/codec.h");
    assert_eq!(project.show(&header.contexts[0]), "-std=c++20 -I$/inc");
    assert_eq!(
        (header.contexts[0].command.language, header.contexts[0].command.is_header),
        (Language::Cxx, true)
    );
    assert_eq!(header.contexts[1].includer.as_ref().unwrap().include_offset, 7);
    assert_eq!(header.problems, []);
}

#[test]
fn a_header_is_not_forced_before_itself() {
    let project = Project::new(&[
        ("compile_commands.json", &database(&["c++ -include first.h -include pch.hxx a.cc"])),
        ("a.cc", ""),
        ("first.h", ""),
        ("pch.hxx", "#include <vector>\n#include \"common.h\"\n"),
        ("common.h", ""),
    ]);
    assert_eq!(project.origins("common.h"), ["on its own, with the flags of a.cc", "as a part of pch.hxx"]);
    assert_eq!([project.flags("common.h"), project.flags("first.h")], ["-include $/first.h", ""]);
}

#[test]
fn a_header_that_only_its_precompiled_form_would_find_is_read_from_its_source() {
    let commands = [
        "c++ -x c++-header -o a.p/all.h.gch pch/all.h",
        "c++ -Ia.p -include all.h a.cc",
        "clang++ -x c++-header -o b.p/all.h.pch other/all.h",
        "clang++ -include-pch b.p/all.h.pch b.cc",
    ];
    let project = Project::new(&[("compile_commands.json", &database(&commands))]);
    assert_eq!(project.flags("a.cc"), "-I$/a.p -include $/pch/all.h");
    assert_eq!(project.flags("b.cc"), "-include $/other/all.h");
}

#[test]
fn a_header_outside_the_workspace_gets_its_flags_and_their_edits() {
    let files = [
        ("app/compile_commands.json", &*database(&["cc -DA -isystem lib app/a.c"])),
        ("app/.clangd", "CompileFlags: {Add: -DEDIT}"),
        ("app/a.c", "#include <lib.h>"),
        ("lib/lib.h", ""),
    ];
    let project = Project::with(&files, |options, root| options.root = Some(root.join("app")));
    assert_eq!(project.flags("lib/lib.h"), "-DA -isystem $/lib -DEDIT");
    assert_eq!(project.flags("lib/other.c"), "");
}

#[test]
fn a_guess_comes_with_advice() {
    let project = Project::new(&[(
        "compile_commands.json",
        &database(&["cc -std=c11 -DC a.c", "c++ -std=c++20 b.cc"]),
    )]);
    assert_eq!([project.flags("new.c"), project.flags("a.cc")], ["-std=c11 -DC", "-std=c++20"]);
    assert!(
        matches!(&project.resolve("new.c").problems[..], [Problem::Advice { message, .. }] if message.contains("a.c"))
    );
    assert!(matches!(&Project::new(&[]).resolve("a.c").problems[..], [Problem::Advice { .. }]));

    let chosen = Project::with(&[], |options, _| options.fallback_flags = vec!["-DF".into()]);
    assert_eq!((chosen.flags("a.c"), chosen.resolve("a.c").problems), ("-DF".into(), Vec::new()));
}

#[test]
fn without_a_database_a_header_takes_the_language_around_it() {
    let language = |files: &[(&str, &str)]| Project::new(files).resolve("a.h").contexts[0].command.language;
    assert_eq!(language(&[("a.h", "")]), Language::Cxx);
    assert_eq!(language(&[("a.h", ""), ("b.cc", ""), ("src/a.c", "#include \"../a.h\"")]), Language::C);
    assert_eq!(language(&[("a.h", ""), ("compile_flags.txt", "-std=c99")]), Language::C);
}

#[test]
fn only_an_allowed_compiler_is_asked_for_its_builtins() {
    let script = "#!/bin/sh\ntouch $/ran\necho '#define __VENDOR__ 2'; echo '#define __GNUC__ 99'\n\
                  printf 'Target: avr\\n#include <...> search starts here:\\n $/sdk/include\\nEnd of search list.\\n' >&2\n";
    for (glob, is_allowed) in [("sdk/**/vendor-*", true), ("sdk/*", false), ("other/**", false)] {
        let files = [
            ("compile_commands.json", &*database(&["other/../sdk/bin/vendor-cc -DA a.c"])),
            ("sdk/bin/vendor-cc", script),
        ];
        let project = Project::with(&files, |options, root| {
            options.query_driver = vec![format!("{}/{glob}", root.display())]
        });
        std::fs::set_permissions(project.root.join("sdk/bin/vendor-cc"), PermissionsExt::from_mode(0o755))
            .unwrap();
        let queried = "-U__VENDOR__ -D__VENDOR__=2 --target=avr -DA -isystem $/sdk/include";
        assert_eq!(project.flags("a.c"), if is_allowed { queried } else { "-DA" });
        assert_eq!(project.root.join("ran").exists(), is_allowed);
    }
}

#[test]
fn configuration_applies_from_the_outside_in() {
    let project = Project::with(
        &[
            (
                "compile_commands.json",
                &database(&["cc -I a --include-directory=b -Wall -mcpu=x -Xclang -fblocks -DK sub/a.c"]),
            ),
            (
                ".clangd",
                "CompileFlags:\n  Add: [-DOUTER, -DGONE, -Wextra]\n  Remove: [-I, -W*, -mcpu, -fblocks]\nHover: {ShowAKA: No}",
            ),
            (
                "sub/.clangd",
                "CompileFlags: {Remove: -DGONE}\n---\nIf: {PathMatch: '.*\\.h'}\nCompileFlags: {Add: -DHEADER}",
            ),
            (
                "user.yaml",
                "If: {PathMatch: $/sub/.*, PathExclude: .*\\.h}\nCompileFlags: {Compiler: avr-gcc}\nHover: {ShowAKA: Yes}",
            ),
        ],
        |options, root| options.user_config = Some(root.join("user.yaml")),
    );
    assert_eq!(project.flags("sub/a.c"), "--target=avr -DK -DOUTER -Wextra");
    assert_eq!(project.flags("sub/a.h"), "-DK -DOUTER -Wextra -DHEADER");
    assert_eq!(["sub/a.c", "b.c"].map(|name| project.resolve(name).config.hover.show_aka), [true, false]);
    assert_eq!(project.mistakes("sub/a.c"), []);
}

#[test]
fn configuration_reads_the_same_however_it_was_saved() {
    for text in [
        "CompileFlags:\n\u{a0} Add:\n    - -DA=\n    - -Wall\n",
        "\u{feff}CompileFlags:\r\n\tAdd:\t[-DA=, -Wall,]\r\n",
        "CompileFlags:\n  Add: [\n  -DA=, # it's [first\n-Wall\n]\n",
        "---\n  CompileFlags:\n    Add:\n      [\n    '-DA=',\n    \"-Wall\",\n    ]\n...\n",
        "If:\n  PathMatch: a[.c]*\nCompileFlags:\n  Add: -DA=\n--- # next\nCompileFlags: {\nAdd: -Wall\n}",
    ] {
        let project = Project::new(&[(".clangd", text)]);
        assert_eq!(
            (project.flags("a.c"), project.mistakes("a.c")),
            ("-DA= -Wall".into(), Vec::new()),
            "{text}"
        );
    }
}

#[test]
fn mistakes_are_placed_and_the_rest_applies() {
    let text = "CompileFlags:\n  Ad: -DX\n  Add: -DA\n  Add: -DX\nDiagnostics:\n  UnusedIncludes: Maybe\n  ClangTidy: false\n  \
                Suppress: [err_no_member, -Wswitch]\n---\nCompileFlags: {Add: \"-DX}\n---\nIf: {Os: x}\nCompileFlags: {Add: -DX}\n\
                ---\nCompileFlags: {Add: -DB}";
    let project = Project::new(&[(".clangd", text)]);
    assert_eq!(project.flags("a.c"), "-DA -DB");
    let mut places: Vec<_> =
        project.mistakes("a.c").into_iter().map(|(line, column, _)| (line, column)).collect();
    places.sort();
    assert_eq!(places, [(1, 2), (3, 2), (5, 18), (6, 13), (9, 20), (11, 5)]);
    let diagnostics = &project.resolve("a.c").config.diagnostics;
    assert_eq!(
        [Some("no_member"), Some("-Wswitch"), Some("x"), None].map(|code| diagnostics.suppresses(code)),
        [true, true, false, false]
    );

    project.write(".clangd", &"- ".repeat(100_000));
    assert!(project.mistakes("a.c")[0].2.contains("levels deep"));
}

#[test]
fn the_first_file_of_a_large_database_needs_only_its_own_entries() {
    let padding = "-DPADDING ".repeat(1000);
    let mut commands: Vec<_> = (0..200).map(|unit| format!("cc {padding}{unit}.c")).collect();
    commands.extend(["cc -DONE a.c", "cc -DOTHER sub/a.c", "cc -DTWO a.c", "cc -DB b.c"].map(String::from));
    let text = database(&commands.iter().map(String::as_str).collect::<Vec<_>>());
    let is_loaded = |it: &Project| it.projects.databases.has_value(&it.root.join("compile_commands.json"));

    let project = Project::new(&[("compile_commands.json", &text)]);
    let first = project.resolve("a.c");
    assert!(!is_loaded(&project) && first.contexts.len() == 2);
    assert_eq!(project.flags("b.c"), "-DB");
    assert!(is_loaded(&project));
    assert_eq!(project.resolve("a.c"), first);

    for (name, text) in [("unlisted.c", text.clone()), ("a.c", format!("// A comment.\n{text}"))] {
        let project = Project::new(&[("compile_commands.json", &text)]);
        assert!(project.resolve(name).database.is_some() && is_loaded(&project), "{name}");
    }
}
