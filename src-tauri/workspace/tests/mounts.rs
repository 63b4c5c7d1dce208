use crate::Home;
use banyan_workspace::{
    files::{resolve, write_atomic},
    mounts::{Mount, Mounts, has_overlays},
};
use std::{fs, os::unix::fs::symlink, process::Command};

#[test]
fn an_overlay_is_seen_only_through_its_mounts_and_keeps_its_writes_apart() {
    let home = Home::new();
    assert!(has_overlays(&home.path("data")));
    home.put("a,b:c/file", "lower");
    home.put("project/file", "the user's");
    fs::create_dir(home.path("data/mounted")).unwrap();
    let (at, scratch) = (home.path("data/mounted"), home.path("data/scratch"));
    let mounts = Mounts::new().unwrap();
    let overlay = Mount::Overlay { lower: vec![home.path("a,b:c")], scratch, at: at.clone() };
    mounts.add(&[overlay, Mount::Bind { from: at.clone(), at: home.path("project") }]).unwrap();

    symlink(mounts.reach(&at), home.path("data/copy")).unwrap();
    assert_eq!(resolve(&home.path("data/copy/new/../file")), home.path("data/copy/file"));
    write_atomic(&home.path("data/copy/file"), b"upper").unwrap();

    let mut cat = Command::new("cat");
    mounts.enter(cat.arg("file"), &home.path("project")).unwrap();
    assert_eq!(cat.output().unwrap().stdout, b"upper");
    let read = |name| fs::read_to_string(home.path(name)).unwrap();
    assert_eq!(["a,b:c/file", "project/file", "data/scratch/upper/file"].map(read), ["lower", "the user's", "upper"]);
}

#[test]
fn a_link_that_only_looks_like_the_way_into_mounts_is_followed() {
    let home = Home::new();
    home.put("folder/file", "");
    let mounts = Mounts::new().unwrap();
    symlink(mounts.reach(&home.path("folder")), home.path("link")).unwrap();
    assert_eq!(resolve(&home.path("link/file")), home.path("folder/file"));
}
