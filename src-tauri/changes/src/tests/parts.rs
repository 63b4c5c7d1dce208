//! Undoing by line, file and step, and what is shown afterwards.

use super::*;
use crate::Outcome;

impl Project {
    pub(super) fn outcome(&self, run: &str) -> Outcome {
        crate::changes_of(&self.store, &self.folder, &session(), vec![run.into()]).unwrap()
    }

    pub(super) fn undo_but(&self, scope: &Scope, keep: &str) -> Scope {
        Scope::Undo(
            crate::undo(&self.store, &self.folder, &self.author("user"), scope, &[keep.into()], |_| false).unwrap(),
        )
    }
}

#[test]
fn undoing_one_line_keeps_the_line_beside_it() {
    let project = Project::plain("");
    project.edit("first", "a.txt", numbered(&[(3, "first")]));
    project.edit("second", "a.txt", numbered(&[(3, "first"), (4, "second")]));
    let undo = project.undo(&runs("first"));
    assert_eq!(project.read("a.txt"), numbered(&[(4, "second")]));
    assert!(project.outcome("first").files.is_empty());
    assert_eq!(project.outcome("second").files[0].diff.hunks[0].lines[2..5], [" line 3", "-line 4", "+second"]);
    project.undo(&runs("second"));
    project.undo(&undo);
    assert_eq!(project.read("a.txt"), numbered(&[(3, "first")]));
}

#[test]
fn a_change_that_left_the_disk_is_no_longer_shown_as_present() {
    let project = Project::new("");
    project.edit("first", "a.txt", numbered(&[(3, "first")]));
    project.edit("second", "a.txt", numbered(&[(3, "second")]));
    crate::undo(&project.store, &project.folder, &project.author("user"), &runs("first"), &[], |_| true).unwrap();
    assert!(project.outcome("second").files.is_empty());
    project.edit("third", "a.txt", numbered(&[(9, "third")]));
    project.write("a.txt", numbered(&[(9, "user")]));
    assert_eq!(project.outcome("third").overtaken, ["a.txt"]);
    project.sh("git checkout -q a.txt");
    assert!(project.outcome("third").files.is_empty());
}

#[test]
fn a_file_that_is_left_out_stays_and_can_be_undone_later() {
    let project = Project::plain("seq 9 > old");
    let before = project.state();
    project.command("coder", "echo 2 >> a.txt; mv old middle");
    project.command("coder", "mv middle new; echo 1 > other");
    let after = project.state();
    let first = project.undo_but(&runs("coder"), "old");
    assert_eq!((project.sh("ls"), project.read("a.txt")), ("a.txt\nnew".into(), numbered(&[])));
    assert_eq!(names(&project.outcome("coder").files), ["new"]);
    let second = project.undo(&runs("coder"));
    assert_eq!(project.state(), before);
    project.undo(&first);
    project.undo(&second);
    assert_eq!(project.state(), after);
}

#[test]
fn undoing_one_file_of_an_accept_offers_only_that_file_again() {
    let project = Project::new("");
    project.task("coder", "echo 1 > one; echo 2 > two");
    project.accept("coder", None);
    let undo = project.undo_but(&runs("coder"), "two");
    let review = project.review("coder");
    assert_eq!((names(&review.files), review.offer.partly_accepted), (vec!["one"], true));
    project.undo(&undo);
    assert_eq!(project.stage("coder"), Stage::Accepted);
}

#[test]
fn one_step_is_undone_from_between_the_others() {
    let project = Project::plain("");
    for line in 1..=3 {
        project.command("coder", &format!("sed -i '{line}s/.*/step {line}/' a.txt"));
    }
    let steps = || crate::steps_of(&project.store, &project.folder, &session(), vec!["coder".into()]).unwrap();
    project.undo(&Scope::Step(steps()[1].id));
    assert_eq!(project.read("a.txt"), numbered(&[(1, "step 1"), (3, "step 3")]));
    assert_eq!(Vec::from_iter(steps().iter().map(|step| step.undone)), [0, 1, 0]);
}

#[test]
fn a_rewind_takes_back_undos_and_redos_too() {
    let project = Project::new("");
    project.task("coder", "echo 1 > new");
    project.accept("coder", None);
    let standing = || (project.sh("ls"), project.stage("coder"));
    let (accepted, before_undo) = (standing(), project.author("user").seq);
    let undo = project.undo(&runs("coder"));
    let (undone, before_redo) = (standing(), project.author("user").seq);
    project.undo(&undo);

    let late = project.undo(&Scope::Since(before_redo));
    assert_eq!(standing(), undone);
    project.undo(&late);
    assert_eq!(standing(), accepted);
    project.undo(&runs("coder"));
    let early = project.undo(&Scope::Since(before_undo));
    assert_eq!(standing(), accepted);
    project.undo(&early);
    assert_eq!(standing(), undone);
}
