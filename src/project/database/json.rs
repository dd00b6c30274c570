//! Reads `compile_commands.json` one entry at a time, so that only the distinct commands are kept.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Entry;
use crate::project::command::Recipe;
use crate::project::paths::Resolver;

#[derive(Deserialize)]
#[serde(expecting = "an entry with a file and its command")]
struct Written<'a, Line = String, Words = Vec<String>> {
    #[serde(borrow, default)]
    directory: Cow<'a, str>,
    #[serde(borrow)]
    file: Cow<'a, str>,
    command: Option<Line>,
    arguments: Option<Words>,
}

/// `folder` holds the file. Comments and trailing commas are allowed.
pub fn parse(folder: &Path, text: &str) -> Result<Vec<Entry>, String> {
    let mut reader = serde_json_lenient::Deserializer::from_str(text);
    reader.set_allow_comments(true);
    reader.set_ignore_trailing_commas(true);
    let entries = reader.deserialize_seq(Entries::new(folder));
    entries.and_then(|entries| reader.end().map(|()| entries)).map_err(|error| error.to_string())
}

/// Only the entries whose file `is_wanted` as it is written, which is several times quicker. `None` unless the text
/// is strict JSON.
pub fn parse_some(folder: &Path, text: &str, is_wanted: impl Fn(&Path) -> bool) -> Option<Vec<Entry>> {
    let mut entries = Entries::new(folder);
    for Written { directory, file, command, arguments } in
        serde_json::from_str::<Vec<Written<&RawValue, &RawValue>>>(text).ok()?
    {
        command.or(arguments)?;
        if is_wanted(Path::new(&*file)) {
            let command = command.map(|raw| serde_json::from_str(raw.get())).transpose().ok()?;
            let arguments = arguments.map(|raw| serde_json::from_str(raw.get())).transpose().ok()?;
            entries.add(Written { directory, file, command, arguments }).ok()?;
        }
    }
    Some(entries.all)
}

struct Entries<'a> {
    folder: &'a Path,
    all: Vec<Entry>,
    recipes: FxHashSet<Arc<Recipe>>,
    resolver: Resolver,
}

impl<'a> Entries<'a> {
    fn new(folder: &'a Path) -> Self {
        Self { folder, all: Vec::new(), recipes: FxHashSet::default(), resolver: Resolver::default() }
    }

    fn add(&mut self, Written { directory, file, command, arguments }: Written) -> Result<(), String> {
        let words = match (arguments, command) {
            (Some(words), _) if words.len() > 1 => words,
            (Some(line), _) if !line.is_empty() => shlex::Shlex::new(&line.concat()).collect(),
            (_, Some(line)) => shlex::Shlex::new(&line).collect(),
            _ => return Err(format!("the entry for {file} has no command")),
        };
        let directory = self.folder.join(&*directory);
        let file = self.resolver.named(&directory.join(&*file));
        let (recipe, output) = Recipe::of_command(&directory, file.spelling(), words);
        let recipe = self.recipes.get(&recipe).cloned().unwrap_or_else(|| {
            let recipe = Arc::new(recipe);
            self.recipes.insert(recipe.clone());
            recipe
        });
        self.all.push(Entry { file, recipe, output: output.map(Into::into) });
        Ok(())
    }
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = Vec<Entry>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an array of entries")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Vec<Entry>, A::Error> {
        while let Some(written) = array.next_element()? {
            self.add(written).map_err(Error::custom)?;
        }
        Ok(self.all)
    }
}
