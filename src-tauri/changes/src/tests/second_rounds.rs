//! What follows a first decision: conflicts sent back, commits over newer work, and agents that go on.

use super::*;

fn send_back(project: &Project, run: &str) -> usize {
    crate::mark_conflicts(&project.store, &run.into(), &project.folder).unwrap().len()
}

#[test]
fn conflict_markers_that_the_agent_left_in_are_never_accepted() {
    let project = Project::new("");
    project.edit_in(&project.copy("coder").folder, "coder", "a.txt", numbered(&[(2, "coder")]));
    project.write("a.txt", numbered(&[(2, "user")]));
    assert_eq!(send_back(&project, "coder"), 1);
    assert_eq!(crate::accept(&project.store, &project.folder, &project.author("coder"), None).unwrap().len(), 1);
    assert_eq!(project.read("a.txt"), numbered(&[(2, "user")]));
}

#[test]
fn a_conflict_in_a_renamed_file_can_be_sent_back_and_resolved() {
    let project = Project::new("");
    let copy = project.task("coder", "sed 's/^line 2$/coder/' a.txt > b.txt; rm a.txt");
    project.write("a.txt", numbered(&[(2, "user")]));
    assert_eq!(send_back(&project, "coder"), 1);
    assert!(project.sh_in(&copy.folder.root, "cat b.txt").contains("user\n=======\ncoder"));
    project.edit_in(&copy.folder, "coder", "b.txt", numbered(&[(2, "both")]));
    project.accept("coder", None);
    assert_eq!((project.sh("ls"), project.read("b.txt")), ("b.txt".into(), numbered(&[(2, "both")])));
}

#[test]
fn undoing_a_rename_keeps_later_edits_to_the_file() {
    let project = Project::new("");
    project.command("coder", "mv a.txt b.txt");
    project.write("b.txt", numbered(&[(5, "user")]));
    project.undo(&runs("coder"));
    assert_eq!((project.sh("ls"), project.read("a.txt")), ("a.txt".into(), numbered(&[(5, "user")])));
}

#[test]
fn the_longer_a_command_took_the_more_of_its_changes_may_be_the_users() {
    let project = Project::new("");
    for (seconds, doubtful) in [(0, &[][..]), (2, &["a.txt"]), (60, &["a.txt", "data.txt"])] {
        let run = format!("coder{seconds}");
        let write_both = || ["a.txt", "data.txt"].into_iter().for_each(|file| project.write(file, &run));
        project.command_taking(Duration::from_secs(seconds), &project.folder, &run, "make >./data.txt", write_both);
        assert_eq!(
            crate::preview_undo(&project.store, &project.folder, &session(), &runs(&run)).unwrap().shared,
            doubtful
        );
    }
}

#[test]
fn committing_a_rename_keeps_what_was_committed_meanwhile() {
    let project = Project::new("");
    project.task("coder", "mv a.txt b.txt");
    project.write("a.txt", numbered(&[(5, "user")]));
    project.sh("git commit -qam later");
    crate::commit(&project.store, &project.folder, &project.author("coder"), None, "Rename", None).unwrap();
    assert_eq!(project.sh("git status --short; git show --format= --name-status"), "R100\ta.txt\tb.txt");
}

#[test]
fn a_commit_holds_only_the_tasks_lines_where_git_converts_endings() {
    let crlf = |edits: &[(usize, &str)]| numbered(edits).replace('\n', "\r\n");
    let project = Project::new("echo '* text=auto' > .gitattributes");
    project.write("a.txt", crlf(&[(20, "uncommitted")]));
    project.edit_in(&project.copy("coder").folder, "coder", "a.txt", crlf(&[(2, "coder"), (20, "uncommitted")]));
    crate::commit(&project.store, &project.folder, &project.author("coder"), None, "Edit", None).unwrap();
    assert_eq!(project.sh("git show HEAD:a.txt") + "\n", numbered(&[(2, "coder")]));
}

#[test]
fn an_agent_that_goes_on_after_a_discard_does_not_bring_it_back() {
    let project = Project::new("");
    project.task("mate", "echo 1 > unwanted");
    crate::discard(&project.store, &"mate".into()).unwrap();
    assert!(project.clean_up("mate"));

    project.task("mate", "test ! -e unwanted");
    assert_eq!(project.stage("mate"), Stage::Discarded);
    crate::restore(&project.store, &"mate".into()).unwrap();
    project.task("mate", "test -e unwanted");

    crate::discard(&project.store, &"mate".into()).unwrap();
    assert!(project.clean_up("mate"));
    project.task("mate", "echo 2 > wanted");
    assert_eq!(names(&project.review("mate").files), ["wanted"]);
}

#[test]
fn an_agent_that_goes_on_after_a_partial_accept_offers_the_rest_and_the_new() {
    let project = Project::new("");
    let copy = project.copy("mate");
    project.edit_in(&copy.folder, "mate", "a.txt", numbered(&[(1, "top"), (28, "bottom")]));
    project.write("a.txt", numbered(&[(14, "user")]));
    project.accept("mate", Some(&[pick(&project.review("mate").files[0], Some(vec![0]))]));
    project.edit_in(&project.copy("mate").folder, "mate", "a.txt", numbered(&[(1, "again"), (28, "bottom")]));
    project.accept("mate", None);
    assert_eq!(project.read("a.txt"), numbered(&[(1, "again"), (14, "user"), (28, "bottom")]));
}

#[test]
fn files_of_a_copys_own_repository_are_not_offered() {
    let project = Project::new("");
    project.edit_in(&project.copy("coder").folder, "coder", ".git/MESSAGE", "For git commit -F");
    assert_eq!(project.stage("coder"), Stage::Unchanged);
}

#[test]
fn a_project_inside_a_repository_has_its_own_worktreeinclude() {
    let mut project = Project::new("echo .env > .gitignore; mkdir app; echo /.env > app/.worktreeinclude");
    project.sh("echo app > app/.env; echo top > .env");
    project.folder.project = project.folder.root.join("app");
    assert_eq!(project.sh_in(&project.copy("coder").folder.project, "cat .env; test ! -e ../.env"), "app");
}

#[test]
fn an_agent_commits_under_the_users_name_for_that_folder_and_without_a_key() {
    let project = Project::new("");
    project.sh(r#"git config -f ~/work user.name Work; git config --global commit.gpgSign true
                  git config --global "includeIf.gitdir:$PWD/.path" ~/work"#);
    let copy = project.task("coder", "git commit -q --allow-empty -m mine");
    assert_eq!(project.sh_in(&copy.folder.root, "git log -1 --format=%an"), "Work");
}

#[test]
fn a_repository_without_a_commit_is_copied_and_gets_its_first() {
    let project = Project::plain("git init -qb main");
    project.task("coder", "echo 1 > 新; git add -A; git commit -qm mine");
    crate::commit(&project.store, &project.folder, &project.author("coder"), None, "First", None).unwrap();
    assert_eq!(project.sh("git status --short; git show HEAD:新"), "?? a.txt\n1");
    assert!(project.clean_up("coder"));
}
