//! The system tray icon, shown only while the window is hidden.

use crate::Shell;
use banyan_protocol::Failure;
use std::panic::{AssertUnwindSafe, catch_unwind};
use tauri::{
    AppHandle, Manager, WebviewWindow, Wry,
    menu::{Menu, MenuItem},
    tray::TrayIconBuilder,
};

const ICON: &str = "banyan";
pub const SHOW: &str = "show";
pub const QUIT: &str = "quit";

/// Kept to reword them, since Linux cannot replace an icon's menu.
struct Entries {
    show: MenuItem<Wry>,
    quit: MenuItem<Wry>,
}

/// Where no icon can be shown, the window is minimised instead: hidden, it could not be brought back.
pub async fn hide_to_tray(window: &WebviewWindow) -> Result<(), Failure> {
    let (sender, shown) = tokio::sync::oneshot::channel();
    if desktop_has_tray().await {
        let app = window.app_handle().clone();
        window.run_on_main_thread(move || {
            // On Linux the library behind the icon is loaded now, and its absence is a panic.
            let _ = sender.send(matches!(catch_unwind(AssertUnwindSafe(|| show(&app))), Ok(Ok(()))));
        })?;
        if shown.await? {
            return Ok(window.hide()?);
        }
    }
    Ok(window.minimize()?)
}

#[cfg(target_os = "linux")]
async fn desktop_has_tray() -> bool {
    let ask = async {
        let bus = zbus::fdo::DBusProxy::new(&zbus::Connection::session().await?).await?;
        zbus::Result::Ok(bus.name_has_owner("org.kde.StatusNotifierWatcher".try_into()?).await?)
    };
    ask.await.unwrap_or(false)
}

#[cfg(not(target_os = "linux"))]
async fn desktop_has_tray() -> bool {
    true
}

fn show(app: &AppHandle) -> tauri::Result<()> {
    let words = app.state::<Shell>().words();
    if let (Some(icon), Some(entries)) = (app.tray_by_id(ICON), app.try_state::<Entries>()) {
        entries.show.set_text(words.show)?;
        entries.quit.set_text(words.quit)?;
        return icon.set_visible(true);
    }
    let entry = |id, text| MenuItem::with_id(app, id, text, true, None::<&str>);
    let entries = Entries { show: entry(SHOW, words.show)?, quit: entry(QUIT, words.quit)? };
    let menu = Menu::with_items(app, &[&entries.show, &entries.quit])?;
    let mut builder = TrayIconBuilder::with_id(ICON).tooltip("Banyan").menu(&menu);
    if let Some(picture) = app.default_window_icon() {
        builder = builder.icon(picture.clone());
    }
    builder.build(app)?;
    app.manage(entries);
    Ok(())
}

pub fn hide(app: &AppHandle) {
    if let Some(icon) = app.tray_by_id(ICON) {
        let _ = icon.set_visible(false);
    }
}
