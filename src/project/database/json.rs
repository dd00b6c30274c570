//! Reads `compile_commands.json` one entry at a time, so that only the distinct commands are kept.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};

use super::Entry;
use crate::project::command::Recipe;
use crate::project::paths::Resolver;

#[derive(Deserialize)]
#[serde(expecting = "an entry with a file and its command")]
struct Written<'a> {
    #[serde(borrow, default)]
    directory: Cow<'a, str>,
    #[serde(borrow)]
    file: Cow<'a, str>,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// `folder` holds the file. Comments and trailing commas are allowed.
pub fn parse(folder: &Path, text: &str) -> Result<Vec<Entry>, String> {
    let mut reader = serde_json_lenient::Deserializer::from_str(text);
    reader.set_allow_comments(true);
    reader.set_ignore_trailing_commas(true);
    let entries = reader.deserialize_seq(Entries { folder });
    entries.and_then(|entries| reader.end().map(|()| entries)).map_err(|error| error.to_string())
}

struct Entries<'a> {
    folder: &'a Path,
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = Vec<Entry>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an array of entries")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Vec<Entry>, A::Error> {
        let (mut entries, mut recipes) = (Vec::new(), FxHashSet::<Arc<Recipe>>::default());
        let mut resolver = Resolver::default();
        while let Some(Written { directory, file, command, arguments }) = array.next_element()? {
            let words = match (arguments, command) {
                (Some(words), _) if words.len() > 1 => words,
                (Some(line), _) if !line.is_empty() => shlex::Shlex::new(&line.concat()).collect(),
                (_, Some(line)) => shlex::Shlex::new(&line).collect(),
                _ => return Err(Error::custom(format!("the entry for {file} has no command"))),
            };
            let directory = self.folder.join(&*directory);
            let file = resolver.named(&directory.join(&*file));
            let (recipe, output) = Recipe::of_command(&directory, file.spelling(), words);
            let recipe = recipes.get(&recipe).cloned().unwrap_or_else(|| {
                let recipe = Arc::new(recipe);
                recipes.insert(recipe.clone());
                recipe
            });
            entries.push(Entry { file, recipe, output: output.map(Into::into) });
        }
        Ok(entries)
    }
}
