use crate::Disk;
use banyan_catalog::instructions::load;

/// The lines that the files themselves hold.
fn content(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("From /")).collect()
}

#[test]
fn files_come_from_the_most_general_to_the_most_local() {
    let mut disk = Disk::new();
    disk.write("~/.claude/CLAUDE.md", "user").write("~/.claude/rules/a.md", "user rule").write("../CLAUDE.md", "above");
    disk.write("CLAUDE.md", "\u{feff}project\r\n<!-- for\r\npeople -->\r\n").write(".claude/CLAUDE.md", "dotted");
    disk.write("CLAUDE.local.md", "local").write(".claude/rules/deep/b.md", "rule").write("AGENTS.md", "unused");
    disk.write(".claude/rules/old.md", "excluded");
    disk.sources.instruction_excludes = vec!["**/old.md".into()];
    assert_eq!(
        content(&load(&disk.sources, |_| false).text),
        ["user", "user rule", "above", "project", "dotted", "local", "rule"]
    );
}

#[test]
fn a_file_in_windows_1252_loses_only_its_accents() {
    let disk = Disk::new();
    disk.write("CLAUDE.md", b"Caf\xe9 rules: never push");
    assert_eq!(content(&load(&disk.sources, |_| false).text), ["Caf\u{FFFD} rules: never push"]);
}

#[test]
fn agents_md_stands_in_when_the_project_has_no_claude_md() {
    let disk = Disk::new();
    disk.write("~/.claude/CLAUDE.md", "user").write("AGENTS.md", "agents");
    assert_eq!(content(&load(&disk.sources, |_| false).text), ["user", "agents"]);
}

#[test]
fn imports_nest_four_deep_load_once_and_are_skipped_in_code() {
    let disk = Disk::new();
    disk.write("CLAUDE.md", "See @docs/1.md. Not `@code.md` or me@code.md\n```\n@code.md\n```")
        .write("code.md", "CODE");
    for level in 1..=5 {
        disk.write(&format!("docs/{level}.md"), format!("LEVEL{level} @{}.md @../CLAUDE.md", level + 1));
    }
    let text = load(&disk.sources, |_| false).text;
    assert_eq!(["See", "LEVEL4", "LEVEL5", "CODE"].map(|part| text.matches(part).count()), [1, 1, 0, 0]);
}

#[cfg(unix)]
#[test]
fn a_project_cannot_import_or_link_what_lies_outside_it() {
    let disk = Disk::new();
    disk.write("~/key", "SECRET").write("~/style.md", "STYLE").write("~/.claude/CLAUDE.md", "@~/style.md");
    disk.write("CLAUDE.md", "One\n@~/key\n@../../home/key")
        .link("CLAUDE.local.md", "~/key")
        .link("web/CLAUDE.md", "~/key");
    let instructions = load(&disk.sources, |_| false);
    assert!(instructions.text.contains("STYLE") && !instructions.text.contains("SECRET"));
    assert_eq!(instructions.problems.iter().map(|problem| problem.line).collect::<Vec<_>>(), [2, 3, 1]);
    assert_eq!(instructions.nested(&disk.path("web/a.ts")), []);
}

#[test]
fn deeper_files_and_path_rules_wait_for_a_matching_read_and_then_stay_as_they_were() {
    let disk = Disk::new();
    disk.write("CLAUDE.md", "root").write("web/CLAUDE.md", "web").write("web/src/CLAUDE.md", "src");
    disk.write(".claude/rules/ts.md", "---\npaths:\n  - \"web/**/*.{ts,tsx}\"\n---\ntypescript");
    disk.write(".claude/rules/sql.md", "---\npaths: *.sql, migrations/\n---\nsql");
    let instructions = load(&disk.sources, |_| false);
    let nested = |file| {
        instructions.nested(&disk.path(file)).iter().map(|section| content(&section.text).concat()).collect::<Vec<_>>()
    };
    assert_eq!(content(&instructions.text), ["root"]);
    assert_eq!(nested("web/src/a.tsx"), ["web", "src", "typescript"]);
    disk.write("web/CLAUDE.md", "changed");
    assert_eq!(nested("web/a.sql"), ["web", "sql"]);
    assert_eq!(nested("migrations/1.txt"), ["sql"]);
    assert!(nested("a.ts").is_empty());
}
