//! Reads an agent's answer as JSON that fits a schema.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::{Deserializer, Value};

const URL: &str = "urn:workflow:schema";
const MAX_STARTS_TRIED: usize = 200;

fn compile(schema: &Value) -> Result<(Schemas, SchemaIndex), String> {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    // The default loader would let `$ref` read files.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let index = compiler.add_resource(URL, schema.clone()).and_then(|()| compiler.compile(URL, &mut schemas));
    Ok((schemas, index.map_err(|error| format!("The schema is not valid: {error:#}"))?))
}

pub fn check(schema: &Value) -> Result<(), String> {
    compile(schema).map(drop)
}

/// The whole answer, or else the last object or array in it that fits. An error says what is wrong with the longest.
pub fn read(schema: &Value, answer: &str) -> Result<Value, String> {
    let (schemas, index) = compile(schema)?;
    let found = serde_json::from_str(answer).map_or_else(|_| embedded(answer), |whole| vec![whole]);
    if let Some(fitting) = found.iter().rfind(|value| schemas.validate(value, index).is_ok()) {
        return Ok(fitting.clone());
    }
    let longest = found.iter().max_by_key(|value| value.to_string().len());
    let error = longest.and_then(|value| Some(format!("{:#}", schemas.validate(value, index).err()?)));
    Err(error.unwrap_or_else(|| "It holds no JSON.".into()))
}

fn embedded(mut text: &str) -> Vec<Value> {
    let mut found = Vec::new();
    for _ in 0..MAX_STARTS_TRIED {
        let Some(start) = text.find(['{', '[']) else { break };
        let mut values = Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        text = &text[start + if value.is_some() { values.byte_offset() } else { 1 }..];
        found.extend(value);
    }
    found
}
