//! The client's streams: pipes, sockets, a terminal or files.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, TryRecvError, bounded};
use mio::unix::pipe;
use mio::{Interest, Registry, Waker};

use super::backlog::write_what_fits;
use crate::lsp::framing::{Decoder, FrameError};

const CHUNK: usize = 1 << 16;

/// Where a client's messages come from and go to. Pipes and sockets are switched to nonblocking.
#[derive(Debug)]
pub struct Streams {
    pub input: OwnedFd,
    pub output: OwnedFd,
}

pub enum Received {
    Message(Result<Vec<u8>, FrameError>),
    Nothing,
    End,
}

enum Input {
    Polled {
        source: pipe::Receiver,
        may_be_readable: bool,
        chunk: Box<[u8]>,
    },
    /// A recorded session, which is always ready.
    Script(File),
    /// What cannot be polled is read by a thread.
    Relayed(Receiver<Vec<u8>>),
}

pub struct Connection {
    input: Input,
    output: Box<dyn Write>,
    decoder: Decoder,
}

fn is_pollable(file: &File) -> io::Result<bool> {
    let kind = file.metadata()?.file_type();
    Ok(kind.is_fifo() || kind.is_socket())
}

impl Connection {
    pub fn new(streams: Streams, registry: &Registry, waker: Arc<Waker>) -> io::Result<Self> {
        let (input, output) = (File::from(streams.input), File::from(streams.output));
        let input = if is_pollable(&input)? {
            let mut source = pipe::Receiver::from(OwnedFd::from(input));
            source.set_nonblocking(true)?;
            registry.register(&mut source, super::INPUT, Interest::READABLE)?;
            Input::Polled { source, may_be_readable: true, chunk: vec![0; CHUNK].into() }
        } else if input.metadata()?.is_file() {
            Input::Script(input)
        } else {
            Input::Relayed(relay(input, waker)?)
        };
        let output: Box<dyn Write> = if is_pollable(&output)? {
            let mut sink = pipe::Sender::from(OwnedFd::from(output));
            sink.set_nonblocking(true)?;
            registry.register(&mut sink, super::OUTPUT, Interest::WRITABLE)?;
            Box::new(sink)
        } else {
            Box::new(output)
        };
        Ok(Self { input, output, decoder: Decoder::default() })
    }

    pub fn is_script(&self) -> bool {
        matches!(self.input, Input::Script(_))
    }

    pub fn mark_readable(&mut self) {
        if let Input::Polled { may_be_readable, .. } = &mut self.input {
            *may_be_readable = true;
        }
    }

    pub fn read(&mut self) -> Received {
        loop {
            if let Some(message) = self.decoder.pop() {
                return Received::Message(message);
            }
            match &mut self.input {
                Input::Polled { may_be_readable: false, .. } => return Received::Nothing,
                Input::Polled { source, may_be_readable, chunk } => match source.read(chunk) {
                    Ok(length @ 1..) => self.decoder.push(&chunk[..length]),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => *may_be_readable = false,
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => return Received::End,
                },
                Input::Script(file) => match read_chunk(file) {
                    Some(chunk) => self.decoder.push(&chunk),
                    None => return Received::End,
                },
                Input::Relayed(chunks) => match chunks.try_recv() {
                    Ok(chunk) => self.decoder.push(&chunk),
                    Err(TryRecvError::Empty) => return Received::Nothing,
                    Err(TryRecvError::Disconnected) => return Received::End,
                },
            }
        }
    }

    /// Writes as much as the client takes now.
    pub fn write(&mut self, bytes: &mut VecDeque<u8>) -> io::Result<()> {
        write_what_fits(&mut self.output, bytes)
    }
}

/// `None` at the end.
fn read_chunk(file: &mut File) -> Option<Vec<u8>> {
    let mut chunk = vec![0; CHUNK];
    let length = file.read(&mut chunk).ok().filter(|&length| length > 0)?;
    chunk.truncate(length);
    Some(chunk)
}

fn relay(mut input: File, waker: Arc<Waker>) -> io::Result<Receiver<Vec<u8>>> {
    let (sender, receiver) = bounded(4);
    thread::Builder::new().name("input".into()).spawn(move || {
        while read_chunk(&mut input).is_some_and(|chunk| sender.send(chunk).is_ok()) {
            _ = waker.wake();
        }
        drop(sender);
        _ = waker.wake();
    })?;
    Ok(receiver)
}
