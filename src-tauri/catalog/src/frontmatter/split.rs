//! Decides which lines of a frontmatter block start a field, and which only look as if they did.

use super::{AGENT_KEYS, Field, LIMITING_KEYS, fold_key};
use std::ops::Range;

/// Speakers in the sample dialogues that descriptions hold.
const SPEAKERS: [&str; 4] = ["user", "assistant", "human", "commentary"];
const MAX_KEY_BYTES: usize = 64;

struct KeyLine<'a> {
    key: String,
    written: &'a str,
    /// Where the value starts in the line.
    value_at: usize,
}

fn key_line(line: &str) -> Option<KeyLine<'_>> {
    let (at, colon) = line.char_indices().take(2 * MAX_KEY_BYTES).find(|(_, sign)| matches!(sign, ':' | '：' | '='))?;
    let written = line[..at].trim().trim_matches(['"', '\'']);
    let value_at = at + colon.len_utf8();
    let key = fold_key(written);
    let is_word = !written.is_empty()
        && !written.starts_with('-')
        && written.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.' | '<' | '$'));
    let is_yaml = colon == ':' && line[value_at..].chars().next().is_none_or(char::is_whitespace);
    let is_known = !written.starts_with('-') && AGENT_KEYS.contains(&key.as_str());
    (is_known || (is_word && is_yaml)).then_some(KeyLine { key, written, value_at })
}

/// `tools Read, Grep`. It is too like prose to start a field, and too like a limit to ignore.
fn limit_without_colon(line: &str) -> Option<KeyLine<'_>> {
    let (written, value) = line.split_once(' ').filter(|(written, _)| written.len() <= MAX_KEY_BYTES)?;
    let key = fold_key(written);
    let is_limit = written.starts_with(char::is_lowercase) && LIMITING_KEYS.contains(&key.as_str());
    let is_value =
        key == "permissionmode" || value.starts_with(|letter: char| letter.is_ascii_uppercase() || letter == '[');
    (is_limit && is_value).then_some(KeyLine { key, written, value_at: written.len() })
}

/// The length of a quoted value that is closed properly, on whichever line.
fn quoted_length(value: &str) -> Option<usize> {
    let mut letters = value.char_indices().skip_while(|(_, letter)| *letter == ' ').peekable();
    let (_, quote) = letters.next().filter(|(_, letter)| matches!(letter, '"' | '\''))?;
    while let Some((at, letter)) = letters.next() {
        let doubled = letter == '\'' && letters.peek().is_some_and(|(_, next)| *next == '\'');
        if (quote == '"' && letter == '\\') || (quote == '\'' && doubled) {
            letters.next();
        } else if letter == quote {
            let rest = value[at + 1..].trim_start_matches([' ', '\t']);
            return rest.starts_with(['\n', '#']).then_some(at);
        }
    }
    None
}

/// Whether an unindented line goes on with a list. `not for: Write, Bash` must not add Bash to an agent's tools.
fn extends_list(so_far: &str, line: &str) -> bool {
    let (so_far, line) = (so_far.trim(), line.trim());
    let is_entry = line.starts_with("? ") || line.split('(').next().is_some_and(|head| head.contains([':', '：']));
    let is_awaited = so_far.is_empty() || so_far.ends_with([',', '，', '[']);
    let is_prose = line.split(['(', ',']).next().is_some_and(|first| first.contains(char::is_whitespace));
    line.starts_with("- ") || (!is_entry && (is_awaited || !is_prose))
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

pub(super) fn fields(text: &str, block: Range<usize>, first_line: u32) -> Vec<Field<'_>> {
    let source = &text[block.clone()];
    let is_filler = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let margin = source.lines().find(|line| !is_filler(line)).map_or(0, indent_of);
    let last_example_end = source.rfind("</example>").map_or(0, |at| block.start + at);
    let has_lowercase = AGENT_KEYS.map(|key| source.lines().any(|line| line.starts_with(key)));

    let mut fields: Vec<Field> = Vec::new();
    let mut suspects: Vec<(Option<usize>, Field)> = Vec::new();
    let (mut start, mut value_start, mut quoted_until, mut in_example) = (block.start, 0, 0, false);
    let mut is_plain = true;
    for (line, number) in source.split_inclusive('\n').zip(first_line..) {
        let span = start..start + line.len();
        start = span.end;
        let at_margin = indent_of(line) <= margin;
        let in_description = fields.last().is_some_and(|field| field.key == "description");
        let may_be_text = !at_margin || in_example;
        let mut continues = if may_be_text { !line.trim().is_empty() } else { !is_filler(line) };
        let proper = key_line(line);
        let lacks_colon = proper.is_none();
        if let Some(KeyLine { key, written, value_at }) = proper.or_else(|| limit_without_colon(line)) {
            let known = AGENT_KEYS.iter().position(|known| *known == key);
            let reads_as_prose = SPEAKERS.contains(&written)
                || (!written
                    .starts_with(|letter: char| letter.is_ascii_lowercase() || matches!(letter, '_' | '<' | '$'))
                    && known.is_none_or(|index| has_lowercase[index]));
            let is_text = span.start < quoted_until
                || (in_description && ((in_example && span.start < last_example_end) || (reads_as_prose && is_plain)));
            let raw = line[value_at..].trim_end_matches('\n');
            let buried = is_text || lacks_colon || !at_margin;
            let field =
                Field { key, written_key: written, line: number, raw, span: span.clone(), buried, resolved: None };
            if !buried {
                value_start = span.start + value_at;
                quoted_until = quoted_length(&text[value_start..block.end]).map_or(0, |length| value_start + length);
                is_plain = !raw.trim_start().starts_with(['"', '\'', '|', '>']);
                (continues, in_example) = (false, false);
                fields.push(field);
            } else if LIMITING_KEYS.contains(&field.key.as_str()) && (at_margin || !reads_as_prose) {
                suspects.push((fields.len().checked_sub(1), field));
            }
        }
        let grants = |field: &&Field| matches!(field.key.as_str(), "tools" | "tool" | "allowedtools");
        let list = fields.last().filter(grants).filter(|_| continues && at_margin && span.start >= quoted_until);
        if list.is_some_and(|list| !extends_list(list.raw, line)) {
            // The line, with those that continue it, becomes a field without a key.
            value_start = span.start;
            let (key, span) = (String::new(), span.clone());
            fields.push(Field { key, written_key: "", line: number, raw: "", span, buried: false, resolved: None });
        }
        if let Some(field) = fields.last_mut() {
            if continues {
                field.span.end = span.end;
                field.raw = text[value_start..span.end].trim_end_matches('\n');
            }
            if field.key == "description" && line.contains("example>") {
                in_example = line.rfind("<example>") > line.rfind("</example>");
            }
        }
    }

    // An indented line of a field that is valid YAML is certainly that field's own.
    let mut validity = vec![None; fields.len()];
    suspects.retain(|(owner, suspect)| {
        let owner = owner.filter(|_| indent_of(&text[suspect.span.clone()]) > margin);
        !owner.is_some_and(|owner| *validity[owner].get_or_insert_with(|| fields[owner].yaml().is_some()))
    });
    fields.extend(suspects.into_iter().map(|(_, suspect)| suspect));
    fields
}
