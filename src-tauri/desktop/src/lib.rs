//! The Tauri shell around the engine.
