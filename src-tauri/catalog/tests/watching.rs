use crate::{Disk, prompt_of};
use banyan_catalog::{Catalog, Watcher};
use std::{
    fs,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::Duration,
};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Loads a catalog only when the watcher says so.
struct Reloads {
    watcher: Watcher,
    catalogs: Receiver<Catalog>,
}

impl Reloads {
    fn start(disk: &Disk) -> Self {
        let (sender, catalogs) = mpsc::channel();
        let sources = disk.sources.clone();
        let watcher =
            Watcher::start(&disk.sources, Vec::new(), move || drop(sender.send(Catalog::load(&sources, None))));
        catalogs.recv_timeout(TIMEOUT).unwrap();
        Self { watcher, catalogs }
    }

    #[track_caller]
    fn until(&self, name: &str, prompt: Option<&str>) {
        while prompt_of(&self.catalogs.recv_timeout(TIMEOUT).unwrap(), name) != prompt {}
    }
}

#[test]
fn folders_made_later_saves_by_rename_and_swapped_folders_are_all_noticed() {
    let disk = Disk::new();
    let reloads = Reloads::start(&disk);
    disk.agent(".claude/agents/new/deep/a.md", "a", "first").agent("~/.claude/agents/u.md", "u", "user");
    reloads.until("u", Some("user"));
    disk.agent("draft", "a", "renamed");
    fs::rename(disk.path("draft"), disk.path(".claude/agents/new/deep/a.md")).unwrap();
    reloads.until("a", Some("renamed"));
    fs::rename(disk.path(".claude"), disk.path("aside")).unwrap();
    reloads.until("a", None);
    disk.agent(".claude/agents/new/deep/a.md", "a", "other branch");
    reloads.until("a", Some("other branch"));
    disk.agent(".claude/agents/new/deep/a.md", "a", "edited there");
    reloads.until("a", Some("edited there"));
}

#[cfg(unix)]
#[test]
fn the_targets_of_links_are_watched_too() {
    let disk = Disk::new();
    disk.agent("~/dotfiles/a.md", "a", "one")
        .link(".claude/agents/a.md", "~/dotfiles/a.md")
        .link("~/.claude", "~/later");
    let reloads = Reloads::start(&disk);
    disk.agent("~/dotfiles/a.md", "a", "two");
    reloads.until("a", Some("two"));
    disk.agent("~/later/agents/b.md", "b", "appeared");
    reloads.until("b", Some("appeared"));
}

#[test]
fn a_plugin_that_is_added_later_is_watched() {
    let mut disk = Disk::new();
    disk.sources.plugin_folders = vec![disk.path("~/plugins")];
    let reloads = Reloads::start(&disk);
    for prompt in ["one", "two"] {
        disk.agent("~/plugins/kit/agents/a.md", "a", prompt);
        reloads.until("kit:a", Some(prompt));
    }
}

#[test]
fn settings_and_servers_count_as_changes_and_dropping_ends_the_thread() {
    let disk = Disk::new();
    for file in [".mcp.json", ".claude/settings.local.json", "~/.claude/settings.json", ".claude/skills/a/SKILL.md"] {
        let path = disk.path(file);
        let Reloads { watcher, catalogs } = Reloads::start(&disk);
        fs::write(path, "{}").unwrap();
        catalogs.recv_timeout(TIMEOUT).unwrap();
        drop(watcher);
        let end = std::iter::repeat_with(|| catalogs.recv_timeout(TIMEOUT)).find_map(Result::err);
        assert_eq!(end, Some(RecvTimeoutError::Disconnected));
    }
}
