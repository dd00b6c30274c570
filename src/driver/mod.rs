//! The poll loop, and all that touches the OS. It moves bytes and events; the [`Session`] decides.

mod backlog;
pub mod control;
mod helpers;
mod signals;
mod streams;
mod turns;
mod watches;
pub mod workers;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Poll, Token, Waker};

pub use signals::Signals;
pub use streams::Streams;

use crate::cache::Cache;
use crate::options::Options;
use crate::schedule::Scheduler;
use crate::session::{Action, Event, Peer, Session};
use control::Control;
use helpers::Helpers;
use signals::Interrupts;
use streams::{Connection, Received};
use turns::Turn;
use watches::Watches;
use workers::Workers;

const WAKER: Token = Token(0);
const INPUT: Token = Token(1);
const OUTPUT: Token = Token(2);
const SIGNALS: Token = Token(3);
const WATCHES: Token = Token(4);
const FIRST_WORKER: usize = 1 << 20;

/// How long the last replies may take to be read, once the server is to exit.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// Serves one client until it says `exit` or goes away. Returns the exit code that clangd would give.
pub fn serve(options: Options, streams: Streams, signals: Signals) -> io::Result<u8> {
    // A host that forgot this call would start itself without end.
    cofferd_worker::host::run_if_worker();
    let poll = Poll::new()?;
    let (registry, cache) = (poll.registry(), Cache::open());
    let waker = Arc::new(Waker::new(registry, WAKER)?);
    let scheduler = Scheduler::new(options.pool.clone(), workers::machine(), Instant::now());
    let features = [crate::features::ALL, &[crate::terminal::FEATURE]].concat();
    let mut driver = Driver {
        connection: Connection::new(streams, registry, waker.clone())?,
        interrupts: Interrupts::new(signals, registry)?,
        watches: Watches::new(registry),
        workers: Workers::new(
            registry.try_clone()?,
            waker.clone(),
            FIRST_WORKER,
            &options.pool,
            cache.folder("logs"),
            signals,
        ),
        helpers: Helpers::new(waker),
        control: Control::listen(&cache, registry),
        session: Session::new(options, scheduler, cache, features, Instant::now()),
        poll,
    };
    let exit_code = driver.run()?;
    driver.flush()?;
    Ok(exit_code)
}

struct Driver {
    poll: Poll,
    connection: Connection,
    interrupts: Interrupts,
    watches: Watches,
    workers: Workers,
    helpers: Helpers,
    control: Option<Control>,
    session: Session,
}

impl Driver {
    fn run(&mut self) -> io::Result<u8> {
        let mut ready = Events::with_capacity(256);
        let mut has_more = true;
        loop {
            let deadline = if has_more { Some(Instant::now()) } else { self.session.next_deadline() };
            self.wait(&mut ready, deadline)?;
            let turn = Turn::begin();
            ready.iter().for_each(|event| self.ready(event.token()));
            has_more = turns::serve(|| self.finish_errand());
            has_more |= turns::serve(|| self.tend_watches());
            self.watches.limitation().into_iter().for_each(|loss| self.session.note_limitation(loss));
            has_more |= turns::serve(|| self.read_client());
            self.session.advance(Instant::now());
            let was_congested = self.session.is_client_congested();
            if self.connection.write(self.session.unsent()).is_err() {
                self.session.stop(1);
            }
            has_more |= was_congested && !self.session.is_client_congested();
            has_more |= self.connection.is_script() && self.session.has_answered_all();
            while let Some(action) = self.session.poll_action() {
                match action {
                    Action::Errand(errand) => self.helpers.run(errand),
                    Action::Watch(folders) => {
                        let before = self.watches.limitation();
                        self.watches.add(folders);
                        has_more |= self.watches.limitation() != before;
                    }
                    Action::Reply(peer, body) => self.control.iter_mut().for_each(|it| it.reply(peer, &body)),
                    Action::Exit(code) => return Ok(code),
                }
            }
            let mut events = Vec::new();
            while let Some(command) = self.session.poll_pool_command() {
                self.workers.execute(command, &mut events);
            }
            has_more |= !events.is_empty() || self.watches.has_work();
            self.handle(events.into_iter().map(Event::Pool));
            turn.end();
        }
    }

    fn wait(&mut self, ready: &mut Events, deadline: Option<Instant>) -> io::Result<()> {
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        match self.poll.poll(ready, timeout) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            result => result,
        }
    }

    fn handle(&mut self, events: impl IntoIterator<Item = Event>) {
        events.into_iter().for_each(|event| self.session.handle(event, Instant::now()));
    }

    fn ready(&mut self, token: Token) {
        let mut from_workers = Vec::new();
        match token {
            WAKER => self.workers.woken(&mut from_workers),
            INPUT => self.connection.mark_readable(),
            OUTPUT => {}
            SIGNALS => self.interrupts.received().into_iter().for_each(|code| self.session.stop(code)),
            WATCHES => self.watches.mark_readable(),
            token if control::TOKENS.contains(&token.0) => {
                let messages = self.control.as_mut().map(|it| it.ready(token, self.poll.registry()));
                self.handle(messages.unwrap_or_default());
            }
            token => self.workers.ready(token, &mut from_workers),
        }
        self.handle(from_workers.into_iter().map(Event::Pool));
    }

    /// Returns whether there was one.
    fn finish_errand(&mut self) -> bool {
        self.helpers.next_finished().map(|done| self.handle([Event::ErrandDone(done)])).is_some()
    }

    /// Returns whether there is more to do.
    fn tend_watches(&mut self) -> bool {
        let changed = self.watches.step();
        self.handle(changed.map(Event::FilesChanged));
        self.watches.has_work()
    }

    /// Returns whether there was a message.
    fn read_client(&mut self) -> bool {
        // A file cannot wait for a reply before it goes on, so we wait for it.
        let must_wait = self.connection.is_script() && !self.session.has_answered_all();
        if must_wait || self.session.is_client_congested() {
            return false;
        }
        match self.connection.read() {
            Received::Message(message) => {
                self.handle([Event::Message(Peer::Client, message)]);
                return true;
            }
            Received::Nothing => {}
            Received::End => self.session.stop(1),
        }
        false
    }

    /// Sends the last replies, unless the client does not read them or the user interrupts again.
    fn flush(&mut self) -> io::Result<()> {
        let (mut ready, deadline) = (Events::with_capacity(16), Instant::now() + FLUSH_PATIENCE);
        let unsent = |driver: &mut Self| {
            driver.connection.write(driver.session.unsent()).is_ok() && !driver.session.unsent().is_empty()
        };
        while unsent(self) && Instant::now() < deadline {
            self.wait(&mut ready, Some(deadline))?;
        }
        Ok(())
    }
}
