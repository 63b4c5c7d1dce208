fn main() -> std::process::ExitCode {
    banyan_cli::host::run_helper().unwrap_or_else(banyan_cli::main)
}
