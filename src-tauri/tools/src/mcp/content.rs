//! From a result as the protocol spells it to what a model is given.

use crate::{cut, files::picture};
use banyan_protocol::{Outcome, ToolOutput};
use serde_json::Value;
use std::path::Path;

const MAX_IMAGES: usize = 8;

pub(super) fn output(result: &Value, log: &Path) -> ToolOutput {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in result["content"].as_array().into_iter().flatten() {
        let part = block.get("resource").unwrap_or(block);
        let kind = part["mimeType"].as_str().unwrap_or("unknown type");
        match (part["text"].as_str(), part["data"].as_str().or(part["blob"].as_str())) {
            (Some(text), _) => texts.push(text.to_owned()),
            (None, Some(_)) if !kind.starts_with("image/") => texts.push(format!("[Left out: data of {kind}.]")),
            (None, Some(_)) if images.len() == MAX_IMAGES => texts.push("[Left out: one more image.]".into()),
            (None, Some(data)) => match picture::from_base64(data) {
                Ok(image) => images.push(image),
                Err(cause) => texts.push(format!("[Left out: an image that cannot be read: {cause}]")),
            },
            (None, None) => texts.push(part.to_string()),
        }
    }
    texts.retain(|text| !text.trim().is_empty());
    // Servers usually repeat it as content, which is the form that they mean for a model.
    if texts.is_empty() && images.is_empty() {
        texts.extend(result.get("structuredContent").map(Value::to_string));
    }
    if texts.is_empty() {
        texts.push(if images.is_empty() { "[The tool returned nothing.]" } else { "[Image]" }.into());
    }
    let outcome = if result["isError"] == true { Outcome::Failed } else { Outcome::Done };
    let mut output = ToolOutput::new(outcome, cut(texts.join("\n"), log));
    output.content.extend(images);
    output
}
