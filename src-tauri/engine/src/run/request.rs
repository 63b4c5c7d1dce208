//! One request to the model: what goes into the history before it, and how it is sent.

use super::{Halt, Runner, Thread, compaction::Trigger, load_ledger, reply::setback, resolve_model};
use crate::{now, servers};
use banyan_model::{Conversation, Model, ModelError, Progress};
use banyan_protocol::{Activity, EventBody, Millis, ReasonCode, Stop, Stream, Topic, Turn, Usage};

impl Runner {
    pub(super) async fn request(&self, thread: &mut Thread) -> Result<(), Halt> {
        let model = self.model()?;
        self.check_budgets(&model)?;
        if !self.ledger().is_equipped {
            let tools = self.unless_stopped(Box::pin(servers::named_specs(self))).await?;
            if !tools.is_empty() {
                self.session.record(&self.id, EventBody::ToolsAdded { tools }).await;
            }
        }
        let tokens = self.conversation(thread).await?.estimated_tokens();
        if self.is_nearly_full(tokens, &model) {
            self.compact(thread, Trigger::NearlyFull).await?;
            self.check_budgets(&model)?;
        }
        self.check_stop()?;
        self.brief_and_read_mail(thread).await?;
        if !self.ledger().needs_reply {
            // The mail was withdrawn.
            return Ok(());
        }

        // A slash command can change the model.
        let (began, model) = (now(), self.model()?);
        let conversation = self.conversation(thread).await?;
        match self.unless_stopped(self.send(conversation, true)).await {
            Ok(Ok(turn)) => self.take_turn(thread, turn, began, &model).await,
            Ok(Err(ModelError::ContextOverflow(cause))) => self.make_room(thread, &cause).await,
            Ok(Err(ModelError::ThinkingRejected(cause))) => {
                setback(thread, ReasonCode::Provider, &cause)?;
                self.session.record(&self.id, EventBody::ThinkingDropped).await;
                Ok(())
            }
            Ok(Err(error)) => self.recover(thread, error).await,
            Err(stop) => {
                self.keep_partial_reply(began, &model);
                Err(stop)
            }
        }
    }

    pub(super) fn model(&self) -> Result<Model, Halt> {
        let name = self.ledger().model.clone();
        resolve_model(&self.session.engine, &*self.session.project()?, &name, None)
            .map_err(|failure| Halt::new(ReasonCode::Provider, failure))
    }

    /// The conversation, brought up to date with the ledger.
    pub(super) async fn conversation<'a>(&self, thread: &'a mut Thread) -> Result<&'a mut Conversation, Halt> {
        loop {
            {
                let mut ledger = self.ledger();
                if !ledger.new_epoch {
                    let conversation = match thread.conversation.take() {
                        Some(conversation) => conversation,
                        None => ledger.empty_conversation(
                            &self.session.engine,
                            &*self.session.project()?,
                            &self.session.id,
                        )?,
                    };
                    let conversation = thread.conversation.insert(conversation);
                    std::mem::take(&mut ledger.unsent).iter().for_each(|message| conversation.push(message));
                    return Ok(conversation);
                }
            }
            self.reload(thread).await?;
        }
    }

    /// Forgets the conversation. The ledger then holds the whole history again.
    pub(super) async fn reload(&self, thread: &mut Thread) -> Result<(), Halt> {
        *thread = Thread { setbacks: thread.setbacks, ..Thread::default() };
        let ledger = load_ledger(&self.session, &self.id).await?;
        *self.ledger.lock() = ledger;
        Ok(())
    }

    /// Sends the conversation, showing its waits, and its text if `is_reply`.
    pub(super) async fn send(&self, conversation: &Conversation, is_reply: bool) -> Result<Turn, ModelError> {
        let (session, id) = (&self.session, &self.id);
        let show = |activity: Activity| {
            if session.read(|state| state.run(id).activity.as_ref() != Some(&activity)) {
                session.change(|transaction| transaction.set_activity(id, activity));
            }
        };
        let retry = |attempt, until, cause: &str, activity| {
            session.change(|transaction| {
                transaction.record(id, EventBody::RetryScheduled { attempt, until, cause: cause.into() });
                transaction.set_activity(id, activity);
            });
        };
        let mut is_offline = false;
        let mut progress = |progress: Progress<'_>| match progress {
            Progress::Queued => show(Activity::Queued),
            // Each try while offline would otherwise flicker, and fill the journal.
            Progress::Sent if is_offline => {}
            Progress::Offline { .. } if is_offline => {}
            Progress::Offline { cause } => {
                is_offline = true;
                retry(0, now(), cause, Activity::Offline { cause: cause.into() });
            }
            Progress::Retrying { attempt, wait, cause } => {
                let until = now() + wait.as_millis() as Millis;
                is_offline = false;
                retry(attempt, until, cause, Activity::Retrying { until, cause: cause.into() });
            }
            progress => {
                is_offline = false;
                show(if is_reply { Activity::Thinking } else { Activity::Compacting });
                match progress {
                    Progress::Text(text) if is_reply => session.stream(id, Stream::Text, text),
                    Progress::Thinking(text) if is_reply => session.stream(id, Stream::Thinking, text),
                    _ => session.sign_of_life(id),
                }
            }
        };
        conversation.send(&mut progress).await
    }

    fn keep_partial_reply(&self, began: Millis, model: &Model) {
        self.session.change(|transaction| {
            let streams = transaction.state.node(&self.id).live.iter().flat_map(|live| &live.streams);
            let text: String =
                streams.filter(|live| live.stream == Stream::Text).map(|live| live.text.as_str()).collect();
            if text.trim().is_empty() {
                return;
            }
            // A provider reports usage at the end of a reply, so this one has none.
            let turn = Turn {
                model: model.name().into(),
                text,
                thinking: String::new(),
                calls: Vec::new(),
                stop: Stop::Interrupted,
                usage: Usage::default(),
                usd: model.is_priced().then_some(0.0),
                native: None,
            };
            transaction.record(&self.id, EventBody::Replied { turn, began, context_window: model.context_window() });
            let text = "That reply was stopped before its end.".into();
            transaction.record(&self.id, EventBody::Briefed { topic: Topic::Other, text });
        });
    }
}
