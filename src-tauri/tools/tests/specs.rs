use crate::Run;
use banyan_tools::{ALL, find, spec_of, subject};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

#[test]
fn specs_stay_small() {
    let size = |names: &[&str]| -> usize {
        names.iter().map(|name| serde_json::to_string(&find(name).unwrap().spec()).unwrap().len()).sum()
    };
    assert!(size(&["Read", "Grep", "Glob"]) < 2800, "{}", size(&["Read", "Grep", "Glob"]));
    assert!(size(&ALL.map(|tool| tool.name())) < 7000, "{}", size(&ALL.map(|tool| tool.name())));
    assert!(ALL.map(|tool| tool.name()).iter().all(|name| find(name).unwrap().spec().name == *name));
}

#[test]
fn a_schema_has_only_what_every_provider_accepts() {
    /// One
    /// sentence.
    /// - An item
    #[derive(JsonSchema, Serialize)]
    struct Input {
        /// Named like a keyword
        title: Option<u32>,
        steps: Vec<Option<Step>>,
    }
    #[derive(JsonSchema, Serialize)]
    enum Step {
        /// Documented
        First,
        Second,
    }
    let example = Input { title: None, steps: vec![Some(Step::Second), Some(Step::First)] };
    let spec = spec_of::<Input>("Example");
    assert_eq!(spec.description, "One sentence.\n- An item");
    let properties = json!({
        "title": {"type": "integer", "description": "Named like a keyword"},
        "steps": {"type": "array", "items": {"type": "string", "enum": example.steps}},
    });
    assert_eq!(spec.schema, json!({"type": "object", "properties": properties, "required": ["steps"]}));
}

#[tokio::test]
async fn bad_input_names_the_parameter() {
    let run = Run::new();
    run.fails("Read", json!({"path": "a"}), "missing field `file_path`").await;
    run.fails("Read", json!({"file_path": "a", "limit": "ten"}), "`limit`").await;
    run.fails("Grep", json!({"pattern": "a", "output_mode": "lines"}), "files_with_matches").await;
    run.fails("Bash", json!("ls"), "JSON object").await;
}

#[test]
fn a_subject_is_one_short_line() {
    let line = |name, input| subject(name, &input, "/project".as_ref());
    assert_eq!(line("Edit", json!({"file_path": "/project/src/a.rs"})), "src/a.rs");
    assert_eq!(line("Grep", json!({"pattern": "x", "path": "/project/src"})), "x in src");
    assert_eq!(line("Bash", json!({"command": "make\nmake test"})), "make …");
    assert_eq!(line("Read", json!(null)), "");
}

#[test]
fn arguments_are_understood_where_they_have_one_meaning() {
    let coerced = |tool: &str, mut input| {
        banyan_tools::coerce(&mut input, &find(tool).unwrap().spec().schema);
        input
    };
    for (tool, given, meant) in [
        ("Read", json!({"path": "a", "offset": "5", "limit": 1.0}), json!({"file_path": "a", "offset": 5, "limit": 1})),
        ("Read", json!(r#""{\"filePath\": 7, \"limit\": \"\"}""#), json!({"file_path": "7"})),
        (
            "Edit",
            json!({"old_str": "1", "newString": "true", "replace_all": "True"}),
            json!({"old_string": "1", "new_string": "true", "replace_all": true}),
        ),
        (
            "Grep",
            json!({"output_mode": "filesWithMatches", "-C": "2"}),
            json!({"output_mode": "files_with_matches", "-C": 2}),
        ),
        (
            "WebSearch",
            json!({"allowed_domains": "a.org", "blocked_domains": "[\"b.org\"]"}),
            json!({"allowed_domains": ["a.org"], "blocked_domains": ["b.org"]}),
        ),
    ] {
        assert_eq!(coerced(tool, given), meant);
    }
    for (tool, doubtful) in [
        ("Read", json!({"path": "a", "file": "b", "offset": 1.5, "limit": "ten"})),
        ("Grep", json!({"-c": 1, "-i": "yes"})),
        ("Write", json!({"content": {"a": 1}})),
    ] {
        assert_eq!(coerced(tool, doubtful.clone()), doubtful);
    }
}
