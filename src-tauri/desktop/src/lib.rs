//! The Tauri shell around the engine: one window, its tray icon and its notifications.

mod commands;
mod dropped;
mod graphics;
mod notifications;
mod tray;
mod window;

use banyan_cli::host;
use banyan_engine::{Engine, Options};
use banyan_protocol::Failure;
use clap::Parser;
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use std::{path::PathBuf, process::ExitCode};
use tauri::{AppHandle, Manager, RunEvent, async_runtime};

#[derive(Parser)]
#[command(name = "banyan-desktop", version, about = "A desktop workbench for multi-agent coding")]
struct Arguments {
    /// The project to open
    path: Option<PathBuf>,
    /// Draw without the graphics card, for drivers that leave the window blank
    #[arg(long)]
    safe_graphics: bool,
}

struct Shell {
    /// Opens while the window does. If it cannot, every command answers with the reason.
    engine: Shared<BoxFuture<'static, Result<Engine, Failure>>>,
    launch_folder: Option<PathBuf>,
    /// The task that sends updates to the page.
    feed: Mutex<Option<async_runtime::JoinHandle<()>>>,
}

impl Shell {
    async fn engine(&self) -> Result<Engine, Failure> {
        self.engine.clone().await
    }

    fn is_working(&self) -> bool {
        matches!(self.engine.peek(), Some(Ok(engine)) if engine.is_working())
    }
}

pub fn main(context: tauri::Context) -> ExitCode {
    match run(Arguments::parse(), context) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments, context: tauri::Context) -> Result<(), Failure> {
    let options = Options { variables: host::variables(), attended: true, ..Options::default() };
    graphics::choose(arguments.safe_graphics);
    let home =
        options.variables.get("BANYAN_HOME").filter(|home| !home.is_empty()).map(std::path::absolute).transpose()?;
    let shell = Shell {
        engine: open(options).boxed().shared(),
        launch_folder: arguments.path.map(std::path::absolute).transpose()?,
        feed: Mutex::default(),
    };
    async_runtime::spawn(shell.engine.clone());

    let app = tauri::Builder::default()
        .plugin(tauri_plugin_dialog::init())
        .plugin(tauri_plugin_notification::init())
        .manage(shell)
        .invoke_handler(commands::handler())
        .on_menu_event(tray::on_menu_event)
        .setup(|app| {
            window::create(app.handle(), home)?;
            async_runtime::spawn(notifications::announce(app.handle().clone()));
            async_runtime::spawn(quit_on_signal(app.handle().clone()));
            Ok(())
        })
        .build(context)?;
    app.run(|app, event| {
        if let RunEvent::Exit = event {
            async_runtime::block_on(shut_down(app));
        }
    });
    Ok(())
}

async fn open(options: Options) -> Result<Engine, Failure> {
    let engine = Engine::open(options).await?;
    engine.watch().await;
    Ok(engine)
}

async fn quit_on_signal(app: AppHandle) {
    if let Ok(signal) = host::stop_signal() {
        signal.await;
        app.exit(0);
    }
}

async fn shut_down(app: &AppHandle) {
    if let Ok(engine) = app.state::<Shell>().engine().await {
        engine.shutdown().await;
    }
}
