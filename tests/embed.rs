//! The embedding example, in a host that has a `main`, signal handlers and a child of its own.

#[allow(dead_code)]
#[path = "../docs/examples/embed.rs"]
mod example;

use std::path::Path;
use std::process::Command;

use cofferd::Options;

fn handlers() -> Vec<libc::sighandler_t> {
    // SAFETY: zeroes are a valid action, and with no new one the call only fills in the old.
    let handler = |signal| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    };
    (1..32).map(handler).collect()
}

fn main() {
    cofferd::run_if_worker();
    let home = tempfile::tempdir().unwrap();
    for name in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"] {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(name, home.path()) };
    }
    signal_hook::flag::register(libc::SIGTERM, std::sync::Arc::default()).unwrap();
    let (before, mut child) = (handlers(), Command::new("sh").args(["-c", "exit 7"]).spawn().unwrap());

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples/shapes/main.cpp");
    let elsewhere = concat!("--worker-path=", env!("CARGO_BIN_EXE_cofferd"));
    for flags in [&["--workers=process"][..], &["--workers=process", elsewhere], &["--workers=in-process"]] {
        // Without a cache, each of them has Clang write a preamble.
        _ = std::fs::remove_dir_all(home.path().join("cofferd"));
        let found = example::errors(&file, Options::from_flags(flags.iter().copied()).unwrap()).unwrap();
        assert_eq!(
            found,
            ["Use of undeclared identifier 'surfase'; did you mean 'surface'? (fix available)"]
        );
        assert_eq!(handlers(), before, "{flags:?}");
    }
    assert_eq!(child.wait().unwrap().code(), Some(7));
    env_logger::try_init().expect("the logger is still the host's to choose");
    assert!(Options::from_flags(["--frobnicate"]).unwrap_err().to_string().contains("--frobnicate"));
    println!("embedding: 1 passed, 0 failed");
}
