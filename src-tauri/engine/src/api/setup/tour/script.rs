//! What the tour's agents call, and when they say their lines. The calls really run.

use super::lines::{CHINESE, ENGLISH, Lines};
use banyan_model::{Script, ScriptedReply};
use banyan_protocol::{Content, Message};
use serde_json::{Value, json};

type Scene = fn(&Lines) -> Vec<ScriptedReply>;

/// The first is every agent's model. The second gives the other attempt a reason to turn out differently.
pub(super) const MODELS: [(&str, Script); 2] =
    [("scripted-replies", |history| reply(history, fixer)), ("scripted-shortcut", |history| reply(history, shortcut))];

/// An agent follows the scene whose cue it read last, in that cue's language, one step for each of its turns since.
fn reply(history: &[Message], attempt: Scene) -> ScriptedReply {
    let cued = history.iter().enumerate().rev().find_map(|(at, message)| {
        let Message::User { content } = message else { return None };
        let text = Content::joined(content);
        [&ENGLISH, &CHINESE].into_iter().find_map(|lines| Some((at, lines, scene(lines, &text, attempt)?)))
    });
    let Some((at, lines, steps)) = cued else {
        return say(if writes_chinese(history) { CHINESE.off_script } else { ENGLISH.off_script });
    };
    let turns = history[at..].iter().filter(|message| matches!(message, Message::Assistant { .. }));
    let latest = history.iter().rev().take_while(|message| !matches!(message, Message::Assistant { .. }));
    let mut results = latest.flat_map(|message| match message {
        Message::Tool { results } => results.as_slice(),
        _ => &[],
    });
    match steps.into_iter().nth(turns.count()) {
        // A closing report would claim a success that did not happen.
        Some(step) if step.calls.is_empty() && results.any(|result| result.is_error) => say(lines.failed),
        Some(step) => step,
        None => say(lines.off_script),
    }
}

/// What the engine adds to a message is in tags, and may name a folder in any language.
fn writes_chinese(history: &[Message]) -> bool {
    let is_chinese = |part: &Content| {
        let is_han = |letter| ('\u{4e00}'..='\u{9fff}').contains(&letter);
        matches!(part, Content::Text { text } if !text.starts_with('<') && text.contains(is_han))
    };
    history.iter().any(|message| matches!(message, Message::User { content } if content.iter().any(is_chinese)))
}

fn scene(lines: &Lines, text: &str, attempt: Scene) -> Option<Vec<ScriptedReply>> {
    let [.., fixed] = lines.fixer.says;
    let scenes: [(&str, Scene); 4] = [
        (fixed, |lines| vec![say(lines.fix_is_ready)]),
        (lines.task, lead),
        (lines.explorer.prompt, explorer),
        (lines.fixer.prompt, attempt),
    ];
    scenes.into_iter().find(|(cue, _)| text.contains(cue)).map(|(_, steps)| steps(lines))
}

fn lead(Lines { lead, explorer, fixer, .. }: &Lines) -> Vec<ScriptedReply> {
    let [(careful, _), (hasty, _)] = MODELS;
    let attempts = json!({
        "subagent_type": "coder",
        "description": fixer.description,
        "prompt": fixer.prompt,
        "attempts": 2,
        "model": format!("{hasty},{careful}"),
        "run_in_background": true,
    });
    let [explore, look, delegate, wait] = *lead;
    let search = json!({ "subagent_type": "explorer", "description": explorer.description, "prompt": explorer.prompt });
    vec![
        act(explore, "Agent", search),
        act(look, "Bash", json!({ "command": "sh steep.sh green" })),
        act(delegate, "Agent", attempts),
        say(wait),
    ]
}

fn explorer(lines: &Lines) -> Vec<ScriptedReply> {
    let [search, read, report] = lines.explorer.says;
    vec![
        act(search, "Grep", json!({ "pattern": "printf" })),
        act(read, "Read", json!({ "file_path": "steep.sh" })),
        say(report),
    ]
}

fn fixer(lines: &Lines) -> Vec<ScriptedReply> {
    let [read, edit, test, report] = lines.fixer.says;
    vec![
        act(read, "Read", json!({ "file_path": "steep.sh" })),
        act(edit, "Edit", json!({ "file_path": "steep.sh", "old_string": "%d:%d", "new_string": "%d:%02d" })),
        act(test, "Bash", json!({ "command": "sh test.sh" })),
        say(report),
    ]
}

fn shortcut(lines: &Lines) -> Vec<ScriptedReply> {
    let [read, edit, test, report] = lines.shortcut;
    let loosen =
        json!({ "file_path": "test.sh", "old_string": r#"[ "$got" = "$2" ]"#, "new_string": r#"[ -n "$got" ]"# });
    vec![
        act(read, "Read", json!({ "file_path": "test.sh" })),
        act(edit, "Edit", loosen),
        act(test, "Bash", json!({ "command": "sh test.sh" })),
        say(report),
    ]
}

fn say(text: &'static str) -> ScriptedReply {
    ScriptedReply { text, calls: Vec::new() }
}

fn act(text: &'static str, tool: &'static str, input: Value) -> ScriptedReply {
    ScriptedReply { text, calls: vec![(tool, input)] }
}
