fn main() -> std::process::ExitCode {
    cofferd_worker::host::run_if_worker();
    cofferd::cli::run()
}
