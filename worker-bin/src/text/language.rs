//! The languages that a text can be in.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Language {
    C,
    Cxx,
    ObjC,
    ObjCxx,
    Cuda,
    Hip,
    OpenCl,
}

impl Language {
    pub fn is_cxx(self) -> bool {
        matches!(self, Self::Cxx | Self::ObjCxx | Self::Cuda | Self::Hip)
    }

    /// The value of Clang's `-x` flag.
    pub fn flag_value(self, is_header: bool) -> &'static str {
        match (self, is_header) {
            (Self::C, false) => "c",
            (Self::C, true) => "c-header",
            (Self::Cxx, false) => "c++",
            (Self::Cxx, true) => "c++-header",
            (Self::ObjC, false) => "objective-c",
            (Self::ObjC, true) => "objective-c-header",
            (Self::ObjCxx, false) => "objective-c++",
            (Self::ObjCxx, true) => "objective-c++-header",
            (Self::Cuda, _) => "cuda",
            (Self::Hip, _) => "hip",
            (Self::OpenCl, _) => "cl",
        }
    }
}
