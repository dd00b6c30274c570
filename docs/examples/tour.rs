//! What `./x run` shows: the server, as an editor would use it, on the project beside this file.

#[allow(dead_code)]
#[path = "../../tests/support/client.rs"]
mod client;

use std::path::Path;
use std::process::Command;

use serde_json::json;

use client::Client;

const FILE: &str = "main.cpp";

fn main() {
    let server = std::env::args().nth(1).expect("the path of cofferd");
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples/shapes");
    let mut client = Client::spawn(&mut Command::new(&server), &root).initialized(json!({}), json!({}));
    client.open(FILE);
    println!("{}:\n\n{}", root.join(FILE).display(), client.text(FILE));

    println!("== Diagnostics");
    for diagnostic in client.diagnostics(FILE).iter().filter(|diagnostic| diagnostic["severity"] == 1) {
        let line = diagnostic["range"]["start"]["line"].as_u64().unwrap() + 1;
        println!("line {line}: {}", diagnostic["message"].as_str().unwrap().lines().next().unwrap());
    }
    println!("\n== Hover on area\n{}", client.hover(FILE, "area("));
    println!("\n== Completion after door.");
    for item in client.at("completion", FILE, "door.$0width")["items"].as_array().unwrap() {
        println!(
            "{} {}",
            item["detail"].as_str().unwrap_or_default(),
            item["label"].as_str().unwrap().trim()
        );
    }
    client.shut_down();

    println!(
        "\n== To use it, give your editor this path in place of clangd's\n{server}\n\n\
         VS Code:  \"clangd.path\": \"{server}\"\n\
         Neovim:   vim.lsp.config('clangd', {{ cmd = {{ '{server}' }} }})\n\
         Others:   docs/editors.md, or ./x install --as-clangd"
    );
}
