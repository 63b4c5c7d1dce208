//! Who starts, who stops, and who gets a result.

use super::{Tree, agent, with_policy};
use banyan_protocol::{EventBody, Outcome, ReasonCode, ResultRoute, RunIdentity, Sender, Status};

const STOPPED: Option<ReasonCode> = Some(ReasonCode::StoppedByUser);
const FAILED: Option<ReasonCode> = Some(ReasonCode::Provider);

fn outcomes(tree: &Tree) -> Vec<Outcome> {
    let outcome = |body: &EventBody| match body {
        EventBody::ToolFinished { output, .. } => Some(output.outcome),
        _ => None,
    };
    tree.events.iter().filter_map(|event| outcome(&event.body)).collect()
}

#[test]
fn the_call_that_waits_is_answered_however_its_child_ends() {
    for (code, outcome) in [(None, Outcome::Done), (STOPPED, Outcome::Cancelled), (FAILED, Outcome::Failed)] {
        let mut tree = Tree::new();
        tree.start(agent("child", "lead"), false);
        tree.end("child", code);
        assert_eq!((outcomes(&tree), tree.run("lead").mailbox.len()), (vec![outcome], 0));
    }
}

#[test]
fn a_background_result_goes_where_its_policy_says() {
    // How the lead had ended, the child's route, the lead's mail, and whether the lead wakes.
    for row @ (lead, route, mail, wakes) in [
        (None, ResultRoute::Parent, 1, true),
        (STOPPED, ResultRoute::Parent, 1, false),
        (FAILED, ResultRoute::Parent, 1, false),
        (None, ResultRoute::NextTurn, 1, false),
        (None, ResultRoute::Inbox, 0, false),
        (None, ResultRoute::Nowhere, 0, false),
    ] {
        let mut tree = Tree::new();
        tree.start(with_policy(agent("child", "lead"), |policy| policy.result = route), true);
        tree.end("lead", lead);
        tree.end("child", None);
        assert_eq!((tree.run("lead").mailbox.len(), tree.live("lead").is_some()), (mail, wakes), "{row:?}");
    }
}

#[test]
fn a_result_passes_over_a_parent_that_may_never_read_it() {
    for (parent, reader) in [(None, "child"), (STOPPED, "lead"), (FAILED, "lead")] {
        let mut tree = Tree::new();
        tree.start(agent("child", "lead"), false);
        tree.start(agent("task", "child"), true);
        tree.end("child", parent);
        tree.end("task", None);
        assert_eq!(tree.run(reader).mailbox.len(), 1, "{parent:?}");
    }
}

#[test]
fn only_the_user_or_an_ancestor_resumes_a_stopped_run() {
    let from = |run: &str| Sender::Agent { run: run.into(), agent: run.into() };
    for (ended, sender, wakes) in [
        (None, from("sibling"), true),
        (STOPPED, from("sibling"), false),
        (STOPPED, from("lead"), true),
        (STOPPED, Sender::User, true),
    ] {
        let mut tree = Tree::new();
        tree.start(agent("child", "lead"), false);
        tree.start(agent("sibling", "lead"), false);
        tree.end("child", ended);
        tree.post("child", sender.clone());
        // Its call has been answered, so it goes on in the background.
        assert_eq!([tree.live("child").is_some(), tree.run("child").background], [wakes; 2], "{ended:?} {sender:?}");
    }
}

#[test]
fn a_stop_reaches_the_children_that_are_waited_for() {
    let mut tree = Tree::new();
    tree.start(agent("child", "lead"), false);
    tree.start(agent("grandchild", "child"), false);
    tree.start(agent("task", "lead"), true);
    tree.change(|transaction| transaction.stop(&"lead".into(), ReasonCode::StoppedByUser));
    let by_parent = Some(ReasonCode::StoppedByParent);
    let stopped_by = ["lead", "child", "grandchild", "task"].map(|run| tree.live(run).unwrap().stopped_by);
    assert_eq!(stopped_by, [STOPPED, by_parent, by_parent, None]);

    tree.end("lead", None);
    assert_eq!(tree.run("lead").status, Status::Cancelled);
}

#[test]
fn a_run_completes_only_with_an_empty_mailbox() {
    let mut tree = Tree::new();
    tree.post("lead", Sender::User);
    tree.end("lead", None);
    assert_eq!((tree.run("lead").status, tree.live("lead").is_some()), (Status::InProgress, true));
    tree.read_mail("lead");
    tree.end("lead", None);
    assert_eq!(tree.run("lead").status, Status::Completed);
}

#[test]
fn runs_queue_for_their_pool_and_writers_for_the_working_tree() {
    let reader = |id| agent(id, "lead");
    let writer = |id| RunIdentity { read_only: false, ..reader(id) };
    for (identities, started) in [
        (vec![reader("a"), reader("b"), reader("c")], 2),
        (vec![writer("a"), writer("b")], 1),
        (vec![writer("a"), reader("b")], 2),
    ] {
        let mut tree = Tree::new();
        identities.into_iter().for_each(|identity| tree.start(identity, false));
        let lead = "lead".into();
        let children = tree.state.children(&lead);
        assert_eq!(children.filter(|child| child.summary.status == Status::InProgress).count(), started);

        tree.end("a", None);
        tree.change(|transaction| {
            let children = &transaction.state().node(&"lead".into()).children;
            assert!(children.iter().all(|child| transaction.is_served(child)));
        });
    }
}

#[test]
fn a_move_to_the_background_answers_the_call_and_the_result_comes_by_mail() {
    let mut tree = Tree::new();
    tree.start(agent("child", "lead"), false);
    tree.change(|transaction| transaction.move_to_background(&"child".into()));
    tree.end("child", None);
    assert_eq!((outcomes(&tree), tree.run("lead").mailbox.len()), (vec![Outcome::Done], 1));
}

#[test]
fn after_a_crash_all_runs_resume_but_the_steps_of_a_workflow() {
    let mut tree = Tree::new();
    tree.start(with_policy(agent("workflow", "lead"), |policy| policy.drives_children = true), true);
    tree.start(agent("step", "workflow"), false);
    tree.start(agent("done", "lead"), false);
    tree.end("done", None);
    tree.change(|transaction| transaction.interrupt_all());
    tree.change(|transaction| transaction.resume_all());
    assert_eq!(["lead", "workflow", "step", "done"].map(|run| tree.live(run).is_some()), [true, true, false, false]);
}

#[test]
fn a_run_whose_executor_refuses_it_fails_and_its_call_is_answered() {
    let mut tree = Tree::new();
    tree.start(with_policy(agent("child", "lead"), |policy| policy.executor = "missing".into()), false);
    assert_eq!((tree.run("child").status, outcomes(&tree)), (Status::Failed, vec![Outcome::Failed]));
}
