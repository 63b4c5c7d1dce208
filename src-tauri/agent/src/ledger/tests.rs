//! A ledger that was kept in memory, one loaded from a checkpoint and one replayed from the start are the same.

use super::Ledger;
use banyan_protocol::{
    Content, Event, EventBody, FileStamp, Mail, MailId, Report, Role, RoleSource, RunId, RunIdentity, RunKind, Sender,
    Stop, ToolCall, ToolOutput, Topic, Turn, Usage,
};
use banyan_store::{Batch, Store};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
enum Step {
    ReadMail,
    Brief,
    Reply { calls: usize },
    Report,
    SwitchModel,
    Compact { has_checkpoint: bool },
    Rewind(Index),
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        5 => prop::sample::select(&[Step::ReadMail, Step::ReadMail, Step::Brief, Step::Report, Step::SwitchModel]),
        4 => (0..3usize).prop_map(|calls| Step::Reply { calls }),
        2 => prop::bool::weighted(0.8).prop_map(|has_checkpoint| Step::Compact { has_checkpoint }),
        1 => any::<Index>().prop_map(Step::Rewind),
    ]
}

/// The events of a step. `live` is the ledger so far.
fn bodies(step: Step, live: &Ledger, earlier: &[Event]) -> Vec<EventBody> {
    let text = format!("Text {}", earlier.len());
    match step {
        Step::ReadMail => {
            let mail = Mail { id: MailId::random(), from: Sender::User, content: vec![Content::text(text)] };
            vec![EventBody::MailRead { mail, additions: Vec::new() }]
        }
        Step::Brief => vec![EventBody::Briefed { topic: Topic::Instructions, text }],
        Step::Reply { calls } => {
            let call = |index| ToolCall {
                id: format!("{text} {index}").as_str().into(),
                name: "Bash".into(),
                input: json!({}),
            };
            let calls: Vec<_> = (0..calls).map(call).collect();
            let result = |call: &ToolCall| {
                let seen = Some(FileStamp { path: "/file".into(), hash: call.id.to_string() });
                EventBody::ToolFinished {
                    call: call.id.clone(),
                    output: ToolOutput { seen, ..ToolOutput::done(&text) },
                }
            };
            let results: Vec<_> = calls.iter().rev().map(result).collect();
            let (model, thinking, usage, native) =
                (live.model.clone(), String::new(), Usage::default(), Some(json!(1)));
            let turn = Turn { model, text, thinking, calls, stop: Stop::Done, usage, usd: None, native };
            [EventBody::Replied { turn, began: 0, context_window: None }].into_iter().chain(results).collect()
        }
        Step::Report => vec![EventBody::Reported { report: Report::default() }],
        Step::SwitchModel => vec![EventBody::ModelChanged { model: text, effort: None }],
        Step::Compact { has_checkpoint } => {
            let checkpoint = has_checkpoint.then(|| serde_json::to_string(live).unwrap());
            vec![EventBody::Compacted { summary: text, kept: Vec::new(), checkpoint }]
        }
        Step::Rewind(index) => {
            let is_target =
                |event: &&Event| matches!(event.body, EventBody::MailRead { .. } | EventBody::Rewound { .. });
            let targets: Vec<_> = earlier.iter().filter(is_target).collect();
            (!targets.is_empty()).then(|| EventBody::Rewound { to: index.get(&targets).seq }).into_iter().collect()
        }
    }
}

fn contents(ledger: &Ledger) -> Value {
    let mut contents = json!([ledger, ledger.unsent, ledger.told, ledger.seq]);
    // It only says that a conversation which was built earlier is out of date.
    contents[0]["new_epoch"].take();
    contents
}

async fn check(store: &Store, steps: Vec<Step>) -> Result<(), TestCaseError> {
    let (mut live, mut events) = (Ledger::default(), Vec::<Event>::new());
    let (identity, source) =
        (RunIdentity::new(RunKind::Lead, None, "lead", String::new()), RoleSource::Own { role: Role::default() });
    let mut next =
        vec![EventBody::Started { identity, source, model: "first".into(), effort: None, background: false }];
    let run = RunId::random();
    for step in steps {
        let mut batch = Batch::default();
        for body in next {
            let seq = events.len() as u64 + 1;
            let event = Event { session: run.as_str().into(), seq, run: run.clone(), at: 0, body, clipped: false };
            batch.event(&event);
            live.apply(event.clone());
            events.push(event);
        }
        store.append(batch, || {});
        store.flush().await;

        let loaded = Ledger::load(store, &run, live.seq + 1).await.unwrap();
        prop_assert_eq!(contents(&loaded), contents(&Ledger::replay(store, events.clone()).await.unwrap()));
        if matches!(events[events.len() - 1].body, EventBody::Rewound { .. }) {
            // The loop reloads its ledger too.
            prop_assert!(live.new_epoch);
            live = loaded;
        } else {
            prop_assert_eq!(contents(&live), contents(&loaded));
        }
        next = bodies(step, &live, &events);
    }
    Ok(())
}

#[test]
fn a_live_ledger_equals_its_replay() {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let store = runtime.block_on(Store::open(folder.path(), |_| {})).unwrap();
    let config = ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(steps in prop::collection::vec(any_step(), 1..30))| {
        runtime.block_on(check(&store, steps))?;
    });
}
