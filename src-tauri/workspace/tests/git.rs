use crate::Home;
use banyan_workspace::git;

const COMMIT: &str = "git -c user.name=Test -c user.email=test@example.test commit -q --allow-empty -m First";

#[tokio::test]
async fn root_and_branch_are_found_from_inside_and_in_a_linked_worktree() {
    let home = Home::new();
    home.output(&format!("git init -qb topic/a main; cd main; mkdir in; {COMMIT}; git worktree add -qd ../linked"))
        .await;
    assert_eq!(git::root(&home.path("main/in")), Some(home.path("main")));
    assert_eq!(git::branch(&home.path("main/in")).as_deref(), Some("topic/a"));
    assert_eq!((git::root(&home.path("linked")), git::branch(&home.path("linked"))), (Some(home.path("linked")), None));
    assert_eq!((git::root(home.root()), git::status(home.root(), &home.environment)), (None, None));
}

#[tokio::test]
async fn status_is_bounded_and_ignores_inherited_redirections() {
    let home = Home::within(tempfile::tempdir().unwrap(), &[("GIT_DIR", "elsewhere")]);
    home.output(&format!("unset GIT_DIR; git init -qb main; {COMMIT}; touch a中 file{{1..500}}")).await;
    let status = git::status(home.root(), &home.environment).unwrap();
    assert!(status.starts_with("Branch: main\nUncommitted changes:\n?? a中\n"), "{status}");
    assert!(status.contains("(and more") && status.ends_with(" First") && status.lines().count() < 50, "{status}");
}

#[tokio::test]
async fn a_program_of_a_nested_repository_is_found_in_each_form_of_index() {
    let home = Home::new();
    home.output(&format!("git init -q; git init -q inner; cd inner; {COMMIT}; git config core.pager own")).await;
    let named = || Vec::from_iter(git::programs(home.root(), &home.environment).into_iter().map(|it| it.text));
    home.output("touch file; git add file").await;
    assert_eq!(named(), [""; 0]);
    for step in ["add inner", "update-index --index-version 4", "update-index --split-index"] {
        home.output(&format!("git {step}")).await;
        assert_eq!(named(), ["core.pager=own"], "{step}");
    }
}
