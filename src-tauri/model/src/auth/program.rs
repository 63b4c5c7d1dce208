//! Credentials that a program of the user's prints.

use super::{Credential, DEFAULT_LIFETIME, Lease, home_folder};
use crate::{Variables, endpoint::KEY_HELPER, fault::Fault, variable};
use banyan_workspace::{
    Environment,
    process::{self, Channel, Ending, Options},
};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Long enough to unlock a password manager.
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_STDERR_BYTES: usize = 500;

pub(super) struct Programs<'a> {
    variables: &'a Variables,
    environment: Environment,
}

impl<'a> Programs<'a> {
    pub fn new(variables: &'a Variables, secrets: &[String]) -> Self {
        Self { variables, environment: Environment::new(variables.clone(), secrets) }
    }

    pub async fn helper_key(&self) -> Result<Lease, Fault> {
        let key = self.output("apiKeyHelper", variable(self.variables, KEY_HELPER).unwrap_or_default(), &[]).await?;
        if key.contains('\n') {
            return Err(Fault::fatal("apiKeyHelper must print only the key, but it printed several lines."));
        }
        let lifetime = variable(self.variables, "CLAUDE_CODE_API_KEY_HELPER_TTL_MS").and_then(|ms| ms.parse().ok());
        let lifetime = lifetime.map_or(DEFAULT_LIFETIME, |ms: u32| Duration::from_millis(ms.into()));
        Ok(Lease::lasting(Credential::Key(key), lifetime))
    }

    /// The Azure CLI keeps its own cache, and gives a token with at least five minutes left.
    pub async fn azure_token(&self, resource: &'static str) -> Result<Lease, Fault> {
        let script = format!("az account get-access-token --resource {resource} --query accessToken --output tsv");
        let token = self.output("No key is set, and the Azure CLI", &script, &[]).await?;
        Ok(Lease::lasting(Credential::Token(token), DEFAULT_LIFETIME / 2))
    }

    /// It runs in the home folder, so that a relative path never names a file that an agent could have written.
    pub async fn output(&self, name: &str, script: &str, variables: &[(&str, &str)]) -> Result<String, Fault> {
        let failure = |cause: &str| Fault::fatal(format!("{name} gave no credential: {cause}"));
        let home = home_folder(self.variables).ok_or_else(|| failure("the home folder is unknown"))?;
        let options = Options { timeout: Some(TIMEOUT), variables, separate_stderr: true, ..Options::default() };
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let keep = |channel, bytes: &[u8]| {
            let kept = if channel == Channel::Stdout { &mut stdout } else { &mut stderr };
            kept.extend(bytes.iter().take(MAX_OUTPUT_BYTES - kept.len()));
        };
        let ending = process::run(script, home, &self.environment, &options, &CancellationToken::new(), keep).await;
        let (output, message) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
        match ending.map_err(|error| failure(&error.to_string()))? {
            Ending::Exited { code: 0, .. } if output.trim().is_empty() => Err(failure("it printed nothing")),
            Ending::Exited { code: 0, .. } => Ok(output.trim().into()),
            Ending::Exited { code, .. } => {
                let message = message[..message.floor_char_boundary(MAX_STDERR_BYTES)].trim();
                Err(failure(format!("it exited with code {code}. {message}").trim_end()))
            }
            _ => Err(failure(&format!("it did not end within {} seconds", TIMEOUT.as_secs()))),
        }
    }
}
