//! Runs clang-tidy on an unsaved buffer, over its preamble if the job has one.

mod image;
mod report;
mod settings;
#[cfg(test)]
mod tests;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::report::Reader;
use self::settings::Settings;
use super::child;
use crate::clang::{Invocation, Purpose};
use crate::jobs::JobContext;
use crate::parse::preamble::Record;
use crate::protocol::changes::{TidyJob, TidyReport};
use crate::protocol::diagnostic::Diagnostic;
use crate::protocol::input::ParseInput;
use crate::protocol::job::JobError;
use crate::protocol::shortage::Shortage;
use crate::{os, parse};

const PROGRAM: &str = "clang-tidy";

pub fn tidy(job: &TidyJob, context: &JobContext) -> Result<TidyReport, JobError> {
    let program = match child::find(PROGRAM, context) {
        Ok(program) => program,
        Err(advice) => return Ok(TidyReport::NotInstalled(advice)),
    };
    let settings = Settings::of(&program, job, context)?;
    // Only the same version of Clang can read a precompiled header.
    let can_read_preamble = context.installation.own_program(PROGRAM).is_some();
    if let Some(preamble) = parse::preamble_of(&job.input).ok().flatten().filter(|_| can_read_preamble) {
        let mut fewer = settings.clone();
        let left_out = fewer.leave_out_those_that_need_headers();
        match run(&program, &fewer, job, Some(&preamble), context) {
            Ok(found) => return Ok(TidyReport::Findings { found, left_out }),
            Err(JobError::Stopped) => return Err(JobError::Stopped),
            Err(error) => log::info!("{PROGRAM} runs again without the preamble: {error}"),
        }
    }
    let found = run(&program, &settings, job, None, context)?;
    Ok(TidyReport::Findings { found, left_out: Vec::new() })
}

fn run(
    program: &Path,
    settings: &Settings,
    job: &TidyJob,
    preamble: Option<&Record>,
    context: &JobContext,
) -> Result<Vec<Diagnostic>, JobError> {
    let scratch = scratch_folder(job)?;
    let _in_use = File::open(&scratch).inspect(|folder| _ = folder.try_lock_shared())?;
    let folder = scratch.path();
    fs::write(folder.join("settings"), settings.to_json())?;

    let ParseInput { path, command, overlays, .. } = &job.input;
    let (name, mut text) = (command.name_of(path), job.input.text.as_bytes().to_vec());
    preamble.inspect(|preamble| preamble.replace_directives(&mut text));
    let others = overlays.iter().filter(|it| it.path != *path).map(|it| (&*it.path, it.text.as_bytes()));
    let buffers = child::write_buffers(folder, name, others.chain([(name, &text[..])]))?;
    let image = preamble.map(|preamble| image::for_checks(&preamble.image.path, folder));
    let mut invocation = Invocation::new(command, path, Purpose::Analysis);
    invocation.precompiled = image.as_deref();
    invocation.extra_flags.extend(buffers.flags);
    // The report follows each finding through all of its macros.
    invocation.extra_flags.push("-fmacro-backtrace-limit=0".into());
    fs::write(folder.join("compile_commands.json"), database(&invocation, name).to_string())?;

    let mut command = Command::new(program);
    command.current_dir(folder).args(["--quiet", "--header-filter=^$", "--config-file=settings", "-p"]);
    command.arg(folder).arg("--vfsoverlay").arg(buffers.overlay);
    command.arg("--export-fixes").arg(folder.join("findings")).arg(name);
    let finished = child::run(&mut command, "", context)?;
    match fs::read(folder.join("findings")) {
        Ok(report) => Reader { input: &job.input, preamble }.read(&String::from_utf8_lossy(&report)),
        Err(_) if finished.status.success() || finished.errors.contains("no checks enabled") => {
            Ok(Vec::new())
        }
        Err(_) => Err(finished.failure(PROGRAM)),
    }
}

/// A private folder for one run: in the cache, unless its disk is full.
fn scratch_folder(job: &TidyJob) -> Result<TempDir, JobError> {
    let texts = job.input.overlays.iter().map(|overlay| &overlay.text).chain([&job.input.text]);
    let needed = Shortage::LEAST_ROOM + texts.map(|text| text.len() as u64).sum::<u64>();
    sweep(&job.scratch);
    let place = if os::has_room(&job.scratch, needed) {
        fs::create_dir_all(&job.scratch)?;
        job.scratch.clone()
    } else {
        os::spare_folder(needed).ok_or(JobError::Lacks(Shortage::Disk { needed }))?
    };
    Ok(tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(place)?)
}

/// Removes what runs have left behind because their worker was killed.
fn sweep(scratch: &Path) {
    /// A folder this new may be about to be locked.
    const GRACE: Duration = Duration::from_secs(5);
    for entry in fs::read_dir(scratch).into_iter().flatten().flatten() {
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age > Some(GRACE) && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn database(invocation: &Invocation, name: &Path) -> Value {
    let words = invocation.arguments(&invocation.command.flags);
    let arguments: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    // clang-tidy gives up on a command whose folder does not exist.
    let directory =
        invocation.command.directory.ancestors().find(|it| it.is_dir()).map(Path::to_string_lossy);
    json!([{"directory": directory, "file": name.to_string_lossy(), "arguments": arguments}])
}
