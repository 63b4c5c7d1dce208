//! Projects, trust, settings and connecting a model.

use crate::{Effort, Millis, Mode, Settings, commands};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct ModelSettings {
    /// What new sessions use.
    pub default_model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct RecentProject {
    pub path: String,
    pub name: String,
    pub opened_at: Millis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ProjectInfo {
    /// Absolute, with symlinks resolved. Other commands name the project by it.
    pub path: String,
    pub name: String,
    pub branch: Option<String>,
    pub trusted: bool,
    /// What trusting the folder would switch on.
    pub grants: Vec<Grant>,
    /// The mode, model and effort that a new session would have. No model means that none is connected.
    pub mode: Mode,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    /// Settings that could not be read or are not supported, each naming its file.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Grant {
    pub kind: GrantKind,
    pub text: String,
    pub file: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum GrantKind {
    AllowRule,
    Directory,
    Mode,
    Variable,
    Hook,
    Server,
}

/// A model that the composer can offer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ModelChoice {
    /// `provider/id`.
    pub model: String,
    /// The tiers that map to it.
    pub tiers: Vec<String>,
}

commands! {
    SetupCommand -> SetupReply, SetupReplies;

    /// Newest first.
    RecentProjects {} -> Vec<RecentProject>;
    /// Also puts it first among the recent ones.
    OpenProject { path: String } -> ProjectInfo;
    ForgetProject { path: String } -> ();
    /// `grants` is what the user was shown; trust is refused if the folder now asks for more.
    Trust { project: String, trusted: bool, grants: Vec<Grant> } -> ProjectInfo;
    Settings {} -> Settings;
    SaveSettings { settings: Settings } -> ();
    /// Answers from what is stored, without asking any provider.
    ModelChoices {} -> Vec<ModelChoice>;
}
