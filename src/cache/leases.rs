//! Pins that the loop can take and give up without touching the disk.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::eviction::{Pin, evict};

/// A claim on a precompiled file. The session pins the file in an errand, and keeps a clone of the lease, so that
/// the last one is dropped in an errand too.
#[derive(Clone, Debug)]
pub struct Lease(Arc<Leased>);

#[derive(Debug)]
struct Leased {
    image: PathBuf,
    record: PathBuf,
    pin: OnceLock<Pin>,
    is_spent: AtomicBool,
}

impl Lease {
    pub fn new(image: PathBuf, record: PathBuf) -> Self {
        Self(Arc::new(Leased { image, record, pin: OnceLock::new(), is_spent: AtomicBool::new(false) }))
    }

    /// It blocks.
    pub fn pin(&self) {
        if let Ok(pin) = Pin::new(&self.0.image, &self.0.record) {
            _ = self.0.pin.set(pin);
        }
    }

    /// Nobody will ask for the file again, so it goes when the lease ends.
    pub fn mark_spent(&self) {
        self.0.is_spent.store(true, Ordering::Relaxed);
    }

    pub fn is_last(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl Drop for Leased {
    fn drop(&mut self) {
        drop(self.pin.take());
        if *self.is_spent.get_mut() {
            _ = evict(&[self.image.clone(), self.record.clone()]);
        }
    }
}
