//! Starts workers and carries their messages.
use crate::pool;
pub fn machine() {}
pub struct Workers;
#[allow(unused, clippy::ptr_arg)]
impl Workers {
    pub fn new(
        registry: mio::Registry,
        waker: std::sync::Arc<mio::Waker>,
        first_token: usize,
        settings: &crate::schedule::Settings,
        log_folder: Option<std::path::PathBuf>,
    ) -> Self {
        Self
    }
    pub fn execute(&mut self, c: pool::Command, e: &mut Vec<pool::Event>) {}
    pub fn ready(&mut self, c: mio::Token, e: &mut Vec<pool::Event>) {}
    pub fn woken(&mut self, e: &mut Vec<pool::Event>) {}
}
