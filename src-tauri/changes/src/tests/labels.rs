//! What is said of a run is what the files hold, in whichever order things were accepted and taken back.

use super::*;

const BOTH_HUNKS: &str = "sed -i 's/^line 2$/top/; s/^line 28$/bottom/' a.txt";

impl Project {
    fn force_undo(&self, scope: &Scope) -> Scope {
        Scope::Undo(crate::undo(&self.store, &self.folder, &self.author("coder"), scope, &[], |_| true).unwrap())
    }

    /// Whether the run `coder` is only partly undone, if it is undone.
    fn label(&self) -> Option<bool> {
        let undone = crate::undone(&self.store, &self.folder, &session(), vec!["coder".into()], &[]);
        undone.unwrap().map(|label| label.partly)
    }
}

#[test]
fn a_redo_over_a_partial_accept_shows_every_line() {
    let project = Project::new("");
    project.task("coder", BOTH_HUNKS);
    project.accept("coder", None);
    let undo = project.undo(&runs("coder"));
    project.accept("coder", Some(&[pick(&project.review("coder").files[0], Some(vec![0]))]));
    project.undo(&undo);
    assert_eq!((project.outcome("coder").files[0].diff.added, project.stage("coder")), (2, Stage::Accepted));
}

#[test]
fn a_task_that_was_accepted_twice_stays_accepted_while_its_change_is_on_disk() {
    let project = Project::new("");
    project.task("coder", BOTH_HUNKS);
    let first_message = project.author("user").seq;
    project.accept("coder", None);
    let Scope::Undo(rewind) = project.undo(&Scope::Since(first_message)) else { unreachable!() };
    project.accept("coder", None);
    let second_message = project.author("user").seq;
    project.undo(&Scope::Rewind(rewind));
    project.undo(&Scope::Since(second_message));
    assert_eq!(project.read("a.txt"), numbered(&[(2, "top"), (28, "bottom")]));
    assert_eq!(project.stage("coder"), Stage::Accepted);
}

#[test]
fn an_undone_line_does_not_come_back_when_later_work_is_undone() {
    for later in ["sed -i 's/^coder$/other/' a.txt", "rm a.txt"] {
        let project = Project::plain("");
        project.edit("coder", "a.txt", numbered(&[(2, "coder")]));
        project.command("other", later);
        project.command("other", "seq 3 >> a.txt");
        project.force_undo(&runs("coder"));
        project.force_undo(&runs("other"));
        assert_eq!((project.read("a.txt"), project.label()), (numbered(&[]), Some(false)));
    }
}

#[test]
fn a_change_to_a_file_whose_creation_is_undone_waits_for_the_redo() {
    let project = Project::plain("");
    project.edit("coder", "new.txt", numbered(&[]));
    project.edit("other", "new.txt", numbered(&[(2, "other")]));
    let undo = project.force_undo(&runs("coder"));
    let preview = crate::preview_undo(&project.store, &project.folder, &session(), &runs("other")).unwrap();
    assert!(preview.files.is_empty() && preview.conflicts[0].cause.contains("wait for that undo"));
    project.undo(&undo);
    project.undo(&runs("other"));
    assert_eq!(project.read("new.txt"), numbered(&[]));
}

#[test]
fn a_run_is_called_undone_only_while_nothing_of_it_is_on_disk() {
    let project = Project::plain("");
    project.command("coder", &format!("{BOTH_HUNKS}; echo 1 > kept"));
    crate::undo(&project.store, &project.folder, &project.author("coder"), &runs("coder"), &["kept".into()], |_| false)
        .unwrap();
    assert_eq!(project.label(), Some(true));
    project.force_undo(&runs("coder"));
    assert_eq!(project.label(), Some(false));
    project.edit("other", "a.txt", numbered(&[(2, "top")]));
    assert_eq!(project.label(), None);
}

#[test]
fn undo_and_accept_follow_a_rename_that_another_agent_made() {
    let project = Project::new("");
    project.edit("coder", "a.txt", numbered(&[(2, "coder")]));
    project.task("isolated", "sed -i 's/^line 28$/isolated/' a.txt");
    project.command("other", "mv a.txt b.txt");
    project.accept("isolated", None);
    assert_eq!(names(&project.outcome("coder").files), ["b.txt"]);
    project.undo(&runs("coder"));
    assert_eq!((project.sh("ls"), project.read("b.txt")), ("b.txt".into(), numbered(&[(28, "isolated")])));
    project.undo(&runs("isolated"));
    assert_eq!((project.read("b.txt"), project.stage("isolated")), (numbered(&[]), Stage::Awaiting));
}
