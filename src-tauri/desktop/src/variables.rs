//! Settings that WebKit and the drivers take from the environment only. Call it before any thread starts.

use std::env;

/// A value that the user has set stays.
#[allow(unsafe_code, reason = "these libraries have no other interface")]
pub fn set_default(name: &str, value: &str) {
    if env::var_os(name).is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var(name, value) };
    }
}
