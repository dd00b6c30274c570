//! Files that defeat Clang.

use super::{ENDLESS_STEPS, SPINNING, pid, running, status, workers};
use crate::support::client::{Client, describe};
use crate::support::project::Project;

const CRASH: &str = "int before;\n#pragma clang __debug crash\n";
const TIGHT_TIME: &str = "--job-timeout=5";
const TIGHT_MEMORY: &str = "--worker-memory=400";

/// Two files with unsaved text, so that one of them is on each shared worker.
fn with_bystanders(bad: &str, flags: &[&str]) -> (Project, Client) {
    let project = Project::bare(&format!("//- a.c\nint saved;\n//- b.c\nint saved;\n//- {bad}\n"));
    project.describe(&["a.c", "b.c", bad], &[ENDLESS_STEPS]);
    let mut client = project.start_with(flags);
    for file in ["a.c", "b.c"] {
        client.open(file);
        client.replace(file, "saved", "unsaved");
    }
    check_bystanders(&mut client);
    (project, client)
}

fn check_bystanders(client: &mut Client) {
    for file in ["a.c", "b.c"] {
        assert!(client.hover(file, "unsaved").contains("unsaved"));
    }
}

/// Returns the first thing that the user is told about `text`, having checked that other files keep their
/// service and that an edit heals the file.
fn contained(file: &str, text: &str, flags: &[&str]) -> String {
    let (_project, mut client) = with_bystanders(file, flags);
    client.open_with(file, &format!("{text}\nint last = undeclared;\n"));
    let uri = client.uri(file);
    let told = client.eventually("a diagnostic", |client| {
        check_bystanders(client);
        let mut published = client.noted("textDocument/publishDiagnostics").filter(|it| it["uri"] == uri);
        published.find_map(|it| it["diagnostics"].get(0).map(describe))
    });
    if let Some((_, log)) = told.split_once("log is ") {
        assert!(std::fs::read_to_string(log).unwrap().contains(file), "{told}");
    }
    client.edit(file, 0..client.text(file).len(), "int healed = unheard_of;\n");
    assert!(
        matches!(&client.problems(file)[..], [only] if only.starts_with("0:13") && only.contains("unheard_of"))
    );
    assert!(client.hover(file, "healed").contains("healed"));
    assert_eq!(status(&mut client)["transport"], "process");
    told
}

#[test]
fn a_crash_names_its_signal_and_the_log() {
    let told = contained("bad.c", CRASH, &[]);
    assert!(told.contains("Clang crashed with SIG") && told.contains("log is /"), "{told}");
}

#[test]
fn a_crash_among_the_includes_is_contained() {
    assert!(contained("bad.c", "#pragma clang __debug crash\n", &[]).contains("Clang crashed"));
}

#[test]
fn endless_recursion_is_contained() {
    let text =
        "auto step = [](auto self, auto x) -> decltype(self(self, &x)) {};\nvoid run() { step(step, 1); }";
    contained("bad.cpp", text, &[TIGHT_TIME]);
}

#[test]
fn a_very_long_chain_of_conditions_is_contained() {
    let chain: String = (0..20_000).map(|it| format!("  if (x == {it}) return {it}; else\n")).collect();
    contained("bad.c", &format!("int pick(int x) {{\n{chain}  return -1;\n}}"), &[TIGHT_TIME]);
}

#[test]
fn very_deep_template_arguments_are_contained() {
    let text =
        format!("template <class> struct Box {{}};\n{}int{} value;", "Box<".repeat(5000), ">".repeat(5000));
    contained("bad.cpp", &text, &[TIGHT_TIME]);
}

#[test]
fn a_hang_names_the_time_limit() {
    let told = contained("bad.cpp", SPINNING, &[TIGHT_TIME]);
    assert!(told.contains("time limit of 5 s") && told.contains("--job-timeout"), "{told}");
}

#[test]
fn an_exponential_macro_is_contained() {
    let macros: String = (0..40).map(|it| format!("#define M{} M{it} + M{it}\n", it + 1)).collect();
    contained("bad.c", &format!("#define M0 1\n{macros}long sum = M40;"), &[TIGHT_TIME, TIGHT_MEMORY]);
}

#[test]
fn growth_names_the_memory_limit() {
    let text = "template <class T, T...> struct Seq {};\n__make_integer_seq<Seq, int, 200000000> indices;";
    let told = contained("bad.cpp", text, &[TIGHT_MEMORY]);
    assert!(told.contains("memory limit of 400 MiB") && told.contains("--worker-memory"), "{told}");
}

#[test]
fn a_huge_array_is_contained() {
    contained(
        "bad.cpp",
        "struct Pixel { float r, g, b, a; };\nPixel canvas[30000000];",
        &[TIGHT_TIME, TIGHT_MEMORY],
    );
}

#[test]
fn an_edit_that_ends_a_hang_does_not_wait_for_the_time_limit() {
    let (_project, mut client) = with_bystanders("bad.cpp", &["--job-timeout=3600"]);
    client.open("bad.cpp");
    client.sync();
    client.edit("bad.cpp", 0..0, SPINNING);
    running(&mut client, "parse", "bad.cpp");
    client.replace("bad.cpp", "4000000000", "4");
    assert_eq!(client.problems("bad.cpp").iter().filter(|it| it.contains("Clang")).count(), 0);
    assert!(client.hover("bad.cpp", "result").contains("result"));
}

#[test]
fn typing_on_in_a_crashing_file_leaves_the_other_workers_alone() {
    let (_project, mut client) = with_bystanders("bad.c", &[]);
    client.open_with("bad.c", CRASH);
    client.sync();
    check_bystanders(&mut client);
    let shared = |client: &mut Client| -> Vec<_> {
        let all = workers(client);
        let shared = all.iter().filter(|it| it["name"] == "SF-0" || it["name"] == "SF-1");
        shared.map(|worker| (pid(worker), worker["crashes"].clone())).collect()
    };
    let before = shared(&mut client);
    for _ in 0..4 {
        client.replace("bad.c", "before", "before_");
        assert!(matches!(&client.problems("bad.c")[..], [only] if only.contains("Clang crashed")));
        check_bystanders(&mut client);
    }
    assert_eq!(shared(&mut client), before);
    assert!(status(&mut client)["poisonous"][0]["file"].as_str().unwrap().ends_with("bad.c"));
}
