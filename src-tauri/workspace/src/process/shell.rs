//! Which shell runs a script, and how it is given one.

use crate::Environment;
use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
};

/// Claude Code reads the same variable.
const GIT_BASH: &str = "CLAUDE_CODE_GIT_BASH_PATH";

/// Bash, or sh where there is none. On Windows, the Bash of Git for Windows.
pub fn find(environment: &Environment) -> io::Result<PathBuf> {
    if cfg!(windows) {
        return git_bash(environment).map_err(|cause| io::Error::new(io::ErrorKind::NotFound, cause));
    }
    Ok(environment.which("bash".as_ref()).unwrap_or_else(|| "/bin/sh".into()))
}

/// PATH is searched for git only. The `bash` there is usually WSL's, which sees other files and outlives its job.
fn git_bash(environment: &Environment) -> Result<PathBuf, String> {
    if let Some(named) = environment.get(GIT_BASH) {
        let bash = Some(PathBuf::from(named)).filter(|bash| bash.is_absolute() && bash.is_file());
        return bash.ok_or_else(|| format!("{GIT_BASH} is {named}, which is not the full path of a file"));
    }
    // git.exe is in `cmd`, `bin` or `mingw64\bin`.
    let git = environment.which("git".as_ref());
    let around_git = git.iter().flat_map(|git| git.ancestors().skip(2).take(2)).map(Path::to_owned);
    let usual = [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git")]
        .into_iter()
        .filter_map(|(variable, folder)| Some(Path::new(environment.get(variable)?).join(folder)));
    let is_git = |root: &PathBuf| root.join(r"cmd\git.exe").is_file();
    let mut shells = around_git.chain(usual).filter(is_git).map(|root| root.join(r"bin\bash.exe"));
    shells.find(|bash| bash.is_file()).ok_or_else(|| {
        format!("commands need the Bash of Git for Windows. Install that, or set {GIT_BASH} to its bash.exe")
    })
}

pub(super) fn give_script(shell: &mut Command, script: &str) {
    if cfg!(windows) {
        // Git's Bash unquotes its command line by rules of its own, and would run other text than was permitted.
        shell.args(["-c", r#"eval -- "unset BANYAN_SCRIPT; $BANYAN_SCRIPT""#]).env("BANYAN_SCRIPT", script);
    } else {
        shell.args(["-c", "--", script]);
    }
}
