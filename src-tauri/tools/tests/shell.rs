use crate::{Run, text};
use banyan_protocol::{Outcome, ToolDetail};
use banyan_tools::{cut, run_command};
use parking_lot::Mutex;
use serde_json::json;
use std::{fs, sync::Arc};

#[tokio::test]
async fn a_command_gives_both_streams_in_order_and_its_exit_code() {
    let run = Run::new();
    let output = run.call("Bash", json!({"command": "echo a; echo b >&2; echo c; cd /; exit 3"})).await;
    assert_eq!((output.outcome, text(&output).as_str()), (Outcome::Failed, "a\nb\nc\n[Exit code 3]"));
    assert_eq!(
        output.detail,
        Some(ToolDetail::Command { exit_code: Some(3), timed_out: false, failed_in_pipe: None, log: None })
    );
    assert_eq!(run.done("Bash", json!({"command": "pwd"})).await, run.context.workdir.root.to_string_lossy());
    assert!(!run.context.log.parent().unwrap().exists());
}

#[tokio::test]
async fn long_output_is_cut_for_the_model_and_kept_whole() {
    let mut run = Run::new();
    let live = Arc::new(Mutex::new(String::new()));
    let shown = live.clone();
    run.context.on_output = Arc::new(move |piece| shown.lock().push_str(piece));
    let text = run.done("Bash", json!({"command": "seq 1000000 | tee whole"})).await;
    assert!(text.starts_with("1\n2\n") && text.ends_with("\n1000000") && text.len() < 31_000);
    assert!(text.contains(&*run.context.log.to_string_lossy()));
    assert!(fs::read(&run.context.log).unwrap() == run.get("whole"));
    assert!(live.lock().ends_with("\n1000000\n") && live.lock().len() < 1 << 20);
}

#[tokio::test]
async fn a_stopped_command_gives_its_output_so_far_which_was_in_the_log_already() {
    let mut run = Run::new();
    let (cancel, log) = (run.context.cancel.clone(), run.context.log.clone());
    run.context.on_output = Arc::new(move |piece| {
        assert_eq!(fs::read_to_string(&log).unwrap(), piece);
        cancel.cancel();
    });
    let output = run_command("echo found; sleep 999", None, run.context.clone()).await;
    assert_eq!((output.outcome, text(&output).as_str()), (Outcome::Cancelled, "found\n[Stopped before it finished.]"));
}

#[tokio::test]
async fn the_model_is_told_of_a_time_out_and_of_jobs_that_were_stopped() {
    let run = Run::new();
    run.fails("Bash", json!({"command": "sleep 999", "timeout": 50}), "Timed out after 50ms").await;
    assert!(run.done("Bash", json!({"command": "sleep 999 &"})).await.contains("Use run_in_background"));
    run.fails("Bash", json!({"command": ":".repeat(3 << 20)}), "too long").await;
}

#[test]
fn a_cut_keeps_characters_whole_and_admits_a_failed_log() {
    let run = Run::new();
    let whole = "中".repeat(20_000);
    assert!(!cut(whole.clone(), &run.context.log).contains('\u{FFFD}'));
    assert_eq!(fs::read_to_string(&run.context.log).unwrap(), whole);
    assert!(cut(whole, &run.context.log.join("under-a-file")).contains("could not all be saved"));
}

#[tokio::test]
async fn colours_are_kept_from_the_model_and_the_log_but_not_from_the_window() {
    let run = Run::new();
    let command = r"printf '\e[1;3'; printf '1mFAIL\e(B\e[m \e]8;;http://a\e\\link\e]8;;\a\n1%%\r99%%\r\n\e]open\nend'";
    let output = run.call("Bash", json!({"command": command})).await;
    assert_eq!(crate::text(&output), "FAIL link\n99%\n\nend");
    assert!(output.coloured.unwrap().starts_with("\x1b[1;31mFAIL"));
    assert_eq!(run.call("Bash", json!({"command": "echo plain"})).await.coloured, None);

    run.done("Bash", json!({"command": r"printf '\e[32mok\e[0m\n%.0s' {1..20000}"})).await;
    assert_eq!(std::fs::read_to_string(&run.context.log).unwrap(), "ok\n".repeat(20_000));
}
