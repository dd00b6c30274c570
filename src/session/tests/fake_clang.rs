//! Stands in for Clang, for a language so small that a test knows every right answer.
//!
//! Each line with braces is a function. The word `bad` is an error, and so is `api` once the one header says `gone`.

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::analysis::{Analysis, CompileJob, Compiled};
use cofferd_worker::protocol::diagnostic::{Diagnostic, Severity, Source};
use cofferd_worker::protocol::input::{Base, Digest, Overlay};
use cofferd_worker::protocol::job::{Job, Output};
use cofferd_worker::protocol::preamble::{Preamble, PreambleJob, Provided};
use cofferd_worker::protocol::query::{Answer, Query};
use cofferd_worker::protocol::structure::{Body, Structure};
use cofferd_worker::text::Span;
use rustc_hash::FxHashMap;

pub const HEADER: &str = "a.h";
pub const INCLUDE: &str = "#include \"a.h\"\n";

/// What a job will send.
pub struct Script {
    pub partial: Option<Output>,
    pub output: Output,
}

pub struct FakeClang {
    header: PathBuf,
    /// By record, the header as each preamble read it.
    preambles: FxHashMap<PathBuf, String>,
}

impl FakeClang {
    pub fn new(root: &Path) -> Self {
        Self { header: root.join(HEADER), preambles: FxHashMap::default() }
    }

    /// A job reads its files when it starts, however late it ends.
    pub fn start(&mut self, job: &Job) -> Script {
        match job {
            Job::Preamble(job) => self.precompile(job),
            Job::Compile(job) => self.parse(job),
            Job::Query(job) => {
                let answer = match job.query {
                    Query::Hover(_) => Answer::Hover(None.into()),
                    Query::Selection(_) => Answer::Selection(vec![job.at].into()),
                    ref other => panic!("no script for {other:?}"),
                };
                Script { partial: None, output: answer.into() }
            }
            Job::Echo(echo) => Script { partial: None, output: Output::Echo(echo.clone()) },
            other => panic!("no script for a job of the kind '{}'", other.name()),
        }
    }

    fn read_header(&self, overlays: &[Overlay]) -> String {
        let unsaved = overlays.iter().find(|overlay| overlay.path == self.header);
        unsaved.map_or_else(|| std::fs::read_to_string(&self.header).unwrap(), |it| it.text.to_string())
    }

    fn precompile(&mut self, job: &PreambleJob) -> Script {
        let header = self.read_header(&job.overlays);
        let record = job.cache.join(format!("{}.record", Digest::of(&(&job.path, &job.text, &header))));
        let was_cached = self.preambles.insert(record.clone(), header).is_some();
        let (image, inputs) = (record.with_extension("pch"), vec![self.header.clone()]);
        let preamble = Preamble {
            record,
            image,
            inputs,
            first_read_at: vec![9],
            size: 0,
            absent: Vec::new(),
            was_cached,
        };
        Script {
            partial: (!was_cached).then(|| Provided::Building.into()),
            output: Provided::Ready(preamble).into(),
        }
    }

    fn parse(&self, job: &CompileJob) -> Script {
        let input = &job.input;
        let mut analysis = Analysis::default();
        let header = match &input.base {
            Some(Base::Preamble(record)) => self.preambles[record].clone(),
            Some(Base::Layer(image)) => self.preambles[&image.with_extension("record")].clone(),
            Some(Base::Skim | Base::FirstHeader { .. }) | None => {
                analysis.headers.extend(input.text.contains(INCLUDE).then(|| self.header.clone()));
                self.read_header(&input.overlays)
            }
        };
        let is_read =
            |error: &Span| input.focus.iter().flat_map(|it| &it.omitted).all(|it| !it.covers(*error));
        let diagnostic = |span: Span| {
            Diagnostic::new(
                span,
                Severity::Error,
                Source::Clang,
                format!("error at {}", span.of(&input.text)),
            )
        };
        analysis.diagnostics =
            errors(&input.text, &header).into_iter().filter(is_read).map(diagnostic).collect();
        analysis.structure = Structure { bodies: bodies(&input.text), ..Structure::default() };
        let partial = Some(Compiled::Diagnostics(analysis.diagnostics.clone()).into());
        Script { partial, output: Compiled::Analysis(analysis.into()).into() }
    }
}

/// In order.
pub fn errors(text: &str, header: &str) -> Vec<Span> {
    let words = if header.contains("gone") { &["bad", "api"][..] } else { &["bad"] };
    let found = words.iter().flat_map(|word| text.match_indices(word));
    let mut spans: Vec<_> = found.map(|(at, word)| Span::from(at..at + word.len())).collect();
    spans.sort_by_key(|span| span.start);
    spans
}

fn bodies(text: &str) -> Vec<Body> {
    let (mut bodies, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        if let (Some(open), Some(close)) = (line.find('{'), line.rfind('}')) {
            let (span, definition) =
                (Span::from(start + open..start + close + 1), Span::from(start..start + close + 1));
            bodies.push(Body {
                span,
                definition,
                name: Span::at(start as u32),
                is_template: false,
                omissible: span,
                declares: Vec::new(),
                declaration: definition,
                open_scopes: 0,
            });
        }
        start += line.len();
    }
    bodies
}
