//! The file behind a hook's `transcript_path`: a run's history in the shape that Claude Code's hooks read.

use crate::{ledger::Ledger, services::ProjectSession};
use banyan_protocol::{Content, Failure, Message, RunId};
use banyan_session::blocking;
use serde_json::{Value, json};
use std::path::PathBuf;

pub(super) fn path(session: &ProjectSession, run: &RunId) -> PathBuf {
    session.outputs().join(format!("{run}.jsonl"))
}

pub(super) async fn write(session: &ProjectSession, run: &RunId) -> Result<(), Failure> {
    let store = &session.services.store;
    store.flush().await;
    let history = Ledger::load(store, run, u64::MAX).await?.unsent;
    let lines: String = history.iter().map(|message| format!("{}\n", line(message))).collect();
    let path = path(session, run);
    Ok(blocking(move || banyan_workspace::files::write_atomic(&path, lines.as_bytes())).await?)
}

fn line(message: &Message) -> Value {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let (role, content): (_, Vec<_>) = match message {
        Message::User { content } => ("user", vec![text(&Content::joined(content))]),
        Message::Assistant { turn } => {
            let calls = turn
                .calls
                .iter()
                .map(|call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.input }));
            ("assistant", (!turn.text.is_empty()).then(|| text(&turn.text)).into_iter().chain(calls).collect())
        }
        Message::Tool { results } => {
            let results = results.iter().map(|result| {
                let content = Content::joined(&result.content);
                json!({ "type": "tool_result", "tool_use_id": result.call, "content": content, "is_error": result.is_error })
            });
            ("user", results.collect())
        }
    };
    json!({ "type": role, "message": { "role": role, "content": content } })
}
