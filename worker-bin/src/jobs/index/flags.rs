//! Decides whether a layer that was built with one command serves another.
//!
//! The two may differ in macros and in include folders. The master sees to it that all else is the same.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::layer::Record;
use super::words::{self, Change, Word};
use crate::protocol::input::CompileCommand;

/// The macros that a command defines, each with the whole value of its flag.
pub struct FlagMacros<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> FlagMacros<'a> {
    pub fn of(command: &'a CompileCommand) -> Self {
        Self(command.values_of("-D").map(|flag| (macro_name(flag), flag)).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().map(|(&name, &flag)| (name, flag))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_string(&self, name: &[u8]) -> bool {
        let flag = str::from_utf8(name).ok().and_then(|name| self.0.get(name));
        let value = flag.and_then(|flag| flag.get(name.len()..)?.strip_prefix("=\"")?.strip_suffix('"'));
        value.is_some_and(|value| !value.contains('"'))
    }

    /// How these differ from those that a layer was built with.
    fn changes_from<'s>(&'s self, built: &'s Self) -> impl Iterator<Item = (&'s str, Change)> {
        let names = self.0.keys().chain(built.0.keys().filter(|name| !self.has(name)));
        names.filter(|&name| self.0.get(name) != built.0.get(name)).map(|&name| {
            let change = match self.is_string(name.as_bytes()) {
                true if built.is_string(name.as_bytes()) => Change::OtherString,
                true if !built.has(name) => Change::NewString,
                _ => Change::Any,
            };
            (name, change)
        })
    }
}

fn macro_name(flag: &str) -> &str {
    flag.split(['=', '(']).next().unwrap_or(flag)
}

/// How many of `layers` would be the same if `command` had built them.
pub fn depth(layers: &[Arc<Record>], command: &CompileCommand) -> usize {
    let macros = FlagMacros::of(command);
    let differs = |&top: &usize| {
        let (chain, layer) = (&layers[..=top], &layers[top]);
        let built = FlagMacros::of(&layer.command);
        let affects = |&(name, change): &(&str, Change)| words::affects(chain, Word::of(name), change);
        let cause = macros.changes_from(&built).find(affects).map(|(name, _)| name.to_owned());
        let cause = cause.or_else(|| Some(shadowing(layer, command)?.display().to_string()));
        cause.inspect(|cause| log::info!("A layer of depth {} depends on {cause}", top + 1)).is_some()
    };
    (0..layers.len()).find(differs).unwrap_or(layers.len())
}

/// The flags that take back the macros that only the layers' commands have.
pub fn undoing(layers: &[Arc<Record>], command: &CompileCommand) -> Vec<String> {
    let macros = FlagMacros::of(command);
    let names = layers.iter().flat_map(|layer| layer.command.values_of("-D")).map(macro_name);
    names.filter(|name| !macros.has(name)).map(|name| format!("-U{name}")).collect()
}

/// A header that the layer looked for, in a folder that only one of the commands has, or has at another place.
fn shadowing(layer: &Record, command: &CompileCommand) -> Option<PathBuf> {
    let (own, built) = (folders(command), folders(&layer.command));
    let (common, only_own): (Vec<_>, Vec<_>) = own.iter().partition(|folder| built.contains(folder));
    let (in_built_order, only_built): (Vec<_>, Vec<_>) =
        built.iter().partition(|folder| own.contains(folder));
    let moved =
        common.into_iter().zip(in_built_order).filter(|(one, other)| one != other).map(|(one, _)| one);
    only_own.into_iter().chain(only_built).chain(moved).find_map(|(_, folder)| {
        let entries: FxHashSet<OsString> =
            folder.read_dir().ok()?.flatten().map(|it| it.file_name()).collect();
        let may_be_here = |name: &&Path| {
            name.iter().next().is_some_and(|it| it == ".." || it == "." || entries.contains(it))
        };
        let names = layer.searched.iter().map(Path::new).filter(may_be_here);
        names.map(|name| folder.join(name)).find(|path| path.is_file())
    })
}

/// Each with its flag, and once.
fn folders(command: &CompileCommand) -> Vec<(&'static str, PathBuf)> {
    let mut seen = FxHashSet::default();
    let flags = ["-iquote", "-I", "-isystem", "-idirafter"].into_iter();
    let all = flags.flat_map(|flag| command.folders_of(flag).map(move |folder| (flag, folder)));
    all.filter(|folder| seen.insert(folder.clone())).collect()
}
