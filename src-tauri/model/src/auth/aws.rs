//! AWS credentials from variables or a profile, and Signature Version 4.

use super::{Credential, DEFAULT_LIFETIME, Lease, home_folder, program::Programs};
use crate::{
    Variables,
    fault::Fault,
    http::{encode_segment, set_secret},
    variable,
};
use jiff::Timestamp;
use reqwest::Request;
use ring::{digest, hmac};
use serde::Deserialize;
use std::{
    collections::HashMap,
    path::PathBuf,
    time::{Duration, UNIX_EPOCH},
};

const VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const ADVICE: &str =
    "Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile in AWS_PROFILE.";
/// The AWS CLI would otherwise end its search at the instance's or the container's metadata server.
const EXPORT: &str = "unset AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI; \
                      AWS_EC2_METADATA_DISABLED=true aws configure export-credentials --format process";

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

/// The variables win. A profile that holds no plain keys, such as one for single sign-on, is left to the AWS CLI.
pub(super) async fn keys(profile: &str, variables: &Variables, programs: &Programs<'_>) -> Result<Lease, Fault> {
    let name = if profile.is_empty() { "default" } else { profile };
    let keys = match Keys::named(|name| variable(variables, name)) {
        Some(keys) => keys,
        None => match in_profile(name, variables).await {
            Some(keys) => keys,
            None => {
                let source = format!("The AWS profile `{name}` holds no keys, and the AWS CLI");
                let chosen = [("AWS_PROFILE", profile)];
                let output = programs.output(&source, EXPORT, if profile.is_empty() { &[] } else { &chosen }).await;
                let keys = output.and_then(|output| {
                    serde_json::from_str(&output).map_err(|_| Fault::fatal(format!("{source} printed none.")))
                });
                keys.map_err(|mut fault| {
                    fault.message = crate::fault::advised(fault.message, ADVICE);
                    fault
                })?
            }
        },
    };
    Ok(match keys.expiration.as_ref().and_then(|time| time.parse::<Timestamp>().ok()) {
        Some(expiry) => Lease::until(
            Credential::Aws(keys),
            UNIX_EPOCH + Duration::from_secs(expiry.as_second().max(0).unsigned_abs()),
        ),
        None => Lease::lasting(Credential::Aws(keys), DEFAULT_LIFETIME),
    })
}

async fn in_profile(name: &str, variables: &Variables) -> Option<Keys> {
    let mut settings = HashMap::new();
    for (path, file) in [("AWS_CONFIG_FILE", ".aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")] {
        let path = variable(variables, path).map(PathBuf::from).or(home_folder(variables).map(|home| home.join(file)));
        let bytes = tokio::fs::read(path?).await.unwrap_or_default();
        settings.extend(section(&String::from_utf8_lossy(&bytes), name));
    }
    // With a role, the keys only serve to assume it.
    Keys::named(|name| settings.get(name).map(String::as_str)).filter(|_| !settings.contains_key("ROLE_ARN"))
}

/// The settings of one profile in an INI file, with their names in capitals, as the variables have them.
fn section(text: &str, profile: &str) -> Vec<(String, String)> {
    let (mut is_inside, mut settings) = (false, Vec::new());
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some((heading, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_inside = heading.trim().trim_start_matches("profile ").trim() == profile;
        } else if let Some((name, value)) = line.split_once('=').filter(|_| is_inside) {
            settings.push((name.trim().to_uppercase(), value.trim().into()));
        }
    }
    settings
}

impl Keys {
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        [self.secret_access_key.as_str()].into_iter().chain(self.session_token.as_deref())
    }

    pub fn named<'a>(value_of: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        let [id, secret, session_token] = VARIABLES.map(|name| value_of(name).map(String::from));
        Some(Self { access_key_id: id?, secret_access_key: secret?, session_token, expiration: None })
    }

    pub fn sign(&self, request: &mut Request, region: &str, service: &str, now: Timestamp) -> Result<(), Fault> {
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let scope = [&time[..8], region, service, "aws4_request"];
        let url = request.url().clone();
        let host = url.host_str().unwrap_or_default();
        let host = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        let mut headers: Vec<(&'static str, &str)> = vec![("host", &host), ("x-amz-date", &time)];
        headers.extend(self.session_token.as_deref().map(|token| ("x-amz-security-token", token)));

        // The path is encoded a second time.
        let path: Vec<_> = url.path().split('/').map(encode_segment).collect();
        let mut query: Vec<_> =
            url.query_pairs().map(|(name, value)| [&name, &value].map(|it| encode_segment(it))).collect();
        query.sort();
        let query: Vec<_> = query.iter().map(|pair| pair.join("=")).collect();
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let body = sha256(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
        let canonical =
            [request.method().as_str(), &path.join("/"), &query.join("&"), &lines, &names, &body].join("\n");

        let statement = format!("AWS4-HMAC-SHA256\n{time}\n{}\n{}", scope.join("/"), sha256(canonical.as_bytes()));
        let mac = |key: Vec<u8>, text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
        };
        let key = scope.into_iter().fold(format!("AWS4{}", self.secret_access_key).into_bytes(), mac);
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={names}, Signature={}",
            self.access_key_id,
            scope.join("/"),
            hex(&mac(key, &statement))
        );
        // The client adds `host` itself.
        let mut added = headers.into_iter().skip(1).chain([("authorization", authorization.as_str())]);
        added.try_for_each(|(name, value)| set_secret(request, name, value))
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
