//! Tool schemas in the subset of JSON Schema that every provider accepts.

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Keywords whose value maps names to schemas.
const NAMED: &[&str] = &["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
/// Keywords whose value is a schema or a list of them.
const NESTED: &str = "items prefixItems contains additionalProperties propertyNames allOf anyOf oneOf not if then else";
const PLAIN: &str = "type description title enum const default examples required format pattern $ref minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minProperties \
    maxProperties dependentRequired deprecated";

/// The root becomes a plain object that takes the properties of its alternatives, and vendor keywords are dropped.
pub(crate) fn portable(schema: &Value) -> Value {
    let mut root = match standard(schema) {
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
    root.insert("properties".into(), properties.into());
    root.into()
}

fn standard(schema: &Value) -> Value {
    let keyword = |(keyword, value): (&String, &Value)| {
        let is_in = |list: &str| list.split(' ').any(|listed| listed == keyword);
        let value = match value {
            Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                named.iter().map(|(name, schema)| (name.clone(), standard(schema))).collect()
            }
            _ if is_in(NESTED) => standard(value),
            _ if is_in(PLAIN) => value.clone(),
            _ => return None,
        };
        Some((keyword.clone(), value))
    };
    match schema {
        Value::Object(keywords) => keywords.iter().filter_map(keyword).collect(),
        Value::Array(schemas) => schemas.iter().map(standard).collect(),
        other => other.clone(),
    }
}
