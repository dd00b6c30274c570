//! Checks that the ranges in a result lie in their file.

use serde_json::Value;

pub struct Bounds {
    uri: String,
    /// Of each line, in UTF-16.
    widths: Vec<u64>,
}

impl Bounds {
    pub fn of(uri: String, text: &str) -> Self {
        let width = |line: &str| line.trim_end_matches('\r').encode_utf16().count() as u64;
        Self { uri, widths: text.split('\n').map(width).collect() }
    }

    /// Checks every range in `value` that is about this file.
    pub fn check(&self, value: &Value, report: &mut dyn FnMut(String)) {
        let place = |it: &Value| Some((it["line"].as_u64()?, it["character"].as_u64()?));
        let is_other = |uri: &Value| uri.as_str().is_some_and(|uri| uri != self.uri);
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.check(item, report)),
            Value::Object(_) if is_other(&value["uri"]) || is_other(&value["textDocument"]["uri"]) => {}
            Value::Object(fields) => {
                if let Some((line, column)) = place(value)
                    && self.widths.get(line as usize).is_none_or(|&width| column > width)
                {
                    report(format!("{value} is outside the file"));
                }
                if place(&value["start"]) > place(&value["end"]) {
                    report(format!("{value} ends before it starts"));
                }
                let own = fields.iter().filter(|(key, _)| !key.starts_with("file:") || **key == self.uri);
                own.for_each(|(_, field)| self.check(field, report));
            }
            _ => {}
        }
    }
}
