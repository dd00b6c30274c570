//! Builds a module's interface. libclang cannot write module files, so this runs the `clang` of its version.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::JobContext;
use super::tools::child;
use crate::clang::{Invocation, Purpose};
use crate::os;
use crate::parse::freshness::Inputs;
use crate::parse::records::{self, Image};
use crate::protocol::SOURCE_DIGEST;
use crate::protocol::input::Digest;
use crate::protocol::job::JobError;
use crate::protocol::modules::{Module, ModuleJob};
use crate::protocol::shortage::Shortage;

const KEPT_ERRORS: usize = 8;
/// The first version of Clang whose reduced module files are dependable.
const REDUCED_SINCE: u32 = 20;

#[derive(Serialize, Deserialize)]
struct Record {
    image: Image,
    errors: Vec<String>,
    is_loadable: bool,
}

impl Record {
    fn describe(self, was_cached: bool) -> Module {
        let Record { image, errors, is_loadable } = self;
        let dependencies =
            image.inputs.files().map(Path::to_owned).chain(image.inputs.absent().to_vec()).collect();
        Module {
            record: image.record_path(),
            image: image.path,
            dependencies,
            errors,
            is_loadable,
            was_cached,
        }
    }
}

pub fn provide(job: &ModuleJob, context: &JobContext) -> Result<Module, JobError> {
    let key = Digest::of(&(SOURCE_DIGEST, &context.installation.version, &job.path, &job.command));
    let overlays: Vec<_> = job.overlays.iter().map(|it| (it.path.as_path(), it.text.as_bytes())).collect();
    let mut known = records::candidates(&job.cache, key).filter_map(|path| records::load::<Record>(&path));
    if let Some(record) = known.find(|record| record.image.is_usable(&overlays)) {
        return Ok(record.describe(true));
    }

    std::fs::create_dir_all(&job.cache)?;
    let (scratch, began) = (tempfile::tempdir_in(&job.cache)?, SystemTime::now());
    // Beside its final place, since a job's thread may move no file to another folder.
    let output = TempPath::try_from_path(scratch.path().with_extension("module"))?;
    let (listing, rule) = (scratch.path().join("inputs"), scratch.path().join("rule"));
    let build = |form: &[&str]| {
        let mut command = compiler(job, scratch.path(), context)?;
        // A makefile rule is not written once an include is missing, but this list is.
        command
            .args(["-Xclang", "-sys-header-deps", "-Xclang", "-header-include-file", "-Xclang"])
            .arg(&listing);
        // Only the rule has the files that `#embed` reads.
        command.args(["-Xclang", "-MV", "-Xclang", "-MT", "-Xclang", "module"]);
        command.args(["-Xclang", "-dependency-file", "-Xclang"]).arg(&rule);
        let finished = child::run(command.args(form).arg("-o").arg(&output), "", context)?;
        // Such a failure says nothing about the module, and must not be kept.
        match finished.errors.lines().find_map(Shortage::in_message) {
            Some(Shortage::Disk { needed }) => {
                let too_little = os::free_bytes(&std::fs::File::open(&job.cache)?).unwrap_or_default();
                Err(JobError::Lacks(Shortage::Disk { needed: needed + too_little }))
            }
            Some(shortage) => Err(JobError::Lacks(shortage)),
            None => Ok(finished),
        }
    };
    // The reduced form leaves out the unused part of each module's headers, which every importer would have to
    // merge. Clang does not write it for a module with errors.
    let is_recent = context.installation.major >= REDUCED_SINCE;
    let reduced = is_recent.then(|| build(&["-Xclang", "-emit-reduced-module-interface"])).transpose()?;
    let finished = reduced.filter(|_| output.is_file()).map_or_else(|| build(&[]), Ok)?;
    let errors = finished.errors.lines().filter(|line| line.contains("error: ")).take(KEPT_ERRORS);
    let (errors, is_loadable) = (errors.map(String::from).collect::<Vec<_>>(), output.is_file());
    if !is_loadable {
        if errors.is_empty() || finished.status.code() != Some(1) {
            return Err(finished.failure("clang"));
        }
        // The failure is kept as a build is, until one of the files that it read changes.
        std::fs::write(&output, "")?;
    }
    let mut read: Vec<_> =
        std::fs::read_to_string(listing).unwrap_or_default().lines().map(PathBuf::from).collect();
    let rule = std::fs::read_to_string(rule).unwrap_or_default();
    read.extend(prerequisites(&rule).map(|name| job.command.directory.join(name)).filter(|it| it.is_file()));
    read.push(job.path.clone());
    let inputs = Inputs::of_files(read, &job.command, &overlays, began);
    let image = Image::create(&job.cache, key, "pcm", inputs, |path| std::fs::rename(&output, path))?;
    let record = Record { image, errors, is_loadable };
    records::store(&record.image.record_path(), &record)?;
    Ok(record.describe(false))
}

/// The names in a rule for NMake, where one with blanks is in quotes.
fn prerequisites(rule: &str) -> impl Iterator<Item = &str> {
    let (_, names) = rule.split_once(':').unwrap_or_default();
    let (plain, quoted) = (names.split('"').step_by(2), names.split('"').skip(1).step_by(2));
    plain.flat_map(str::split_whitespace).filter(|&word| word != "\\").chain(quoted)
}

fn compiler(job: &ModuleJob, scratch: &Path, context: &JobContext) -> Result<Command, JobError> {
    let installation = context.installation;
    let program = installation.own_program("clang").ok_or_else(|| {
        let major = installation.major;
        JobError::Failed(format!("modules need clang {major}, which is not installed (on Debian or Ubuntu: apt install clang-{major})"))
    })?;
    let mut command = clang(program, &Invocation::new(&job.command, &job.path, Purpose::Module));
    command.current_dir(scratch).args(["--precompile", "-w"]);
    command.args(["-Xclang", "-fallow-pcm-with-compiler-errors"]);
    let overlays =
        job.overlays.iter().map(|overlay| (job.command.name_of(&overlay.path), overlay.text.as_bytes()));
    let buffers = child::write_buffers(scratch, job.command.name_of(&job.path), overlays)?;
    command.arg("-ivfsoverlay").arg(buffers.overlay).args(buffers.flags);
    // With their text inside it, places in the source and in buffers stay right whatever happens to them. A header
    // that is named for embedding would be read from the disk, so then all files are embedded.
    let embedding = if job.overlays.iter().all(|overlay| overlay.path == job.path) {
        format!("-fmodules-embed-file={}", job.command.name_of(&job.path).display())
    } else {
        "-fmodules-embed-all-files".into()
    };
    command.arg("-Xclang").arg(embedding);
    Ok(command)
}

/// The compiler proper, with the flags that libclang would get. It prints each diagnostic on one line.
pub(super) fn clang(program: PathBuf, invocation: &Invocation) -> Command {
    let (mut command, words) = (Command::new(program), invocation.arguments(&invocation.command.flags));
    // From the folder of the project's compiler it finds the same standard library as libclang does.
    command.arg("-ccc-install-dir").arg(invocation.command.compiler.parent().unwrap_or(Path::new("/")));
    command.arg("-fintegrated-cc1");
    command.args(words.iter().skip(1).map(|word| std::ffi::OsStr::from_bytes(word.as_bytes())));
    // Code for a GPU would take further programs, which the driver looks for in that folder too.
    command.arg("--offload-host-only");
    command.args(["-fno-caret-diagnostics", "-fno-color-diagnostics", "-fno-crash-diagnostics"]);
    command
}
