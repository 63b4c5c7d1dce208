#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

fn main() -> std::process::ExitCode {
    banyan_cli::run_helper().unwrap_or_else(|| banyan_desktop::main(tauri::generate_context!()))
}
