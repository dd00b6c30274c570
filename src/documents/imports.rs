//! The modules that a document imports, and how far they are built.

use std::path::PathBuf;
use std::sync::Arc;

use cofferd_worker::protocol::analysis::Analysis;
use cofferd_worker::protocol::diagnostic::{Diagnostic, Severity, Source as DiagnosticSource};
use cofferd_worker::protocol::input::{CompileCommand, Digest};
use cofferd_worker::syntax::lexer::{Lexer, TokenKind};
use cofferd_worker::text::Span;

use super::{BuildId, Document, Revision};
use crate::modules::{self, BuiltModules, Declarations};
use crate::project::scan::{ModuleLine, Source};

#[derive(Default)]
pub struct Imports {
    /// Those in the text, and then those that its headers turned out to have.
    declarations: Declarations,
    from_headers: Vec<String>,
    /// Of the text's directives, when `from_headers` was learned.
    directives: Option<Digest>,
    built: Option<BuiltModules>,
    /// Whether `built` is for these declarations, and for the files as they are.
    is_current: bool,
    must_repeat: bool,
    doubted: Option<Revision>,
    pub building: Option<BuildId>,
}

impl Imports {
    pub fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    /// Whether the file can be parsed without building a module first.
    pub fn is_settled(&self) -> bool {
        self.is_current || self.declarations.imports.is_empty()
    }

    pub fn dependencies(&self) -> &[PathBuf] {
        self.built.as_ref().map_or(&[], |built| &built.dependencies)
    }

    /// The file's command with the flags that load its modules, if it has any.
    pub fn command(&self) -> Option<&Arc<CompileCommand>> {
        self.built.as_ref().map(|built| &built.command)
    }

    /// Clang forgets the imports in a precompiled header, so such a file cannot have a preamble.
    pub fn are_in_headers(&self) -> bool {
        !self.from_headers.is_empty()
    }
}

impl Document {
    /// The `module` and `import` lines of the text.
    pub fn module_lines(&self) -> Vec<ModuleLine> {
        let text = self.text.as_str();
        let is_cxx = self.contexts.current().is_none_or(|context| context.command.language.is_cxx());
        // Lexing a long file at each key is not free, and few files have such a line.
        let starts_statement = |at: usize| {
            let line = Span::from(0..at).of(text).trim_end_matches([' ', '\t', '\u{feff}']);
            line.is_empty()
                || line.ends_with(['\n', '\r', ';', '/']) && !line.ends_with("//")
                || line.ends_with("export")
        };
        let may_have = |word| memchr::memmem::find_iter(text.as_bytes(), word).any(starts_statement);
        if is_cxx && ["import", "module"].into_iter().any(may_have) {
            Source::of(text.as_bytes()).modules
        } else {
            Vec::new()
        }
    }

    pub fn module_source(&self, name: &str) -> Option<PathBuf> {
        self.imports
            .built
            .as_ref()?
            .sources
            .iter()
            .find(|(provided, _)| provided == name)
            .map(|(_, path)| path.clone())
    }

    fn digest_directives(&self) -> Digest {
        let text = self.text.as_str();
        let directives = Lexer::new(text.as_bytes()).filter(|token| token.kind == TokenKind::Directive);
        Digest::of(&directives.map(|token| token.span.of(text)).collect::<Vec<_>>())
    }

    /// The headers may import nothing any more. If they still do, the next parse tells.
    pub(super) fn forget_imports_of_headers(&mut self) {
        if self.imports.are_in_headers() {
            self.abandoned.extend(std::mem::take(&mut self.imports).building);
            self.outdate();
            self.find_imports();
        }
    }

    pub(super) fn find_imports(&mut self) {
        if self.imports.directives.is_some_and(|known| known != self.digest_directives()) {
            return self.forget_imports_of_headers();
        }
        let mut declarations = Declarations::of(&self.module_lines());
        declarations.imports.extend(self.imports.from_headers.iter().cloned());
        if declarations != self.imports.declarations {
            self.imports.declarations = declarations;
            self.suspect_imports();
        }
    }

    /// Something that the modules were built from may have changed.
    pub(crate) fn suspect_imports(&mut self) {
        self.imports.is_current = false;
        self.abandoned.extend(self.imports.building.take());
    }

    /// A source file has changed, and may be a module that was missing; or, if `have_flags_changed`, a database.
    /// A running build goes on, or a stream of such changes would starve it.
    pub(crate) fn retry_imports(&mut self, have_flags_changed: bool) {
        let mut problems = self.imports.built.iter().flat_map(|built| &built.problems);
        if have_flags_changed || problems.any(|problem| problem.severity == Severity::Error) {
            (self.imports.is_current, self.imports.must_repeat) = (false, self.imports.building.is_some());
        }
    }

    /// A parse failed, perhaps because a module's file is gone. Returns whether they are looked for again.
    pub(crate) fn doubt_modules(&mut self) -> bool {
        let revision = Some(self.revision());
        let is_first = std::mem::replace(&mut self.imports.doubted, revision) != revision;
        (is_first && !self.imports.declarations.imports.is_empty()).then(|| self.suspect_imports()).is_some()
    }

    pub(crate) fn install_modules(&mut self, built: BuiltModules) {
        let essence = |built: &BuiltModules| (built.command.clone(), built.problems.clone());
        if self.imports.built.as_ref().map(essence) != Some(essence(&built)) {
            self.outdate();
        }
        (self.imports.built, self.imports.is_current, self.imports.building) =
            (Some(built), !std::mem::take(&mut self.imports.must_repeat), None);
    }

    /// Learns of imports in headers from Clang's complaints. Returns whether there was a new one.
    pub(super) fn learn_imports(&mut self, diagnostics: &[Diagnostic]) -> bool {
        let names =
            diagnostics.iter().filter(|it| it.is_relocated).filter_map(|it| modules::unfound(&it.message));
        let new: Vec<_> =
            names.filter(|name| !self.imports.from_headers.iter().any(|known| known == name)).collect();
        self.imports.from_headers.extend(new.iter().map(|name| name.to_string()));
        if !new.is_empty() {
            self.imports.directives = Some(self.digest_directives());
            self.find_imports();
            self.outdate();
        }
        !new.is_empty()
    }

    /// Puts the causes that we know on the imports, in place of Clang's "not found". Until an `analysis`
    /// tells which lines are inactive or declare a variable, only on those that Clang complained about.
    pub(super) fn explain_imports(&self, diagnostics: &mut Vec<Diagnostic>, analysis: Option<&Analysis>) {
        let Some(built) = self.imports.built.as_ref().filter(|built| !built.problems.is_empty()) else {
            return;
        };
        let lines = self.module_lines();
        for (line, name) in modules::imports(&lines) {
            let is_import = |analysis: &Analysis| {
                !analysis.inactive.iter().any(|it| it.covers(line.span))
                    && !modules::is_declaration(line, analysis)
            };
            let is_live = analysis.is_some_and(is_import)
                || diagnostics.iter().any(|known| modules::unfound(&known.message) == Some(&name));
            if let Some(problem) = built.problems.iter().find(|problem| is_live && problem.import == name) {
                diagnostics.retain(|known| modules::unfound(&known.message) != Some(&name));
                let explanation = Diagnostic::new(
                    line.span,
                    problem.severity,
                    DiagnosticSource::Server,
                    problem.message.clone(),
                );
                diagnostics.push(Diagnostic { code: Some("module_not_built".into()), ..explanation });
            }
        }
    }
}
