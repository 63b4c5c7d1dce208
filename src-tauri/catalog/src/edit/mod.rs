//! Changes single fields of a definition's text, and leaves every other byte alone.
//!
//! Each change has several possible spellings, the file's own style first. The first that reads back as wanted, with
//! all other fields unchanged, is taken, so an edit can be refused but never misread.

mod comments;
mod merge;

pub use merge::{merge, unsettled_conflict};

use crate::{
    Origin, Reading, Refusal,
    frontmatter::{Document, Field, fold_key},
    problems::Problems,
    reader::mend_keys,
};
use banyan_protocol::agents::AgentFields;
use comments::{comments_in, on_own_lines};
use serde_json::{Map, Value};
use std::path::Path;

/// The form's fields with their keys in a new file, spelled so that Claude Code reads them too.
const KEYS: [(&str, &str); 14] = [
    ("name", "name"),
    ("description", "description"),
    ("tools", "tools"),
    ("disallowed_tools", "disallowedTools"),
    ("model", "model"),
    ("max_turns", "maxTurns"),
    ("permission_mode", "permissionMode"),
    ("skills", "skills"),
    ("background", "background"),
    ("isolation", "isolation"),
    ("effort", "effort"),
    ("color", "color"),
    ("memory", "memory"),
    ("omit_claude_md", "omitClaudeMd"),
];
const NEW_FILE: &str = "---\nname: \"\"\ndescription: \"\"\n---\n\n";

/// `None` when the text is too broken to have fields. Text without frontmatter is all prompt.
pub fn fields(text: &str) -> Option<AgentFields> {
    let reading = Reading::of(text, &Origin::default());
    let Some(definition) = reading.definition else {
        return reading
            .problems
            .is_empty()
            .then(|| AgentFields { prompt: text.trim().into(), ..AgentFields::default() });
    };
    Some(AgentFields {
        name: definition.written_name.unwrap_or_default(),
        description: definition.description,
        tools: definition.written_tools,
        disallowed_tools: definition.written_disallowed_tools,
        model: definition.written_model.unwrap_or_default(),
        max_turns: definition.max_turns,
        permission_mode: definition.permission_mode,
        skills: definition.skills,
        background: definition.background,
        isolation: definition.isolation,
        effort: definition.effort,
        color: definition.color.unwrap_or_default(),
        memory: definition.memory,
        omit_claude_md: definition.omit_claude_md,
        prompt: definition.prompt,
    })
}

/// The fields by name, with white space around text ignored as the reader ignores it.
fn values(fields: &AgentFields) -> Map<String, Value> {
    let Ok(Value::Object(mut values)) = serde_json::to_value(fields) else { return Map::new() };
    for value in values.values_mut() {
        if let Value::String(text) = value {
            *text = crate::disk::with_line_feeds(text.trim().to_owned());
        }
    }
    values
}

/// With each key as the reader takes it.
fn document_of(text: &str) -> Result<Option<Document<'_>>, Refusal> {
    let mut document = Document::parse(text)?;
    document.iter_mut().for_each(|document| mend_keys(document, &mut Problems::of(Path::new(""))));
    Ok(document)
}

/// The text with those fields changed that differ from `wanted`.
pub fn revise(text: &str, wanted: &AgentFields) -> Result<String, Refusal> {
    let read = |text: &str| fields(text).as_ref().map(values);
    let refusal =
        |what: &str| Refusal::new(1, format!("The form cannot make this change to {what}."), "Edit the source.");
    let wanted = values(wanted);
    let mut present = read(text).ok_or_else(|| refusal("a broken file"))?;
    let mut text = text.to_owned();
    if present != wanted && Document::parse(&text)?.is_none() {
        let bare = with_body(&text, wanted["prompt"].as_str().unwrap_or_default());
        if read(&bare).as_ref() == Some(&wanted) {
            return Ok(bare);
        }
        // Frontmatter needs a field. The name is left out, since the file's own name stands in for it.
        text.insert_str(0, "---\ndescription: \"\"\n---\n\n");
    }
    for (name, key) in KEYS.into_iter().chain([("prompt", "prompt")]) {
        if present[name] == wanted[name] {
            continue;
        }
        let document = document_of(&text)?.ok_or_else(|| refusal(key))?;
        let candidates = match (name, &wanted[name]) {
            ("prompt", Value::String(prompt)) => vec![with_prompt(&text, &document, prompt)],
            (_, value) => with_field(&text, &document, key, value),
        };
        present[name] = wanted[name].clone();
        // `tools: {write: false}` also holds denials, which are put back as the next field.
        let may_differ = |other: &str| name == "tools" && other == "disallowed_tools";
        let agrees = |read: &Map<_, _>| present.iter().all(|(other, value)| read[other] == *value || may_differ(other));
        let mut readings = candidates.into_iter().filter_map(|candidate| Some((read(&candidate)?, candidate)));
        (present, text) = readings.find(|(read, _)| agrees(read)).ok_or_else(|| refusal(&format!("`{key}`")))?;
    }
    Ok(text)
}

/// A new definition's text.
pub fn compose(fields: &AgentFields) -> Result<String, Refusal> {
    revise(NEW_FILE, fields)
}

fn with_prompt(text: &str, document: &Document, prompt: &str) -> String {
    let (head, body) = text.split_at(text.len() - document.body.len());
    if body.trim().is_empty() {
        return format!("{}\n\n{prompt}\n", head.trim_end_matches('\n'));
    }
    [head, &with_body(body, prompt)].concat()
}

/// Keeps the white space around the prompt.
fn with_body(body: &str, prompt: &str) -> String {
    let (before, rest) = body.split_at(body.len() - body.trim_start().len());
    [before, prompt, &rest[rest.trim_end().len()..]].concat()
}

/// Whole documents, one for each way of writing the value and of keeping its comments.
fn with_field(text: &str, document: &Document, key: &str, value: &Value) -> Vec<String> {
    let folded = fold_key(key);
    let mut existing: Vec<_> = document.all(&folded).filter(|field| !field.buried && !field.span.is_empty()).collect();
    let last = existing.pop();
    let first_line = document.fields.first().map_or("", |field| &text[field.span.clone()]);
    let margin = &first_line[..first_line.len() - first_line.trim_start().len()];
    let written_key = last.map_or(key, |field| field.written_key);
    let comments = last.map(|field| comments_in(&text[field.span.clone()])).unwrap_or_default();

    let is_absent = match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty() && !matches!(key, "name" | "description"),
        Value::Array(items) => items.is_empty() && key != "tools",
        _ => false,
    };
    // Each is the field's new lines, and the comments that have no place in them.
    let mut layouts = Vec::from_iter(is_absent.then(|| (String::new(), on_own_lines(&comments, margin))));
    let trailing = comments.first().filter(|comment| comment.ends_first_line);
    for spelling in spellings(value, last, margin, key) {
        let (first, rest) = spelling.split_at(spelling.find('\n').unwrap_or(spelling.len()));
        for ending in trailing.map(|comment| comment.text).into_iter().chain([""]) {
            let homeless = comments.iter().filter(|comment| match comment.ends_first_line {
                true => ending.is_empty(),
                false => !rest.lines().any(|line| line.ends_with(comment.text)),
            });
            layouts.push((format!("{margin}{written_key}:{first}{ending}{rest}\n"), on_own_lines(homeless, margin)));
        }
    }
    let at = if key == "name" { document.block.start } else { document.block.end };
    let replace = |lines: &str, at_top: &str| {
        let mut revised = text.to_owned();
        revised.replace_range(last.map_or(at..at, |field| field.span.clone()), lines);
        for span in existing.iter().rev().map(|earlier| earlier.span.clone()) {
            revised.replace_range(span.clone(), &on_own_lines(&comments_in(&text[span]), margin));
        }
        revised.insert_str(document.block.start, at_top);
        revised
    };
    // Above the field, a comment could become part of a description that runs on.
    let documents = layouts.iter().flat_map(|(lines, homeless)| {
        let apart = (!homeless.is_empty()).then(|| replace(lines, homeless));
        [replace(&format!("{homeless}{lines}"), "")].into_iter().chain(apart)
    });
    documents.collect()
}

/// What may follow the colon.
fn spellings(value: &Value, field: Option<&Field>, margin: &str, key: &str) -> Vec<String> {
    let written = field.map_or("", |field| field.raw.trim_start());
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => {
            let indent = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("\n{margin}  {line}") };
            let block =
                (!text.contains(needs_escape)).then(|| format!(" |-{}", text.lines().map(indent).collect::<String>()));
            let line =
                format!(" {}", if written.starts_with('"') && written != "\"\"" { quoted(text) } else { scalar(text) });
            let prefers_block = text.contains('\n') || (written.starts_with(['|', '>']) && !text.is_empty());
            let ordered = if prefers_block { [block, Some(line)] } else { [Some(line), block] };
            ordered.into_iter().flatten().collect()
        }
        Value::Array(items) => {
            let items: Vec<_> = items.iter().filter_map(Value::as_str).collect();
            let is_quoted = written.starts_with("[\"");
            let in_flow = |item: &&str| {
                if is_quoted || item.contains([',', '[', ']', '{', '}', ':']) { quoted(item) } else { scalar(item) }
            };
            let flow = format!(" [{}]", items.iter().map(in_flow).collect::<Vec<_>>().join(", "));
            let is_flow = items.is_empty() || written.starts_with('[') || (written.is_empty() && key == "skills");
            let commas = (!is_flow).then(|| format!(" {}", scalar(&items.join(", "))));
            let block = field.filter(|_| !items.is_empty()).and_then(|field| block_list(field.raw, &items));
            block.into_iter().chain(commas).chain([flow]).collect()
        }
        other => vec![format!(" {other}")],
    }
}

/// A `- item` list with its comments, and with the lines of the items that stay as they were.
fn block_list(raw: &str, items: &[&str]) -> Option<String> {
    let dash = raw.lines().skip(1).find(|line| line.trim_start().starts_with("- "))?;
    let indent = &dash[..dash.len() - dash.trim_start().len()];
    let mut missing = items.to_vec();
    let mut list = String::new();
    for line in raw.lines().skip(1) {
        if let Some([item]) = serde_yaml::from_str::<Vec<String>>(line).ok().as_deref() {
            let Some(index) = missing.iter().position(|wanted| wanted == item) else { continue };
            missing.remove(index);
        }
        list += &format!("\n{line}");
    }
    list.extend(missing.into_iter().map(|item| format!("\n{indent}- {}", scalar(item))));
    Some(list)
}

fn needs_escape(letter: char) -> bool {
    (letter.is_control() && letter != '\n')
        || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let escape = |letter: char| if needs_escape(letter) { format!("\\u{:04x}", letter as u32) } else { letter.into() };
    Value::from(text).to_string().chars().map(escape).collect()
}

/// Bare where every YAML reader takes that for the same text, and in quotes otherwise.
fn scalar(text: &str) -> String {
    let is_bare = text.starts_with(char::is_alphabetic)
        && !text.contains(|letter| letter == '\n' || needs_escape(letter))
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.ends_with(':')
        && !["true", "false", "yes", "no", "on", "off", "null"].contains(&text.to_lowercase().as_str());
    if is_bare { text.to_owned() } else { quoted(text) }
}
