//! Reads one field's value: by YAML's rules where they apply, and otherwise as its author evidently meant it.

use super::Field;
use serde_json::Value;

impl Field<'_> {
    /// `None` when the field is not valid YAML.
    pub(crate) fn yaml(&self) -> Option<Value> {
        if self.resolved.is_some() {
            return self.resolved.clone();
        }
        let raw = self.raw.trim_matches([' ', '\t']);
        // Most values are a few plain words, for which starting a parser would be most of the work.
        let is_plain = raw.starts_with(char::is_alphabetic) && !raw.contains([':', '#', '\n']);
        if is_plain && !raw.eq_ignore_ascii_case("null") {
            return Some(raw.into());
        }
        let mapping: serde_yaml::Mapping = serde_yaml::from_str(&format!("key: {raw}\n")).ok()?;
        if mapping.len() != 1 {
            return None;
        }
        serde_json::to_value(mapping.into_values().next()?).ok()
    }

    /// The first line alone, for values that cannot span more.
    pub(crate) fn word(&self) -> String {
        match self.yaml() {
            Some(Value::String(text)) => text.trim().to_owned(),
            // `color: #12AB34` is a comment to YAML.
            Some(Value::Null) if !starts_with_hash_word(self.raw) => String::new(),
            Some(Value::Number(_) | Value::Bool(_)) if !self.raw.trim().contains('\n') => {
                before_hash(self.raw).trim().to_owned()
            }
            _ => unquoted(without_comment(self.raw.trim().lines().next().unwrap_or_default())).to_owned(),
        }
    }

    pub(crate) fn text(&self) -> String {
        let raw = self.raw.trim();
        // In "Fixes issue #12", the number is not meant as a comment.
        let is_cut = !raw.starts_with(['"', '\'', '|', '>']) && raw.split(' ').any(starts_with_hash_word);
        match self.yaml() {
            Some(Value::String(text)) if !is_cut => text.trim().to_owned(),
            Some(Value::Null) if !is_cut => String::new(),
            _ => {
                let header = raw.lines().next().filter(|line| matches!(line.trim_end(), "|" | "|-" | ">" | ">-"));
                let lines = raw[header.map_or(0, str::len)..].lines().map(str::trim);
                unquoted(lines.collect::<Vec<_>>().join("\n").trim()).to_owned()
            }
        }
    }

    pub(crate) fn list(&self) -> Vec<String> {
        // To YAML, a comment may start in the middle of a pattern.
        let is_cut = |value: &Value| self.raw.contains('#') && is_open(&value.to_string());
        match self.yaml().filter(|value| !is_cut(value)) {
            Some(Value::Null) => Vec::new(),
            Some(Value::String(text)) if !self.raw.trim().contains('\n') || self.raw.trim().starts_with(['"', '>']) => {
                split_list(&text)
            }
            // YAML cuts `[Agent(a, b)]` at the comma, so the items are joined again before they are split.
            Some(Value::Array(items)) if items.iter().all(Value::is_string) => {
                let items: Vec<_> = items.iter().filter_map(Value::as_str).collect();
                split_list(&(items.join(", ") + ","))
            }
            _ => {
                let lines = self.raw.lines().map(|line| before_hash(line).trim().trim_start_matches("- "));
                let lines: Vec<_> = lines.filter(|line| !matches!(*line, "" | "|" | "|-")).collect();
                let joined = lines.join(",");
                let inner = joined.strip_prefix('[').map_or(&*joined, |rest| rest.strip_suffix(']').unwrap_or(rest));
                split_list(inner).iter().map(|item| item.trim_matches(['"', '\'']).to_owned()).collect()
            }
        }
    }

    pub(crate) fn flag(&self) -> Option<bool> {
        match self.word().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// It opens a bracket or a quote that it never closes, as a half-written file does.
    pub(crate) fn is_unfinished(&self) -> bool {
        let raw = self.raw.trim();
        let pairs = [('[', ']'), ('{', '}'), ('"', '"')];
        pairs.iter().any(|(open, close)| raw.strip_prefix(*open).is_some_and(|rest| !rest.contains(*close)))
    }
}

fn starts_with_hash_word(text: &str) -> bool {
    text.trim_start().strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
}

fn without_comment(line: &str) -> &str {
    if line.starts_with("# ") { "" } else { line.split(" # ").next().unwrap_or(line).trim_end() }
}

/// In a list, `#Write, Bash` is a comment too. The sign in `Bash(gh issue close #*)` is not.
fn before_hash(line: &str) -> &str {
    let (mut depth, mut follows_blank) = (0_u32, true);
    let comment = line.find(|letter| {
        match letter {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        std::mem::replace(&mut follows_blank, matches!(letter, ' ' | '\t')) && letter == '#' && depth == 0
    });
    &line[..comment.unwrap_or(line.len())]
}

/// Whether a pattern in it is left open, and so takes in the entries that follow.
pub(crate) fn is_open(text: &str) -> bool {
    text.matches(['(', '{']).count() > text.matches([')', '}']).count()
}

fn unquoted(text: &str) -> &str {
    let pairs = [('"', '"'), ('\'', '\''), ('“', '”')];
    pairs.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close)).unwrap_or(text)
}

/// Splits at commas outside parentheses and braces, or at white space when there is no such comma.
pub(crate) fn split_list(text: &str) -> Vec<String> {
    let split = |is_separator: fn(char) -> bool| {
        let mut depth = 0_u32;
        let items = text.split(move |letter| {
            match letter {
                '(' | '{' => depth += 1,
                ')' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && is_separator(letter)
        });
        items.collect::<Vec<_>>()
    };
    let mut items = split(|letter| matches!(letter, ',' | '，' | '、' | ';'));
    if items.len() == 1 {
        items = split(char::is_whitespace);
    }
    items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
