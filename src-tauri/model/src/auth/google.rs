//! Access tokens from Google's application default credentials, read from their file and from nowhere else.

use super::{
    Lease, home_folder,
    oauth::{Tokens, base64url},
};
use crate::{Variables, fault::Fault, text_of, variable};
use banyan_workspace::{http::Proxies, json};
use jiff::Timestamp;
use reqwest::Url;
use ring::{
    rand::SystemRandom,
    signature::{RSA_PKCS1_SHA256, RsaKeyPair},
};
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const ADVICE: &str =
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a service account's key.";

pub(super) async fn token(variables: &Variables, proxies: &Proxies) -> Result<Lease, Fault> {
    let path = file(variables).ok_or_else(|| Fault::fatal(format!("The home folder is unknown. {ADVICE}")))?;
    let unusable = |cause: &str| Fault::fatal(format!("Cannot use {}: {cause}. {ADVICE}", path.display()));
    let account: Value = json::read_existing(&path).map_err(|error| unusable(&error.to_string()))?;
    let url = Url::parse(account["token_uri"].as_str().unwrap_or(TOKEN_URL))
        .map_err(|_| unusable("`token_uri` is no URL"))?;
    let tokens = match text_of(&account["type"]) {
        "authorized_user" => {
            let given = ["client_id", "client_secret", "refresh_token"].map(|name| (name, text_of(&account[name])));
            Tokens::request(url, &[&[("grant_type", "refresh_token")], &given[..]].concat(), proxies, ADVICE).await
        }
        "service_account" => {
            let signed = assertion(&account, &url).ok_or_else(|| unusable("`private_key` is no RSA key"))?;
            let form = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &signed)];
            Tokens::request(url, &form, proxies, ADVICE).await
        }
        // Federated credentials can name a metadata server as their source.
        other => Err(unusable(&format!("credentials of the type `{other}` are not supported"))),
    };
    Ok(tokens?.lease())
}

fn file(variables: &Variables) -> Option<PathBuf> {
    if let Some(path) = variable(variables, "GOOGLE_APPLICATION_CREDENTIALS") {
        return Some(path.into());
    }
    let folder = match variable(variables, "CLOUDSDK_CONFIG") {
        Some(folder) => folder.into(),
        None if cfg!(windows) => Path::new(variable(variables, "APPDATA")?).join("gcloud"),
        None => home_folder(variables)?.join(".config/gcloud"),
    };
    Some(folder.join("application_default_credentials.json"))
}

/// A JSON Web Token in which the service account asks for access.
fn assertion(account: &Value, audience: &Url) -> Option<String> {
    let key = PrivatePkcs8KeyDer::from_pem_slice(text_of(&account["private_key"]).as_bytes()).ok()?;
    let key = RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok()?;
    let now = Timestamp::now().as_second();
    let header = json!({ "alg": "RS256", "typ": "JWT", "kid": account["private_key_id"] });
    let claims = json!({ "iss": account["client_email"], "scope": SCOPE, "aud": audience.as_str(), "iat": now, "exp": now + 3600 });
    let message = [header, claims].map(|part| base64url(part.to_string())).join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature).ok()?;
    Some(format!("{message}.{}", base64url(signature)))
}
