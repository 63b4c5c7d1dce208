//! Reads a run's conclusion into its sections, and words it for the parent. No text is ever dropped.

use banyan_protocol::{Report, RunSummary, Status};
use std::path::Path;

const MAX_FILES_NAMED: usize = 100;
const TITLE_CHARACTERS: usize = 60;

#[derive(Clone, Copy)]
enum Section {
    Scope,
    Result,
    KeyFiles,
    FilesChanged,
}

const HEADINGS: [(Section, &[&str]); 4] = [
    (Section::Scope, &["scope", "范围", "範圍", "任务范围", "工作范围"]),
    (Section::Result, &["result", "results", "结果", "結果", "结论", "結論"]),
    (Section::KeyFiles, &["key files", "关键文件", "關鍵文件", "關鍵檔案", "主要文件"]),
    (
        Section::FilesChanged,
        &[
            "files changed",
            "changed files",
            "修改的文件",
            "修改文件",
            "已修改文件",
            "更改的文件",
            "变更的文件",
            "变更文件",
            "文件变更",
            "文件更改",
            "改动文件",
            "變更的檔案",
            "修改的檔案",
        ],
    ),
];

pub fn parse(text: &str, has_headings: bool) -> Report {
    if !has_headings {
        return Report { result: text.trim().to_owned(), ..Report::default() };
    }
    let mut sections = [const { String::new() }; 4];
    let (mut section, mut in_code) = (Section::Result, false);
    for line in text.lines() {
        in_code ^= line.trim_start().starts_with("```");
        let mut line = line;
        if !in_code && let Some((next, rest)) = heading(line) {
            (section, line) = (next, rest);
        } else if !in_code && line.starts_with('#') && matches!(section, Section::FilesChanged) {
            // A heading of its own, after the last of ours, is no list of files.
            section = Section::Result;
        }
        sections[section as usize].extend([line, "\n"]);
    }
    let [scope, result, key_files, claimed_changes] = sections.map(|text| text.trim().to_owned());
    Report { scope, result, key_files, claimed_changes, files_changed: Vec::new() }
}

/// Reads `## Scope`, `**Scope:** text`, `Scope: text` and `范围：text`. Returns what follows on the line.
fn heading(line: &str) -> Option<(Section, &str)> {
    let is_markup = |character: char| matches!(character, '#' | '*' | '_' | ' ');
    let (label, rest) = line.split_once([':', '：']).unwrap_or((line, ""));
    let name = label.trim_matches(is_markup).to_lowercase();
    let (section, _) = HEADINGS.iter().find(|(_, names)| names.contains(&name.as_str()))?;
    let is_left_bold = label.matches("**").count() == 1;
    Some((*section, rest.strip_prefix("**").filter(|_| is_left_bold).unwrap_or(rest).trim_start()))
}

pub fn for_parent(run: &RunSummary, report: &Report, postscript: Option<&str>) -> String {
    let is_shell = run.policy().is_process;
    let mut parts = Vec::new();
    if run.background {
        parts.push(format!("{}: {}", run.name(), run.identity.description));
    }
    match (&run.reason, is_shell) {
        (None, true) => parts.push("Exit code 0.".into()),
        (None, false) => {}
        (Some(reason), true) => parts.push(reason.message.clone()),
        (Some(reason), false) => {
            parts.push(format!("Status: {}. {} What it has is partial.", run.status.name(), reason.message))
        }
    }
    let is_plain = report.scope.is_empty() && report.key_files.is_empty();
    let sections = [
        ("Scope: ", report.scope.as_str()),
        (if is_plain { "" } else { "Result: " }, report.result.as_str()),
        ("Key files: ", report.key_files.as_str()),
    ];
    parts.extend(sections.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("{label}{text}")));
    if is_plain && report.result.is_empty() && !is_shell && run.status == Status::Completed {
        parts.push("It finished without saying anything.".into());
    }
    if !report.files_changed.is_empty() {
        let label = if is_shell { "Changed while it ran, by it or by anyone else" } else { "Files changed" };
        parts.push(format!("{label}: {}", name_files(&report.files_changed)));
    } else if !report.claimed_changes.is_empty() {
        parts.push("Files changed: none".into());
    }
    if !report.claimed_changes.is_empty() && compare(report, &report.files_changed) != Default::default() {
        parts.push(format!("Its own account of its changes differs: {}", report.claimed_changes));
    }
    parts.extend(postscript.map(str::to_owned));
    if run.policy().reads_mail {
        parts.push(format!("(Task {}. SendMessage resumes it.)", run.id));
    }
    parts.join("\n\n")
}

/// For a model, whose context one formatter's changes could fill.
pub fn name_files(files: &[String]) -> String {
    match files.split_at_checked(MAX_FILES_NAMED).filter(|(_, rest)| !rest.is_empty()) {
        Some((named, rest)) => format!("{}, and {} more", named.join(", "), rest.len()),
        None => files.join(", "),
    }
}

/// The files that changed without a mention, and those that were listed as changed but did not.
pub fn compare(report: &Report, changed: &[String]) -> (Vec<String>, Vec<String>) {
    let names = |word: &str, file: &str| {
        let (word, file) = (Path::new(word), Path::new(file));
        file.ends_with(word) || word.ends_with(file)
    };
    let account = if report.claimed_changes.is_empty() { &report.result } else { &report.claimed_changes };
    let covers = |word: &str, file: &str| names(word, file) || (word.ends_with('/') && file.starts_with(word));
    let is_mentioned =
        |file: &str| words(account).any(|word| covers(word, file)) || (file.contains(' ') && account.contains(file));
    let unreported = changed.iter().filter(|file| !is_mentioned(file)).cloned().collect();

    let is_path = |word: &&str| {
        word.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic)) && !word.contains('*')
    };
    // Only the start of each line is a claim: the rest may name any file.
    let first_word = |line| words(line).find(|word| word.contains(char::is_alphabetic));
    let lines = report.claimed_changes.lines().filter(|line| !changed.iter().any(|file| line.contains(file)));
    let claimed = lines.filter_map(first_word).filter(is_path);
    let unchanged = claimed.filter(|word| !changed.iter().any(|file| names(word, file))).map(str::to_owned).collect();
    (unreported, unchanged)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter.is_whitespace() || "`'\",;:()，。：（）、".contains(letter));
    let bare = words.map(|word| word.trim_matches('*').trim_end_matches('.').trim_start_matches("./"));
    bare.filter(|word| !word.is_empty())
}

/// The first line of a message, as the name of a session or a task.
pub fn title(text: &str) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("Image");
    match line.char_indices().nth(TITLE_CHARACTERS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sections(text: &str) -> [String; 4] {
        let report = parse(text, true);
        [report.scope, report.result, report.key_files, report.claimed_changes]
    }

    #[test]
    fn headings_are_read_in_every_usual_form() {
        for text in [
            "## Scope\nlogin\n\n## Result\nfixed\n## Key files\na.rs\n## Files changed\nb.rs",
            "**Scope:** login\r\n**Result**: fixed\r\n**Key Files**\r\na.rs\r\nFILES CHANGED: b.rs",
            "### 范围\nlogin\n**结果**：fixed\n关键文件：a.rs\n## 修改的文件：\nb.rs",
        ] {
            assert_eq!(sections(text), ["login", "fixed", "a.rs", "b.rs"], "{text}");
        }
    }

    #[test]
    fn free_text_and_code_stay_whole_as_the_result() {
        let text = format!("Note: {}\n```yaml\nscope: test\n```\nThe scope: is fine", "word ".repeat(5_000));
        assert_eq!(sections(&text), ["", &text, "", ""]);
    }

    #[test]
    fn text_outside_the_headings_joins_the_result() {
        let [_, result, _, changed] = sections("Preamble\n## Result\nfixed\n## Files changed\nNone\n## Risks\nsome");
        assert_eq!((result.as_str(), changed.as_str()), ("Preamble\n\nfixed\n## Risks\nsome", "None"));
    }

    fn differences(claimed: &str, changed: &[&str]) -> (Vec<String>, Vec<String>) {
        let report = Report { claimed_changes: claimed.into(), ..Report::default() };
        compare(&report, &changed.iter().map(|file| file.to_string()).collect::<Vec<_>>())
    }

    #[test]
    fn files_are_recognised_however_a_report_names_them() {
        let claimed =
            "- `src/a.rs:12`: uses other.rs\n1. **b.rs**\n* /copy/docs/c.md (new)\n- gen/\n- my notes.txt\nNone.";
        let changed = ["src/a.rs", "lib/b.rs", "docs/c.md", "gen/x", "my notes.txt"];
        assert_eq!(differences(claimed, &changed), (vec![], vec![]));
    }

    #[test]
    fn a_silent_change_and_a_false_claim_are_both_found() {
        let expected = (vec!["data.rs".to_owned()], vec!["a.rs".to_owned()]);
        assert_eq!(differences("- a.rs", &["data.rs"]), expected);
    }
}
