//! What a compiler's name and place say, without running it.

use std::path::{Path, PathBuf};

use super::arguments::Dialect;

const DRIVERS: [&str; 6] = ["gcc", "g++", "cc", "c++", "clang", "clang++"];

/// How the first part of a target that Clang knows begins.
const ARCHITECTURES: [&str; 28] = [
    "aarch64",
    "amd64",
    "arc",
    "arm",
    "avr",
    "bpf",
    "csky",
    "hexagon",
    "i386",
    "i486",
    "i586",
    "i686",
    "loongarch",
    "m68k",
    "mips",
    "msp430",
    "nvptx",
    "powerpc",
    "ppc",
    "riscv32",
    "riscv64",
    "s390x",
    "sparc",
    "thumb",
    "wasm32",
    "wasm64",
    "x86_64",
    "xtensa",
];

/// A program's name, without its folder or `.exe`.
pub fn name(program: &str) -> String {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).to_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).into()
}

/// The parts of a name such as `arm-none-eabi-g++-12`.
struct Name {
    prefix: String,
    driver: String,
    version: String,
}

impl Name {
    fn of(program: &str) -> Self {
        let name = name(program);
        let name = name.trim_end_matches("-posix").trim_end_matches("-win32");
        let bare = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        let version = name.strip_prefix(bare).unwrap_or_default().into();
        let bare = bare.trim_end_matches('-');
        let (prefix, driver) = bare.rsplit_once('-').unwrap_or(("", bare));
        Self { prefix: prefix.into(), driver: driver.into(), version }
    }
}

pub fn dialect(compiler: &str, words: &[String]) -> Dialect {
    let mode = words.iter().rev().find_map(|word| word.strip_prefix("--driver-mode="));
    if mode.map_or_else(|| Name::of(compiler).driver == "cl", |mode| mode == "cl") {
        Dialect::Cl
    } else {
        Dialect::Gcc
    }
}

/// Whether the compiler takes a `.c` file for C++.
pub fn is_cxx(compiler: &str, words: &[String]) -> bool {
    Name::of(compiler).driver.ends_with("++") || words.iter().any(|word| word == "--driver-mode=g++")
}

/// The target that a cross compiler is named for.
pub fn target(compiler: &str) -> Option<String> {
    let name = Name::of(compiler);
    known_target(&name.prefix).filter(|_| DRIVERS.contains(&name.driver.as_str()))
}

pub fn known_target(target: &str) -> Option<String> {
    // GCC's `riscv` leaves the width to `-march`, which Clang follows too.
    let target = target.strip_prefix("riscv-").map_or(target.into(), |rest| format!("riscv32-{rest}"));
    ARCHITECTURES.iter().any(|start| target.starts_with(start)).then_some(target)
}

/// The program that a shell in `directory` would run.
pub fn locate(compiler: &str, directory: &Path) -> Option<PathBuf> {
    if compiler.contains('/') {
        return Some(directory.join(compiler));
    }
    cofferd_worker::os::on_path(compiler)
}

/// Where a compiler's files are.
#[derive(Clone, Debug)]
pub struct Installation {
    /// What Clang is told that it is. It finds the standard library from the folder, and the plain name keeps
    /// it in the mode that the flags were filtered for.
    pub stand_in: PathBuf,
    /// That of a GCC which is named for its version. Left alone, Clang takes the newest on the machine.
    pub gcc_folder: Option<PathBuf>,
}

impl Installation {
    pub fn of(compiler: &str, directory: &Path) -> Self {
        let real = |compiler| locate(compiler, directory)?.canonicalize().ok();
        let own = real(compiler);
        let program = own.clone().or_else(|| ["clang", "gcc", "cc"].into_iter().find_map(real));
        let folder = program.as_deref().and_then(Path::parent).unwrap_or("/usr/bin".as_ref());
        let gcc_folder = own.as_deref().and_then(gcc_folder).or_else(|| {
            let default = gcc_folder(&real("c++")?)?;
            (target(compiler).is_none() && is_newest_gcc_without_cxx(&default)).then_some(default)
        });
        Self { stand_in: folder.join("clang"), gcc_folder }
    }
}

/// Such as `/usr/lib/gcc/x86_64-linux-gnu/12` for `/usr/bin/x86_64-linux-gnu-g++-12`.
fn gcc_folder(program: &Path) -> Option<PathBuf> {
    let name = Name::of(program.to_str()?);
    let folder = program.ancestors().nth(2)?.join("lib/gcc").join(name.prefix).join(name.version);
    (name.driver.starts_with('g') && folder.join("crtbegin.o").is_file()).then_some(folder)
}

/// Distributions often pull in a newer GCC for C alone. Clang would take it, and then find no `<iostream>`.
fn is_newest_gcc_without_cxx(any_gcc_folder: &Path) -> bool {
    let versions = any_gcc_folder.with_file_name("").read_dir().into_iter().flatten().flatten();
    let complete = versions.filter(|folder| folder.path().join("crtbegin.o").is_file());
    let newest = complete.max_by_key(|folder| folder.file_name().to_string_lossy().parse::<u32>().ok());
    newest.is_some_and(|folder| !folder.path().join("libstdc++.a").exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gcc_brings_its_own_standard_library() {
        let prefix = tempfile::tempdir().unwrap();
        let versions = prefix.path().join("lib/gcc/x86_64-linux-gnu");
        let install = |version: &str, file: &str| {
            std::fs::create_dir_all(versions.join(version)).unwrap();
            std::fs::write(versions.join(version).join(file), "").unwrap();
        };
        install("9", "crtbegin.o");
        install("9", "libstdc++.a");
        let folder = gcc_folder(&prefix.path().join("bin/x86_64-linux-gnu-g++-9")).unwrap();
        assert_eq!((&folder, is_newest_gcc_without_cxx(&folder)), (&versions.join("9"), false));
        install("12", "crtbegin.o");
        assert!(is_newest_gcc_without_cxx(&folder));
    }

    #[test]
    fn a_name_gives_the_target_and_the_mode() {
        assert_eq!(target("/sdk/aarch64-linux-gnu-g++-12").unwrap(), "aarch64-linux-gnu");
        assert_eq!(target("x86_64-w64-mingw32-gcc-posix").unwrap(), "x86_64-w64-mingw32");
        assert_eq!(target(r"C:\sdk\avr-gcc.exe").unwrap(), "avr");
        assert_eq!(target("foo-bar-gcc"), None);
        assert!(is_cxx("clang++-22", &[]) && !is_cxx("gcc-12.2", &[]));
        assert_eq!(
            ["CL.EXE", "clang-cl-22", "clang"].map(|name| dialect(name, &[]) == Dialect::Cl),
            [true, true, false]
        );
    }
}
