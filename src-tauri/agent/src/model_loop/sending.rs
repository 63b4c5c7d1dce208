//! Sending a conversation as the user sees it: its waits, its text, a change of model meanwhile, and the fallback.

use super::ModelLoop;
use banyan_model::{Conversation, Model, ModelError, Progress};
use banyan_protocol::{Activity, EventBody, Level, Millis, Spend, Stream, Text, Turn, texts};
use banyan_session::now;
use std::sync::atomic::{AtomicBool, Ordering};

/// Closing Banyan drops a run's work where it stands, and the reply that was arriving must still be counted.
struct ChargeAtShutdown<'a>(&'a ModelLoop, &'a Conversation);

impl Drop for ChargeAtShutdown<'_> {
    fn drop(&mut self) {
        if self.0.session.services.closing.is_cancelled() {
            self.0.charge_unfinished(self.1);
        }
    }
}

impl ModelLoop {
    /// Sends the conversation, showing its waits, and its text if `is_reply`. Replies that broke off are charged.
    pub(super) async fn send(&self, conversation: &Conversation, is_reply: bool) -> Result<Turn, ModelError> {
        let (session, id, model) = (&self.session, &self.id, conversation.model());
        if !self.uses(model) {
            return Err(ModelError::Superseded);
        }
        let show = |activity: Activity| {
            if session.read(|state| state.run(id).activity.as_ref() != Some(&activity)) {
                session.change(|transaction| transaction.set_activity(id, activity));
            }
        };
        let is_failing = AtomicBool::new(false);
        let retry = |attempt, until, Text { english: cause, template }, activity| {
            is_failing.store(true, Ordering::Relaxed);
            self.charge_unfinished(conversation);
            session.change(|transaction| {
                transaction.record(id, EventBody::RetryScheduled { attempt, until, cause, template });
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
                let activity = Activity::Offline { cause: cause.english.clone(), template: cause.template.clone() };
                retry(0, now(), cause.clone(), activity);
            }
            Progress::Retrying { attempt, wait, cause } => {
                let until = now() + wait.as_millis() as Millis;
                is_offline = false;
                let activity =
                    Activity::Retrying { until, cause: cause.english.clone(), template: cause.template.clone() };
                retry(attempt, until, cause.clone(), activity);
            }
            progress => {
                is_offline = false;
                is_failing.fetch_and(progress == Progress::Sent, Ordering::Relaxed);
                show(if is_reply { Activity::Thinking } else { Activity::Compacting });
                match progress {
                    Progress::Text(text) if is_reply => session.stream(id, Stream::Text, text),
                    Progress::Thinking(text) if is_reply => session.stream(id, Stream::Thinking, text),
                    _ => session.sign_of_life(id),
                }
            }
        };
        let fallback = self.fallback_from(model);
        let _charge = ChargeAtShutdown(self, conversation);
        let outcome = tokio::select! {
            biased;
            () = self.superseded(model, &is_failing) => Err(ModelError::Superseded),
            outcome = conversation.send_with_fallback(fallback.is_some(), &mut progress) => outcome,
        };
        self.charge_unfinished(conversation);
        match (outcome, fallback) {
            (Err(ModelError::Unavailable(cause)), Some(fallback)) => {
                self.fall_back(model, &fallback, cause);
                Err(ModelError::Superseded)
            }
            (outcome, _) => outcome,
        }
    }

    /// Whether the run's requests still go to `model`, at the same URL and with the same key.
    pub(super) fn uses(&self, model: &Model) -> bool {
        self.model().is_ok_and(|current| current == *model)
    }

    pub(super) fn charge_unfinished(&self, conversation: &Conversation) {
        if let Some((usage, usd)) = conversation.take_unfinished() {
            let spend = Spend::of(usage, usd);
            self.session.change(|transaction| transaction.record(&self.id, EventBody::Charged { spend }));
        }
    }

    /// Resolves when a request that is failing or silent should go elsewhere. One that is being answered may finish.
    async fn superseded(&self, model: &Model, is_failing: &AtomicBool) {
        let (mut events, mut settings) = (self.signal.subscribe(), self.session.services.providers.changes());
        loop {
            tokio::select! {
                _ = events.changed() => {}
                _ = settings.changed() => {}
            }
            let is_stuck = is_failing.load(Ordering::Relaxed) || self.read(|state| state.run(&self.id).silent);
            if is_stuck && !self.uses(model) {
                return;
            }
        }
    }

    /// None that the run has given up already, so that two providers which name each other cannot alternate.
    fn fallback_from(&self, model: &Model) -> Option<Model> {
        let (services, project) = (&self.session.services, self.session.project().ok()?);
        let name = services.options.fallback_model.clone().or_else(|| model.fallback())?;
        let fallback =
            services.resolve_model(&project, &name, Some(model.name()).filter(|_| !name.contains('/'))).ok()?;
        let is_given_up =
            self.session.live(&self.id, |live| live.given_up.iter().any(|name| name == fallback.name()))?;
        (fallback.name() != model.name() && !is_given_up).then_some(fallback)
    }

    fn fall_back(&self, model: &Model, fallback: &Model, cause: Text) {
        self.session.live(&self.id, |live| live.given_up.push(model.name().into()));
        let text = texts::falling_back(model.name(), fallback.name(), cause);
        self.session.change(|transaction| {
            let (model, effort) = (fallback.name().into(), transaction.state().run(&self.id).effort);
            transaction.record(&self.id, EventBody::notice(Level::Warning, text));
            transaction.record(&self.id, EventBody::ModelChanged { model, effort });
        });
    }
}
