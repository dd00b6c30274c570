//! Keeps the flags that change how code is read, and no others.
//!
//! A project is not trusted, so this lists what is allowed. Each word that comes out is an allowed flag or the
//! value of the one before it, and no value looks like a flag.

use std::path::Path;

use cofferd_worker::text::Language;

use super::arguments::{self, Dialect, Meaning};
use crate::project::paths::{folded, resolved};

/// How the `-f` flags begin, after `-f` or `-fno-`, that alter the language, predefined macros or warnings.
const FEATURES: &str = "\
    PIC PIE pic pie access-control aligned- allow-editor-placeholders altivec apple- application-extension asm \
    assumptions async-exceptions blocks borland-extensions bounds-safety bracket-depth= builtin c++-abi= \
    cf-protection char8_t clang-abi-compat= comment-block-commands= complete-member-pointers constant-cfstrings \
    constant-string-class= constexpr- coroutines cuda-is-device cuda-host-device-constexpr cxx-exceptions \
    cxx-modules declare-opencl-builtins declspec defer-ts delayed-template-parsing digraphs \
    dollars-in-identifiers double-square-bracket-attributes enable-matrix exceptions \
    experimental-late-parse-attributes experimental-library experimental-new-constant-interpreter fast-math \
    finite-math-only fixed-point freestanding gnu-inline-asm gnu-keywords gnu89-inline gnuc-version= gpu- hosted \
    include-default-header knr-functions lax-vector-conversions math-errno ms-anonymous-structs ms-compatibility \
    ms-define-stdc ms-extensions ms-volatile msc-version= named-loops native-half new-alignment= objc- openacc \
    openmp operator- pack-struct pascal-strings raw-string-literals reflection relaxed-template-template-args \
    rtti sanitize= short-enums short-wchar signed-char sized-deallocation stack-protector strict-flex-arrays= \
    strict-overflow template-backtrace-limit= template-depth threadsafe-statics trigraphs unsigned-char \
    visibility= wrapv writable-strings zvector";

/// What follows `-m` in the flags to drop: those that are not about the machine, or that only GCC has.
const FOREIGN_MACHINE_FLAGS: &str = "\
    ain-file llvm eabi mlir odule ulti thread-model longcalls indirect-branch function-return preferred-stack-boundary \
    thumb-interwork text-section-literals record-mcount fentry no-fp-ret-in-387 skip-rax-setup fp16-format= \
    disable-hardware-atomics";

const PLAIN_FLAGS: &str = "\
    -w -ansi -pedantic -pedantic-errors -pthread -undef -trigraphs -nostdinc -nostdinc++ -nostdlibinc \
    -nobuiltininc -nogpuinc -nocudainc -nogpulib -nocudalib --cuda-host-only --cuda-device-only -O -O0 -O1 -O2 \
    -O3 -Os -Oz -Og --no-cuda-version-check";

const PLAIN_STARTS: &str = "\
    -cl-std= --cuda-gpu-arch= --offload-arch= --rocm-path= --hip-path= --gcc-triple= --system-header-prefix= \
    --no-system-header-prefix= --embed-dir=";

const GPU_ARCHITECTURES: [&str; 4] = ["nvptx", "amdgcn", "amdgpu", "r600"];

/// A command's flags, sorted by what they mean.
#[derive(Debug, Default)]
pub struct Filtered {
    pub flags: Vec<String>,
    /// The value of the last `-x`.
    pub language: Option<String>,
    /// The value of each `-std`.
    pub standards: Vec<String>,
    pub target: Option<String>,
    pub architectures: Vec<String>,
    /// GCC's spec files, which only a query of the compiler uses.
    pub specs: Vec<String>,
    pub dropped: Vec<String>,
}

impl Filtered {
    /// Relative paths in `words` start from `directory`. They come out absolute.
    pub fn of(words: &[String], directory: &Path) -> Self {
        let mut filtered = Self::default();
        let (mut for_preprocessor, mut for_frontend) = (Vec::new(), Vec::new());
        for argument in arguments::parse(words, Dialect::Gcc) {
            match argument.meaning {
                Meaning::Valued("-Xclang", word) => for_frontend.push(word.into()),
                Meaning::Valued("-Xpreprocessor", word) => for_preprocessor.push(word.into()),
                Meaning::Plain(flag) if flag.starts_with("-Wp,") => {
                    for_preprocessor.extend(flag.split(',').skip(1).map(String::from));
                }
                meaning => filtered.add(meaning, directory),
            }
        }
        arguments::parse(&for_preprocessor, Dialect::Gcc)
            .for_each(|argument| filtered.add(argument.meaning, directory));
        for argument in arguments::parse(&for_frontend, Dialect::Gcc) {
            match argument.meaning {
                Meaning::Plain(flag) if is_feature(flag) => {
                    filtered.flags.extend(["-Xclang", flag].map(String::from))
                }
                meaning => filtered.add(meaning, directory),
            }
        }
        filtered.drop_gpu_detection(filtered.target.clone().as_deref());
        filtered
    }

    fn add(&mut self, meaning: Meaning, directory: &Path) {
        match meaning {
            Meaning::Valued(name, value) if value.is_empty() || value.starts_with(['-', '@']) => {
                self.dropped.push(format!("{name} {value}"));
            }
            Meaning::Valued(name, value) => self.add_valued(name, value, directory),
            Meaning::Plain("-ObjC") => self.language = Some("objective-c".into()),
            Meaning::Plain("-ObjC++") => self.language = Some("objective-c++".into()),
            Meaning::Plain("-Ofast") => self.flags.extend(["-O3", "-ffast-math"].map(String::from)),
            // Clang has no such mode, but can let through what GCC then does.
            Meaning::Plain("-fpermissive") => self.flags.push("-Wno-error=c++11-narrowing".into()),
            Meaning::Plain(flag) if is_allowed(flag) => self.flags.push(flag.into()),
            Meaning::Plain(flag) => self.dropped.push(flag.into()),
            Meaning::Input(_) => {}
        }
    }

    fn add_valued(&mut self, name: &str, value: &str, directory: &Path) {
        let path = || absolute(value, directory);
        match name {
            "-x" => self.language = Some(value.into()),
            "-std" => self.standards.push(value.into()),
            // Clang makes the paths of configuration files and programs out of it.
            "--target" if !value.contains('/') => self.target = Some(value.into()),
            "-arch" => self.architectures.push(value.into()),
            "-specs" => self.specs.push(value.into()),
            "-D" | "-U" => self.flags.push(format!("{name}{value}")),
            "-stdlib" => self.flags.push(format!("{name}={value}")),
            "-I" | "-F" => self.flags.push(format!("{name}{}", path())),
            "--sysroot" | "--gcc-toolchain" | "--gcc-install-dir" | "--cuda-path" | "-resource-dir" => {
                self.flags.push(format!("{name}={}", path()));
            }
            // nvcc writes `-isystem=/folder`, which to GCC is a folder in the system root.
            "-isystem" if value.starts_with("=/") && !self.has("--sysroot") => {
                self.flags.extend([name, value.trim_start_matches('=')].map(String::from));
            }
            "-isystem" | "-isystem-after" | "-cxx-isystem" | "-stdlib++-isystem" | "-iquote"
            | "-idirafter" | "-iframework" | "-isysroot" | "-ivfsoverlay" => {
                self.flags.extend([name.into(), path()])
            }
            _ if name.starts_with("-Xmicrosoft-") => self.flags.extend([name.into(), path()]),
            // One that is not in the directory is looked for on the include path.
            "-include" | "-imacros" if directory.join(value).is_file() => {
                self.flags.extend([name.into(), path()])
            }
            "-include"
            | "-imacros"
            | "-iprefix"
            | "-iwithprefix"
            | "-iwithprefixbefore"
            | "-iwithsysroot"
            | "-iframeworkwithsysroot" => self.flags.extend([name, value].map(String::from)),
            _ => self.dropped.push(name.into()),
        }
    }

    /// Leaves out the flags that ask for this machine's GPU. Clang's driver would run a program to find it, and
    /// looks for that program beside the project's compiler and in the project's CUDA or ROCm folder.
    pub fn drop_gpu_detection(&mut self, target: Option<&str>) {
        // The driver takes the parts of a target in any order.
        let is_gpu = target.is_some_and(|target| GPU_ARCHITECTURES.iter().any(|name| target.contains(name)));
        let detects_gpu = |flag: &mut String| {
            let names_gpu = starts_with_any(flag, "--offload-arch= --cuda-gpu-arch=")
                || is_gpu && starts_with_any(flag, "-march= -mcpu=");
            names_gpu && flag.contains("native")
        };
        self.dropped.extend(self.flags.extract_if(.., detects_gpu));
    }

    pub fn has(&self, start: &str) -> bool {
        self.flags.iter().any(|flag| flag.starts_with(start))
    }

    /// The last `-std` that suits `language`. A configuration often adds one to C and C++ files alike.
    pub fn standard(&self, language: Language) -> Option<&String> {
        self.standards.iter().rfind(|standard| standard.contains("++") == language.is_cxx())
    }
}

fn absolute(path: &str, directory: &Path) -> String {
    if path.starts_with(['/', '=']) || path.starts_with("$SYSROOT") {
        return path.into();
    }
    let joined = directory.join(path);
    // Folding `..` by text alone goes wrong behind a symbolic link.
    let clean = if path.contains("..") { resolved(&joined) } else { folded(&joined) };
    clean.to_string_lossy().into()
}

fn starts_with_any(text: &str, starts: &str) -> bool {
    starts.split_ascii_whitespace().any(|start| text.starts_with(start))
}

fn is_feature(flag: &str) -> bool {
    let name = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f"));
    // Of OpenMP's flags, the rest are about offloading, and some name files.
    let is_offloading =
        flag.starts_with("-fopenmp-") && !starts_with_any(flag, "-fopenmp-simd -fopenmp-version=");
    name.is_some_and(|name| starts_with_any(name, FEATURES)) && !is_offloading
}

pub fn is_allowed(flag: &str) -> bool {
    if let Some(warning) = flag.strip_prefix("-W") {
        return !warning.contains(',');
    }
    if let Some(machine) = flag.strip_prefix("-m") {
        return !starts_with_any(machine, FOREIGN_MACHINE_FLAGS);
    }
    is_feature(flag)
        || PLAIN_FLAGS.split_ascii_whitespace().any(|plain| plain == flag)
        || starts_with_any(flag, PLAIN_STARTS)
}
