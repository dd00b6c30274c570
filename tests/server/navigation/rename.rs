use serde_json::{Value, json};

use super::{ZOO, indexed};
use crate::support::client::{Client, apply, capabilities};
use crate::support::project::Project;

/// The workspace edit, or the reason for refusing.
fn rename(client: &mut Client, place: &str, new_name: &str) -> Result<Value, String> {
    let mut params = client.params_at("main.cpp", client.find("main.cpp", place));
    params["newName"] = new_name.into();
    client
        .try_request("textDocument/rename", params)
        .map_err(|error| error["message"].as_str().unwrap().into())
}

/// Renames each symbol of `main.cpp` to `fresh`. `@N` in `source` marks the words that the Nth rename edits.
fn check(source: &str, places: &[&str]) {
    let mark = regex_lite::Regex::new(r"@(\d)(\w+)").unwrap();
    let plain = mark.replace_all(source, "$2");
    let project = Project::bare(&plain);
    let names = source.split("//- ").filter_map(|part| part.lines().next());
    project.describe(&Vec::from_iter(names.filter(|name| !name.starts_with("unlisted/"))), &[]);
    let mut client = indexed(&project, "main.cpp");
    for (number, place) in places.iter().enumerate() {
        let edit = rename(&mut client, place, "fresh").unwrap_or_else(|why| panic!("{place}: {why}"));
        for (file, marked) in source.split("//- ").filter_map(|part| part.split_once('\n')) {
            let expected = mark.replace_all(marked, |found: &regex_lite::Captures| {
                if found[1] == number.to_string() { "fresh".to_owned() } else { found[2].to_owned() }
            });
            let edits = edit["changes"].get(client.uri(file)).cloned().unwrap_or(Value::Array(Vec::new()));
            assert_eq!(apply(&mark.replace_all(marked, "$2"), &edits), expected, "renaming {place}");
        }
    }
}

#[test]
fn classes_overrides_macros_and_namespaces_are_renamed_in_every_file() {
    check(
        "//- main.cpp
#include \"shape.h\"
int use(@3geo::@0Shape* shape) { return shape->@1area() + @2SIDES; }
struct Other { int area(); };
//- shape.h
#ifdef WIDE
#define @2SIDES 8
#else
#define @2SIDES 4
#endif
#define CORNERS @2SIDES
namespace @3geo { struct @0Shape { @0Shape(); virtual ~@0Shape(); virtual int @1area(); }; }
//- shape.cpp
#include \"shape.h\"
using namespace @3geo;
/* 😀 Shape */ @0Shape::@0Shape() {}
@0Shape::~@0Shape() {}
int make() { struct Square : @0Shape { int @1area() override { return CORNERS; } }; return Square().@1area(); }
",
        &["Shape*", "area()", "SIDES", "geo"],
    );
}

#[test]
fn words_that_are_not_compiled_are_edited_where_they_can_mean_nothing_else() {
    check(
        "//- main.cpp
#define CHECK(x)
#define LOG() @1write_log()
void @1write_log();
struct A { int @0size; void f(int n) { CHECK(@0size > n); LOG(); } void g(int size) { CHECK(size); } };
struct B { int size; void f() { CHECK(size); } };
#define TEST(name) void test_##name()
TEST(write_log) {}
#ifdef OLD
void old() { @1write_log(); }
#endif
",
        &["size", "void $0write_log"],
    );
}

#[test]
fn a_word_in_a_template_a_macro_or_a_dropped_argument_has_the_meaning_that_clang_gives_it() {
    check(
        "//- main.cpp
#include \"parts.h\"
int use(Box box, Well well) { CHECK(box.@0depth); CHECK(well.depth); return deep(box) + box.@0depth; }
#if 0
int old(Box box, Well well) { int depth = box.@0depth; return depth + well.depth; }
#endif
//- parts.h
#define CHECK(x)
struct Box { int @0depth; };
struct Well { int depth; };
template <class T> int deep(T it) { return it.@0depth; }
template <class T> int shallow(T it) { return it.depth; }
//- other.cpp
#include \"parts.h\"
int other(Well well) { return shallow(well); }
",
        &["+ box.$0depth"],
    );
    check(
        "//- main.cpp
#define WIDE(it) (it).@0width
#define NARROW(it) (it).width
struct Box { int @0width; };
struct Well { int width; };
int use(Box box, Well well) { return WIDE(box) + NARROW(well); }
",
        &["Box { int $0width"],
    );
}

#[test]
fn files_that_no_database_lists_are_edited_where_they_mean_the_symbol() {
    check(
        "//- main.cpp
#include \"api.h\"
int @0start(int) { return 1; }
int run(Task& task) { return task.@1step() + task.@2id; }
//- api.h
int @0start(int);
struct Task { virtual int @1step(); int @2id; };
//- unlisted/windows.cpp
#include \"../api.h\"
struct Job : Task { int @1step() override { return @0start(@2id); } };
struct Row { int id; int step(); };
int both(Job job, Row row) { return job.@1step() + row.step() + row.id; }
//- unlisted/tool.cpp
struct Task2 { int id; };
static int start(int id) { return id; }
int tool() { return start(1); }
//- unlisted/plain.cpp
#include \"../api.h\"
int plain() { return @0start(2); }
",
        &["start", "step", "id;"],
    );
}

#[test]
fn a_struct_is_told_from_the_variables_and_members_of_its_name() {
    check(
        "//- main.cpp
#include \"file.h\"
int size(struct @0file* file, struct slot slot) { return file->size + FILE_OF(slot)->size; }
//- file.h
#define FILE_OF(slot) ((struct @0file*)(slot).file)
struct @0file { int size; };
struct slot { void* file; };
//- unlisted/other.c
#include \"../file.h\"
int other(struct @0file* file) { return file->size; }
",
        &["struct $0file*"],
    );
}

#[test]
fn a_parameter_is_renamed_in_its_documentation_and_its_callers_comments() {
    check(
        "//- main.cpp
/// @param @0force Whether to use force.
int stop(bool @0force) { return @0force; }
int run() { return stop(/*@0force=*/true); }
//- other.cpp
int stop(bool);
int halt(bool force);
int other() { return stop(/* @0force = */ false) + halt(/*force=*/true); }
",
        &["bool $0force"],
    );
}

#[test]
fn a_function_takes_along_its_other_forms_and_the_macro_that_wraps_it() {
    check(
        "//- main.cpp
#include \"port.h\"
int use() { return @0flush() + @1peek(1); }
//- port.h
#ifndef SMALL
int @0flush();
#elif SMALL == 1
static inline int @0flush() { return 0; }
#else
#define @0flush() 0
#endif
int @1peek(int);
#define @1peek @1peek
",
        &["flush", "peek"],
    );
}

#[test]
fn a_using_declaration_stays_for_the_overloads_that_keep_their_name() {
    let source = "namespace io { void put(int); void put(double); }\nusing io::put;\nvoid run() { put(1); put(1.0); }\n";
    let project = Project::new(&format!("//- main.cpp\n{source}"));
    let mut client = indexed(&project, "main.cpp");
    let edit = rename(&mut client, "put(int", "send").unwrap();
    assert_eq!(
        apply(source, &edit["changes"][client.uri("main.cpp")]),
        "namespace io { void send(int); void put(double); }\nusing io::send; using io::put;\nvoid run() { send(1); put(1.0); }\n"
    );
}

#[test]
fn a_rename_that_would_break_a_build_or_change_a_meaning_is_refused() {
    let project = Project::new(
        "//- main.cpp
#include <exception>
#include <utility>
#include \"door.h\"
#define GETTER(name) int get_##name() { return name; }
struct Error : std::exception { const char* what() const noexcept override; };
struct Box { int width; GETTER(width) };
int use(Door door, Box box) { door.shut(); return box.get_width() + total() + scale(1); }
void swap(Door&, Door&);
void trade(std::pair<Door, int>& a, std::pair<Door, int>& b) { a.swap(b); }
//- door.h
struct Door { void shut(); };
int total();
int scale(long);
//- other.cpp
#include \"door.h\"
struct Lid { void shut(); };
template <class T> void secure(T thing) { thing.shut(); }
void both() { secure(Door()); secure(Lid()); }
int taken;
static int grow(int) { return 0; }
int sum(int hidden) { return total() + hidden + scale(1) + grow(1); }
",
    );
    let mut client = indexed(&project, "main.cpp");
    for (place, new_name, reason) in [
        ("shut()", "fresh", "other.cpp:3 means this symbol in one use, and another in another"),
        ("what()", "fresh", "overrides a method that is declared outside the project"),
        ("width;", "fresh", "main.cpp:7, Clang would say: no member named 'get_width'"),
        ("get_width", "fresh", "a macro pastes"),
        ("swap(Door", "fresh", "`swap` would mean something else"),
        ("total", "taken", "`taken` is already declared at"),
        ("total", "hidden", "other.cpp:7, Clang would say"),
        ("scale", "grow", "other.cpp:7, `scale` would mean something else"),
        ("total", "while", "keyword"),
    ] {
        let refused = rename(&mut client, place, new_name);
        assert!(refused.as_ref().is_err_and(|it| it.contains(reason)), "{place} to {new_name}: {refused:?}");
    }
    client.open("door.h");
    client.replace("door.h", "int total()", "int total(int base = 0)");
    assert!(rename(&mut client, "total", "fresh").unwrap_err().contains("door.h first"));
}

/// No header declares `Handle`, so nothing tells whose `depth` the third line means.
const DOUBTFUL: &str = "//- main.cpp
struct Box { int depth; }; struct Well { int depth; };
#ifdef _WIN32
int old(Handle it) { return it.depth; }
#endif
";

#[test]
fn a_doubtful_word_is_put_to_the_user_and_named_if_nobody_answers() {
    let project = Project::new(DOUBTFUL);
    let mut client = indexed(&project, "main.cpp");
    assert!(rename(&mut client, "depth", "fresh").unwrap_err().ends_with("main.cpp:3"));
    for (button, edits) in [("Edit those too", 2), ("Leave those", 1)] {
        client.choose(button);
        let edit = rename(&mut client, "depth", "fresh").unwrap();
        assert_eq!(edit["changes"][client.uri("main.cpp")].as_array().unwrap().len(), edits);
    }
    client.choose("Cancel");
    assert!(rename(&mut client, "depth", "fresh").is_err());
}

#[test]
fn a_word_in_a_macro_that_no_parse_expands_is_in_doubt() {
    let source =
        "//- main.cpp\nstruct Box { int depth; }; struct Well { int depth; };\n#define DEEP(it) (it).depth\n";
    let project = Project::new(source);
    assert!(
        rename(&mut indexed(&project, "main.cpp"), "depth", "fresh").unwrap_err().ends_with("main.cpp:2")
    );
}

#[test]
fn an_editor_with_change_annotations_is_left_to_ask() {
    let project = Project::new(DOUBTFUL);
    let mut abilities = capabilities();
    abilities["workspace"]["workspaceEdit"]["changeAnnotationSupport"] = json!({});
    let mut client = project.spawn(&[]).initialized(abilities, Value::Null);
    client.open("main.cpp");
    let edit = rename(&mut client, "depth", "fresh").unwrap();
    let [certain, doubtful] = &edit["documentChanges"][0]["edits"].as_array().unwrap()[..] else {
        panic!("{edit}")
    };
    assert_eq!((&certain["annotationId"], &doubtful["range"]["start"]["line"]), (&Value::Null, &json!(2)));
    assert_eq!(
        edit["changeAnnotations"][doubtful["annotationId"].as_str().unwrap()]["needsConfirmation"],
        true
    );
    assert_eq!(client.noted("window/showMessageRequest").count(), 0);
}

#[test]
fn references_in_generated_files_come_last() {
    let project = Project::new(
        "//- main.cpp
#include \"a.h\"
int run() { return count; }
//- a.h
extern int count;
//- a.cpp
// Made by a tool. DO NOT EDIT.
#include \"a.h\"
int made() { return count; }
//- far/z.cpp
#include \"../a.h\"
int far() { return count; }
",
    );
    let mut client = indexed(&project, "main.cpp");
    let found = client.at("references", "main.cpp", "count");
    assert_eq!(super::places(&found), ["main.cpp:1", "z.cpp:1", "a.cpp:2"]);
}

#[test]
fn a_file_limit_holds_where_one_is_given() {
    let project = Project::new(ZOO);
    let mut client = project.start_with(&["--background-index", "--rename-file-limit=2"]);
    client.open("main.cpp");
    assert!(rename(&mut client, "count", "fresh").unwrap_err().contains("would change 3 files"));
}

#[test]
fn without_an_index_the_files_that_spell_the_name_are_parsed() {
    let project = Project::new(ZOO);
    let mut client = project.start();
    client.open("main.cpp");
    assert_eq!(client.at("prepareRename", "main.cpp", "fe$0ed")["placeholder"], "feed");
    assert_eq!(rename(&mut client, "count", "fresh").unwrap()["changes"].as_object().unwrap().len(), 3);
    for (place, edits) in [("feed", 2), ("meals", 3)] {
        let edit = rename(&mut client, place, "fresh").unwrap();
        assert_eq!(edit["changes"][client.uri("main.cpp")].as_array().unwrap().len(), edits);
    }
}

#[test]
fn a_static_function_is_renamed_in_a_source_that_includes_its_file() {
    let source = "//- main.cpp\nstatic int @0helper() { return 1; }
//- test.cpp\n#include \"main.cpp\"\nint result = @0helper();\n";
    check(source, &["helper"]);

    let project = Project::new(&source.replace("@0", ""));
    let mut unindexed = project.start();
    unindexed.open("main.cpp");
    let edit = rename(&mut unindexed, "helper", "fresh").unwrap();
    assert!(edit["changes"].get(unindexed.uri("test.cpp")).is_some(), "{edit}");
}

#[test]
fn an_entry_of_an_x_macro_is_renamed_from_the_list() {
    check(
        "//- main.cpp
#define COLORS(X) X(red) X(@0green)
#define ENTRY(name) name,
enum { COLORS(ENTRY) };
int color = @0green;\n",
        &["green"],
    );
}

#[test]
fn a_new_name_must_be_free_where_no_use_shows_it() {
    let project = Project::bare(
        "//- main.cpp
#include \"api.h\"
int total;
int sum() { return WITH_COPY(total) + limit; }
int scale(int factor) {
#ifdef OLD
  int old = 2, unused = old; factor *= old + total;
#endif
  return factor;
}
int apart(int alone) { return alone; }
struct Pair { int left;
#ifdef OLD
  int right;
#endif
};
//- api.h
#define WITH_COPY(value) ({ int copy = 1; copy + value; })
extern int limit;
//- unlisted.cpp
#include \"api.h\"
int other(int most) { return most + limit; }\n",
    );
    project.describe(&["main.cpp"], &[]);
    let mut client = indexed(&project, "main.cpp");
    for (place, new_name, reason) in [
        ("total", "copy", "would mean something else"),
        ("limit", "most", "unlisted.cpp:2"),
        ("factor", "old", "not compiled has another `old`"),
        ("total", "old", "not compiled has another `old`"),
        ("left", "right", "not compiled has another `right`"),
    ] {
        let why = rename(&mut client, place, new_name).unwrap_err();
        assert!(why.contains(reason), "{place} to {new_name}: {why}");
    }
    for (place, new_name) in [("alone", "old"), ("left", "old"), ("total", "right")] {
        rename(&mut client, place, new_name).unwrap();
    }
}

#[test]
fn a_name_in_c_cannot_become_a_keyword_of_the_cxx_that_reads_it() {
    let project = Project::new(
        "//- api.h\n#ifdef __cplusplus\nextern \"C\"\n#endif\nint make(void);
//- api.c\n#include \"api.h\"\nint make(void) { int old = 1; return old; }
//- main.cpp\n#include \"api.h\"\n",
    );
    let mut client = indexed(&project, "api.c");
    let mut rename = |place: &str| {
        let mut params = client.params_at("api.c", client.find("api.c", place));
        params["newName"] = "new".into();
        client.try_request("textDocument/rename", params)
    };
    let why = rename("make").unwrap_err();
    assert!(why["message"].as_str().unwrap().contains("api.h:4, Clang would say"), "{why}");
    rename("old").unwrap();
}
