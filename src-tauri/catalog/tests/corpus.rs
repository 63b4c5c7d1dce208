//! Public definition files with model-labelled expectations, from the folder that `BANYAN_CORPUS` names.

use banyan_catalog::{Origin, Reading, Scope, SourceFile, edit};
use banyan_protocol::agents::AgentFields;
use serde_json::{Value, json};
use std::{fs, path::PathBuf};

fn rows(file: &str) -> Vec<(PathBuf, Value)> {
    let folder = PathBuf::from(std::env::var_os("BANYAN_CORPUS").unwrap()).join("agents");
    let text = fs::read_to_string(folder.join(file)).unwrap();
    let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.map(|row| (folder.join(row["path"].as_str().unwrap()), row)).collect()
}

#[test]
#[ignore = "needs BANYAN_CORPUS"]
fn every_file_that_is_not_debatable_reads_as_expected() {
    let settled: Vec<_> =
        rows("forms.jsonl").into_iter().filter(|(_, form)| form["debatable"] == false).map(|(path, _)| path).collect();
    assert!(settled.len() > 150);
    let mut misread = Vec::new();
    for (path, expected) in rows("expected.jsonl").into_iter().filter(|(path, _)| settled.contains(path)) {
        let text = SourceFile::read(&path).unwrap().text();
        let definition = Reading::of(&text, &Origin { scope: Scope::Project, path, plugin: None }).definition;
        let is_agent = definition.is_some();
        let definition = definition.unwrap_or_default();
        let description = definition.description.split_whitespace().collect::<Vec<_>>().join(" ");
        let part = |key: &str| expected[key].as_str().unwrap_or_default();
        let found = json!([is_agent, definition.written_name, definition.written_tools, definition.written_model]);
        if found != json!([expected["is_agent"], expected["name"], expected["tools"], expected["model"]])
            || !description.starts_with(part("description_starts"))
            || !description.ends_with(part("description_ends"))
            || description.is_empty() != expected["description_starts"].is_null()
        {
            misread.push(format!("{expected}\n{found} {description}"));
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n\n"));
}

#[test]
#[ignore = "needs BANYAN_CORPUS"]
fn every_file_saves_unedited_to_the_byte_and_takes_edits() {
    for (path, _) in rows("expected.jsonl") {
        let file = SourceFile::read(&path).unwrap();
        let text = file.text();
        let fields = edit::fields(&text).unwrap();
        let bytes = fs::read(&path).unwrap();
        assert!(file.bytes_for(&edit::revise(&text, &fields).unwrap()) == bytes, "{path:?}");
        if !text.starts_with("---") || path.ends_with("README.md") || path.ends_with("MIGRATION_SUMMARY.md") {
            continue;
        }

        let limited = edit::revise(&text, &AgentFields { max_turns: Some(987), ..fields.clone() }).unwrap();
        let saved = String::from_utf8(file.bytes_for(&limited)).unwrap();
        let others =
            |text: &str| text.split_inclusive('\n').filter(|line| !line.starts_with("maxTurns")).collect::<String>();
        assert!(others(&saved) == others(str::from_utf8(&bytes).unwrap()), "{path:?}");

        let tools = fields.tools.iter().flatten().skip(1).cloned().chain(["WebSearch".to_owned()]).collect();
        let description = format!("{} Also: this.", fields.description).trim().to_owned();
        let wanted = AgentFields { description, tools: Some(tools), name: "renamed".into(), ..fields };
        let revised = edit::revise(&text, &wanted).unwrap_or_else(|refusal| panic!("{path:?}: {refusal}"));
        assert_eq!(edit::fields(&revised), Some(wanted));
    }
}
