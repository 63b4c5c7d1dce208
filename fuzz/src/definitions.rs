//! The input is an agent's file. However it is misread, the agent must not get more rights than it states.

use crate::Dice;
use banyan_catalog::{Definition, Origin, Reading, SourceFile, edit};
use banyan_protocol::Mode;
use serde_yaml::Value;

pub fn check(input: &[u8]) {
    let Ok(file) = SourceFile::new(input.to_vec()) else { return };
    let (text, mut dice) = (file.text(), Dice::of(input));
    if let Some(large) = dice.inflate(&text, &[2_000, 55_000, 1_000_000, 1_100_000]) {
        read(&large);
    }
    let Some(definition) = read(&text) else { return };
    keeps_the_limits_that_yaml_sees(&text, &definition);
    match dice.below(4) {
        0 => an_edit_is_saved_as_made(&file, &definition),
        _ => keeps_a_limit_on_any_line(&text, &mut dice),
    }
}

fn read(text: &str) -> Option<Definition> {
    let reading = Reading::of(text, &Origin::default());
    assert!(reading.problems.len() <= 100, "the problems are not capped");
    reading.definition
}

fn warns(text: &str, words: &str) -> bool {
    Reading::of(text, &Origin::default()).problems.iter().any(|problem| problem.message.contains(words))
}

/// The lines between plain fences.
fn frontmatter(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("---\n")?;
    let lines = rest.split_inclusive('\n').take_while(|line| !line.starts_with("---"));
    let (block, after) = rest.split_at(lines.map(str::len).sum());
    after.starts_with("---\n").then_some(block)
}

fn denies_bash(definition: &Definition) -> bool {
    definition.disallowed_tools.iter().any(|tool| tool == "Bash")
}

/// Whether a YAML value is a list of plain names, and holds this one.
fn lists(value: &Value, name: &str) -> Option<bool> {
    let items: Vec<_> = match value {
        Value::String(text) => text.split(',').map(str::trim).collect(),
        Value::Sequence(items) => items.iter().map(Value::as_str).collect::<Option<_>>()?,
        _ => return None,
    };
    let is_plain = |item: &&str| item.chars().all(|letter| letter.is_ascii_alphabetic());
    items.iter().all(is_plain).then(|| items.contains(&name))
}

fn keeps_the_limits_that_yaml_sees(text: &str, definition: &Definition) {
    let Some(yaml) = frontmatter(text).and_then(|block| serde_yaml::from_str::<Value>(block).ok()) else { return };
    // A file that gives a limit in two spellings contradicts itself, and is told so.
    let is_repeated = warns(text, "more than once");
    if lists(&yaml["tools"], "Bash") == Some(false) && !is_repeated {
        let tools = definition.tools.as_ref().expect("`tools` was overlooked");
        assert!(!tools.iter().any(|tool| tool == "Bash"), "`tools` gained Bash");
    }
    if lists(&yaml["disallowedTools"], "Bash") == Some(true) {
        assert!(denies_bash(definition), "`disallowedTools` was overlooked");
    }
    if yaml["permissionMode"] == "plan" && !is_repeated {
        assert_eq!(definition.permission_mode, Some(Mode::Plan));
    }
}

/// Wherever a limit is put, and whatever surrounds it, it holds or the file is refused.
fn keeps_a_limit_on_any_line(text: &str, dice: &mut Dice) {
    let Some(block) = frontmatter(text) else { return };
    let ends: Vec<_> = text[.."---\n".len() + block.len()].match_indices('\n').map(|(at, _)| at + 1).collect();
    let (before, after) = text.split_at(*dice.pick(&ends));
    let with = |line: &str| read(&[before, line, "\n", after].concat());
    // A file may contradict itself, and then its own line may win.
    let letters: String = block.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    let unclosed = if block.contains([')', '}']) { "Bash" } else { "Read(a, Bash" };
    let denial = *dice.pick(&["Bash", "[Read(a #*), Bash]", "Read(a #*), Bash", unclosed]);
    if let Some(definition) = with(&format!("disallowedTools: {denial}")) {
        assert!(denies_bash(&definition), "{denial:?} after {before:?} was lost");
    }
    if let Some(definition) = with("tools: Read").filter(|_| !letters.contains("tools") && !block.contains('*')) {
        assert!(definition.tools.is_some(), "a list of tools after {before:?} was lost");
    }
    let has_mode = letters.contains("permissionmode") || warns(text, "read as `permissionMode`");
    if let Some(definition) = with("permissionMode: plan").filter(|_| !has_mode) {
        assert_eq!(definition.permission_mode, Some(Mode::Plan), "after {before:?}");
    }
}

fn an_edit_is_saved_as_made(file: &SourceFile, before: &Definition) {
    let text = file.text();
    let mut fields = edit::fields(&text).expect("a definition has fields");
    (fields.tools, fields.disallowed_tools) = (Some(vec!["Read".into()]), vec!["Bash".into()]);
    let Ok(revised) = edit::revise(&text, &fields) else { return };
    let saved = SourceFile::new(file.bytes_for(&revised)).expect("what was saved is text").text();
    let after = read(&saved).expect("what was saved is a definition");
    assert_eq!((&after.tools, denies_bash(&after)), (&fields.tools, true));
    assert_eq!((&after.prompt, after.permission_mode), (&before.prompt, before.permission_mode));
}
