fn main() -> std::process::ExitCode {
    cofferd::cli::run()
}
