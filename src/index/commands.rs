//! What the index makes of the differences between compile commands.

use std::path::Path;

use cofferd_worker::jobs::index::{FlagMacros, Word};
use cofferd_worker::protocol::input::{CompileCommand, Digest};

/// A digest of a command that is the same in every checkout.
pub fn portable(command: &CompileCommand) -> Digest {
    let paths = [&command.directory, &command.compiler].map(|path| path.to_string_lossy());
    let words = paths.iter().map(|path| &**path).chain(command.flags.iter().map(String::as_str));
    let text = words.collect::<Vec<_>>().join("\0").replace(&*command.root.to_string_lossy(), "\x01");
    Digest::of(&(text, command.language, command.is_header))
}

/// Equal for the commands that may share a layer. They may differ in warnings, in include folders and in macros. The
/// worker checks that the layer does not depend on those.
pub fn layer_key(command: &CompileCommand) -> Digest {
    let may_differ = |group: &[String]| {
        let flag = group.first().map_or("", String::as_str);
        let is_warning = flag.starts_with("-W") && !flag.contains(',');
        let is_macro = flag.strip_prefix("-D").is_some_and(|joined| {
            !is_for_system_headers(group.get(1).filter(|_| joined.is_empty()).map_or(joined, String::as_str))
        });
        let is_folder = ["-I", "-iquote", "-isystem", "-idirafter"].iter().any(|it| flag.starts_with(it));
        is_warning || is_macro || is_folder
    };
    let fixed: Vec<_> = command.flag_groups().filter(|group| !may_differ(group)).flatten().collect();
    let may_be_relative = |word: &&String| {
        let value = word.rsplit('=').next().unwrap_or(word);
        (value.contains(['/', '.']) || word.contains("sysroot=")) && !value.starts_with('/')
    };
    let directory = if fixed.iter().any(may_be_relative) { &command.directory } else { Path::new("") };
    Digest::of(&(directory, &command.compiler, fixed, command.language))
}

/// The scan does not read the system's headers, so their macros are told by name, such as `_GNU_SOURCE`.
fn is_for_system_headers(definition: &str) -> bool {
    matches!(definition.as_bytes(), [b'_', b'A'..=b'Z', ..])
        || definition.starts_with("__STDC")
        || definition.starts_with("NDEBUG")
}

/// The macros that a command defines, each with a digest of its value. All strings have the same.
pub fn macro_settings(command: &CompileCommand) -> Vec<(Word, Digest)> {
    let macros = FlagMacros::of(command);
    let value = |name: &str, flag| Digest::of(if macros.is_string(name.as_bytes()) { name } else { flag });
    macros.iter().map(|(name, flag)| (Word::of(name), value(name, flag))).collect()
}

/// What decides the compiler's own macros, as far as code is likely to test them.
pub fn target(command: &CompileCommand) -> Digest {
    let flags = ["-std=", "--target=", "-target", "-m", "-U"].into_iter();
    let values: Vec<_> = flags.flat_map(|flag| command.values_of(flag)).collect();
    Digest::of(&(command.language, &command.compiler, values))
}
