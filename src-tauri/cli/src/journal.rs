//! Reading stored events in full.

use banyan_engine::Engine;
use banyan_protocol::{CallId, Event, EventBody, Failure, RunId, ToolCall, commands::session};

const PAGE: u32 = 1000;

pub async fn unclipped(engine: &Engine, event: Event) -> Result<Event, Failure> {
    if !event.clipped {
        return Ok(event);
    }
    engine.send(session::Event { session: event.session, seq: event.seq }).await
}

pub async fn call(engine: &Engine, run: &RunId, id: &CallId) -> Result<Option<ToolCall>, Failure> {
    let made_in = |event: &Event| match &event.body {
        EventBody::Replied { turn, .. } => turn.calls.iter().find(|call| call.id == *id).cloned(),
        _ => None,
    };
    Ok(events(engine, run, |event| made_in(event).is_some()).await?.last().and_then(made_in))
}

/// The events of a run that are `wanted`, oldest first.
pub async fn events(engine: &Engine, run: &RunId, wanted: impl Fn(&Event) -> bool) -> Result<Vec<Event>, Failure> {
    let (mut found, mut before) = (Vec::new(), None);
    loop {
        let page = engine.send(session::Transcript { run: run.clone(), before, limit: PAGE }).await?;
        before = page.events.first().map(|event| event.seq);
        for event in page.events.into_iter().rev().filter(&wanted) {
            found.push(unclipped(engine, event).await?);
        }
        if !page.has_earlier {
            found.reverse();
            return Ok(found);
        }
    }
}
