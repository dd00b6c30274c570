// With the unwinder linked in, libc is the only library that the executable needs to start.
#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
#[link(name = "gcc_eh", kind = "static", modifiers = "+whole-archive")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    cofferd::run_if_worker();
    cofferd::internals::run()
}
