//! The mail that a session's teammates sent and received.

use crate::Engine;
use banyan_protocol::{Content, EventBody, EventKind, Failure, Sender, SessionId, audit::TeamMessage};

const MAX_MESSAGES: usize = 200;
const MAX_CHARACTERS: usize = 2000;

pub(super) async fn of_team(engine: &Engine, session: &SessionId) -> Result<Vec<TeamMessage>, Failure> {
    let (lead, runs) = (engine.sessions.stored_session(session).await?.lead, engine.store.runs(session).await?);
    let teammates = Vec::from_iter(runs.iter().filter(|run| run.policy().in_team).map(|run| &run.id));
    let mut events = Vec::new();
    for run in teammates.iter().copied().chain([&lead]) {
        events.extend(
            engine
                .store
                .events_of_kinds(run, &[EventKind::MailPosted, EventKind::MailEdited, EventKind::MailWithdrawn])
                .await?,
        );
    }
    events.sort_by_key(|event| event.seq);

    let mut messages: Vec<TeamMessage> = Vec::new();
    for event in events {
        match event.body {
            EventBody::MailPosted { mail } => {
                let (from, text) = match mail.from {
                    Sender::User => (None, Content::joined(&mail.content)),
                    Sender::Task => (Some(lead.clone()), Content::joined(&mail.content)),
                    Sender::Agent { run, .. } => (Some(run), Content::joined(&mail.content)),
                    Sender::Result { run, report, .. } => (Some(run), report.result),
                };
                if event.run != lead || from.as_ref().is_some_and(|from| teammates.contains(&from)) {
                    messages.push(TeamMessage { id: mail.id, at: event.at, from, to: event.run, text: shorten(text) });
                }
            }
            EventBody::MailEdited { id, text } => {
                if let Some(message) = messages.iter_mut().rfind(|message| message.id == id) {
                    message.text = shorten(text);
                }
            }
            // An agent withdraws a result by fetching it, so that one was still delivered.
            EventBody::MailWithdrawn { id } => messages.retain(|message| message.id != id || message.from.is_some()),
            _ => {}
        }
    }
    Ok(messages.split_off(messages.len().saturating_sub(MAX_MESSAGES)))
}

fn shorten(text: String) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
