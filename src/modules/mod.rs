//! C++20 modules, built on demand in dependency order. The build system's own module files are never used.

mod machine;
mod plan;
mod providers;
mod request;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::analysis::Analysis;
use cofferd_worker::protocol::diagnostic::Severity;
use cofferd_worker::protocol::input::{CompileCommand, Overlay};

pub use machine::{Command, Event, Impact, ModuleJobId, ModuleTicket, Modules};
pub use providers::Providers;

use crate::cache::Lease;
use crate::project::scan::ModuleLine;

/// What a file says about modules, with partitions named in full.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declarations {
    pub provides: Option<String>,
    /// An implementation unit's own module is among them.
    pub imports: Vec<String>,
}

impl Declarations {
    pub fn of(lines: &[ModuleLine]) -> Declarations {
        let provides = lines.iter().find(|line| is_providing(line)).map(|line| line.name.clone());
        Declarations { provides, imports: imports(lines).map(|(_, name)| name).collect() }
    }
}

fn is_providing(line: &ModuleLine) -> bool {
    !line.is_import && (line.is_exported || line.name.contains(':'))
}

/// The lines that need a named module, each with its full name.
pub fn imports(lines: &[ModuleLine]) -> impl Iterator<Item = (&ModuleLine, String)> {
    let own = lines
        .iter()
        .find(|line| !line.is_import)
        .and_then(|line| line.name.split(':').next())
        .unwrap_or_default();
    let named = lines.iter().filter(|line| !is_providing(line) && !line.name.starts_with(['<', '"']));
    named.map(move |line| {
        (line, if line.name.starts_with(':') { format!("{own}{}", line.name) } else { line.name.clone() })
    })
}

/// Whether Clang read a line as a declaration after all, since its first word names a type or a macro.
pub fn is_declaration(line: &ModuleLine, analysis: &Analysis) -> bool {
    analysis.occurrences.iter().any(|name| name.span.start == line.span.start)
}

/// A file that needs modules.
#[derive(Clone, Debug)]
pub struct Importer {
    pub path: PathBuf,
    pub command: Arc<CompileCommand>,
    pub declarations: Declarations,
    pub overlays: Vec<Overlay>,
}

/// The modules of an importer, as far as they could be built.
#[derive(Debug)]
pub struct BuiltModules {
    /// The importer's command, with the flags that load them.
    pub command: Arc<CompileCommand>,
    /// The same without the modules that have errors, which a compiler would not have built.
    pub strict_command: Arc<CompileCommand>,
    /// The source file of each.
    pub sources: Vec<(String, PathBuf)>,
    /// The files that they were built from, and the paths where a new file would change them.
    pub dependencies: Vec<PathBuf>,
    pub problems: Vec<ImportProblem>,
    _leases: Vec<Lease>,
}

/// The module that Clang's message says it could not find.
pub fn unfound(message: &str) -> Option<&str> {
    message.split_once("odule '")?.1.strip_suffix("' not found")
}

/// What is wrong with one of the file's imports, or with what that imports in turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportProblem {
    pub import: String,
    pub severity: Severity,
    pub message: String,
}
