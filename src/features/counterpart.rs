//! Switches between a source file and its header.

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::names::Roles;
pub use cofferd_worker::syntax::file_kinds::is_implementation as is_source;
use cofferd_worker::syntax::file_kinds::{header_extensions, source_extensions};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::features::merged_index::{MergedIndex, consult};
use crate::lsp::rpc::Params;
use crate::lsp::types::DocumentIdentifier;
use crate::lsp::uri;
use crate::project::real_path;
use crate::session::{Feature, Outcome, Session, reply};

pub const FEATURE: Feature = Feature {
    route: |method| match method {
        "textDocument/switchSourceHeader" => Some(serve),
        _ => None,
    },
    ..Feature::EMPTY
};

fn serve(_: &mut Session, params: Params) -> Outcome {
    let name = uri::to_path(&params.parse::<DocumentIdentifier>()?.uri)?;
    let find = move |index: &MergedIndex| {
        let path = real_path(&name);
        match sibling(&name).or_else(|| sibling(&path)) {
            Some(sibling) => Some(real_path(&sibling)),
            None => sharing_most_symbols(index, &path),
        }
    };
    consult(find, |session, found| reply(&found.map(|path| session.uri(&path))))
}

fn sibling(path: &Path) -> Option<PathBuf> {
    let extensions =
        if is_source(path) { header_extensions() } else { source_extensions().map(|(it, _)| it).collect() };
    let spellings = extensions.iter().flat_map(|it| [it.to_lowercase(), it.to_uppercase()]);
    spellings.map(|extension| path.with_extension(extension)).find(|sibling| sibling.is_file())
}

/// The file that declares most of what this one defines, or defines most of what it declares.
fn sharing_most_symbols(index: &MergedIndex, path: &Path) -> Option<PathBuf> {
    let mut votes: FxHashMap<PathBuf, u32> = FxHashMap::default();
    let declared = index.in_file(path, Roles::DECLARATION, None).into_iter();
    let own: FxHashSet<_> = declared.map(|(id, site)| (id, site.roles.contains(Roles::DEFINITION))).collect();
    let ids = own.iter().map(|&(id, _)| id).collect();
    for (id, other) in index.declarations(&ids, |it| it.kind.is_callable() || it.kind.is_variable()) {
        if is_source(&other.range.path) != is_source(path)
            && own.contains(&(id, !other.roles.contains(Roles::DEFINITION)))
        {
            *votes.entry(other.range.path).or_default() += 1;
        }
    }
    votes
        .into_iter()
        .max_by(|(a, a_votes), (b, b_votes)| a_votes.cmp(b_votes).then(b.cmp(a)))
        .map(|(path, _)| path)
}
