//! Finds declarations by their spelling, since libclang cannot look a name up in precompiled headers.

use std::borrow::Cow;
use std::path::Path;

use crate::clang::{Cursor, Kind, Place};
use crate::features::includes::declaring_headers;
use crate::features::names::symbols::is_alias;
use crate::parse::ParsedFile;
use crate::syntax::lexer::{Lexer, is_word_byte, word_at};
use crate::text::Span;

/// More members of one name than this say nothing about which is meant.
const MOST_MEMBERS: usize = 5;
/// How many places Clang is asked about.
const MOST_PLACES: usize = 64;

/// The alias that a using-declaration brought in under the name at `word`, as it does `std::uint8_t`.
/// libclang shows nothing where such a name is used.
pub fn imported_alias(file: &ParsedFile, word: Span) -> Option<Cursor<'_>> {
    let name = word.of(file.text());
    let is_imported = |before: &[u8], after: &[u8]| before.ends_with(b"::") && after.starts_with(b";");
    let paths = [file.path()].into_iter().chain(declaring_headers(file, name));
    let usings = places(file, paths, name, &is_imported).filter_map(|place| file.unit.cursor_at(place));
    let mut aliases = usings.flat_map(Cursor::overloads).filter(|&it| is_alias(it));
    let first = aliases.next()?;
    aliases.all(|other| other.canonical().key() == first.canonical().key()).then_some(first)
}

/// The members that `object.word` may mean, where the object's class is unknown. The project's come before a library's.
pub fn members<'u>(file: &'u ParsedFile, word: Span) -> Option<Vec<Cursor<'u>>> {
    let (text, name) = (file.text(), word.of(file.text()));
    file.cursor_at(word.start).filter(|it| it.kind() == Kind::MemberRefExpr && it.referenced().is_none())?;
    let next = Lexer::within(text.as_bytes(), Span::new(word.end, text.len() as u32)).code().next()?;
    let is_called = matches!(next.span.of(text), "(" | "<");
    let follows_type = |before: &[u8], after: &[u8]| {
        let is_type_end = |&last: &u8| is_word_byte(last) || b"&*>".contains(&last);
        let is_declarator_end =
            |next: &u8| if is_called { b"(".contains(next) } else { b";={[,:".contains(next) };
        let is_use = before.ends_with(b"->") || before.ends_with(b"return");
        before.last().is_some_and(is_type_end) && !is_use && after.first().is_some_and(is_declarator_end)
    };
    let member_at = |place: Place<'u>| {
        let is_there = |it: &Cursor| {
            it.is_declaration() && it.location().place().is_some_and(|it| it.offset == place.offset)
        };
        let cursor = file.unit.cursor_at(place).filter(is_there)?;
        cursor.lexical_parent()?.kind().is_record().then_some(cursor)
    };
    let headers = file.header_facts().into_iter().flat_map(|header_facts| &header_facts.headers);
    let paths = |is_system| headers.clone().filter(move |it| it.is_system == is_system).map(|it| &*it.path);
    let among = |paths: Vec<&Path>| -> Vec<_> {
        places(file, paths.into_iter(), name, &follows_type)
            .filter_map(member_at)
            .take(MOST_MEMBERS + 1)
            .collect()
    };
    let own = among([file.path()].into_iter().chain(paths(false)).collect());
    let found = if own.is_empty() { among(paths(true).collect()) } else { own };
    (found.len() <= MOST_MEMBERS).then_some(found)
}

/// Where some files spell `name` between texts that `fits` takes. Those come without the blanks beside the name.
fn places<'u: 'a, 'a>(
    file: &'u ParsedFile,
    paths: impl Iterator<Item = &'a Path> + 'a,
    name: &'a str,
    fits: &'a dyn Fn(&[u8], &[u8]) -> bool,
) -> impl Iterator<Item = Place<'u>> + 'a {
    let in_file = move |path: &Path| {
        let is_own = path == file.path();
        // Reading a header again is faster than having Clang find it.
        let text = if is_own { Cow::from(file.text().as_bytes()) } else { std::fs::read(path).ok()?.into() };
        let is_wanted = |&offset: &usize| {
            let (before, after) = (&text[..offset], &text[offset + name.len()..]);
            fits(before.trim_ascii_end(), after.trim_ascii_start())
                && word_at(&text, offset as u32).len() as usize == name.len()
        };
        let offsets: Vec<_> = memchr::memmem::find_iter(&text, name).filter(is_wanted).collect();
        let file = offsets.first().and_then(|_| if is_own { file.file() } else { file.unit.file(path) })?;
        Some(offsets.into_iter().map(move |offset| Place { file, offset: offset as u32 }))
    };
    paths.filter_map(in_file).flatten().take(MOST_PLACES)
}
