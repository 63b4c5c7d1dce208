//! Tool schemas in the subset of JSON Schema that every provider accepts.

use crate::list_of;
use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Keywords whose value maps names to schemas.
const NAMED: &[&str] = &["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
/// Keywords whose value is a schema or a list of them.
const NESTED: &str = "items prefixItems contains additionalProperties propertyNames allOf anyOf oneOf not if then else";
const PLAIN: &str = "type description title enum const default examples required format pattern $ref minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minProperties \
    maxProperties dependentRequired deprecated";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Standard,
    /// Kimi's and Gemini's, in which every value needs a type, and no list of properties may be empty.
    Typed,
}

/// The root becomes a plain object that takes the properties of its alternatives, and vendor keywords are dropped.
pub(crate) fn portable(schema: &Value, dialect: Dialect) -> Value {
    let mut root = match standard(schema, dialect) {
        Value::Object(root) => root,
        _ => Map::new(),
    };
    let mut properties = root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for branches in COMBINATORS.iter().filter_map(|keyword| root.shift_remove(*keyword)) {
        let branches = branches.as_array().into_iter().flatten();
        for (name, property) in branches.filter_map(|branch| branch["properties"].as_object()).flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    root.insert("type".into(), json!("object"));
    if dialect == Dialect::Standard || !properties.is_empty() {
        root.insert("properties".into(), properties.into());
    }
    root.into()
}

fn standard(schema: &Value, dialect: Dialect) -> Value {
    let keyword = |(keyword, value): (&String, &Value)| {
        let is_in = |list: &str| list.split(' ').any(|listed| listed == keyword);
        let value = match value {
            // Early drafts gave these as flags.
            Value::Bool(_) if is_in("required exclusiveMinimum exclusiveMaximum") => return None,
            Value::Object(named) if named.is_empty() && keyword == "properties" && dialect == Dialect::Typed => {
                return None;
            }
            Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                named.iter().map(|(name, schema)| (name.clone(), typed(standard(schema, dialect), dialect))).collect()
            }
            _ if is_in(NESTED) => standard(value, dialect),
            _ if is_in(PLAIN) => value.clone(),
            _ => return None,
        };
        Some((keyword.clone(), value))
    };
    match schema {
        Value::Object(keywords) => with_items(keywords.iter().filter_map(keyword).collect(), dialect).into(),
        Value::Array(schemas) => schemas.iter().map(|schema| standard(schema, dialect)).collect(),
        other => other.clone(),
    }
}

/// Gives an array one schema for all its items. No way of writing a tuple is accepted everywhere.
fn with_items(mut schema: Map<String, Value>, dialect: Dialect) -> Map<String, Value> {
    let is_array = schema.get("type").is_some_and(|kind| kind == "array" || list_of(kind).contains(&json!("array")));
    let mut kinds: Vec<Value> = Vec::new();
    for listed in ["prefixItems", "items"].iter().filter_map(|keyword| schema.shift_remove(*keyword)) {
        for kind in listed.as_array().map_or(std::slice::from_ref(&listed), Vec::as_slice) {
            if kind.is_object() && !kinds.contains(kind) {
                kinds.push(kind.clone());
            }
        }
    }
    let items = match &kinds[..] {
        [] if !is_array => return schema,
        [] => json!({}),
        [only] => only.clone(),
        _ => json!({ "anyOf": kinds }),
    };
    schema.insert("items".into(), typed(items, dialect));
    schema
}

fn typed(schema: Value, dialect: Dialect) -> Value {
    let says_type = ["type", "$ref"].iter().chain(&COMBINATORS).any(|keyword| schema.get(keyword).is_some());
    if dialect == Dialect::Standard || says_type {
        return schema;
    }
    let mut schema = if schema.is_object() { schema } else { json!({}) };
    match schema.get("const").unwrap_or(&schema["enum"][0]) {
        Value::String(_) => schema["type"] = "string".into(),
        Value::Number(_) => schema["type"] = "number".into(),
        Value::Bool(_) => schema["type"] = "boolean".into(),
        _ if schema.get("properties").is_some() => schema["type"] = "object".into(),
        _ if schema.get("items").is_some() => schema["type"] = "array".into(),
        _ => {
            let plain = ["string", "number", "boolean", "object"].map(|kind| json!({ "type": kind }));
            let list = json!({ "type": "array", "items": { "anyOf": plain } });
            schema["anyOf"] = plain.into_iter().chain([list]).collect();
        }
    }
    schema
}
