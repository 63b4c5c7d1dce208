//! What hooks ask for.

use serde_json::Value;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    #[default]
    None,
    Allow,
    Ask,
    Block,
}

/// What the hooks of one event ask for, together.
#[derive(Default)]
pub struct Effects {
    pub decision: Decision,
    pub reason: String,
    /// For the model.
    pub context: Vec<String>,
    pub updated_input: Option<Value>,
    pub updated_output: Option<String>,
    /// The run must stop.
    pub halt: bool,
}

impl Effects {
    pub fn blocked(&self) -> Option<&str> {
        (self.decision == Decision::Block).then_some(if self.reason.is_empty() {
            "No reason was given."
        } else {
            &self.reason
        })
    }

    pub(super) fn merge(&mut self, other: Self) {
        if other.decision > self.decision {
            (self.decision, self.reason) = (other.decision, other.reason);
        } else if other.decision == self.decision && !other.reason.is_empty() {
            self.reason = format!("{}\n{}", self.reason, other.reason).trim_start().to_owned();
        }
        self.context.extend(other.context);
        self.updated_input = other.updated_input.or(self.updated_input.take());
        self.updated_output = other.updated_output.or(self.updated_output.take());
        self.halt |= other.halt;
    }
}
