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
}
