//! Runs clang-tidy on an unsaved buffer.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tempfile::TempDir;
use yaml_rust2::{Yaml, YamlLoader};

use super::{child, tidy_report};
use crate::clang::{Invocation, Purpose};
use crate::jobs::JobContext;
use crate::os;
use crate::protocol::changes::{TidyJob, TidyReport};
use crate::protocol::job::JobError;
use crate::protocol::shortage::Shortage;

const PROGRAM: &str = "clang-tidy";

/// What clangd runs in a project that has chosen no checks.
const DEFAULT_CHECKS: &str = "readability-misleading-indentation,readability-deleted-default,\
    bugprone-integer-division,bugprone-sizeof-expression,bugprone-suspicious-missing-comma,\
    bugprone-unused-raii,bugprone-unused-return-value,misc-unused-using-decls,misc-unused-alias-decls,\
    misc-definitions-in-headers";

/// The compiler's warnings and the includes are reported already. The static analyzer takes minutes,
/// and has options that read and write files.
const NEVER_RUN: &str = "-clang-diagnostic-*,-misc-include-cleaner,-clang-analyzer-*";

/// The settings that a project may choose besides checks and their options. Others, such as `ExtraArgs`,
/// could bring back the compiler flags that write files or load code.
const HARMLESS_SETTINGS: [&str; 4] =
    ["WarningsAsErrors", "HeaderFileExtensions", "ImplementationFileExtensions", "User"];

pub fn tidy(job: &TidyJob, context: &JobContext) -> Result<TidyReport, JobError> {
    let program = match child::find(PROGRAM, context) {
        Ok(program) => program,
        Err(advice) => return Ok(TidyReport::NotInstalled(advice)),
    };
    let settings = settings(&program, job, context)?;
    let scratch = scratch_folder(job)?;
    let _in_use = File::open(&scratch).inspect(|folder| _ = folder.try_lock_shared())?;
    let folder = scratch.path();
    fs::write(folder.join("settings"), settings.to_string())?;
    let others = job.overlays.iter().filter(|it| it.path != job.path).map(|it| (&*it.path, &*it.text));
    let name = job.command.name_of(&job.path);
    let buffers = child::write_buffers(folder, name, others.chain([(name, &*job.text)]))?;
    fs::write(folder.join("compile_commands.json"), database(job, buffers.flags).to_string())?;

    let mut command = Command::new(&program);
    command.current_dir(folder).args(["--quiet", "--header-filter=^$", "--config-file=settings", "-p"]);
    command.arg(folder).arg("--vfsoverlay").arg(buffers.overlay);
    command.arg("--export-fixes").arg(folder.join("findings")).arg(name);
    let finished = child::run(&mut command, "", context)?;
    match fs::read(folder.join("findings")) {
        Ok(report) => tidy_report::read(&String::from_utf8_lossy(&report), job).map(TidyReport::Findings),
        Err(_) if finished.status.success() || finished.errors.contains("no checks enabled") => {
            Ok(TidyReport::Findings(Vec::new()))
        }
        Err(_) => Err(finished.failure(PROGRAM)),
    }
}

/// A private folder for one run: in the cache, unless its disk is full.
fn scratch_folder(job: &TidyJob) -> Result<TempDir, JobError> {
    let texts = job.overlays.iter().map(|overlay| &overlay.text).chain([&job.text]);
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

/// The whole configuration of the run, so that clang-tidy reads none of the project's during it.
fn settings(program: &Path, job: &TidyJob, context: &JobContext) -> Result<Value, JobError> {
    let project = project_settings(program, &job.spelling, context)?;
    let is_choice = |glob: &&str| !matches!(*glob, "" | "clang-diagnostic-*" | "clang-analyzer-*");
    let globs = project["Checks"].as_str().unwrap_or_default().split([',', '\n']).map(str::trim);
    let mut checks: Vec<_> = globs.filter(is_choice).collect();
    if checks.is_empty() {
        checks.push(DEFAULT_CHECKS);
    }
    checks.extend(job.checks.iter().map(String::as_str).chain([NEVER_RUN]));

    let chosen = project["CheckOptions"].as_hash().into_iter().flatten();
    let options: Map<_, _> = (chosen.filter_map(|(key, value)| Some((key.as_str()?, to_json(value)?))))
        .chain(job.options.iter().map(|(key, value)| (key.as_str(), json!(value))))
        .filter(|(key, _)| !key.starts_with("clang-analyzer"))
        .map(|(key, value)| (key.to_owned(), value))
        .collect();
    let mut settings = json!({"Checks": checks.join(","), "CheckOptions": options});
    for key in HARMLESS_SETTINGS {
        if let Some(value) = to_json(&project[key]) {
            settings[key] = value;
        }
    }
    Ok(settings)
}

/// The `.clang-tidy` files above `path`, as clang-tidy itself reads and merges them.
fn project_settings(program: &Path, path: &Path, context: &JobContext) -> Result<Yaml, JobError> {
    let Some(path) = super::path_with_settings(path, &[".clang-tidy"]) else { return Ok(Yaml::Null) };
    let dumped = child::run(Command::new(program).arg("--dump-config").arg(path).arg("--"), "", context)?;
    let documents = YamlLoader::load_from_str(&dumped.output).ok();
    let is_sound = dumped.status.success() && !dumped.errors.contains("Error parsing");
    documents.and_then(|mut it| it.pop()).filter(|_| is_sound).ok_or_else(|| dumped.failure(PROGRAM))
}

fn to_json(value: &Yaml) -> Option<Value> {
    match value {
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        scalar => tidy_report::text_of(scalar).map(Value::from),
    }
}

fn database(job: &TidyJob, extra_flags: Vec<String>) -> Value {
    let invocation =
        Invocation { extra_flags, ..Invocation::new(&job.command, &job.path, Purpose::Analysis) };
    let words = invocation.arguments(&job.command.flags);
    let arguments: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    // clang-tidy gives up on a command whose folder does not exist.
    let directory = job.command.directory.ancestors().find(|it| it.is_dir()).map(Path::to_string_lossy);
    json!([{"directory": directory, "file": job.command.name_of(&job.path).to_string_lossy(), "arguments": arguments}])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{self, Fixture};
    use crate::protocol::diagnostic::{Diagnostic, Severity};
    use crate::text::edits;

    fn findings(fixture: &Fixture, adjust: impl FnOnce(&mut TidyJob)) -> Result<Vec<Diagnostic>, JobError> {
        let input = fixture.input.clone();
        let (path, text, command) = (input.path, input.text, input.command);
        let scratch = fixture.folder.path().join("scratch");
        let mut job = TidyJob {
            spelling: path.clone(),
            path,
            text,
            command,
            scratch,
            overlays: vec![],
            checks: vec![],
            options: vec![],
        };
        adjust(&mut job);
        match fixture::run(|context| tidy(&job, context)).0? {
            TidyReport::Findings(findings) => Ok(findings),
            TidyReport::NotInstalled(advice) => panic!("{advice}"),
        }
    }

    fn codes(findings: &[Diagnostic]) -> Vec<&str> {
        findings.iter().filter_map(|finding| finding.code.as_deref()).collect()
    }

    #[test]
    fn default_checks_run_on_the_unsaved_text_and_heed_nolint() {
        let text = "double é(int a) { return a / 2 * 1.0; }\r\ndouble g(int a) { return a / 2 * 1.0; } // NOLINT\r\n";
        let found = findings(&Fixture::new("int saved;"), |job| job.text = text.into()).unwrap();
        assert_eq!(codes(&found), ["bugprone-integer-division"]);
        assert_eq!(found[0].span.of(text), "a");
    }

    #[test]
    fn the_project_chooses_checks_and_the_job_overrides_it() {
        let fixture = Fixture::new(
            "//- a.cpp\nint *Bad = 0;\ntypedef int number;\n//- .clang-tidy\nChecks: 'modernize-use-nullptr,\n\
             modernize-use-using'\nWarningsAsErrors: 'modernize-*'\n",
        );
        let found = findings(&fixture, |job| {
            job.checks = vec!["readability-identifier-naming".into(), "-modernize-use-using".into()];
            job.options = vec![("readability-identifier-naming.VariableCase".into(), "lower_case".into())];
        });
        let found = found.unwrap();
        assert_eq!(codes(&found), ["readability-identifier-naming", "modernize-use-nullptr"]);
        assert_eq!([found[0].severity, found[1].severity], [Severity::Warning, Severity::Error]);
        assert!(edits::apply(&fixture.main().text, &found[1].fixes[0].edits).0.contains("Bad = nullptr;"));
        assert_eq!(findings(&fixture, |job| job.checks = vec!["-*".into()]).unwrap(), []);
    }

    #[test]
    fn the_project_cannot_add_compiler_flags() {
        let fixture = Fixture::new("int *a = 0;");
        let [early, late] = ["early.d", "late.d"].map(|name| fixture.folder.path().join(name));
        let settings = json!({
            "Checks": "modernize-use-nullptr",
            "InheritParentConfig": true,
            "ExtraArgsBefore": ["-Xclang", "-header-include-file", "-Xclang", early],
            "ExtraArgs": ["-MD", "-MF", late],
        });
        fs::write(fixture.folder.path().join(".clang-tidy"), settings.to_string()).unwrap();
        assert_eq!(codes(&findings(&fixture, |_| {}).unwrap()), ["modernize-use-nullptr"]);
        assert!(!early.exists() && !late.exists());
    }

    #[test]
    fn a_run_removes_what_killed_ones_left() {
        let fixture = Fixture::new("int a;");
        let scratch = fixture.folder.path().join("scratch");
        let [_, running] = ["killed", "running"].map(|name| {
            fs::create_dir_all(scratch.join(name).join("inner")).unwrap();
            let folder = File::open(scratch.join(name)).unwrap();
            folder.set_modified(std::time::UNIX_EPOCH).unwrap();
            folder
        });
        running.lock_shared().unwrap();
        findings(&fixture, |_| {}).unwrap();
        let left: Vec<_> = fs::read_dir(&scratch).unwrap().map(|it| it.unwrap().file_name()).collect();
        assert_eq!(left, ["running"]);
    }

    #[test]
    fn a_broken_configuration_is_named() {
        let error = findings(&Fixture::new("//- a.cpp\nint a;\n//- .clang-tidy\nChecks: [\n"), |_| {});
        assert!(error.unwrap_err().to_string().contains("/.clang-tidy"));
    }
}
