//! A worker process and its two nonblocking pipes.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use cofferd_worker::host::MALLOC_TUNABLES;
use cofferd_worker::os;
use cofferd_worker::protocol::wire::{self, FromWorker, ToWorker};
use cofferd_worker::protocol::worker::Role;
use mio::unix::pipe::{self, Receiver, Sender};
use mio::{Interest, Registry, Token};

use super::logs::Log;
use crate::driver::backlog::write_what_fits;
use crate::pool::{Exit, Usage};

/// A buffer that grew past this for one message is not kept.
const KEPT_BUFFER: usize = 256 << 10;

pub struct Process {
    child: Child,
    /// Once it is, its pid may be another process's.
    is_reaped: bool,
    log: Option<Log>,
    requests: Sender,
    replies: Receiver,
    unsent: VecDeque<u8>,
    unread: Vec<u8>,
    has_greeted: bool,
}

impl Process {
    /// It blocks.
    pub fn start(program: Option<&Path>, role: Role, log: Option<Log>) -> io::Result<Self> {
        let ((requests, input), (output, replies)) = (pipe::new()?, pipe::new()?);
        input.set_nonblocking(false)?;
        output.set_nonblocking(false)?;
        // A file's text or its spans should cross in one piece. A user's pipes share a quota, though, and
        // there may be a stateless worker for every CPU.
        let capacity = if role == Role::Stateful { 1 << 20 } else { 256 << 10 };
        os::enlarge_pipe(&requests, capacity);
        os::enlarge_pipe(&replies, capacity);

        let mut tunables = std::ffi::OsString::from(MALLOC_TUNABLES);
        if let Some(chosen) = std::env::var_os("GLIBC_TUNABLES") {
            tunables.extend([":".into(), chosen]);
        }
        let mut command = program.map_or_else(os::own_program, |program| Ok(Command::new(program)))?;
        command
            .arg(role.flag())
            .env("GLIBC_TUNABLES", tunables)
            .stdin(OwnedFd::from(input))
            .stdout(OwnedFd::from(output))
            .stderr(log.as_ref().map_or_else(|| Ok(nowhere()), Log::stream)?)
            .process_group(0);
        let child = command.spawn().map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", command.get_program().display()))
        })?;
        let (unsent, unread) = Default::default();
        Ok(Self { child, is_reaped: false, log, requests, replies, unsent, unread, has_greeted: false })
    }

    pub fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut self.requests, token, Interest::WRITABLE)?;
        registry.register(&mut self.replies, token, Interest::READABLE)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log_path(&self) -> Option<PathBuf> {
        self.log.as_ref().map(|log| log.path.clone())
    }

    pub fn measure(&self) -> Option<Usage> {
        self.log.iter().for_each(Log::keep_small);
        os::usage(self.pid())
    }

    /// A job that cannot be put into a frame is answered here.
    pub fn send(&mut self, message: ToWorker) -> Option<FromWorker> {
        match (wire::frame(&message), message) {
            (Ok(frame), _) if self.unsent.is_empty() => self.unsent = frame.into(),
            (Ok(frame), _) => self.unsent.extend(frame),
            (Err(error), ToWorker::Run(id, _)) => return Some(FromWorker::Done(id, Err(error.into()))),
            (Err(_), _) => {}
        }
        self.flush();
        None
    }

    fn flush(&mut self) {
        if write_what_fits(&mut self.requests, &mut self.unsent).is_err() {
            // The worker is gone, and the end of its other pipe will say how.
            self.unsent.clear();
        }
    }

    /// Writes and reads all that the pipes allow. If the worker has ended, it is reaped.
    pub fn exchange(&mut self, mut deliver: impl FnMut(FromWorker)) -> Option<Exit> {
        self.flush();
        loop {
            // In pieces, so that a program that is no worker is found out before it fills the memory.
            let read = (&self.replies).take(1 << 20).read_to_end(&mut self.unread);
            if let Err(error) = self.decode(&mut deliver) {
                self.reap();
                return Some(Exit::Broken(error.to_string()));
            }
            match read {
                Ok(1..) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return None,
                Ok(0) | Err(_) => return Some(self.reap()),
            }
        }
    }

    fn decode(&mut self, deliver: &mut impl FnMut(FromWorker)) -> io::Result<()> {
        let mut rest = self.unread.as_slice();
        if !self.has_greeted {
            let greeting = wire::greeting();
            match rest.strip_prefix(greeting.as_bytes()) {
                Some(frames) => (rest, self.has_greeted) = (frames, true),
                None if greeting.as_bytes().starts_with(rest) => return Ok(()),
                None => return Err(io::Error::other("it is not the worker of this build of cofferd")),
            }
        }
        while let Some(message) = wire::take_frame(&mut rest)? {
            deliver(message);
        }
        self.unread.drain(..self.unread.len() - rest.len());
        if self.unread.is_empty() {
            self.unread.shrink_to(KEPT_BUFFER);
        }
        Ok(())
    }

    /// Kills the worker and the programs that it runs.
    pub fn kill(&mut self) {
        if !self.is_reaped {
            cofferd_worker::os::kill_group(&self.child);
            // In case it has left its group.
            self.child.kill().ok();
        }
    }

    /// A process frees its memory before it closes its pipes, so after their end this hardly waits.
    fn reap(&mut self) -> Exit {
        self.kill();
        self.is_reaped = true;
        match self.child.wait() {
            Ok(status) => status.signal().map_or(Exit::Status(status.code().unwrap_or(0)), Exit::Signal),
            Err(error) => Exit::Broken(error.to_string()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.reap();
    }
}

/// A bare chroot has no `/dev/null`. Our own standard error carries no protocol either.
fn nowhere() -> Stdio {
    std::fs::File::options().write(true).open("/dev/null").map_or_else(|_| Stdio::inherit(), Stdio::from)
}
