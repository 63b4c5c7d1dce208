//! The Changes tab: what runs changed, undoing it, and rewinding a session.

use super::{Task, author, copy};
use crate::{
    Engine,
    run::rewound_ranges,
    session::{State, Transaction},
};
use banyan_changes::{Scope, Store};
use banyan_protocol::{
    Content, EventBody, Failure, RunId, Sender, SessionId,
    review::{ReviewEvent, Rewind, RewindPoint, RunChanges, UndoId, UndoPreview, UndoTarget},
};

const PREVIEW_CHARS: usize = 2000;

pub(super) async fn changes(engine: &Engine, id: &RunId, subtree: bool) -> Result<RunChanges, Failure> {
    let task = Task::load(engine, id).await?;
    engine
        .changes(&task.session().clone(), move |store| {
            store.changes_of(&task.target, task.session(), task.ids(subtree))
        })
        .await
}

pub(super) async fn changed_lines(engine: &Engine, id: &RunId) -> Result<(u32, u32), Failure> {
    let files = changes(engine, id, true).await?.files;
    Ok(files.iter().fold((0, 0), |(added, removed), file| (added + file.diff.added, removed + file.diff.removed)))
}

/// Oldest first.
pub(super) async fn rewind_points(engine: &Engine, session: &SessionId) -> Result<Vec<RewindPoint>, Failure> {
    engine.store.flush().await;
    let lead = engine.stored_session(session).await?.lead;
    let events = engine.store.events_of_kinds(&lead, &["mail_read", "rewound"]).await?;
    let gone = rewound_ranges(&events);
    let present = events.into_iter().filter(|event| !gone.iter().any(|range| range.contains(&event.seq)));
    let points = present.filter_map(|event| match event.body {
        EventBody::MailRead { mail, .. } if mail.from == Sender::User => {
            let text = Content::joined(&mail.content).chars().take(PREVIEW_CHARS).collect();
            Some(RewindPoint { seq: event.seq, at: event.at, text })
        }
        _ => None,
    });
    Ok(points.collect())
}

struct Undoing {
    task: Task,
    scope: Scope,
    /// The event before which the conversation is cut.
    conversation: Option<u64>,
    remark: Option<String>,
}

async fn resolve(engine: &Engine, target: &UndoTarget) -> Result<Undoing, Failure> {
    let (mut conversation, mut remark) = (None, None);
    let (run, scope) = match target {
        UndoTarget::Run { run, subtree } => {
            let task = Task::load(engine, run).await?;
            return Ok(Undoing { scope: Scope::Runs(task.ids(*subtree)), task, conversation, remark });
        }
        UndoTarget::Rewind { session, seq } => {
            if !rewind_points(engine, session).await?.iter().any(|point| point.seq == *seq) {
                return Err(Failure::new(format!("Event {seq} is not one of your messages in this session.")));
            }
            conversation = Some(*seq);
            (engine.stored_session(session).await?.lead, Scope::Since(*seq))
        }
        UndoTarget::Undo { session, id } => {
            let last_message = rewind_points(engine, session).await?.pop().map_or(0, |point| point.seq);
            let lead = engine.run_summary(&engine.stored_session(session).await?.lead).await?;
            match lead.review.rewind.filter(|rewind| rewind.id == *id) {
                Some(rewind) if last_message < rewind.seq => conversation = Some(rewind.seq),
                Some(_) => remark = Some("The conversation has gone on since, so only the files come back.".into()),
                None => {}
            }
            let runs = engine.store.runs(session).await?;
            let undone = runs.into_iter().find(|run| run.review.undone == Some(*id));
            (undone.unwrap_or(lead).id, Scope::Undo(*id))
        }
    };
    Ok(Undoing { task: Task::load(engine, &run).await?, scope, conversation, remark })
}

pub(super) async fn preview(engine: &Engine, target: &UndoTarget) -> Result<UndoPreview, Failure> {
    let Undoing { task, scope, remark, .. } = resolve(engine, target).await?;
    let mut preview = engine
        .changes(&task.session().clone(), move |store| store.preview_undo(&task.target, task.session(), &scope))
        .await?;
    preview.gaps.extend(remark);
    Ok(preview)
}

pub(super) async fn undo(engine: &Engine, target: &UndoTarget, confirmed: bool) -> Result<UndoId, Failure> {
    let Undoing { task, scope, conversation, .. } = resolve(engine, target).await?;
    let session = engine.drive_here(task.session()).await?;
    let (run, involved) = (task.run.id.clone(), if let Scope::Runs(runs) = &scope { runs.clone() } else { Vec::new() });
    let is_at_work = |state: &State| match conversation {
        Some(_) => state.nodes().any(|node| !node.summary.status.is_finished() || node.live.is_some()),
        // An isolated task at work is not writing the folder that the undo writes.
        None => involved
            .iter()
            .any(|id| state.node(id).live.is_some() && (*id == run || !super::is_isolated(state.run(id)))),
    };
    if session.read(is_at_work) {
        return Err(Failure::new("It is still working. Wait for it, or stop it first."));
    }
    let author = session.read(|state| author(state, &run));
    let id = session.changes(move |store: &Store| store.undo(&task.target, &author, &scope, confirmed)).await?;
    let in_time = session
        .commit(|transaction| {
            let in_time = conversation.is_none() || !is_at_work(transaction.state);
            record(transaction, target, &run, id, conversation.filter(|_| in_time));
            in_time
        })
        .await;
    copy::settle_all(&session).await?;
    if !in_time {
        return Err(Failure::new("The files were rewound, but not the conversation, which went on meanwhile."));
    }
    Ok(id)
}

fn record(transaction: &mut Transaction, target: &UndoTarget, run: &RunId, id: UndoId, conversation: Option<u64>) {
    if let Some(to) = conversation {
        transaction.record(run, EventBody::Rewound { to });
    }
    let rewind = transaction.state.run(run).review.rewind;
    let event = match target {
        UndoTarget::Run { .. } => ReviewEvent::Undone { id: Some(id) },
        UndoTarget::Rewind { .. } => {
            // Without its own event, a rewind counts as older than every message.
            let seq = conversation.map_or(0, |_| transaction.state.seq);
            ReviewEvent::Rewound { rewind: Some(Rewind { id, seq }) }
        }
        UndoTarget::Undo { id, .. } if rewind.is_some_and(|it| it.id == *id) => ReviewEvent::Rewound { rewind: None },
        UndoTarget::Undo { .. } => ReviewEvent::Undone { id: None },
    };
    transaction.record(run, EventBody::Review { event });
}
