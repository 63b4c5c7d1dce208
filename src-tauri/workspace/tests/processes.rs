use crate::Home;
use banyan_workspace::{
    Environment,
    process::{self, Channel, Ending, Options},
};
use std::{process::Stdio, time::Duration};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_util::sync::CancellationToken;

#[tokio::test]
async fn input_is_fed_while_each_stream_is_read() {
    let (home, input) = (Home::new(), vec![b'x'; 1 << 20]);
    let options =
        Options { stdin: Some(&input), separate_stderr: true, variables: &[("A", "b")], ..Options::default() };
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let keep = |channel, bytes: &[u8]| {
        if channel == Channel::Stdout { &mut stdout } else { &mut stderr }.extend_from_slice(bytes)
    };
    let script = "cat; echo $A >&2; kill $$";
    let ending = process::run(script, home.root(), &home.environment, &options, &CancellationToken::new(), keep).await;
    assert_eq!(ending.unwrap(), Ending::Exited { code: 143, leftovers: false });
    assert!(stdout == input && stderr == b"b\n");
}

#[tokio::test]
async fn a_job_that_holds_the_pipe_is_ended_and_does_not_hang_the_call() {
    let home = Home::new();
    let pulse = home.pulse().await;
    let result = home.run("exec 9>pulse; sleep 999 & echo done", &Options::default()).await;
    assert_eq!(result, (Ending::Exited { code: 0, leftovers: true }, "done\n".into()));
    pulse.ends().await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn stop_asks_first_and_then_ends_even_what_detached_itself() {
    for is_sealed in [false, true] {
        let home = Home::new();
        let entry = is_sealed.then(|| crate::sandbox::around(home.root(), &home.environment));
        let sandbox = entry.as_ref();
        let pulse = home.pulse().await;
        let script = r#"exec 9>pulse; trap 'echo tidied; exit' TERM
            env -i setsid sleep 999 &
            (setsid sh -c "trap '' TERM; echo ready; exec sleep 999" &)
            wait"#;
        assert_eq!(
            home.run(script, &Options { sandbox, ..Options::default() }).await,
            (Ending::Cancelled, "ready\ntidied\n".into())
        );
        pulse.ends().await;
    }
}

#[tokio::test]
async fn a_command_that_never_stops_printing_still_times_out() {
    let home = Home::new();
    let options = Options { timeout: Some(Duration::from_millis(100)), ..Options::default() };
    let ending =
        process::run("yes", home.root(), &home.environment, &options, &CancellationToken::new(), |_, _| {}).await;
    assert_eq!(ending.unwrap(), Ending::TimedOut);
}

#[tokio::test]
async fn dropping_the_call_kills_the_command() {
    let home = Home::new();
    let pulse = home.pulse().await;
    let (started, never, options) = (CancellationToken::new(), CancellationToken::new(), Options::default());
    let script = "exec 9>pulse; sleep 999 & echo; wait";
    let call = process::run(script, home.root(), &home.environment, &options, &never, |_, _| started.cancel());
    assert!(started.run_until_cancelled(call).await.is_none());
    pulse.ends().await;
}

/// Runs a second copy of itself in Banyan's part.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn commands_cannot_read_banyans_keys_and_do_not_survive_its_kill() {
    if let Ok(sealed) = std::env::var("SEALED") {
        let environment = Environment::new(std::env::vars().collect(), &["MODEL_KEY".into()]);
        let folder = std::env::current_dir().unwrap();
        let entry = (sealed == "true").then(|| crate::sandbox::around(&folder, &environment));
        let options = Options { sandbox: entry.as_ref(), ..Options::default() };
        let script = r#"exec 9>pulse; sleep 999 &
            timeout 999 sh -c "echo keys: $(cat /proc/{$$,$PPID}/environ | grep -ac dummy); sleep 999"; :"#;
        let show = |_, bytes: &[u8]| print!("{}", String::from_utf8_lossy(bytes));
        let ending = process::run(script, &folder, &environment, &options, &CancellationToken::new(), show).await;
        panic!("ended before it was killed: {ending:?}");
    }
    for sealed in [false, true] {
        let home = Home::new();
        let pulse = home.pulse().await;
        let mut banyan = tokio::process::Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "do_not_survive_its_kill"])
            .env_clear()
            .envs([("SEALED", &*sealed.to_string()), ("MODEL_KEY", "dummy"), ("BRAVE_API_KEY", "dummy")])
            .current_dir(home.root())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let (mut lines, mut line) = (BufReader::new(banyan.stdout.take().unwrap()).lines(), String::new());
        while !line.contains("keys:") {
            line = lines.next_line().await.unwrap().unwrap();
        }
        assert!(line.ends_with("keys: 0"), "{line}");
        banyan.kill().await.unwrap();
        pulse.ends().await;
    }
}

#[tokio::test]
async fn the_login_path_is_asked_for_once_and_merged_without_loss() {
    let variables = [("SHELL", "/bin/bash"), ("PATH", "/venv:/usr/bin:/bin:/last")];
    let mut home = Home::within(tempfile::tempdir().unwrap(), &variables);
    home.put(".bash_profile", "printf welcome; echo x >> ~/logins; export PATH=/nvm:/usr/bin:/bin:/games");
    assert_eq!(home.output("echo $PATH").await, "/venv:/nvm:/usr/bin:/bin:/last:/games\n");
    home = Home::within(home.folder, &variables);
    assert_eq!(home.output("cat logins").await, "x\n");
}

#[tokio::test]
async fn a_broken_login_shell_leaves_the_given_path() {
    let home = Home::within(tempfile::tempdir().unwrap(), &[("SHELL", "/missing"), ("PATH", "/usr/bin:/bin")]);
    assert_eq!(home.output("echo $PATH").await, "/usr/bin:/bin\n");
}
