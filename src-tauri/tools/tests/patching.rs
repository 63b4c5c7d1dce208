use crate::Run;
use banyan_tools::Patch;
use serde_json::json;
use std::{fs, os::unix::fs::PermissionsExt};

async fn apply(run: &Run, body: &str) -> Result<(), String> {
    let plan =
        Patch::parse(&json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch\n")}))?.plan(&run.context)?;
    plan.unread.iter().for_each(|stamp| run.context.seen.record(stamp));
    for (tool, input) in plan.calls {
        run.done(tool, input).await;
    }
    Ok(())
}

#[tokio::test]
async fn hunks_go_where_their_context_and_anchors_say() {
    let twins = "def a():\n    pass\n\ndef b():\n    pass\n";
    let cases = [
        (twins, "@@ def b():\n-    pass\n+    go()", "def a():\n    pass\n\ndef b():\n    go()\n"),
        (twins, "@@\n-    pass\n+    one\n\n@@\n-    pass\n+    two", "def a():\n    one\n\ndef b():\n    two\n"),
        (twins, "@@\n-    pass\n+    last\n*** End of File", "def a():\n    pass\n\ndef b():\n    last\n"),
        (twins, "@@ def a():\n+    first", "def a():\n    first\n    pass\n\ndef b():\n    pass\n"),
        ("a\nb\nc\n", "@@\n-c\n+C\n@@ -1,1 +1,1 @@\n-a\n+A", "A\nb\nC\n"),
        ("\u{FEFF}a\r\nb", " a\n+x\n b", "\u{FEFF}a\r\nx\r\nb"),
        ("\t“a”  \n\tb\n", "@@\n   \"a\"\n-  b\n+  c", "\t“a”  \n\tc\n"),
        ("", "@@\n+a", "a\n"),
    ];
    for (before, hunks, after) in cases {
        let run = Run::new();
        run.put("a", before);
        apply(&run, &format!("*** Update File: a\n{hunks}")).await.unwrap();
        assert_eq!(String::from_utf8(run.get("a")).unwrap(), after, "{hunks}");
    }
}

#[tokio::test]
async fn files_are_added_replaced_deleted_and_moved_as_they_were_saved() {
    let run = Run::new();
    for (name, text) in [("gone", "x"), ("anew", "old\n"), ("run.sh", "a\r\nb\r\n")] {
        run.put(name, text);
    }
    fs::set_permissions(run.path("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let patch = "*** Add File: new/one\n+1\n+\n*** Delete File: gone\n*** Delete File: anew\n*** Add File: anew\n+new\n\
                 *** Update File: run.sh\n*** Move to: bin/run\n@@\n-b\n+c";
    apply(&run, patch).await.unwrap();
    assert_eq!(["new/one", "anew", "bin/run"].map(|name| run.get(name)), [&b"1\n\n"[..], b"new\n", b"a\r\nc\r\n"]);
    assert!(!run.path("gone").exists() && !run.path("run.sh").exists());
    assert_ne!(run.path("bin/run").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[tokio::test]
async fn a_bad_patch_says_what_the_next_try_needs() {
    let run = Run::new();
    run.put("src/a.rs", "let width = 10;\nok\nok\n");
    for (patch, cause) in [
        ("*** Update File: src/a.rs\n@@\n-let width = 12;\n+x", "1\tlet width = 10;"),
        ("*** Update File: src/a.rs\n@@ fn absent\n-ok\n+x", "Hunk 1 does not match src/a.rs in one place"),
        ("*** Update File: src/a.rs\n@@\nok", "Line 4 of the patch"),
        ("*** Update File: a.rs\n@@\n-ok", "Did you mean src/a.rs?"),
        ("*** Update File: src/a.rs\n@@\n ok", "would change nothing"),
        ("", "names no file"),
    ] {
        let error = apply(&run, patch).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
