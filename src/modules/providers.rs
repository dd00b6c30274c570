//! Finds the source file of each module. It blocks, so it runs on helper threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferd_worker::protocol::input::CompileCommand;
use cofferd_worker::syntax::file_kinds::is_interface;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::Declarations;
use crate::project::Projects;

/// How many folders are searched for interfaces that no database lists.
const SEARCHED_FOLDERS: usize = 2000;

#[derive(Clone, Debug)]
pub struct Provider {
    pub path: PathBuf,
    /// `None` if no database lists the file.
    pub command: Option<Arc<CompileCommand>>,
}

/// The files that provide each module of the workspace. Several programs may each have one of a name.
#[derive(Debug, Default)]
pub struct Providers {
    by_name: FxHashMap<String, Vec<Provider>>,
    /// The files that were read and the folders that were searched.
    pub searched: Vec<PathBuf>,
}

impl Providers {
    /// Without a workspace, the folder of `importer` is searched.
    pub fn scan(projects: &Projects, importer: &Path) -> Providers {
        let root = projects.root().or(importer.parent()).unwrap_or(importer);
        let mut providers = Providers::default();
        let listed = projects.units().units.into_iter().filter(|unit| unit.command.language.is_cxx());
        let listed = listed.map(|unit| Provider { path: unit.path, command: Some(unit.command) });
        let unlisted = interfaces_below(root, &mut providers.searched)
            .into_iter()
            .map(|path| Provider { path, command: None });
        for provider in listed.chain(unlisted) {
            let source = projects.graph().source(&provider.path);
            let name = source.and_then(|source| Declarations::of(&source.modules).provides);
            let Some(known) = name.map(|name| providers.by_name.entry(name).or_default()) else { continue };
            if !known.iter().any(|other| other.path == provider.path) {
                known.push(provider);
            }
        }
        providers
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The provider that is nearest to `importer`.
    pub fn find(&self, name: &str, importer: &Path) -> Option<&Provider> {
        let closeness =
            |provider: &&Provider| provider.path.iter().zip(importer).take_while(|(a, b)| a == b).count();
        self.by_name.get(name)?.iter().rev().max_by_key(closeness)
    }
}

fn interfaces_below(root: &Path, folders: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    folders.push(root.to_owned());
    for index in 0..SEARCHED_FOLDERS {
        let Some(entries) = folders.get(index).map(std::fs::read_dir) else { break };
        for entry in entries.into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !entry.file_name().as_encoded_bytes().starts_with(b".")
            {
                folders.push(path);
            } else if is_interface(&path) {
                found.extend(path.canonicalize());
            }
        }
    }
    folders.truncate(SEARCHED_FOLDERS);
    found
}

#[derive(Deserialize)]
struct LibraryManifest {
    modules: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listed {
    logical_name: String,
    source_path: PathBuf,
    #[serde(default)]
    local_arguments: FxHashMap<String, serde_json::Value>,
}

/// `std` or `std.compat`, from the manifest of the standard library that `importer` uses.
pub fn standard(name: &str, importer: &CompileCommand) -> Option<Provider> {
    let uses_libcxx = importer.values_of("-stdlib=").last() == Some("libc++");
    let places: &[&str] = match uses_libcxx {
        true => &["lib*/libc++.modules.json", "lib*/*/libc++.modules.json"],
        false => &["lib*/libstdc++.modules.json", "lib*/gcc/*/*/libstdc++.modules.json"],
    };
    let prefixes = importer.compiler.ancestors().nth(2).into_iter().chain([Path::new("/usr")]);
    // A distribution may keep libc++ in a folder of its own, and link only its headers into the prefix.
    let behind_link = |prefix: &Path| {
        Some(prefix.join("include/c++/v1").canonicalize().ok()?.ancestors().nth(3)?.to_owned())
    };
    let prefixes: Vec<_> =
        prefixes.flat_map(|prefix| behind_link(prefix).into_iter().chain([prefix.to_owned()])).collect();
    let patterns = prefixes.iter().filter_map(|prefix| prefix.to_str()).flat_map(|prefix| {
        places.iter().map(move |place| format!("{}/{place}", glob::Pattern::escape(prefix)))
    });
    // The newest version sorts last.
    let mut manifests = patterns.flat_map(|pattern| {
        glob::glob(&pattern).into_iter().flatten().flatten().collect::<Vec<_>>().into_iter().rev()
    });
    manifests.find_map(|path| {
        let manifest: LibraryManifest = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        let (listed, folder) =
            (manifest.modules.into_iter().find(|it| it.logical_name == name)?, path.parent()?);
        let own = listed
            .local_arguments
            .get("system-include-directories")
            .and_then(|list| list.as_array())
            .into_iter()
            .flatten();
        let own = own.filter_map(|it| it.as_str()).map(|it| format!("-isystem{}", folder.join(it).display()));
        let configuring =
            importer.values_of("-D").filter(|it| it.starts_with('_')).map(|it| format!("-D{it}"));
        let system = importer.folders_of("-isystem").map(|it| format!("-isystem{}", it.display()));
        let command = CompileCommand {
            flags: configuring.chain(system).chain(own).collect(),
            directory: folder.into(),
            ..importer.clone()
        };
        Some(Provider {
            path: folder.join(listed.source_path).canonicalize().ok()?,
            command: Some(command.into()),
        })
    })
}
