//! Works around graphics drivers that leave a WebKitGTK window blank. Call it before any thread starts.

use std::{env, path::Path};

pub fn choose(safe: bool) {
    if env::var_os("WAYLAND_DISPLAY").is_some() && Path::new("/proc/driver/nvidia").exists() {
        switch_on("__NV_DISABLE_EXPLICIT_SYNC");
    }
    if safe {
        switch_on("WEBKIT_DISABLE_DMABUF_RENDERER");
        switch_on("WEBKIT_DISABLE_COMPOSITING_MODE");
    }
}

#[allow(unsafe_code, reason = "the drivers take these settings from the environment only")]
fn switch_on(name: &str) {
    if env::var_os(name).is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var(name, "1") };
    }
}
