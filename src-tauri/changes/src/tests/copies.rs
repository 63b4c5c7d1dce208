use super::*;

#[test]
fn a_copy_starts_from_the_working_tree_as_it_is_and_shares_nothing_writable() {
    let project = Project::new("printf '.env\\n*.log\\n' > .gitignore; echo .env > .worktreeinclude; echo 1 > gone");
    project
        .sh("echo staged > s; git add s; echo loose > u; echo more >> a.txt; rm gone; echo k > .env; echo 1 > x.log");
    let git_state = || project.sh("git for-each-ref; git stash list; cksum .git/index; find .git -type f | wc -l");
    let status = project.sh("git status --short --branch");
    let (before, git_before) = (project.state(), git_state());

    let copy = project.copy("coder");
    assert_eq!(project.sh_in(&copy.folder.root, "git status --short --branch"), status);
    assert_eq!(project.sh_in(&copy.folder.root, "cat .env x.log; git log --format=%s"), "k\n1\nstart");
    assert_eq!(project.stage("coder"), Stage::Unchanged);

    project.command_in(
        &copy.folder,
        "coder",
        "git switch -qc work; git add -A; git commit -qm mine; echo 2 > s; git stash -q",
    );
    assert_eq!((project.state(), git_state()), (before, git_before));
}

#[test]
fn clean_up_keeps_a_dirty_copy_an_unmerged_commit_and_a_broken_repository() {
    let project = Project::new("");
    let cases = [
        ("unchanged", "git status", true),
        ("dirty", "echo 1 > new", false),
        ("committed", "git switch -qc side; echo 1 > new; git add new; git commit -qm new; git switch -q main", false),
        ("stashed", "echo 1 >> a.txt; git stash -q", false),
        ("broken", "echo nonsense > .git/HEAD", false),
    ];
    for (run, script, removed) in cases {
        let copy = project.task(run, script);
        assert_eq!((run, project.clean_up(run), copy.folder.root.exists()), (run, removed, !removed));
    }
}

#[test]
fn a_discard_is_taken_back_after_the_folder_is_gone_and_the_agent_resumes_in_it() {
    let project = Project::new("");
    project.task("coder", "sed -i.bak 's/^line 2$/coder/' a.txt; rm a.txt.bak; git commit -qam work");
    crate::discard(&project.store, &"coder".into()).unwrap();
    assert!(project.clean_up("coder"));
    project.write("a.txt", numbered(&[(20, "user")]));
    crate::restore(&project.store, &"coder".into()).unwrap();

    let copy = project.copy("coder");
    assert_eq!(fs::read_to_string(copy.folder.root.join("a.txt")).unwrap(), numbered(&[(2, "coder"), (20, "user")]));
    assert_eq!(project.review("coder").offer.added, 1);
}

#[test]
fn what_the_set_up_command_writes_is_not_offered() {
    let project = Project::new("");
    let copy =
        Worktree::open(&project.store, &WorktreeRequest { has_setup: true, ..project.request("coder") }).unwrap();
    project.sh_in(&copy.folder.root, "echo generated > lock");
    copy.finish_setup(&project.store).unwrap();
    project.command_in(&copy.folder, "coder", "echo 1 > new");
    assert_eq!(names(&project.review("coder").files), ["new"]);
}

fn with_follower() -> Project {
    let project = Project::new("");
    project.task("first", "echo one > new; echo first > only");
    for run in ["second", "reader"] {
        let request = WorktreeRequest { from_task: Some("first".into()), ..project.request(run) };
        assert_eq!(project.inside(&Worktree::open(&project.store, &request).unwrap(), "cat new"), "one");
    }
    project.task("second", "echo two > new");
    project
}

#[test]
fn a_follower_offers_only_its_own_part_once_the_first_task_is_accepted() {
    let project = with_follower();
    assert_eq!(project.stage("reader"), Stage::Unchanged);
    assert_eq!(names(&project.review("second").files), ["new", "only"]);
    project.accept("first", None);
    assert_eq!(names(&project.review("second").files), ["new"]);
    project.accept("second", None);
    assert_eq!(project.sh("cat new only"), "two\nfirst");
}

#[test]
fn accepting_a_follower_settles_the_task_that_it_followed() {
    let project = with_follower();
    project.accept("second", None);
    assert_eq!(project.stage("first"), Stage::Accepted);
    project.undo(&runs("second"));
    assert_eq!(project.stage("first"), Stage::Awaiting);
}

#[test]
fn what_a_process_left_of_a_removed_copy_counts_as_disk_use_until_it_is_deleted() {
    let mut project = Project::new("");
    let leave =
        |project: &Project| project.sh("mkdir -p ../data/changes/trash/left; echo 1 > ../data/changes/trash/left/x");
    leave(&project);
    assert_eq!(project.stores().disk_use().copies, 2);
    prune_store(&project.store, Duration::from_secs(3600), &[]).unwrap();
    assert_eq!(project.stores().disk_use().copies, 0);

    leave(&project);
    project.reopen();
    let deadline = Instant::now() + Duration::from_secs(60);
    while project.stores().disk_use().copies > 0 {
        assert!(Instant::now() < deadline);
        std::thread::yield_now();
    }
}
