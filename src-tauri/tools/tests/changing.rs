use crate::{Run, utf16};
use banyan_protocol::Outcome;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "a", "old_string": old, "new_string": new})
}

async fn having_read(bytes: impl AsRef<[u8]>) -> Run {
    let run = Run::new();
    run.put("a", bytes);
    run.done("Read", json!({"file_path": "a"})).await;
    run
}

async fn edited(bytes: impl AsRef<[u8]>, old: &str, new: &str) -> Vec<u8> {
    let run = having_read(bytes).await;
    run.done("Edit", edit(old, new)).await;
    run.get("a")
}

#[tokio::test]
async fn an_lf_edit_keeps_the_bom_and_each_lines_ending() {
    let cases = [
        ("\u{FEFF}a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "\u{FEFF}a\r\nx\r\ny\r\nc\r\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nnew\nc\nD\n", "a\r\nb\nnew\nc\r\nD\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
    ];
    for (before, old, new, after) in cases {
        assert_eq!(String::from_utf8(edited(before, old, new).await).unwrap(), after);
    }
}

#[tokio::test]
async fn an_edit_leaves_the_other_bytes_of_any_encoding() {
    for foreign in [&b"caf\xe9"[..], b"\xd6\xd0\xce\xc4", b"\xf0\x9f\xc0\x80"] {
        let file = |word: &[u8]| [foreign, b" = ", word, b"\n", foreign].concat();
        assert_eq!(edited(file(b"old"), "old", "new").await, file(b"new"));
    }
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(edited(utf16("中\r\n😀\r\n", order), "中\n", "文\né\n").await, utf16("文\r\né\r\n😀\r\n", order));
    }
}

#[tokio::test]
async fn a_change_that_would_damage_a_legacy_encoding_is_refused() {
    let run = having_read(b"caf\xe9 old").await;
    run.fails("Edit", edit("old", "né"), "mix two encodings").await;
    run.fails("Edit", edit("caf\u{FFFD}", "tea"), "only the ASCII").await;
    run.fails("Write", json!({"file_path": "a", "content": "caf\u{FFFD} new"}), "not UTF-8").await;
    assert_eq!(run.get("a"), b"caf\xe9 old");
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn replacing_all_in_a_crlf_file_is_as_in_its_lf_twin(rest in "[ab\n]{0,24}", old in "[ab\n]{1,3}", new in "[abc\n]{0,6}") {
        prop_assume!(old != new);
        let text = format!("{rest}{old}{rest}\n");
        let after = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let run = having_read(text.replace('\n', "\r\n")).await;
            run.done("Edit", json!({"file_path": "a", "old_string": old, "new_string": new, "replace_all": true})).await;
            String::from_utf8(run.get("a")).unwrap()
        });
        prop_assert_eq!(after, text.replace(&old, &new).replace('\n', "\r\n"));
    }
}

#[tokio::test]
async fn a_match_must_be_exact_and_unique() {
    let run = having_read("x = 1\nx = 1\n\taaa b\n").await;
    run.fails("Edit", edit("x = 1", "y"), "occurs 2 times in a (lines 1, 2)").await;
    run.fails("Edit", edit("aa", "y"), "occurs 2 times").await;
    run.fails("Edit", edit("", "y"), "is empty").await;
    run.fails("Edit", edit("b", "b"), "the same").await;
}

#[tokio::test]
async fn a_file_that_was_not_read_or_has_changed_since_is_refused() {
    let run = Run::new();
    run.put("a", "one");
    run.fails("Edit", edit("one", "two"), "Read a before").await;
    run.fails("Write", json!({"file_path": "a", "content": ""}), "Read a before").await;
    run.done("Read", json!({"file_path": "a"})).await;
    run.done("Edit", edit("one", "two")).await;

    let call = run.prepare("Edit", edit("two", "three")).unwrap();
    assert_eq!(call.preview(&run.context).unwrap().unwrap().hunks[0].lines, ["-two", "+three"]);
    assert_eq!(run.get("a"), b"two");
    run.put("a", "two, and the user's two");
    assert!(crate::text(&call.run(run.context.clone()).await).contains("has changed since"));
    assert_eq!(run.get("a"), b"two, and the user's two");
}

#[tokio::test]
async fn an_edit_applies_after_a_formatter_touched_other_lines_but_write_does_not() {
    let run = having_read("one\ntwo;;\n").await;
    run.put("a", "one\ntwo;\n");
    assert!(run.done("Edit", edit("one", "1")).await.contains("Other parts of it have changed"));
    run.fails("Write", json!({"file_path": "a", "content": ""}), "has changed since").await;
    assert_eq!(run.get("a"), b"1\ntwo;\n");
}

#[tokio::test]
async fn other_quotes_and_whitespace_match_and_the_files_own_stay() {
    let cases = [
        (
            "        a\n            b\n",
            "    a\n        b",
            "    a\n        b\n            c",
            "        a\n            b\n                c\n",
        ),
        ("\ta\n", "    a", "    if a\n        b\nc", "\tif a\n\t\tb\nc\n"),
        ("// It’s “fast” — or not.\n", "It's \"fast\" - or", "It's \"slow\" - or", "// It’s “slow” — or not.\n"),
        (
            "if a {  \r\n\tb()\r\n}\r\n",
            "if a {\n    b()\n",
            "if a {\n    b()\n    c()\n",
            "if a {  \r\n\tb()\r\n\tc()\r\n}\r\n",
        ),
        (
            "class A:\n    def f():\n        x\n",
            "def f():\n    x",
            "def g():\n    y",
            "class A:\n    def g():\n        y\n",
        ),
    ];
    for (before, old, new, after) in cases {
        assert_eq!(String::from_utf8(edited(before, old, new).await).unwrap(), after);
    }
}

#[tokio::test]
async fn a_miss_quotes_the_real_lines_and_names_the_difference() {
    let text = "start\nfn area() {\n\tlet width = 10;\n\n\twidth * height\n}\n“x” “x”\n";
    let run = having_read(text).await;
    let cases = [
        (
            "fn area() {\n\tlet width = 12;",
            "y",
            "Line 3 has \"0;\" where yours has \"2;\".\n2\tfn area() {\n3\t\tlet width = 10;",
        ),
        ("    let width = 10;", "    if a {\n      b", "Line 3 is indented with 1 tabs, and yours with 4 spaces"),
        ("\tlet width = 10;\n\twidth * 2", "y", "Line 4 is blank, unlike yours"),
        ("let mut width = 10;", "y", "3\t\tlet width = 10;"),
        ("2\tfn area() {", "y", "Leave out the number"),
        ("\"x\"", "y", "7\t“x” “x”"),
        ("volume", "y", "Nothing like it"),
    ];
    for (old, new, cause) in cases {
        run.fails("Edit", edit(old, new), cause).await;
    }
    assert_eq!(run.get("a"), text.as_bytes());
}

#[tokio::test]
async fn a_path_that_nearly_matches_is_answered_with_the_real_one() {
    let mut run = Run::new();
    run.context.unreadable = std::sync::Arc::new(|path| path.ends_with("secret.txt"));
    for name in ["src/net/client.ts", "tests/client.ts", "src/Button.tsx", "src/settings.rs", "src/secret.txt"] {
        run.put(name, "");
    }
    for (given, meant) in [
        ("/elsewhere/net/client.ts", "src/net/client.ts?"),
        ("client.ts", "src/net/client.ts or tests/client.ts?"),
        ("src/Button.ts", "src/Button.tsx?"),
        ("src/setitngs.rs", "src/settings.rs?"),
    ] {
        run.fails("Read", json!({"file_path": given}), &format!("Did you mean {meant}")).await;
        run.fails("Edit", json!({"file_path": given, "old_string": "a", "new_string": "b"}), meant).await;
    }
    assert_eq!(crate::text(&run.call("Read", json!({"file_path": "secret.txt"})).await), "secret.txt does not exist.");
}

#[tokio::test]
async fn edits_that_race_lose_nothing() {
    let run = having_read("0 1 2 3 4 5").await;
    let start = |digit: u8| run.prepare("Edit", edit(&digit.to_string(), "x")).unwrap().run(run.context.clone());
    let outputs = futures_util::future::join_all([0, 1, 2, 3, 4, 5, 5].map(start)).await;
    assert_eq!(outputs.iter().filter(|output| output.outcome == Outcome::Done).count(), 6);
    assert_eq!(run.get("a"), b"x x x x x x");
}

#[tokio::test]
async fn an_edit_goes_through_a_symlink_and_respects_the_mode() {
    let run = Run::new();
    run.put("real", "one");
    symlink("real", run.path("a")).unwrap();
    fs::set_permissions(run.path("real"), Permissions::from_mode(0o751)).unwrap();
    run.done("Read", json!({"file_path": "real"})).await;
    run.done("Edit", edit("one", "two")).await;
    assert!(run.path("a").is_symlink());
    assert_eq!(
        (run.get("real"), run.path("real").metadata().unwrap().permissions().mode() & 0o777),
        (b"two".into(), 0o751)
    );
    fs::set_permissions(run.path("real"), Permissions::from_mode(0o444)).unwrap();
    run.fails("Edit", edit("two", "three"), "read-only").await;
}

#[tokio::test]
async fn write_makes_folders_and_keeps_how_a_file_was_saved() {
    let run = having_read("\u{FEFF}old\r\n").await;
    run.done("Write", json!({"file_path": "a", "content": "x\ny\n"})).await;
    assert_eq!(run.get("a"), "\u{FEFF}x\r\ny\r\n".as_bytes());
    assert_eq!(run.done("Write", json!({"file_path": "new/b", "content": "x\n"})).await, "Created new/b.");
    assert_eq!(run.get("new/b"), b"x\n");
}
