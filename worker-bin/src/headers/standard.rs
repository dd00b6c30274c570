//! Which header declares each name of the C and C++ standard libraries.

use std::sync::LazyLock;

use crate::protocol::input::CompileCommand;
use crate::protocol::names::SymbolKind;
use crate::text::Language;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StandardName {
    /// Empty, or namespaces each followed by `::`.
    pub scope: &'static str,
    pub name: &'static str,
    pub kind: SymbolKind,
    pub is_template: bool,
    /// Without angle brackets.
    pub header: &'static str,
    /// The last two digits of the first C++ standard that has it, or 0.
    pub since: u8,
}

static C: LazyLock<Vec<StandardName>> = LazyLock::new(|| read(false));
static CXX: LazyLock<Vec<StandardName>> = LazyLock::new(|| read(true));

/// Every name, ordered by scope and name. One that several headers declare comes once for each, the best first.
pub fn names(language: Language) -> &'static [StandardName] {
    if language.is_cxx() { &CXX } else { &C }
}

/// The entries for one name, the best header first. `scope` is like `std::`, without inline namespaces.
pub fn find(language: Language, scope: &str, name: &str) -> &'static [StandardName] {
    let all = names(language);
    let from = &all[all.partition_point(|entry| (entry.scope, entry.name) < (scope, name))..];
    &from[..from.partition_point(|entry| (entry.scope, entry.name) == (scope, name))]
}

/// Whether `header`, without its angle brackets, is one whose names are listed.
pub fn is_header(language: Language, header: &str) -> bool {
    names(language).iter().any(|entry| entry.header == header)
}

/// The C++ standard that a command asks for, to compare with [`StandardName::since`].
pub fn version(command: &CompileCommand) -> u8 {
    const CLANG_DEFAULT: u8 = 17;
    match command.values_of("-std=").last().and_then(|name| name.split_once("++")).map(|(_, year)| year) {
        None => CLANG_DEFAULT,
        Some("98" | "03") => 3,
        Some("0x") => 11,
        Some("1y") => 14,
        Some("1z") => 17,
        Some("2a") => 20,
        Some("2b") => 23,
        Some(year) => year.parse().unwrap_or(26),
    }
}

fn read(is_cxx: bool) -> Vec<StandardName> {
    let mut names = Vec::new();
    for line in include_str!("standard.txt").lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split(' ');
        let (Some(header), Some(scope)) = (words.next(), words.next()) else { continue };
        let homes: Vec<(&str, &str)> = match (scope, is_cxx) {
            ("c" | "c-only", false) => vec![("", header)],
            ("c", true) => {
                let wrapper: &str = format!("c{}", header.trim_end_matches(".h")).leak();
                vec![("", wrapper), ("", header), ("std::", wrapper)]
            }
            ("c-only", true) | (_, false) => continue,
            (_, true) => vec![(scope, header)],
        };
        let mut since = 0;
        for word in words {
            if let Some(year) = word.strip_prefix('@') {
                since = year.parse().unwrap_or(since);
                continue;
            }
            let name = word.trim_end_matches(['(', '<', '=', '!', ':', '?']);
            let kind = match &word[name.len()..] {
                "(" => SymbolKind::Function,
                "=" => SymbolKind::Variable,
                "!" => SymbolKind::Macro,
                ":" => SymbolKind::Namespace,
                "?" => SymbolKind::Concept,
                _ => SymbolKind::Class,
            };
            names.extend(homes.iter().map(|&(scope, header)| {
                let scope = if kind == SymbolKind::Macro { "" } else { scope };
                StandardName { scope, name, kind, is_template: word.ends_with('<'), header, since }
            }));
        }
    }
    names.sort_by_key(|entry| (entry.scope, entry.name));
    let mut seen = rustc_hash::FxHashSet::default();
    names.retain(|entry| seen.insert((entry.scope, entry.name, entry.header)));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(language: Language, scope: &str, name: &str) -> Vec<&'static str> {
        find(language, scope, name).iter().map(|entry| entry.header).collect()
    }

    #[test]
    fn each_language_has_its_own_spelling() {
        assert_eq!(headers(Language::C, "", "printf"), ["stdio.h"]);
        assert_eq!(headers(Language::Cxx, "", "printf"), ["cstdio", "stdio.h"]);
        assert_eq!(headers(Language::Cxx, "std::", "printf"), ["cstdio"]);
        assert_eq!(headers(Language::Cxx, "std::", "move"), ["utility", "algorithm"]);
        assert_eq!(headers(Language::Cxx, "", "assert"), ["cassert", "assert.h"]);
        assert!(
            headers(Language::Cxx, "", "bool").is_empty() && headers(Language::C, "std::", "map").is_empty()
        );
    }
}
