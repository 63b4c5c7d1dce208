//! A commit or a branch holds what the review showed, or is refused.

use super::*;
use banyan_protocol::review::Committed;

impl Project {
    fn commit(&self, run: &str) -> Result<Committed, String> {
        crate::commit(&self.store, &self.folder, &self.author(run), None, "Work", None)
            .map_err(|error| error.to_string())
    }

    fn branch(&self, run: &str) -> Result<Committed, String> {
        crate::branch(&self.store, &run.into(), &self.folder, run, "Work", None).map_err(|error| error.to_string())
    }

    /// Neither way commits anything, and both give `cause`.
    fn expect_refusals(&self, run: &str, cause: &str) {
        let (before, commits) = (self.state(), self.sh("git log --all --format=%H"));
        for refusal in [self.commit(run).unwrap_err(), self.branch(run).unwrap_err()] {
            assert!(refusal.contains(cause), "{refusal}");
        }
        assert_eq!((self.state(), self.sh("git log --all --format=%H")), (before, commits));
    }
}

#[test]
fn uncommitted_lines_beside_the_agents_stay_out() {
    let project = Project::new("");
    project.write("a.txt", numbered(&[(3, "mine"), (5, "mine too\nand more")]));
    project.task("coder", "sed -i 's/^line 4$/coder/' a.txt");
    project.branch("coder").unwrap();
    crate::restore(&project.store, &"coder".into()).unwrap();
    project.commit("coder").unwrap();
    for commit in ["coder", "HEAD"] {
        assert_eq!(project.sh(&format!("git show {commit}:a.txt")) + "\n", numbered(&[(4, "coder")]));
    }
    assert_eq!(project.read("a.txt"), numbered(&[(3, "mine"), (4, "coder"), (5, "mine too\nand more")]));
}

#[test]
fn a_change_that_needs_uncommitted_work_is_refused_and_that_work_is_shown() {
    let project = Project::new("");
    project.sh("echo password=hunter2 > local.conf; sed -i 's/^line 4$/token=mine/' a.txt");
    let cases = [
        ("append", "echo debug=1 >> local.conf", "+password=hunter2"),
        ("rename", "mv local.conf app.conf", "+password=hunter2"),
        ("mode", "chmod +x local.conf", "+password=hunter2"),
        ("reword", "sed -i 's/^token/key/' a.txt", "+token=mine"),
    ];
    for (run, script, shown) in cases {
        project.task(run, script);
        project.expect_refusals(run, shown);
    }
}

#[test]
fn conflict_markers_are_never_committed() {
    let project = Project::new("");
    project.task("coder", "printf '<<<<<<< HEAD\\n1\\n=======\\n2\\n>>>>>>> side\\n' >> a.txt");
    project.expect_refusals("coder", "a.txt has conflict markers");
}

#[test]
fn nothing_is_committed_into_a_merge_or_a_rebase() {
    let project = Project::new("echo 0 > b");
    project.sh(
        "git switch -qc side; echo 1 > b; git commit -qam side; git switch -q main; echo 2 > b; git commit -qam main",
    );
    project.task("coder", "echo 1 > new");
    for operation in ["merge", "rebase", "cherry-pick"] {
        project.sh(&format!("! git {operation} side; git add b"));
        assert!(project.commit("coder").unwrap_err().contains(&format!("a git {operation} is under way")));
        project.sh(&format!("git {operation} --abort"));
    }
    project.commit("coder").unwrap();
}

#[test]
fn a_branch_after_a_partial_accept_holds_all_of_the_changes() {
    let project = Project::new("");
    project.task("coder", "sed -i 's/^line 2$/top/; s/^line 28$/bottom/' a.txt; echo 1 > b; echo 1 > c");
    let files = project.review("coder").files;
    project.accept("coder", Some(&[pick(&files[0], Some(vec![0])), pick(&files[1], None)]));
    assert!(matches!(project.branch("coder"), Ok(Committed::Done { files: 3, .. })));
    assert_eq!(project.sh("git show coder:a.txt") + "\n", numbered(&[(2, "top"), (28, "bottom")]));
    assert!(project.review("coder").offer.partly_accepted);
}

#[test]
fn an_undo_names_the_commit_that_stays_and_no_empty_one_follows() {
    let project = Project::new("echo .env > .gitignore");
    let copy = project.task("coder", "echo 1 > new; echo 2 >> a.txt");
    project.edit_in(&copy.folder, "coder", ".env", "secret");
    let Ok(Committed::Done { id, files, ignored }) = project.commit("coder") else { panic!("not committed") };
    assert_eq!((files, ignored), (2, vec![".env".into()]));
    assert_eq!(crate::preview_undo(&project.store, &project.folder, &session(), &runs("coder")).unwrap().commits, [id]);
    project.undo(&runs("coder"));
    assert!(project.commit("coder").unwrap_err().contains("nothing to commit"));
    assert_eq!((project.sh("git rev-list --count HEAD"), project.stage("coder")), ("2".into(), Stage::Awaiting));
}

#[test]
fn a_task_outlives_the_commit_that_it_started_on() {
    Project::both_ways("", |project| {
        project.task("coder", "echo 2 >> a.txt");
        project.sh("echo 1 > b; git add b; git commit -q --amend -m other
                    git reflog expire --expire=now --all; git gc -q --prune=now");
        project.branch("coder").unwrap();
        assert_eq!(project.sh("git diff --name-only HEAD coder; git fsck --no-dangling"), "a.txt");
        crate::restore(&project.store, &"coder".into()).unwrap();
        project.commit("coder").unwrap();
    });
}
