//! Runs an LLVM program for a job.
//!
//! The child stays in the worker's process group and inherits the job's priority, so the limits that the
//! master sets on a worker, and its death, reach the child too.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use serde_json::json;

use super::launcher;
use crate::jobs::JobContext;
use crate::protocol::job::JobError;

/// How long a child may outlive a request to stop.
const STOP_LATENCY: Duration = Duration::from_millis(10);

pub struct Finished {
    pub status: ExitStatus,
    pub output: String,
    pub errors: String,
}

/// The error tells the user what to install.
pub fn find(program: &str, context: &JobContext) -> Result<PathBuf, String> {
    context.installation.program(program).ok_or_else(|| {
        let major = context.installation.major;
        format!("{program} was not found. Install it (on Debian or Ubuntu: apt install {program}-{major}).")
    })
}

/// Gives `input` to a program and waits for its end, or kills it when the job is asked to stop.
/// The command loses its arguments.
pub fn run(command: &mut Command, input: &str, context: &JobContext) -> Result<Finished, JobError> {
    context.checkpoint()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let program = command.get_program().to_owned();
    let mut child = launcher::spawn(std::mem::replace(command, Command::new(&program)))
        .map_err(|error| JobError::Failed(format!("Could not run {}: {error}", program.display())))?;
    let stderr = child.stderr.take();
    let errors = std::thread::spawn(|| stderr.and_then(|stderr| read_text(stderr, |_| false).ok()));
    let output = converse(&mut child, input, |_| false, context)?;
    Ok(Finished { status: child.wait()?, output, errors: errors.join().ok().flatten().unwrap_or_default() })
}

/// Gives `input` to a child, and reads its output to the end or until that `is_whole`. The child is killed when
/// the job is asked to stop.
pub fn converse(
    child: &mut Child,
    input: &str,
    is_whole: fn(&[u8]) -> bool,
    context: &JobContext,
) -> Result<String, JobError> {
    let (stdin, stdout, input) = (child.stdin.take(), child.stdout.take(), input.to_owned());
    let (sender, receiver) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || {
        // LLVM's programs read all their input before they write, or else none of it.
        _ = stdin.map(|mut stdin| stdin.write_all(input.as_bytes()));
        sender.send(stdout.map(|stdout| read_text(stdout, is_whole)))
    });
    loop {
        match receiver.recv_timeout(STOP_LATENCY) {
            Err(error) if error.is_timeout() && context.should_stop() => {
                child.kill()?;
                child.wait()?;
                return Err(JobError::Stopped);
            }
            Err(error) if error.is_timeout() => {}
            ended => return Ok(ended.ok().flatten().transpose()?.unwrap_or_default()),
        }
    }
}

/// How a tool is given unsaved texts in place of their files.
pub struct Buffers {
    /// Describes a file system with the input file, which the driver must find.
    pub overlay: PathBuf,
    /// Flags that remap each file for the front end. Unlike the virtual file system, they also apply through links.
    pub flags: Vec<String>,
}

/// Copies unsaved texts into `folder`. `input` is the file that the tool is run on.
pub fn write_buffers<'a>(
    folder: &Path,
    input: &Path,
    files: impl Iterator<Item = (&'a Path, &'a [u8])>,
) -> std::io::Result<Buffers> {
    let (mut roots, mut flags) = (Vec::new(), Vec::new());
    for (number, (path, text)) in files.enumerate() {
        let copy = folder.join(number.to_string());
        std::fs::write(&copy, text)?;
        let (name, copy) = (path.to_string_lossy(), copy.to_string_lossy());
        // The flag has no way to escape its separator.
        if path == input || name.contains(';') {
            roots.push(json!({"type": "file", "name": name, "external-contents": copy}));
        } else {
            flags.extend(["-Xclang", "-remap-file", "-Xclang", &format!("{name};{copy}")].map(String::from));
        }
    }
    let overlay = folder.join("overlay");
    std::fs::write(&overlay, json!({"version": 0, "use-external-names": false, "roots": roots}).to_string())?;
    Ok(Buffers { overlay, flags })
}

fn read_text(source: impl Read, is_whole: fn(&[u8]) -> bool) -> std::io::Result<String> {
    let (mut source, mut bytes) = (BufReader::new(source), Vec::new());
    while source.read_until(b'\n', &mut bytes)? > 0 && !is_whole(&bytes) {}
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Finished {
    /// The program's own first words on what went wrong, which name the file at fault.
    pub fn failure(&self, program: &str) -> JobError {
        let mut lines = self.errors.lines();
        let first = lines.next().map_or_else(|| self.status.to_string(), str::to_owned);
        let summary = lines.find(|line| line.starts_with("Error ")).map(|line| format!(" ({line})"));
        JobError::Failed(format!("{program} failed: {first}{}", summary.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use super::*;

    #[test]
    fn a_stopped_job_kills_its_child() {
        let folder = tempfile::tempdir().unwrap();
        let note = folder.path().join("pid");
        let pid = || std::fs::read_to_string(&note).ok().filter(|text| text.ends_with('\n'));
        let (result, _) = crate::fixture::run(|context| {
            let stop = context.stop;
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    while pid().is_none() {
                        std::thread::sleep(STOP_LATENCY);
                    }
                    stop.store(true, Ordering::Relaxed);
                });
                run(Command::new("sh").args(["-c", "echo $$ >$0; exec sleep 600"]).arg(&note), "", context)
            })
        });
        assert_eq!(result.err(), Some(JobError::Stopped));
        let probe = Command::new("sh").args(["-c", "kill -0 $0", pid().unwrap().trim()]).output().unwrap();
        assert!(!probe.status.success());
    }
}
