//! The host of a pull request, reached through the user's own `gh` or `glab`. Banyan never sees their tokens.

mod github;
mod gitlab;

use super::{
    address::{Address, Comparison, Kind},
    program,
};
use banyan_agent::Services;
use banyan_protocol::{
    Failure,
    pull_requests::{
        CiCheck, CiState, HostProgram, HostedRepository, OpenedPullRequest, PullRequestState, ReviewerComment,
    },
};
use banyan_workspace::Environment;
use serde::de::DeserializeOwned;
use std::{path::PathBuf, time::Duration};

const LIMIT: Duration = Duration::from_secs(60);
/// Nothing is asked, coloured or announced.
const QUIET: [(&str, &str); 6] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GLAB_CHECK_UPDATE", "false"),
    ("NO_COLOR", "1"),
    ("CLICOLOR_FORCE", "0"),
    ("GH_FORCE_TTY", ""),
];

pub(super) struct Host {
    repository: HostedRepository,
    environment: Environment,
    /// Outside the project, so that its git configuration has no say.
    folder: PathBuf,
}

pub(super) struct Proposal<'a> {
    pub comparison: &'a Comparison<'a>,
    pub title: &'a str,
    pub description: &'a str,
    pub is_draft: bool,
}

/// The API's path to the log of one CI job.
pub(super) struct Job(String);

pub(super) struct Standing {
    pub state: PullRequestState,
    /// The commit that the checks are about.
    pub head: String,
    /// Without those that were skipped.
    pub checks: Vec<(CiCheck, Option<Job>)>,
    pub comments: Vec<ReviewerComment>,
}

/// A pull request's number and page.
struct Found(u64, String);

impl Host {
    pub async fn new(services: &Services, repository: HostedRepository) -> Self {
        let environment = services.environment();
        environment.await_login().await;
        Self { repository, environment, folder: services.home().to_owned() }
    }

    /// A self-hosted address is given to a program only if that is signed in there, since it might send a token that
    /// is meant for another host.
    pub async fn of(services: &Services, address: &Address) -> Result<Self, Failure> {
        let (programs, name) = match address.kind() {
            Some(Kind::GitHub) => (&[HostProgram::Gh][..], "gh"),
            Some(Kind::GitLab) => (&[HostProgram::Glab][..], "glab"),
            None => (&[HostProgram::Gh, HostProgram::Glab][..], "gh or glab"),
            Some(_) => return Err(Failure::new(format!("Neither gh nor glab serves {}.", address.host))),
        };
        let mut cause = format!("Banyan found no {name} on your PATH.");
        for &program in programs {
            let repository = HostedRepository { program, host: address.host.clone(), path: address.path.clone() };
            let host = Self::new(services, repository).await;
            if host.environment.lacks(host.name()) {
                continue;
            }
            if address.is_public() || host.run(&["auth", "status", &host.hostname()], None).await.is_ok() {
                return Ok(host);
            }
            let (program, host) = (host.name(), &address.host);
            cause = match programs {
                [_] => format!("{program} is not signed in to {host}. Run `{program} auth login --hostname {host}`."),
                _ => format!("Neither gh nor glab is signed in to {host}."),
            };
        }
        Err(Failure::new(cause))
    }

    pub fn kind(&self) -> Kind {
        match self.repository.program {
            HostProgram::Gh => Kind::GitHub,
            HostProgram::Glab => Kind::GitLab,
        }
    }

    /// Also says whether it is new.
    pub async fn find_or_open(&self, proposal: &Proposal<'_>) -> Result<(OpenedPullRequest, bool), Failure> {
        let (Found(number, url), is_new) = match self.repository.program {
            HostProgram::Gh => github::find_or_open(self, proposal).await?,
            HostProgram::Glab => gitlab::find_or_open(self, proposal).await?,
        };
        let (repository, state) = (self.repository.clone(), PullRequestState::Open);
        Ok((OpenedPullRequest { repository, number, url, state, ci: None, comments: 0 }, is_new))
    }

    pub async fn standing(&self, number: u64) -> Result<Standing, Failure> {
        match self.repository.program {
            HostProgram::Gh => github::standing(self, number).await,
            HostProgram::Glab => gitlab::standing(self, number).await,
        }
    }

    pub async fn log(&self, Job(path): &Job) -> Result<String, Failure> {
        let hostname = self.hostname();
        match self.run(&["api", &hostname, path], None).await {
            // Later versions of gh withhold a coloured log, and earlier ones do not know this flag.
            Err(failure) if failure.message.contains("--allow-escape-sequences") => {
                self.run(&["api", &hostname, "--allow-escape-sequences", path], None).await
            }
            log => log,
        }
    }

    fn name(&self) -> &'static str {
        match self.repository.program {
            HostProgram::Gh => "gh",
            HostProgram::Glab => "glab",
        }
    }

    fn hostname(&self) -> String {
        format!("--hostname={}", self.repository.host)
    }

    async fn run(&self, arguments: &[&str], stdin: Option<&str>) -> Result<String, Failure> {
        let mut command = self.environment.command(self.name()).await;
        command.args(arguments).current_dir(&self.folder).envs(QUIET);
        Ok(program::run(command, stdin, LIMIT).await?.stdout)
    }

    async fn json<T: DeserializeOwned>(&self, arguments: &[&str], stdin: Option<&str>) -> Result<T, Failure> {
        serde_json::from_str(&self.run(arguments, stdin).await?).map_err(|error| self.unreadable(error))
    }

    /// All pages of a list. Some versions print an array for each.
    async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, Failure> {
        let printed = self.run(&["api", &self.hostname(), "--paginate", path], None).await?;
        let pages: Result<Vec<Vec<T>>, _> = serde_json::Deserializer::from_str(&printed).into_iter().collect();
        Ok(pages.map_err(|error| self.unreadable(error))?.into_iter().flatten().collect())
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::new(format!("The answer of {} could not be read: {cause}", self.name()))
    }
}

/// A check that runs again is a new one.
fn check(name: String, state: CiState, url: Option<String>, head: &str) -> CiCheck {
    let url = url.filter(|url| !url.is_empty());
    CiCheck { id: fingerprint(&[&name, url.as_deref().unwrap_or_default(), head]), name, state, url }
}

fn comment(author: String, place: Option<String>, text: String, time: &str) -> ReviewerComment {
    ReviewerComment {
        id: fingerprint(&[&author, place.as_deref().unwrap_or_default(), &text, time]),
        author,
        place,
        text,
    }
}

fn place(path: String, line: Option<u64>) -> String {
    line.map_or(path.clone(), |line| format!("{path}:{line}"))
}

fn fingerprint(parts: &[&str]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, parts.join("\0").as_bytes());
    digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
