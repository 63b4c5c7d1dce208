fn main() -> std::process::ExitCode {
    banyan_cli::main()
}
