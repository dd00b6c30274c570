//! Reads a command line by the rules of LLVM's tools.

use std::collections::VecDeque;
use std::path::PathBuf;

use log::LevelFilter;

use super::flags;
use super::flags::{FLAGS, Takes};
use crate::options::Options;

/// So that files of flags that name each other come to an end.
const MOST_FILES: usize = 64;

const TRUTH_VALUES: [(&str, bool); 4] = [("true", true), ("false", false), ("1", true), ("0", false)];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Serve,
    Check(PathBuf),
    Version,
    Help,
}

#[derive(Debug, Default)]
pub struct CommandLine {
    pub action: Action,
    pub options: Options,
    pub log_level: Option<LevelFilter>,
    pub checks_warnings: bool,
    pub as_json: bool,
    /// The names of the flags that were read.
    pub given: Vec<&'static str>,
    /// The arguments that are not flags.
    pub operands: Vec<String>,
    /// Why arguments were passed over. An editor that starts us with a flag of another release still gets a server.
    pub complaints: Vec<String>,
}

impl CommandLine {
    /// Fails only where going on would do something other than what was asked.
    pub fn parse(arguments: impl IntoIterator<Item = String>) -> Result<Self, String> {
        let mut line = Self::default();
        let mut arguments = line.with_files_expanded(arguments.into_iter().collect());
        while let Some(argument) = arguments.pop_front() {
            if argument == "--" {
                line.operands.extend(arguments);
                break;
            }
            let Some(flag) = argument.strip_prefix("--").or(argument.strip_prefix('-')) else {
                line.operands.push(argument);
                continue;
            };
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None if flag.strip_prefix('j').is_some_and(|count| count.parse::<u32>().is_ok()) => {
                    ("j", flag.get(1..))
                }
                None => (flag, None),
            };
            match line.apply(name, value, &mut arguments) {
                Err(error) if matches!(name, "check" | "path-mappings") => {
                    return Err(format!("--{name}: {error}"));
                }
                Err(error) => line.complaints.push(format!("--{name}: {error}")),
                Ok(()) => {}
            }
        }
        Ok(line)
    }

    fn apply(&mut self, name: &str, value: Option<&str>, rest: &mut VecDeque<String>) -> Result<(), String> {
        let name = if flags::OTHER_NAMES_OF_HELP.contains(&name) { "help" } else { name };
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        let mut required = || {
            let next = || rest.pop_front_if(|next| !next.starts_with('-'));
            value.map(String::from).or_else(next).ok_or("it needs a value")
        };
        let flag = FLAGS.iter().find(|flag| flag.name == name);
        self.given.extend(flag.map(|flag| flag.name));
        match flag.map(|flag| &flag.takes) {
            Some(Takes::Value(_, set)) => set(self, &required()?)?,
            Some(Takes::Switch(set)) => {
                let is_truth = |next: &mut String| flags::choice(next, &TRUTH_VALUES).is_ok();
                let value = value.map(String::from).or_else(|| rest.pop_front_if(is_truth));
                let value = value.filter(|value| !value.is_empty());
                set(self, value.map_or(Ok(true), |value| flags::choice(&value, &TRUTH_VALUES))?);
            }
            None if is_among(flags::IGNORED_WITH_VALUE) => drop(required()?),
            None if is_among(flags::IGNORED) => {}
            None => return Err("there is no such flag; --help lists them".into()),
        }
        Ok(())
    }

    fn with_files_expanded(&mut self, mut pending: VecDeque<String>) -> VecDeque<String> {
        let (mut expanded, mut files) = (VecDeque::new(), 0);
        while let Some(argument) = pending.pop_front() {
            let Some(path) = argument.strip_prefix('@').filter(|_| files < MOST_FILES) else {
                expanded.push_back(argument);
                continue;
            };
            files += 1;
            match crate::project::response_file(path.as_ref()) {
                Ok(words) => words.into_iter().rev().for_each(|word| pending.push_front(word)),
                Err(error) => self.complaints.push(format!("{argument}: {error}")),
            }
        }
        expanded
    }
}

pub fn not_a_flag(word: &str) -> String {
    format!("'{word}', which is neither a flag nor a command")
}

impl Options {
    /// Reads the flags that `cofferd --help` lists. One that is not understood is an error.
    pub fn from_flags(flags: impl IntoIterator<Item = impl Into<String>>) -> std::io::Result<Self> {
        let line = CommandLine::parse(flags.into_iter().map(Into::into)).map_err(std::io::Error::other)?;
        match line.complaints.into_iter().chain(line.operands.iter().map(|word| not_a_flag(word))).next() {
            Some(complaint) => Err(std::io::Error::other(complaint)),
            None => Ok(line.options),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::CompletionStyle;
    use crate::project::config::ArgumentLists;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(line.split(' ').map(String::from)).unwrap()
    }

    #[test]
    fn every_spelling_is_read_and_the_last_wins() {
        let line = parse(
            "-background-index=False --clang-tidy=0 --clang-tidy= -j 3 --limit-results 0 --limit-references=7 \
             -query-driver=/a/*,/b/** --query-driver /c --function-arg-placeholders=0 --log verbose",
        );
        let options = &line.options;
        assert_eq!(
            (options.background_index, options.clang_tidy, options.pool.jobs),
            (false, true, 3.try_into().ok())
        );
        assert_eq!((options.limit_results, options.limit_references), (usize::MAX, 7));
        assert_eq!(options.project.query_driver, ["/a/*", "/b/**", "/c"]);
        assert_eq!(options.project.overrides.argument_lists, Some(ArgumentLists::Delimiters));
        assert_eq!((line.log_level, line.complaints), (Some(LevelFilter::Debug), Vec::new()));
    }

    #[test]
    fn what_editors_pass_draws_no_complaint() {
        let line = parse(
            "--header-insertion=iwyu --completion-style=detailed --function-arg-placeholders --fallback-style=llvm \
             --pch-storage memory --cross-file-rename --background-index-priority=low --use-dirty-headers -j=2",
        );
        assert_eq!(line.complaints, [""; 0]);
        assert_eq!(line.options.fallback_style, "llvm");
        assert_eq!(line.options.completion_style, Some(CompletionStyle::Detailed));
    }

    #[test]
    fn a_mistake_is_named_and_the_rest_applies() {
        let line = parse("--frobnicate -j=0 --log=loud --limit-results --pretty");
        assert!(line.options.pretty);
        assert_eq!(
            line.complaints,
            [
                "--frobnicate: there is no such flag; --help lists them",
                "--j: '0' is not a whole number above 0",
                "--log: 'loud' is not one of error, info, verbose",
                "--limit-results: it needs a value",
            ]
        );
        assert!(CommandLine::parse(["--path-mappings=/a".into()]).is_err());
        assert!(CommandLine::parse(["--check".into()]).is_err());
    }

    #[test]
    fn a_file_holds_more_flags() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "--limit-results\r\n5 '--fallback-style=a b'\r\n").unwrap();
        let options = parse(&format!("--limit-results=1 @{}", file.path().display())).options;
        assert_eq!((options.limit_results, options.fallback_style.as_str()), (5, "a b"));
    }
}
