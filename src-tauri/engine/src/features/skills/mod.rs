//! Skills and slash commands. `docs/skills.md` is their manual.

mod invocation;
mod slash;
mod template;

pub(crate) use slash::{check_message, complete};

use async_trait::async_trait;
use banyan_agent::{Expansion, Middleware, Offer, Runner, Tool};
use banyan_protocol::{EventBody, Mail, Text};

pub(crate) fn tool() -> Tool {
    // The lead always has it, since a reload can bring skills.
    let offered = |offer: &Offer, name: &str| {
        offer.lists(name)
            && (offer.is_lead() || offer.project.catalog.skills().iter().any(|skill| skill.model_invocable))
    };
    Tool { offered, ..Tool::new::<invocation::Input>("Skill", invocation::prepare) }
}

/// Carries out the commands that the user types.
pub(crate) struct Skills;

#[async_trait]
impl Middleware for Skills {
    async fn on_message(&self, runner: &Runner, mail: &Mail, expansion: &mut Expansion) -> Result<(), Text> {
        let (project, text) = (runner.session.project()?, expansion.prose.clone());
        if let Some((skill, arguments)) = slash::find(&project, &text)? {
            expansion.prose = slash::expand(runner, &mail.id, skill, arguments, expansion).await?;
        }
        Ok(())
    }

    /// Brings back the model that a skill displaced.
    async fn on_end(&self, runner: &Runner) -> Vec<String> {
        let usual = runner.ledger().skills.usual_model.clone();
        if let Some((model, effort)) = usual {
            runner
                .session
                .change(|transaction| transaction.record(&runner.id, EventBody::ModelChanged { model, effort }));
        }
        Vec::new()
    }
}
