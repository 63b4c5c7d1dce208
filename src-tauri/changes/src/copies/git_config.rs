//! The settings of a copy's repository: the user's, without credentials.

use crate::{
    error::Result,
    git::{Git, fields},
};

/// Taken from the user's own settings too, which a sandbox does not show. They are read as they apply to the checkout,
/// since a conditional include need not match in the copy.
const PERSONAL: [&str; 6] = ["user.name", "user.email", "core.autocrlf", "core.eol", "core.filemode", "filter."];
/// Credentials and ways to them, and what describes the layout of the user's folders. Includes are already read.
const DROPPED: [&str; 13] = [
    "credential.",
    "http.",
    "sendemail.",
    "imap.",
    "include.",
    "includeif.",
    "core.askpass",
    "core.sshcommand",
    "core.worktree",
    "core.bare",
    "core.fsmonitor",
    "extensions.worktreeconfig",
    "extensions.relativeworktrees",
];
const SECRET_WORDS: [&str; 5] = ["token", "password", "secret", "apikey", "api-key"];
const OVERRIDES: &str = "\
# Signing keys are out of reach.
[commit]
\tgpgSign = false
[tag]
\tgpgSign = false
# The files have kept their sizes and times, but are not the same inodes.
[core]
\tcheckStat = minimal
\ttrustCtime = false
\tuntrackedCache = false
# Repacking would write the whole history again.
[gc]
\tauto = 0
[maintenance]
\tauto = false
";

/// The text of `.git/config`. With `has_plain_refs`, the copy keeps its refs in files, whatever the checkout does.
pub(super) fn for_copy(git: &Git, has_plain_refs: bool) -> Result<Vec<u8>> {
    let listed = git.bytes(&["config", "--list", "--show-scope", "-z"])?;
    let mut text = String::new();
    for [scope, setting] in Vec::from_iter(fields(&listed).map(String::from_utf8_lossy)).as_chunks().0 {
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let Some(((section, _), (start, name))) = key.split_once('.').zip(key.rsplit_once('.')) else { continue };
        let is_among = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
        let is_wanted = matches!(&**scope, "local" | "worktree") || is_among(&PERSONAL);
        let is_secret = SECRET_WORDS.iter().any(|word| name.contains(word));
        if !is_wanted || is_secret || is_among(&DROPPED) || has_plain_refs && key == "extensions.refstorage" {
            continue;
        }
        let subsection = start.get(section.len() + 1..).map(|it| format!(" {}", quoted(it))).unwrap_or_default();
        text += &format!("[{section}{subsection}]\n\t{name} = {}\n", quoted(value));
    }
    Ok((text + OVERRIDES).into_bytes())
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", without_user(text).replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// A token may stand in a web address as the user's name or as the password.
fn without_user(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', ' ']).next().unwrap_or_default();
        let host = authority.rfind('@').filter(|_| !clean.ends_with("ssh")).map_or(0, |at| at + 1);
        clean = format!("{clean}://{}", &part[host..]);
    }
    clean
}
