//! What joins the history before a request: news from the engine, then the mailbox.

use super::{Briefing, Halt, Runner, Thread, ledger::reminder};
use crate::{
    extensions::{self, Expansion},
    hooks::Firing,
};
use banyan_protocol::{Activity, Content, EventBody, HookEvent, Level, Mail, ReasonCode, RunKind, Sender, Topic};
use serde_json::json;
use std::sync::Arc;

impl Runner {
    /// Reading mail and appending it are one event, so it is read exactly once.
    pub(super) async fn brief_and_read_mail(&self, thread: &mut Thread) -> Result<(), Halt> {
        let (mut accepted, mut refusal) = (Vec::new(), None);
        for mail in self.read(|state| state.run(&self.id).mailbox.clone()) {
            match self.unless_stopped(Box::pin(self.accept(&mail))).await? {
                Ok(expansion) => accepted.push((mail, expansion)),
                Err(cause) => {
                    let text = format!("This message was not sent: {cause}\n\n{}", Content::joined(&mail.content));
                    self.session.change(|transaction| {
                        transaction.record(&self.id, EventBody::MailWithdrawn { id: mail.id });
                        transaction.record(&self.id, EventBody::Notice { level: Level::Warning, text });
                    });
                    refusal = Some(cause);
                }
            }
        }
        self.check_stop()?;
        let (news, needs_reply) = (self.news(thread)?, self.ledger().needs_reply && refusal.is_none());
        if let Some(cause) = refusal.filter(|_| accepted.is_empty() && self.ledger().turns == 0) {
            return Err(Halt::new(ReasonCode::Blocked, cause));
        }
        self.session
            .commit(|transaction| {
                // The user may have edited or withdrawn some meanwhile. From there on it waits, to keep its order.
                let mailbox = &transaction.state.run(&self.id).mailbox;
                accepted.truncate(accepted.iter().zip(mailbox).take_while(|((mail, _), now)| mail == *now).count());
                if needs_reply || !accepted.is_empty() {
                    for (topic, text) in news {
                        transaction.record(&self.id, EventBody::Briefed { topic, text });
                    }
                }
                for (mail, Expansion { additions, events }) in accepted {
                    transaction.record(&self.id, EventBody::MailRead { mail, additions });
                    events.into_iter().for_each(|event| transaction.record(&self.id, event));
                }
                transaction.set_activity(&self.id, Activity::Thinking);
            })
            .await;
        Ok(())
    }

    /// Passes a user's message through the hooks and the middleware. Returns what they add to it.
    async fn accept(&self, mail: &Mail) -> Result<Expansion, String> {
        if mail.from != Sender::User {
            return Ok(Expansion::default());
        }
        let mut context = Vec::new();
        if self.identity.kind == RunKind::Lead {
            let prompt = || json!({ "prompt": Content::joined(&mail.content) });
            let effects = self.fire(Firing::new(HookEvent::UserPromptSubmit, None), prompt).await;
            if let Some(reason) = effects.blocked() {
                return Err(format!("A hook blocked it. {reason}"));
            }
            context = effects.context;
        }
        let mut expansion = extensions::expand(self, mail).await?;
        expansion.additions.extend(context.iter().map(|text| reminder(text)));
        Ok(expansion)
    }

    fn news(&self, thread: &mut Thread) -> Result<Vec<(Topic, String)>, Halt> {
        let (project, role) = (self.session.project()?, self.ledger().role.clone());
        let (session_mode, reloaded_context) = self.read(|state| (state.summary.mode, state.reloaded_context()));
        let (folder, place_note) = (self.workplace.visible_root(), self.workplace.note());
        let briefing = Briefing { role: &role, session_mode, project: &project, folder, place_note };
        let listed = std::mem::replace(&mut thread.listed, Arc::downgrade(&project));
        let reloaded = listed.as_ptr() != Arc::as_ptr(&project);
        let agents = reloaded.then(|| briefing.agents(&project.catalog, &project.policy)).flatten();
        let context = reloaded_context.filter(|_| self.identity.kind == RunKind::Lead).map(|context| {
            let parts = [context.instructions.as_str(), &context.skills, &context.environment].join("\n\n");
            (Topic::Context, format!("The user reloaded the project's context. This replaces what you had:\n\n{parts}"))
        });
        let ledger = self.ledger();
        let topics = context.into_iter().chain(agents).chain(briefing.situation());
        Ok(topics.filter(|(topic, text)| ledger.told.get(topic) != Some(text)).collect())
    }
}
