//! What each key of a configuration file means.

use std::path::Path;

use super::file::Reader;
use super::yaml::Node;
use super::{ArgumentLists, CommentFormat, DatabaseSearch, FlagEdit, bare_code};
use crate::project::command::typed_flags;
use crate::project::paths::resolved;

type Read = fn(&mut Reader, &Node);

/// A key that sets one field, or with `+=` adds to it.
macro_rules! key {
    ($($field:ident).+ = $read:ident($($argument:expr)?)) => {
        |reader, node| {
            if let Some(value) = reader.$read(node $(, $argument)?) {
                reader.set(move |config| config.$($field).+ = value);
            }
        }
    };
    ($($field:ident).+ += $read:ident($($argument:expr)?)) => {
        |reader, node| {
            let values = reader.$read(node $(, $argument)?);
            reader.set(move |config| config.$($field).+.extend_from_slice(&values));
        }
    };
}

const STRICTNESS: &[(&str, bool)] = &[("Strict", true), ("None", false)];
const ARGUMENT_LISTS: &[(&str, ArgumentLists)] = &[
    ("None", ArgumentLists::None),
    ("OpenDelimiter", ArgumentLists::OpenDelimiter),
    ("Delimiters", ArgumentLists::Delimiters),
    ("FullPlaceholders", ArgumentLists::FullPlaceholders),
];
const COMMENT_FORMATS: &[(&str, CommentFormat)] = &[
    ("Plaintext", CommentFormat::Plaintext),
    ("Markdown", CommentFormat::Markdown),
    ("Doxygen", CommentFormat::Doxygen),
];

/// In the order in which they apply, whatever the file's: a fragment's `Remove` runs before its `Add`.
const KEYS: &[(&str, Read)] = &[
    ("If.PathMatch", |reader, node| reader.fragment.path_match = reader.patterns(node, true)),
    ("If.PathExclude", |reader, node| reader.fragment.path_exclude = reader.patterns(node, true)),
    ("CompileFlags.Compiler", |reader, node| {
        if let Some(compiler) = reader.text(node) {
            edit_flags(reader, FlagEdit::Compiler(compiler.into()));
        }
    }),
    ("CompileFlags.Remove", |reader, node| {
        let edit = FlagEdit::Remove(reader.texts(node));
        edit_flags(reader, edit);
    }),
    ("CompileFlags.Add", |reader, node| {
        let edit = FlagEdit::Add(reader.texts(node).iter().flat_map(|item| typed_flags(item)).collect());
        edit_flags(reader, edit);
    }),
    ("CompileFlags.CompilationDatabase", database),
    (
        "CompileFlags.BuiltinHeaders",
        key!(compile_flags.uses_driver_headers = choice(&[("Clangd", false), ("QueryDriver", true)])),
    ),
    ("Diagnostics.Suppress", |reader, node| {
        let codes = reader.texts(node);
        reader.set(move |config| {
            config.diagnostics.suppress.extend(codes.iter().map(|code| bare_code(code).into()))
        });
    }),
    ("Diagnostics.UnusedIncludes", key!(diagnostics.unused_includes = choice(STRICTNESS))),
    ("Diagnostics.MissingIncludes", key!(diagnostics.missing_includes = choice(STRICTNESS))),
    ("Diagnostics.Includes.IgnoreHeader", key!(diagnostics.ignored_headers += patterns(false))),
    ("Diagnostics.Includes.AnalyzeAngledIncludes", key!(diagnostics.analyze_angled_includes = boolean())),
    ("Diagnostics.ClangTidy.Add", |reader, node| tidy_checks(reader, node, "")),
    ("Diagnostics.ClangTidy.Remove", |reader, node| tidy_checks(reader, node, "-")),
    ("Diagnostics.ClangTidy.CheckOptions", tidy_options),
    // It keeps slow checks from holding up diagnostics, which here they never do.
    ("Diagnostics.ClangTidy.FastCheckFilter", |reader, node| {
        reader.choice(node, &[("Strict", ()), ("Loose", ()), ("None", ())]);
    }),
    ("Index.Background", key!(index.background = choice(&[("Build", true), ("Skip", false)]))),
    ("Index.StandardLibrary", key!(index.standard_library = boolean())),
    ("Index.External", |reader, node| {
        if !matches!(&node.value, super::yaml::Value::Scalar(text) if text.eq_ignore_ascii_case("None")) {
            reader.warn(node, "cofferd reads no external index, and builds its own".into());
        }
    }),
    ("InlayHints.Enabled", key!(inlay_hints.enabled = boolean())),
    ("InlayHints.ParameterNames", key!(inlay_hints.parameter_names = boolean())),
    ("InlayHints.DeducedTypes", key!(inlay_hints.deduced_types = boolean())),
    ("InlayHints.Designators", key!(inlay_hints.designators = boolean())),
    ("InlayHints.BlockEnd", key!(inlay_hints.block_end = boolean())),
    ("InlayHints.DefaultArguments", key!(inlay_hints.default_arguments = boolean())),
    ("InlayHints.TypeNameLimit", key!(inlay_hints.type_name_limit = number())),
    (
        "Completion.HeaderInsertion",
        key!(completion.header_insertion = choice(&[("IWYU", true), ("Never", false)])),
    ),
    ("Completion.AllScopes", key!(completion.all_scopes = boolean())),
    ("Completion.ArgumentLists", key!(completion.argument_lists = choice(ARGUMENT_LISTS))),
    ("Completion.CodePatterns", key!(completion.code_patterns = choice(&[("All", true), ("None", false)]))),
    (
        "Completion.MacroFilter",
        key!(completion.fuzzy_macros = choice(&[("ExactPrefix", false), ("FuzzyMatch", true)])),
    ),
    ("Hover.ShowAKA", key!(hover.show_aka = boolean())),
    ("Hover.MacroContentsLimit", key!(hover.macro_contents_limit = number())),
    ("Style.QuotedHeaders", key!(style.quoted_headers += patterns(false))),
    ("Style.AngledHeaders", key!(style.angled_headers += patterns(false))),
    ("Style.FullyQualifiedNamespaces", key!(style.fully_qualified_namespaces += texts())),
    ("SemanticTokens.DisabledKinds", key!(semantic_tokens.disabled_kinds += texts())),
    ("SemanticTokens.DisabledModifiers", key!(semantic_tokens.disabled_modifiers += texts())),
    ("Documentation.CommentFormat", key!(comment_format = choice(COMMENT_FORMATS))),
];

/// Reads one fragment.
pub fn read(reader: &mut Reader, root: &Node) {
    let mut found = Vec::new();
    find_keys(reader, root, "", &mut found);
    found.sort_by_key(|&(order, ..)| order);
    found.into_iter().for_each(|(_, read, node)| read(reader, node));
}

/// `block` is the path of keys that leads to `node`, with a dot after each.
fn find_keys<'n>(reader: &mut Reader, node: &'n Node, block: &str, found: &mut Vec<(usize, Read, &'n Node)>) {
    let name = block.strip_suffix('.').unwrap_or("A configuration");
    for (key, key_node, value) in reader.members(node, name) {
        let (path, inner) = (format!("{block}{key}"), format!("{block}{key}."));
        if let Some((order, &(_, read))) = KEYS.iter().enumerate().find(|(_, (known, _))| *known == path) {
            found.push((order, read, value));
        } else if KEYS.iter().any(|(known, _)| known.starts_with(&inner)) {
            find_keys(reader, value, &inner, found);
        } else {
            let mut known: Vec<_> =
                KEYS.iter().filter_map(|(known, _)| known.strip_prefix(block)?.split('.').next()).collect();
            known.dedup();
            reader.warn(key_node, format!("Unknown key '{key}'. Valid keys here are {}", known.join(", ")));
            reader.fragment.has_unknown_condition |= block == "If.";
        }
    }
}

fn edit_flags(reader: &mut Reader, edit: FlagEdit) {
    reader.set(move |config| config.compile_flags.edits.push(edit.clone()));
}

fn database(reader: &mut Reader, node: &Node) {
    let search = match (reader.text(node), reader.folder) {
        (None, _) => return,
        (Some("Ancestors"), _) => DatabaseSearch::Ancestors,
        (Some("None"), _) => DatabaseSearch::None,
        (Some(path), None) if !path.starts_with('/') => {
            return reader.warn(node, "The user's configuration needs an absolute path here".into());
        }
        (Some(path), folder) => DatabaseSearch::In(resolved(&folder.unwrap_or(Path::new("/")).join(path))),
    };
    reader.set(move |config| config.compile_flags.database = search.clone());
}

fn tidy_checks(reader: &mut Reader, node: &Node, sign: &str) {
    let globs = reader.texts(node);
    let globs: Vec<_> =
        globs.iter().flat_map(|text| text.split(',')).map(|glob| format!("{sign}{}", glob.trim())).collect();
    reader.set(move |config| config.diagnostics.tidy.checks.extend_from_slice(&globs));
}

fn tidy_options(reader: &mut Reader, node: &Node) {
    for (name, _, value) in reader.members(node, "CheckOptions") {
        let option = (name.to_owned(), reader.text(value).unwrap_or_default().to_owned());
        reader.set(move |config| config.diagnostics.tidy.options.push(option.clone()));
    }
}
