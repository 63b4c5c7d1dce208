//! The rules that hold for one run at one moment. They need no session, and no history.

use banyan_permissions::{Check, Policy, Sandboxing, Verdict};
use banyan_protocol::{Access, Mode, ToolCall};
use banyan_tools::Workdir;
use std::{path::PathBuf, sync::Arc};

pub struct Rules {
    pub policy: Arc<Policy>,
    /// The session's, then those of the definitions.
    pub modes: Vec<Mode>,
    /// The definition's tool lists, with what its skills take away.
    pub allowed: Option<Vec<String>>,
    pub disallowed: Vec<String>,
    /// Folders outside the project that it may read.
    pub readable: Vec<PathBuf>,
    pub workdir: Arc<Workdir>,
}

impl Rules {
    /// Blocks for a command, which it parses, and whose paths it resolves.
    pub fn verdict(&self, call: &ToolCall, access: &Access, sandboxing: Sandboxing) -> Verdict {
        self.policy.check(&Check {
            tool: &call.name,
            input: &call.input,
            access,
            root: &self.workdir.root,
            isolated: self.workdir.copy.is_some(),
            sandboxing,
            modes: &self.modes,
            allowed: self.allowed.as_deref(),
            disallowed: &self.disallowed,
            readable: &self.readable,
        })
    }

    /// For a hook's `if`. The call has passed the deny rules, so only this rule can be what denies it here.
    pub fn matches(self, rule: &str, call: &ToolCall, access: &Access) -> bool {
        let only_rule = Self { modes: vec![Mode::Default], allowed: None, disallowed: vec![rule.to_owned()], ..self };
        matches!(only_rule.verdict(call, access, Sandboxing::None), Verdict::Deny { .. })
    }
}
