//! Translates the flags of `cl.exe` and `clang-cl` into GCC's dialect.

use super::arguments::{self, Dialect, Meaning};

pub fn translate(words: &[String]) -> Vec<String> {
    let defaults = ["--target=x86_64-pc-windows-msvc", "-fno-exceptions", "-D_MT"];
    let mut translated: Vec<String> = defaults.map(String::from).into();
    for argument in arguments::parse(words, Dialect::Cl) {
        let mut push = |words: &[&str]| translated.extend(words.iter().map(|&word| word.into()));
        match argument.meaning {
            Meaning::Valued("I", folder) => push(&["-I", &folder.replace('\\', "/")]),
            Meaning::Valued("imsvc", folder) => push(&["-isystem", &folder.replace('\\', "/")]),
            Meaning::Valued("FI", header) => push(&["-include", &header.replace('\\', "/")]),
            Meaning::Valued("D", text) if text.contains('=') => push(&["-D", text]),
            Meaning::Valued("D", text) => push(&["-D", &text.replacen('#', "=", 1)]),
            Meaning::Valued("U", name) => push(&["-U", name]),
            Meaning::Valued("std:", "c++latest") => push(&["-std=c++2c"]),
            Meaning::Valued("std:", "clatest") => push(&["-std=c2x"]),
            Meaning::Valued("std:", version) => push(&["-std", version.trim_end_matches("preview")]),
            Meaning::Valued("winsysroot", folder) => push(&["-Xmicrosoft-windows-sys-root", folder]),
            Meaning::Valued("winsdkdir", folder) => push(&["-Xmicrosoft-windows-sdk-root", folder]),
            Meaning::Valued("vctoolsdir", folder) => push(&["-Xmicrosoft-visualc-tools-root", folder]),
            Meaning::Valued("clang:", flag) => push(&[flag]),
            Meaning::Valued("Xclang", flag) => push(&["-Xclang", flag]),
            Meaning::Valued("target", target) => push(&["--target", target]),
            Meaning::Plain(flag) => match plain(flag.get(1..).unwrap_or_default()) {
                Some(flags) => push(flags),
                None if is_shared_with_gcc(flag) => push(&[flag]),
                None => {}
            },
            Meaning::Valued(..) | Meaning::Input(_) => {}
        }
    }
    translated
}

fn is_shared_with_gcc(flag: &str) -> bool {
    ["-W", "-f", "-m"].iter().any(|start| flag.starts_with(start)) && !flag.contains(':')
}

fn plain(flag: &str) -> Option<&'static [&'static str]> {
    Some(match flag {
        "TP" => &["-xc++"],
        "TC" => &["-xc"],
        "EHsc" | "EHs" | "EHa" | "EHac" | "GX" => &["-fexceptions", "-fcxx-exceptions"],
        "GR" => &["-frtti"],
        "GR-" => &["-fno-rtti-data"],
        "MD" => &["-D_DLL"],
        "MDd" => &["-D_DLL", "-D_DEBUG"],
        "MTd" => &["-D_DEBUG"],
        "J" => &["-funsigned-char"],
        "W0" | "w" => &["-w"],
        "W1" | "W2" | "W3" => &["-Wall"],
        "W4" | "Wall" => &["-Wall", "-Wextra"],
        "WX" => &["-Werror"],
        "WX-" => &["-Wno-error"],
        "wd4005" => &["-Wno-macro-redefined"],
        "wd4018" => &["-Wno-sign-compare"],
        "wd4100" => &["-Wno-unused-parameter"],
        "wd4996" => &["-Wno-deprecated-declarations"],
        "permissive-" => &["-fno-delayed-template-parsing", "-foperator-names"],
        "Zc:twoPhase" => &["-fno-delayed-template-parsing"],
        "Zc:twoPhase-" => &["-fdelayed-template-parsing"],
        "Zc:char8_t" => &["-fchar8_t"],
        "Zc:char8_t-" => &["-fno-char8_t"],
        "arch:AVX" => &["-march=sandybridge"],
        "arch:AVX2" => &["-march=haswell"],
        "arch:AVX512" => &["-march=skylake-avx512"],
        "openmp" => &["-fopenmp"],
        "O1" | "O2" | "Ox" => &["-O2"],
        "Zp" | "Zp1" => &["-fpack-struct=1"],
        "Zp2" => &["-fpack-struct=2"],
        "Zp4" => &["-fpack-struct=4"],
        "Zp8" => &["-fpack-struct=8"],
        "X" => &["-nostdlibinc"],
        _ => return None,
    })
}
