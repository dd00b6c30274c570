//! Cuts a byte stream into messages by their `Content-Length` headers.

use std::fmt;

/// The largest message. It is over ten times the largest source files in common use.
pub const MESSAGE_LIMIT: usize = 128 << 20;
const HEADER_LIMIT: usize = 4096;
const LENGTH_FIELD: &[u8] = b"content-length:";

#[derive(Debug, PartialEq, Eq)]
pub enum FrameError {
    BadLength(String),
    TooLarge(u64),
    EndlessHeader,
}

impl fmt::Display for FrameError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadLength(length) => write!(formatter, "Content-Length is not a number: {length:?}"),
            Self::TooLarge(length) => {
                write!(formatter, "Content-Length {length} is over the limit of {MESSAGE_LIMIT}")
            }
            Self::EndlessHeader => {
                write!(formatter, "a message header is over the limit of {HEADER_LIMIT} bytes")
            }
        }
    }
}

pub fn frame(body: &[u8], out: &mut impl for<'a> Extend<&'a u8>) {
    out.extend(format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes());
    out.extend(body);
}

/// After a bad header it drops bytes up to the next `Content-Length`, so one bad frame costs only itself.
#[derive(Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    consumed: usize,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        if self.buffer.is_empty() {
            self.buffer.shrink_to(1 << 16);
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// The next message's body, or `None` until more bytes come.
    pub fn pop(&mut self) -> Option<Result<Vec<u8>, FrameError>> {
        let unread = self.buffer.get(self.consumed..)?;
        let Some(field) =
            unread.windows(LENGTH_FIELD.len()).position(|it| it.eq_ignore_ascii_case(LENGTH_FIELD))
        else {
            self.consumed += unread.len().saturating_sub(LENGTH_FIELD.len());
            return None;
        };
        self.consumed += field;
        let rest = unread.get(field + LENGTH_FIELD.len()..)?;
        let (header_length, body_length) = match read_header(rest)? {
            Ok(lengths) => lengths,
            Err(error) => {
                self.consumed += LENGTH_FIELD.len();
                return Some(Err(error));
            }
        };
        let body = rest.get(header_length..header_length + body_length)?.to_vec();
        self.consumed += LENGTH_FIELD.len() + header_length + body_length;
        Some(Ok(body))
    }
}

/// The lengths of the rest of the header and of the body, from just after the name of the length field.
fn read_header(rest: &[u8]) -> Option<Result<(usize, usize), FrameError>> {
    let window = rest.get(..HEADER_LIMIT).unwrap_or(rest);
    let mut lines = window.split_inclusive(|&byte| byte == b'\n').take_while(|line| line.ends_with(b"\n"));
    let mut read = || {
        let value = lines.next()?;
        let text = String::from_utf8_lossy(value.trim_ascii());
        let body_length = match text.parse::<u64>() {
            Ok(length) if length <= MESSAGE_LIMIT as u64 => length as usize,
            Ok(length) => return Some(Err(FrameError::TooLarge(length))),
            Err(_) => return Some(Err(FrameError::BadLength(text.chars().take(40).collect()))),
        };
        let mut header_length = value.len();
        lines.find(|line| {
            header_length += line.len();
            line.trim_ascii().is_empty()
        })?;
        Some(Ok((header_length, body_length)))
    };
    read().or_else(|| (window.len() == HEADER_LIMIT).then_some(Err(FrameError::EndlessHeader)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn decode<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<Result<Vec<u8>, FrameError>> {
        let (mut decoder, mut found) = (Decoder::default(), Vec::new());
        for chunk in chunks {
            decoder.push(chunk);
            found.extend(std::iter::from_fn(|| decoder.pop()));
        }
        found
    }

    #[test]
    fn other_fields_and_spellings_are_accepted() {
        let stream = b"Content-Type: a\r\ncontent-length:2\r\nX: y\r\n\r\n{}Content-Length: 1\n\n1";
        assert_eq!(decode([&stream[..]]), [Ok(b"{}".to_vec()), Ok(b"1".to_vec())]);
    }

    #[test]
    fn garbage_is_not_kept() {
        let mut decoder = Decoder::default();
        for _ in 0..100 {
            decoder.push(&[b'x'; 1000]);
            assert_eq!(decoder.pop(), None);
        }
        assert!(decoder.buffer.len() < 2000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn split_reads_and_bad_frames_lose_no_message(
            messages in prop::collection::vec((prop::collection::vec(any::<u8>(), 0..60), 0..6usize), 0..8),
            chunk_length in 1..90usize,
        ) {
            let (mut stream, mut expected) = (Vec::new(), Vec::new());
            for (body, fault) in messages {
                let (noise, error) = match fault {
                    0 => ("Content-Length: many\r\n\r\n{}".into(), Some(FrameError::BadLength("many".into()))),
                    1 => ("Content-Length: 99999999999\r\n\r\n{}".into(), Some(FrameError::TooLarge(99999999999))),
                    2 => (format!("Content-Length: {}", " ".repeat(HEADER_LIMIT)), Some(FrameError::EndlessHeader)),
                    _ => (String::new(), None),
                };
                stream.extend(noise.bytes());
                frame(&body, &mut stream);
                expected.extend(error.map(Err).into_iter().chain([Ok(body)]));
            }
            prop_assert_eq!(decode(stream.chunks(chunk_length)), expected);
        }
    }
}
