//! A project of C++20 modules that was never built.

use std::fs;
use std::path::Path;
use std::thread::sleep;

use crate::runner::{self, PAUSE, Runner, failing_edit, settle};

const MODULES: usize = 50;
const HEADERS: [&str; 6] = ["algorithm", "map", "memory", "functional", "unordered_map", "optional"];
const FLAGS: &[&str] = &["--experimental-modules-support"];

/// Writes a tree of modules that each include standard headers, and returns its units.
pub fn generate(root: &Path) -> Vec<String> {
    let module = |index: usize| {
        let below = [2 * index + 1, 2 * index + 2].into_iter().filter(|&child| child < MODULES);
        let imports: String = below.clone().map(|child| format!("import part{child};\n")).collect();
        let sum: String = below.map(|child| format!(" + Table{child}().total()")).collect();
        let header = HEADERS[index % HEADERS.len()];
        let text = format!(
            "module;\n#include <string>\n#include <vector>\n#include <{header}>\nexport module part{index};\n{imports}\
             export struct Table{index} {{\n  std::vector<std::string> rows;\n  \
             void add(const char *row) {{ rows.emplace_back(row); }}\n  \
             unsigned long total() const {{ return rows.size(){sum}; }}\n}};\n"
        );
        (format!("part{index}.cppm"), text)
    };
    let main =
        "import part0;\nint main() {\n  Table0 table;\n  table.add(\"row\");\n  return table.total();\n}\n";
    fs::create_dir_all(root).unwrap();
    let files = (0..MODULES).map(module).chain([("main.cpp".into(), main.into())]);
    files.inspect(|(name, text)| fs::write(root.join(name), text).unwrap()).map(|(name, _)| name).collect()
}

pub fn run(runner: &mut Runner) {
    let file = "main.cpp";
    for row in ["modules: open-cold", "modules: open-restart", "modules: open-restart"] {
        let mut client = if row.ends_with("cold") { runner.start(FLAGS) } else { runner.restart(FLAGS) };
        runner::open(&mut client, file);
        runner.figures.since(row, file, client.started);
        settle(&mut client);
        for _ in 0..5 {
            let at = client.find(file, "  return");
            runner.figures.time("modules: edit-diagnostics", file, || failing_edit(&mut client, file, at));
            sleep(PAUSE);
        }
        client.shut_down();
    }
}
