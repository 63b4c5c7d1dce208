//! One request to the model: what goes into the history before it, and what follows from how it ends.

use super::{ModelLoop, Requests, compaction::Trigger, limits, mail, reply::count_failure, reprice};
use banyan_model::{Conversation, Model, ModelError};
use banyan_protocol::{Activity, EventBody, Failure, Millis, ReasonCode, Stop, Stream, Topic, Turn, texts};
use banyan_session::{Halt, now};

impl ModelLoop {
    pub(super) async fn request(&self, requests: &mut Requests) -> Result<(), Halt> {
        let model = self.model()?;
        self.check_consent(&model)?;
        if requests.conversation.as_ref().is_some_and(|conversation| *conversation.model() != model) {
            self.reload(requests).await?;
        }
        if !std::mem::replace(&mut requests.has_model_facts, true) {
            self.unless_stopped(Box::pin(self.look_up_model(&model))).await??;
            requests.conversation.iter_mut().for_each(|kept| kept.renew(model.clone()));
        }
        limits::check_budgets(self, &model)?;
        for middleware in self.middleware() {
            self.unless_stopped(middleware.before_request(self)).await?;
        }
        let tokens = self.conversation(requests).await?.estimated_tokens();
        if self.is_nearly_full(tokens, &model) {
            self.unless_superseded(&model, self.compact(requests, Trigger::NearlyFull).await)?;
            limits::check_budgets(self, &model)?;
        }
        self.check_stop()?;
        mail::brief_and_read_mail(self, requests).await?;
        if !self.ledger().needs_reply {
            // The mail was withdrawn.
            return Ok(());
        }

        // A slash command can change the model.
        let conversation = self.conversation(requests).await?;
        let (began, model) = (now(), conversation.model().clone());
        self.check_consent(&model)?;
        match self.unless_stopped(self.send(conversation, true)).await {
            Ok(Ok(turn)) => self.record_reply(requests, turn, began, &model).await,
            Ok(Err(ModelError::ContextOverflow(cause))) => {
                self.unless_superseded(&model, self.make_room(requests, cause).await)
            }
            Ok(Err(ModelError::ThinkingRejected(cause))) => {
                count_failure(requests, ReasonCode::Provider, cause)?;
                self.session.record(&self.id, EventBody::ThinkingDropped).await;
                Ok(())
            }
            Ok(Err(ModelError::Superseded)) => Ok(()),
            Ok(Err(error @ ModelError::Other(_))) => {
                self.unless_superseded(&model, self.recover(requests, error).await)
            }
            Ok(Err(error)) => Err(Halt::new(ReasonCode::Provider, error)),
            Err(stop) => {
                self.keep_partial_reply(began, conversation);
                self.charge_unfinished(conversation);
                Err(stop)
            }
        }
    }

    /// What may have changed since the run last worked: a local server's context size, and prices.
    async fn look_up_model(&self, model: &Model) -> Result<(), Failure> {
        if model.is_local() {
            // The server may first have to load the model.
            self.session.change(|transaction| transaction.set_activity(&self.id, Activity::Thinking));
            model.read_served_context().await;
        }
        if model.is_priced() && self.identity.parent.is_none() {
            reprice(&self.session).await?;
        }
        Ok(())
    }

    pub(super) fn model(&self) -> Result<Model, Halt> {
        let name = self.ledger().model.clone();
        self.session
            .services
            .resolve_model(&*self.session.project()?, &name, None)
            .map_err(|failure| Halt::new(ReasonCode::Provider, failure.into_text()))
    }

    /// The conversation, brought up to date with the ledger.
    pub(super) async fn conversation<'a>(&self, requests: &'a mut Requests) -> Result<&'a mut Conversation, Halt> {
        loop {
            {
                let mut ledger = self.ledger();
                if !ledger.new_epoch {
                    let conversation = match requests.conversation.take() {
                        Some(conversation) => conversation,
                        None => ledger.empty_conversation(&self.session)?,
                    };
                    let conversation = requests.conversation.insert(conversation);
                    std::mem::take(&mut ledger.unsent).iter().for_each(|message| conversation.push(message));
                    return Ok(conversation);
                }
            }
            self.reload(requests).await?;
        }
    }

    /// Forgets the conversation. The ledger then holds the whole history again.
    pub(super) async fn reload(&self, requests: &mut Requests) -> Result<(), Halt> {
        requests.end_epoch();
        Ok(self.reload_ledger(None).await?)
    }

    /// A compaction that failed on a model which the run has left meanwhile is simply tried again.
    fn unless_superseded(&self, model: &Model, outcome: Result<(), Halt>) -> Result<(), Halt> {
        match outcome {
            Err(Halt(reason))
                if matches!(reason.code, ReasonCode::Provider | ReasonCode::ContextFull) && !self.uses(model) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn check_consent(&self, model: &Model) -> Result<(), Halt> {
        if model.may_work_in_background() || !self.read(|state| state.lineage(&self.id).any(|run| run.background)) {
            return Ok(());
        }
        Err(Halt::new(ReasonCode::Blocked, texts::needs_consent()))
    }

    fn keep_partial_reply(&self, began: Millis, conversation: &Conversation) {
        let model = conversation.model();
        self.session.change(|transaction| {
            let streams = transaction.state().node(&self.id).live.iter().flat_map(|live| &live.streams);
            let text: String =
                streams.filter(|live| live.stream == Stream::Text).map(|live| live.text.as_str()).collect();
            if text.trim().is_empty() {
                return;
            }
            let (usage, usd) = conversation.take_unfinished().unwrap_or((Default::default(), Some(0.0)));
            let turn = Turn {
                model: model.name().into(),
                text,
                thinking: String::new(),
                calls: Vec::new(),
                stop: Stop::Interrupted,
                usage,
                usd,
                native: None,
            };
            transaction.record(&self.id, EventBody::Replied { turn, began, context_window: model.context_window() });
            let text = "That reply was stopped before its end.".into();
            transaction.record(&self.id, EventBody::Briefed { topic: Topic::Other, text });
        });
    }
}
