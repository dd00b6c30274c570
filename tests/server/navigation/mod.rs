//! Semantic tokens, navigation and rename.

mod across_files;
mod rename;
mod tokens;

use serde_json::Value;

use crate::support::client::Client;
use crate::support::project::Project;

const ZOO: &str = r#"//- main.cpp
#include "zoo.h"
int feed(Animal& animal) {
  int meals = 0;
  meals += animal.eat();
  return meals + count();
}
int main() { Cat cat; return feed(cat) + cat.eat(); }
//- zoo.h
#pragma once
#define APPETITE 2
struct Animal { virtual int eat() = 0; };
struct Cat : Animal { int eat() override; };
int count();
inline int twice(int n) { return 2 * n; }
//- animals.cpp
#include "zoo.h"
struct Lion : Cat { int eat() override { return twice(APPETITE); } };
int Cat::eat() { return APPETITE; }
int count() { return Cat().eat(); }
"#;

fn indexed(project: &Project, file: &str) -> Client {
    let mut client = project.start_with(&["--background-index"]);
    client.indexed();
    client.open(file);
    client
}

/// Each location, or item with a location, as `FILE:LINE`, counted from zero.
fn places(list: &Value) -> Vec<String> {
    let place = |it: &Value| {
        let file = it["uri"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        format!("{file}:{}", it["range"]["start"]["line"])
    };
    list.as_array().unwrap().iter().map(place).collect()
}
