//! Reads a call's arguments as the model plainly meant them, by its tool's schema.

use serde_json::{Map, Value};

/// What models that learned on other tools call a parameter, spelled as by [`bare`].
const SYNONYMS: [(&str, &[&str]); 7] = [
    ("file_path", &["path", "file", "filename"]),
    ("notebook_path", &["path", "filepath"]),
    ("old_string", &["oldstr", "oldtext"]),
    ("new_string", &["newstr", "newtext"]),
    ("content", &["contents", "filetext"]),
    ("command", &["cmd"]),
    ("input", &["patch", "patchtext"]),
];

/// Changes only what does not fit the schema and has one meaning that does. The rest is left for the tool to refuse.
pub fn coerce(value: &mut Value, schema: &Value) {
    let meant = match (schema["type"].as_str(), &*value) {
        (Some("string"), Value::String(text)) => {
            let names = schema["enum"].as_array().filter(|names| !names.contains(value));
            only(names.into_iter().flatten().filter(|name| name.as_str().is_some_and(|name| bare(name) == bare(text))))
                .cloned()
        }
        (Some("string"), Value::Number(number)) if !number.is_f64() => Some(number.to_string().into()),
        (Some("boolean"), Value::String(text)) => text.trim().to_lowercase().parse::<bool>().ok().map(Value::from),
        (Some("number"), Value::String(text)) => serde_json::from_str(text).ok().filter(Value::is_number),
        (Some("integer"), Value::String(text)) => serde_json::from_str(text).ok().as_ref().and_then(whole),
        (Some("integer"), Value::Number(_)) => whole(value),
        (Some("object"), Value::String(text)) => {
            let inner = serde_json::from_str::<String>(text);
            serde_json::from_str(inner.as_ref().unwrap_or(text)).ok().filter(Value::is_object)
        }
        (Some("array"), Value::String(text)) if text.trim_start().starts_with(['[', '{']) => {
            serde_json::from_str::<Value>(text).ok().map(|it| if it.is_array() { it } else { vec![it].into() })
        }
        (Some("array"), Value::String(_) | Value::Object(_)) => Some(vec![value.clone()].into()),
        _ => None,
    };
    if let Some(meant) = meant {
        *value = meant;
    }
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| coerce(item, &schema["items"])),
        (Value::Object(fields), Some(properties)) => coerce_fields(fields, properties, &schema["required"]),
        _ => {}
    }
}

fn coerce_fields(fields: &mut Map<String, Value>, properties: &Map<String, Value>, required: &Value) {
    for (name, schema) in properties {
        let is_required = required.as_array().is_some_and(|names| names.iter().any(|it| it == name));
        if !fields.contains_key(name) {
            let synonyms = SYNONYMS.iter().find(|(of, _)| is_required && of == name).map_or(&[][..], |(_, them)| them);
            let means_it = |given: &&String| bare(given) == bare(name) || synonyms.contains(&bare(given).as_str());
            let given = only(fields.keys().filter(|given| !properties.contains_key(*given)).filter(means_it)).cloned();
            let value = given.and_then(|given| fields.shift_remove(&given));
            fields.extend(value.map(|value| (name.clone(), value)));
        }
        let Some(value) = fields.get_mut(name) else { continue };
        let takes_text = schema["type"].as_str().is_none_or(|kind| kind == "string") && schema["enum"].is_null();
        if !is_required && !takes_text && matches!(value.as_str(), Some("" | "null")) {
            fields.shift_remove(name);
        } else {
            coerce(value, schema);
        }
    }
}

fn whole(number: &Value) -> Option<Value> {
    const MAX_EXACT: f64 = (1u64 << 53) as f64;
    match number.as_f64()? {
        _ if !number.is_f64() => Some(number.clone()),
        float => (float.fract() == 0.0 && float.abs() <= MAX_EXACT).then(|| (float as i64).into()),
    }
}

/// A name without its case and separators. A flag such as Grep's `-C` stays as it is, since its case has meaning.
fn bare(name: &str) -> String {
    match name.starts_with('-') {
        true => name.to_owned(),
        false => name.chars().filter(|letter| !matches!(letter, '_' | '-' | ' ')).collect::<String>().to_lowercase(),
    }
}

pub(crate) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
