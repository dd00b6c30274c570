//! Ctrl+C, and other requests to stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cofferd_worker::os;
use libc::{SIGHUP, SIGINT, SIGTERM};
use mio::{Interest, Registry};

/// Whether the server installs signal handlers. A program that embeds it keeps its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signals {
    /// An interrupt ends it in good order, and a crash of Clang on one of its threads is caught.
    Handle,
    Leave,
}

pub struct Interrupts(Option<signal_hook_mio::v1_0::Signals>);

fn exit_code(signal: i32) -> u8 {
    128 + signal as u8
}

impl Interrupts {
    pub fn new(signals: Signals, registry: &Registry) -> io::Result<Self> {
        if signals == Signals::Leave {
            return Ok(Self(None));
        }
        let stopping = Arc::new(AtomicBool::new(false));
        // `nohup` asks for a hangup to be ignored.
        let heeded = [SIGINT, SIGTERM].into_iter().chain((!os::is_ignored(SIGHUP)).then_some(SIGHUP));
        for signal in heeded.clone() {
            // In this order, the first signal arms what the second one triggers: an exit from the handler itself.
            signal_hook::flag::register_conditional_shutdown(
                signal,
                exit_code(signal).into(),
                stopping.clone(),
            )?;
            signal_hook::flag::register(signal, stopping.clone())?;
        }
        let mut source = signal_hook_mio::v1_0::Signals::new(heeded)?;
        registry.register(&mut source, super::SIGNALS, Interest::READABLE)?;
        Ok(Self(Some(source)))
    }

    /// The exit code for a signal that has come, if one has.
    pub fn received(&mut self) -> Option<u8> {
        self.0.as_mut()?.pending().next().map(exit_code)
    }
}
