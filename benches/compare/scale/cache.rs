//! A cache that other projects have filled to twice its limit, with files that are all holes.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::Report;
use super::server::{Server, ms_since};
use crate::support::project::Project;

const LIMIT_MIB: u64 = 4096;
const FILES: u64 = 2048;

pub fn run(report: &mut Report) {
    report.heading(format!("A cache of {FILES} files and {} MiB", 2 * LIMIT_MIB));
    let project = Project::new("//- main.c\n#include <stdio.h>\nFILE *output;\n");
    let folder = project.cache().join("precompiled");
    fs::create_dir_all(&folder).unwrap();
    let make = |age: u64| {
        let path = folder.join(format!("{:x}.pch", fastrand::u64(..)));
        let file = File::create(&path).unwrap();
        file.set_len((2 * LIMIT_MIB / FILES) << 20).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3600 + age)).unwrap();
        path
    };
    let newest_first: Vec<_> = (0..FILES).map(make).collect();
    let size_mib = || {
        let files = fs::read_dir(&folder).unwrap().flatten().flat_map(|file| file.metadata());
        files.map(|file| file.len()).sum::<u64>() as f64 / f64::from(1 << 20)
    };

    let mut server = Server::start(&project, &[]);
    server.client.open("main.c");
    assert_eq!(server.client.problems("main.c"), [""; 0]);
    let deadline = Instant::now() + Duration::from_secs(5);
    while size_mib() > LIMIT_MIB as f64 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    report.figure("from the start until it is trimmed, ms", ms_since(server.client.started));
    report.at_most("its size with a new preamble, MiB", size_mib(), LIMIT_MIB as f64);
    let exists = |path: &&PathBuf| path.exists();
    let kept = newest_first.iter().take_while(exists).count();
    report.at_most(
        "files kept though a newer one went",
        newest_first[kept..].iter().filter(exists).count() as f64,
        0.0,
    );
    report.at_most("files evicted", (newest_first.len() - kept) as f64, (FILES / 2 + 1) as f64);
    server.finish(report);
}
