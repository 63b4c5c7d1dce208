use crate::{read, strings};
use banyan_catalog::{SourceFile, edit};
use banyan_protocol::{Mode, agents::AgentFields};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};

const UNTIDY: &str = "---\n# ours\nmodel:   opus  # worth it\nname: a\ndescription: Checks: style\nuser: hi\n\n\
    tools:\n  # reading\n  - Read # always\n  - Bash\nmax_turns: 9\nowner: {team: db}\n-----\n\nOld prompt";

fn revised(text: &str, change: impl FnOnce(&mut AgentFields)) -> String {
    let mut fields = edit::fields(text).unwrap();
    change(&mut fields);
    edit::revise(text, &fields).unwrap()
}

#[test]
fn an_edit_changes_only_its_own_field_in_the_files_own_style() {
    let check = |old: &str, new: &str, change: fn(&mut AgentFields)| {
        assert_eq!(revised(UNTIDY, change), UNTIDY.replace(old, new));
    };
    check("  opus", "haiku", |fields| fields.model = "haiku".into());
    check("max_turns: 9", "max_turns: 40", |fields| fields.max_turns = Some(40));
    check("max_turns: 9\n", "", |fields| fields.max_turns = None);
    check("- Bash", "- Grep", |fields| fields.tools = Some(strings(&["Read", "Grep"])));
    check("Checks: style\nuser: hi", "\"New: text\"", |fields| fields.description = "New: text ".into());
    check("Checks: style\nuser: hi", "|-\n  One\n\n  ---", |fields| fields.description = "One\n\n---".into());
    check("db}\n", "db}\npermissionMode: plan\n", |fields| fields.permission_mode = Some(Mode::Plan));
    check("Old prompt", "New\n---\nprompt", |fields| fields.prompt = "New\n---\nprompt".into());
}

#[test]
fn changing_a_mapping_of_tools_keeps_its_denials() {
    let text = revised("---\ntools: {write: false}\n---\n", |fields| fields.tools = Some(strings(&["Bash"])));
    assert_eq!(text, "---\ntools: Bash\ndisallowedTools: Write\n---\n");
}

#[test]
fn a_bare_prompt_gains_frontmatter() {
    let text = revised("You review.\n", |fields| fields.name = "review".into());
    assert_eq!(text, "---\nname: review\ndescription: \"\"\n---\n\nYou review.\n");
}

#[test]
fn a_bare_prompt_gains_no_empty_name_and_no_frontmatter_that_it_does_not_need() {
    let text = revised("You review.\n", |fields| fields.description = "Reviews".into());
    assert_eq!(text, "---\ndescription: Reviews\n---\n\nYou review.\n");
    assert_eq!(revised("You review.\n", |fields| fields.prompt = "You audit.".into()), "You audit.\n");
}

fn file(lines: &str) -> String {
    format!("---\nname: a\n{lines}\n---\n")
}

#[test]
fn a_field_that_is_changed_or_cleared_keeps_its_comments() {
    let check = |old: &str, new: &str, change: fn(&mut AgentFields)| assert_eq!(revised(&file(old), change), file(new));
    check("model: opus #dear", "model: haiku #dear", |fields| fields.model = "haiku".into());
    check("model: opus\t# dear #2", "# dear #2", |fields| fields.model.clear());
    check("model: opus\n  # dear", "# dear\nmodel: haiku", |fields| fields.model = "haiku".into());
    check("model: a # one\nmodel: b", "# one\nmodel: c", |fields| fields.model = "c".into());
    check("maxTurns: 9 #few", "maxTurns: 10 #few", |fields| fields.max_turns = fields.max_turns.map(|turns| turns + 1));
    check("background: true #slow", "#slow", |fields| fields.background = !fields.background);
    check("description: 'Old' #ours", "#ours\ndescription: New", |fields| fields.description = "New".into());

    let list = "tools: # few\n  # reading\n  - Read #always\n  - Bash # risky";
    check(list, "# few\n# reading\n#always\n# risky", |fields| fields.tools = None);
    let shorter = "# risky\ntools: # few\n  # reading\n  - Read #always";
    check(list, shorter, |fields| fields.tools = Some(strings(&["Read"])));
    check("tools: [\n  Read, # always\n  ]", "# always\ntools: []", |fields| fields.tools = Some(Vec::new()));
}

#[test]
fn a_sign_within_a_value_is_not_kept_as_a_comment() {
    let check = |old: &str, new: &str, change: fn(&mut AgentFields)| assert_eq!(revised(&file(old), change), file(new));
    check("color: #12AB34", "color: red", |fields| fields.color = "red".into());
    check("description: Fixes #12", "description: New", |fields| fields.description = "New".into());
    check("description: |\n  Old\n  # Title", "description: |-\n  New", |fields| fields.description = "New".into());
    check("tools: Bash(gh close #*)", "tools: Read", |fields| fields.tools = Some(strings(&["Read"])));
}

#[test]
fn a_latin1_file_is_opened_and_saved_as_utf8() {
    let file = SourceFile::new(b"caf\xe9\r\n".into()).unwrap();
    assert_eq!((file.text().as_str(), file.is_latin1()), ("café\n", true));
    assert_eq!(file.bytes_for(&file.text()), "café\r\n".as_bytes());
    assert!(SourceFile::new(b"\x89PNG\0".into()).is_err());
}

#[test]
fn a_change_that_would_not_read_back_is_refused() {
    let text = "---\ndescription: Oops\n  tools: Read\n---\n";
    let fields = AgentFields { tools: None, ..edit::fields(text).unwrap() };
    assert!(edit::revise(text, &fields).unwrap_err().to_string().contains("`tools`"));
}

#[test]
fn a_save_keeps_the_mark_and_each_lines_own_ending() {
    let file = SourceFile::new("\u{feff}a\r\nb\nc\r\nd".into()).unwrap();
    assert_eq!(file.text(), "a\nb\nc\nd");
    assert_eq!(file.bytes_for("new\nb\nc\nd\ne"), "\u{feff}new\r\nb\nc\r\nd\r\ne".as_bytes());
}

#[test]
fn changes_to_neighbouring_fields_merge_and_those_to_one_field_are_marked() {
    let base = "---\nmodel: opus\ntools: Read\n---\n";
    let (mine, theirs) = (base.replace("opus", "haiku"), base.replace("Read", "Grep"));
    assert_eq!(edit::merge(base, &mine, &theirs), (mine.replace("Read", "Grep"), 0));
    let (text, conflicts) = edit::merge(base, &mine, &base.replace("opus", "sonnet"));
    assert_eq!((conflicts, edit::unsettled_conflict(&text)), (1, Some(2)));
}

#[test]
fn a_comment_that_changed_on_disk_survives_the_forms_change_to_its_field() {
    let (base, disk) = (file("model: opus # old"), file("model: opus #new"));
    let merged = |change: fn(&mut AgentFields)| edit::merge(&base, &revised(&base, change), &disk);
    assert_eq!(merged(|fields| fields.model = "haiku".into()), (file("model: haiku #new"), 0));
    assert_eq!(merged(|fields| fields.model.clear()), (file("#new"), 0));
}

#[test]
fn a_key_that_both_sides_add_clashes_wherever_they_put_it() {
    let others = "color: red\neffort: low";
    let merged = |own: &str, other: &str| {
        edit::merge(&file(others), &file(&format!("{others}\n{own}")), &file(&format!("{other}\n{others}")))
    };
    for (own, other) in [
        ("model: haiku", "model: opus"),
        ("maxTurns: 3", "max_turns: 9"),
        ("tools: Read", "allowed-tools:\n  - Bash"),
        ("background: true", "background: false"),
        ("owner: me", "owner: you"),
    ] {
        let marked = format!("<<<<<<< your edit\n{own}\n=======\n{other}\n>>>>>>> on disk\n{others}");
        assert_eq!(merged(own, other), (file(&marked), 1));
    }
    assert_eq!(merged("model: opus", "model: opus"), (file(&format!("model: opus\n{others}")), 0));
}

#[test]
fn a_key_that_both_sides_add_joins_a_clash_beside_it() {
    let merged = edit::merge(&file("color: red"), &file("color: blue\nmodel: a"), &file("color: pink\nmodel: b"));
    let marked = "<<<<<<< your edit\nmodel: a\ncolor: blue\n=======\ncolor: pink\nmodel: b\n>>>>>>> on disk";
    assert_eq!(merged, (file(marked), 1));
}

const AWKWARD: [&str; 30] = [
    "a",
    "word",
    " ",
    "\n",
    "\n\n",
    ": ",
    " #",
    " # ",
    "\"",
    "'",
    "\\",
    "---",
    "- ",
    "[",
    "]",
    "{",
    "*x",
    "&x",
    "|",
    ">",
    "tools: Bash",
    "user: hi",
    "<example>",
    "</example>",
    "审查",
    "😀",
    "true",
    "12",
    "description:",
    "  ",
];

fn awkward_text() -> impl Strategy<Value = String> {
    vec(select(&AWKWARD[..]), 0..12).prop_map(|parts| parts.concat().trim().to_owned())
}

prop_compose! {
    fn any_fields()(
        name in "[a-z审][a-z0-9 _-]{0,8}[a-z]",
        description in awkward_text(),
        tools in option::of(subsequence(strings(&["Read", "Bash(git diff:*)", "Agent(a, b)", "mcp__a__*", "Bash(echo \"a: b\")"]), 0..=5)),
        disallowed_tools in subsequence(strings(&["Write", "Edit(*.lock)"]), 0..=2),
        model in select(&["", "inherit", "ollama/qwen3:8b"][..]),
        max_turns in option::of(1..500_u32),
        permission_mode in option::of(select(&Mode::ALL[..])),
        skills in subsequence(strings(&["a", "kit:b"]), 0..=2),
        background: bool,
        color in select(&["", "red", "#12ab34"][..]),
        prompt in awkward_text(),
    ) -> AgentFields {
        let (model, color) = (model.to_owned(), color.to_owned());
        let rest = AgentFields::default();
        AgentFields { name, description, tools, disallowed_tools, model, max_turns, permission_mode, skills, background, color, prompt, ..rest }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_the_form_writes_reads_back_and_is_strict_yaml(fields in any_fields()) {
        let text = edit::compose(&fields).unwrap();
        prop_assert_eq!(edit::fields(&text), Some(fields.clone()));
        let strict: serde_yaml::Mapping = serde_yaml::from_str(text[4..].split("\n---\n").next().unwrap()).unwrap();
        prop_assert_eq!(strict["description"].as_str(), Some(fields.description.as_str()));
    }

    #[test]
    fn any_series_of_edits_keeps_comments_and_unknown_keys(series in vec(any_fields(), 1..3)) {
        let mut text = UNTIDY.to_owned();
        for fields in series {
            text = edit::revise(&text, &fields).unwrap();
            prop_assert_eq!(edit::fields(&text), Some(fields));
            let kept = ["\n# ours\n", "# worth it\n", "# reading\n", "# always\n", "\nowner: {team: db}\n", "\n-----\n"];
            prop_assert!(kept.iter().all(|line| text.contains(line)));
        }
    }

    #[test]
    fn an_unedited_save_is_identical_and_an_edited_one_reads_back(
        lines in vec((awkward_text(), select(&["\n", "\r\n"][..])), 0..8),
        mark in select(&["", "\u{feff}"][..]),
        addition in awkward_text(),
    ) {
        let bytes = lines.iter().fold(format!("{mark}---\r\nname: a\n"), |text, (line, ending)| text + line + ending) + "---";
        let file = SourceFile::new(bytes.clone().into()).unwrap();
        let text = file.text();
        let unedited = edit::fields(&text).map_or(text.clone(), |fields| edit::revise(&text, &fields).unwrap());
        prop_assert_eq!(file.bytes_for(&unedited), bytes.as_bytes());
        let edited = text.replacen("name", &addition, 1);
        prop_assert_eq!(SourceFile::new(file.bytes_for(&edited)).unwrap().text(), edited);
    }

    #[test]
    fn any_text_is_read_and_edited_without_a_panic(parts in vec((awkward_text(), "\\PC{0,3}[\n\t]?"), 0..8), wanted in any_fields()) {
        let text = parts.iter().fold("---\n".to_owned(), |text, (awkward, any)| text + awkward + any) + "\ncolor: red\n---\n";
        if let Ok(revised) = edit::revise(&text, &wanted) {
            prop_assert_eq!(edit::fields(&revised), Some(wanted));
        }
    }

    #[test]
    fn no_description_hides_the_tools_that_follow_it(description in awkward_text()) {
        let description = description.replace("tools: Bash", "x").replace("---", "x");
        let reading = read(&format!("---\ndescription: {description}\ntools: Read\ncolor: \"red\"\n---\n"));
        prop_assert!(reading.definition.is_none_or(|definition| definition.tools == Some(strings(&["Read"]))));
    }
}
