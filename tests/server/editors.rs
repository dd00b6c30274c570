//! Real editors, which start the server through a link named `clangd`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::project::{Project, SERVER};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

/// The characters before `weight` in `shop.cpp` have another width in each encoding.
const SHOP: &str = r#"//- parcel.h
#pragma once
struct Parcel {
  int grams;
  int zone;
};
/// What it costs to send.
int postage(const Parcel &parcel, int speed);
//- parcel.cpp
#include "parcel.h"
int postage(const Parcel &parcel, int speed) { return parcel.grams * speed; }
//- quote.cpp
#include "parcel.h"
int quote() { return postage(Parcel{1, 1}, 1); }
//- shop.cpp
#include "parcel.h"
int main() {
  Parcel books{900, 2};
  /* café 小包 📦📦 */ int cost = postage(books, 3);
  return cost;
}
"#;

fn work_in(editor: &str, flags: &[&str], script: &str) {
    let project = Project::new(SHOP);
    let links = project.home.path().join("bin");
    std::fs::create_dir(&links).unwrap();
    std::os::unix::fs::symlink(SERVER, links.join("clangd")).unwrap();
    let inherited = std::env::var_os("PATH").unwrap();
    let folders: Vec<PathBuf> = [links].into_iter().chain(std::env::split_paths(&inherited)).collect();

    // `./x test` installs recent editors here.
    let installed = Path::new(PACKAGE).join("target/editors/bin").join(editor);
    let mut command = project.command(if installed.exists() { &installed } else { Path::new(editor) });
    command.args(flags).arg(Path::new(PACKAGE).join("tests/editors").join(script)).stdin(Stdio::null());
    command
        .env("PATH", std::env::join_paths(folders).unwrap())
        .env("HOME", project.home.path())
        .env("LC_ALL", "C.UTF-8");
    let output = command.output().expect("./x test installs the editors");
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && report.contains("every step passed"), "{report}");
}

#[test]
fn neovim() {
    work_in("nvim", &["--headless", "--clean", "-n", "-l"], "neovim.lua");
}

#[test]
fn emacs_with_eglot() {
    work_in("emacs", &["--batch", "--quick", "--load"], "eglot-session.el");
}
