//! Notices a run that repeats itself.

use banyan_protocol::{Content, Outcome, ToolCall, ToolDetail, ToolOutput};
use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

// Each turn that brings nothing new adds one of these weights to the run's score. Any other turn clears it.
const REPEAT: u32 = 10;
const NEAR_REPEAT: u32 = 4;
const POLL: u32 = 1;
const WARN_AT: u32 = 3 * REPEAT;
const STOP_AT: u32 = 8 * REPEAT;

/// As Linux, Windows and macOS name them.
const TEMPORARY_FOLDERS: [&str; 3] = ["tmp", "Temp", "T"];
const TIME_UNITS: [&str; 8] = ["ns", "µs", "us", "ms", "s", "sec", "secs", "seconds"];

/// Folded from a run's events, as part of its ledger.
#[derive(Default)]
pub struct Progress {
    /// Calls with their results, and failures alone, since files last changed.
    results: HashSet<u64>,
    /// Calls that changed files. Making one again means that it was taken back in between.
    changes: HashSet<u64>,
    /// The call that ends next has changed files.
    pub changed_files: bool,
    /// The lightest weight among the calls of the open turn.
    turn: Option<u32>,
    score: u32,
    idle_turns: u32,
    last_tool: String,
    pub warned: bool,
}

/// A run has gone on for too long without anything new.
pub struct Standstill {
    pub turns: u32,
    pub last_tool: String,
    pub was_warned: bool,
}

impl Progress {
    pub fn standstill(&self) -> Option<Standstill> {
        let limit = if self.warned { STOP_AT } else { WARN_AT };
        (self.score >= limit).then(|| Standstill {
            turns: self.idle_turns,
            last_tool: self.last_tool.clone(),
            was_warned: self.warned,
        })
    }

    pub fn note_result(&mut self, call: &ToolCall, output: &ToolOutput) {
        let weight = self.weigh(call, output);
        self.turn = Some(self.turn.map_or(weight, |lightest| lightest.min(weight)));
        self.last_tool.clone_from(&call.name);
    }

    pub fn end_turn(&mut self) {
        match self.turn.take() {
            Some(weight @ 1..) => (self.score, self.idle_turns) = (self.score + weight, self.idle_turns + 1),
            _ => (self.score, self.idle_turns, self.warned) = (0, 0, false),
        }
    }

    fn weigh(&mut self, call: &ToolCall, output: &ToolOutput) -> u32 {
        // A model words the description anew each time.
        let input = call.input.as_object().into_iter().flatten().filter(|(name, _)| *name != "description");
        let asked = hash((&call.name, input.collect::<Vec<_>>()));
        let by_child =
            matches!(&output.detail, Some(ToolDetail::Report { report, .. }) if !report.files_changed.is_empty());
        if (std::mem::take(&mut self.changed_files) || by_child) && self.changes.insert(asked) {
            self.results.clear();
            return 0;
        }
        let failed = output.outcome != Outcome::Done;
        let result = match &output.detail {
            // The text around a report names the task, which is another each time.
            Some(ToolDetail::Report { report, .. }) if !failed => hash(&report.result),
            _ if failed => fingerprint(&output.content, normalize),
            _ => fingerprint(&output.content, str::to_owned),
        };
        let is_repeat = !self.results.insert(hash((asked, result)));
        let is_near_repeat = match &output.detail {
            _ if failed => !self.results.insert(hash((&call.name, result))),
            // This weighs less than a repeat, since the times may be what the run is after.
            Some(ToolDetail::Command { .. }) if !is_waiting(call, output) => {
                !self.results.insert(hash((asked, "untimed", fingerprint(&output.content, without_times))))
            }
            _ => false,
        };
        match (is_repeat, is_near_repeat) {
            (false, false) => 0,
            _ if is_waiting(call, output) => POLL,
            (true, _) => REPEAT,
            (false, true) => NEAR_REPEAT,
        }
    }
}

fn fingerprint(content: &[Content], essence: fn(&str) -> String) -> u64 {
    let of_part = |part: &Content| match part {
        Content::Text { text } => hash(essence(text)),
        Content::Image { data, .. } => hash(data),
    };
    hash(content.iter().map(of_part).collect::<Vec<_>>())
}

/// A failure stays the same one when only its times, counts, ids and temporary names differ.
fn normalize(text: &str) -> String {
    let without_temporary_names = |word: &str| {
        let parts: Vec<_> = word.split(['/', '\\']).collect();
        let is_random = |index: usize| {
            index > 0
                && (parts[index].trim_start_matches('.').starts_with("tmp")
                    || TEMPORARY_FOLDERS.contains(&parts[index - 1]))
        };
        (0..parts.len()).filter(|index| !is_random(*index)).map(|index| parts[index]).collect::<String>()
    };
    let words = text.split_whitespace().map(without_temporary_names);
    words.filter(|word| !word.contains(|it: char| it.is_ascii_digit())).collect()
}

/// Leaves out durations, such as `0.3s`, `12 ms` and `0m1.5s`, and times of day.
fn without_times(text: &str) -> String {
    let words: Vec<_> =
        text.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric())).collect();
    let is_time = |index: usize| {
        let word = words[index];
        let (number, unit) = word.split_at(word.trim_end_matches(char::is_alphabetic).len());
        let unit = if unit.is_empty() { words.get(index + 1).copied().unwrap_or_default() } else { unit };
        let is_labelled = index > 0 && words[index - 1].ends_with("_ms");
        number.starts_with(|it: char| it.is_ascii_digit())
            && number.chars().all(|it| it.is_ascii_digit() || ".,:m".contains(it))
            && (TIME_UNITS.contains(&unit) || number.matches(':').count() == 2 || is_labelled)
    };
    text.split_whitespace()
        .enumerate()
        .filter(|(index, _)| !is_time(*index))
        .flat_map(|(_, word)| [word, " "])
        .collect()
}

fn is_waiting(call: &ToolCall, output: &ToolOutput) -> bool {
    let command = call.input["command"].as_str().unwrap_or_default();
    let task_still_runs = call.name == "TaskOutput" && matches!(output.detail, Some(ToolDetail::Task { .. }));
    task_still_runs || command.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == "sleep")
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
