//! What the tour's agents say and call. The calls really run.

use banyan_model::ScriptedReply;
use banyan_protocol::{Content, Message};
use serde_json::{Value, json};

pub(crate) const TASK: &str = "The timer prints 2:5 for green tea. Fix that, and list the teas in the README.";

const FIND: &str = "Find where the steeping time is formatted.";
const FIX: &str = "Pad the seconds in steep.sh to two digits, then run test.sh.";
const FIXED: &str = "I changed steep.sh to pad the seconds to two digits. All three tests pass.";
const LIST: &str = "Add a table of the teas and their steeping times to README.md.";
const LISTED: &str = "I added a table of the three teas and their times to README.md.";

const OFF_SCRIPT: &str = "My replies are scripted, so I cannot act on that. For tasks of your own, end the tour, open a \
                          folder and connect a model.";
const FAILED: &str = "That call failed or was refused, and a script cannot think of another way.";

type Scene = fn() -> Vec<ScriptedReply>;

/// An agent follows the scene whose cue it read last, one step for each of its turns since.
pub(super) fn reply(history: &[Message]) -> ScriptedReply {
    let cued = history.iter().enumerate().rev().find_map(|(at, message)| match message {
        Message::User { content } => Some((at, scene(&Content::joined(content))?)),
        _ => None,
    });
    let step = cued.and_then(|(at, steps)| {
        let turns = history[at..].iter().filter(|message| matches!(message, Message::Assistant { .. }));
        steps.into_iter().nth(turns.count())
    });
    let latest = history.iter().rev().take_while(|message| !matches!(message, Message::Assistant { .. }));
    let mut results = latest.flat_map(|message| match message {
        Message::Tool { results } => results.as_slice(),
        _ => &[],
    });
    match step {
        // A closing report would claim a success that did not happen.
        Some(step) if step.calls.is_empty() && results.any(|result| result.is_error) => say(FAILED),
        Some(step) => step,
        None => say(OFF_SCRIPT),
    }
}

fn scene(text: &str) -> Option<Vec<ScriptedReply>> {
    let scenes: [(&str, Scene); 6] = [
        (FIXED, || vec![say("The fix is ready. Your files stay as they are until you accept it in the inbox.")]),
        (LISTED, || vec![say("The README change is ready, and waits in the inbox.")]),
        (TASK, lead),
        (FIND, explorer),
        (FIX, fixer),
        (LIST, documenter),
    ];
    scenes.into_iter().find(|(cue, _)| text.contains(cue)).map(|(_, steps)| steps())
}

fn lead() -> Vec<ScriptedReply> {
    let coder = |description: &str, prompt: &str| {
        let input = json!({ "subagent_type": "coder", "description": description, "prompt": prompt, "run_in_background": true });
        ("Agent", input)
    };
    vec![
        act(
            "My replies are scripted for this tour, but every tool call is real. First an explorer looks for the \
             cause, so that its reading stays out of my context.",
            "Agent",
            json!({ "subagent_type": "explorer", "description": "Find the formatting", "prompt": FIND }),
        ),
        act("I want to see the fault for myself.", "Bash", json!({ "command": "sh steep.sh green" })),
        ScriptedReply {
            text: "The two changes do not depend on each other, so two coders make them at once, each in its own copy \
                   of the project.",
            calls: vec![coder("Pad the seconds", FIX), coder("List the teas", LIST)],
        },
        say("Both coders work in the background. Their changes will wait for your review."),
    ]
}

fn explorer() -> Vec<ScriptedReply> {
    vec![
        act("I will search for whatever prints the time.", "Grep", json!({ "pattern": "printf" })),
        act("There is one place, so I will read it.", "Read", json!({ "file_path": "steep.sh" })),
        say("The last line of `steep.sh` prints the seconds with `%d`, which drops a leading zero."),
    ]
}

fn fixer() -> Vec<ScriptedReply> {
    vec![
        act("I will read the script before I change it.", "Read", json!({ "file_path": "steep.sh" })),
        act(
            "The seconds need a width of two, filled with zeros. That also mends black tea, whose four minutes come \
             out as 4:0. The minutes can stay as they are.",
            "Edit",
            json!({ "file_path": "steep.sh", "old_string": "%d:%d", "new_string": "%d:%02d" }),
        ),
        act(
            "Now I will run the tests here in my copy, where they cannot touch your files.",
            "Bash",
            json!({ "command": "sh test.sh" }),
        ),
        say(FIXED),
    ]
}

fn documenter() -> Vec<ScriptedReply> {
    let table =
        "for the tests.\n\n| Tea | Steeps for |\n|---|---|\n| green | 2:05 |\n| black | 4:00 |\n| oolong | 3:30 |";
    vec![
        act("The teas and their times are in the script.", "Read", json!({ "file_path": "steep.sh" })),
        act("There are three. Now for what the README says so far.", "Read", json!({ "file_path": "README.md" })),
        act(
            "A table fits below the instructions.",
            "Edit",
            json!({ "file_path": "README.md", "old_string": "for the tests.", "new_string": table }),
        ),
        say(LISTED),
    ]
}

fn say(text: &'static str) -> ScriptedReply {
    ScriptedReply { text, calls: Vec::new() }
}

fn act(text: &'static str, tool: &'static str, input: Value) -> ScriptedReply {
    ScriptedReply { text, calls: vec![(tool, input)] }
}
