//! A bare chroot: the binary, libclang with its libraries and headers, and a project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cofferd_worker::clang::{Library, Recovery};
use serde_json::json;

use crate::support::client::{Client, capabilities};
use crate::support::processes::memory_mib;
use crate::support::project::{Project, SERVER};

const SOURCE: &str = "//- main.c\n#include <stddef.h>\n#include \"api.h\"\nsize_t use(void) { return fetch() + missing; }\n\
                      //- api.h\n/// Gets one.\nint fetch(void);\n//- api.c\n#include \"api.h\"\nint fetch(void) { return 1; }\n";

/// Makes the root read-only, and takes away inotify and all CPUs but one.
const ENTER: &str = r#"echo 0 > /proc/sys/user/max_inotify_instances && mount --bind "$0" "$0" &&
    mount -o remount,bind,ro "$0" && exec taskset -c 0 env -i "$(command -v chroot)" "$0" /cofferd"#;

fn libraries(program: &Path) -> Vec<PathBuf> {
    let listing = String::from_utf8(Command::new("ldd").arg(program).output().unwrap().stdout).unwrap();
    listing.split_whitespace().filter(|word| word.starts_with('/')).map(PathBuf::from).collect()
}

#[test]
#[ignore = "needs the right to make user namespaces"]
fn serves_with_no_shell_no_proc_no_home_and_nowhere_to_write() {
    let (project, root) = (Project::new(SOURCE), tempfile::tempdir().unwrap());
    let libclang = &Library::load(Recovery::Survive).unwrap().installation;
    let headers = libclang.resource_dir.as_ref().unwrap().join("include");
    let own = vec![libclang.path.clone(), headers, project.root.clone()];
    for path in [own, libraries(&libclang.path), libraries(SERVER.as_ref())].concat() {
        assert!(
            Command::new("cp")
                .args(["-rLu", "--parents"])
                .args([&path, root.path()])
                .status()
                .unwrap()
                .success()
        );
    }
    fs::copy(SERVER, root.path().join("cofferd")).unwrap();

    let mut enter = Command::new("unshare");
    enter.args(["--map-root-user", "--mount", "sh", "-c", ENTER]).arg(root.path());
    let mut bare = Client::spawn(&mut enter, &project.root).initialized(capabilities(), json!({}));
    bare.told("no folder to write to");
    let answers = |client: &mut Client| {
        client.indexed();
        client.open("main.c");
        (
            client.problems("main.c"),
            client.hover("main.c", "fetch"),
            client.at("definition", "main.c", "fetch"),
        )
    };
    assert_eq!(answers(&mut bare), answers(&mut project.start_with(&["--background-index"])));
    assert_eq!(bare.request("cofferd/status", json!({}))["transport"], "process");
    assert!(memory_mib(bare.process.id()) < 512.0);
}
