//! The includes that completion and code actions add.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::project::Project;

fn indexed_project() -> (Project, Client) {
    let project = Project::new(
        "//- compile_flags.txt\n-Iinclude\n\
         //- include/lib/widget.h\n#ifndef NO_WIDGET\nnamespace ui { struct Widget {}; }\n#endif\n\
         //- include/lib/Widget\n#include \"widget.h\"\n\
         //- src/user.cpp\n#include \"lib/widget.h\"\n\
         //- src/main.cpp\n",
    );
    let mut client = project.start_with(&["--background-index=1"]);
    client.indexed();
    (project, client)
}

#[test]
fn completion_adds_no_header_that_is_there_in_another_form() {
    let (_project, mut client) = indexed_project();
    let added = json!("#include \"lib/widget.h\"\n");
    for (top, expected) in [
        ("", &added),
        ("#include \"../include/lib/widget.h\"\n", &Value::Null),
        ("#if 1\n#include <lib/widget.h>\n#endif\n", &Value::Null),
        ("#if 0\n#include <lib/widget.h>\n#endif\n", &added),
        ("int early;\n#include <lib/widget.h>\n", &Value::Null),
        ("#define HEADER <lib/widget.h>\n#include HEADER\n", &Value::Null),
        ("#include <lib/Widget>\n", &Value::Null),
    ] {
        client.open_with("src/main.cpp", &format!("{top}void f() {{ Widg }}\n"));
        client.sync();
        let list = client.at("completion", "src/main.cpp", "{ Widg$0");
        let mut items = list["items"].as_array().unwrap().iter();
        let item = items.find(|item| item["filterText"] == "Widget").expect(top);
        assert_eq!(&item["additionalTextEdits"][0]["newText"], expected, "{top}");
        client.close("src/main.cpp");
    }
}

#[test]
fn a_quick_fix_adds_no_header_that_is_there_in_another_form() {
    let (_project, mut client) = indexed_project();
    for (top, is_offered) in
        [("", true), ("#define NO_WIDGET\n#include \"../include/lib/widget.h\"\n", false)]
    {
        client.open_with("src/main.cpp", &format!("{top}ui::Widget widget;\n"));
        client.sync();
        let diagnostics = client.diagnostics("src/main.cpp");
        let error = diagnostics.iter().find(|it| it["severity"] == 1).unwrap();
        let document = json!({"uri": client.uri("src/main.cpp")});
        let params =
            json!({"textDocument": document, "range": error["range"], "context": {"diagnostics": [error]}});
        let actions = client.request("textDocument/codeAction", params).to_string();
        assert_eq!(actions.contains("for symbol ui::Widget"), is_offered, "{actions}");
        client.close("src/main.cpp");
    }
}
