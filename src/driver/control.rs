//! The control socket: JSON-RPC, framed as LSP is, for `cofferd status`. Only the server's user can reach it.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::PathBuf;

use cofferd_worker::os::{self, with_short_path};
use cofferd_worker::protocol::input::Digest;
use mio::net::{UnixListener, UnixStream};
use mio::{Interest, Registry, Token};
use rustc_hash::FxHashMap;

use super::backlog::write_what_fits;
use crate::cache::Cache;
use crate::lsp::framing::{self, Decoder};
use crate::session::{Event, Peer};

/// The listener has the first of these tokens, and each connection another.
pub(super) const TOKENS: std::ops::Range<usize> = 16..super::FIRST_WORKER;
const CONNECTION_LIMIT: usize = 32;
/// A peer that sends more than this at once, or leaves more unread, is dropped.
const BACKLOG_LIMIT: usize = 1 << 20;

/// A folder where servers listen. Each names its socket after its pid.
struct Place {
    folder: PathBuf,
    /// What follows the pid in the name.
    suffix: String,
}

/// A server uses the first that it can.
fn places(cache: &Cache) -> impl Iterator<Item = Place> {
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|path| path.is_absolute());
    let runtime = runtime.map(|folder| Place { folder: folder.join("cofferd"), suffix: ".sock".into() });
    // Hosts may share a cache, and another host's live socket refuses a connection just as a dead one does.
    let host = Digest::of(&(sysinfo::System::host_name().ok(), os::boot_id()));
    let cached = cache.folder("control").map(|folder| Place { folder, suffix: format!("-{host}.sock") });
    runtime.into_iter().chain(cached)
}

/// A nonblocking connection to each of this user's servers on this host, with its pid. Sockets of dead ones are
/// removed.
pub fn connect_to_all(cache: &Cache) -> Vec<(u32, UnixStream)> {
    let connect = |path: PathBuf, suffix: &str| {
        let pid = path.file_name()?.to_str()?.strip_suffix(suffix)?.parse().ok()?;
        let connected = with_short_path(&path, |path| UnixStream::connect(path));
        if connected.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
            _ = fs::remove_file(&path);
        }
        Some((pid, connected.ok()?))
    };
    let in_place = |Place { folder, suffix }| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(move |entry| connect(entry.path(), &suffix))
    };
    places(cache).flat_map(in_place).collect()
}

struct Connection {
    stream: UnixStream,
    decoder: Decoder,
    unsent: VecDeque<u8>,
}

pub(super) struct Control {
    listener: UnixListener,
    path: PathBuf,
    connections: FxHashMap<Token, Connection>,
    accepted: usize,
}

impl Control {
    /// `None` if there is nowhere to listen. The server works without.
    pub fn listen(cache: &Cache, registry: &Registry) -> Option<Self> {
        drop(connect_to_all(cache));
        places(cache).find_map(|place| {
            let complain = |error: &_| log::info!("cannot listen in {}: {error}", place.folder.display());
            Self::listen_in(&place, registry).inspect_err(complain).ok()
        })
    }

    fn listen_in(Place { folder, suffix }: &Place, registry: &Registry) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
        let path = folder.join(format!("{}{suffix}", std::process::id()));
        let listener = with_short_path(&path, |path| UnixListener::bind(path))?;
        let mut control = Self { listener, path, connections: FxHashMap::default(), accepted: 0 };
        fs::set_permissions(&control.path, Permissions::from_mode(0o600))?;
        registry.register(&mut control.listener, Token(TOKENS.start), Interest::READABLE)?;
        Ok(control)
    }

    /// Returns the messages that have come.
    pub fn ready(&mut self, token: Token, registry: &Registry) -> Vec<Event> {
        if token.0 == TOKENS.start {
            while let Ok((stream, _)) = self.listener.accept() {
                self.admit(stream, registry);
            }
        }
        let Some(connection) = self.connections.get_mut(&token) else { return Vec::new() };
        let mut bytes = Vec::new();
        let read = (&connection.stream).take(BACKLOG_LIMIT as u64).read_to_end(&mut bytes);
        connection.decoder.push(&bytes);
        let messages = std::iter::from_fn(|| connection.decoder.pop());
        let events = messages.map(|message| Event::Message(Peer::Control(token.0 as u64), message)).collect();
        // A peer that only closed its writing half still gets replies. An empty write fails if it closed both.
        let is_open = match read {
            Ok(length) => length < BACKLOG_LIMIT && io::Write::write(&mut connection.stream, &[]).is_ok(),
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        };
        if !is_open || write_what_fits(&mut connection.stream, &mut connection.unsent).is_err() {
            self.connections.remove(&token);
        }
        events
    }

    fn admit(&mut self, mut stream: UnixStream, registry: &Registry) {
        self.accepted += 1;
        let token = Token(TOKENS.start + 1 + self.accepted % (TOKENS.len() - 1));
        if self.connections.len() < CONNECTION_LIMIT
            && registry.register(&mut stream, token, Interest::READABLE | Interest::WRITABLE).is_ok()
        {
            let (decoder, unsent) = Default::default();
            self.connections.insert(token, Connection { stream, decoder, unsent });
        }
    }

    pub fn reply(&mut self, peer: u64, body: &[u8]) {
        let token = Token(peer as usize);
        let Some(Connection { stream, unsent, .. }) = self.connections.get_mut(&token) else { return };
        let is_reading = unsent.len() <= BACKLOG_LIMIT;
        framing::frame(body, unsent);
        if !is_reading || write_what_fits(stream, unsent).is_err() {
            self.connections.remove(&token);
        }
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
