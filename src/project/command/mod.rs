//! Turns the command that a project wrote into one that is safe to give to Clang.

mod arguments;
mod cl;
mod compiler;
mod filter;
mod query;
mod recipe;
mod typed;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use cofferd_worker::os::lock;
use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::text::Language;
use rustc_hash::{FxHashMap, FxHashSet};

use super::config::CompileFlags;
use super::paths::FileKind;
use super::{Findings, Problem, ProjectOptions};
use arguments::Dialect;
use compiler::Installation;
use filter::Filtered;
use query::Drivers;
pub use recipe::{Recipe, response_file};
pub use typed::typed_flags;

/// The file that a command is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The recipe was written for a file of this kind.
    Own(FileKind),
    /// The recipe was written for a file of the second kind.
    Borrowing(FileKind, FileKind),
    /// The recipe is for every file. The language is for one whose name and flags give none.
    Any(FileKind, Language),
}

/// Where each compiler was found, by its name and, if that is relative, the command's folder.
#[derive(Default)]
pub struct Toolchains(FxHashMap<PathBuf, (Option<PathBuf>, Installation)>);

impl Toolchains {
    fn of(&mut self, Recipe { compiler, directory, .. }: &Recipe) -> (Option<PathBuf>, Installation) {
        let key = if compiler.contains('/') { directory.join(compiler) } else { compiler.into() };
        let find = || (compiler::locate(compiler, directory), Installation::of(compiler, directory));
        self.0.entry(key).or_insert_with(find).clone()
    }
}

pub struct Commands {
    root: PathBuf,
    drivers: Drivers,
    resource_dir: Option<PathBuf>,
    logged_flags: Mutex<FxHashSet<String>>,
}

impl Commands {
    pub fn new(options: &ProjectOptions) -> Self {
        Self {
            root: options.root.clone().unwrap_or_default(),
            drivers: Drivers::new(&options.query_driver, options.root.as_deref()),
            resource_dir: options.resource_dir.clone(),
            logged_flags: Mutex::default(),
        }
    }

    /// No compiler is run unless `may_query`.
    pub fn make(
        &self,
        recipe: &Recipe,
        subject: Subject,
        config: &CompileFlags,
        may_query: bool,
        toolchains: &mut Toolchains,
        findings: &mut Findings,
    ) -> CompileCommand {
        let mut recipe = recipe.clone();
        recipe.expand(&mut findings.watched);
        config.edits.iter().for_each(|edit| recipe.edit(edit, &mut findings.watched));
        let mut filtered = match recipe.dialect() {
            Dialect::Gcc => Filtered::of(&recipe.words, &recipe.directory),
            Dialect::Cl => Filtered::of(&cl::translate(&recipe.words), &recipe.directory),
        };
        filtered.drop_gpu_detection(compiler::target(&recipe.compiler).as_deref());
        for flag in filtered.dropped.iter().filter(|&flag| lock(&self.logged_flags).insert(flag.clone())) {
            log::info!("Left out {flag}, which plays no part in reading code");
        }
        let (language, is_header) = language(&recipe, &filtered, subject);

        let (program, installation) = toolchains.of(&recipe);
        let program = program.filter(|_| may_query);
        let answer = program.as_ref().and_then(|program| self.drivers.query(program, language, &filtered));
        let mut target = compiler::target(&recipe.compiler);
        let mut flags = Vec::new();
        match (program, answer) {
            (_, Some(Ok(builtins))) => {
                target = builtins.target.clone().or(target);
                filtered.drop_gpu_detection(target.as_deref());
                flags.clone_from(&builtins.macros);
                let is_used = |&folder: &&String| {
                    config.uses_driver_headers || Some(folder) != builtins.own_folder.as_ref()
                };
                let folders = builtins.folders.iter().filter(is_used);
                filtered.flags.extend(folders.flat_map(|folder| ["-isystem".into(), folder.clone()]));
            }
            (Some(program), Some(Err(error))) => findings.problems.push(Problem::Warning(format!(
                "Could not ask {} for its headers, because {error}",
                program.display()
            ))),
            (Some(program), None) if target.as_deref().is_some_and(is_bare_metal) && program.is_file() => {
                let message = format!(
                    "This project uses a cross compiler. If its headers are not found, start cofferd with \
                     --query-driver={}, which lets cofferd run it and ask for them.",
                    program.display()
                );
                findings.problems.push(Problem::Advice { topic: "--query-driver".into(), message });
            }
            _ => {}
        }

        let has_own_toolchain = ["--sysroot", "-isysroot", "--gcc-"].iter().any(|start| filtered.has(start));
        if let Some(folder) =
            installation.gcc_folder.filter(|_| !has_own_toolchain && filtered.target.is_none())
        {
            flags.push(format!("--gcc-install-dir={}", folder.display()));
        }
        flags.extend(filtered.target.clone().or(target).map(|target| format!("--target={target}")));
        if let [architecture] = &filtered.architectures[..]
            && !architecture.starts_with("sm_")
        {
            flags.extend(["-arch".into(), architecture.clone()]);
        }
        flags.extend(filtered.standard(language).map(|standard| format!("-std={standard}")));
        flags.append(&mut filtered.flags);
        flags.extend(self.resource_dir.iter().map(|folder| format!("-resource-dir={}", folder.display())));
        // Clang refuses a directory that is gone, as a build folder may be.
        let directory = recipe.directory.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("/"));
        CompileCommand {
            root: self.root.clone(),
            directory: directory.components().collect(),
            compiler: installation.stand_in,
            flags,
            language,
            is_header,
            links: Vec::new(),
        }
    }
}

fn is_bare_metal(target: &str) -> bool {
    !["linux", "mingw", "darwin", "bsd"].iter().any(|system| target.contains(system))
}

/// The language to parse in, and whether as a header.
fn language(recipe: &Recipe, flags: &Filtered, subject: Subject) -> (Language, bool) {
    let named = flags.language.as_deref();
    let stated = named.and_then(|name| match name.trim_end_matches("-header").trim_end_matches("-module") {
        "c" => Some(Language::C),
        "c++" => Some(Language::Cxx),
        "objective-c" => Some(Language::ObjC),
        "objective-c++" => Some(Language::ObjCxx),
        "cuda" | "cu" => Some(Language::Cuda),
        "hip" => Some(Language::Hip),
        "cl" => Some(Language::OpenCl),
        _ => None,
    });
    let as_built = |kind: FileKind| {
        stated.or(match kind.language() {
            Some(Language::C) | None if compiler::is_cxx(&recipe.compiler, &recipe.words) => {
                Some(Language::Cxx)
            }
            language => language,
        })
    };
    let by_standard =
        flags.standards.last().map(|name| if name.contains("++") { Language::Cxx } else { Language::C });
    match subject {
        Subject::Own(kind) => {
            let is_header = named.map_or(!kind.is_source(), |name| {
                name.ends_with("-header") || matches!(kind, FileKind::Header(Some(_)))
            });
            (as_built(kind).or(by_standard).unwrap_or(Language::C), is_header)
        }
        Subject::Any(kind, default) => (as_built(kind).or(by_standard).unwrap_or(default), !kind.is_source()),
        Subject::Borrowing(kind, donor) => {
            let donated = as_built(donor).or(by_standard).unwrap_or(Language::C);
            let language = match kind.language() {
                _ if kind == donor => donated,
                Some(Language::Cxx) if donated.is_cxx() && !kind.is_source() => donated,
                own => own.unwrap_or(donated),
            };
            (language, !kind.is_source())
        }
    }
}
