use serde_json::{Value, json};

use super::{ZOO, indexed, places};
use crate::support::client::Client;
use crate::support::project::Project;

fn go(client: &mut Client, method: &str, file: &str, place: &str) -> Vec<String> {
    places(&client.at(method, file, place))
}

fn references(client: &mut Client, file: &str, place: &str) -> Vec<String> {
    let mut params = client.params_at(file, client.find(file, place));
    params["context"] = json!({"includeDeclaration": false});
    places(&client.request("textDocument/references", params))
}

fn names(items: &Value, field: &str) -> Vec<String> {
    let name = |item: &Value| item.pointer(field).unwrap().as_str().unwrap().to_owned();
    items.as_array().unwrap().iter().map(name).collect()
}

#[test]
fn definitions_and_declarations_lead_to_each_other() {
    let project = Project::new(ZOO);
    let client = &mut indexed(&project, "main.cpp");
    assert_eq!(go(client, "definition", "main.cpp", "count()"), ["animals.cpp:3"]);
    assert_eq!(go(client, "declaration", "main.cpp", "count()"), ["zoo.h:4"]);
    assert_eq!(go(client, "definition", "main.cpp", "zoo.h"), ["zoo.h:0"]);
    assert_eq!(go(client, "typeDefinition", "main.cpp", "cat)"), ["zoo.h:3"]);
    assert_eq!(go(client, "implementation", "main.cpp", "animal.$0eat"), ["animals.cpp:2", "animals.cpp:1"]);
    assert_eq!(go(client, "definition", "main.cpp", "return"), [""; 0]);
    client.open("animals.cpp");
    assert_eq!(go(client, "definition", "animals.cpp", "count()"), ["zoo.h:4"]);
    assert_eq!(go(client, "definition", "animals.cpp", "twice"), ["zoo.h:5"]);

    let info = client.at("symbolInfo", "animals.cpp", "Cat::$0eat");
    assert_eq!((&info[0]["containerName"], &info[0]["usr"]), (&json!("Cat::"), &json!("c:@S@Cat@F@eat#")));
    let header = client.request("textDocument/switchSourceHeader", json!({"uri": client.uri("animals.cpp")}));
    assert_eq!(header, client.uri("zoo.h"));
}

#[test]
fn a_definition_further_down_is_found_while_typing() {
    let project = Project::new(
        "//- main.cpp\nint later();\nint first() {\n  return 1;\n}\nint later() { return 2; }\n",
    );
    let client = &mut project.start();
    client.open("main.cpp");
    client.sync();
    client.replace("main.cpp", "return 1", "\n  return later()");
    assert_eq!(go(client, "definition", "main.cpp", "return $0later"), ["main.cpp:5"]);
}

#[test]
fn the_nearest_of_several_definitions_comes_first() {
    let program = |name| {
        format!(
            "//- {name}/main.c\nvoid setup(void);\nint main() {{ setup(); }}\n//- {name}/{name}.c\nvoid setup(void) {{}}\n"
        )
    };
    let project = Project::new(&(program("client") + &program("server")));
    let client = &mut indexed(&project, "server/main.c");
    assert_eq!(go(client, "definition", "server/main.c", "setup();"), ["server.c:0", "client.c:0"]);
}

#[test]
fn references_follow_unsaved_buffers() {
    let project = Project::new(ZOO);
    let client = &mut indexed(&project, "main.cpp");
    assert_eq!(references(client, "main.cpp", "cat.$0eat"), ["main.cpp:3", "main.cpp:6", "animals.cpp:3"]);
    client.open("animals.cpp");
    client.replace(
        "animals.cpp",
        "int count() { return Cat().eat(); }",
        "\nint more(Cat cat) { return cat.eat(); }",
    );
    assert_eq!(references(client, "animals.cpp", "cat.$0eat"), ["animals.cpp:4", "main.cpp:3", "main.cpp:6"]);

    let lenses = client.on("codeLens", "animals.cpp");
    let on_eat = lenses.as_array().unwrap().iter().filter(|it| it["range"]["start"]["line"] == 2);
    let resolved: Value = on_eat.map(|lens| client.request("codeLens/resolve", lens.clone())).collect();
    assert_eq!(names(&resolved, "/command/title"), ["3 references", "1 override"]);
}

#[test]
fn hierarchies_go_both_ways() {
    let project = Project::new(ZOO);
    let client = &mut indexed(&project, "main.cpp");
    let count = json!({"item": client.at("prepareCallHierarchy", "main.cpp", "count()")[0]});
    assert_eq!(names(&client.request("callHierarchy/incomingCalls", count.clone()), "/from/name"), ["feed"]);
    assert_eq!(names(&client.request("callHierarchy/outgoingCalls", count), "/to/detail"), ["Cat::eat"]);

    let cat = json!({"item": client.at("prepareTypeHierarchy", "main.cpp", "Cat")[0]});
    assert_eq!(names(&client.request("typeHierarchy/supertypes", cat.clone()), "/name"), ["Animal"]);
    assert_eq!(places(&client.request("typeHierarchy/subtypes", cat)), ["animals.cpp:1"]);

    let mut params = client.params_at("main.cpp", client.find("main.cpp", "animal)"));
    (params["resolve"], params["direction"]) = (json!(3), json!(2));
    let tree = client.request("textDocument/typeHierarchy", params);
    assert_eq!((&tree["parents"], &tree["children"][0]["children"][0]["name"]), (&json!([]), &json!("Lion")));
}

#[test]
fn a_word_without_a_meaning_leads_to_its_namesakes() {
    let project = Project::new(
        "//- main.cpp\n// Calls far_away, but not near.\nint f(int local) {\n#ifdef OFF\nreturn local + near();\n#endif\nreturn 0; }\n\
         template <class T> void g(T t) { t.run(); }\n\
         //- other.cpp\nint far_away;\nint near() { return 1; }\nstruct Job { void run(); };\nvoid run() {}\n",
    );
    let mut client = indexed(&project, "main.cpp");
    client.sync();
    let mut found = |place| places(&client.at("definition", "main.cpp", place)).join(" ");
    assert_eq!(
        ["far_away", "near.", "near(", "local +", "run"].map(&mut found),
        ["other.cpp:0", "", "other.cpp:1", "main.cpp:1", "other.cpp:2"]
    );
}

#[test]
fn an_open_dependent_name_highlights_those_spelled_like_it() {
    let project = Project::new(
        "//- main.cpp\ntemplate <class T> void f(T a, T b) {\na.run();\nb.stop();\nb.run();\n}\n",
    );
    let mut client = project.start();
    client.open("main.cpp");
    let found = client.at("documentHighlight", "main.cpp", "run");
    let lines: Vec<_> = found.as_array().unwrap().iter().map(|it| &it["range"]["start"]["line"]).collect();
    assert_eq!(lines, [1, 3]);
}
