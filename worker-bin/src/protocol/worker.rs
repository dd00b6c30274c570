//! What a worker is: its role, and the libclang that it loaded.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Holds parsed files and answers queries about them.
    Stateful,
    /// Runs one-shot jobs.
    Stateless,
}

impl Role {
    /// The first argument of a worker process.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Stateful => "--role=stateful",
            Self::Stateless => "--role=stateless",
        }
    }

    /// `None` unless this process was started as a worker.
    pub fn of_this_process() -> Option<Self> {
        let first = std::env::args_os().nth(1)?;
        [Self::Stateful, Self::Stateless].into_iter().find(|role| first == role.flag())
    }
}

/// The libclang in use, and what came with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation {
    pub path: PathBuf,
    /// As libclang words it.
    pub version: String,
    pub major: u32,
    /// The folder above the builtin headers, such as `stddef.h`; `None` if they are not installed.
    pub resource_dir: Option<PathBuf>,
}

impl Installation {
    /// What the user must install before files parse properly.
    pub fn missing_headers(&self) -> Option<String> {
        self.resource_dir.is_none().then(|| {
            format!(
                "Clang's builtin headers, such as stddef.h, were not found beside {}. Install them \
                 (on Debian or Ubuntu: apt install libclang-common-{}-dev), or pass --resource-dir.",
                self.path.display(),
                self.major
            )
        })
    }
}
