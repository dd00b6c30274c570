//! The `IWYU pragma` comments of a file.

use crate::text::Span;

const MARK: &[u8] = b"IWYU pragma:";

pub struct Pragmas<'t> {
    text: &'t [u8],
    /// Where each one is, with the rest of its line.
    found: Vec<(u32, &'t [u8])>,
}

impl<'t> Pragmas<'t> {
    pub fn of(text: &'t [u8]) -> Self {
        let read = |start: usize| {
            let line = text[start + MARK.len()..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            (start as u32, line.trim_ascii())
        };
        Self { text, found: memchr::memmem::find_iter(text, MARK).map(read).collect() }
    }

    pub fn is_always_kept(&self) -> bool {
        self.found.iter().any(|(_, words)| words.starts_with(b"always_keep"))
    }

    /// The header that `private, include "name"` names, with its delimiters.
    pub fn public_name(&self) -> Option<String> {
        let rest = self.found.iter().find_map(|(_, words)| words.strip_prefix(b"private"))?;
        let name = str::from_utf8(rest).ok()?.split_once("include")?.1.split_whitespace().next()?;
        Some(if name.starts_with(['"', '<']) { name.to_owned() } else { format!("\"{name}\"") })
    }

    pub fn exports(&self, include: u32) -> bool {
        self.is_on_line(include, b"export") || self.is_between(include, b"begin_exports", b"end_exports")
    }

    pub fn keeps(&self, include: u32) -> bool {
        self.exports(include)
            || self.is_on_line(include, b"keep")
            || self.is_on_line(include, b"associated")
            || self.is_between(include, b"begin_keep", b"end_keep")
    }

    fn is_on_line(&self, offset: u32, pragma: &[u8]) -> bool {
        self.found.get(self.found.partition_point(|&(start, _)| start < offset)).is_some_and(
            |&(start, words)| {
                words.starts_with(pragma)
                    && memchr::memchr(b'\n', Span::new(offset, start).of_bytes(self.text)).is_none()
            },
        )
    }

    fn is_between(&self, offset: u32, begin: &[u8], end: &[u8]) -> bool {
        let before = &self.found[..self.found.partition_point(|&(start, _)| start < offset)];
        let last = before.iter().rfind(|(_, words)| words.starts_with(begin) || words.starts_with(end));
        last.is_some_and(|(_, words)| words.starts_with(begin))
    }
}
