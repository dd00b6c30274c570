//! One configuration file: its fragments, the files that each applies to, and its mistakes.

use std::path::{Path, PathBuf};

use cofferd_worker::syntax::lines::widths;
use cofferd_worker::text::Point;
use regex_lite::Regex;

use super::yaml::{self, Node, Place, Value};
use super::{Config, Pattern, keys};
use crate::project::Mistake;

/// An editor has no use for more.
const MOST_MISTAKES: usize = 100;

type Setting = Box<dyn Fn(&mut Config) + Send + Sync>;

pub struct ConfigFile {
    /// What conditions are relative to. The user's file has none, and matches absolute paths.
    folder: Option<PathBuf>,
    fragments: Vec<Fragment>,
    pub mistakes: Vec<Mistake>,
}

#[derive(Default)]
pub struct Fragment {
    /// Unless empty, one of them must match.
    pub path_match: Vec<Pattern>,
    pub path_exclude: Vec<Pattern>,
    pub has_unknown_condition: bool,
    settings: Vec<Setting>,
}

impl ConfigFile {
    pub fn parse(text: &str, folder: Option<&Path>) -> Self {
        let lines = text.lines().collect();
        let mut reader = Reader { folder, lines, fragment: Fragment::default(), mistakes: Vec::new() };
        let mut fragments = Vec::new();
        for document in yaml::documents(text) {
            match document {
                Ok(root) => keys::read(&mut reader, &root),
                Err((place, message)) => {
                    reader.report(&place, true, format!("This fragment is ignored: {message}"))
                }
            }
            fragments.push(std::mem::take(&mut reader.fragment));
        }
        Self { folder: folder.map(Into::into), fragments, mistakes: reader.mistakes }
    }

    /// The numbers of the fragments that apply to a file. A condition may name it by any of `spellings`.
    pub fn matching(&self, spellings: [&Path; 2]) -> impl Iterator<Item = usize> {
        let folder = self.folder.as_deref().unwrap_or(Path::new(""));
        let relative = spellings.into_iter().filter_map(|path| path.strip_prefix(folder).ok());
        let mut paths: Vec<_> = relative.map(Path::to_string_lossy).collect();
        paths.dedup();
        let applies = move |fragment: &Fragment| {
            let is_among = |patterns: &[Pattern]| {
                patterns.iter().any(|pattern| paths.iter().any(|it| pattern.is_match(it)))
            };
            !fragment.has_unknown_condition
                && (fragment.path_match.is_empty() || is_among(&fragment.path_match))
                && !is_among(&fragment.path_exclude)
        };
        self.fragments
            .iter()
            .enumerate()
            .filter(move |(_, fragment)| applies(fragment))
            .map(|(number, _)| number)
    }

    pub fn apply(&self, fragment: usize, config: &mut Config) {
        self.fragments
            .get(fragment)
            .iter()
            .flat_map(|fragment| &fragment.settings)
            .for_each(|set| set(config));
    }
}

/// Takes values out of nodes, and notes what is wrong with them.
pub struct Reader<'a> {
    pub folder: Option<&'a Path>,
    lines: Vec<&'a str>,
    pub fragment: Fragment,
    mistakes: Vec<Mistake>,
}

impl Reader<'_> {
    pub fn set(&mut self, setting: impl Fn(&mut Config) + Send + Sync + 'static) {
        self.fragment.settings.push(Box::new(setting));
    }

    pub fn warn(&mut self, node: &Node, message: String) {
        self.report(&node.place, false, message);
    }

    fn report(&mut self, place: &Place, is_error: bool, message: String) {
        if self.mistakes.len() == MOST_MISTAKES {
            return;
        }
        let line = self.lines.get(place.line).copied().unwrap_or_default();
        let point = |column| {
            let before: String = line.chars().take(column).collect();
            Point { line: place.line as u32, columns: widths(before.as_bytes()) }
        };
        self.mistakes.push(Mistake {
            start: point(place.columns.start),
            end: point(place.columns.end),
            is_error,
            message,
        });
    }

    /// The keys of a map with their nodes and values. Of a repeated key, the first.
    pub fn members<'n>(&mut self, node: &'n Node, name: &str) -> Vec<(&'n str, &'n Node, &'n Node)> {
        let members = match &node.value {
            Value::Map(members) => members,
            Value::Empty => return Vec::new(),
            _ => {
                self.report(&node.place, true, format!("{name} should hold keys with values"));
                return Vec::new();
            }
        };
        let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        for (key, value) in members {
            match self.text(key) {
                Some(text) if seen.insert(text) => found.push((text, key, value)),
                Some(text) => self.warn(key, format!("Duplicate key {text} is ignored")),
                None => {}
            }
        }
        found
    }

    pub fn text<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        match &node.value {
            Value::Scalar(text) => return Some(text),
            Value::Empty => {}
            _ => self.report(&node.place, true, "Expected a single value".into()),
        }
        None
    }

    /// A list's items. A single value is a list of one.
    fn items<'n>(&mut self, node: &'n Node) -> Vec<(&'n Node, &'n str)> {
        let items = match &node.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(node),
        };
        items.iter().filter_map(|item| Some((item, self.text(item)?))).collect()
    }

    pub fn texts(&mut self, node: &Node) -> Vec<String> {
        self.items(node).into_iter().map(|(_, text)| text.into()).collect()
    }

    /// Regular expressions that match a whole text, or only its end.
    pub fn patterns(&mut self, node: &Node, is_whole: bool) -> Vec<Pattern> {
        let mut patterns = Vec::new();
        for (item, text) in self.items(node) {
            let start = if is_whole { "^" } else { "" };
            match Regex::new(text).and_then(|_| Regex::new(&format!("{start}(?:{text})$"))) {
                Ok(regex) => patterns.push(Pattern(regex)),
                Err(error) => self.report(&item.place, true, format!("Invalid regular expression: {error}")),
            }
        }
        patterns
    }

    pub fn choice<T: Copy>(&mut self, node: &Node, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text(node)?;
        let choice =
            choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, value)| value);
        if choice.is_none() {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.warn(node, format!("Invalid value '{text}'. Valid values are {}", names.join(", ")));
        }
        choice
    }

    pub fn boolean(&mut self, node: &Node) -> Option<bool> {
        self.choice(
            node,
            &[("true", true), ("false", false), ("Yes", true), ("No", false), ("On", true), ("Off", false)],
        )
    }

    pub fn number(&mut self, node: &Node) -> Option<u32> {
        let text = self.text(node)?;
        text.parse().inspect_err(|_| self.warn(node, format!("Expected a whole number, not '{text}'"))).ok()
    }
}
