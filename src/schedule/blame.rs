//! What is held against jobs that were running when a worker ended.

use std::num::NonZeroUsize;
use std::path::Path;

use cofferd_worker::protocol::input::Digest;
use lru::LruCache;

use super::Defeat;
use super::tasks::Task;

/// How many jobs' crashes are remembered. Forgetting one only means that it is tried again.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

#[derive(Debug)]
pub enum Verdict {
    /// It was one of several jobs on a worker that died.
    Present,
    /// It was alone on a worker that died.
    Accused(Defeat),
    Poisonous(Defeat),
}

pub struct Blame {
    jobs: LruCache<Digest, Verdict>,
    /// The last defeat of each file and kind of job, until such a job succeeds.
    files: LruCache<Digest, Defeat>,
}

impl Default for Blame {
    fn default() -> Self {
        Self { jobs: LruCache::new(REMEMBERED), files: LruCache::new(REMEMBERED) }
    }
}

impl Blame {
    pub fn verdict(&self, task: &Task) -> Option<&Verdict> {
        self.jobs.peek(&task.identity)
    }

    pub fn note_presence(&mut self, task: &Task) {
        self.jobs.get_or_insert(task.identity, || Verdict::Present);
    }

    /// The task was alone on a worker that died. The second time, it is poisonous.
    pub fn accuse(&mut self, task: &Task, defeat: Defeat) {
        match self.verdict(task) {
            Some(Verdict::Accused(_) | Verdict::Poisonous(_)) => self.convict(task, defeat),
            Some(Verdict::Present) | None => drop(self.jobs.put(task.identity, Verdict::Accused(defeat))),
        }
    }

    pub fn convict(&mut self, task: &Task, defeat: Defeat) {
        self.files.put(file_key(task), defeat.clone());
        self.jobs.put(task.identity, Verdict::Poisonous(defeat));
    }

    pub fn acquit(&mut self, task: &Task) {
        self.jobs.pop(&task.identity);
        self.files.pop(&file_key(task));
    }

    pub fn is_known_to_defeat_clang(&self, file: &Path) -> bool {
        self.defeats().any(|defeat| defeat.subject == file)
    }

    pub fn defeats(&self) -> impl Iterator<Item = &Defeat> {
        self.files.iter().map(|(_, defeat)| defeat)
    }
}

fn file_key(task: &Task) -> Digest {
    Digest::of(&(&task.subject, task.job.name(), task.parse().map(|parse| parse as u8)))
}
