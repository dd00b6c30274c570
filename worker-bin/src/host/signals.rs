//! Keeps LLVM from taking over the signal handlers of a program that embeds the server.

use std::borrow::Cow;
use std::sync::Once;

use crate::clang::{Invocation, Purpose, Unit};
use crate::os;
use crate::protocol::input::CompileCommand;
use crate::protocol::job::JobError;
use crate::text::Language;

/// LLVM takes over most signals when it first writes a file, and never again. So it writes one now, and the
/// handlers are put back.
pub fn keep_llvm_off_signals() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        os::keeping_signal_handlers(|| {
            if let Err(error) = save_an_empty_header() {
                log::warn!("LLVM may install signal handlers later: {error}");
            }
        })
    });
}

fn save_an_empty_header() -> Result<(), JobError> {
    let folder = tempfile::tempdir()?;
    let (directory, path) = (folder.path().to_owned(), folder.path().join("empty.h"));
    let (root, compiler, flags) = (directory.clone(), "clang".into(), Vec::new());
    let command = CompileCommand {
        root,
        directory,
        compiler,
        flags,
        language: Language::C,
        is_header: true,
        links: Vec::new(),
    };
    let mut invocation = Invocation::new(&command, &path, Purpose::Precompile);
    invocation.unsaved.push((&path, Cow::Borrowed(b"")));
    Unit::parse(&invocation)?.save(&path.with_extension("pch"))
}
