//! The worker on its own, for programs that embed cofferd and name it as their worker path.

use std::process::ExitCode;

fn main() -> ExitCode {
    cofferd_worker::host::run_if_worker();
    eprintln!("cofferd starts this program itself, with --role=stateful or --role=stateless.");
    ExitCode::from(2)
}
