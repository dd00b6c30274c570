//! Says in which units a rename could go wrong though every spelling is right. Only a check tells whether it does.

use std::path::{Path, PathBuf};

use cofferd_worker::protocol::names::{Roles, SymbolFlags, SymbolId, SymbolKind};
use cofferd_worker::syntax::file_kinds::{FileKind, is_implementation};
use cofferd_worker::syntax::spellings::{self, Access, Context, Spelling};
use cofferd_worker::text::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::family::{Family, files_of, is_file_local, is_linked, shown};
use super::search;
use super::spelling_list::Request;
use super::words::File;
use crate::features::checker::Affected;
use crate::features::merged_index::MergedIndex;
use crate::index::{Entry, Site};

/// Loops over ranges, structured bindings and coroutines use these without spelling them.
const NAMES_OF_THE_LANGUAGE: [&str; 16] = [
    "await_ready",
    "await_resume",
    "await_suspend",
    "await_transform",
    "begin",
    "end",
    "final_suspend",
    "get",
    "get_return_object",
    "get_return_object_on_allocation_failure",
    "initial_suspend",
    "promise_type",
    "return_value",
    "return_void",
    "unhandled_exception",
    "yield_value",
];

pub struct Hazards {
    pub affected: Affected,
    /// Whether the language or a library may use the old name.
    pub is_used_by_library: bool,
}

impl Hazards {
    /// For a use that may be in any unit that sees the symbol.
    pub fn check_everywhere(&mut self, family: &Family) {
        self.affected.files.extend(files_of(&family.sites));
        self.affected.headers.extend(family.declaring_files.iter().cloned());
    }
}

pub fn of(index: &MergedIndex, request: &Request, family: &Family) -> Result<Hazards, String> {
    let mut files = Vec::from_iter(request.subject.may_clash.then(|| request.origin.path.clone()));
    files.extend(with_pasted_names(index, family));
    files.extend(spelling_new_name(request, family));
    if may_be_hidden_by_macro(index, request, family) {
        files.extend(files_of(&family.sites));
    }
    files.extend(with_clashes(index, request, family)?);
    let affected = Affected { files, needs_header_bodies: true, ..Affected::default() };
    let mut hazards = Hazards { affected, is_used_by_library: is_used_by_library(index, request, family) };
    if hazards.is_used_by_library {
        hazards.check_everywhere(family);
    }
    Ok(hazards)
}

/// A template finds a member in its argument's class, and a function in that class's namespace.
fn is_found_by_templates(request: &Request, family: &Family) -> bool {
    let is_cxx_file = |site: &Site| FileKind::of(&site.range.path).language().is_some_and(|it| it.is_cxx());
    let is_cxx = request.origin.command.language.is_cxx() || family.sites.iter().any(is_cxx_file);
    is_cxx && (family.is_member() || family.symbol.kind == SymbolKind::Function)
}

fn is_used_by_library(index: &MergedIndex, request: &Request, family: &Family) -> bool {
    let (name, is_member, is_macro) = (&family.symbol.name, family.is_member(), family.has_macro());
    let is_found_by_templates = is_found_by_templates(request, family);
    if !is_found_by_templates && !is_macro {
        return false;
    } else if is_found_by_templates && NAMES_OF_THE_LANGUAGE.contains(&name.as_str()) {
        return true;
    }
    let may_mean_it = |text: &[u8], word: &Spelling| match word.access {
        _ if is_macro => true,
        Access::Plain => !is_member && word.is_called && !word.may_declare,
        Access::Member => is_member,
        Access::Tag => false,
        Access::Qualified => is_member && !Span::new(0, word.span.start).of_bytes(text).ends_with(b"std::"),
    };
    let uses_name = |text: &[u8]| {
        search::spells(text, name)
            && (is_macro || search::spells(text, "template"))
            && spellings::in_source(text, Span::from(0..text.len()), name)
                .iter()
                .any(|it| may_mean_it(text, it))
    };
    !search::matching(&library_headers(index, request), uses_name).is_empty()
}

/// The headers whose words are not decided one by one.
fn library_headers(index: &MergedIndex, request: &Request) -> Vec<PathBuf> {
    if request.is_private {
        return request.headers.clone();
    }
    let is_system: FxHashMap<&Path, bool> =
        index.stored.files().map(|it| (it.path.as_path(), it.is_system)).collect();
    let is_outside = |path: &Path| request.root.as_ref().is_none_or(|root| !path.starts_with(root));
    let unknown = request.headers.iter().filter(|it| !is_system.contains_key(it.as_path()) && is_outside(it));
    let indexed = is_system.iter().filter(|&(_, &is_system)| is_system).map(|(path, _)| path.to_path_buf());
    indexed.chain(unknown.cloned()).collect()
}

/// Where a macro makes other names of the old one, the files that use those names.
fn with_pasted_names(index: &MergedIndex, family: &Family) -> Vec<PathBuf> {
    let mut files = files_of(family.sites.iter().filter(|site| site.roles.contains(Roles::PASTED)));
    let pasted = files.iter().flat_map(|path| index.in_file(path, Roles::PASTED | Roles::IN_MACRO, None));
    let mut made: FxHashSet<_> = pasted.map(|(id, _)| id).collect();
    made.retain(|&id| index.describe(id).is_some_and(|it| it.name.contains(&family.symbol.name)));
    files.extend(made.into_iter().flat_map(|id| files_of(&index.references(id))));
    files
}

/// The files in which a local variable, or a macro's parameter, may have the new name.
fn spelling_new_name(request: &Request, family: &Family) -> Vec<PathBuf> {
    let name = &request.new_name;
    let may_hide = |file: File| match family.has_macro() {
        true => search::spells(&file.text, name) && !file.spellings(name).is_empty(),
        false => has_bare_word(&file, name),
    };
    files_of(&family.sites).into_iter().filter(|path| request.file(path).is_some_and(may_hide)).collect()
}

/// Whether a file spells `name` without an object or a qualifier.
pub fn has_bare_word(file: &File, name: &str) -> bool {
    let is_bare = |it: &Spelling| matches!(it.access, Access::Plain | Access::Tag);
    search::spells(&file.text, name) && file.spellings(name).iter().any(is_bare)
}

/// Whether some macro's body may declare a variable with the new name, around a use in itself or in an argument.
fn may_be_hidden_by_macro(index: &MergedIndex, request: &Request, family: &Family) -> bool {
    if family.is_member() && !is_found_by_templates(request, family) {
        return false;
    }
    let words = index.references(SymbolId::unresolved(request.new_name.as_bytes()));
    let in_directives = words.iter().filter(|site| site.roles.contains(Roles::IN_MACRO));
    let is_variable =
        |it: &Spelling| it.context == Context::MacroBody && it.access == Access::Plain && !it.is_called;
    let mut files = files_of(in_directives).into_iter().filter_map(|path| request.file(&path));
    files.any(|file| file.spellings(&request.new_name).iter().any(is_variable))
}

/// The files in which a symbol that has the new name already may hide the renamed one, or be hidden by it.
fn with_clashes(index: &MergedIndex, request: &Request, family: &Family) -> Result<Vec<PathBuf>, String> {
    let (symbol, own_files) = (&family.symbol, files_of(&family.sites));
    let mut taken = index.named(&request.new_name);
    taken.retain(|it| it.symbol.kind != SymbolKind::Constructor);
    let is_confined = is_file_local(symbol) && own_files.iter().all(|path| is_implementation(path));
    let mut files = Vec::new();
    for entry in &taken {
        let Entry { symbol: other, declarations } = entry;
        let is_apart =
            |site: &Site| is_implementation(&site.range.path) && !own_files.contains(&site.range.path);
        if (is_file_local(other) || is_confined)
            && !declarations.is_empty()
            && declarations.iter().all(is_apart)
        {
            continue;
        }
        ensure_linkable(request, family, entry)?;
        let uses = || index.references(other.id);
        let is_either_macro = family.has_macro() || other.kind == SymbolKind::Macro;
        match (family.is_member(), other.flags.contains(SymbolFlags::MEMBER)) {
            (true, true) if !is_either_macro && !are_related(index, &family.members, entry) => {}
            // A member hides the other from the code in its class.
            (true, false) if !is_either_macro => {
                files.extend(files_in_classes(index, &uses(), &family.members))
            }
            (false, true) if !is_either_macro => {
                files.extend(files_in_classes(index, &family.sites, std::slice::from_ref(entry)))
            }
            _ => {
                files.extend(own_files.iter().cloned());
                let is_ours = |site: &&Site| {
                    !other.flags.contains(SymbolFlags::SYSTEM) || !site.roles.contains(Roles::DECLARATION)
                };
                files.extend(files_of(uses().iter().filter(is_ours)).into_iter().filter(|_| !is_confined));
            }
        }
    }
    Ok(files)
}

/// No unit need see both of two symbols that the linker would take for one.
fn ensure_linkable(request: &Request, family: &Family, other: &Entry) -> Result<(), String> {
    let (own, taken) = (&family.symbol, &other.symbol);
    let is_type = |kind: SymbolKind| kind.is_record() || kind == SymbolKind::Enum;
    let is_cxx = request.origin.command.language.is_cxx();
    let parameters = |entry: &Entry| {
        let listed = entry.symbol.details.as_ref()?.parameters.as_ref()?;
        // Each ends with its name, if it has one.
        let is_name = |it: char| it.is_alphanumeric() || it == '_';
        let unnamed = |it: &String| {
            Some(it.trim_end_matches(is_name).trim_end()).filter(|it| !it.is_empty()).unwrap_or(it).to_owned()
        };
        Some(listed.iter().map(unnamed).collect::<Vec<_>>())
    };
    let are_functions = own.kind == SymbolKind::Function && taken.kind == SymbolKind::Function;
    let is_same_signature =
        |member: &Entry| parameters(member).is_some() && parameters(member) == parameters(other);
    let is_overload = is_cxx && are_functions && !family.members.iter().any(is_same_signature);
    let collides = is_linked(own) && is_linked(taken) && !is_overload
        || is_cxx && is_type(own.kind) && is_type(taken.kind) && !is_file_local(own) && !is_file_local(taken);
    if collides && own.scope == taken.scope {
        let place = other.declarations.first().map(|site| format!(" at {}", shown(site))).unwrap_or_default();
        return Err(format!("`{}{}` is already declared{place}", taken.scope, taken.name));
    }
    Ok(())
}

/// The scope of a member, and those of the classes that inherit it.
fn scopes_with(index: &MergedIndex, member: &Entry) -> Vec<String> {
    let class = member.declarations.iter().find_map(|site| site.container);
    let heirs = class.into_iter().flat_map(|class| index.descendants(class));
    heirs
        .map(|it| format!("{}{}::", it.symbol.scope, it.symbol.name))
        .chain([member.symbol.scope.clone()])
        .collect()
}

/// Whether some class has both as members, or has one and lies inside a class that has the other.
fn are_related(index: &MergedIndex, members: &[Entry], other: &Entry) -> bool {
    let theirs = scopes_with(index, other);
    let mut ours = members.iter().flat_map(|member| scopes_with(index, member));
    ours.any(|ours| theirs.iter().any(|it| it.starts_with(&ours) || ours.starts_with(it)))
}

/// The files of those `uses` that are in a class which has one of `members`.
fn files_in_classes(index: &MergedIndex, uses: &[Site], members: &[Entry]) -> Vec<PathBuf> {
    let scopes: Vec<_> = members.iter().flat_map(|member| scopes_with(index, member)).collect();
    let mut containers: FxHashSet<_> = uses.iter().filter_map(|site| site.container).collect();
    containers.retain(|&id| {
        let around = index.describe(id).map(|it| format!("{}{}::", it.scope, it.name));
        around.is_some_and(|around| scopes.iter().any(|scope| around.starts_with(scope)))
    });
    files_of(uses.iter().filter(|site| site.container.is_some_and(|id| containers.contains(&id))))
}
