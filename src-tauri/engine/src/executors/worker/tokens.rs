//! The tokens of direct connections. They are kept in Banyan's folder, which sandboxes hide.

use banyan_protocol::{CommandId, Failure};
use banyan_workspace::{files::write_private, secrets, system::create_private};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::digest::{SHA256, digest};
use std::{
    fs,
    path::{Path, PathBuf},
};

fn fingerprint(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, text.trim().as_bytes()))
}

/// How long this takes says nothing about the token.
pub(crate) fn matches(given: &str, expected: &str) -> bool {
    fingerprint(given) == fingerprint(expected)
}

/// Named after the address, so that a token goes only to the worker that it was entered for.
fn file_for(home: &Path, address: &str) -> PathBuf {
    home.join("tokens").join(fingerprint(address))
}

pub(crate) fn read(home: &Path, address: &str) -> Option<String> {
    fs::read_to_string(file_for(home, address)).ok().inspect(|token| secrets::remember(token))
}

pub(crate) fn save(home: &Path, address: &str, token: &str) -> Result<(), Failure> {
    let file = file_for(home, address);
    create_private(&home.join("tokens"))?;
    if !token.trim().is_empty() {
        write_private(&file, token.trim().as_bytes())?;
    } else if file.exists() {
        fs::remove_file(file)?;
    }
    Ok(())
}

/// The file with the token that this machine's listening worker asks for. It is made on first use.
pub(crate) fn own(home: &Path) -> Result<(PathBuf, String), Failure> {
    let file = home.join("tokens/own");
    let mut token = fs::read_to_string(&file).unwrap_or_default();
    if token.trim().is_empty() {
        token = format!("{}\n", CommandId::random());
        create_private(&home.join("tokens"))?;
        write_private(&file, token.as_bytes())?;
    }
    secrets::remember(&token);
    Ok((file, token))
}
