use super::*;
use crate::{
    content::draft::{self, Draft},
    files::Change,
    records::offers,
};
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn accepting_merges_with_the_users_edits_and_undo_offers_it_again() {
    let project = Project::new("");
    let copy = project.copy("coder");
    project.edit_in(&copy.folder, "coder", "a.txt", numbered(&[(2, "coder")]));
    project.write("a.txt", numbered(&[(20, "user")]));
    project.accept("coder", None);
    assert_eq!(project.read("a.txt"), numbered(&[(2, "coder"), (20, "user")]));
    assert_eq!(project.stage("coder"), Stage::Accepted);
    assert!(project.clean_up("coder"));

    let undo = project.undo(&runs("coder"));
    assert_eq!(project.read("a.txt"), numbered(&[(20, "user")]));
    assert_eq!(project.stage("coder"), Stage::Awaiting);
    project.undo(&undo);
    assert_eq!(project.stage("coder"), Stage::Accepted);
}

#[test]
fn one_conflict_keeps_every_file_out_and_can_be_sent_back() {
    let project = Project::new("");
    let copy = project.task("coder", "echo 1 > new");
    project.edit_in(&copy.folder, "coder", "a.txt", numbered(&[(2, "coder")]));
    project.write("a.txt", numbered(&[(2, "user")]));
    let before = project.state();
    let conflicts = crate::accept(&project.store, &project.folder, &project.author("coder"), None).unwrap();
    assert_eq!(conflicts[0].excerpt, "<<<<<<< working tree\nuser\n=======\ncoder\n>>>>>>> this change");
    assert_eq!(project.state(), before);

    assert_eq!(crate::mark_conflicts(&project.store, &"coder".into(), &project.folder).unwrap(), conflicts);
    assert!(project.sh_in(&copy.folder.root, "cat a.txt").contains(&conflicts[0].excerpt));
    project.edit_in(&copy.folder, "coder", "a.txt", numbered(&[(2, "both")]));
    project.accept("coder", None);
    assert_eq!(project.read("a.txt"), numbered(&[(2, "both")]));
}

#[test]
fn a_hunk_is_accepted_byte_for_byte_and_the_rest_still_waits() {
    let project = Project::new("");
    let latin = |edits: &[(usize, &str)]| [b"\xe9\r\n", numbered(edits).replace('\n', "\r\n").as_bytes()].concat();
    project.write("a.txt", latin(&[]));
    let copy = project.copy("coder");
    project.edit_in(&copy.folder, "coder", "a.txt", latin(&[(1, "top"), (28, "bottom")]));
    let shown = project.review("coder").files.remove(0);
    project.accept("coder", Some(&[pick(&shown, Some(vec![0]))]));
    assert_eq!(fs::read(project.folder.root.join("a.txt")).unwrap(), latin(&[(1, "top")]));
    assert_eq!(project.review("coder").files[0].diff.hunks.len(), 1);

    let stale = crate::accept(&project.store, &project.folder, &project.author("coder"), Some(&[pick(&shown, None)]));
    assert!(stale.unwrap_err().to_string().contains("changed since it was shown"));
}

#[test]
fn the_users_edit_follows_a_renamed_file() {
    let project = Project::new("");
    project.task("coder", "mv a.txt b.txt");
    project.write("a.txt", numbered(&[(5, "user")]));
    project.accept("coder", None);
    assert_eq!((project.sh("ls"), project.read("b.txt")), ("b.txt".into(), numbered(&[(5, "user")])));
}

#[test]
fn nothing_is_written_through_a_folder_that_became_a_link() {
    let project = Project::new("mkdir docs; echo 1 > docs/x");
    project.task("coder", "echo 1 > docs/new");
    project.sh("mv docs ../elsewhere; ln -s ../elsewhere docs");
    assert_eq!(project.review("coder").conflicts[0].path, "docs/new");
    assert_eq!(crate::accept(&project.store, &project.folder, &project.author("coder"), None).unwrap().len(), 1);
    assert_eq!(project.sh("ls ../elsewhere"), "x");
}

#[test]
fn a_crash_after_any_file_of_an_accept_leaves_none_of_it() {
    let mut project = Project::new("echo 1 > gone");
    project.task("coder", "rm gone; echo 2 >> a.txt; mkdir deep; echo 3 > deep/new");
    let before = project.state();
    for written in 0..=3 {
        let (store, root) = (&project.store, &project.folder.root);
        let changes = store.transaction(|db| records::changes(db, offers::get(db, &"coder".into())?.offer)).unwrap();
        Writer::lock(store)
            .unwrap()
            .announce(
                Kind::Accept,
                root,
                &project.author("coder"),
                &Writes { changes: changes.clone(), ..Writes::default() },
            )
            .unwrap();
        for change in &changes[..written] {
            store.transaction(|db| draft::write_file(db, root, &change.path, change.after)).unwrap();
        }
        for Change { path, after, .. } in &changes[written..] {
            let draft = after
                .map(|entry| store.transaction(|db| Draft::write_all(db, root, &[(path.as_path(), entry)])).unwrap());
            std::mem::forget(draft);
        }
        project.reopen();
        assert_eq!(project.state(), before);
        assert_eq!(project.review("coder").offer.files, 3);
    }
}

#[test]
fn a_commit_holds_only_the_tasks_changes() {
    let project = Project::new("echo .env > .gitignore; echo 1 > gone");
    project.write("a.txt", numbered(&[(20, "user")]));
    project.sh("echo 1 > staged; git add staged");
    let copy = project.task("coder", "rm gone; echo 2 > tool; chmod +x tool");
    project.edit_in(&copy.folder, "coder", "a.txt", numbered(&[(2, "coder"), (20, "user")]));
    project.edit_in(&copy.folder, "coder", ".env", "secret");
    crate::commit(&project.store, &project.folder, &project.author("coder"), None, "Add the tool", None).unwrap();

    assert_eq!(project.sh("git show --format=%s --name-status"), "Add the tool\n\nM\ta.txt\nD\tgone\nA\ttool");
    assert_eq!(project.sh("git show HEAD:a.txt") + "\n", numbered(&[(2, "coder")]));
    assert_eq!(project.sh("git status --short"), " M a.txt\nA  staged");
}

#[test]
fn a_commit_stores_each_file_as_git_add_would() {
    let project = Project::new(
        "printf '*.up filter=up\\n*.id ident\\n*.txt text=auto\\n' > .gitattributes; echo '*.log' > .gitignore
         git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'
         echo old > old.up; echo 1 > tool; : > empty; echo 1 > kept.log; git add -f kept.log",
    );
    let script = "echo more >> old.up; echo new > new.up; echo '$Id: 12 $' > x.id; printf 'a\\r\\n' > crlf.txt
                  chmod +x tool; echo 2 >> a.txt; ln -s tool link; echo 3 > ':odd name'; echo 4 > empty; echo 5 > kept.log";
    let copy = project.task("coder", script);
    project.edit_in(&copy.folder, "coder", "new.log", "ignored");
    crate::commit(&project.store, &project.folder, &project.author("coder"), None, "All kinds", None).unwrap();
    assert_eq!(project.sh("git show HEAD:old.up"), "OLD\nMORE");
    let by_hand = "git read-tree HEAD~; git add -A; git write-tree";
    assert_eq!(project.sh("git rev-parse 'HEAD^{tree}'"), project.sh(by_hand));
}

#[test]
fn a_failed_commit_accepts_nothing() {
    let project = Project::new("echo 1 > gone");
    project.task("coder", "echo 3 > new; echo 2 >> a.txt; rm gone");
    let (before, index) = (project.state(), project.sh("git ls-files --stage"));
    for lock in [".git/index.lock", ".git/refs/heads/main.lock"] {
        project.write(lock, "");
        assert!(crate::commit(&project.store, &project.folder, &project.author("coder"), None, "New", None).is_err());
        assert_eq!((&project.state(), &project.sh("git ls-files --stage")), (&before, &index));
        assert_eq!(project.sh(&format!("rm {lock}; git log --format=%s")), "start");
        assert_eq!((project.stage("coder"), project.review("coder").offer.files), (Stage::Awaiting, 3));
        assert_eq!(
            crate::latest_undo(&project.store, &project.folder, &session(), vec!["coder".into()], &[]).unwrap(),
            None
        );
    }
}

#[test]
fn a_branch_leaves_the_working_tree_and_index_alone() {
    let project = Project::new("");
    project.task("coder", "echo 1 > new");
    let branch = |name| crate::branch(&project.store, &"coder".into(), &project.folder, name, "New", None);
    assert!(branch("main").is_err() && branch("bad name").is_err());
    branch("try/new").unwrap();
    assert_eq!(project.sh("git status --short; git show try/new:new"), "1");
    assert_eq!(project.stage("coder"), Stage::Branched { branch: "try/new".into() });
}

#[test]
fn a_rewrite_of_20000_lines_is_shown_and_merged() {
    let project = Project::new("seq 20010 > long");
    project.task("coder", "(seq 20000 | sed 's/$/ changed/'; seq 20001 20010) > long");
    project.sh("echo user >> long");
    assert_eq!(project.review("coder").offer.added, 20_000);
    project.accept("coder", None);
    assert_eq!(project.sh("head -n 1 long; tail -n 1 long"), "1 changed\nuser");
}

#[test]
fn git_applies_the_patch_of_a_task() {
    let project = Project::new("printf 'one\\r\\ntwo' > crlf; echo 1 > gone; echo 1 > tool; seq 9 > 'old name'");
    let script =
        "printf 'one\\r\\n2' > crlf; rm gone; chmod +x tool; mv 'old name' 'new\"名'; ln -s tool link; : > empty";
    let copy = project.task("coder", script);
    let patch = crate::patch(&project.store, &project.folder, &session(), vec!["coder".into()], |_| true).unwrap();
    fs::write(project.home.join("patch"), patch).unwrap();
    let tree = "git add -A; git write-tree";
    assert_eq!(project.sh(&format!("git apply ../patch; {tree}")), project.sh_in(&copy.folder.root, tree));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn hunks_accepted_in_any_order_add_up_and_undo_to_nothing(
        edits in prop::collection::vec((1..=30usize, "[xy\n]{0,4}"), 1..6),
        order in prop::collection::vec(any::<u32>(), 8),
    ) {
        let project = Project::plain("");
        let edits: Vec<_> = edits.iter().map(|(line, text)| (*line, text.as_str())).collect();
        project.edit_in(&project.copy("coder").folder, "coder", "a.txt", numbered(&edits));
        for choice in order {
            let Some(file) = project.review("coder").files.pop() else { break };
            project.accept("coder", Some(&[pick(&file, Some(vec![choice % file.diff.hunks.len() as u32]))]));
        }
        prop_assert_eq!(project.read("a.txt"), numbered(&edits));
        project.undo(&runs("coder"));
        prop_assert_eq!(project.read("a.txt"), numbered(&[]));
        project.accept("coder", None);
        prop_assert_eq!(project.read("a.txt"), numbered(&edits));
    }
}
