//! What a definition says of MCP servers.

use serde_json::Value;

/// A definition's `mcpServers`: names of shared servers, and servers of its own with their entries.
pub fn listed(field: Option<&Value>) -> Vec<(&str, Option<&Value>)> {
    match field {
        Some(Value::String(names)) => names.split(',').map(|name| (name.trim(), None)).collect(),
        Some(Value::Array(items)) => items.iter().flat_map(|item| listed(Some(item))).collect(),
        Some(Value::Object(entries)) => {
            entries.iter().map(|(name, entry)| (name.as_str(), Some(entry).filter(|it| !it.is_null()))).collect()
        }
        _ => Vec::new(),
    }
}
