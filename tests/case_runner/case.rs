//! Reads a `case.json`, sets up its project and runs its steps.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::editor::Editor;
use crate::steps;
use crate::support::project::Project;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    expect: String,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    links: BTreeMap<String, String>,
    root: Option<String>,
    open: Option<String>,
    steps: Vec<Vec<Value>>,
}

pub fn run(folder: &Path) -> Result<(), Box<dyn Error>> {
    let case: Case = serde_json::from_slice(&fs::read(folder.join("case.json"))?)?;
    if case.steps.is_empty() {
        return Err("the case has no steps".into());
    }
    let project = case.set_up(folder)?;
    let mut editor = Editor::start(project, &case.flags);
    if let Some(file) = &case.open {
        editor.open(file);
    }
    for step in &case.steps {
        steps::run(&mut editor, step)
            .map_err(|fault| format!("{}\n{}: {fault}", case.expect, Value::from(step.clone())))?;
    }
    Ok(())
}

impl Case {
    fn set_up(&self, folder: &Path) -> std::io::Result<Project> {
        let mut project = Project::bare("");
        let copy = project.root.clone();
        project.root.extend(&self.root);
        copy_folder(folder, &copy, project.root.to_str().unwrap())?;
        for (name, target) in &self.links {
            let link = copy.join(name);
            fs::create_dir_all(link.parent().unwrap())?;
            symlink(target, link)?;
        }
        Ok(project)
    }
}

/// Keeps each file's permissions, and puts `root` in place of `@ROOT@`.
fn copy_folder(from: &Path, to: &Path, root: &str) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy_folder(&source, &copy, root)?;
            continue;
        }
        fs::copy(&source, &copy)?;
        if let Ok(text) = String::from_utf8(fs::read(&source)?) {
            fs::write(&copy, text.replace("@ROOT@", root))?;
        }
    }
    Ok(())
}
