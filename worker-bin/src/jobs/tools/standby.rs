//! Keeps a clang-format started ahead of need, since loading its libraries takes ten times as long as its work.
//!
//! It waits for its arguments, which it reads from a pipe as a response file. The pipe takes the place of its
//! standard error, the only descriptor that is left to hand over. So it cannot say why it failed, and a run
//! whose output is not whole is done again the plain way. Each process serves one run, and the next is started then.
//!
//! This breaks it, at the cost of that second run: a system with no `/dev/fd`, a wrapper script that redirects
//! standard error, and a clang-format that no longer expands `@file` before all else. Its program, folder and
//! environment are fixed before the job is known, so all that differs between jobs must go into the arguments. And
//! it waits until the pipe is closed, so no other child may inherit the writing end.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use super::{child, launcher};
use crate::jobs::JobContext;
use crate::os::lock;
use crate::protocol::job::JobError;

/// It holds none until it is first used, so that it costs no memory to those who never format.
#[derive(Default)]
pub struct Standby(Mutex<Option<JoinHandle<io::Result<Waiting>>>>);

struct Waiting {
    child: Child,
    arguments: Option<io::PipeWriter>,
}

impl Standby {
    /// The program's output, if one was waiting and wrote an output that `is_whole`.
    pub fn run(
        &self,
        program: &Path,
        arguments: &[OsString],
        input: &str,
        is_whole: fn(&[u8]) -> bool,
        context: &JobContext,
    ) -> Result<Option<String>, JobError> {
        let starting = lock(&self.0).take();
        let mut used = starting.and_then(|starting| starting.join().ok()?.ok());
        let mut output = None;
        if let Some(waiting) = &mut used
            && waiting.begin(arguments).is_ok()
        {
            // Its exit takes as long as its work, and is not waited for.
            output = Some(child::converse(&mut waiting.child, input, is_whole, context)?);
        }
        let program = program.to_owned();
        *lock(&self.0) = Some(thread::spawn(move || {
            drop(used);
            Waiting::start(program)
        }));
        Ok(output.filter(|output| is_whole(output.as_bytes())))
    }

    pub fn dismiss(&self) {
        lock(&self.0).take();
    }
}

impl Waiting {
    fn start(program: PathBuf) -> io::Result<Self> {
        let (pipe, arguments) = io::pipe()?;
        let mut command = Command::new(program);
        command.arg("@/dev/fd/2").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(pipe);
        Ok(Self { child: launcher::spawn(command)?, arguments: Some(arguments) })
    }

    fn begin(&mut self, arguments: &[OsString]) -> io::Result<()> {
        let escaped = |word: &OsString| word.as_bytes().iter().flat_map(|&byte| [b'\\', byte]).collect();
        let words = arguments.iter().map(escaped).collect::<Vec<Vec<_>>>().join(&b' ');
        self.arguments.take().map_or(Ok(()), |mut pipe| pipe.write_all(&words))
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_run_finds_a_program_waiting_and_its_arguments_stay_whole() {
        let (outputs, _) = crate::fixture::run(|context| {
            let (standby, program) = (Standby::default(), child::find("clang-format", context).unwrap());
            let arguments = ["--assume-filename=a \"b\\ 'c'\n@d.cpp", "--style={PointerAlignment: Middle}"]
                .map(OsString::from);
            [(); 2].map(|()| {
                standby.run(&program, &arguments, "int*a;\n", |it| it.ends_with(b"\n"), context).unwrap()
            })
        });
        assert_eq!(outputs, [None, Some("int * a;\n".into())]);
    }
}
