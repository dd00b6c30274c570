//! Writes a new scope before each use of its members, in every file of the project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cofferd_worker::protocol::changes::{FileEdits, NewQualifier};
use cofferd_worker::protocol::input::DocumentId;
use cofferd_worker::protocol::names::{Roles, SymbolId};
use cofferd_worker::syntax::lexer::word_at;
use cofferd_worker::syntax::lines::Lines;
use cofferd_worker::text::{Edit, Encoding, Point, Span};

use super::conditions::Declared;
use crate::features::merged_index::{MergedIndex, consult};
use crate::index::Completeness;
use crate::lsp::rpc::ResponseError;
use crate::session::{Outcome, Session, Step};

/// How long the index may take to catch up.
const PATIENCE: Duration = Duration::from_secs(10);

/// `files` are the edits that make the scope, in the document.
pub fn add_qualifier(
    session: &Session,
    id: DocumentId,
    qualifier: NewQualifier,
    files: Vec<FileEdits>,
    then: impl FnOnce(&mut Session, Vec<FileEdits>) -> Outcome + 'static,
) -> Outcome {
    let document = session.documents().get(id)?;
    let members = Declared::within(session, document, &qualifier.names).symbols().collect();
    let uses = Uses { home: document.path.clone(), qualifier, members };
    Step::index_complete(PATIENCE, |_, completeness| {
        if let Completeness::Building { left } = completeness {
            return Err(ResponseError::failed(format!(
                "The project is still being indexed, with {left} files to go."
            )));
        }
        consult(
            move |index| uses.qualify(index, files),
            |session, files| then(session, files.map_err(ResponseError::failed)?),
        )
    })
}

struct Uses {
    /// The file that declares the scope.
    home: PathBuf,
    qualifier: NewQualifier,
    members: Vec<SymbolId>,
}

impl Uses {
    fn qualify(&self, index: &MergedIndex, mut files: Vec<FileEdits>) -> Result<Vec<FileEdits>, String> {
        let mut places: BTreeMap<PathBuf, Vec<Point>> = BTreeMap::new();
        for site in self.members.iter().flat_map(|&member| index.references(member)) {
            if !site.roles.intersects(Roles::DECLARATION | Roles::IMPLICIT | Roles::IN_MACRO) {
                places.entry(site.range.path).or_default().push(site.range.start);
            }
        }
        for (path, points) in places {
            let known = files.iter().position(|it| it.path == path).map(|index| files.swap_remove(index));
            let mut file = match known {
                Some(file) => file,
                None => FileEdits { text: text_of(index, &path)?, path, edits: Vec::new() },
            };
            let lines = Lines::new(file.text.as_bytes());
            let offsets = points
                .iter()
                .map(|it| lines.offset(&file.text, it.line, it.column(Encoding::Utf8), Encoding::Utf8));
            let bare: Vec<_> = offsets.filter(|&offset| self.lacks_qualifier(&file, offset)).collect();
            file.edits.extend(
                bare.into_iter().map(|offset| Edit {
                    span: Span::at(offset),
                    text: format!("{}::", self.qualifier.scope),
                }),
            );
            file.edits.sort_by_key(|edit| edit.span);
            file.edits.dedup();
            files.extend(Some(file).filter(|it| !it.edits.is_empty()));
        }
        Ok(files)
    }

    fn lacks_qualifier(&self, file: &FileEdits, offset: u32) -> bool {
        let before = Span::new(0, offset).of(&file.text).trim_end().strip_suffix("::");
        let scope = before.map(|it| word_at(file.text.as_bytes(), it.trim_end().len() as u32).of(&file.text));
        let is_inside = file.path == self.home && self.qualifier.body.contains(offset);
        !is_inside && scope != Some(&self.qualifier.scope)
    }
}

fn text_of(index: &MergedIndex, path: &Path) -> Result<Arc<str>, String> {
    if let Some(open) = index.open_file(path) {
        return Ok(open.text.shared());
    }
    let text = std::fs::read_to_string(path)
        .map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
