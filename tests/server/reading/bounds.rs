//! Valid code on which a walk without bounds would take very long.

use serde_json::json;

use crate::support::client::Client;
use crate::support::project::Project;

/// Opens valid code, and gives the messages of its diagnostics.
fn opened(text: &str) -> (Project, Client, Vec<String>) {
    let project = Project::new(&format!("//- main.cpp\n{text}"));
    let mut client = project.start_with(&["--job-timeout=40"]);
    client.open("main.cpp");
    let problems = client.problems("main.cpp");
    (project, client, problems)
}

#[test]
fn a_type_too_large_to_print_is_abridged() {
    let aliases: String = (0..40).map(|n| format!("using T{} = Pair<T{n}, T{n}>;\n", n + 1)).collect();
    let (_project, mut client, problems) = opened(&format!(
        "template <class A, class B> struct Pair {{ A first(); }};\nusing T0 = int;\n{aliases}\
         T40 huge, array[2], function(T40);\nauto part = huge.first();\n"
    ));
    assert_eq!(problems, [""; 0]);
    for name in ["huge", "array", "function", "part", "first();\n"] {
        let hover = client.hover("main.cpp", name);
        assert!(hover.contains("<...>") && hover.len() < 1000, "{hover}");
    }
    assert_eq!(client.at("documentHighlight", "main.cpp", "huge").as_array().unwrap().len(), 2);
}

#[test]
fn diamonds_of_bases_give_a_tree_of_bounded_size() {
    let diamond = |n| {
        format!(
            "struct L{n} : virtual B{n} {{}}; struct R{n} : virtual B{n} {{}}; struct B{} : L{n}, R{n} {{}};\n",
            n + 1
        )
    };
    let (_project, mut client, _) =
        opened(&format!("struct B0 {{}};\n{}", (0..14).map(diamond).collect::<String>()));
    let mut params = client.params_at("main.cpp", client.find("main.cpp", "B14"));
    params["direction"] = 1.into();
    let tree = client.request("textDocument/typeHierarchy", params);
    assert_eq!([&tree["parents"][0]["name"], &tree["parents"][1]["name"]], ["L13", "R13"]);
    assert!(tree.to_string().matches("\"name\"").count() < 2000);
}

#[test]
fn a_class_with_thousands_of_fields_is_within_the_bounds() {
    let fields: String = (0..4000).map(|n| format!("int field{n};\n")).collect();
    let (_project, mut client, problems) = opened(&format!("struct Wide {{\n{fields}}};\n"));
    assert_eq!(problems, [""; 0]);
    let mut params = client.params_at("main.cpp", client.find("main.cpp", "Wide"));
    params["range"] = json!({"start": params["position"], "end": params["position"]});
    params["context"] = json!({"diagnostics": []});
    assert_eq!(client.request("textDocument/codeAction", params)[0]["title"], "Define constructor");
}
