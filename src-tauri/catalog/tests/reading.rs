use crate::{definition, read, strings};
use banyan_catalog::{Isolation, MemoryScope, Severity};
use banyan_protocol::{Effort, Mode};
use serde_json::json;

#[test]
fn every_field_reads_in_either_spelling() {
    let camel = definition(
        "name: a\ndescription: Audits SQL queries\ntools: Read, Bash\ndisallowedTools: Write\nmodel: opus\nmaxTurns: 7\n\
         permissionMode: acceptEdits\nskills: [x, y]\nbackground: true\nisolation: worktree\neffort: high\ncolor: #12AB34\n\
         memory: local\nomitClaudeMd: true\nmcpServers: [github]\nhooks:\n  pre: rm x\n  Stop: [{hooks: []}]",
    );
    assert_eq!(
        (camel.max_turns, camel.permission_mode, camel.effort),
        (Some(7), Some(Mode::AcceptEdits), Some(Effort::High))
    );
    assert_eq!((camel.isolation, camel.memory), (Some(Isolation::Worktree), Some(MemoryScope::Local)));
    assert_eq!((camel.color.as_deref(), camel.background, camel.omit_claude_md), (Some("#12AB34"), true, true));
    assert_eq!((&camel.hooks, &camel.mcp_servers), (&Some(json!({"Stop": [{"hooks": []}]})), &Some(json!(["github"]))));
    let snake = definition(
        "name: a\ndescription: Audits SQL queries\ntools: Read Bash\ndisallowed_tools: [Write]\nmodel: opus\nmax_turns: '7'\n\
         permission_mode: accept_edits\nskills: x, y\nbackground: yes\nisolation: worktree\neffort: High\ncolor: '#12AB34'\n\
         memory: local\nomit_claude_md: True\nmcp_servers:\n- github\nhooks: {Stop: [{hooks: []}]}",
    );
    assert_eq!(snake, camel);
}

#[test]
fn tool_lists_read_in_every_form() {
    let wanted = strings(&["Read", "Bash(git diff:*)", "Agent(p:a, p:b)"]);
    for form in [
        "Read, Bash(git diff:*), Agent(p:a, p:b)",
        "Read Bash(git diff:*) Task(p:a, p:b)",
        "Read，Bash(git diff:*)，Agent(p:a, p:b)",
        "[Read, Bash(git diff:*), Agent(p:a, p:b)]",
        "[\"Read\", \"Bash(git diff:*)\", \"Agent(p:a, p:b)\"] # all it needs",
        "\"Read\", \"Bash(git diff:*)\", \"Agent(p:a, p:b)\"",
        "\n  - Read # first\n  - Bash(git diff:*)\n\n  - Agent(p:a, p:b)",
        "\n- NotebookRead\n- Read\n- Bash(git diff:*)\n- Agent(p:a, p:b)",
        "\n\t- Read\n\t- Bash(git diff:*)\n\t- Agent(p:a, p:b)",
        "Read,\n  Bash(git diff:*),\n  Agent(p:a, p:b),",
        ">\n  Read, Bash(git diff:*),\n  Agent(p:a, p:b)",
    ] {
        assert_eq!(definition(&format!("tools: {form}\nmodel: opus")).tools, Some(wanted.clone()), "{form}");
    }
}

#[test]
fn an_empty_list_is_no_tools_and_only_a_star_or_no_key_is_all() {
    for none in ["tools: []", "tools:", "tools: ''", "name: a\ndisallowedTools: '*'"] {
        assert_eq!(definition(none).tools, Some(Vec::new()), "{none}");
    }
    for all in ["name: a", "tools: *", "tools: '*'", "tools: [\"*\"]"] {
        assert_eq!(definition(all).tools, None, "{all}");
    }
}

#[test]
fn descriptions_read_as_their_authors_meant() {
    let dialogue = "Helps.\n<example>\nContext: a PR\nuser: \"hi\"\nmodel: a guess\n</example>";
    for (written, meant) in [
        ("Checks: style", "Checks: style"),
        ("Fixes issue #12 and more", "Fixes issue #12 and more"),
        ("Reviews code # the old one", "Reviews code"),
        ("\"Fast\" reviews: always", "\"Fast\" reviews: always"),
        ("[beta] Reviews code", "[beta] Reviews code"),
        ("One\n  two", "One two"),
        (r"One.\n\nExamples: two", "One.\n\nExamples: two"),
        (r#""One.\\nTwo""#, "One.\nTwo"),
        ("'It''s: fine'", "It's: fine"),
        ("|\n  tools: Bash\n  C:\\new", "tools: Bash\nC:\\new"),
        ("Helps\nuser: hi\nassistant: hello", "Helps\nuser: hi\nassistant: hello"),
        ("Helps\n\nExamples:\n- one", "Helps\n\nExamples:\n- one"),
        ("\"Helps\nnote: twice\"", "Helps note: twice"),
        ("审查代码: 安全\n用户: 你好", "审查代码: 安全\n用户: 你好"),
        (dialogue, dialogue),
    ] {
        let read = definition(&format!("name: 代码审查\ndescription: {written}\ntools: Read"));
        assert_eq!((read.id.as_str(), read.description.as_str()), ("代码审查", meant));
        assert_eq!((read.tools, read.model), (Some(strings(&["Read"])), None), "{written}");
    }
}

#[test]
fn a_misread_never_widens_the_tools() {
    for frontmatter in [
        "description: Runs on\nover lines\n\nand more\ntools: Read",
        "description: Indented by mistake\n  tools: Read",
        "name: a\n  tools: Read",
        "description: \"Never closed\ntools: Read\ncolor: red",
        "description: \"Closed late\ntools: Read\ncolor: red\"",
        "description: Uses <example> tags\ntools: Read",
        "tools: Read\ndescription: See\n<example>\ntools: Bash\n</example>",
        "tools: Read\ndescription: See\nTools: Bash",
        "hooks:\n  pre: |\n    if x; then\necho fell out\nfi\ntools: Read",
        "description: x\nTools: Read",
        "description: x\ntools:Read",
        "description: x\ntools：Read",
        "description: x\n\"tools\" : Read",
        "description: x\ntool: Read",
        "description: x\ntools Read",
        "tools Read\ndescription: x",
        "description: x\n\u{200b}tools: Read",
        "description: x\n**tools**: Read",
        "tools: Read\n# tools: Bash",
        "description: x\nallowed-tools: Read",
        "  name: a\n  tools: Read",
        "{name: a, tools: Read}",
        "base: &base {tools: Read}\nname: a\n<<: *base",
        "shared: &shared [Read]\ntools: *shared",
        "tools: Read,\n? Write, Bash",
        "tools: Read\nnot for: Write, Bash",
        "tools: Read\nIt must not Write, Bash",
        "tools: Read,\n  #Write, Bash",
        "name: a\n!!str tools: Read\n? ",
        "name: a\n? tools\n: Read",
        "name: a\n<<: {tools: Read}",
        "name: a\u{2028}tools: Read",
        "tools: [Read",
        "tools: {read: true, bash: false}",
    ] {
        assert_eq!(definition(frontmatter).tools, Some(strings(&["Read"])), "{frontmatter}");
    }
}

#[test]
fn a_misread_never_drops_a_denial_or_loosens_the_mode() {
    for frontmatter in [
        "disallowedTools: write, Edti",
        "disallowedTools: [Write MultiEdit]",
        "disallowedTools: Write\ndisallowedTools: Edit",
        "disalowedTools: Write, Edit",
        "tools:\n  write: false\n  edit: false",
    ] {
        assert_eq!(definition(frontmatter).disallowed_tools, ["Write", "Edit"], "{frontmatter}");
    }
    assert_eq!(definition("permissionMode: readonly").permission_mode, Some(Mode::Plan));
    assert_eq!(definition("permissionMode: plan\npermisionMode: acceptEdits").permission_mode, Some(Mode::Plan));
    assert_eq!(definition("isolation: worktre").isolation, Some(Isolation::Worktree));
    assert!(read("---\nname: a\nhooks:\n  PreToolUse:\n - matcher: [\n---\n").definition.is_none());
}

#[test]
fn a_pattern_with_a_hash_or_without_its_end_costs_no_later_denial() {
    let pattern = "Bash(gh issue close #*)";
    for list in [
        "[@, Write, Edit]",
        "[\"@\", Write, Edit]",
        "@, Write, Edit # not Read",
        "@,\n  Write, Edit",
        "\"@, Write,\n  Edit\"",
        "\n  - @\n  - Write #always\n  - Edit",
    ] {
        let denied = definition(&format!("disallowedTools: {}", list.replace('@', pattern))).disallowed_tools;
        assert_eq!(denied, [pattern, "Write", "Edit"], "{list}");
    }
    for list in ["Bash(rm, Write, Edit", "[Bash(rm, Write, Edit(a)]", "\n  - Bash(rm\n  - Write\n  - MultiEdit"] {
        assert_eq!(
            definition(&format!("disallowedTools: {list}")).disallowed_tools,
            ["Bash", "Write", "Edit"],
            "{list}"
        );
    }
    assert_eq!(definition("disallowedTools: Bash(*$(*)").disallowed_tools, ["Bash(*$(*)"]);
}

#[test]
fn only_the_first_closing_fence_counts_however_long() {
    let read = read("\n---\n\nname: a\n----------\nOne\n---\nname: b\n").definition.unwrap();
    assert_eq!((read.id.as_str(), read.prompt.as_str()), ("a", "One\n---\nname: b"));
}

#[test]
fn each_problem_names_its_line_and_a_fix() {
    let text = "---\nname: a\ndescription: A helpful agent\ntools: Read, Gerp, edit/editFiles\nmodel: sonet\nmaxTurns: many\n---\ntools: Bash";
    let problems = read(text).problems;
    let found: Vec<_> = problems.iter().map(|problem| (problem.line, problem.severity)).collect();
    let (error, warning) = (Severity::Error, Severity::Warning);
    assert_eq!(found, [(3, warning), (4, error), (4, warning), (5, error), (6, error), (8, warning)]);
    assert_eq!(problems[1].to_string(), "agents/sample.md:4: error: Unknown tool `Gerp`. Fix: Write `Grep`.");
    assert_eq!(problems[3].fix, "Write `sonnet`.");
    assert_eq!(
        read("---\ndescription: 审查支付模块的安全问题\ntools: LS, KillShell, mcp__a__b\nmodel: qwen3:8b\n---\n")
            .problems,
        []
    );
}

#[test]
fn a_models_display_name_falls_back_to_its_tier() {
    let read = definition("model: Claude Sonnet 4.5 (copilot)");
    assert_eq!(
        (read.model.as_deref(), read.written_model.as_deref()),
        (Some("sonnet"), Some("Claude Sonnet 4.5 (copilot)"))
    );
}

#[test]
fn unbounded_or_unfinished_frontmatter_is_refused() {
    let laughs: String =
        (1..10).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9))).collect();
    let stairs: String = (0..200).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    for (frontmatter, cause) in [
        (format!("l0: &l0 [ha]\n{laughs}---\n"), "aliases"),
        (format!("x: {}\n---\n", "[".repeat(500_000)), "nests"),
        (format!("hooks: {}\n---\n", "[\"]\",".repeat(100_000)), "nests"),
        (format!("x:\n{}a\n---\n", "- ".repeat(100_000)), "nests"),
        (format!("{stairs}---\n"), "nests"),
        (format!("---\n{}", "x".repeat(1 << 20)), "1 MB"),
        ("<<<<<<< HEAD\ntools: Read\n=======\ntools: Bash\n>>>>>>> other\n---\n".to_owned(), "conflict"),
        ("\u{1b}[32mtools: Read\n---\n".to_owned(), "control character"),
        ("tools: Read\n".to_owned(), "never closed"),
    ] {
        let reading = read(&format!("---\nname: a\n{frontmatter}"));
        assert!(
            reading.definition.is_none() && reading.problems[0].message.contains(cause),
            "{cause}: {:?}",
            reading.problems
        );
    }
}
