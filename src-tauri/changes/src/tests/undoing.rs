use super::*;
use banyan_protocol::review::{ChangeKind, FileForm};

#[test]
fn every_kind_of_shell_change_is_shown_undone_and_redone_exactly() {
    let project = Project::new(
        "printf 'a\\0b' > logo.png; seq 50 > old.txt; echo x > gone; echo y > run.sh; ln -s a.txt link
         mkdir was_folder; echo z > was_folder/z; echo w > was_file",
    );
    let before = project.state();
    project.command(
        "coder",
        "printf 'a\\0c' > logo.png; mv old.txt new.txt; echo 51 >> new.txt; rm gone; chmod +x run.sh
         ln -sfn run.sh link; mkdir -p deep/er; echo n > \"deep/er/$(printf 'odd\\377 name')\"
         rm -r was_folder; echo file > was_folder; rm was_file; mkdir was_file; echo v > was_file/v",
    );
    let after = project.state();

    let files = crate::changes_of(&project.store, &project.folder, &session(), vec!["coder".into()]).unwrap().files;
    let file = |name: &str| files.iter().find(|file| file.diff.path == name).unwrap();
    assert_eq!(file("logo.png").form, FileForm::Binary { before: 3, after: 3 });
    assert_eq!(file("new.txt").kind, ChangeKind::Renamed { from: "old.txt".into() });
    assert_eq!(file("new.txt").diff.added, 1);
    assert_eq!(file("gone").kind, ChangeKind::Deleted);
    assert!(file("run.sh").modes.is_some());
    assert_eq!(file("link").form, FileForm::Symlink);

    let undo = project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
    project.undo(&undo);
    assert_eq!(project.state(), after);
    project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
}

#[test]
fn undo_keeps_raw_bytes_and_runs_no_program_that_the_repository_names() {
    let project = Project::new("printf '\\357\\273\\277one\\r\\ntwo\\r\\n' > crlf.txt");
    project.sh("echo '* text eol=lf filter=spy' > .gitattributes
         git config filter.spy.clean 'touch ../ran; cat'; git config core.fsmonitor 'touch ../ran'");
    let before = project.state();
    project.command("coder", "echo lf > crlf.txt");
    project.undo(&runs("coder"));
    project.task("isolated", "true");
    assert!(project.clean_up("isolated"));
    assert_eq!(project.state(), before);
    assert!(!project.home.join("ran").exists());
}

#[test]
fn undoing_one_agent_keeps_what_others_did_to_the_same_file() {
    let project = Project::plain("");
    project.edit("first", "a.txt", numbered(&[(2, "first")]));
    project.edit("second", "a.txt", numbered(&[(2, "first"), (15, "second")]));
    project.edit("first", "a.txt", numbered(&[(2, "first"), (8, "again"), (15, "second")]));
    project.write("a.txt", numbered(&[(2, "first"), (8, "again"), (15, "second"), (29, "user")]));

    let files = crate::changes_of(&project.store, &project.folder, &session(), vec!["first".into()]).unwrap().files;
    assert_eq!((files[0].diff.added, files[0].diff.removed), (2, 2));
    project.undo(&runs("first"));
    assert_eq!(project.read("a.txt"), numbered(&[(15, "second"), (29, "user")]));
}

#[test]
fn an_undo_that_would_overwrite_later_work_needs_confirmation_and_can_be_taken_back() {
    let project = Project::plain("");
    project.edit("coder", "a.txt", numbered(&[(2, "coder")]));
    let edited = numbered(&[(2, "user"), (20, "elsewhere")]);
    project.write("a.txt", &edited);

    let preview = crate::preview_undo(&project.store, &project.folder, &session(), &runs("coder")).unwrap();
    assert!(preview.conflicts[0].excerpt.contains("user"));
    assert!(
        crate::undo(&project.store, &project.folder, &project.author("user"), &runs("coder"), &[], |_| false).is_err()
    );
    assert_eq!(project.read("a.txt"), edited);

    let undo =
        crate::undo(&project.store, &project.folder, &project.author("user"), &runs("coder"), &[], |_| true).unwrap();
    assert_eq!(project.read("a.txt"), numbered(&[(20, "elsewhere")]));
    project.undo(&Scope::Undo(undo));
    assert_eq!(project.read("a.txt"), edited);
}

#[test]
fn snapshots_cover_nested_repositories_ignored_files_and_whatever_an_edit_touches() {
    let project = Project::new("printf '*.log\\n.env\\n' > .gitignore; echo 1 > kept.log; git add -f kept.log");
    project.sh("git init -q inner; echo 1 > inner/x; echo 1 > .env; echo 1 > ../outside");
    let changed = project.command("coder", "echo 2 > inner/x; echo 2 > kept.log; echo 2 > other.log");
    assert_eq!(changed, ["inner/x", "kept.log", "other.log"]);
    assert_eq!(project.edit("coder", ".env", "2"), [".env"]);
    project.edit("coder", project.home.join("outside").to_str().unwrap(), "2");
    project.undo(&runs("coder"));
    assert_eq!(project.sh("cat inner/x kept.log .env ../outside; test ! -e other.log"), "1\n1\n1\n1");
}

#[test]
fn changing_ignore_rules_neither_deletes_nor_creates_files() {
    let project = Project::new("echo dist > .gitignore; mkdir inner; touch package.json inner/package.json");
    project.sh("mkdir -p inner/dist dist build; echo 1 > inner/dist/a; echo 2 > dist/a; echo 3 > build/a");
    let newest = project.folder.root.join("build/a");
    while !disk::is_settled(&newest.metadata().unwrap()) {
        std::thread::yield_now();
    }
    assert!(project.command("coder", "git init -q inner").is_empty());
    assert_eq!(project.command("coder", "echo build > .gitignore"), [".gitignore"]);
}

#[test]
fn a_scan_of_a_folder_past_its_limit_keeps_the_smaller_files() {
    let project = Project::plain("for n in $(seq 70); do truncate -s 60M sparse$n; done");
    assert_eq!(project.command("coder", "rm a.txt sparse1"), ["a.txt", "sparse1"]);
    let preview = crate::preview_undo(&project.store, &project.folder, &session(), &runs("coder")).unwrap();
    assert_eq!(names(&preview.files), ["a.txt"]);
    assert_eq!(preview.conflicts[0].path, "sparse1");
}

#[test]
fn only_changes_made_beside_another_command_are_shared() {
    let project = Project::plain("");
    project.write("by_user", "before the command");
    let slow = crate::begin_command(&project.store, &project.folder, &project.author("slow"), "", false).unwrap();
    project.edit("editor", "edited", "1");
    project.command("quick", "echo 1 > either");
    project.sh("echo 1 > own");
    assert_eq!(project.finish_after(Duration::ZERO, &project.folder, slow), ["either", "own"]);

    let shared = |run| crate::preview_undo(&project.store, &project.folder, &session(), &runs(run)).unwrap().shared;
    assert_eq!(shared("slow"), ["either"]);
    assert!(shared("editor").is_empty());
    assert!(
        crate::undo(&project.store, &project.folder, &project.author("user"), &runs("quick"), &[], |_| false).is_err()
    );
}

#[test]
fn a_rewind_takes_back_every_run_since_the_message() {
    let project = Project::new("");
    project.edit("lead", "early", "1");
    let (before, message) = (project.state(), project.author("user").seq);
    project.command("child", "echo 2 > early; echo 2 > late");
    project.task("isolated", "echo 3 > accepted");
    project.accept("isolated", None);
    project.undo(&Scope::Since(message));
    assert_eq!(project.state(), before);
    assert_eq!(project.stage("isolated"), Stage::Awaiting);
}

#[test]
fn a_step_cut_short_by_a_crash_can_still_be_undone() {
    let mut project = Project::plain("");
    let before = project.state();
    let _cut = crate::begin_command(&project.store, &project.folder, &project.author("coder"), "", false).unwrap();
    project.sh("rm a.txt");
    project.reopen();
    assert!(
        crate::undo(&project.store, &project.folder, &project.author("user"), &runs("coder"), &[], |_| false).is_err()
    );
    crate::undo(&project.store, &project.folder, &project.author("user"), &runs("coder"), &[], |_| true).unwrap();
    assert_eq!(project.state(), before);
}

#[test]
fn names_are_relative_to_a_project_inside_a_repository() {
    let project = Project::new("mkdir -p apps/web untracked; echo 1 > apps/web/x");
    let of = |path: &str| Folder::of(&project.folder.root.join(path), &environment(&project.home));
    assert_eq!(project.command_in(&of("apps/web"), "coder", "echo 2 > x; rm ../../a.txt"), ["../../a.txt", "x"]);
    assert!(!of("untracked").is_repository());
}

#[test]
fn pruning_frees_old_snapshots_but_never_unreviewed_work() {
    let project = Project::new("");
    project.command("old", "head -c 3000000 /dev/urandom > noise");
    project.command("old", "rm noise");
    let waiting = project.task("waiting", "echo 1 > new");
    let dropped = project.task("dropped", "echo 1 > other");
    crate::discard(&project.store, &"dropped".into()).unwrap();

    prune_store(&project.store, Duration::from_secs(3600), &[]).unwrap();
    assert!(project.stores().disk_use().snapshots > 3_000_000);
    prune_store(&project.store, Duration::ZERO, &[]).unwrap();
    assert!(project.stores().disk_use().snapshots < 1_000_000);
    assert!(waiting.folder.root.exists() && !dropped.folder.root.exists());
    project.accept("waiting", None);
    assert_eq!(project.read("new"), "1\n");
}

#[test]
fn hundreds_of_files_are_recorded_undone_and_redone_exactly() {
    let project = Project::new("mkdir d; for n in $(seq 300); do echo $n > d/$n; done; seq 30000 > d/long");
    let before = project.state();
    let script = "mv d e; ln -s e d; for n in $(seq 300); do echo $n >> e/$n; done; echo 0 >> e/long";
    assert_eq!(project.command("coder", script).len(), 603);
    let after = project.state();
    let undo = project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
    project.undo(&undo);
    assert_eq!(project.state(), after);
}

#[test]
fn a_rename_is_followed_however_much_the_file_was_edited() {
    let project = Project::new("mkdir old; echo 1 > old/a");
    let before = project.state();
    project.command("coder", "mv old new");
    let second_message = project.author("user").seq;
    project.command("coder", "echo 2 >> new/a");
    let preview = crate::preview_undo(&project.store, &project.folder, &session(), &runs("coder")).unwrap();
    assert_eq!(names(&preview.files), ["old/a"]);

    let steps = crate::steps_of(&project.store, &project.folder, &session(), vec!["coder".into()]).unwrap();
    project.undo(&Scope::Step(steps[1].id));
    let Scope::Undo(rewind) = project.undo(&Scope::Since(second_message)) else { unreachable!() };
    project.undo(&Scope::Rewind(rewind));
    assert_eq!(project.sh("ls; cat old/a"), "a.txt\nold\n1\n2");
    project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
}

#[test]
fn a_confirmation_holds_only_for_the_files_that_it_names() {
    let project = Project::new("echo 1 > one; echo 1 > two");
    project.command("coder", "echo 2 > one; echo 2 > two");
    project.sh("echo mine > one; echo mine > two");
    let undo = crate::undo(&project.store, &project.folder, &project.author("user"), &runs("coder"), &[], |name| {
        name == "one"
    });
    assert!(undo.is_err_and(|error| error.to_string().starts_with("two was changed in the same lines")));
    assert_eq!(project.sh("cat one two"), "mine\nmine");
}
