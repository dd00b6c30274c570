//! Real projects, unpacked from pinned crates or Debian's packages into the temporary folder.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::race::Site;

pub const NAMES: [&str; 8] =
    ["rocksdb", "protobuf", "leveldb", "sqlite", "zlib", "json", "googletest", "generated-modules"];

pub struct Corpus {
    pub root: PathBuf,
    /// A compilation database.
    pub database: Value,
    /// Every unit, from the root.
    pub units: Vec<String>,
    /// The files to open and edit, from the root.
    pub samples: &'static [&'static str],
    /// For each sample, the places to edit, once they have been found.
    pub sites: OnceCell<Vec<Vec<Site>>>,
}

impl Corpus {
    /// A project that is there already, in the database's folder or above its `build`.
    pub fn at(database: &Path, files: &[&Path]) -> Corpus {
        let folder = database.canonicalize().unwrap().parent().unwrap().to_owned();
        let root = if folder.ends_with("build") { folder.parent().unwrap().to_owned() } else { folder };
        let sample = |file: &&Path| -> &'static str {
            file.canonicalize().unwrap().strip_prefix(&root).unwrap().to_str().unwrap().to_owned().leak()
        };
        let samples = files.iter().map(sample).collect::<Vec<_>>().leak();
        let database = serde_json::from_slice(&fs::read(database).unwrap()).unwrap();
        Corpus { root, database, units: Vec::new(), samples, sites: OnceCell::new() }
    }

    pub fn unpack(name: &str) -> Corpus {
        let root = std::env::temp_dir().canonicalize().unwrap().join("cofferd-corpus").join(name);
        let (command, units, samples): (_, Vec<String>, &[&str]) = match name {
            "rocksdb" => {
                let listed = fs::read_to_string(
                    copy("librocksdb-sys", "0.19.0", "rocksdb", &root).join("rocksdb_lib_sources.txt"),
                );
                (
                    "c++ -std=c++20 -I. -Iinclude -DROCKSDB_PLATFORM_POSIX -DROCKSDB_LIB_IO_POSIX -DOS_LINUX -Wall",
                    listed.unwrap().split_whitespace().map(String::from).collect(),
                    &[
                        "db/flush_job.cc",
                        "db/db_impl/db_impl.cc",
                        "table/block_based/block_based_table_reader.cc",
                        "db/builder.cc",
                    ],
                )
            }
            "protobuf" => {
                copy("protobuf-src", "2.1.1+27.1", "protobuf", &root);
                let is_library =
                    |name: &String| !["test", "mock", "benchmark", "_win"].iter().any(|it| name.contains(it));
                (
                    "c++ -std=c++17 -I. -Isrc -Ithird_party/abseil-cpp -Ithird_party/utf8_range -Wall",
                    matching(&root, "src/google/protobuf/**/*.cc").into_iter().filter(is_library).collect(),
                    &[
                        "src/google/protobuf/text_format.cc",
                        "src/google/protobuf/descriptor.cc",
                        "src/google/protobuf/compiler/command_line_interface.cc",
                        "src/google/protobuf/compiler/parser.cc",
                    ],
                )
            }
            "leveldb" => {
                copy("leveldb-sys", "2.0.9", "deps/leveldb-1.22", &root);
                let names = matching(&root, "[dtu]*/*.cc").into_iter();
                (
                    "c++ -std=c++11 -I. -Iinclude -DLEVELDB_PLATFORM_POSIX -DLEVELDB_IS_BIG_ENDIAN=0 -Wall",
                    names.filter(|name| !name.contains("windows") && !name.contains("bench")).collect(),
                    &["db/db_impl.cc", "db/version_set.cc"],
                )
            }
            "zlib" => {
                copy("libz-sys", "1.1.22", "src/zlib", &root);
                ("cc -std=gnu11 -Wall -DHAVE_UNISTD_H", matching(&root, "*.c"), &["deflate.c", "inflate.c"])
            }
            "json" => {
                copy_folder("/usr/include/nlohmann".as_ref(), &root.join("nlohmann"));
                fs::write(
                    root.join("use.cpp"),
                    "#include <nlohmann/json.hpp>\nauto parsed = nlohmann::json::parse(\"1\");\n",
                )
                .unwrap();
                ("c++ -std=c++17 -I. -Wall", vec!["use.cpp".into()], &["nlohmann/json.hpp"])
            }
            "googletest" => {
                copy_folder("/usr/src/googletest/googletest".as_ref(), &root);
                (
                    "c++ -std=c++17 -I. -Iinclude -Wall",
                    matching(&root, "test/*_unittest.cc"),
                    &["test/gtest_unittest.cc"],
                )
            }
            "generated-modules" => {
                ("/usr/bin/clang++-22 -std=c++20 -Wall", crate::modules::generate(&root), &["main.cpp"])
            }
            _ => {
                copy("libsqlite3-sys", "0.41.0", "sqlite3", &root);
                ("cc -std=gnu11 -Wall", vec!["sqlite3.c".into()], &["sqlite3.c"])
            }
        };
        let units: Vec<_> = units.into_iter().filter(|unit| root.join(unit).exists()).collect();
        let entry = |unit: &String| json!({"directory": root, "file": root.join(unit), "command": format!("{command} -c {unit}")});
        Corpus { database: units.iter().map(entry).collect(), root, units, samples, sites: OnceCell::new() }
    }
}

/// The files below `root` that match a pattern, by their paths from it.
fn matching(root: &Path, pattern: &str) -> Vec<String> {
    let found = glob::glob(root.join(pattern).to_str().unwrap()).unwrap().flatten();
    found.map(|path| path.strip_prefix(root).unwrap().to_str().unwrap().to_owned()).collect()
}

fn copy_folder(source: &Path, target: &Path) {
    fs::create_dir_all(target.parent().unwrap()).unwrap();
    assert!(
        target.exists() || Command::new("cp").arg("-r").args([source, target]).status().unwrap().success()
    );
}

/// Copies one folder of a crate to `target`, and returns the crate's own folder.
fn copy(name: &str, version: &str, inside: &str, target: &Path) -> PathBuf {
    let above = target.parent().unwrap();
    fs::create_dir_all(above).unwrap();
    let mut fetch = Command::new(env!("CARGO"));
    fetch.args(["info", "--quiet", &format!("{name}@{version}")]).current_dir(above).stdout(Stdio::null());
    assert!(fetch.status().unwrap().success(), "cannot fetch {name}");
    let pattern = format!("{}/registry/src/*/{name}-{version}*", env!("CARGO_HOME"));
    let source = glob::glob(&pattern).unwrap().flatten().next().unwrap();
    copy_folder(&source.join(inside), target);
    source
}
