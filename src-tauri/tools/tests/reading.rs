use crate::{Run, utf16};
use banyan_protocol::{Access, Content};
use banyan_tools::Workdir;
use base64::{Engine, prelude::BASE64_STANDARD};
use image::{ImageFormat, RgbImage};
use serde_json::json;
use std::sync::Arc;

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let run = Run::new();
    let forms = [
        "één\ntwo".into(),
        "\u{FEFF}één\r\ntwo\r\n".into(),
        utf16("één\r\ntwo\r\n", u16::to_le_bytes),
        utf16("één\ntwo\n", u16::to_be_bytes),
    ];
    for bytes in forms {
        run.put("a", bytes);
        assert_eq!(run.done("Read", json!({"file_path": "a"})).await, "1\téén\n2\ttwo");
    }
}

#[tokio::test]
async fn a_part_says_where_to_go_on() {
    let run = Run::new();
    run.put("a", "a\nb\nc\nd\ne");
    run.put("empty", "");
    let part = run.done("Read", json!({"file_path": "a", "offset": 2, "limit": 2})).await;
    assert_eq!(part, "2\tb\n3\tc\n[2 more lines. Go on with offset 4.]");
    assert_eq!(run.done("Read", json!({"file_path": "a", "offset": 9})).await, "[The file ends at line 5.]");
    assert_eq!(run.done("Read", json!({"file_path": "empty"})).await, "[The file is empty.]");
}

#[tokio::test]
async fn a_file_with_a_50_mb_line_is_read_in_part_and_can_then_be_edited() {
    let run = Run::new();
    run.put("big", format!("{}\nlast\n", "x".repeat(50 << 20)));
    let text = run.done("Read", json!({"file_path": "big"})).await;
    assert!(text.len() < 5000 && text.ends_with("… [line cut: it has 52428801 bytes]\n2\tlast"));
    run.done("Edit", json!({"file_path": "big", "old_string": "last", "new_string": "end"})).await;
    assert!(run.get("big").ends_with(b"x\nend\n"));
}

#[tokio::test]
async fn what_is_not_text_is_refused_with_the_reason() {
    let run = Run::new();
    run.put("folder/program", b"\x7fELF\0\0");
    run.put("broken.png", b"\x89PNG\r\n\x1a\nbroken");
    run.put("paper", "%PDF-1.7");
    run.done("Bash", json!({"command": "mkfifo pipe"})).await;
    let cases = [
        ("folder", "is a folder"),
        ("folder/program", "binary"),
        ("broken.png", "Cannot show"),
        ("paper", "PDF"),
        ("pipe", "not a regular file"),
        ("missing", "does not exist"),
        ("~/a", "absolute path"),
    ];
    for (path, cause) in cases {
        run.fails("Read", json!({"file_path": path}), cause).await;
    }
}

#[tokio::test]
async fn an_image_is_typed_by_content_and_shrunk_to_what_providers_take() {
    let run = Run::new();
    RgbImage::new(8, 4).save_with_format(run.path("small.jpg"), ImageFormat::Png).unwrap();
    RgbImage::new(8100, 81).save(run.path("wide.png")).unwrap();
    for (name, size) in [("small.jpg", (8, 4)), ("wide.png", (2000, 20))] {
        let output = run.call("Read", json!({"file_path": name})).await;
        let Some(Content::Image { media_type, data }) = output.content.last() else { panic!("{output:?}") };
        let sent = image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap();
        assert_eq!((media_type.as_str(), (sent.width(), sent.height())), ("image/png", size));
    }
}

#[test]
fn paths_into_the_main_checkout_lead_to_the_copy() {
    let mut run = Run::new();
    run.context.workdir = Arc::new(Workdir {
        copy: Some(banyan_tools::Mapping { seen: "/main".into(), real: "/main/data/copy".into() }),
        ..Workdir::at("/main/data/copy".into())
    });
    let cases = [
        ("/main/src/a", "/main/data/copy/src/a"),
        ("/main/data/copy/a", "/main/data/copy/a"),
        ("../../a", "/main/data/copy/a"),
        ("/main/../other/a", "/other/a"),
        ("/mainly/a", "/mainly/a"),
    ];
    for (given, path) in cases {
        let call = run.prepare("Write", json!({"file_path": given, "content": ""})).unwrap();
        assert_eq!(call.access(), Access::Write { path: path.into() });
    }
}
