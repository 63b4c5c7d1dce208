//! Copies as overlays on layers that they share.

use super::*;
use banyan_workspace::mounts::{Mount, Mounts};
use std::sync::{Arc, Mutex};

const TREE: &str = "find . -path ./.git -prune -o -printf '%P %y %l\\n' -type f -exec cksum {} + | sort";

fn layers(project: &Project) -> usize {
    project.sh("find ../data/changes/layers -maxdepth 3 -name manifest").lines().count()
}

#[test]
fn each_copy_keeps_the_checkout_as_it_was_through_any_later_saves() {
    let project = Project::new("echo node_modules > .gitignore");
    let saves = [
        "mkdir -p d/e node_modules/p/lib; echo 1 > d/e/f; echo 1 > node_modules/p/lib/x",
        "echo 2 > d/e/f",
        "rm -r d node_modules/p/lib",
        "mkdir -p d/e node_modules/p/lib; echo 3 > d/g",
        "rm -r d; echo file > d",
        "rm d; mkdir -p d/e; echo 4 > node_modules/p/new",
        "rm -r d; ln -s node_modules d",
        "echo 5 > next; mv next node_modules/p/new",
        "echo 6 >> node_modules/p/new",
        "mv node_modules/p node_modules/q",
        "rm d a.txt; git commit -qam gone",
        "git checkout -q HEAD~ a.txt",
    ];
    let take =
        |(index, save): (usize, &&str)| (project.sh(&format!("{save}; {TREE}")), project.copy(&index.to_string()));
    let copies = Vec::from_iter(saves.iter().enumerate().map(take));
    for ((tree, copy), save) in copies.iter().zip(saves) {
        assert_eq!(project.inside(copy, &format!("git fsck 2>/dev/null >&2; {TREE}")), *tree, "after {save}");
    }
}

#[test]
fn a_later_copy_costs_what_changed_and_pruning_frees_what_no_copy_uses() {
    let project = Project::new("head -c 3000000 /dev/urandom > large");
    project.sh("git gc -q");
    let used = || project.stores().disk_use().snapshots + project.stores().disk_use().copies;
    // A file that was written just now is copied again, in case it was still changing.
    while !disk::is_settled(&project.folder.root.join(".git").metadata().unwrap()) {}
    project.task("first", "echo 1 > new");
    let before = used();
    project.write("a.txt", "saved");
    project.task("second", "git status; grep saved a.txt; git show HEAD:a.txt | git hash-object -w --stdin");
    assert!(used() - before < 1_000_000);

    prune_store(&project.store, Duration::ZERO, &[]).unwrap();
    assert_eq!(layers(&project), 1);
    assert_eq!(project.inside(&project.copy("first"), "cat new; head -1 a.txt"), "1\nline 1");
    project.accept("first", None);
    prune_store(&project.store, Duration::ZERO, &[]).unwrap();
    assert_eq!(layers(&project), 0);
}

#[test]
fn a_copy_that_a_dead_process_left_is_mounted_again_and_nothing_counts_as_deleted() {
    let mut project = Project::new("echo 1 > gone");
    let root = project.task("coder", "rm gone; echo 2 > new").folder.root;
    project.sh(&format!("ln -sfn /proc/0/fd/3/gone {0}; echo '{{}}' > {0}/../../holders/dead || true", root.display()));
    project.reopen();
    crate::refresh_copy(&project.store, &"coder".into()).unwrap();
    assert_eq!(names(&project.review("coder").files), ["gone", "new"]);
    assert_eq!(fs::read_to_string(root.join("new")).unwrap(), "2\n");
}

#[test]
fn two_stores_share_one_mount_which_outlasts_the_first() {
    let project = Project::new("");
    let other = open_store(&project.store.data.path, &project.home);
    let (first, second) = (project.copy("coder"), Worktree::open(&other, &project.request("coder")).unwrap());
    assert_eq!(project.inside(&second, "head -1 a.txt; test ! -e new"), "line 1");
    project.inside(&first, "echo 1 | tee a.txt new");
    assert_eq!(project.inside(&second, "cat a.txt new"), "1\n1");

    drop(first);
    assert!(second.folder.root.join(".git/HEAD").exists());
    crate::refresh_copy(&other, &"coder".into()).unwrap();
    assert_eq!(names(&project.review("coder").files), ["a.txt", "new"]);
}

#[test]
fn a_large_first_copy_can_be_read_before_it_is_made() {
    let project = Project::new("printf '.env\\nmany\\n' > .gitignore");
    project.sh("echo key > .env; mkdir many; cd many; seq 5001 | xargs touch");
    let root = project.folder.copy_for(&project.store.data.path, &"coder".into()).root;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let (early, layers) = (seen.clone(), project.store.data.layers_folder());
    let look = move || {
        let is_empty = crate::folder_size(&layers) == 0;
        early.lock().unwrap().extend([is_empty, root.join("a.txt").exists(), root.join(".env").exists()]);
    };
    let request = WorktreeRequest { on_readable: Some(Box::new(look)), ..project.request("coder") };
    assert_eq!(project.inside(&Worktree::open(&project.store, &request).unwrap(), "ls many | wc -l"), "5001");
    assert_eq!(*seen.lock().unwrap(), [true, true, false]);
}

#[test]
fn many_packages_are_linked_and_neither_side_sees_the_other_replace_them() {
    let project = Project::new("echo node_modules > .gitignore");
    project.sh("mkdir -p node_modules/p; cd node_modules/p; seq 5001 | xargs touch");
    let first = project.task("first", "echo agent >> node_modules/p/1");
    assert_eq!(project.sh("stat -c '%h %s' node_modules/p/1"), "2 0");
    project.sh("rm node_modules/p/2; echo user > node_modules/p/2");
    let look = "cat node_modules/p/1 node_modules/p/2";
    assert_eq!([&first, &project.copy("second")].map(|copy| project.inside(copy, look)), ["agent", "user"]);
}

#[test]
fn a_whole_copy_can_be_exported_with_its_commits() {
    Project::both_ways("", |project| {
        project.task("coder", "echo 1 > new; git add new; git commit -qm mine");
        let target = project.home.join("exported");
        crate::export_copy(&project.store, &"coder".into(), &target).unwrap();
        assert_eq!(project.sh_in(&target, "ls; git status -s; git log --format=%s"), "a.txt\nnew\nmine\nstart");
        assert!(crate::export_copy(&project.store, &"coder".into(), &target).is_err());
    });
}

/// The folder and the row are as version 0.1 wrote them.
#[test]
fn a_copy_from_the_first_release_is_reviewed_resumed_and_accepted() {
    let project = Project { overlays: false, ..Project::new("echo node_modules > .gitignore") };
    project.sh("mkdir -p node_modules/old node_modules/gone; echo 1 > node_modules/old/x");
    let root = project.task("coder", "echo 1 > new").folder.root;
    let (source, home) = (&project.folder.root, root.ancestors().nth(2).unwrap());
    let user = source.display();
    let (modules, mounts) = (source.join("node_modules"), Mounts::new().unwrap());
    let overlay =
        Mount::Overlay { lower: vec![modules.clone()], scratch: home.join("overlays/0"), at: modules.clone() };
    mounts.add(&[overlay]).unwrap();
    project.sh_in(&mounts.reach(&modules), "rmdir gone; echo 2 > installed");
    drop(mounts);
    project.sh_in(
        &root,
        &format!(
            "rm -r .git/objects/?? node_modules/*; echo {user}/.git/objects > .git/objects/info/alternates
             ln -s {user}/node_modules/* node_modules; git add new; git commit -qm mine"
        ),
    );
    let layout = format!(
        r#"{{"repositories":[{{"path":"","objects":"{user}/.git/objects","tips":["{}"]}}],"overlaid":["node_modules"]}}"#,
        project.sh("git rev-parse HEAD")
    );
    project.store.transaction(|db| db.run("UPDATE copies SET layout = ?", &layout)).unwrap();
    assert_eq!(names(&project.review("coder").files), ["new"]);

    let copy = Worktree::open(&project.store, &WorktreeRequest { overlays: true, ..project.request("coder") }).unwrap();
    let look = "git log --format=%s; ls node_modules; cat node_modules/old/x; echo 3 > later";
    assert_eq!(project.inside(&copy, look), "mine\nstart\ninstalled\nold\n1");
    crate::refresh_copy(&project.store, &"coder".into()).unwrap();
    project.accept("coder", None);
    assert_eq!(project.sh("cat new later; ls node_modules"), "1\n3\ngone\nold");
    assert!(project.clean_up("coder"));
}
