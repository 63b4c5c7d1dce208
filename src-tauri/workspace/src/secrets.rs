//! Keeps keys from the log, and from the commands that were not given them.

use parking_lot::Mutex;
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
};

const HIDDEN: &str = "[hidden]";
/// A shorter value would match ordinary words.
const MIN_SECRET_BYTES: usize = 8;
const SECRET_WORDS: &[&str] =
    &["token", "secret", "pass", "credential", "apikey", "api_key", "api-key", "accesskey", "privatekey", "signing"];

static KNOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Keeps a key or token out of the log from now on. Each word counts alone, as the token in `Bearer TOKEN` must.
pub fn remember(secret: &str) {
    KNOWN.lock().extend(secret.split_whitespace().filter(|word| word.len() >= MIN_SECRET_BYTES).map(String::from));
}

/// Remembers the variables in `names`, and those that are named like a secret.
pub(crate) fn remember_variables(variables: &BTreeMap<String, String>, names: &[String]) {
    let secrets = variables.iter().filter(|(name, _)| names.contains(name) || names_secret(name));
    secrets.for_each(|(_, value)| remember(value));
}

/// The text without the remembered secrets, and without the user, password and query of any URL.
pub fn redact(text: &str) -> String {
    let mut known = Vec::from_iter(KNOWN.lock().iter().cloned());
    // One secret may be a part of another.
    known.sort_by_key(|secret| Reverse(secret.len()));
    let text = known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
    text.split(' ').map(|word| redact_url(word).unwrap_or_else(|| word.into())).collect::<Vec<_>>().join(" ")
}

fn redact_url(word: &str) -> Option<String> {
    let (scheme, rest) = word.split_once("://")?;
    let (rest, query) = rest.split_once('?').map_or((rest, String::new()), |(rest, _)| (rest, format!("?{HIDDEN}")));
    let rest = rest.rsplit_once('@').map_or_else(|| rest.into(), |(_, rest)| format!("{HIDDEN}@{rest}"));
    Some(format!("{scheme}://{rest}{query}"))
}

/// Whether a variable or a setting of this name usually holds a credential.
pub(crate) fn names_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_key = name.trim_end_matches(['"', '\'', ' ']).rsplit(['.', '_', '-', ':', ' ']).next() == Some("key");
    is_key || name.replace("author", "").contains("auth") || SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Whether a file or folder of this name usually holds credentials. Ask only about those that git ignores.
pub fn is_secret_name(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
        ".htpasswd",
        ".dev.vars",
        ".ssh",
        ".aws",
        ".secret",
        ".secrets",
        ".vault_pass",
        "credentials",
        "secrets",
        "id_rsa",
        "id_ecdsa",
        "id_ed25519",
        "auth.json",
        "local.settings.json",
        "settings.local.json",
        "kubeconfig",
    ];
    const ENDINGS: &[&str] =
        &[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfvars", ".tfstate", ".tfstate.backup"];
    const DATA: &[&str] = &[".json", ".yml", ".yaml", ".toml", ".ini", ".txt"];
    const WORDS: &[&str] = &["secret", "credential", "service-account", "service_account", "serviceaccount"];

    let name = name.to_string_lossy().to_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_secret = NAMES.contains(&name.as_str())
        || name.starts_with(".env.")
        || ends(ENDINGS)
        || ends(DATA) && WORDS.iter().any(|word| name.contains(word));
    is_secret && !ends(&[".example", ".sample", ".template", ".dist"])
}
