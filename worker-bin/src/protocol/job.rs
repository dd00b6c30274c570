//! The table of jobs: what a worker can be asked to do, and what each gives back.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::analysis::{CompileJob, Compiled};
use super::changes::{FormatJob, Formatted, TidyJob, TidyReport};
use super::check::{CheckJob, Checked};
use super::checker::{EditCheckJob, Meanings, MeaningsJob, Verdict};
use super::completion::{Candidates, CompleteJob, ParkJob, Parked, SignatureJob, Signatures};
use super::index::{IndexJob, IndexedUnit, Layer, LayerJob};
use super::input::DocumentId;
use super::modules::{Module, ModuleJob};
use super::preamble::{PreambleJob, Provided};
use super::query::{Answer, QueryJob};
use super::shortage::Shortage;
use super::structure::Refuted;

/// One row of the table, for callers that want the output in its own type.
pub trait TypedJob: Into<Job> {
    type Output;

    /// `None` if the output is another kind of job's.
    fn output(output: Output) -> Option<Self::Output>;
}

macro_rules! jobs {
    ($($variant:ident $name:literal: $job:ty => $output:ty,)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Job {
            $($variant(Box<$job>),)*
        }

        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Output {
            $($variant(Box<$output>),)*
        }

        impl Job {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Job::$variant(_) => $name,)*
                }
            }
        }

        $(
            impl From<$job> for Job {
                fn from(job: $job) -> Job {
                    Job::$variant(Box::new(job))
                }
            }

            impl From<$output> for Output {
                fn from(output: $output) -> Output {
                    Output::$variant(Box::new(output))
                }
            }

            impl TypedJob for $job {
                type Output = $output;

                fn output(output: Output) -> Option<$output> {
                    if let Output::$variant(output) = output { Some(*output) } else { None }
                }
            }
        )*
    };
}

jobs! {
    Compile "parse": CompileJob => Compiled,
    Query "query": QueryJob => Answer,
    Preamble "preamble": PreambleJob => Provided,
    Module "module": ModuleJob => Module,
    Complete "completion": CompleteJob => Candidates,
    Park "parked completion": ParkJob => Parked,
    Signature "signature help": SignatureJob => Signatures,
    Layer "layer": LayerJob => Layer,
    Index "index": IndexJob => IndexedUnit,
    Check "check": CheckJob => Checked,
    EditCheck "check of an edit": EditCheckJob => Verdict,
    Meanings "search for uses": MeaningsJob => Meanings,
    Format "format": FormatJob => Formatted,
    Tidy "clang-tidy": TidyJob => TidyReport,
    Echo "echo": Echo => Echo,
}

impl Job {
    /// The document whose stateful worker must run the job. Without one, any stateless worker can.
    pub fn document(&self) -> Option<DocumentId> {
        match self {
            Job::Compile(job) => Some(job.document),
            Job::Query(job) => Some(job.document),
            _ => None,
        }
    }

    /// Whether the job runs at a lower OS priority.
    pub fn is_niced(&self) -> bool {
        match self {
            Job::Layer(job) => !job.is_awaited,
            Job::Index(job) => !job.is_awaited,
            Job::Tidy(_) => true,
            _ => false,
        }
    }
}

/// Comes back as it went, to measure a round trip to a worker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Echo(pub String);

/// Why a job gave no output, though its worker lives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobError {
    /// It was asked to stop, and did.
    Stopped,
    /// The worker no longer holds the AST that the query names.
    Evicted,
    /// The precompiled header is damaged, gone, or out of date.
    BadBase,
    /// A focused parse read too little.
    Refuted(Refuted),
    /// libclang crashed and recovered, which only the in-process transport lets it do.
    Crashed,
    /// It may succeed once the shortage is over.
    Lacks(Shortage),
    /// For the user to read.
    Failed(String),
}

impl fmt::Display for JobError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Stopped => "the job was stopped",
            Self::Evicted => "the file is no longer parsed",
            Self::BadBase => "the precompiled headers are out of date",
            Self::Refuted(_) => "more of the file must be parsed",
            Self::Crashed => "Clang crashed",
            Self::Lacks(Shortage::Disk { .. }) => "the disk is full",
            Self::Lacks(Shortage::Descriptors) => "too many files are open",
            Self::Failed(reason) => reason,
        })
    }
}

impl From<io::Error> for JobError {
    fn from(error: io::Error) -> Self {
        Shortage::of(&error).map_or_else(|| Self::Failed(error.to_string()), Self::Lacks)
    }
}
