//! Several attempts at one task. `docs/checks.md` describes the behaviour.

pub(crate) mod estimate;
mod group;
mod models;
pub(crate) mod ranking;
pub(crate) mod tie;

pub(crate) use group::Group;
pub(crate) use models::models;
