//! Edits, and the focused parses that follow them: fast results are never false, and exact ones always come.

use serde_json::{Value, json};

use crate::support::client::{Client, capabilities, describe};
use crate::support::project::Project;

const SHAPES: &str = r#"//- main.cpp
#include "shapes.h"
namespace geo::flat {
static int helper(int x) { return x + kUnit; }
constexpr int twice(int x) { return 2 * x; }
auto ratio() { return 1; }
template <class T> int measure(T shape) { return shape.area(); }
struct Tile {
  int side = twice(2);
  int area() const { return side * side; }
  int grow(int by);
};
int Tile::grow(int by) {
  side += by;
  return helper(side);
}
int total(Box box) {
  Tile tile;
  int sum = measure(tile) + box.width;
  return sum % ratio();
}
}
int main() {
  Box box{1, 2};
  return geo::flat::total(box);
}
//- shapes.h
#pragma once
const int kUnit = 1;
struct Box { int width, height; };
"#;

fn opened(project: &Project) -> Client {
    opened_with_problems(project, 0)
}

fn opened_with_problems(project: &Project, count: usize) -> Client {
    let mut client = project.start();
    client.open("main.cpp");
    let problems = client.problems("main.cpp");
    assert_eq!(problems.len(), count, "{problems:?}");
    client
}

/// The first diagnostics for the buffer's version, without asking for the exact ones.
fn first_problems(client: &mut Client) -> Vec<String> {
    let version = client.version("main.cpp");
    client.wait("diagnostics", |client| {
        let first =
            client.noted("textDocument/publishDiagnostics").find(|params| params["version"] == version)?;
        Some(first["diagnostics"].as_array()?.iter().map(describe).collect())
    })
}

#[test]
fn an_edit_in_a_body_keeps_and_moves_the_problems_of_others() {
    let project = Project::new(SHAPES);
    let mut client = opened(&project);
    client.replace("main.cpp", "total(box);", "total(late);");
    assert_eq!(first_problems(&mut client), ["23:26 Use of undeclared identifier 'late'"]);
    client.replace("main.cpp", "side += by;", "early();\n  side += by;");
    let both = ["12:2 Use of undeclared identifier 'early'", "24:26 Use of undeclared identifier 'late'"];
    assert_eq!(first_problems(&mut client), both);
    assert!(client.hover("main.cpp", "box{1").contains("Box box"));
    assert!(client.hover("main.cpp", "by;").contains("int by"));
}

#[test]
fn what_an_edit_does_to_other_code_shows_unasked() {
    let project = Project::new(SHAPES);
    let mut client = opened(&project);
    client.replace("main.cpp", "helper(side)", "side");
    // Only the full parse can know, which also shows that the first result was a focused one's.
    assert_eq!(first_problems(&mut client), [""; 0]);
    let found = client.diagnostics_when("main.cpp", |found| !found.is_empty());
    assert_eq!(describe(&found[0]), "2:11 Unused function 'helper'");

    client.replace("main.cpp", "return side;", "return helper(side);");
    assert_eq!(first_problems(&mut client), [""; 0]);
    client.replace("main.cpp", "return 1;", "return 1.5;");
    assert!(first_problems(&mut client)[0].starts_with("18:13 Invalid operands"));
}

#[test]
fn code_after_the_focused_body_is_not_missed() {
    let project = Project::new(
        "//- main.cpp
        struct Late;
        static int later();
        template <class T> int peek(T *it) { return it->value; }
        int early(Late *late) { return late != nullptr; }
        struct Late { int value; };
        static int later() { return 1; }
        int use() { return later(); }",
    );
    let mut client = opened(&project);
    client.replace("main.cpp", "late != nullptr", "peek(late) + later()");
    assert_eq!(first_problems(&mut client), [""; 0]);
    assert_eq!(client.at("definition", "main.cpp", "+ $0later()")[0]["range"]["start"]["line"], 5);
}

#[test]
fn a_hover_sees_what_an_edit_in_another_body_does_to_it() {
    let project = Project::new(SHAPES);
    let mut client = opened(&project);
    client.replace("main.cpp", "side += by;", "\n#define ratio() 2\n");
    assert!(client.hover("main.cpp", "% $0ratio").contains("#define ratio"));
}

#[test]
fn a_name_in_broken_code_leads_to_its_namesake_right_after_an_edit() {
    let project = Project::new(SHAPES);
    let mut client = opened(&project);
    client.replace("main.cpp", "side += by;", "\n\n  side++;");
    client.replace("main.cpp", "  side++;", "  [side++ + by;");
    let first = client.at("definition", "main.cpp", "+ $0by");
    client.sync();
    assert_eq!(first, client.at("definition", "main.cpp", "+ $0by"));
    assert_eq!(first[0]["range"]["start"]["line"], 11);
}

/// A file whose bodies are most of it, and take a while to parse.
fn long_file() -> String {
    let statements = "  sum += std::regex_match(std::to_string(sum), std::regex(\"a\"));\n".repeat(40);
    let functions: String =
        (0..8).map(|index| format!("int f{index}(int sum) {{\n{statements}  return sum;\n}}\n")).collect();
    format!(
        "//- main.cpp\n#include <regex>\nstatic int used() {{ return 1; }}\n// first\n{functions}int last() {{ return used() + late; }}\n"
    )
}

#[test]
fn an_edit_between_bodies_cures_and_causes_problems_at_once() {
    let project = Project::new(&long_file());
    let mut client = project.start();
    client.open("main.cpp");
    assert_eq!(client.problems("main.cpp").len(), 1);
    client.replace("main.cpp", "// first", "Unknown early;");
    let found = first_problems(&mut client);
    assert!(
        matches!(&found[..], [a, b] if a.starts_with("2:0 Unknown type") && b.contains("'late'")),
        "{found:?}"
    );
    client.replace("main.cpp", "Unknown early;", "int late; int added() { return late; }");
    assert_eq!(first_problems(&mut client), [""; 0]);
    let spans = |client: &mut Client| {
        (client.on("documentSymbol", "main.cpp"), client.on("foldingRange", "main.cpp"))
    };
    let quick = spans(&mut client);
    assert!(client.hover("main.cpp", "+ $0late").contains("int late"));
    assert_eq!((client.problems("main.cpp"), spans(&mut client)), (vec![], quick));
}

#[test]
fn statements_after_an_edit_keep_their_results() {
    let later = "  if (sum > 9) { sum += step; }\n".repeat(60);
    let project = Project::new(&format!(
        "//- main.cpp\nint f(int sum) {{\n  sum++;\n  int step = 2;\n  sum--;\n{later}  return sum;\n}}\n"
    ));
    let mut client = opened(&project);
    let spans = |client: &mut Client| {
        (
            client.on("semanticTokens/full", "main.cpp")["data"].take(),
            client.at("documentHighlight", "main.cpp", "step"),
        )
    };
    for (old, new, count) in [
        ("sum++;", "sum += 1;", 0),
        ("sum--;", "sum -= step + nothing;", 1),
        (" + nothing", "", 0),
        ("int step", "int pace", 61),
        ("sum += 1;", "int step = 1;", 1),
    ] {
        client.replace("main.cpp", old, new);
        let first = first_problems(&mut client);
        let quick = (first.len(), spans(&mut client));
        assert_eq!(quick, (client.problems("main.cpp").len(), spans(&mut client)), "{new}: {first:?}");
        assert_eq!(first.len(), count, "{first:?}");
    }
}

#[test]
fn statements_before_an_edit_keep_their_results() {
    let earlier = "  if (sum > 9) { int inner = sum; sum += inner + far; }\n".repeat(40);
    let project = Project::new(&format!(
        "//- main.cpp
        #define grow() sum += hidden
        namespace n {{ int helped; }}
        int f(int sum) {{
          int far = 1, hidden = 2;
          using namespace n;
          auto near = far;
          broken();
          {earlier}
          sum -= hidden;
          /*here*/ return sum + near;
        }}"
    ));
    let mut client = opened_with_problems(&project, 1);
    let spans = |client: &mut Client| {
        (
            client.on("semanticTokens/full", "main.cpp")["data"].take(),
            client.at("documentHighlight", "main.cpp", "far"),
        )
    };
    for (typed, count) in [("helped++;", 1), ("far++;", 1), ("inner++;", 2), ("grow();", 2)] {
        client.replace("main.cpp", "/*here*/", &format!("{typed}\n/*here*/"));
        let quick = (first_problems(&mut client), spans(&mut client));
        assert_eq!(quick, (client.problems("main.cpp"), spans(&mut client)), "{typed}");
        assert_eq!(quick.0.len(), count, "{typed}");
    }
    client.replace("main.cpp", "/*here*/", "sum++;");
    assert!(client.hover("main.cpp", "+= $0inner").contains("int inner"));
}

#[test]
fn an_edit_in_a_template_is_judged_with_its_users() {
    let project = Project::new(
        "//- main.cpp
        static int helper() { return 1; }
        template <class T> struct Holder {
          int first() { return helper(); }
          int second() { return value.x; }
          T value;
        };
        struct Point { int x; };
        int use(Holder<Point> it) { return it.second(); }
        int other(Holder<Point> it) { return it.first(); }",
    );
    let mut client = opened(&project);
    for (old, new, count) in
        [("value.x", "value.y", 1), ("return helper()", "return no()", 2), ("value.y", "value.x", 1)]
    {
        client.replace("main.cpp", old, new);
        assert_eq!(first_problems(&mut client).len(), count, "{new}");
        client.on("semanticTokens/full", "main.cpp");
    }
    client.replace("main.cpp", "no()", "1");
    // Only the full parse can know that the helper is unused, so the first result was a focused one's.
    assert_eq!((first_problems(&mut client).len(), client.problems("main.cpp").len()), (0, 1));
}

#[test]
fn an_edit_among_members_keeps_the_results_of_inline_methods() {
    let methods: String = (0..60)
        .map(|index| format!("  int m{index}(int by) {{ int sum = by + size; return f() + sum * by; }}\n"))
        .collect();
    let project = Project::new(&format!(
        "//- main.cpp\nstruct S {{\n  int f() {{ return late; }}\n{methods}  int size;\n}};\n"
    ));
    let mut client = opened_with_problems(&project, 1);
    client.replace("main.cpp", "  int m30", "  int late;\n  int m30");
    let spans = |client: &mut Client| {
        (client.on("semanticTokens/full", "main.cpp")["data"].take(), client.on("documentSymbol", "main.cpp"))
    };
    assert_eq!(
        (first_problems(&mut client), spans(&mut client)),
        (client.problems("main.cpp"), spans(&mut client))
    );
    assert_eq!(client.problems("main.cpp"), [""; 0]);
}

#[test]
fn reopening_starts_from_the_last_results() {
    let project = Project::new(&long_file());
    let mut client = project.start();
    client.open("main.cpp");
    let (text, before) = (client.text("main.cpp").to_owned(), results(&mut client));
    let has_snapshot =
        || glob::glob(project.cache().join("precompiled/*.snapshot").to_str().unwrap()).unwrap().next();
    client.eventually("a snapshot", |_| has_snapshot().map(drop));

    let mut client = project.start();
    client.open("main.cpp");
    assert_eq!(client.on("semanticTokens/full", "main.cpp")["data"], before.1);
    assert_eq!(client.diagnostics_when("main.cpp", |_| true), before.0);
    for (old, new, count) in [("return sum;", "\nreturn early;", 2), ("// first", "int late;", 0)] {
        let mut client = project.start();
        client.open_with("main.cpp", &text.replacen(old, new, 1));
        let first = first_problems(&mut client);
        assert_eq!(first.len(), count, "{first:?}");
        assert!(
            client.problems("main.cpp").iter().zip(&first).all(|(exact, first)| exact.starts_with(first))
        );
    }
}

#[test]
fn a_leading_header_may_open_a_namespace() {
    let project = Project::new(
        "//- main.cpp\n#include <stddef.h>\n#include \"begin.h\"\n#include <limits.h>\nsize_t f() { return INT_MAX; }\n}}\n\
        int g() { return lib::v1::f(); }\n//- begin.h\nnamespace lib { namespace v1 {\n",
    );
    let mut client = opened(&project);
    client.replace("main.cpp", "INT_MAX", "undeclared");
    assert_eq!(first_problems(&mut client).len(), 1);
    assert_eq!(client.on("documentLink", "main.cpp").as_array().unwrap().len(), 3);
}

#[test]
fn a_test_case_may_use_the_class_of_another() {
    let project = Project::new(
        "//- main.cpp
        #define TEST(name) struct name##Test { void run(); }; void name##Test::run()
        #define RUN(name) name##Test().run()
        TEST(First) { }
        TEST(Second) { /*here*/ }",
    );
    let mut client = opened(&project);
    client.replace("main.cpp", "/*here*/", "RUN(First); undeclared();");
    assert_eq!(first_problems(&mut client), client.problems("main.cpp"));
}

#[test]
fn a_new_include_takes_effect() {
    let project = Project::new(&format!("{SHAPES}//- more.h\nint more();\n"));
    let mut client = opened(&project);
    client.replace("main.cpp", "box.width", "more()");
    assert_eq!(client.problems("main.cpp").len(), 1);
    client.replace("main.cpp", "#include", "#include \"more.h\"\n#include");
    assert_eq!(first_problems(&mut client), [""; 0]);
    client.replace("main.cpp", "#include \"more.h\"\n", "");
    assert_eq!(client.problems("main.cpp").len(), 1);
}

#[test]
fn an_unsaved_header_is_what_its_includers_see() {
    let project = Project::new(SHAPES);
    let mut client = opened(&project);
    client.open("shapes.h");
    client.replace("shapes.h", "width", "breadth");
    assert!(client.problems("main.cpp")[0].contains("No member named 'width'"));
    client.replace("main.cpp", "box.width", "box.breadth");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
    client.replace("shapes.h", "height", "depth");
    client.sync();
    let images = project.cache().join("precompiled/*.pch");
    client.eventually("only the saved and the newest preamble", |_| {
        (glob::glob(images.to_str()?).ok()?.count() == 2).then_some(())
    });
    client.close("shapes.h");
    assert!(client.problems("main.cpp")[0].contains("No member named 'breadth'"));
}

#[test]
fn a_header_edited_during_the_first_parse_is_not_missed() {
    let project = Project::new(
        "//- main.cpp\n#include <regex>\n#include \"a.h\"\nint b = renamed;\n//- a.h\nextern int a;\n",
    );
    let mut client = project.spawn(&[]).initialized(capabilities(), json!({"clangdFileStatus": true}));
    client.open("a.h");
    client.open("main.cpp");
    client.wait("the build", |client| {
        client.noted("textDocument/clangd.fileStatus").find(|it| it["state"] == "parsing includes").map(drop)
    });
    client.replace("a.h", "int a", "int renamed");
    assert!(client.diagnostics("main.cpp").iter().all(|it| it["severity"] != 1));
}

#[test]
fn a_file_that_lost_its_includes_goes_on() {
    let project =
        Project::new("//- main.cpp\n#include \"a.h\"\nint f() { return kA; }\n//- a.h\nconst int kA = 1;\n");
    let mut client = opened(&project);
    client.replace("main.cpp", "#include \"a.h\"", "");
    project.write("a.h", "");
    assert_eq!(client.problems("main.cpp").len(), 1);
    client.replace("main.cpp", "kA", "1");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
}

#[test]
fn an_unsaved_source_file_is_what_its_includer_sees() {
    let project =
        Project::new("//- main.cpp\n#include \"part.cpp\"\nint b = renamed;\n//- part.cpp\nint a;\n");
    let mut client = project.start();
    client.open_with("part.cpp", "int renamed;\n");
    client.sync();
    client.open("main.cpp");
    assert_eq!(client.problems("main.cpp"), [""; 0]);
}

#[test]
fn a_use_takes_back_complaints_about_the_unused() {
    let source =
        "#include \"a.h\"\n#define CALL hidden()\nstatic int hidden() { return 1; }\nint f() { return 0; }\n";
    let project = Project::new(&format!("//- main.cpp\n{source}//- a.h\n#pragma once\nint a();\n"));
    let mut client = project.start();
    client.open("main.cpp");
    assert_eq!(client.problems("main.cpp").len(), 2);
    client.replace("main.cpp", "return 0", "return CALL + a()");
    client.on("semanticTokens/full", "main.cpp");
    assert_eq!(client.diagnostics_when("main.cpp", |_| true), [] as [Value; 0]);
}

#[test]
fn files_whose_asts_were_evicted_still_answer() {
    let names: Vec<_> = (0..12).map(|index| format!("f{index}.c")).collect();
    let source: String = names
        .iter()
        .map(|name| {
            format!("//- {name}\nint top;\nint f(int in_{}) {{ return in_{0}; }}\n", &name[..name.len() - 2])
        })
        .collect();
    let project = Project::new(&source);
    let mut client = project.start_with(&["-j=1"]);
    for name in &names {
        client.open(name);
        client.sync();
    }
    for (name, place) in names.iter().zip(["return $0in_", "top"].into_iter().cycle()) {
        let expected =
            if place == "top" { "int top".into() } else { format!("int in_{}", &name[..name.len() - 2]) };
        assert!(client.hover(name, place).contains(&expected));
    }
}

fn results(client: &mut Client) -> (Vec<Value>, Value) {
    (client.diagnostics("main.cpp"), client.on("semanticTokens/full", "main.cpp")["data"].take())
}
