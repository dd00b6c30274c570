//! Groups the words of a command line into flags and their values.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Gcc,
    /// That of `cl.exe` and `clang-cl`.
    Cl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument<'a> {
    pub words: &'a [String],
    pub meaning: Meaning<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning<'a> {
    /// A flag by its usual name, and its value.
    Valued(&'static str, &'a str),
    /// Any other flag, as written.
    Plain(&'a str),
    Input(&'a str),
}

/// How a flag takes its value.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// `-o x`, `--sysroot x` or `--sysroot=x`.
    Next,
    /// `-I x` or `-Ix`.
    NextOrJoined,
    /// `/std:c++20`.
    Joined,
}
use Takes::{Joined, Next, NextOrJoined};

/// Each flag's spellings, the usual one first. A flag comes before those that are a prefix of it.
const GCC: &[(&[&str], Takes)] = &[
    (&["-I", "--include-directory"], NextOrJoined),
    (&["-D", "--define-macro"], NextOrJoined),
    (&["-U", "--undefine-macro"], NextOrJoined),
    (&["-std", "--std"], Next),
    (&["-include-pch"], Next),
    (&["-include", "--include"], NextOrJoined),
    (&["-imacros", "--imacros"], NextOrJoined),
    (&["-isystem-after"], NextOrJoined),
    (&["-isystem"], NextOrJoined),
    (&["-cxx-isystem"], NextOrJoined),
    (&["-stdlib++-isystem"], NextOrJoined),
    (&["-iquote"], NextOrJoined),
    (&["-idirafter", "--include-directory-after"], NextOrJoined),
    (&["-iframeworkwithsysroot"], NextOrJoined),
    (&["-iframework"], NextOrJoined),
    (&["-F"], NextOrJoined),
    (&["-iprefix", "--include-prefix"], NextOrJoined),
    (&["-iwithprefixbefore"], NextOrJoined),
    (&["-iwithprefix"], NextOrJoined),
    (&["-iwithsysroot"], NextOrJoined),
    (&["-ivfsoverlay", "-vfsoverlay"], NextOrJoined),
    (&["-isysroot"], NextOrJoined),
    (&["--sysroot"], Next),
    (&["--target", "-target"], Next),
    (&["--gcc-toolchain", "-gcc-toolchain"], Next),
    (&["--gcc-install-dir"], Next),
    (&["--cuda-path"], Next),
    (&["-resource-dir"], Next),
    (&["-working-directory"], Next),
    (&["-stdlib", "--stdlib"], Next),
    (&["-specs", "--specs"], Next),
    (&["-arch"], Next),
    (&["-x", "--language"], NextOrJoined),
    (&["-object-file-name"], Next),
    (&["-o", "--output"], NextOrJoined),
    (&["-MF"], NextOrJoined),
    (&["-MT"], NextOrJoined),
    (&["-MQ"], NextOrJoined),
    (&["-MJ"], NextOrJoined),
    (&["--serialize-diagnostics", "-serialize-diagnostics"], Next),
    (&["--options-file", "-optf"], Next),
    (&["--config"], Next),
    (&["--param"], Next),
    (&["-L"], NextOrJoined),
    (&["-B"], NextOrJoined),
    (&["-Xclang"], Next),
    (&["-Xpreprocessor"], Next),
    (&["-Xlinker"], Next),
    (&["-Xassembler"], Next),
    (&["-Xanalyzer"], Next),
    (&["-Xcompiler", "--compiler-options"], Next),
    (&["-Xptxas", "-Xcuda-ptxas"], Next),
    (&["-Xarch_device"], Next),
    (&["-Xarch_host"], Next),
    (&["-Xmicrosoft-windows-sys-root"], Next),
    (&["-Xmicrosoft-windows-sdk-root"], Next),
    (&["-Xmicrosoft-visualc-tools-root"], Next),
    (&["-mllvm"], Next),
];

/// Without the `/` or `-` in front.
const CL: &[(&[&str], Takes)] = &[
    (&["I"], NextOrJoined),
    (&["D"], NextOrJoined),
    (&["U"], NextOrJoined),
    (&["FI"], NextOrJoined),
    (&["imsvc", "external:I"], NextOrJoined),
    (&["winsysroot"], NextOrJoined),
    (&["winsdkdir"], NextOrJoined),
    (&["vctoolsdir"], NextOrJoined),
    (&["Tc"], NextOrJoined),
    (&["Tp"], NextOrJoined),
    (&["Fo"], Joined),
    (&["std:"], Joined),
    (&["clang:"], Joined),
    (&["Xclang"], Next),
    (&["target", "-target"], Next),
    (&["mllvm"], Next),
];

pub fn parse(mut words: &[String], dialect: Dialect) -> impl Iterator<Item = Argument<'_>> {
    let mut are_flags_over = false;
    std::iter::from_fn(move || {
        let (word, rest) = words.split_first()?;
        let (meaning, length) = match flag_text(word, dialect).filter(|_| !are_flags_over) {
            Some(text) => valued(text, rest.first(), dialect).unwrap_or((Meaning::Plain(word), 1)),
            None => (Meaning::Input(word), 1),
        };
        are_flags_over |= matches!(meaning, Meaning::Plain("--" | "/link" | "-link"));
        Some(Argument { words: words.split_off(..length)?, meaning })
    })
}

/// The usual name of the flag that `word` spells, if that flag takes a value.
pub fn valued_name(word: &str, dialect: Dialect) -> Option<&'static str> {
    let text = flag_text(word, dialect)?.trim_end_matches('=');
    table(dialect).iter().find(|(spellings, _)| spellings.contains(&text))?.0.first().copied()
}

fn table(dialect: Dialect) -> &'static [(&'static [&'static str], Takes)] {
    match dialect {
        Dialect::Gcc => GCC,
        Dialect::Cl => CL,
    }
}

fn flag_text(word: &str, dialect: Dialect) -> Option<&str> {
    match dialect {
        Dialect::Gcc => word.starts_with('-').then_some(word),
        Dialect::Cl => word.strip_prefix(['/', '-']),
    }
}

fn valued<'a>(text: &'a str, next: Option<&'a String>, dialect: Dialect) -> Option<(Meaning<'a>, usize)> {
    table(dialect).iter().find_map(|&(spellings, takes)| {
        let name = spellings.first()?;
        spellings.iter().find_map(|spelling| {
            let rest = text.strip_prefix(spelling)?;
            let (value, length) = match takes {
                Next | NextOrJoined if rest.is_empty() => next.map_or(("", 1), |next| (next.as_str(), 2)),
                _ if takes == Next || spelling.starts_with("--") => (rest.strip_prefix('=')?, 1),
                _ => (rest, 1),
            };
            Some((Meaning::Valued(name, value), length))
        })
    })
}
