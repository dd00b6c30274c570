//! Holds the source to the layers and the rules of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use cofferd_worker::syntax::lexer::{Lexer, TokenKind};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PACKAGES: [&str; 2] = ["src", "worker-bin/src"];

const IO: &[&str] =
    &["fs", "File::open", "File::create", "canonicalize", "process::Command", "thread", "mio"];
const CLOCK: &[&str] = &["Instant::now", "SystemTime::now", "elapsed"];

/// The code under `within`, but not under `except`, must not name any of `paths`.
struct Rule {
    must_not: &'static str,
    within: &'static [&'static str],
    except: &'static [&'static str],
    paths: &'static [&'static [&'static str]],
}

const RULES: &[Rule] = &[
    Rule {
        must_not: "do I/O or read a clock",
        within: &[
            "src/builds",
            "src/documents",
            "src/features/completion/planner",
            "src/features/tidy/planner.rs",
            "src/index/jobs.rs",
            "src/index/machine.rs",
            "src/index/queue.rs",
            "src/lsp",
            "src/modules",
            "src/pool",
            "src/schedule",
            "src/session",
            "worker-bin/src/reduce",
            "worker-bin/src/syntax",
            "worker-bin/src/text",
        ],
        // These hold the errands of their folders.
        except: &["src/builds/disk.rs", "src/modules/providers.rs", "src/session/storage"],
        paths: &[IO, CLOCK],
    },
    Rule {
        must_not: "name the session",
        within: &["src"],
        except: &["src/session", "src/features", "src/terminal", "src/driver"],
        paths: &[&["Session"]],
    },
    Rule {
        must_not: "reach past the session to the scheduler or to the state machines",
        within: &["src/features", "src/terminal"],
        except: &[],
        paths: &[&["Scheduler", "crate::pool", "crate::builds"]],
    },
    Rule {
        must_not: "know of workers",
        within: &["src/lsp"],
        except: &[],
        paths: &[&["crate::pool", "crate::schedule", "protocol::job", "protocol::query", "protocol::worker"]],
    },
    Rule {
        must_not: "know of LSP",
        within: &[
            "src/builds",
            "src/cache",
            "src/index",
            "src/modules",
            "src/pool",
            "src/project",
            "src/schedule",
        ],
        except: &[],
        paths: &[&["crate::lsp", "gen_lsp_types"]],
    },
    Rule {
        must_not: "run the worker's code",
        within: &["src"],
        except: &["src/driver", "src/lib.rs"],
        paths: &[&["cofferd_worker::clang", "cofferd_worker::host", "cofferd_worker::features"]],
    },
    Rule {
        must_not: "use anything of ours but `text`",
        within: &["worker-bin/src/protocol", "worker-bin/src/syntax"],
        except: &[],
        paths: &[&["crate::os"]],
    },
    Rule {
        must_not: "call libclang but through its wrappers",
        within: &PACKAGES,
        except: &["worker-bin/src/clang"],
        paths: &[&["clang_sys"]],
    },
    Rule {
        must_not: "be unsafe",
        within: &PACKAGES,
        except: &["worker-bin/src/clang", "worker-bin/src/os", "src/main.rs"],
        paths: &[&["unsafe"]],
    },
];

impl Rule {
    fn covers(&self, file: &Path) -> bool {
        let is_under = |folders: &[&str]| folders.iter().any(|folder| file.starts_with(folder));
        is_under(self.within) && !is_under(self.except)
    }
}

/// The Rust files under `folder`, by their paths from the repository's root.
fn files_under(folder: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{folder}/**/*.rs", glob::Pattern::escape(ROOT));
    glob::glob(&pattern).unwrap().map(|path| path.unwrap().strip_prefix(ROOT).unwrap().to_owned()).collect()
}

fn is_test_file(file: &Path) -> bool {
    file.iter().any(|part| part == "tests" || part == "tests.rs" || part == "fixture.rs")
}

/// A file's code up to its `tests` module.
fn product_code(file: &Path) -> String {
    let text = fs::read_to_string(Path::new(ROOT).join(file)).unwrap();
    text.split("\nmod tests {").next().unwrap().to_owned()
}

/// Each file of a package that is not a test, with the paths that its code names.
fn product_files(package: &str) -> Vec<(PathBuf, BTreeSet<String>)> {
    let files = files_under(package).into_iter().filter(|file| !is_test_file(file));
    files.map(|file| (file.clone(), paths_in(&product_code(&file)))).collect()
}

/// Every word and path outside comments and strings. `a::{b, c::d}` gives `a`, `a::b`, `a::c` and `a::c::d`.
fn paths_in(code: &str) -> BTreeSet<String> {
    // C's lexer reads Rust well enough, but would take a lifetime for a character and an attribute for a directive.
    let code = code.replace("'\"'", "").replace(['\'', '#'], " ");
    let mut paths = BTreeSet::new();
    // The path so far, and what it was at each open brace.
    let (mut path, mut prefixes) = (String::new(), Vec::new());
    for token in Lexer::new(code.as_bytes()).filter(|token| token.kind != TokenKind::Comment) {
        let text = token.span.of(&code);
        if token.kind == TokenKind::Word {
            if !path.ends_with("::") {
                path.clear();
            }
            path += text;
            paths.insert(path.clone());
            continue;
        }
        match text {
            "::" => path += text,
            "{" => prefixes.push(path.clone()),
            "," => path = prefixes.last().cloned().unwrap_or_default(),
            "}" => {
                prefixes.pop();
                path.clear();
            }
            _ => path.clear(),
        }
    }
    paths
}

/// The top-level module of a package that holds `file`. `None` for the package's root.
fn module_of(package: &str, file: &Path) -> Option<String> {
    let first = Path::new(file.strip_prefix(package).unwrap().iter().next()?);
    let name = first.file_stem()?.to_str()?;
    (name != "lib" && name != "main").then(|| name.to_owned())
}

/// The layer of each top-level module of a package, from the rows ``| 3 | `src/cache` | …`` of the code map.
fn documented_layers(package: &str) -> BTreeMap<String, u32> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let row = regex_lite::Regex::new(&format!(r"(?m)^\| (\d+) \| `{package}/(\w+)")).unwrap();
    row.captures_iter(&page).map(|row| (row[2].to_owned(), row[1].parse().unwrap())).collect()
}

#[test]
fn a_folder_uses_only_those_of_lower_layers() {
    let mut faults = Vec::new();
    for package in PACKAGES {
        let (layers, files) = (documented_layers(package), product_files(package));
        for (file, paths) in &files {
            let Some(user) = module_of(package, file) else { continue };
            assert!(layers.contains_key(&user), "docs/architecture.md gives {package}/{user} no layer");
            // From deep enough, `super` leads to the package's root as `crate` does.
            let depth =
                file.strip_prefix(package).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
            let roots = ["crate::".to_owned(), "super::".repeat(depth)];
            for (used, layer) in layers.iter().filter(|(used, _)| **used != user) {
                if *layer >= layers[&user]
                    && roots.iter().any(|root| paths.contains(&format!("{root}{used}")))
                {
                    faults.push(format!("{} uses `{used}`, which is not in a lower layer", file.display()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_folder_does_what_it_must_not() {
    let mut faults = Vec::new();
    for (file, paths) in PACKAGES.into_iter().flat_map(product_files) {
        for rule in RULES.iter().filter(|rule| rule.covers(&file)) {
            for banned in rule.paths.iter().copied().flatten() {
                if paths.iter().any(|path| path == banned || path.ends_with(&format!("::{banned}"))) {
                    faults.push(format!(
                        "{} must not {}, but names `{banned}`",
                        file.display(),
                        rule.must_not
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_rules_are_about_files_that_exist() {
    for path in RULES.iter().flat_map(|rule| rule.within.iter().chain(rule.except)) {
        assert!(Path::new(ROOT).join(path).exists(), "{path}");
    }
}

#[test]
fn unit_tests_are_in_a_tests_file_or_module() {
    for file in PACKAGES.into_iter().flat_map(files_under).filter(|file| !is_test_file(file)) {
        assert!(!product_code(&file).contains("#[test]"), "{}", file.display());
    }
}

#[test]
fn paths_are_found_in_groups_but_not_in_comments_or_strings() {
    let code = "use crate::{a::B, c}; // crate::d\nfn f<'e>(_: &'e u8) { g('\"', \"crate::h\", crate::i()) }";
    let found: Vec<_> = paths_in(code).into_iter().filter(|path| path.starts_with("crate::")).collect();
    assert_eq!(found, ["crate::a", "crate::a::B", "crate::c", "crate::i"]);
}
