//! Reads a run's conclusion into its sections, and words it for the parent. No text is ever dropped.

use banyan_protocol::{Report, RunKind, RunSummary, Status};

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

pub(crate) fn parse(text: &str, has_headings: bool) -> Report {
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

pub(crate) fn for_parent(run: &RunSummary, report: &Report, postscript: Option<&str>) -> String {
    let is_shell = run.identity.kind == RunKind::Shell;
    let mut parts = Vec::new();
    if run.background {
        parts.push(format!("{}: {}", crate::teams::name_of(run), run.identity.description));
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
        parts.push(format!("{label}: {}", crate::review::name_files(&report.files_changed)));
    } else if !report.claimed_changes.is_empty() {
        parts.push("Files changed: none".into());
    }
    if !report.claimed_changes.is_empty() && crate::review::compare(report, &report.files_changed) != Default::default()
    {
        parts.push(format!("Its own account of its changes differs: {}", report.claimed_changes));
    }
    parts.extend(postscript.map(str::to_owned));
    if run.identity.kind.is_agent() && run.identity.kind != RunKind::Dream {
        parts.push(format!("(Task {}. SendMessage resumes it.)", run.id));
    }
    parts.join("\n\n")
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
}
