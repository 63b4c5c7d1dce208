//! From an input type to what a model is told, and from what it sends back to that type.

use banyan_protocol::ToolSpec;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// The keywords that every provider accepts, in the order in which they are sent.
const PORTABLE: [&str; 6] = ["type", "description", "enum", "items", "properties", "required"];

/// The description is the doc comment of `T`.
pub fn spec_of<T: JsonSchema>(name: &str) -> ToolSpec {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = portable(settings.into_generator().into_root_schema_for::<T>().as_value());
    let description = schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| json!({}));
    let description = description.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
    ToolSpec { name: name.into(), description, schema: schema.into() }
}

fn portable(schema: &Value) -> Map<String, Value> {
    let mut result = Map::new();
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let choices: Vec<_> = choices.filter(|choice| choice["type"] != "null").map(portable).collect();
    match choices.as_slice() {
        [] => {}
        [only] => result = only.clone(),
        // Documented variants of an enum come as one choice each.
        several if several.iter().all(|choice| choice.contains_key("enum")) => {
            let names: Vec<_> = several.iter().filter_map(|choice| choice["enum"].as_array()).flatten().collect();
            result.extend([("type".into(), json!("string")), ("enum".into(), json!(names))]);
        }
        several => result.extend([("anyOf".into(), json!(several))]),
    }
    for key in PORTABLE {
        let value = match (key, &schema[key]) {
            ("enum", Value::Null) if schema["const"].is_string() => json!([schema["const"]]),
            (_, Value::Null) => continue,
            ("type", Value::Array(kinds)) => json!(kinds.iter().find(|kind| *kind != "null")),
            ("enum", Value::Array(names)) => names.iter().filter(|name| !name.is_null()).cloned().collect(),
            ("description", Value::String(text)) => unwrap_lines(text).into(),
            ("items", items) => portable(items).into(),
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), portable(field))).collect()
            }
            (_, value) => value.clone(),
        };
        result.insert(key.into(), value);
    }
    result
}

/// Joins the lines of each paragraph and list item of a doc comment.
fn unwrap_lines(comment: &str) -> String {
    let mut text = String::new();
    let mut after_blank = false;
    for line in comment.lines().map(str::trim) {
        if !line.is_empty() && !text.is_empty() {
            text.push(if after_blank || line.starts_with("- ") { '\n' } else { ' ' });
        }
        text.push_str(line);
        after_blank = line.is_empty();
    }
    text
}

/// The error names the parameter at fault.
pub fn parse<T: DeserializeOwned>(input: &Value) -> Result<T, String> {
    if !input.is_object() {
        return Err("Invalid input: expected a JSON object of named parameters.".into());
    }
    serde_path_to_error::deserialize(input).map_err(|error| {
        let cause = crate::output::clip(&error.inner().to_string(), 300).into_owned();
        match error.path().iter().next() {
            Some(_) => format!("Invalid input for `{}`: {cause}.", error.path()),
            None => format!("Invalid input: {cause}."),
        }
    })
}
