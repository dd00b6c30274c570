use serde_json::Value;

use super::{ZOO, indexed};
use crate::support::client::{Client, apply};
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
    let project = Project::new(&mark.replace_all(source, "$2"));
    let mut client = indexed(&project, "main.cpp");
    for (number, place) in places.iter().enumerate() {
        let edit = rename(&mut client, place, "fresh").unwrap();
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
fn a_rename_that_may_be_incomplete_or_change_a_meaning_is_refused() {
    let project = Project::new(
        "//- main.cpp
#include <exception>
#include \"door.h\"
#define GETTER(name) int get_##name() { return name; }
#define CHECK(x)
struct Error : std::exception { const char* what() const noexcept override; };
struct Box { int width; GETTER(width) int depth; };
struct Well { int depth; };
int use(Door door, Box box) { door.shut(); CHECK(box.depth); return box.get_width() + total(); }
//- door.h
struct Door { void shut(); };
int total();
//- other.cpp
#include \"door.h\"
template <class T> void secure(T thing) { thing.shut(); }
int taken;
int sum(int hidden) { return total() + hidden; }
",
    );
    let mut client = indexed(&project, "main.cpp");
    for (place, new_name, reason) in [
        ("shut()", "fresh", "in the template at"),
        ("what()", "fresh", "overrides a method that is declared outside the project"),
        ("width;", "fresh", "a macro pastes"),
        ("get_width", "fresh", "a macro pastes"),
        ("depth;", "fresh", "is not compiled there"),
        ("total", "taken", "`taken` is already declared at"),
        ("total", "hidden", "another `hidden` is in scope"),
        ("total", "while", "keyword"),
    ] {
        let refused = rename(&mut client, place, new_name);
        assert!(refused.as_ref().is_err_and(|it| it.contains(reason)), "{place} to {new_name}: {refused:?}");
    }
    client.open("door.h");
    client.replace("door.h", "int total()", "int total(int base = 0)");
    assert!(rename(&mut client, "total", "fresh").unwrap_err().contains("door.h first"));
}

#[test]
fn a_file_limit_holds_where_one_is_given() {
    let project = Project::new(ZOO);
    let mut client = project.start_with(&["--background-index", "--rename-file-limit=2"]);
    client.open("main.cpp");
    assert!(rename(&mut client, "count", "fresh").unwrap_err().contains("would change 3 files"));
}

#[test]
fn without_an_index_only_what_no_header_declares_is_renamed() {
    let project = Project::new(ZOO);
    let mut client = project.start();
    client.open("main.cpp");
    assert_eq!(client.at("prepareRename", "main.cpp", "fe$0ed")["placeholder"], "feed");
    assert!(rename(&mut client, "count", "fresh").unwrap_err().contains("no index"));
    for (place, edits) in [("feed", 2), ("meals", 3)] {
        let edit = rename(&mut client, place, "fresh").unwrap();
        assert_eq!(edit["changes"][client.uri("main.cpp")].as_array().unwrap().len(), edits);
    }
}
