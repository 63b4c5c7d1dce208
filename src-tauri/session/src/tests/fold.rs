//! What each event does to the summaries.

use super::{Tree, agent, with_policy};
use banyan_protocol::{
    Answer, Ask, Content, EventBody, Mail, Mode, Report, Request, RunIdentity, RunKind, RunPolicy, RunSummary, Sender,
    SessionState, Spend, Status, ToolOutput, Usage,
    review::{Isolation, ReviewEvent},
};

fn mail(from: Sender) -> Mail {
    Mail { id: "mail".into(), from, content: vec![Content::text("First")] }
}

fn asked() -> EventBody {
    EventBody::Asked { request: Request { call: "call".into(), at: 0, ask: Ask::Plan { plan: String::new() } } }
}

fn changed(files: impl IntoIterator<Item = impl Into<String>>) -> EventBody {
    EventBody::Review { event: ReviewEvent::Changed { files: files.into_iter().map(Into::into).collect() } }
}

fn unread_text(run: &RunSummary) -> Vec<String> {
    run.mailbox.iter().map(|mail| Content::joined(&mail.content)).collect()
}

#[test]
fn each_event_changes_its_runs_summary() {
    use EventBody::*;
    type Row = (&'static str, Vec<EventBody>, fn(&RunSummary) -> bool);
    let posted = |from| MailPosted { mail: mail(from) };
    let edited = || MailEdited { id: "mail".into(), text: "Second".into() };
    let reported = || Reported { report: Report::default() };
    let rows: [Row; 12] = [
        ("posted mail waits", vec![posted(Sender::User)], |run| unread_text(run) == ["First"]),
        ("the user edits their mail", vec![posted(Sender::User), edited()], |run| unread_text(run) == ["Second"]),
        ("a task cannot be edited", vec![posted(Sender::Task), edited()], |run| unread_text(run) == ["First"]),
        ("mail is withdrawn", vec![posted(Sender::User), MailWithdrawn { id: "mail".into() }], |run| {
            run.mailbox.is_empty()
        }),
        (
            "mail is read",
            vec![posted(Sender::User), MailRead { mail: mail(Sender::User), additions: Vec::new() }],
            |run| run.mailbox.is_empty(),
        ),
        ("a question stays open", vec![asked()], |run| run.requests.len() == 1),
        (
            "an answer closes it",
            vec![asked(), Answered { call: "call".into(), answer: Answer::Deny { note: String::new() } }],
            |run| run.requests.is_empty(),
        ),
        (
            "so does its call's result",
            vec![asked(), ToolFinished { call: "call".into(), output: ToolOutput::done("") }],
            |run| run.requests.is_empty(),
        ),
        ("so does the run's end", vec![asked(), StatusChanged { status: Status::Failed, reason: None }], |run| {
            run.requests.is_empty() && run.finished_at.is_some()
        }),
        ("a report in the foreground is not unread", vec![reported()], |run| !run.unread),
        ("one in the background is", vec![MovedToBackground, reported()], |run| run.unread),
        ("until it is read", vec![MovedToBackground, reported(), ResultRead], |run| !run.unread),
    ];
    for (name, events, holds) in rows {
        let mut tree = Tree::new();
        tree.start(agent("child", "lead"), false);
        for event in events {
            tree.record("child", event);
        }
        assert!(holds(tree.run("child")), "{name}: {:#?}", tree.run("child"));
    }
}

#[test]
fn spending_adds_up_the_tree_and_can_be_priced_later() {
    let mut tree = Tree::new();
    tree.start(agent("child", "lead"), false);
    tree.start(agent("grandchild", "child"), false);
    let usage = Usage { input: 10, ..Usage::default() };
    tree.record("child", EventBody::Charged { spend: Spend::of(usage, Some(1.0)) });
    let published = tree.record("grandchild", EventBody::Charged { spend: Spend::of(usage, None) });
    assert_eq!(published.len(), 3);
    let lead = tree.run("lead");
    assert_eq!((lead.own.usage.input, lead.total.usage.input, lead.total.unpriced), (0, 20, true));

    tree.record("grandchild", EventBody::Repriced { usd: 2.0 });
    assert_eq!((tree.run("lead").total.usd, tree.run("lead").total.unpriced), (3.0, false));
}

#[test]
fn changed_files_reach_the_parent_except_from_a_copy_or_a_process() {
    let mut tree = Tree::new();
    tree.start(agent("in-place", "lead"), false);
    tree.start(agent("isolated", "lead"), false);
    tree.start(agent("inside", "isolated"), false);
    tree.start(with_policy(agent("server", "lead"), |policy| policy.is_process = true), true);
    tree.record("isolated", EventBody::Review { event: ReviewEvent::Isolated { isolation: Isolation::default() } });
    for run in ["in-place", "inside", "server"] {
        tree.record(run, changed([run]));
        tree.record(run, changed(["both", run]));
    }
    assert_eq!(tree.run("lead").files_changed, ["both", "in-place"]);
    assert_eq!(tree.run("isolated").files_changed, ["both", "inside"]);
}

#[test]
fn a_published_summary_does_not_grow_with_the_files_changed() {
    let mut tree = Tree::new();
    let published = tree.record("lead", changed((0..1000).map(|number| number.to_string())));
    assert_eq!((published[0].files_changed.len(), published[0].files_count), (200, 1000));
    assert_eq!(tree.run("lead").files_changed.len(), 1000);
}

#[test]
fn the_session_shows_what_its_runs_need() {
    let mut tree = Tree::new();
    assert_eq!(tree.state.summary.state, SessionState::Working);
    tree.record("lead", asked());
    assert_eq!(tree.state.summary.state, SessionState::NeedsUser);
    tree.change(|transaction| transaction.interrupt_all());
    assert_eq!(tree.state.summary.state, SessionState::Interrupted);
    tree.change(|transaction| transaction.resume_all());
    tree.record("lead", EventBody::ModeChanged { mode: Mode::Plan });
    tree.end("lead", None);
    assert_eq!((tree.state.summary.state, tree.state.summary.mode), (SessionState::Idle, Mode::Plan));
}

#[test]
fn a_policy_that_was_stored_with_fewer_fields_is_completed() {
    let mut tree = Tree::new();
    for (kind, name) in [(RunKind::Teammate, "mate"), (RunKind::Dream, "dream")] {
        let identity = RunIdentity::new(kind, Some("lead".into()), name, String::new());
        tree.start(with_policy(identity, |policy| (policy.in_team, policy.is_suggestion) = (false, false)), true);
        assert_eq!(*tree.run(name).policy(), RunPolicy::of(kind));
    }
}
