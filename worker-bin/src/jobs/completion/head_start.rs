//! Starts a completion before it is asked for.
//!
//! Most of a completion is the same anywhere in one function: loading the headers, and reading the declarations
//! before it. So Clang is given a file in which that function's body is an `#include` of a pipe, with the place to
//! complete just after. It does the common part and waits. The statements up to the caret then go into the pipe.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::PROBE;
use crate::clang::completion::{Completions, Courier, Options};
use crate::clang::{Invocation, Unit};
use crate::features::completion::{nesting, pruning};
use crate::protocol::input::{Digest, ParseInput, Reach};
use crate::protocol::text::Span;
use crate::syntax::lexer::{BYTE_ORDER_MARK, Lexer, TokenKind};

pub const OPTIONS: Options = Options::all();
/// The text after the place is fixed, and closes this many parentheses and blocks.
const DEPTH: usize = 24;
/// An older head start is not used, since a header that it read from the disk may have changed.
const SHELF_LIFE: Duration = Duration::from_secs(20);

/// All of a file but the inside of one function's body.
#[derive(Clone, Copy)]
pub struct Frame {
    inside: Span,
    key: Digest,
    /// Clang reads a class to its end before it parses the bodies in it.
    is_in_class: bool,
}

impl Frame {
    pub fn of(input: &ParseInput, invocation: &Invocation) -> Option<Self> {
        let body = input.focus.as_ref().filter(|focus| focus.reach != Reach::Declarations)?.region;
        let (own, others) = invocation.unsaved.split_first().filter(|((path, _), _)| *path == input.path)?;
        let inside = Span::new(body.start + 1, body.end.checked_sub(1)?);
        let (before, after) = (own.1.get(..inside.start as usize)?, own.1.get(inside.end as usize..)?);
        let is_last = |rest: &[u8]| rest.iter().all(|byte| b"}; \n".contains(byte));
        (before.ends_with(b"{") && after.starts_with(b"}")).then(|| Self {
            inside,
            key: Digest::of(&(Digest::of_content(before), Digest::of_content(after), others)),
            is_in_class: !after.strip_prefix(b"};\n").is_some_and(is_last),
        })
    }

    /// What goes into the pipe for a completion at `offset`. `None` if the fixed text could not close it properly.
    fn statements(&self, text: &[u8], offset: u32) -> Option<Vec<u8>> {
        let code = Span::new(self.inside.start, offset.max(self.inside.start));
        let open = nesting::unclosed(text, Lexer::within(text, code));
        let open: Vec<_> =
            open.iter().map(|it| it.of_bytes(text)).filter(|it| matches!(*it, b"{" | b"(" | b"[")).collect();
        let blocks = open.iter().take_while(|&&it| it == b"{").count();
        let is_plain = || {
            open[blocks..].iter().all(|&it| it == b"(")
                && Lexer::within(text, code).all(|token| token.kind != TokenKind::Directive)
        };
        (code.end == offset && open.len() <= DEPTH && (!self.is_in_class || is_plain()))
            .then(|| [&b"{".repeat(DEPTH - blocks), code.of_bytes(text)].concat())
    }
}

/// The empty unit through which a file is completed. It is away on another thread during a head start.
pub struct Runner {
    home: OnceCell<Courier>,
    away: Cell<Option<HeadStart>>,
}

struct HeadStart {
    key: Digest,
    began: Instant,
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

    fn has_started(&self, frame: &Frame, within: Duration) -> bool {
        let away = self.away.take();
        let has_started = away.as_ref().is_some_and(|it| it.key == frame.key && it.began.elapsed() < within);
        self.away.set(away);
        has_started
    }

    pub fn is_away(&self) -> bool {
        self.home.get().is_none()
    }

    /// Whether a completion that is soon to come in `frame` has a head start.
    pub fn is_ready(&self, frame: &Frame) -> bool {
        self.has_started(frame, SHELF_LIFE / 2)
    }

    /// Completes at `offset` with [`OPTIONS`], if a head start serves for that.
    pub fn resume(&self, frame: &Frame, text: &[u8], offset: u32) -> Option<Completions<'_>> {
        let statements = self.has_started(frame, SHELF_LIFE).then(|| frame.statements(text, offset))??;
        self.recall(&statements).unload()
    }

    /// Sends the unit ahead. The first of `files` is the one that `frame` is of.
    pub fn start(
        mut self,
        frame: Frame,
        mut files: Vec<(PathBuf, Vec<u8>)>,
        is_cxx: bool,
    ) -> io::Result<Self> {
        self.unit();
        let (reader, pipe) = io::pipe()?;
        let name = format!("/dev/fd/{}", reader.as_raw_fd());
        let Some(courier) = Path::new(&name).exists().then(|| self.home.take()).flatten() else {
            return Ok(self);
        };
        let thread = crate::host::deep().spawn(move || {
            let include = format!("\n#include \"{name}\"\n");
            let stand_in = format!("{include}{};{}", ")".repeat(DEPTH), "}".repeat(DEPTH));
            files[0].1.splice(frame.inside.range(), stand_in.bytes());
            if is_cxx {
                pruning::drop_global_values(&mut files[0].1, frame.inside.start - 1);
            }
            let mut offset = frame.inside.start as usize + include.len();
            if crate::host::is_worker_process() {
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
        self.away.set(Some(HeadStart { key: frame.key, began: Instant::now(), pipe, thread }));
        Ok(self)
    }
}
