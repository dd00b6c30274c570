//! Asks a compiler that `--query-driver` allows for its headers, its target and its macros.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use cofferd_worker::os::{Stamp, lock};
use cofferd_worker::text::Language;
use crossbeam_channel::Receiver;
use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::filter::Filtered;
use crate::project::paths::{folded, resolved};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const OUTPUT_LIMIT: u64 = 1 << 20;

/// How the macros begin that describe the compiler and the language rather than the platform. Clang has its own,
/// and another compiler's would make headers use features that Clang lacks.
const OWN_MACROS: &str = "\
    __GNU __GCC_ __GXX_ __clang __llvm __VERSION__ __STDC __cplusplus __cpp_ __OBJC __CLANG_ __FLT __DBL_ __LDBL_ \
    __DEC __BFLT __INT __UINT __SIZE __PTRDIFF_ __WCHAR_ __WINT_ __CHAR __SCHAR_ __SHRT_ __LONG_ __SIG_ATOMIC_ \
    __BITINT_ __BOOL_ __LLONG_ __POINTER_ __ATOMIC_ __ORDER_ __BYTE_ORDER__ __BIGGEST_ALIGNMENT__ __OPTIMIZE \
    __NO_INLINE__ __NO_MATH_ __FINITE_MATH_ __FAST_MATH__ __FP_FAST_ __FPCLASS_ __EXCEPTIONS __DEPRECATED \
    __STRICT_ANSI__ __PIC__ __pic__ __PIE__ __pie__ __SSP __SEG_ __SANITIZE_ __HAVE_SPECULATION __OPENCL_ \
    __MEMORY_SCOPE_ __CONSTANT_CFSTRINGS__ __PRAGMA_ __REGISTER_PREFIX__ __USER_LABEL_PREFIX__ __private_extern__ \
    __ARM_FEATURE_ __ARM_NEON __ARM_FP __SSE __AVX __MMX __has_ _STDC_PREDEF_H";

/// What a compiler knows without being told.
#[derive(Debug, Default, PartialEq)]
pub struct Builtins {
    pub folders: Vec<String>,
    /// The one among them that holds the compiler's own `stddef.h`.
    pub own_folder: Option<String>,
    pub target: Option<String>,
    /// `-U` and `-D` flags.
    pub macros: Vec<String>,
}

type Answer = Result<Arc<Builtins>, String>;

#[derive(PartialEq, Eq, Hash)]
struct Question {
    program: PathBuf,
    stamp: Option<Stamp>,
    /// The flags that decide which headers the compiler uses.
    flags: Vec<String>,
    /// Flags that make the answer more exact, but that the compiler may not know.
    tuning: Vec<String>,
    sysroot: Option<String>,
    /// Clang reads a configuration file that lies beside it, and such a file can name plugins.
    is_in_workspace: bool,
    /// As the project names them.
    specs: Vec<String>,
}

pub struct Drivers {
    allowed: Vec<Regex>,
    workspace: PathBuf,
    answers: Mutex<FxHashMap<Arc<Question>, Arc<OnceLock<Answer>>>>,
}

impl Drivers {
    pub fn new(globs: &[String], workspace: Option<&Path>) -> Self {
        let pattern = |glob: &String| {
            let literal = regex_lite::escape(&folded(glob.as_ref()).to_string_lossy());
            Regex::new(&format!("^{}$", literal.replace(r"\*\*", ".*").replace(r"\*", "[^/]*"))).ok()
        };
        Self {
            allowed: globs.iter().filter_map(pattern).collect(),
            workspace: workspace.map(resolved).unwrap_or_default(),
            answers: Mutex::default(),
        }
    }

    /// `None` if `program` may not be run.
    pub fn query(&self, program: &Path, language: Language, flags: &Filtered) -> Option<Answer> {
        // What is run is what was matched, so `..` cannot lead out of an allowed folder.
        let program = folded(program);
        self.allowed.iter().find(|glob| glob.is_match(&program.to_string_lossy()))?;
        let is_in_workspace = resolved(&program).starts_with(&self.workspace);
        let question = Arc::new(Question::new(program, is_in_workspace, language, flags));
        let answer = lock(&self.answers).entry(question.clone()).or_default().clone();
        let answer = answer.get_or_init(|| question.ask().map(Arc::new)).clone();
        if answer.as_ref().is_err_and(|why| why.contains("Too many open files")) {
            lock(&self.answers).remove(&question);
        }
        Some(answer)
    }
}

impl Question {
    fn new(program: PathBuf, is_in_workspace: bool, language: Language, filtered: &Filtered) -> Self {
        let mut flags = vec!["-x".into(), if language.is_cxx() { "c++" } else { "c" }.into()];
        let mut tuning =
            Vec::from_iter(filtered.standard(language).map(|standard| format!("-std={standard}")));
        let (mut words, mut sysroot) = (filtered.flags.iter(), None);
        while let Some(word) = words.next() {
            match word.as_str() {
                "-Xclang" => drop(words.next()),
                "-isysroot" => flags.extend([word].into_iter().chain(words.next()).cloned()),
                "-nostdinc" | "-nostdinc++" => flags.push(word.clone()),
                _ if let Some(folder) = word.strip_prefix("--sysroot=") => sysroot = Some(folder.into()),
                _ if word.starts_with("-m") || word.starts_with("-stdlib=") => tuning.push(word.clone()),
                _ => {}
            }
        }
        tuning.extend(filtered.target.iter().map(|target| format!("--target={target}")));
        // A compiler may make a file's name out of any of these values, and read settings from that file.
        tuning.retain(|flag| !flag.contains('/'));
        Self {
            stamp: Stamp::of(&program),
            program,
            flags,
            tuning,
            sysroot,
            is_in_workspace,
            specs: filtered.specs.clone(),
        }
    }

    /// GCC would look for spec files under `--sysroot`. Its `-isysroot` moves only the headers.
    fn sysroot_flags(&self) -> Result<Vec<String>, String> {
        let Some(folder) = &self.sysroot else { return Ok(Vec::new()) };
        let is_gcc = self.run(["-dumpspecs"])?.text.contains("*cpp:");
        Ok(if is_gcc {
            vec!["-isysroot".into(), folder.clone()]
        } else {
            vec![format!("--sysroot={folder}")]
        })
    }

    /// A spec file can name programs to run, so only those that were installed with the compiler are passed on.
    fn spec_flags(&self) -> Result<Vec<String>, String> {
        let program = resolved(&self.program);
        let prefix = program.ancestors().nth(2).unwrap_or(&program);
        let mut flags = Vec::new();
        for spec in &self.specs {
            let name = spec.rsplit('/').next().unwrap_or(spec);
            let found = self.run([format!("-print-file-name={name}").as_str()])?.text;
            let found = Path::new(found.trim());
            let is_own = if Path::new(spec).is_absolute() {
                let real = resolved(spec.as_ref());
                let is_installed =
                    ["lib", "share"].iter().any(|folder| real.starts_with(prefix.join(folder)));
                is_installed || found.is_absolute() && real == resolved(found)
            } else {
                spec == name && found.is_absolute()
            };
            if is_own {
                flags.push(format!("-specs={spec}"));
            } else {
                log::info!("Left out the spec file {spec}, which is not one of {}", self.program.display());
            }
        }
        Ok(flags)
    }

    fn run<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Output, String> {
        let mut command = Command::new(&self.program);
        command.args(arguments).current_dir("/").env("LC_ALL", "C").process_group(0);
        command.envs(self.is_in_workspace.then_some(("CLANG_NO_DEFAULT_CONFIG", "1")));
        output_of(command)
    }

    fn ask(&self) -> Result<Builtins, String> {
        let flags = [self.sysroot_flags()?, self.flags.clone(), self.spec_flags()?].concat();
        let preprocess = |tuning: &[String]| {
            let flags = flags.iter().chain(tuning).map(String::as_str);
            self.run(["-E", "-v", "-dM"].into_iter().chain(flags).chain(["-"]))
        };
        let mut output = preprocess(&self.tuning)?;
        if !output.succeeded && !self.tuning.is_empty() {
            output = preprocess(&[])?;
        }
        if !output.succeeded {
            return Err(format!("it failed: {}", output.errors.lines().last().unwrap_or_default()));
        }
        let own = self.run(["-print-file-name=include"])?;
        let own = resolved(own.text.trim().as_ref());
        let listed = output.errors.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
        let folders: Vec<String> = listed
            .take_while(|line| line.starts_with(' '))
            .filter(|line| !line.ends_with("(framework directory)"))
            .map(|line| resolved(line.trim().as_ref()).to_string_lossy().into())
            .collect();
        let target = output.errors.lines().find_map(|line| line.strip_prefix("Target: "));
        log::info!("Queried {}: target {target:?}, headers in {folders:?}", self.program.display());
        Ok(Builtins {
            own_folder: folders.iter().find(|&folder| own == *folder).cloned(),
            folders,
            target: target.and_then(|target| super::compiler::known_target(target.trim())),
            macros: platform_macros(&output.text),
        })
    }
}

fn platform_macros(definitions: &str) -> Vec<String> {
    let mut macros: Vec<_> = definitions
        .lines()
        .filter_map(|line| line.strip_prefix("#define "))
        .map(|definition| definition.split_once(' ').unwrap_or((definition, "")))
        .filter(|(name, _)| !name.contains('('))
        .filter(|(name, _)| !OWN_MACROS.split_ascii_whitespace().any(|start| name.starts_with(start)))
        .collect();
    macros.sort_unstable();
    macros.iter().flat_map(|(name, value)| [format!("-U{name}"), format!("-D{name}={value}")]).collect()
}

struct Output {
    succeeded: bool,
    text: String,
    errors: String,
}

fn output_of(mut command: Command) -> Result<Output, String> {
    let attempt = || {
        let ((text, stdout), (errors, stderr)) = (drained_pipe()?, drained_pipe()?);
        let mut child = command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn()?;
        // The command holds the writing ends of the pipes, which would keep the readers from ending.
        drop(command);
        let deadline = Instant::now() + TIME_LIMIT;
        if let (Ok(text), Ok(errors)) = (text.recv_deadline(deadline), errors.recv_deadline(deadline)) {
            while Instant::now() < deadline {
                match child.try_wait()? {
                    Some(status) => return Ok(Output { succeeded: status.success(), text, errors }),
                    None => std::thread::sleep(Duration::from_millis(1)),
                }
            }
        }
        cofferd_worker::os::kill_group(&child);
        child.wait()?;
        Err(io::Error::other(format!("it gave no answer in {} s", TIME_LIMIT.as_secs())))
    };
    attempt().map_err(|error| error.to_string())
}

/// A pipe, and all that was written to it once it is closed. Unlike a file, it needs no room on disk.
fn drained_pipe() -> io::Result<(Receiver<String>, io::PipeWriter)> {
    let ((reader, writer), (sender, written)) = (io::pipe()?, crossbeam_channel::bounded(1));
    std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        _ = reader.take(OUTPUT_LIMIT).read_to_end(&mut bytes);
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    })?;
    Ok((written, writer))
}
