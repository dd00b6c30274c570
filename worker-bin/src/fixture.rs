//! Small projects for the features' tests, written as marked source.
//!
//! `$0` marks the caret and `«…»` marks a span. A line `//- NAME` starts a file; without one the text is
//! `main.cpp`. The first file is the one parsed, over its preamble, as the server would parse it.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tempfile::TempDir;

use crate::clang::{Library, Recovery};
use crate::jobs::{JobContext, Signal, preamble};
use crate::parse;
use crate::parse::ParsedFile;
use crate::protocol::input::{Base, CompileCommand, ParseInput};
use crate::protocol::preamble::PreambleJob;
use crate::syntax;
use crate::text::{Language, Span};

/// A text with its marks taken out.
#[derive(Clone, Debug, Default)]
pub struct Marked {
    pub path: PathBuf,
    pub text: String,
    pub carets: Vec<u32>,
    /// In the order of their opening marks.
    pub spans: Vec<Span>,
}

impl Marked {
    pub fn new(source: &str) -> Self {
        let (mut marked, mut open) = (Self::default(), Vec::new());
        for character in source.replace("$0", "\0").chars() {
            let offset = marked.text.len() as u32;
            match character {
                '\0' => marked.carets.push(offset),
                '«' => {
                    open.push(marked.spans.len());
                    marked.spans.push(Span::at(offset));
                }
                '»' => marked.spans[open.pop().expect("a » without a «")].end = offset,
                _ => marked.text.push(character),
            }
        }
        marked
    }

    /// The first caret, else the first span.
    pub fn at(&self) -> Span {
        self.carets.first().map_or_else(|| self.spans[0], |&caret| Span::at(caret))
    }
}

pub struct Fixture {
    pub files: Vec<Marked>,
    pub input: ParseInput,
    /// Holds the files, and the cache.
    pub folder: TempDir,
}

impl Fixture {
    pub fn new(source: &str) -> Self {
        Self::with_flags(source, &[])
    }

    pub fn with_flags(source: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let named = source
            .trim_start()
            .strip_prefix("//- ")
            .map_or_else(|| format!("main.cpp\n{source}"), str::to_owned);
        let files: Vec<_> = (named.split("//- "))
            .map(|part| part.split_once('\n').unwrap())
            .map(|(name, text)| Marked { path: root.join(name), ..Marked::new(text) })
            .collect();
        for file in &files {
            std::fs::create_dir_all(file.path.parent().unwrap()).unwrap();
            std::fs::write(&file.path, &file.text).unwrap();
        }
        let (path, text) = (files[0].path.clone(), files[0].text.as_str());
        let extension = path.extension().unwrap();
        let (language, standard) =
            if extension == "c" { (Language::C, "-std=gnu17") } else { (Language::Cxx, "-std=c++20") };
        let command = Arc::new(CompileCommand {
            root: root.clone(),
            directory: root.clone(),
            compiler: "/usr/bin/clang".into(),
            flags: [&[standard], flags].concat().into_iter().map(String::from).collect(),
            language,
            is_header: extension == "h",
            links: Vec::new(),
        });
        let mut input = ParseInput::new(path.clone(), text.into(), command.clone());
        if let bound @ 1.. = syntax::preamble::bound(text.as_bytes()) as usize {
            let (cache, text) = (root.join("cache"), text[..bound].into());
            let job = PreambleJob { cache, path, text, command, overlays: Vec::new(), damaged: None };
            input.base =
                Some(Base::Preamble(run(|context| preamble::provide(&job, context)).0.unwrap().record));
        }
        Self { files, input, folder }
    }

    pub fn main(&self) -> &Marked {
        &self.files[0]
    }

    pub fn parse(&self) -> ParsedFile {
        run(|_| parse::parse(&self.input)).0.unwrap()
    }
}

/// Runs a job on this thread, and returns its result with the signals that it sent.
pub fn run<T>(job: impl FnOnce(&JobContext) -> T) -> (T, Vec<Signal>) {
    let installation = &Library::load(Recovery::Die).unwrap().installation;
    let signals = RefCell::new(Vec::new());
    let result = job(&JobContext {
        installation,
        stop: &AtomicBool::new(false),
        signal: &|it| signals.borrow_mut().push(it),
    });
    (result, signals.take())
}
