//! What the machine may run out of. Work that fails for it is done again later.

use std::io;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shortage {
    /// The disk, or the user's quota, has no room for this many bytes.
    Disk {
        needed: u64,
    },
    Descriptors,
}

impl Shortage {
    /// The bytes that any write is taken to need.
    pub const LEAST_ROOM: u64 = 1 << 20;

    pub fn of(error: &io::Error) -> Option<Self> {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Some(Self::Disk { needed: Self::LEAST_ROOM })
            }
            // `EMFILE` has no `ErrorKind`, and an error that was wrapped with a path has no number, so go by its
            // text.
            _ => error.to_string().starts_with("Too many open files").then_some(Self::Descriptors),
        }
    }

    /// The shortage that a message of Clang's ends with.
    pub fn in_message(message: &str) -> Option<Self> {
        match message.rsplit_once(": ")?.1 {
            "No space left on device" | "Disk quota exceeded" => {
                Some(Self::Disk { needed: Self::LEAST_ROOM })
            }
            "Too many open files" | "Too many open files in system" => Some(Self::Descriptors),
            _ => None,
        }
    }
}
