//! Which header declares which name, going by the names' spelling.

use std::path::Path;

use super::graph::Graph;
use super::is_same_header;
use super::words::{self, Word};
use crate::headers::standard;
use crate::parse::ParsedFile;
use crate::protocol::analysis::Include;

/// The names that the file spells and that an included header declares or exports, in order.
pub fn provided(file: &ParsedFile, include: &Include) -> Vec<String> {
    let (Some(header_facts), Some(target)) = (file.header_facts(), &include.target) else {
        return Vec::new();
    };
    let graph = Graph::new(header_facts);
    let headers = graph.find(target).map(|it| graph.with_exports(it)).unwrap_or_default();
    let (language, written) =
        (file.input.command.language, include.span.of(file.text()).trim_matches(['<', '>']));
    let name_if_provided = |word: Word| {
        let name = str::from_utf8(word.text).ok()?;
        let mut listed = ["", "std::"].iter().flat_map(|scope| standard::find(language, scope, name));
        let is_provided = listed.any(|it| is_same_header(it.header, written))
            || graph.declarers(word).iter().any(|header| headers.contains(header));
        is_provided.then(|| name.to_owned())
    };
    let mut names: Vec<_> =
        words::of(file.text().as_bytes()).into_iter().filter_map(name_if_provided).collect();
    names.sort();
    names.dedup();
    names
}

/// The precompiled headers that define a macro of this name, or declare it in some namespace.
pub fn declaring_headers<'f>(file: &'f ParsedFile, name: &str) -> Vec<&'f Path> {
    let Some(header_facts) = file.header_facts() else { return Vec::new() };
    let graph = Graph::new(header_facts);
    let headers = graph.declarers(Word { text: name.as_bytes(), may_be_standard: true });
    headers.into_iter().map(|header| &*graph.header(header).path).collect()
}
