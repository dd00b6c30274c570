//! A command as the project wrote it, less what differs from file to file.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::arguments::{self, Argument, Dialect, Meaning};
use super::compiler;
use crate::project::config::FlagEdit;
use crate::project::paths::FileKind;
use crate::project::tracked::read_text;

const RESPONSE_FILE_LIMIT_MIB: u64 = 16;
/// For one command, so that files that name each other come to an end.
const MOST_RESPONSE_FILES: usize = 64;

/// Programs that run the compiler that follows them.
const WRAPPERS: [&str; 8] = ["ccache", "sccache", "buildcache", "distcc", "icecc", "gomacc", "env", "time"];

/// Flags whose values name one file's outputs, by their starts.
const PER_FILE: [&str; 6] = ["-frandom-seed", "-fmodule-mapper", "-fdeps-", "-fmodule-output", "-Wa,", "/Fd"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub directory: PathBuf,
    pub compiler: String,
    pub words: Vec<String>,
}

impl Recipe {
    pub fn of_flags(directory: &Path, flags: impl IntoIterator<Item = String>) -> Self {
        Self { directory: directory.into(), compiler: "clang".into(), words: flags.into_iter().collect() }
    }

    /// The recipe in the command that compiles `file`, and the object file that the command writes.
    pub fn of_command(directory: &Path, file: &Path, mut words: Vec<String>) -> (Self, Option<String>) {
        let is_wrapping = |pair: &&[String]| {
            let [word, next] = pair else { return false };
            let is_wrapper = WRAPPERS.contains(&compiler::name(word).as_str()) || is_assignment(word);
            is_wrapper && !next.starts_with('-') && !FileKind::of(next.as_ref()).is_source()
        };
        words.drain(..words.windows(2).take_while(is_wrapping).count());
        let compiler = if words.is_empty() { "clang".into() } else { words.remove(0) };

        // In cl's dialect an absolute path looks like a flag.
        let is_file = |word: &str| !word.starts_with('-') && Path::new(word).file_name() == file.file_name();
        let (mut kept, mut output) = (Vec::with_capacity(words.len()), None);
        for argument in arguments::parse(&words, compiler::dialect(&compiler, &words)) {
            let is_kept = match argument.meaning {
                Meaning::Valued("-o" | "Fo", path) => {
                    output = Some(path.into());
                    false
                }
                Meaning::Valued(language @ ("Tc" | "Tp"), _) => {
                    kept.push(format!("/{}", language.to_uppercase()));
                    false
                }
                Meaning::Valued("-MF" | "-MT" | "-MQ" | "-MJ" | "--serialize-diagnostics", _) => false,
                Meaning::Valued(..) if matches!(argument.words, [word] if is_file(word) && file == word) => {
                    false
                }
                Meaning::Valued(..) => true,
                Meaning::Plain("--" | "/link" | "-link" | "-c") => false,
                Meaning::Plain(flag) if flag.starts_with("-Wp,-M") => flag.split(',').count() > 3,
                Meaning::Plain(flag) => {
                    !is_file(flag) && !PER_FILE.iter().any(|start| flag.starts_with(start))
                }
                Meaning::Input(word) => word.starts_with('@') && !word.ends_with(".modmap"),
            };
            if is_kept {
                kept.extend_from_slice(argument.words);
            }
        }
        (Self { directory: directory.into(), compiler, words: kept }, output)
    }

    /// The recipe with each precompiled header that it forces replaced by its source, if that changes anything.
    /// Meson names such a header in a way that finds only the precompiled file.
    pub fn with_header_sources(&self, sources: &FxHashMap<PathBuf, PathBuf>) -> Option<Self> {
        let arguments: Vec<_> = arguments::parse(&self.words, Dialect::Gcc).collect();
        let source_of = |argument: &Argument| match argument.meaning {
            Meaning::Valued("-include-pch", image) => sources.get(&self.directory.join(image)),
            Meaning::Valued("-include", name) => arguments.iter().find_map(|other| {
                let Meaning::Valued("-I", folder) = other.meaning else { return None };
                sources.get(&self.directory.join(folder).join(format!("{name}.gch")))
            }),
            _ => None,
        };
        let words = arguments.iter().flat_map(|argument| match source_of(argument) {
            Some(source) => vec!["-include".into(), source.to_string_lossy().into()],
            None => argument.words.to_vec(),
        });
        let words: Vec<_> = words.collect();
        (words != self.words).then(|| Self { words, ..self.clone() })
    }

    pub fn dialect(&self) -> Dialect {
        compiler::dialect(&self.compiler, &self.words)
    }

    /// Puts their content in place of response files, whose paths join `read`.
    pub fn expand(&mut self, read: &mut Vec<PathBuf>) {
        let mut pending = std::mem::take(&mut self.words);
        pending.reverse();
        let mut allowance = MOST_RESPONSE_FILES;
        while let Some(word) = pending.pop() {
            let name = match word.as_str() {
                "--options-file" | "-optf" => pending.pop(),
                _ => word.strip_prefix('@').map(String::from),
            };
            let Some(path) = name.map(|name| self.directory.join(name)) else {
                self.words.push(word);
                continue;
            };
            let Some(left) = allowance.checked_sub(1) else { continue };
            allowance = left;
            match response_file(&path) {
                Ok(words) => pending.extend(words.into_iter().rev()),
                Err(error) => log::info!("Left out the response file {}: {error}", path.display()),
            }
            read.push(path);
        }
    }

    pub fn edit(&mut self, edit: &FlagEdit, read: &mut Vec<PathBuf>) {
        match edit {
            FlagEdit::Compiler(compiler) => self.compiler.clone_from(compiler),
            FlagEdit::Add(flags) => {
                self.words.extend_from_slice(flags);
                self.expand(read);
            }
            FlagEdit::Remove(patterns) => {
                let dialect = self.dialect();
                let kept = arguments::parse(&self.words, dialect)
                    .filter(|argument| !patterns.iter().any(|pattern| removes(pattern, argument, dialect)));
                self.words = kept.flat_map(|argument| argument.words).cloned().collect();
            }
        }
    }
}

/// The arguments in the file that `@path` names.
pub fn response_file(path: &Path) -> Result<Vec<String>, String> {
    read_text(path, RESPONSE_FILE_LIMIT_MIB).map(|text| shlex::Shlex::new(&text).collect())
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

/// Whether an item of `CompileFlags.Remove` names `argument`.
fn removes(pattern: &str, argument: &Argument, dialect: Dialect) -> bool {
    let matches = |word: &str| match pattern.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        // A flag such as `-march` goes whatever its value.
        None => word.strip_prefix(pattern).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('=') || pattern.ends_with('=') || pattern == "-W"
        }),
    };
    let by_meaning = match argument.meaning {
        Meaning::Valued("-Xclang" | "Xclang", flag) if matches(flag) => true,
        Meaning::Valued(name, _) => arguments::valued_name(pattern, dialect) == Some(name),
        Meaning::Plain(_) | Meaning::Input(_) => false,
    };
    by_meaning
        || matches(&argument.words.concat())
        || argument.words.first().is_some_and(|word| matches(word))
}
