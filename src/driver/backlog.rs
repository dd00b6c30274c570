//! Writing to a peer that may not be reading.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};

/// A buffer that grew past this for one message is not kept.
const KEPT_CAPACITY: usize = 64 << 10;

/// Moves as many bytes as `sink` takes without blocking.
pub fn write_what_fits(sink: &mut impl Write, bytes: &mut VecDeque<u8>) -> io::Result<()> {
    while !bytes.is_empty() {
        match sink.write(bytes.as_slices().0) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => drop(bytes.drain(..written)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    bytes.shrink_to(KEPT_CAPACITY);
    Ok(())
}
