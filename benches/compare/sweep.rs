//! Hunts for hangs, crashes and missing replies: sends every request all over modern code and the standard libraries.
//!
//! `cargo bench -- sweep [SET…]` takes some of `samples`, `libstdc++` and `libc++`. In the environment, `SWEEP_SECONDS`
//! limits the time for each set, `SWEEP_CARETS` and `SWEEP_DAMAGES` set the [`Depth`], and `SWEEP_SEED` draws other
//! files and tokens.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use cofferd_worker::clang::{Library, Recovery};
use fastrand::Rng;

use crate::support::project::Project;
use crate::support::sweep::{Depth, SAMPLE_FLAGS, Size, Sweep, samples};

const SETS: [&str; 3] = ["samples", "libstdc++", "libc++"];
const EVERY_TOKEN: Depth = Depth { carets: usize::MAX, damages: usize::MAX };
/// The libraries have millions of tokens.
const SOME_TOKENS: Depth = Depth { carets: 20, damages: 1 };

struct Set {
    /// The name and text of each.
    files: Vec<(String, String)>,
    flags: String,
    depth: Depth,
}

pub fn run(chosen: &[String]) -> ExitCode {
    if let Some(word) = chosen.iter().find(|word| !SETS.contains(&word.as_str())) {
        eprintln!("{word} is none of {SETS:?}");
        return ExitCode::FAILURE;
    }
    let names = SETS.into_iter().filter(|name| chosen.is_empty() || chosen.iter().any(|word| word == name));
    let faults: usize = names.map(sweep).sum();
    if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} takes a number")))
}

/// Returns how many texts showed a fault.
fn sweep(name: &str) -> usize {
    let Set { mut files, flags, depth } = Set::named(name);
    let depth = Depth {
        carets: setting("SWEEP_CARETS").unwrap_or(depth.carets),
        damages: setting("SWEEP_DAMAGES").unwrap_or(depth.damages),
    };
    let limit = setting("SWEEP_SECONDS").map_or(Duration::MAX, |seconds| Duration::from_secs(seconds as u64));
    let mut rng = Rng::with_seed(setting("SWEEP_SEED").unwrap_or(1) as u64);
    rng.shuffle(&mut files);

    let mut sweep = Sweep::new(Project::new(&format!("//- compile_flags.txt\n{flags}")));
    let (began, mut faults, mut of_clang) = (Instant::now(), 0, 0);
    for (file, text) in files.iter().take_while(|_| began.elapsed() < limit) {
        sweep.file(file, text, depth, &mut rng);
        for fault in sweep.faults.drain(..) {
            let copy = std::env::temp_dir().join(format!("cofferd-sweep-{name}-{}.cpp", faults + of_clang));
            fs::write(&copy, fault.text).unwrap();
            if defeats_the_compiler(&copy, &flags) {
                of_clang += 1;
                println!("{file}, with the text in {}: it defeats the compiler too", copy.display());
                continue;
            }
            faults += 1;
            println!("{file}, with the text in {}:\n  {}", copy.display(), fault.problems.join("\n  "));
        }
    }
    let Size { files: swept, tokens, texts, carets, requests } = sweep.size;
    println!(
        "{name}: {swept} of {} files, {tokens} tokens, {texts} texts, {carets} carets, {requests} requests, \
         {faults} faults, {of_clang} of Clang itself, {:.0?}",
        files.len(),
        began.elapsed()
    );
    faults
}

/// Whether Clang crashes or hangs on a file by itself.
fn defeats_the_compiler(file: &Path, flags: &str) -> bool {
    let compiler = Library::load(Recovery::Survive).unwrap().installation.own_program("clang++").unwrap();
    let mut command = Command::new("timeout");
    command.arg("40").arg(compiler);
    command
        .args(flags.lines())
        .args(["-fsyntax-only", "-ferror-limit=0", "-fno-crash-diagnostics"])
        .arg(file);
    // Mere errors end it with 1.
    !matches!(command.output().unwrap().status.code(), Some(0 | 1))
}

impl Set {
    fn named(name: &str) -> Self {
        match name {
            "samples" => Self { files: samples(), flags: SAMPLE_FLAGS.into(), depth: EVERY_TOKEN },
            "libstdc++" => Self::library("/usr/include/c++/[0-9]*", name),
            _ => Self::library("/usr/lib/llvm-*/include/c++/v1", name),
        }
    }

    /// Copies of a library's headers, which are not system headers and so get every feature.
    fn library(folders: &str, library: &str) -> Self {
        let folder = glob::glob(folders)
            .unwrap()
            .flatten()
            .last()
            .unwrap_or_else(|| panic!("{library} is not installed"));
        let paths = glob::glob(&format!("{}/**/*", folder.display())).unwrap().flatten();
        let read = |path: PathBuf| {
            let name = path.strip_prefix(&folder).unwrap().display().to_string();
            // libc++ keeps an old copy of itself for C++03.
            let is_wanted = path.is_file() && !name.starts_with("__cxx03") && !name.contains("module");
            is_wanted.then(|| (format!("{name}.hpp"), fs::read_to_string(&path).unwrap()))
        };
        let flags = format!("{SAMPLE_FLAGS}-stdlib={library}\n");
        Self { files: paths.filter_map(read).collect(), flags, depth: SOME_TOKENS }
    }
}
