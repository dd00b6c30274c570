//! Starts a completion before it is asked for.
//!
//! Most of a completion is the same anywhere in one function: loading the headers, and reading the declarations
//! before it. So Clang is given a file in which that function's body is an `#include` of a pipe, with the place to
//! complete just after. It does the common part and waits. The statements up to the caret then go into the pipe.
//! For the first completion in a function, another run waits at the top of the file.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use super::PROBE;
use crate::clang::completion::{Completions, Courier, Options};
use crate::clang::{Invocation, Unit};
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

/// All of a file but the part that comes through the pipe.
#[derive(Clone, Copy)]
pub struct Frame {
    inside: Span,
    key: Digest,
    pub hole: Hole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hole {
    /// It serves no place in a class, since Clang reads a class to its end before it parses the bodies in it.
    File,
    Function,
    Method,
}

impl Frame {
    pub fn of_file(input: &ParseInput, invocation: &Invocation) -> Option<Self> {
        let (_, others) = invocation.unsaved.split_first().filter(|((path, _), _)| *path == input.path)?;
        // It would read every header, while a worker does the same to precompile them.
        (input.base != Some(Base::Skim)).then(|| Self {
            inside: Span::default(),
            key: Digest::of(others),
            hole: Hole::File,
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
            hole: if after.strip_prefix(b"};\n").is_some_and(is_last) {
                Hole::Function
            } else {
                Hole::Method
            },
        })
    }

    /// What goes into the pipe for a completion at `offset`. `None` if it would mean something else there.
    fn filling(&self, text: &[u8], offset: u32) -> Option<Vec<u8>> {
        let code = text.get(self.inside.start as usize..offset as usize)?;
        // A header would be looked for beside the pipe.
        if Directive::all(code).any(|it| self.hole == Hole::Method || it.kind == DirectiveKind::Include) {
            return None;
        }
        if self.hole != Hole::Method {
            return Some(code.into());
        }
        let tree = Tree::new(code, Span::from(0..code.len()));
        let leaves_method = tree.nodes().any(|it| it.is("}") && it.partner().is_none());
        let blocks = tree.open_brackets().skip_while(|it| it.is("("));
        let is_closed_by_frame = tree.open_brackets().count() <= DEPTH && blocks.clone().all(|it| it.is("{"));
        (is_closed_by_frame && !leaves_method).then(|| [&b"{".repeat(DEPTH - blocks.count()), code].concat())
    }
}

/// The empty unit through which a file is completed. It is away on another thread during a head start.
pub struct Runner {
    home: OnceCell<Courier>,
    away: Cell<Option<HeadStart>>,
}

struct HeadStart {
    key: Digest,
    pipe: PipeWriter,
    thread: JoinHandle<Courier>,
}

impl HeadStart {
    fn finish(self, statements: &[u8]) -> Courier {
        let Self { mut pipe, thread, .. } = self;
        // Clang may have ended without reading, as when the function is in a branch that is skipped.
        _ = pipe.write_all(statements);
        drop(pipe);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Runner {
    pub fn new(unit: Unit) -> Self {
        Self { home: Courier::new(unit).into(), away: Cell::default() }
    }

    fn recall(&self, statements: &[u8]) -> &Courier {
        self.home.get_or_init(|| self.away.take().expect("it is away if it is not home").finish(statements))
    }

    /// Gives up a head start, with the quickest completion that there is.
    pub fn unit(&self) -> &Unit {
        self.recall(b"0 .").unit()
    }

    fn has_started(&self, frame: &Frame) -> bool {
        let away = self.away.take();
        let has_started = away.as_ref().is_some_and(|it| it.key == frame.key);
        self.away.set(away);
        has_started
    }

    pub fn is_away(&self) -> bool {
        self.home.get().is_none()
    }

    /// Completes at `offset` with [`OPTIONS`], if a head start serves for that.
    pub fn resume(&self, frame: &Frame, text: &[u8], offset: u32) -> Option<Completions<'_>> {
        let statements = self.has_started(frame).then(|| frame.filling(text, offset))??;
        self.recall(&statements).unload()
    }

    /// Sends the unit ahead, unless it is ready. The first of `files` is the one that `frame` is of.
    pub fn start(
        mut self,
        frame: Frame,
        files: impl FnOnce() -> Vec<(PathBuf, Vec<u8>)>,
    ) -> io::Result<Self> {
        if self.has_started(&frame) {
            return Ok(self);
        }
        let (reader, pipe) = io::pipe()?;
        let name = format!("/dev/fd/{}", reader.as_raw_fd());
        if !Path::new(&name).exists() {
            return Ok(self);
        }
        // An earlier head start is given up on the new thread, so that no reply waits for that.
        let mut earlier = std::mem::replace(&mut self, Self { home: OnceCell::new(), away: Cell::default() });
        let mut files = files();
        let thread = crate::clang::budget::thread().spawn(move || {
            earlier.unit();
            let courier = earlier.home.take().expect("it was just recalled");
            let include = format!("\n#include \"{name}\"\n");
            let stand_in = format!("{include}{};{}", ")".repeat(DEPTH), "}".repeat(DEPTH));
            files[0].1.splice(frame.inside.range(), stand_in.bytes());
            let mut offset = frame.inside.start as usize + include.len();
            if Role::of_this_process().is_some() {
                // Clang loads every comment of the headers to find the first, which would take longer than all
                // the rest. Only printing a declaration makes it do so earlier, and that goes to the worker's log.
                let opening = format!("typedef int {PROBE};\n#pragma clang __debug dump {PROBE}\n");
                let mark = if files[0].1.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
                files[0].1.splice(mark..mark, opening.bytes());
                offset += opening.len();
            }
            let files: Vec<_> = files.iter().map(|(path, text)| (path.as_path(), Cow::from(text))).collect();
            courier.load(&files, files[0].0, offset as u32, OPTIONS);
            drop(reader);
            courier
        })?;
        self.away.set(Some(HeadStart { key: frame.key, pipe, thread }));
        Ok(self)
    }
}
