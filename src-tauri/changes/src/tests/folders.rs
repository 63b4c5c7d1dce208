//! Folders, owners and attributes come and go as the records say.

use super::*;

#[test]
fn undo_removes_only_the_folders_that_the_step_made() {
    let project = Project::plain("mkdir -p logs/old");
    let before = project.state();
    project.command("coder", "mkdir -p logs/old/new; echo 1 > logs/old/new/x");
    project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
}

#[test]
fn accept_removes_only_the_folders_that_the_agent_removed() {
    Project::both_ways("mkdir emptied removed; echo 1 > emptied/x; echo 2 > removed/y", |project| {
        project.task("coder", "rm -r emptied/x removed");
        for _ in 0..2 {
            project.accept("coder", None);
            assert_eq!(project.sh("ls"), "a.txt\nemptied");
            assert!(project.clean_up("coder"));
            project.undo(&runs("coder"));
        }
    });
}

#[test]
fn a_new_empty_folder_is_offered_accepted_and_undone() {
    Project::both_ways("mkdir old emptied; echo 1 > emptied/x; echo build > .gitignore", |project| {
        project.task("idle", "mkdir build gone; rmdir gone");
        assert_eq!(project.stage("idle"), Stage::Unchanged);

        let before = project.state();
        project.task("coder", "mkdir -p logs/today filled");
        assert_eq!(names(&project.review("coder").files), ["filled/", "logs/today/"]);
        assert!(!project.clean_up("coder"));
        project.task("coder", "rm emptied/x; echo 2 > filled/y");
        let files = project.review("coder").files;
        assert_eq!(names(&files), ["emptied/x", "filled/y", "logs/today/"]);

        project.accept("coder", Some(&[pick(&files[2], None)]));
        assert_eq!(project.sh("ls logs emptied"), "emptied:\nx\n\nlogs:\ntoday");
        assert!(project.review("coder").offer.partly_accepted);
        project.accept("coder", None);
        assert_eq!(project.stage("coder"), Stage::Accepted);
        assert!(project.clean_up("coder"));

        let undo = project.undo(&runs("coder"));
        assert_eq!((project.state(), names(&project.review("coder").files)), (before, names(&files)));
        project.undo(&undo);
        assert_eq!((project.sh("ls logs"), project.stage("coder")), ("today".into(), Stage::Accepted));
    });
}

#[test]
fn modes_attributes_and_removed_empty_folders_are_offered_accepted_and_undone() {
    Project::both_ways("mkdir -p old/empty filled src; echo 1 > src/x", |project| {
        let tag = |name: &str| format!("python3 -c 'import os; os.setxattr(\"a.txt\", \"user.{name}\", b\"1\")'");
        let look = || project.sh("ls; stat -c %a src; python3 -c 'import os; print(sorted(os.listxattr(\"a.txt\")))'");
        project.task("idle", "touch src/x; chmod 700 src; chmod 755 src; rmdir filled; mkdir filled");
        assert_eq!(project.stage("idle"), Stage::Unchanged);

        project.task("coder", &format!("rm -r old filled; chmod 700 src; {}", tag("new")));
        let offered = ["a.txt", "filled/", "old/empty/", "src/"];
        assert_eq!(names(&project.review("coder").files), offered);
        project.sh(&format!("touch filled/mine; {}", tag("mine")));
        let before = look();
        project.accept("coder", None);
        assert_eq!(look(), "a.txt\nfilled\nsrc\n700\n['user.mine', 'user.new']");
        assert!(project.clean_up("coder"));
        project.undo(&runs("coder"));
        assert_eq!((look(), names(&project.review("coder").files)), (before, vec!["a.txt", "old/empty/", "src/"]));

        // A new copy begins with what is offered.
        project.task("coder", "test ! -e old/empty; test $(stat -c %a src) = 700; echo more >> a.txt");
        assert_eq!(names(&project.review("coder").files), ["a.txt", "old/empty/", "src/"]);
        project.accept("coder", None);
        assert!(project.read("a.txt").ends_with("more\n"));
    });
}

#[test]
fn a_mode_that_changes_again_after_an_accept_is_offered_again() {
    Project::both_ways("mkdir src; echo 1 > src/x", |project| {
        for mode in ["700", "750"] {
            project.task("coder", &format!("chmod {mode} src"));
            project.accept("coder", None);
            assert_eq!(project.sh("stat -c %a src"), mode);
        }
        assert!(project.clean_up("coder"));
        project.sh("chmod 711 src");
        project.task("coder", "echo 2 > src/y");
        assert_eq!(names(&project.review("coder").files), ["src/y"]);
    });
}

#[test]
fn an_offered_folder_follows_its_task_and_never_replaces_a_file() {
    Project::both_ways("", |project| {
        project.task("coder", "mkdir out");
        crate::discard(&project.store, &"coder".into()).unwrap();
        assert!(project.clean_up("coder"));
        project.task("coder", "test ! -e out");
        crate::restore(&project.store, &"coder".into()).unwrap();
        project.task("coder", "test -d out");
        let request = WorktreeRequest { from_task: Some("coder".into()), ..project.request("next") };
        project.command_in(&Worktree::open(&project.store, &request).unwrap().folder, "next", "test -d out; touch new");

        project.write("out", "mine");
        assert_eq!(project.review("coder").conflicts[0].path, "out/");
        project.sh("rm out");
        let commit = crate::commit(&project.store, &project.folder, &project.author("coder"), None, "Add", None);
        assert!(commit.is_err_and(|error| error.to_string().contains("keeps no empty folders")));
        assert_eq!(project.sh("ls"), "a.txt");
        project.accept("next", None);
        assert_eq!((project.sh("ls"), project.stage("coder")), ("a.txt\nnew\nout".into(), Stage::Accepted));
    });
}

#[test]
fn empty_folders_and_their_modes_are_listed_undone_and_redone() {
    let project = Project::plain("mkdir -p gone/deep moved locked private; chmod 700 private; echo 1 > private/key");
    let before = project.state();
    let changed = project.command("coder", "rm -r gone private; mv moved there; chmod 500 locked; mkdir -p new/deep");
    assert_eq!(changed, ["private/key", "gone/deep/", "locked/", "moved/", "new/deep/", "there/"]);
    assert_eq!(names(&project.outcome("coder").files), changed);
    let after = project.state();

    let undo = project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
    project.undo(&undo);
    assert_eq!(project.state(), after);
    project.undo_but(&runs("coder"), "new/deep/");
    assert_eq!(names(&project.outcome("coder").files), ["new/deep/"]);
}

#[test]
fn a_new_folder_stays_while_it_holds_a_file_of_the_users() {
    let project = Project::plain("");
    project.command("coder", "mkdir out; echo 1 > own");
    project.write("out/mine", "1");
    project.undo(&runs("coder"));
    assert_eq!(project.sh("ls; rm out/mine"), "a.txt\nout");
    project.undo(&runs("coder"));
    assert_eq!(project.sh("ls"), "a.txt");
}

#[test]
fn the_folders_that_an_edit_or_an_accept_made_go_with_their_files() {
    let project = Project::new("mkdir old");
    let before = project.state();
    let file = project.folder.root.join("old/new/x");
    let step = crate::begin_edit(&project.store, &project.folder, &project.author("coder"), &file).unwrap();
    project.sh("mkdir old/new; echo 1 > old/new/x");
    step.finish(&project.store, &project.folder).unwrap();
    project.task("coder", "mkdir -p old/other/deep; echo 2 > old/other/deep/y");
    project.accept("coder", None);
    project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
}

#[test]
fn a_change_of_only_an_owner_or_an_attribute_is_undone() {
    let project = Project::plain("ln -s a.txt link");
    let look = || project.sh("stat -c %u:%g a.txt link; python3 -c 'import os; print(os.listxattr(\"a.txt\"))'");
    let before = look();
    // Only root may give a file away.
    let script =
        "python3 -c 'import os; os.setxattr(\"a.txt\", \"user.new\", b\"1\")'; chown -h 1:1 a.txt link || true";
    assert_eq!(project.command("coder", script)[0], "a.txt");
    let after = look();
    let undo = project.undo(&runs("coder"));
    assert_eq!(look(), before);
    project.undo(&undo);
    assert_eq!(look(), after);
}
