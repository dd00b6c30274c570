//! `--path-mappings`: translates the URIs of a client whose files are at other paths than the server's.

use std::str::FromStr;

use serde_json::Value;

use super::uri;

/// Members that hold the user's text, which stays as it is even if it looks like a URI.
const TEXT_KEYS: [&str; 3] = ["text", "newText", "insertText"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PathMappings(Vec<Mapping>);

/// Two folders as they stand in a URI, without a last slash.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Mapping {
    client: String,
    server: String,
}

impl PathMappings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn to_server(&self, message: &mut Value) {
        rewrite(message, &|uri| self.0.iter().find_map(|pair| moved(uri, &pair.client, &pair.server)));
    }

    pub fn to_client(&self, message: &mut Value) {
        rewrite(message, &|uri| self.0.iter().find_map(|pair| moved(uri, &pair.server, &pair.client)));
    }
}

impl FromStr for PathMappings {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let pairs = list.split(',').filter(|pair| !pair.is_empty()).map(|pair| {
            let (client, server) = pair.split_once('=').ok_or(format!("'{pair}' is not CLIENT=SERVER"))?;
            Ok(Mapping { client: uri_path(client)?, server: uri_path(server)? })
        });
        pairs.collect::<Result<_, _>>().map(Self)
    }
}

fn uri_path(folder: &str) -> Result<String, String> {
    let path = match folder.as_bytes() {
        [b'/', ..] => folder.into(),
        [_, b':', b'/' | b'\\', ..] => format!("/{}", folder.replace('\\', "/")),
        _ => return Err(format!("'{folder}' is not an absolute path")),
    };
    Ok(with_small_drive(path.trim_end_matches('/').into()))
}

/// Editors on Windows disagree on the case of a drive's letter.
fn with_small_drive(mut path: String) -> String {
    if let [b'/', b'A'..=b'Z', b':', ..] = path.as_bytes() {
        path.get_mut(1..2).map(str::make_ascii_lowercase);
    }
    path
}

fn moved(uri: &str, from: &str, to: &str) -> Option<String> {
    let path = with_small_drive(uri::to_path(uri).ok()?.to_str()?.into());
    let rest = path.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    Some(uri::from_path(format!("{to}{rest}").as_ref()))
}

fn rewrite(value: &mut Value, translate: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::String(text) => {
            if let Some(uri) = translate(text) {
                *text = uri;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, translate)),
        Value::Object(members) => {
            for (key, mut member) in std::mem::take(members) {
                if !TEXT_KEYS.contains(&key.as_str()) {
                    rewrite(&mut member, translate);
                }
                members.insert(translate(&key).unwrap_or(key), member);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn uris_move_both_ways_as_values_and_as_keys() {
        let mappings: PathMappings = r"/my home/=/srv,C:\src=/win".parse().unwrap();
        let client = json!({
            "uri": "file:///my%20home/a.c",
            "changes": {"file:///c:/src/b.c": ["file:///my%20homework/c.c"]},
            "text": "file:///my%20home/a.c",
        });
        let mut message = client.clone();
        mappings.to_server(&mut message);
        let server = json!({
            "uri": "file:///srv/a.c",
            "changes": {"file:///win/b.c": ["file:///my%20homework/c.c"]},
            "text": "file:///my%20home/a.c",
        });
        assert_eq!(message, server);
        mappings.to_client(&mut message);
        assert_eq!(message, client);
    }

    #[test]
    fn a_malformed_mapping_is_named() {
        assert_eq!("/a".parse::<PathMappings>().unwrap_err(), "'/a' is not CLIENT=SERVER");
        assert_eq!("/a=b".parse::<PathMappings>().unwrap_err(), "'b' is not an absolute path");
    }
}
