fn main() -> std::process::ExitCode {
    banyan_cli::run_helper().unwrap_or_else(banyan_cli::main)
}
