//! What stands in for mounts where the system has none.

use super::Mount;
use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
};

#[derive(Debug)]
pub enum Mounts {}

impl Mounts {
    pub fn new() -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "this system has no private mounts"))
    }

    pub fn address(&self) -> String {
        match *self {}
    }

    pub fn join(_: &str) -> io::Result<Self> {
        Self::new()
    }

    pub fn within(_: Option<&Self>) -> io::Result<Self> {
        Self::new()
    }

    pub fn add(&self, _: &[Mount]) -> io::Result<()> {
        match *self {}
    }

    pub fn reach(&self, _: &Path) -> PathBuf {
        match *self {}
    }

    pub fn enter(&self, _: &mut Command, _: &Path) -> io::Result<()> {
        match *self {}
    }
}

pub fn has_overlays(_: &Path) -> bool {
    false
}

pub fn make_whiteout(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
