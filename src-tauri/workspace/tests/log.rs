use banyan_protocol::texts;
use banyan_workspace::{Environment, log, secrets};
use std::{fs, thread};

/// A process has one subscriber, so this is one test.
#[test]
fn the_log_holds_warnings_and_panics_without_secrets_and_stays_small() {
    let folder = tempfile::tempdir().unwrap();
    let (root, file) = (folder.path().to_owned(), folder.path().join(log::FILE));
    log::install(move || Some(root.clone()));

    let variables = [("DEPLOY_TOKEN", "token-of-a-variable"), ("HEADERS", "X-Team: value-of-a-header")];
    Environment::new(variables.map(|(name, value)| (name.into(), value.into())).into(), &["HEADERS".into()]);
    secrets::remember("key-from-the-keychain");
    secrets::remember("key-from-the-keychain-and-more");
    tracing::warn!(target: "banyan", "sent token-of-a-variable, value-of-a-header\nand key-from-the-keychain-and-more.");
    tracing::warn!(target: "banyan", "no answer from https://ann:pa@ss@example.test/v1?key=abc in time");
    tracing::error!(target: "hyper", "a library's request");
    for _ in 0..2 {
        log::alert(texts::keys_exposed("key-from-the-keychain"));
    }
    thread::spawn(|| panic!("bad token-of-a-variable")).join().unwrap_err();

    let text = fs::read_to_string(&file).unwrap();
    assert!(text.contains("WARN banyan: sent [hidden], [hidden] and [hidden]. (process "), "{text}");
    assert!(text.contains("from https://[hidden]@example.test/v1?[hidden] in time"), "{text}");
    assert!(text.lines().any(|line| line.contains("log.rs:") && line.contains("bad [hidden]")), "{text}");
    assert!(!text.contains("library"), "{text}");
    let warnings = log::take_warnings().into_iter().filter(|warning| warning.english.contains("[hidden]"));
    assert_eq!(warnings.collect::<Vec<_>>(), [texts::keys_exposed("[hidden]")]);

    // Each line opens the file anew, so these threads share it as processes do.
    let filler = "x".repeat(3000);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..300).for_each(|_| tracing::warn!(target: "banyan", "{filler}.")));
        }
    });
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    assert!(files.len() <= 2 && (1 << 20..3 << 20).contains(&text.len()), "{} bytes in {files:?}", text.len());
    assert!(text.lines().all(|line| !line.contains("xxx") || line.contains(&format!(": {filler}. (process "))));
}
