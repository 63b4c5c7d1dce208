use crate::Run;
use banyan_protocol::{Access, ToolDetail};
use serde_json::json;
use std::{os::unix::fs::symlink, sync::Arc};

fn project() -> Run {
    let run = Run::new();
    run.put(".git/HEAD", "needle");
    run.put(".gitignore", "built/\n");
    run.put(".hidden", "needle\n");
    run.put("built/out.js", "needle\n");
    run.put("data.bin", "\0needle\n");
    run.put("src/a.rs", "one\nneedle 1\nthree\nfour\nfive\nNeedle 22\n");
    run.put("src/deep/b.ts", "\u{FEFF}needle 3\r\nend\r\n");
    run
}

#[tokio::test]
async fn grep_honours_each_parameter() {
    let run = project();
    run.done("Bash", json!({"command": "mkfifo pipe"})).await;
    let files = [
        (json!({}), ".hidden\nsrc/a.rs\nsrc/deep/b.ts"),
        (json!({"glob": "*"}), ".hidden\nsrc/a.rs\nsrc/deep/b.ts"),
        (json!({"glob": "*.{rs,ts} !deep"}), "src/a.rs"),
        (json!({"glob": "*.rs,*.ts"}), "src/a.rs\nsrc/deep/b.ts"),
        (json!({"path": "src", "glob": "src/deep/*"}), "src/deep/b.ts"),
        (json!({"type": "rust"}), "src/a.rs"),
        (json!({"path": "built"}), "built/out.js"),
        (json!({"path": "src", "output_mode": "count", "-i": true}), "src/a.rs:2\nsrc/deep/b.ts:1"),
        (json!({"offset": 1, "head_limit": 1}), "src/a.rs\n[1 more. Narrow the search, or go on with offset 2.]"),
    ];
    for (mut input, expected) in files {
        input["pattern"] = "needle".into();
        assert_eq!(run.done("Grep", input.clone()).await, expected, "{input}");
    }
    let lines = [
        (json!({"pattern": r"^needle \d$"}), "src/a.rs:2:needle 1\nsrc/deep/b.ts:1:needle 3"),
        (json!({"pattern": "four", "-n": false, "context": 1}), "src/a.rs-three\nsrc/a.rs:four\nsrc/a.rs-five"),
        (json!({"pattern": "one|22", "-A": 1}), "src/a.rs:1:one\nsrc/a.rs-2-needle 1\n--\nsrc/a.rs:6:Needle 22"),
        (json!({"pattern": "end", "-B": 1}), "src/deep/b.ts-1-needle 3\nsrc/deep/b.ts:2:end"),
        (json!({"pattern": "2", "-o": true, "path": "src/a.rs"}), "src/a.rs:6:2\nsrc/a.rs:6:2"),
        (json!({"pattern": "four.five", "multiline": true}), "src/a.rs:4:four\nsrc/a.rs:5:five"),
        (json!({"pattern": "absent"}), "No matches."),
    ];
    for (mut input, expected) in lines {
        input["output_mode"] = "content".into();
        assert_eq!(run.done("Grep", input.clone()).await, expected, "{input}");
    }
}

#[tokio::test]
async fn a_bad_search_says_what_to_change() {
    let run = project();
    run.fails("Grep", json!({"pattern": "f("}), "unclosed group").await;
    run.fails("Grep", json!({"pattern": r"a\nb"}), "multiline").await;
    run.fails("Grep", json!({"pattern": "a", "type": "nonsense"}), "Use glob").await;
    run.fails("Grep", json!({"pattern": "a", "path": "gone"}), "does not exist").await;
    run.fails("Grep", json!({"pattern": "needle", "path": "data.bin"}), "binary").await;
    run.fails("Glob", json!({"pattern": "*", "path": "gone"}), "does not exist").await;
    run.fails("Glob", json!({"pattern": "[a"}), "Invalid pattern").await;
}

#[tokio::test]
async fn a_search_that_finds_nothing_names_a_pdf_that_it_could_not_search() {
    let run = Run::new();
    run.put("docs/guide.pdf", "%PDF-1.7\0");
    let found = run.done("Grep", json!({"pattern": "needle"})).await;
    assert_eq!(found, "No matches. Grep does not see the text of PDFs. Read docs/guide.pdf for that.");
}

#[tokio::test]
async fn pages_of_a_large_result_follow_path_order() {
    let run = Run::new();
    let names: Vec<_> = (0..300).map(|number| format!("{:02}/{number:03}", number / 10)).collect();
    names.iter().for_each(|name| run.put(name, "x\nx\nx\n"));
    let all: Vec<_> = names.iter().flat_map(|name| (1..=3).map(move |line| format!("{name}:{line}:x"))).collect();
    for offset in [0, 100, 700] {
        let input = json!({"pattern": "x", "output_mode": "content", "offset": offset, "head_limit": 100});
        let output = run.call("Grep", input).await;
        assert_eq!(crate::text(&output).lines().take(100).collect::<Vec<_>>(), all[offset..offset + 100]);
        assert_eq!(output.detail, Some(ToolDetail::Matches { files: 300, matches: Some(900) }));
    }
}

#[tokio::test]
async fn a_long_line_is_shown_around_its_match() {
    let run = Run::new();
    run.put("min.js", format!("{0}needle{0}", "中".repeat(50_000)));
    let text = run.done("Grep", json!({"pattern": "needle", "output_mode": "content"})).await;
    assert!(text.len() < 600 && text.contains("中needle中") && !text.contains('\u{FFFD}'), "{text}");
}

#[tokio::test]
async fn glob_lists_by_pattern() {
    let run = project();
    let absolute = format!("{}/*.rs", run.path("src").display());
    let cases = [
        ("**/*.{rs,ts,js}", "src/a.rs\nsrc/deep/b.ts"),
        ("*", ".gitignore\n.hidden\ndata.bin"),
        ("./src/*/*", "src/deep/b.ts"),
        ("built/**", "built/out.js"),
        ("src/a.rs", "src/a.rs"),
        (&absolute, "src/a.rs"),
        ("gone/**", "No files match."),
    ];
    for (pattern, expected) in cases {
        assert_eq!(run.done("Glob", json!({"pattern": pattern})).await, expected, "{pattern}");
    }
}

#[test]
fn a_pattern_that_leaves_the_project_tells_the_gate() {
    let run = Run::new();
    let call = run.prepare("Glob", json!({"pattern": "../logs/**"})).unwrap();
    assert_eq!(call.access(), Access::Read { path: run.folder.path().canonicalize().unwrap().join("logs") });
}

#[tokio::test]
async fn denied_files_stay_out_of_results_even_through_symlinks() {
    let mut run = Run::new();
    run.put("config/open", "needle");
    run.put("config/secret", "needle");
    symlink("config", run.path("alias")).unwrap();
    symlink("secret", run.path("config/link")).unwrap();
    let secret = run.path("config/secret");
    run.context.unreadable = Arc::new(move |path| path == secret);
    for (path, expected) in [("config", "config/open"), ("alias", "alias/open")] {
        assert_eq!(run.done("Grep", json!({"pattern": "needle", "path": path})).await, expected);
        assert_eq!(run.done("Glob", json!({"pattern": "**", "path": path})).await, expected);
    }
    assert_eq!(run.done("Grep", json!({"pattern": "needle", "path": "config/link"})).await, "No matches.");
}
