//! Parks a completion: starts it before it is asked for, and has it wait on a pipe.
//!
//! Most of a completion is the same anywhere in one function: loading the headers, and reading the declarations
//! before it. So Clang is given a file in which that function's body is an `#include` of a pipe, with the place to
//! complete just after. It does the common part and waits. The statements up to the caret then go into the pipe.
//! No statement can be read ahead, since Clang scans a body for the place to complete before it parses any of it.
//! For the first completion in a function, another run waits at the top of the file.
//!
//! The pipe is named `/dev/fd/N`, and the wait is a thread that is blocked in Clang's `read`. This breaks it:
//!
//! - No `/dev/fd`, as in a container without `/proc`. Then nothing is parked, and each completion runs whole.
//! - A Clang that takes a pipe's size from `stat` and does not read it to its end. It would see no statements, and
//!   `parking_changes_no_result` would fail.
//! - A change to the text outside the body, or to another unsaved buffer. [`Spot`] holds a digest of those, and a
//!   completion with another digest runs whole.
//! - Text that means something else in another file: an `#include` in the body, or braces that the fixed text after
//!   the pipe does not close. `Spot::piped_text` refuses it.
//! - A child process that inherits the pipe's writing end, so that Clang never sees the end of the file. The pipe is
//!   closed on `exec`, and must stay so.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use super::PROBE;
use crate::clang::completion::{Completions, Options, SendableUnit};
use crate::clang::{Invocation, Unit, budget};
use crate::protocol::input::{Base, Digest, ParseInput};
use crate::protocol::structure::Part;
use crate::protocol::worker::Role;
use crate::syntax::directives::{Directive, DirectiveKind};
use crate::syntax::lexer::BYTE_ORDER_MARK;
use crate::syntax::tree::Tree;
use crate::text::Span;

pub const OPTIONS: Options = Options::all();
/// The text after the place is fixed, and closes this many parentheses and blocks.
const DEPTH: usize = 24;
/// A number has no members, so this is the quickest way to end a completion.
const NOTHING_TO_LIST: &[u8] = b"0 .";

/// Where a completion is parked.
#[derive(Clone, Copy)]
pub struct Spot {
    /// What the `#include` of the pipe replaces.
    inside: Span,
    /// Stands for all the rest of the text, which must not change while the completion waits.
    key: Digest,
    pub kind: SpotKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpotKind {
    /// Of no use inside a class. Clang reads a class to its end before it parses the bodies in it, and the pipe
    /// gives it only the text up to the caret.
    TopOfFile,
    /// A body that only closing braces follow.
    Function,
    /// A body with more of its class after it. Clang finds its end by counting braces, so they must match.
    Method,
}

impl Spot {
    pub fn of_file(input: &ParseInput, invocation: &Invocation) -> Option<Self> {
        let (_, others) = invocation.unsaved.split_first().filter(|((path, _), _)| *path == input.path)?;
        // With nothing precompiled it would read every header, while another worker does the same for the preamble.
        (input.base != Some(Base::Skim)).then(|| Self {
            inside: Span::default(),
            key: Digest::of(others),
            kind: SpotKind::TopOfFile,
        })
    }

    pub fn of_body(input: &ParseInput, invocation: &Invocation) -> Option<Self> {
        let body = input.focus.as_ref().filter(|focus| focus.part != Part::Declarations)?.region;
        let (others, (_, text)) = (Self::of_file(input, invocation)?.key, invocation.unsaved.first()?);
        let inside = Span::new(body.start + 1, body.end.checked_sub(1)?);
        let (before, after) = (text.get(..inside.start as usize)?, text.get(inside.end as usize..)?);
        let is_last = |rest: &[u8]| rest.iter().all(|byte| b"}; \n".contains(byte));
        (before.ends_with(b"{") && after.starts_with(b"}")).then(|| Self {
            inside,
            key: Digest::of(&(Digest::of_content(before), Digest::of_content(after), others)),
            kind: if after.strip_prefix(b"};\n").is_some_and(is_last) {
                SpotKind::Function
            } else {
                SpotKind::Method
            },
        })
    }

    /// What goes into the pipe for a completion at `offset`. `None` if it would mean something else there.
    fn piped_text(&self, text: &[u8], offset: u32) -> Option<Vec<u8>> {
        let code = text.get(self.inside.start as usize..offset as usize)?;
        // A header would be looked for beside the pipe.
        if Directive::all(code).any(|it| self.kind == SpotKind::Method || it.kind == DirectiveKind::Include) {
            return None;
        }
        if self.kind != SpotKind::Method {
            return Some(code.into());
        }
        let tree = Tree::new(code, Span::from(0..code.len()));
        let leaves_method = tree.nodes().any(|it| it.is("}") && it.partner().is_none());
        let blocks = tree.open_brackets().skip_while(|it| it.is("("));
        let is_closed_by_fixed_text =
            tree.open_brackets().count() <= DEPTH && blocks.clone().all(|it| it.is("{"));
        (is_closed_by_fixed_text && !leaves_method)
            .then(|| [&b"{".repeat(DEPTH - blocks.count()), code].concat())
    }
}

/// The empty unit through which a file is completed. Exactly one of the fields is set.
pub struct Runner {
    /// A cell, because a completion ends the wait through a shared reference, and its results borrow the unit.
    idle: OnceCell<SendableUnit>,
    parked: Cell<Option<Parked>>,
}

/// A thread that has the unit, and is waiting in Clang's read of the pipe.
struct Parked {
    key: Digest,
    pipe: PipeWriter,
    thread: JoinHandle<SendableUnit>,
}

impl Parked {
    fn finish(self, statements: &[u8]) -> SendableUnit {
        let Self { mut pipe, thread, .. } = self;
        // Clang may have ended without reading, as when the function is in a branch that is skipped.
        _ = pipe.write_all(statements);
        drop(pipe);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Runner {
    pub fn new(unit: Unit) -> Self {
        Self { idle: SendableUnit::new(unit).into(), parked: Cell::default() }
    }

    /// If a completion is parked, it reads `statements` and runs to its end.
    fn unpark(&self, statements: &[u8]) -> &SendableUnit {
        self.idle.get_or_init(|| {
            self.parked.take().expect("a runner that is not idle is parked").finish(statements)
        })
    }

    /// Gives up a parked completion.
    pub fn unit(&self) -> &Unit {
        self.unpark(NOTHING_TO_LIST).unit()
    }

    fn is_parked_at(&self, spot: &Spot) -> bool {
        let parked = self.parked.take();
        let is_there = parked.as_ref().is_some_and(|it| it.key == spot.key);
        self.parked.set(parked);
        is_there
    }

    pub fn is_parked(&self) -> bool {
        self.idle.get().is_none()
    }

    /// Completes at `offset` with [`OPTIONS`], if the parked completion serves for that.
    pub fn resume(&self, spot: &Spot, text: &[u8], offset: u32) -> Option<Completions<'_>> {
        let statements = self.is_parked_at(spot).then(|| spot.piped_text(text, offset))??;
        self.unpark(&statements).take_results()
    }

    /// Parks a completion at `spot`, unless one is there. The first of `files` is the one that `spot` is in.
    pub fn park(self, spot: Spot, files: impl FnOnce() -> Vec<(PathBuf, Vec<u8>)>) -> io::Result<Self> {
        if self.is_parked_at(&spot) {
            return Ok(self);
        }
        let (reader, pipe) = io::pipe()?;
        let name = format!("/dev/fd/{}", reader.as_raw_fd());
        if !Path::new(&name).exists() {
            return Ok(self);
        }
        let mut files = files();
        let thread = budget::thread().spawn(move || {
            // An earlier completion is given up on this thread, so that no reply waits for that.
            self.unpark(NOTHING_TO_LIST);
            let unit = self.idle.into_inner().expect("it was just unparked");
            let offset = include_pipe(&mut files[0].1, spot.inside, &name);
            let files: Vec<_> = files.iter().map(|(path, text)| (path.as_path(), Cow::from(text))).collect();
            unit.complete_and_keep(&files, files[0].0, offset, OPTIONS);
            drop(reader);
            unit
        })?;
        Ok(Self { idle: OnceCell::new(), parked: Cell::new(Some(Parked { key: spot.key, pipe, thread })) })
    }
}

/// Puts an `#include` of the pipe in place of `inside`. Returns the offset at which to complete.
fn include_pipe(text: &mut Vec<u8>, inside: Span, pipe: &str) -> u32 {
    let include = format!("\n#include \"{pipe}\"\n");
    let stand_in = format!("{include}{};{}", ")".repeat(DEPTH), "}".repeat(DEPTH));
    text.splice(inside.range(), stand_in.bytes());
    let mut offset = inside.start as usize + include.len();
    if Role::of_this_process().is_some() {
        // Clang loads every comment of the headers to find the first, which would take longer than all the rest.
        // Only printing a declaration makes it do so earlier, and only a worker process has a log to print it to.
        let opening = format!("typedef int {PROBE};\n#pragma clang __debug dump {PROBE}\n");
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        text.splice(mark..mark, opening.bytes());
        offset += opening.len();
    }
    offset as u32
}
