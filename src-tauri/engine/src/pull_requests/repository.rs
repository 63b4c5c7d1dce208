//! The user's repository and its remotes. Git's configuration must be trusted before anything here reaches a remote.

use super::{address::Address, program};
use banyan_protocol::Failure;
use banyan_session::blocking;
use banyan_workspace::{Environment, git};
use std::{path::PathBuf, process::Command, time::Duration};

const LOCAL_LIMIT: Duration = Duration::from_secs(60);
const TRANSFER_LIMIT: Duration = Duration::from_secs(10 * 60);
const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];
/// What git and ssh print when they would have had to ask.
const PROMPTS: [&str; 6] = [
    "terminal prompts disabled",
    "could not read Username",
    "could not read Password",
    "Authentication failed",
    "Permission denied (",
    "Host key verification failed",
];

pub(super) struct Repository {
    root: PathBuf,
    pub environment: Environment,
}

impl Repository {
    /// Credential helpers and `gh` are found on the login PATH, so this waits for it.
    pub async fn at(root: PathBuf, environment: Environment) -> Self {
        environment.await_login().await;
        Self { root, environment }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = git::command(&self.root, &self.environment);
        git.args(["-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]).args(arguments);
        git
    }

    async fn local(&self, arguments: &[&str]) -> Result<String, Failure> {
        let mut git = self.command(&[&NO_HOOKS, arguments].concat());
        git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
        Ok(program::run(git, None, LOCAL_LIMIT).await?.stdout.trim_end().to_owned())
    }

    /// Gives both of git's streams.
    async fn transfer(&self, arguments: &[&str], limit: Duration) -> Result<(String, String), Failure> {
        let mut git = self.command(arguments);
        // Otherwise ssh would wait at the terminal. A graphical prompt of the user's own still shows.
        git.env("SSH_ASKPASS_REQUIRE", "force")
            .env("SSH_ASKPASS", self.environment.get("SSH_ASKPASS").unwrap_or("false"));
        // What it prints is searched for English words.
        git.env("LANGUAGE", "en");
        match program::run(git, None, limit).await {
            Ok(printed) => Ok((printed.stdout, printed.stderr)),
            Err(failure) if PROMPTS.iter().any(|words| failure.message.contains(words)) => Err(Failure::new(format!(
                "Git could not sign in to the remote, and Banyan answers no prompts. Set up a credential helper, as \
                 `gh auth setup-git` does, or connect once with ssh and add your key to its agent.\n{failure}"
            ))),
            Err(failure) => Err(failure),
        }
    }

    pub async fn remotes(&self) -> Result<Vec<String>, Failure> {
        Ok(self.local(&["remote"]).await?.lines().map(str::to_owned).collect())
    }

    pub async fn is_clean(&self) -> bool {
        self.local(&["--no-optional-locks", "status", "--porcelain"]).await.is_ok_and(|changes| changes.is_empty())
    }

    pub async fn setting(&self, key: &str) -> Option<String> {
        self.local(&["config", "--get", key]).await.ok()
    }

    /// What a symbolic ref leads to, without the `prefix`.
    pub async fn follow(&self, name: &str, prefix: &str) -> Option<String> {
        Some(self.local(&["symbolic-ref", "--quiet", name]).await.ok()?.strip_prefix(prefix)?.to_owned())
    }

    /// The remotes' branches as they were last fetched, like `origin/main`, newest first.
    pub async fn remote_branches(&self) -> Result<Vec<String>, Failure> {
        let list = ["for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", "refs/remotes"];
        Ok(self.local(&list).await?.lines().filter(|name| !name.ends_with("/HEAD")).map(str::to_owned).collect())
    }

    /// How many of HEAD's commits the ref lacks.
    pub async fn distance_to(&self, reference: &str) -> Option<u64> {
        self.local(&["rev-list", "--count", "HEAD", "--not", reference, "--"]).await.ok()?.parse().ok()
    }

    pub async fn is_branch_name(&self, name: &str) -> bool {
        !name.starts_with('-')
            && name != "HEAD"
            && self.local(&["check-ref-format", &format!("refs/heads/{name}")]).await.is_ok()
    }

    /// False too if either commit is unknown.
    pub async fn is_ancestor(&self, ancestor: &str, commit: &str) -> bool {
        self.local(&["merge-base", "--is-ancestor", "--end-of-options", ancestor, commit]).await.is_ok()
    }

    pub async fn has_push_hook(&self) -> bool {
        let (root, environment) = (self.root.clone(), self.environment.clone());
        blocking(move || !git::hooks_among(&root, &environment, &["pre-push"]).is_empty()).await
    }

    /// `None` for a remote that is a folder. The address as it was written counts when git rewrites it to one.
    pub async fn address(&self, remote: &str, for_push: bool) -> Option<Address> {
        let which = if for_push { "--push" } else { "--no-push" };
        let rewritten = self.local(&["remote", "get-url", which, "--", remote]).await.ok()?;
        let address = match Address::parse(&rewritten) {
            Some(address) => address,
            None => Address::parse(&self.setting(&format!("remote.{remote}.url")).await?)?,
        };
        if !address.is_ssh() || address.is_public() {
            return Some(address);
        }
        let mut ssh = self.environment.command("ssh").await;
        ssh.args(["-G", &address.host]);
        let settings = program::run(ssh, None, LOCAL_LIMIT).await.map(|printed| printed.stdout).unwrap_or_default();
        Some(match settings.lines().find_map(|line| line.strip_prefix("hostname ")) {
            Some(real) => address.behind_alias(real),
            None => address,
        })
    }

    /// The commit at which the remote has a branch now.
    pub async fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<String>, Failure> {
        let (address, name) = (self.push_address(remote).await?, format!("refs/heads/{branch}"));
        let (listed, _) = self.transfer(&["ls-remote", "--", &address, &name], LOCAL_LIMIT).await?;
        let tips = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(tips.into_iter().find(|(_, found)| *found == name).map(|(id, _)| id.to_owned()))
    }

    /// The remote's name, unless it is pushed to at another address than it is fetched from.
    async fn push_address(&self, remote: &str) -> Result<String, Failure> {
        let push = self.local(&["remote", "get-url", "--push", "--", remote]).await?;
        Ok(if push == self.local(&["remote", "get-url", "--", remote]).await? { remote.to_owned() } else { push })
    }

    /// Makes or moves the remote-tracking ref for one branch, or for all.
    pub async fn fetch(&self, remote: &str, branch: Option<&str>) -> Result<(), Failure> {
        let name = branch.unwrap_or("*");
        self.fetch_from(remote, &format!("+refs/heads/{name}:refs/remotes/{remote}/{name}")).await
    }

    /// Brings the commits of a branch that was pushed.
    pub async fn fetch_pushed(&self, remote: &str, branch: &str) -> Result<(), Failure> {
        self.fetch_from(&self.push_address(remote).await?, &format!("refs/heads/{branch}")).await
    }

    async fn fetch_from(&self, source: &str, refspec: &str) -> Result<(), Failure> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--", source, refspec];
        self.transfer(&[&NO_HOOKS[..], &fetch].concat(), TRANSFER_LIMIT).await.map(drop)
    }

    /// A commit that joins the two, made without touching the working tree. It takes git 2.38.
    pub async fn merge(&self, theirs: &str, ours: &str, message: &str) -> Result<String, Failure> {
        let tree =
            self.local(&["merge-tree", "--write-tree", "--name-only", theirs, ours]).await.map_err(|failure| {
                let conflicts = Vec::from_iter(failure.message.lines().filter(|line| line.starts_with("CONFLICT")));
                if conflicts.is_empty() { failure.clone() } else { Failure::new(conflicts.join("\n")) }
            })?;
        let mut commit = vec!["commit-tree", tree.lines().next().unwrap_or_default(), "-p", theirs, "-p", ours];
        let signs = self.local(&["config", "--bool", "commit.gpgSign"]).await.is_ok_and(|signs| signs == "true");
        commit.extend(["-m", message].into_iter().chain(signs.then_some("-S")));
        self.local(&commit).await
    }

    /// Never by force, and never a tag or a submodule. Gives what the remote said.
    pub async fn push(&self, remote: &str, commit: &str, branch: &str, runs_hook: bool) -> Result<String, Failure> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = ["push", "--no-follow-tags", "--recurse-submodules=no", "--", remote, &refspec];
        let arguments = [if runs_hook { &[][..] } else { &NO_HOOKS }, &push].concat();
        Ok(self.transfer(&arguments, TRANSFER_LIMIT).await?.1)
    }
}
