//! Finds the unsaved headers that are included through symbolic links.
//!
//! Clang looks for a buffer's quoted includes beside the name that the buffer is given under, not beside the link by
//! which it was included. Only a parse tells which link that is.

use std::path::Path;

use super::{Invocation, Kind, Unit, Visit};
use crate::protocol::input::FileLink;
use crate::syntax::directives::Directive;

/// The links under which buffers must be given, since they would include other files than they did in `unit`.
pub(super) fn overlooked_links(unit: &Unit, invocation: &Invocation) -> Vec<FileLink> {
    let Invocation { command, unsaved, path: main, .. } = invocation;
    let buffers: Vec<_> = unsaved
        .iter()
        .filter(|(path, text)| path != main && command.name_of(path) == *path && !text.is_empty())
        .collect();
    if buffers.is_empty() {
        return Vec::new();
    }
    let link_to_buffer = |file| {
        let (_, text) = buffers.iter().find(|(path, _)| unit.with_path(file, |real| real == *path))?;
        FileLink::at(&command.directory.join(file.name())).filter(|link| changes_includes(link, text))
    };
    let mut links = Vec::new();
    unit.cursor().walk(|cursor, _| {
        if cursor.kind() == Kind::InclusionDirective {
            links.extend(cursor.included_file().and_then(link_to_buffer));
        }
        if cursor.is_declaration() { Visit::Stop } else { Visit::Skip }
    });
    links
}

/// Whether a quoted include of `text` finds something else beside the link than beside its target.
fn changes_includes(link: &FileLink, text: &[u8]) -> bool {
    let headers = Directive::all(text).filter_map(|directive| Some(directive.header()?.of_bytes(text)));
    let mut quoted =
        headers.filter_map(|header| str::from_utf8(header.strip_prefix(b"\"")?.strip_suffix(b"\"")?).ok());
    let beside = |file: &Path, name| file.with_file_name(name).canonicalize().ok();
    quoted.any(|name| beside(&link.path, name) != beside(&link.target, name))
}
