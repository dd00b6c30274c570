//! Completion and signature help, as an editor uses them.

use serde_json::{Value, json};

use crate::support::client::{Client, apply, capabilities};
use crate::support::project::Project;

const MAIN: &str = "main.cpp";

const SHOP: &str = r#"//- main.cpp
#include "cart.h"

namespace shop {
int checkout(Cart cart, Cart *saved, int total_items) {
  HERE
  return 0;
}
}
//- cart.h
#pragma once
#define TOTAL_LIMIT 9
namespace shop {
struct Price { int cents; };
class Cart {
  int total_secret;
public:
  /// Adds *one* item.
  void add(int item);
  void add(int item, int count);
  /// @param code What the voucher says.
  void discount(Price by, const char *code = "$");
  Price total() const;
  [[deprecated]] Price tally() const;
  void clear();
};
int total_sales();
int __total_internal();
template <class T> T convert(int from);
}
"#;

/// A settled session in which text is typed where `HERE` stood.
struct Editor {
    client: Client,
    start: usize,
    caret: usize,
}

impl Editor {
    fn new(mut client: Client) -> Self {
        client.open(MAIN);
        let start = client.find(MAIN, "HERE");
        client.replace(MAIN, "HERE", "");
        client.sync();
        Self { client, start, caret: start }
    }

    /// Replaces what was typed before. The caret goes to the `^`, or else to the end.
    fn write(&mut self, text: &str) {
        let old_end = self.start + self.client.text(MAIN)[self.start..].find('\n').unwrap();
        self.client.edit(MAIN, self.start..old_end, &text.replace('^', ""));
        self.caret = self.start + text.find('^').unwrap_or(text.len());
    }

    fn list(&mut self, text: &str) -> Value {
        self.write(text);
        self.client.at_offset("completion", MAIN, self.caret)
    }

    fn items(&mut self, text: &str) -> Vec<Value> {
        let mut items = self.list(text)["items"].as_array().unwrap().clone();
        items.sort_by_key(|item| item["sortText"].as_str().unwrap().to_owned());
        items
    }

    fn names(&mut self, text: &str) -> Vec<String> {
        self.items(text).iter().map(|item| item["filterText"].as_str().unwrap().to_owned()).collect()
    }

    fn first(&mut self, text: &str) -> Value {
        self.items(text).into_iter().next().unwrap_or_else(|| panic!("nothing is offered for {text}"))
    }

    /// The file once `item` is accepted.
    fn with(&self, item: &Value) -> String {
        let others = item["additionalTextEdits"].as_array().into_iter().flatten();
        apply(self.client.text(MAIN), &others.chain([&item["textEdit"]]).cloned().collect())
    }

    /// The line once the first item is accepted.
    fn accept(&mut self, text: &str) -> String {
        let item = self.first(text);
        let edited = apply(self.client.text(MAIN), &json!([item["textEdit"]]));
        edited[self.start..].lines().next().unwrap().to_owned()
    }

    fn triggered(&mut self, text: &str) -> usize {
        self.write(text);
        let mut params = self.client.params_at(MAIN, self.caret);
        params["context"] = json!({"triggerKind": 2, "triggerCharacter": text[text.len() - 1..]});
        self.client.request("textDocument/completion", params)["items"].as_array().unwrap().len()
    }
}

fn with_completion(project: &Project, flags: &[&str], completion: Value) -> Editor {
    let mut capabilities = capabilities();
    capabilities["textDocument"]["completion"] = completion;
    Editor::new(project.spawn(flags).initialized(capabilities, json!({})))
}

#[test]
fn each_key_narrows_the_list() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.names("cart."), ["add", "clear", "total", "discount", "tally"]);
    assert_eq!(editor.names("cart.t"), ["total", "tally"]);
    assert_eq!(editor.names("cart.to"), ["total"]);
    assert_eq!(editor.names("cart.c"), ["clear"]);
    assert_eq!(editor.names("cart.total().c"), ["cents"]);
    assert_eq!(editor.names("total_")[..2], ["total_items", "total_sales"]);
    assert_eq!(editor.names("tots"), ["total_sales"]);
    assert_eq!(editor.names("__total"), ["__total_internal"]);
}

#[test]
fn the_list_follows_edits_to_the_file_and_its_headers() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.names("int zeta; zet"), ["zeta"]);
    assert_eq!(editor.names("int zeth; zet"), ["zeth"]);
    editor.client.open("cart.h");
    editor.client.replace("cart.h", "total_sales", "zetas");
    project.write("cart.h", editor.client.text("cart.h"));
    editor.client.save("cart.h");
    editor.client.sync();
    assert_eq!(editor.names("int zeth; zet"), ["zeth", "zetas"]);
}

#[test]
fn the_expected_type_and_nearby_uses_rank_first() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.names("Cart va; Price vb; cart.discount(v")[0], "vb");
    assert_eq!(editor.names("int va, vb, vc; vb++; vb++; v")[0], "vb");
    assert_eq!(editor.names("int get_age(), get_size(); int size = get")[0], "get_size");
    assert_eq!(editor.names("enum class Tone { Red }; Tone hue = ")[0], "Red");
    assert_eq!(editor.names("cart.discount({}); cart.")[0], "discount");
}

#[test]
fn earlier_statements_keep_their_meaning() {
    let templates =
        "template <class T, int N = 1> struct Box { Box(T); T held; };\nvoid bill(Price);\nclass Cart";
    let project = Project::new(
        &SHOP
            .replace("class Cart", templates)
            .replace("int checkout", "Box<Price> shared = Price{1};\nint checkout"),
    );
    let mut editor = Editor::new(project.start());
    for text in [
        "cart.clear(); Box<Price> box(cart.total()); box.held.",
        "shared.held.",
        "cart.clear(); Box box(cart.total()); box.held.",
        "cart.clear(); const int n = 2; const Box<Price, n> &box = {{}}; auto copy = box; copy.held.",
        "Price all[2]; if (saved) { cart.clear(); } else for (auto &price : all) { cart.clear(); price.",
        "cart.clear(); Price cart2; { Price cart; cart.",
    ] {
        assert_eq!(editor.names(text), ["cents"], "{text}");
    }
    assert_eq!(editor.first("cart.clear(); Box<Price> parcel(cart.total()); parc")["detail"], "Box<Price>");
    assert_eq!(editor.names("if (saved) { cart.clear(); } els")[0], "else");
}

#[test]
fn snippets_hold_the_required_arguments() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.accept("cart.dis"), "cart.discount(${1:Price by})");
    assert_eq!(editor.accept("cart.cl"), "cart.clear()");
    assert_eq!(editor.accept("cart.dis^({})"), "cart.discount({})");
    assert_eq!(editor.accept("conver"), "convert<${1:class T}>(${2:int from})");
    assert_eq!(editor.accept("whil"), "while (${1:condition}) {");
    assert_eq!(editor.accept("using shop::total_s"), "using shop::total_sales");
    assert_eq!(editor.accept("auto method = &Cart::dis"), "auto method = &Cart::discount");
    let bundle = editor.first("cart.ad");
    assert_eq!(
        [&bundle["label"], &bundle["detail"], &bundle["insertText"], &bundle["documentation"]["value"]],
        [" add(…)", "[2 overloads]", "add($0)", "Adds *one* item."]
    );
}

#[test]
fn a_member_s_definition_gets_its_parameters() {
    let project = Project::new(&SHOP.replace("  HERE\n  return 0;\n}", "return 0;\n}\nHERE"));
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.accept("Price Cart::tot"), "Price Cart::total() const");
    assert_eq!(editor.accept("void Cart::dis"), "void Cart::discount(Price by, const char *code)");
}

#[test]
fn flags_and_capabilities_shape_the_items() {
    let project = Project::new(SHOP);
    let flags = ["--completion-style=detailed", "--header-insertion-decorators=0", "--limit-results=3"];
    let item = json!({"labelDetailsSupport": true, "documentationFormat": ["markdown"], "tagSupport": {"valueSet": [1]}});
    let mut editor = with_completion(&project, &flags, json!({"completionItem": item}));
    let overloads = editor.items("cart.ad");
    let details: Vec<_> = overloads.iter().map(|item| &item["labelDetails"]["detail"]).collect();
    assert_eq!(details, ["(int item)", "(int item, int count)"]);
    assert_eq!([&overloads[0]["label"], &overloads[0]["insertText"]], ["add", "add"]);
    assert_eq!(overloads[0]["documentation"]["kind"], "markdown");
    assert_eq!(editor.first("cart.tal")["tags"], json!([1]));
    assert_eq!(editor.accept("whil"), "while");
    let cut = editor.list("cart.");
    assert_eq!((cut["items"].as_array().unwrap().len(), &cut["isIncomplete"]), (3, &json!(true)));
    assert_eq!(editor.names("saved.cl"), [""; 0]);
}

#[test]
fn the_configuration_shapes_the_items() {
    let config = "Completion: {ArgumentLists: Delimiters, CodePatterns: None, MacroFilter: FuzzyMatch, \
                  HeaderInsertion: Never}";
    let project = Project::new(&format!("{SHOP}//- .clangd\n{config}\n"));
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.accept("cart.dis"), "cart.discount($0)");
    assert_eq!(editor.accept("whil"), "while");
    assert_eq!(editor.accept("TOTLIM"), "TOTAL_LIMIT");
    assert_eq!(editor.first("std::vect")["additionalTextEdits"], Value::Null);
}

#[test]
fn a_dot_after_a_pointer_becomes_an_arrow() {
    let project = Project::new(SHOP);
    let mut editor = with_completion(&project, &[], json!({"editsNearCursor": true}));
    assert_eq!(editor.accept("/* é😀 */ saved.cl"), "/* é😀 */ saved->clear");
    assert_eq!(editor.accept("cart->cl"), "cart.clear");
}

#[test]
fn misplaced_triggers_comments_and_strings_give_nothing() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    for text in [
        "total_items >",
        "true ? 1 :",
        "total_items <",
        "4 /",
        "auto s = \"",
        "1.",
        "// cart.",
        "Cart.",
        "nothing.",
    ] {
        assert_eq!(editor.triggered(text), 0, "{text}");
    }
    for text in ["cart.", "saved->", "shop::"] {
        assert_ne!(editor.triggered(text), 0, "{text}");
    }
    assert_eq!(editor.names("/* tot^ */"), [""; 0]);
    assert_eq!(editor.names("auto s = \"tot^\";"), [""; 0]);
}

#[test]
fn directives_and_include_paths_complete() {
    let project = Project::new("//- main.cpp\nHERE\nint x;\n//- sub/first.h\n//- sub/second.h\n");
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.names("#ifn")[0], "ifndef");
    assert_eq!(editor.accept("#include \"su^\""), "#include \"sub/\"");
    assert_eq!(editor.accept("#include \"sub/se^\""), "#include \"sub/second.h\"");
    assert_eq!(editor.accept("#include \"sub/se^xyz.h\" // why"), "#include \"sub/second.h\" // why");
    assert_eq!(editor.accept("#include <unordered_m"), "#include <unordered_map>");
}

#[test]
fn standard_names_come_with_their_qualifier_and_header() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    for text in ["unordered_ma", "std::unordered_ma"] {
        let item = editor.first(text);
        assert!(item["label"].as_str().unwrap().starts_with('•'));
        let edited = editor.with(&item);
        assert!(edited.starts_with("#include \"cart.h\"\n#include <unordered_map>\n"), "{edited}");
        assert!(edited.contains("  std::unordered_map<$0>\n"), "{edited}");
    }
    assert_eq!(editor.first("using namespace std; unordered_ma")["insertText"], "unordered_map<$0>");
    assert_eq!(editor.names("std::mdspa"), [""; 0]);
}

#[test]
fn indexed_names_come_with_their_qualifier_and_header() {
    let others = "//- tax/rates.h\n#pragma once\nnamespace shop::tax {\n/// In percent.\nint vat_rate(int year);\n}\n\
                  //- rates.cpp\n#include \"tax/rates.h\"\nstatic int vat_hidden;\nint vat_private;\n";
    let project = Project::new(&format!("{SHOP}{others}"));
    let mut client = project.start_with(&["--background-index=1"]);
    client.open("cart.h");
    client.indexed();
    let mut editor = Editor::new(client);
    assert_eq!(editor.names("vat_"), ["vat_rate"]);
    for text in ["vat_", "tax::vat"] {
        let item = editor.first(text);
        let edited = editor.with(&item);
        assert!(edited.starts_with("#include \"cart.h\"\n#include \"tax/rates.h\"\n"), "{edited}");
        assert!(edited.contains("  tax::vat_rate(${1:int year})\n"), "{edited}");
        assert!(item["documentation"]["value"].as_str().unwrap().contains("In percent."));
    }
    assert_eq!(editor.names("total_sa"), ["total_sales"]);
}

#[test]
fn words_are_offered_while_the_preamble_builds() {
    let project = Project::new("//- main.cpp\n#include \"slow.h\"\nvoid f(int whiskers) { whi }\n");
    // Reading a pipe that nobody writes to never ends.
    assert!(project.command("mkfifo").arg("slow.h").status().unwrap().success());
    let mut client = project.start();
    client.open(MAIN);
    let list = client.at("completion", MAIN, "whi$0 }");
    let names: Vec<_> = list["items"].as_array().unwrap().iter().map(|item| &item["filterText"]).collect();
    assert!(names.contains(&&json!("whiskers")) && names.contains(&&json!("while")), "{names:?}");
    assert_eq!(list["isIncomplete"], true);
}

#[test]
fn dependent_objects_complete() {
    let project = Project::new(
        "//- main.cpp
        #include <vector>
        template <class T> auto width(std::vector<std::vector<T>> &rows) { return rows[0].size(); }
        struct Job { void cancel(); };
        void stop(Job j) { [](auto &job) { job.cancel(); }(j); }",
    );
    let mut client = project.start();
    client.open(MAIN);
    client.sync();
    for (place, name) in [("rows[0].$0", "push_back"), ("{ job.$0", "cancel")] {
        let list = client.at("completion", MAIN, place);
        assert!(list["items"].as_array().unwrap().iter().any(|item| item["filterText"] == name), "{list}");
    }
}

#[test]
fn signature_help_follows_the_argument() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    let mut help = |text| {
        editor.write(text);
        editor.client.at_offset("signatureHelp", MAIN, editor.caret)
    };
    let both = help("cart.add(");
    assert_eq!(both["signatures"][0]["label"], "add(int item) -> void");
    assert_eq!(both["signatures"][0]["documentation"]["value"], "Adds *one* item.");
    assert_eq!(both["signatures"][1]["parameters"], json!([{"label": [4, 12]}, {"label": [14, 23]}]));
    let second = help("saved->add(total_sales(), 1^);");
    assert_eq!((&second["activeParameter"], second["signatures"].as_array().unwrap().len()), (&json!(1), 1));
    assert_eq!(help("void größe(int n); größe(")["signatures"][0]["parameters"][0]["label"], json!([6, 11]));
    assert_eq!(help("cart.clear();")["signatures"], json!([]));
}

#[test]
fn a_finished_call_tells_of_its_parameters() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    editor.write("saved->discount({1}, ^\"\");");
    editor.client.sync();
    let help = editor.client.at_offset("signatureHelp", MAIN, editor.caret);
    assert_eq!(help["signatures"][0]["label"], "discount(Price by, const char *code = \"$\") -> void");
    assert_eq!(help["activeParameter"], 1);
    assert_eq!(help["signatures"][0]["parameters"][1]["documentation"]["value"], "What the voucher says.");
}

#[test]
fn a_comment_names_its_argument() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.names("cart.add(/*"), ["item=*/"]);
    assert_eq!(editor.accept("cart.add(1, /*co^ */2);"), "cart.add(1, /*count=*/2);");
    assert_eq!(editor.triggered("cart.add(1, /*"), 1);
    assert_eq!(editor.triggered("cart.add(2 *"), 0);
    assert!(editor.names("cart.add(1 /*").is_empty());
}

#[test]
fn pragmas_complete_word_by_word() {
    let project = Project::new(SHOP);
    let mut editor = Editor::new(project.start());
    assert_eq!(editor.accept("#pragma onc"), "#pragma once");
    assert_eq!(editor.accept("#pragma GCC diagnostic ig"), "#pragma GCC diagnostic ignored");
    assert!(editor.names("#pragma once ").is_empty());
}
