//! A Tauri window of the app's size with nothing in it but a text field.

fn main() -> tauri::Result<()> {
    tauri::Builder::default().run(tauri::generate_context!("benches/window/tauri.conf.json"))
}
