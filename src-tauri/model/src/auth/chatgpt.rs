//! A ChatGPT account that has signed in: its tokens in the keychain, their renewal, and signing out.

use super::{
    Credential, Credentials, Lease,
    oauth::{self, Tokens},
};
use crate::{endpoint::Endpoint, fault::Fault, presets::CHATGPT};
use banyan_workspace::{http::Proxies, json};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use std::{fs::File, path::Path, sync::Arc, time::SystemTime};

const ISSUER: &str = "https://auth.openai.com";
const FILE: &str = "chatgpt.json";
const SIGN_IN_AGAIN: &str = "Sign in again in Settings, or with `banyan models login`.";

/// How OpenAI knows this installation. None of it is secret, and it outlives a sign-out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Registration {
    pub(super) host_id: String,
    /// Issued for one account, at its first sign-in.
    pub(super) client_id: Option<String>,
    pub(super) email: String,
}

impl Registration {
    pub(super) fn read(home: &Path) -> Result<Self, Fault> {
        let file = home.join(FILE);
        json::read(&file)
            .map_err(|error| Fault::fatal(format!("Cannot read {}: {error}. Delete it and sign in.", file.display())))
    }

    pub(super) fn write(&self, home: &Path) -> Result<(), Fault> {
        let file = home.join(FILE);
        json::write(&file, self, "").map_err(|error| Fault::fatal(format!("Cannot write {}: {error}", file.display())))
    }
}

/// What the keychain holds beside the refresh token.
#[derive(Serialize, Deserialize)]
struct Access {
    token: String,
    renew_at: SystemTime,
}

pub(super) struct Account {
    pub credentials: Arc<Credentials>,
    pub proxies: Proxies,
    /// The API that the tokens are for.
    pub resource: String,
    pub issuer: Url,
}

impl Account {
    /// At another URL than OpenAI's, that server signs the user in too, so OpenAI's tokens never reach it.
    pub fn new(credentials: &Arc<Credentials>, endpoint: &Endpoint) -> Result<Self, Fault> {
        let issuer = Url::parse(ISSUER).ok().filter(|_| endpoint.is_official()).unwrap_or(endpoint.base()?);
        Ok(Self {
            credentials: credentials.clone(),
            proxies: endpoint.proxies.clone(),
            resource: endpoint.url.clone(),
            issuer,
        })
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = self.issuer.clone();
        url.set_path(path);
        url.set_query(None);
        url
    }

    pub async fn token(self, rejected: Option<Credential>) -> Result<Lease, Fault> {
        // A refresh token works once, so a renewal must store its successor even if the run is stopped meanwhile.
        let renewal = tokio::spawn(async move {
            let _lock = self.lock().await?;
            let stored = self.credentials.keychain.read_afresh(&self.entry("access")).await;
            let stored = stored.ok().and_then(|text| serde_json::from_str(&text).ok());
            let lease =
                stored.map(|Access { token, renew_at }| Lease { credential: Credential::Token(token), renew_at });
            match lease.filter(|lease| lease.is_usable(rejected.as_ref())) {
                Some(lease) => Ok(lease),
                None => self.renew().await,
            }
        });
        renewal.await.map_err(|error| Fault::fatal(error.to_string()))?
    }

    async fn renew(&self) -> Result<Lease, Fault> {
        let (client_id, refresh_token) = self.grant().await?;
        let form = [("grant_type", "refresh_token"), ("client_id", &client_id), ("refresh_token", &refresh_token)];
        let tokens = self.request_tokens(&form, SIGN_IN_AGAIN).await?;
        self.store(&tokens).await?;
        Ok(tokens.lease())
    }

    pub async fn request_tokens(&self, form: &[(&str, &str)], advice: &str) -> Result<Tokens, Fault> {
        let form = [form, &[("resource", &self.resource)]].concat();
        Tokens::request(self.url("/api/accounts/oauth/token"), &form, &self.proxies, advice).await
    }

    /// Call with the lock held.
    pub async fn store(&self, tokens: &Tokens) -> Result<(), Fault> {
        let keychain = &self.credentials.keychain;
        if let Some(refresh_token) = &tokens.refresh_token {
            keychain.write(&self.entry("refresh"), refresh_token).await?;
        }
        let access =
            serde_json::json!(Access { token: tokens.access_token.clone(), renew_at: tokens.lease().renew_at });
        // Windows refuses a long entry. Without it, the next process just renews.
        if keychain.write(&self.entry("access"), &access.to_string()).await.is_err() {
            keychain.delete(&self.entry("access")).await?;
        }
        Ok(())
    }

    /// Keeps other processes from the tokens until the result is dropped.
    pub async fn lock(&self) -> Result<File, Fault> {
        let path = self.credentials.home.join(FILE).with_extension("lock");
        let locking =
            tokio::task::spawn_blocking(move || File::create(path).and_then(|file| file.lock().map(|()| file)));
        let locked = locking.await.map_err(std::io::Error::other).flatten();
        locked.map_err(|error| Fault::fatal(format!("Cannot lock the sign-in: {error}")))
    }

    async fn grant(&self) -> Result<(String, String), Fault> {
        let client_id = Registration::read(&self.credentials.home)?.client_id;
        let client_id = client_id.ok_or_else(|| Fault::fatal(format!("The sign-in is lost. {SIGN_IN_AGAIN}")))?;
        Ok((client_id, self.credentials.keychain.read_afresh(&self.entry("refresh")).await?))
    }

    async fn revoke(&self) -> Result<(), Fault> {
        let (client_id, token) = self.grant().await?;
        let form = [("token", token.as_str()), ("token_type_hint", "refresh_token"), ("client_id", &client_id)];
        oauth::post(self.url("/api/accounts/oauth/revoke"), &form, &self.proxies).await.map(drop)
    }

    fn entry(&self, token: &str) -> String {
        self.credentials.keychain.account(&format!("{CHATGPT} {token} token"), &self.resource)
    }
}

impl Credentials {
    /// The tokens leave this machine whether or not OpenAI confirms their end.
    pub async fn sign_out(self: &Arc<Self>, endpoint: &Endpoint) -> Result<(), Fault> {
        let account = Account::new(self, endpoint)?;
        let _lock = account.lock().await?;
        let revoked = account.revoke().await;
        self.leases.lock().clear();
        self.keychain.delete(&account.entry("access")).await?;
        self.keychain.delete(&account.entry("refresh")).await?;
        revoked.map_err(|fault| {
            Fault::fatal(format!(
                "OpenAI did not confirm it ({}). Remove Banyan in ChatGPT's settings.",
                fault.message.english
            ))
        })
    }
}
