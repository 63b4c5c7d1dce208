//! Whatever happens to a tree, its events alone give the same tree, and no result is lost or doubled.

use super::{Tree, agent, empty_state, with_policy};
use crate::State;
use banyan_protocol::{
    Clock, EventBody, ReasonCode, ResultRoute, RunSummary, Sender, Spend, ToolDetail, Usage, review::ReviewEvent,
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

#[derive(Clone, Debug)]
enum Step {
    Start { background: bool, route: ResultRoute, drives_children: bool },
    End(Option<ReasonCode>),
    Write,
    ReadMail,
    Stop,
    MoveToBackground,
    Work(u8),
    Crash,
    Resume,
}

fn any_step() -> impl Strategy<Value = Step> {
    use ResultRoute::*;
    let route = prop::sample::select(&[Parent, Parent, NextTurn, Inbox, Nowhere]);
    let code = prop::sample::select(&[None, None, Some(ReasonCode::Provider), Some(ReasonCode::StoppedByUser)]);
    let start = |(background, route, drives_children)| Step::Start { background, route, drives_children };
    prop_oneof![
        4 => (any::<bool>(), route, prop::bool::weighted(0.2)).prop_map(start),
        4 => code.prop_map(Step::End),
        2 => (0..4u8).prop_map(Step::Work),
        6 => prop::sample::select(&[
            Step::Write, Step::ReadMail, Step::ReadMail, Step::Stop, Step::MoveToBackground, Step::Crash, Step::Resume,
        ]),
    ]
}

fn take(tree: &mut Tree, step: Step, target: Index) {
    let runs = tree.state.ids_where(|_| true);
    let id = target.get(&runs);
    let run = id.as_str();
    match step {
        Step::Start { background, route, drives_children } => {
            let child = with_policy(agent(&runs.len().to_string(), run), |policy| {
                (policy.result, policy.drives_children) = (route, drives_children);
            });
            tree.start(child, background);
        }
        Step::End(code) => tree.end(run, code),
        Step::Write => tree.post(run, Sender::User),
        Step::ReadMail => tree.read_mail(run),
        Step::Stop => drop(tree.change(|transaction| transaction.stop(id, ReasonCode::StoppedByUser))),
        Step::MoveToBackground if !tree.state.node(id).is_awaited() => {}
        Step::MoveToBackground => drop(tree.change(|transaction| transaction.move_to_background(id))),
        Step::Work(amount) => {
            let spend = Spend::of(Usage { input: amount.into(), ..Usage::default() }, Some(amount.into()));
            tree.record(run, EventBody::Charged { spend });
            tree.record(run, EventBody::Review { event: ReviewEvent::Changed { files: vec![amount.to_string()] } });
        }
        Step::Crash => drop(tree.change(|transaction| transaction.interrupt_all())),
        Step::Resume => drop(tree.change(|transaction| transaction.resume_all())),
    }
}

/// Leaves out what a transaction adds to a summary without an event.
fn journalled(state: &State) -> Vec<RunSummary> {
    let (time, tree_time) = (Clock::default(), Clock::default());
    state.nodes().map(|node| RunSummary { seq: 0, activity: None, time, tree_time, ..node.summary.clone() }).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_live_tree_equals_its_replay_and_each_report_is_delivered_once(
        steps in prop::collection::vec((any_step(), any::<Index>()), 1..60),
    ) {
        let mut tree = Tree::new();
        steps.into_iter().for_each(|(step, target)| take(&mut tree, step, target));

        let mut replayed = empty_state();
        let (mut reported, mut delivered) = (Vec::new(), Vec::new());
        for event in &tree.events {
            replayed.apply(event);
            let run = replayed.run(&event.run);
            match &event.body {
                EventBody::Reported { .. } if !run.identity.is_lead() && run.policy().reports_to_parent() => {
                    reported.push(&event.run);
                }
                EventBody::ToolFinished { output, .. } => {
                    if let Some(ToolDetail::Report { run, .. }) = &output.detail {
                        delivered.push(run);
                    }
                }
                EventBody::MailPosted { mail } => {
                    if let Sender::Result { run, .. } = &mail.from {
                        delivered.push(run);
                    }
                }
                _ => {}
            }
        }
        for id in replayed.ids_where(|_| true) {
            let context = replayed.action_context(&id);
            replayed.node_mut(&id).summary.update_actions(context);
        }
        prop_assert_eq!(journalled(&replayed), journalled(&tree.state));
        prop_assert_eq!(delivered, reported);
    }
}
