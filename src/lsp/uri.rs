//! `file:` URIs and paths.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::rpc::ResponseError;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b':');

pub fn to_path(uri: &str) -> Result<PathBuf, ResponseError> {
    let rest = uri.strip_prefix("file:").unwrap_or_default();
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    if !path.starts_with('/') {
        return Err(ResponseError::invalid_params(format!("only local file: URIs are served, not {uri}")));
    }
    Ok(OsString::from_vec(percent_decode_str(path).collect()).into())
}

pub fn from_path(path: &Path) -> String {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

/// Resolves symbolic links, as far as the path exists.
pub fn resolve(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|above| {
        let rest = path.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

/// Remembers through which links the client reaches folders, so that results stay in the workspace's spelling.
#[derive(Clone, Debug, Default)]
pub struct Spellings {
    /// Each resolved folder with the client's name for it, the workspace's first.
    folders: Vec<(PathBuf, PathBuf)>,
}

impl Spellings {
    pub fn learn(&mut self, name: &Path, resolved: &Path) {
        if self.folders.iter().any(|(folder, _)| resolved.starts_with(folder)) {
            return;
        }
        let (mut name, mut resolved) = (name, resolved);
        while name != resolved && name.file_name() == resolved.file_name() {
            let Some(parents) = name.parent().zip(resolved.parent()) else { break };
            (name, resolved) = parents;
        }
        if name != resolved || self.folders.is_empty() {
            self.folders.push((resolved.to_owned(), name.to_owned()));
        }
    }

    pub fn uri(&self, resolved: &Path) -> String {
        let respell = |(folder, name): &(PathBuf, PathBuf)| {
            Some(
                name.components()
                    .chain(resolved.strip_prefix(folder).ok()?.components())
                    .collect::<PathBuf>(),
            )
        };
        from_path(self.folders.iter().find_map(respell).as_deref().unwrap_or(resolved))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_survive_a_round_trip() {
        let path = Path::new("/my prøject/c++/a#1%.h");
        assert_eq!(from_path(path), "file:///my%20pr%C3%B8ject/c%2B%2B/a%231%25.h");
        assert_eq!(to_path(&from_path(path)).unwrap(), path);
        assert_eq!(to_path("file:/a/c++").unwrap(), Path::new("/a/c++"));
    }

    #[test]
    fn other_schemes_and_hosts_are_refused() {
        assert!(to_path("untitled:Untitled-1").is_err());
        assert!(to_path("file://server/share").is_err());
    }

    #[test]
    fn results_keep_the_link_that_the_client_came_through() {
        let mut spellings = Spellings::default();
        spellings.learn(Path::new("/home/link/src/a.c"), Path::new("/disk/real/src/a.c"));
        assert_eq!(spellings.uri(Path::new("/disk/real/inc/b.h")), "file:///home/link/inc/b.h");
        assert_eq!(spellings.uri(Path::new("/disk/other.h")), "file:///disk/other.h");
    }
}
