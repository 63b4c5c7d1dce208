//! Opens a file in the user's editor. Paths come from models, so a path is only ever one argument, and never starts
//! with a dash. The desktop's "open" is not used, because it runs some kinds of file.

use crate::Engine;
use banyan_project::Project;
use banyan_protocol::Failure;
use banyan_session::blocking;
use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

/// An editor that fails does so at once. One that still runs after this has opened.
const FAILS_WITHIN: Duration = Duration::from_millis(700);

/// Editors with a window of their own, by how they take a line. Without a setting, the first installed one is used.
const KNOWN: [(&[&str], &[&str]); 4] = [
    (&["code", "cursor", "windsurf", "codium", "code-insiders"], &["--goto", "{file}:{line}"]),
    (&["zed", "zeditor", "subl"], &["{file}:{line}"]),
    (&["idea", "pycharm", "webstorm", "rustrover", "goland", "clion", "kate"], &["--line", "{line}", "{file}"]),
    (&["gvim", "mvim", "gnome-text-editor", "gedit", "geany", "emacs", "emacsclient"], &["+{line}", "{file}"]),
];

pub(super) async fn open(engine: &Engine, project: String, path: String, line: Option<u32>) -> Result<(), Failure> {
    let owner = engine.clone();
    let (project, file) = blocking(move || {
        let project = owner.project(project)?;
        find(&project, &path).map(|file| (project, file))
    })
    .await?;
    let (file, line) = (file.to_string_lossy(), line.unwrap_or(1).max(1).to_string());
    let setting = engine.settings().editor.trim().to_owned();
    for words in candidates(&setting, &project)? {
        let Some((program, arguments)) = words.split_first() else { continue };
        let mut command = project.environment.command(program).await;
        // The line goes in first, so that a file named `{line}` keeps its name.
        command.args(arguments.iter().map(|word| word.replace("{line}", &line).replace("{file}", &file)));
        // In the project's folder, a relative entry of PATH would find the project's programs.
        command.current_dir(engine.home()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // The editor must outlive a Ctrl-C in the terminal that started Banyan.
        banyan_workspace::system::detach(&mut command);
        let mut editor = match tokio::process::Command::from(command).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound && setting.is_empty() => continue,
            started => started.map_err(|error| Failure::new(format!("Cannot start the editor {program}: {error}")))?,
        };
        let ending = tokio::spawn(async move { editor.wait().await });
        return match tokio::time::timeout(FAILS_WITHIN, ending).await {
            Ok(Ok(Ok(status))) if !status.success() => {
                Err(Failure::new(format!("The editor {program} failed ({status}).")))
            }
            _ => Ok(()),
        };
    }
    Err(Failure::new("No editor was found. Name yours in Settings, under General."))
}

/// Commands to try in turn, each with `{file}` in it.
fn candidates(setting: &str, project: &Project) -> Result<Vec<Vec<String>>, Failure> {
    if !setting.is_empty() {
        let words = shlex::split(setting).ok_or_else(|| Failure::new("The editor setting has an unclosed quote."))?;
        if words.iter().any(|word| word.contains("{file}") && word.contains(char::is_whitespace)) {
            return Err(Failure::new(
                "In the editor setting, {file} must be a word of its own: inside a longer command, a file's name could run as code.",
            ));
        }
        return Ok(vec![with_place(words)]);
    }
    let preferred = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| shlex::split(project.environment.get(name)?));
    let with_window =
        preferred.filter_map(|words| words.into_iter().next()).filter(|program| syntax(program).is_some());
    let known = KNOWN.iter().flat_map(|(programs, _)| programs.iter().map(|program| program.to_string()));
    Ok(with_window.chain(known).map(|program| with_place(vec![program])).collect())
}

fn syntax(program: &str) -> Option<&'static [&'static str]> {
    let name = Path::new(program).file_stem()?.to_str()?;
    KNOWN.iter().find(|(programs, _)| programs.contains(&name)).map(|(_, arguments)| *arguments)
}

fn with_place(mut words: Vec<String>) -> Vec<String> {
    if !words.iter().any(|word| word.contains("{file}")) {
        let arguments = words.first().and_then(|program| syntax(program)).unwrap_or(&["{file}"]);
        words.extend(arguments.iter().map(|word| word.to_string()));
    }
    words
}

/// Models often name a file by the end of its path, which is enough where only one file ends so.
fn find(project: &Project, path: &str) -> Result<PathBuf, Failure> {
    let file = match Path::new(path).strip_prefix("~") {
        Ok(rest) => project.folders.home.join(rest),
        Err(_) => project.path.join(path),
    };
    if file.is_file() {
        return Ok(file);
    }
    let files = ignore::Walk::new(&project.path).flatten().map(ignore::DirEntry::into_path);
    let mut files = files.filter(|file| !path.is_empty() && file.ends_with(path) && file.is_file());
    match (files.next(), files.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(Failure::new(format!("Several files in the project are named {path}."))),
        (None, _) => Err(Failure::new(format!(
            "There is no file {path}. One that an agent made in its own copy is here once you accept its changes."
        ))),
    }
}
