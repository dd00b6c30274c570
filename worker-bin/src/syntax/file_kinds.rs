//! Tells sources from headers by their extensions.

use std::path::Path;

use crate::text::Language::{self, *};

const INTERFACES: &[&str] = &["cppm", "ccm", "cxxm", "c++m", "ixx", "mpp"];
/// In the order in which a header's source is looked for.
const SOURCES: [(Language, &[&str]); 7] = [
    (Cxx, &["cpp", "cc", "cxx", "c++", "cp", "ino"]),
    (C, &["c"]),
    (ObjC, &["m"]),
    (ObjCxx, &["mm"]),
    (Cuda, &["cu"]),
    (Hip, &["hip"]),
    (OpenCl, &["cl"]),
];
const CXX_HEADERS: &[&str] = &["hpp", "hh", "hxx", "h++", "hp"];

/// What a file's name says about its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileKind {
    Source(Language),
    /// Of no known language for `.h`, and for a name without a known extension.
    Header(Option<Language>),
    /// Text that is meant to be included at one place in another file.
    Fragment,
}

impl FileKind {
    pub fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        match (&*extension, &*extension.to_ascii_lowercase()) {
            ("C", _) | (_, "ii") => Self::Source(Cxx),
            ("M", _) => Self::Source(ObjCxx),
            ("H", _) => Self::Header(Some(Cxx)),
            (_, "i") => Self::Source(C),
            (_, "cuh") => Self::Header(Some(Cuda)),
            (_, "inc" | "def" | "inl" | "ipp" | "tpp" | "tcc" | "txx" | "tbl" | "x") => Self::Fragment,
            (_, lower) if INTERFACES.contains(&lower) => Self::Source(Cxx),
            (_, lower) if CXX_HEADERS.contains(&lower) => Self::Header(Some(Cxx)),
            (_, lower) => {
                let source = SOURCES.iter().find(|(_, all)| all.contains(&lower));
                source.map_or(Self::Header(None), |&(language, _)| Self::Source(language))
            }
        }
    }

    /// Whether the name is one that C and its kin use. Databases also list assembly, Fortran and Swift.
    pub fn is_c_family(path: &Path) -> bool {
        Self::of(path) != Self::Header(None) || path.extension() == Some("h".as_ref())
    }

    pub fn language(self) -> Option<Language> {
        match self {
            Self::Source(language) => Some(language),
            Self::Header(language) => language,
            Self::Fragment => None,
        }
    }

    pub fn is_source(self) -> bool {
        matches!(self, Self::Source(_))
    }
}

/// Whether it is named as a module's interface is.
pub fn is_interface(path: &Path) -> bool {
    path.extension().is_some_and(|found| INTERFACES.iter().any(|known| found == *known))
}

/// Whether it is a source whose declarations no other file sees, which a module's interface is not.
pub fn is_implementation(path: &Path) -> bool {
    FileKind::of(path).is_source() && !is_interface(path)
}

/// Those of the sources that may go with a header, each with its language, the likeliest first.
pub fn source_extensions() -> impl Iterator<Item = (&'static str, Language)> {
    SOURCES.into_iter().flat_map(|(language, all)| all.iter().map(move |&it| (it, language)))
}

/// Those of the files that may declare what a source defines, the likeliest first.
pub fn header_extensions() -> Vec<&'static str> {
    [CXX_HEADERS, &["h", "cuh", "inc"], INTERFACES].concat()
}
