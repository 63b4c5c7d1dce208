//! What a run works from, which a summary would blur: its skills, its plan, and the files that it last touched.

use super::skills::skill_text;
use banyan_protocol::{Content, Outcome, ToolCall, ToolDetail, ToolOutput};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const MAX_FILES_KEPT: usize = 5;

/// Folded from a run's events, as part of its ledger. The lists have the latest last.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkingSet {
    pub skills: Vec<String>,
    pub plan: Option<String>,
    /// Inputs for Read.
    pub files: Vec<Value>,
}

impl WorkingSet {
    pub fn note_skills(&mut self, content: &[Content]) {
        for part in content {
            if let Content::Text { text } = part
                && let Some(skill) = skill_text(text)
            {
                self.skills.retain(|earlier| earlier.lines().next() != skill.lines().next());
                self.skills.push(skill.to_owned());
            }
        }
    }

    pub fn note_result(&mut self, call: &ToolCall, output: &ToolOutput) {
        match &output.detail {
            None if call.name == "Skill" && output.outcome == Outcome::Done => self.note_skills(&output.content),
            Some(ToolDetail::Read { .. }) => self.touch(call.input.clone()),
            Some(detail) => detail.diffs().iter().for_each(|diff| self.touch(json!({ "file_path": diff.path }))),
            None => {}
        }
    }

    fn touch(&mut self, input: Value) {
        self.files.retain(|earlier| *earlier != input);
        self.files.push(input);
        // More than are kept, since one file can be here under two spellings.
        self.files.drain(..self.files.len().saturating_sub(2 * MAX_FILES_KEPT));
    }
}
