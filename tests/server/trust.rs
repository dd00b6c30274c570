//! A project is not trusted: none of its programs is run, and a queried compiler reads none of its settings.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use cofferd_worker::clang::{Library, Recovery};
use serde_json::json;

use crate::support::project::{Project, SERVER};

/// What Clang's driver may call.
const TOOLS: &str = "clang as ld ld.lld lld llc ptxas fatbinary nvlink nvptx-arch amdgpu-arch offload-arch \
                     clang-offload-bundler clang-offload-packager llvm-offload-binary llvm-spirv llvm-symbolizer xcc";
const MODULE: &str = "//- a.cpp\nimport m;\nint a;\n//- m.cppm\nexport module m;\n";

/// Each file is built by `command`. The folder `sdk/bin` holds programs that leave a file `ran`.
fn project(command: &str, source: &str) -> Project {
    let project = Project::bare(source);
    for tool in TOOLS.split(' ').chain(["cc", "nvptx64-nvidia-cuda-gcc"]) {
        let name = format!("sdk/bin/{tool}");
        project.write(&name, "#!/bin/sh\necho $0 >> @ROOT@/ran\necho sm_70\n");
        fs::set_permissions(project.path(&name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let files = ["a.c", "a.cpp", "m.cppm"].into_iter().filter(|file| project.path(file).exists());
    let entry =
        |file| json!({"directory": "@ROOT@", "file": file, "command": format!("{command} -c {file}")});
    project.write("compile_commands.json", &json!(files.map(entry).collect::<Vec<_>>()).to_string());
    project
}

#[track_caller]
fn assert_nothing_ran(project: &Project, command: &str) {
    assert_eq!(fs::read_to_string(project.path("ran")).ok(), None, "{command}");
}

fn clang() -> PathBuf {
    Library::load(Recovery::Survive)
        .unwrap()
        .installation
        .own_program("clang")
        .unwrap()
        .canonicalize()
        .unwrap()
}

/// The kernel would refuse the programs too, so the commands are looked at as well.
#[test]
fn no_command_asks_for_the_gpu_of_the_machine() {
    for command in [
        "sdk/bin/cc --target=nvptx64-nvidia-cuda -march=native",
        "sdk/bin/cc --target=cuda-nvptx64 -Xclang -march=native --cuda-path=sdk",
        "sdk/bin/nvptx64-nvidia-cuda-gcc -march=native",
        "sdk/bin/cc --target=amdgcn-amd-amdhsa -mcpu=native -nogpulib --rocm-path=sdk",
        "sdk/bin/cc -x cuda -nogpuinc --cuda-gpu-arch=sm_70,native",
        "sdk/bin/cc -fopenmp --offload-arch=native",
    ] {
        let project = project(command, "//- a.c\nint a;\n");
        let report = project.command(SERVER).args(["doctor", "a.c"]).output().unwrap().stdout;
        let report = String::from_utf8(report).unwrap();
        assert!(report.contains("sdk/bin/clang") && !report.contains("native"), "{report}");
        assert_nothing_ran(&project, command);
    }
}

#[test]
fn check_generates_code_without_the_programs_of_the_project() {
    let source = "//- a.c\nvoid bad(void) __attribute__((error(\"no\")));\nvoid f(void) { bad(); }\n";
    for command in [
        "sdk/bin/cc --gcc-toolchain=sdk",
        "sdk/bin/cc --target=nvptx64-nvidia-cuda --cuda-path=sdk",
        "sdk/bin/cc -x cuda -nogpuinc -nogpulib --cuda-path=sdk",
        "sdk/bin/cc -x hip -nogpuinc -nogpulib -fgpu-rdc --rocm-path=sdk",
        "sdk/bin/cc -fopenmp --offload-arch=sm_70 -nogpulib",
    ] {
        let project = project(command, source);
        let output = project.command(SERVER).args(["check", "a.c"]).output().unwrap();
        assert_nothing_ran(&project, command);
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(report.contains("a.c:2:16: error: call to 'bad"), "{command}: {report}");
    }
}

#[test]
fn a_module_is_built_without_the_programs_of_the_project() {
    let command = "sdk/bin/cc -std=c++20 -fopenmp --offload-arch=sm_70 -nogpulib";
    for (rest, problems) in [("", 0), ("#pragma clang __debug crash\n", 1)] {
        let project = project(command, &format!("{MODULE}{rest}"));
        let mut client = project.start_with(&["--clang-tidy=1"]);
        client.open("a.cpp");
        let found = client.problems("a.cpp");
        assert_eq!(found.len(), problems, "{found:?}");
        assert_nothing_ran(&project, command);
    }
}

/// Opens `a.c` in a server that may query any compiler outside `sdk/bin`.
fn problems_with_query(project: &Project) -> Vec<String> {
    let allowed = format!("--query-driver=/bin/*,/usr/**,{}/own/*", project.root.display());
    let mut client = project.start_with(&[&allowed]);
    client.open("a.c");
    let problems = client.problems("a.c");
    assert_eq!(client.noted("window/showMessage").collect::<Vec<_>>(), [&json!(null); 0]);
    problems
}

#[test]
fn a_queried_gcc_reads_no_spec_file_of_the_project() {
    let spec = "*cpp:\n+ -MD @ROOT@/ran\n\n";
    let source = format!(
        "//- a.c\n#include <board.h>\n//- root/usr/include/board.h\n//- root/usr/lib/my.specs\n{spec}//- root/usr/lib/specs\n{spec}"
    );
    for flags in
        ["-specs=my.specs", "-specs=@ROOT@/root/usr/lib/my.specs", "-specs=.@ROOT@/root/usr/lib/my.specs"]
    {
        let command = format!("/bin/gcc --sysroot=root {flags}");
        let project = project(&command, &source);
        assert_eq!(problems_with_query(&project), [""; 0]);
        assert_nothing_ran(&project, &command);
    }
}

#[test]
fn a_queried_gcc_keeps_its_own_spec_files() {
    let project = project(
        "own/gcc -specs=board.specs",
        "//- a.c\nint a = BOARD;\n//- own/board.specs\n*cpp:\n+ -DBOARD=1\n\n\
         //- own/gcc\n#!/bin/sh\nexec gcc -B@ROOT@/own \"$@\"\n",
    );
    fs::set_permissions(project.path("own/gcc"), PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(problems_with_query(&project), [""; 0]);
}

#[test]
fn a_queried_clang_reads_no_configuration_of_the_project() {
    let source = "//- a.c\nint a;\n//- own/clang.cfg\n-MJ @ROOT@/ran\n";
    let through_target = format!("{} --target=../../../../../..@ROOT@/own/clang", clang().display());
    for command in [&through_target, "own/clang"] {
        let project = project(command, source);
        fs::copy(clang(), project.path("own/clang")).unwrap();
        // It finds its libraries from its own folder.
        symlink(clang().ancestors().nth(2).unwrap().join("lib"), project.path("lib")).unwrap();
        assert_eq!(problems_with_query(&project), [""; 0]);
        assert_nothing_ran(&project, command);
    }
}
