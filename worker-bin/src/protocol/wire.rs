//! Frames between the master and a worker. Only this module knows that they are bincode.
//!
//! A worker first writes its [`greeting`]. After that each side writes frames: a length, then a message.

use std::io::{self, Read};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::SOURCE_DIGEST;
use super::input::DocumentId;
use super::job::{Job, JobError, Output};
use super::worker::Installation;

const LARGEST_MESSAGE: usize = 1 << 30;
const HEADER: usize = size_of::<u32>();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct JobId(pub u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToWorker {
    Run(JobId, Arc<Job>),
    /// Asks a job to end at its next checkpoint. It still sends [`FromWorker::Done`].
    Stop(JobId),
    Update(DocumentId),
    Close(DocumentId),
    /// Frees the caches and all ASTs but the last one used. Answered by [`FromWorker::Shed`].
    Shed,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    /// The first message: the libclang that was loaded, or what the user must install.
    Ready(Result<Installation, String>),
    Partial(JobId, Output),
    Done(JobId, Result<Output, JobError>),
    Evicted(DocumentId),
    Shed,
}

/// Plain text, so that any other program, and any other build, is told apart before a frame is misread.
pub fn greeting() -> String {
    format!("cofferd-worker {SOURCE_DIGEST}\n")
}

pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).map_err(io::Error::other)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    let config = bincode::config::standard().with_limit::<LARGEST_MESSAGE>();
    bincode::serde::decode_from_slice(bytes, config).map(|(value, _)| value).map_err(io::Error::other)
}

pub fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; HEADER];
    let length = bincode::serde::encode_into_std_write(message, &mut frame, bincode::config::standard())
        .map_err(io::Error::other)?;
    frame[..HEADER].copy_from_slice(&(checked(length)? as u32).to_le_bytes());
    Ok(frame)
}

/// Takes the first frame off `bytes`, if all of it is there.
pub fn take_frame<T: DeserializeOwned>(bytes: &mut &[u8]) -> io::Result<Option<T>> {
    let Some((header, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let length = checked(u32::from_le_bytes(*header) as usize)?;
    let Some((message, rest)) = rest.split_at_checked(length) else { return Ok(None) };
    *bytes = rest;
    decode(message).map(Some)
}

/// Waits for a whole frame.
pub fn read_frame<T: DeserializeOwned>(reader: &mut impl Read) -> io::Result<T> {
    let mut header = [0; HEADER];
    reader.read_exact(&mut header)?;
    let mut message = vec![0; checked(u32::from_le_bytes(header) as usize)?];
    reader.read_exact(&mut message)?;
    decode(&message)
}

fn checked(length: usize) -> io::Result<usize> {
    if length > LARGEST_MESSAGE {
        return Err(io::Error::other(format!("a message of {length} bytes is past the limit of 1 GiB")));
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn frames_survive_split_reads(messages: Vec<String>, piece in 1..40usize) {
            let stream: Vec<u8> = messages.iter().flat_map(|message| frame(message).unwrap()).collect();
            let (mut buffer, mut received) = (Vec::new(), Vec::<String>::new());
            for piece in stream.chunks(piece) {
                buffer.extend(piece);
                let mut rest = &buffer[..];
                received.extend(std::iter::from_fn(|| take_frame::<String>(&mut rest).unwrap()));
                buffer = rest.to_vec();
            }
            prop_assert_eq!(received, messages);
            prop_assert!(buffer.is_empty());
        }
    }

    #[test]
    fn an_absurd_length_is_refused_before_its_bytes_come() {
        assert!(take_frame::<String>(&mut &[0xff; 4][..]).is_err());
        assert!(read_frame::<String>(&mut &[0xff; 4][..]).is_err());
    }
}
