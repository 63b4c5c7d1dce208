use crate::Home;
use banyan_workspace::{
    diff::{diff, diff_within},
    files::{resolve, write_atomic},
};
use std::{fs, os::unix::fs::MetadataExt};

#[tokio::test]
async fn paths_resolve_through_dangling_links_and_missing_tails() {
    let home = Home::new();
    home.output("mkdir -p real/in; ln -s real/in link; ln -s link/gone dangling; ln -s loop loop").await;
    let root = home.root().canonicalize().unwrap();
    let cases =
        [("link/a/b", "real/in/a/b"), ("dangling", "real/in/gone"), ("link/../new", "real/new"), ("loop", "loop")];
    for (given, real) in cases {
        assert_eq!(resolve(&home.path(given)), root.join(real));
    }
}

#[tokio::test]
async fn a_write_keeps_links_mode_and_owner_and_leaves_nothing_behind() {
    let home = Home::new();
    home.output("touch real usual; chown 1:1 real 2>&-; chmod 750 real; ln -s real link; ln -s new/a dangling").await;
    let identity = |name| home.path(name).metadata().map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
    let before = identity("real");
    write_atomic(&home.path("link"), b"one").unwrap();
    write_atomic(&home.path("dangling"), b"two").unwrap();
    assert_eq!((identity("real"), identity("new/a")), (before, identity("usual")));
    assert_eq!(home.output("cat real new/a; ls -AF").await, "onetwodangling@\nlink@\nnew/\nreal*\nusual\n");
}

#[tokio::test]
async fn only_a_regular_file_is_replaced() {
    let home = Home::new();
    home.output("mkfifo pipe; ln -s loop loop").await;
    for name in ["pipe", "loop"] {
        assert!(write_atomic(&home.path(name), b"x").is_err());
        assert!(!fs::symlink_metadata(home.path(name)).unwrap().is_file());
    }
}

#[test]
fn a_diff_has_numbered_hunks_without_line_endings() {
    let file = diff("a", "1\r\n2\r\n3\r\n4\r\n5\r\n", "1\r\n2\r\n3\r\n4\r\nfive\r\nsix");
    assert_eq!((file.added, file.removed, file.hunks[0].old_start, file.hunks[0].new_start), (2, 1, 2, 2));
    assert_eq!(file.hunks[0].lines, [" 2", " 3", " 4", "-5", "+five", "+six"]);
    assert!(diff("a", "same\n", "same\n").hunks.is_empty());
}

#[test]
fn a_rewrite_of_20000_lines_is_diffed_whole() {
    let lines = |word| (0..20_000).map(|number| format!("{word} {number}\n")).collect::<String>();
    let file = diff("a", lines("old"), lines("new"));
    assert_eq!((file.added, file.removed), (20_000, 20_000));
}

#[test]
fn a_change_anywhere_in_a_long_file_has_its_numbers_and_context() {
    let old: Vec<_> = (1..=5000).map(|number| format!("第 {number} 行\n")).collect();
    for line in (4..4997).step_by(97) {
        let mut new = old.clone();
        new.insert(line, "added\n".into());
        let hunks = diff("a", old.concat(), new.concat()).hunks;
        assert_eq!((hunks.len(), hunks[0].old_start, hunks[0].new_start), (1, line as u32 - 2, line as u32 - 2));
        assert_eq!(hunks[0].lines[2..4], [format!(" 第 {line} 行"), "+added".into()]);
        assert_eq!(hunks[0].lines.len(), 7);
    }
}

#[test]
fn a_diff_past_its_limit_still_shows_what_is_added_and_counts_everything() {
    let file = diff_within("a", b"1\n2\n3\n4\n", b"new\n", 4);
    assert_eq!((file.added, file.removed, file.hunks[1].old_start, file.hunks[1].new_start), (1, 4, 5, 1));
    assert_eq!(file.hunks[0].lines, ["-1", "-2"]);
    assert_eq!(file.hunks[1].lines, ["+new", " [2 lines of this change are not shown]"]);
}
