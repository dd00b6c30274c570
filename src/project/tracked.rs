//! Files that are read again only when they have changed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use cofferd_worker::os::{Stamp, lock};
use cofferd_worker::protocol::input::Digest;
use rustc_hash::FxHashMap;

/// What was made of each file. Reading one does not hold up the others.
pub struct Tracked<T> {
    size_limit_mib: u64,
    slots: Mutex<FxHashMap<PathBuf, Arc<Mutex<Slot<T>>>>>,
}

struct Slot<T> {
    /// Set once the file is old enough that no write can leave its stamp unchanged.
    settled: Option<Stamp>,
    content: Option<Digest>,
    reading: Reading<T>,
}

pub struct Reading<T> {
    /// From the last content that could be read.
    pub value: Option<Arc<T>>,
    /// Why the present content cannot.
    pub error: Option<String>,
}

impl<T> Tracked<T> {
    pub fn new(size_limit_mib: u64) -> Self {
        Self { size_limit_mib, slots: Mutex::default() }
    }

    pub fn has_read(&self, path: &Path) -> bool {
        lock(&self.slots).contains_key(path)
    }

    /// Whether [`Tracked::read`] has a value, and would wait for no other thread.
    pub fn has_value(&self, path: &Path) -> bool {
        lock(&self.slots)
            .get(path)
            .is_some_and(|slot| slot.try_lock().is_ok_and(|it| it.reading.value.is_some()))
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<Reading<T>> {
        let (now, Some(stamp)) = (SystemTime::now(), Stamp::of(path)) else { return None };
        let unread = || Slot { settled: None, content: None, reading: Reading { value: None, error: None } };
        let shared =
            lock(&self.slots).entry(path.into()).or_insert_with(|| Mutex::new(unread()).into()).clone();
        let mut slot = lock(&shared);
        if slot.settled != Some(stamp) {
            let text = read_text(path, self.size_limit_mib);
            // A read that failed, as for lack of descriptors, may succeed next time.
            slot.settled = Some(stamp).filter(|stamp| text.is_ok() && !stamp.is_recent(now));
            let content = text.as_ref().ok().map(|text| Digest::of_content(text.as_bytes()));
            if content.is_none() || content != slot.content {
                slot.content = content;
                match text.and_then(|text| parse(&text)) {
                    Ok(value) => slot.reading = Reading { value: Some(value.into()), error: None },
                    Err(error) => slot.reading.error = Some(error),
                }
            }
        }
        Some(Reading { value: slot.reading.value.clone(), error: slot.reading.error.clone() })
    }
}

/// The text of a file that a person or a tool saved, without a byte order mark and with `\n` for line ends.
pub fn read_text(path: &Path, size_limit_mib: u64) -> Result<String, String> {
    let file = path.metadata().map_err(|error| error.to_string())?;
    if !file.is_file() {
        return Err("it is not a regular file".into());
    }
    if file.len() > size_limit_mib << 20 {
        return Err(format!("it is larger than the limit of {size_limit_mib} MiB"));
    }
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match &bytes[..] {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest).into(),
        _ => {
            String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
        }
    };
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}
