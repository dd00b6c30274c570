use super::*;
use crate::fixture::{self, Fixture};
use crate::protocol::diagnostic::{Diagnostic, Severity};
use crate::syntax::lexer::word_at;
use crate::text::edits;

/// The findings, and the checks that were left out.
fn run(
    fixture: &Fixture,
    adjust: impl FnOnce(&mut TidyJob),
) -> Result<(Vec<Diagnostic>, Vec<String>), JobError> {
    let (input, scratch) = (fixture.input.clone(), fixture.folder.path().join("scratch"));
    let mut job = TidyJob { spelling: input.path.clone(), input, scratch, checks: vec![], options: vec![] };
    adjust(&mut job);
    match fixture::run(|context| tidy(&job, context)).0? {
        TidyReport::Findings { found, left_out } => Ok((found, left_out)),
        TidyReport::NotInstalled(advice) => panic!("{advice}"),
    }
}

fn findings(fixture: &Fixture, adjust: impl FnOnce(&mut TidyJob)) -> Result<Vec<Diagnostic>, JobError> {
    run(fixture, adjust).map(|(found, _)| found)
}

fn codes(findings: &[Diagnostic]) -> Vec<&str> {
    findings.iter().filter_map(|finding| finding.code.as_deref()).collect()
}

#[test]
fn default_checks_run_on_the_unsaved_text_and_heed_nolint() {
    let text =
        "double é(int a) { return a / 2 * 1.0; }\r\ndouble g(int a) { return a / 2 * 1.0; } // NOLINT\r\n";
    let found = findings(&Fixture::new("int saved;"), |job| job.input.text = text.into()).unwrap();
    assert_eq!(codes(&found), ["bugprone-integer-division"]);
    assert_eq!(found[0].span.of(text), "a");
}

#[test]
fn the_project_chooses_checks_and_the_job_overrides_it() {
    let fixture = Fixture::new(
        "//- a.cpp\nint *Bad = 0;\ntypedef int number;\n//- .clang-tidy\nChecks: 'modernize-use-nullptr,\n\
         modernize-use-using'\nWarningsAsErrors: 'modernize-*'\n",
    );
    let found = findings(&fixture, |job| {
        job.checks = vec!["readability-identifier-naming".into(), "-modernize-use-using".into()];
        job.options = vec![("readability-identifier-naming.VariableCase".into(), "lower_case".into())];
    });
    let found = found.unwrap();
    assert_eq!(codes(&found), ["readability-identifier-naming", "modernize-use-nullptr"]);
    assert_eq!([found[0].severity, found[1].severity], [Severity::Warning, Severity::Error]);
    assert!(edits::apply(&fixture.main().text, &found[1].fixes[0].edits).0.contains("Bad = nullptr;"));
    assert_eq!(findings(&fixture, |job| job.checks = vec!["-*".into()]).unwrap(), []);
}

#[test]
fn the_project_cannot_add_compiler_flags() {
    let fixture = Fixture::new("int *a = 0;");
    let [early, late] = ["early.d", "late.d"].map(|name| fixture.folder.path().join(name));
    let settings = json!({
        "Checks": "modernize-use-nullptr",
        "InheritParentConfig": true,
        "ExtraArgsBefore": ["-Xclang", "-header-include-file", "-Xclang", early],
        "ExtraArgs": ["-MD", "-MF", late],
    });
    fs::write(fixture.folder.path().join(".clang-tidy"), settings.to_string()).unwrap();
    assert_eq!(codes(&findings(&fixture, |_| {}).unwrap()), ["modernize-use-nullptr"]);
    assert!(!early.exists() && !late.exists());
}

#[test]
fn a_run_removes_what_killed_ones_left() {
    let fixture = Fixture::new("int a;");
    let scratch = fixture.folder.path().join("scratch");
    let [_, running] = ["killed", "running"].map(|name| {
        fs::create_dir_all(scratch.join(name).join("inner")).unwrap();
        let folder = File::open(scratch.join(name)).unwrap();
        folder.set_modified(std::time::UNIX_EPOCH).unwrap();
        folder
    });
    running.lock_shared().unwrap();
    findings(&fixture, |_| {}).unwrap();
    let left: Vec<_> = fs::read_dir(&scratch).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(left, ["running"]);
}

#[test]
fn a_broken_configuration_is_named() {
    let error = findings(&Fixture::new("//- a.cpp\nint a;\n//- .clang-tidy\nChecks: [\n"), |_| {});
    assert!(error.unwrap_err().to_string().contains("/.clang-tidy"));
}

#[test]
fn a_run_over_the_preamble_finds_what_a_whole_one_does_but_for_the_checks_that_it_names() {
    let fixture = Fixture::new(
        "//- a.cpp
        #define TWICE(a) a + a
        #include <stdio.h>
        #include <string>
        #include <utility>
        #include <vector>
        #include \"a.h\"
        #include \"a.h\"
        using std::vector;
        namespace unused = lib;
        namespace other { struct Shape; }
        struct Named : lib::Shape { Named(const std::string &name) : name(name) {} int area(); std::string name; };
        int lib::count(int other_name) { return other_name; }
        void quiet() noexcept { lib::fail(); }
        double half(int a, std::string s) {
            std::string moved = std::move(s);
            int *p = 0, unset;
            for (int i = 0; i < 3; i++) { printf(\"%zu\", sizeof(42)); }
            return a / 2 * 1.0 + s.size() + TWICE(a);
        }
//- a.h
#pragma once
namespace lib {
struct Shape { virtual int area(); };
int count(int name);
inline void fail() { throw 1; }
}",
    );
    let every_check = |job: &mut TidyJob| job.checks = vec!["*".into()];
    let (quick, left_out) = run(&fixture, every_check).unwrap();
    let (mut whole, none) = run(&fixture, |job| {
        every_check(job);
        job.input.base = None;
    })
    .unwrap();
    assert!(none.is_empty() && codes(&whole).contains(&"readability-duplicate-include"));
    assert!(codes(&quick).contains(&"bugprone-use-after-move") && quick.len() > 30);
    whole.retain(|it| !left_out.contains(it.code.as_ref().unwrap()));
    let told = |all: &[Diagnostic]| -> Vec<_> {
        let fixed = |it: &Diagnostic| it.fixes.iter().map(|fix| fix.edits.clone()).collect::<Vec<_>>();
        let mut told: Vec<_> =
            all.iter().map(|it| format!("{:?}", (it.span, &it.message, fixed(it)))).collect();
        told.sort();
        told
    };
    let (quick, whole) = (told(&quick), told(&whole));
    let only_in = |one: &[String], other: &[String]| -> Vec<_> {
        one.iter().filter(|it| !other.contains(it)).cloned().collect()
    };
    assert_eq!((only_in(&quick, &whole), only_in(&whole, &quick)), (vec![], vec![]));
    assert_eq!(run(&fixture, |_| {}).unwrap().1, [""; 0]);
}

#[test]
fn what_is_inside_another_file_s_macro_is_not_reported() {
    let fixture = Fixture::new(
        "//- a.c
        #define OWN sizeof(1)
        #define WRAPPED FOREIGN
        #include \"a.h\"
        #define LATER sizeof(2)
        int a = FOREIGN, b = WRAPPED, c = SAME(FOREIGN);
        int d = OWN, e = LATER, f = SAME(sizeof(3)), g = SAME(OWN);
//- a.h
#define FOREIGN sizeof(4)
#define SAME(a) (a)",
    );
    for base in [fixture.input.base.clone(), None] {
        let found = findings(&fixture, |job| job.input.base = base).unwrap();
        let words = found.iter().map(|it| word_at(fixture.input.text.as_bytes(), it.span.start));
        let words: Vec<_> = words.map(|word| word.of(&fixture.input.text)).collect();
        assert_eq!(words, ["OWN", "LATER", "sizeof", "OWN"]);
    }
}

#[test]
fn the_checks_do_not_walk_the_headers_of_a_preamble() {
    let fixture =
        Fixture::new("//- a.cpp\n#include \"a.h\"\nint own = in_header;\n//- a.h\nextern int in_header;");
    let preamble = parse::preamble_of(&fixture.input).unwrap().unwrap();
    let copy = fixture.folder.path().join("copy.pch");
    image::copy_without_top_level(&preamble.image.path, &copy).unwrap();
    let listed = |image: &Path| {
        let (clang, _) = fixture::run(|context| context.installation.own_program("clang").unwrap());
        let mut command = Command::new(clang);
        command.args(&fixture.input.command.flags).args([
            "-fsyntax-only",
            "-xc++",
            "/dev/null",
            "-include-pch",
        ]);
        command.arg(image).args(["-Xclang", "-fno-validate-pch", "-Xclang", "-ast-dump-all"]);
        let output = command.output().unwrap();
        assert!(output.status.success());
        String::from_utf8_lossy(&output.stdout).contains("in_header")
    };
    assert_eq!([listed(&preamble.image.path), listed(&copy)], [true, false]);
}

#[test]
fn a_preamble_that_clang_tidy_cannot_read_is_done_without() {
    let fixture =
        Fixture::new("//- a.cpp\n#include \"a.h\"\nNumber a = sizeof(1);\n//- a.h\nusing Number = int;");
    fs::write(&parse::preamble_of(&fixture.input).unwrap().unwrap().image.path, "CPCH").unwrap();
    assert_eq!(codes(&findings(&fixture, |_| {}).unwrap()), ["bugprone-sizeof-expression"]);
}
