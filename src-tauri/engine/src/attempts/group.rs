//! A group of attempts that is ready to be recorded.

use super::{estimate, models};
use banyan_agent::{Dispatch, ProjectSession, Registry, find_agent};
use banyan_catalog::Isolation;
use banyan_protocol::{
    Budget, CallId, EventBody, Failure, Level, ResultRoute, RoleSource, RunId, RunIdentity, RunKind, Spend, Text,
    attempts::{AttemptOf, AttemptsPlan},
    texts,
};
use banyan_session::Transaction;

pub(crate) struct Group {
    attempts: Vec<Dispatch>,
    budget: Budget,
}

impl Group {
    /// There is one attempt for each of [`models`], made as if it were the only one. The group takes its place.
    pub fn new(attempts: Vec<Dispatch>) -> Result<Self, String> {
        let Dispatch { identity, placement, budget, .. } = &attempts[0];
        if identity.read_only {
            return Err(format!("Attempts are ranked by their changes, and {} cannot change files.", identity.agent));
        }
        if placement.isolation == Some(Isolation::None) {
            return Err("Each attempt works in its own copy, so isolation cannot be none.".into());
        }
        Ok(Self { budget: *budget, attempts })
    }

    /// Starts attempts that the user has asked for. The lead hears of them at its next turn.
    pub async fn start_for_user(
        registry: &Registry,
        session: &ProjectSession,
        prompt: &str,
        plan: &AttemptsPlan,
    ) -> Result<RunId, Failure> {
        let (project, lead) = (session.project()?, session.read(|state| state.summary.lead.clone()));
        let definition = find_agent(&project, &*session.policy()?, plan.agent()).map_err(Failure::new)?;
        let attempt = |model| {
            let mut attempt = Dispatch::agent(registry, session, &lead, &[], &definition, model, prompt.into())?;
            (attempt.placement.background, attempt.placement.isolation) = (true, None);
            attempt.identity.policy.result = ResultRoute::NextTurn;
            Ok(attempt)
        };
        let attempts = models(plan.count, &plan.models).and_then(|models| models.into_iter().map(attempt).collect());
        let mut group = attempts.and_then(Self::new).map_err(Failure::new)?;
        group.budget = plan.budget.or(group.budget);
        let cost = group.likely_cost(session).await;
        session.commit(|transaction| group.record(transaction, None, cost)).await.map_err(Failure::new)
    }

    /// Stands for all of them towards the gate.
    pub fn first(&self) -> &Dispatch {
        &self.attempts[0]
    }

    pub async fn likely_cost(&self, session: &ProjectSession) -> Text {
        let (count, models) = (self.attempts.len(), self.attempts.iter().map(|attempt| attempt.model.clone()));
        let estimate = async { estimate::of(&session.services, &*session.project()?, models.collect()).await };
        match estimate.await.ok().and_then(|estimate| estimate.usd) {
            Some(usd) => texts::attempts_cost(count, Spend { usd, ..Spend::default() }.cost()),
            None => texts::attempts_unpriced(count),
        }
    }

    /// Records the group and its attempts, and queues them.
    pub fn record(self, transaction: &mut Transaction, call: Option<CallId>, cost: Text) -> Result<RunId, String> {
        let (group, of) = (RunId::random(), self.attempts.len() as u32);
        let Dispatch { identity: first, model, effort, placement, .. } = self.first();
        let mut identity =
            RunIdentity::new(RunKind::Attempts, first.parent.clone(), &first.agent, first.description.clone());
        (identity.call, identity.name, identity.phase) = (call, first.name.clone(), first.phase.clone());
        identity.policy.result = first.policy.result;
        let (source, model, effort, background) = (RoleSource::Workflow, model.clone(), *effort, placement.background);
        transaction.record(&group, EventBody::Started { identity, source, model, effort, background });
        transaction.record(&group, EventBody::notice(Level::Info, cost));
        if self.budget != Budget::default() {
            transaction.record(&group, EventBody::BudgetSet { budget: self.budget });
        }
        for (number, mut attempt) in (1..).zip(self.attempts) {
            if let RoleSource::Fork { of, .. } = &mut attempt.source {
                *of = of.take().or(attempt.identity.parent.clone());
            }
            let (identity, placement) = (&mut attempt.identity, &mut attempt.placement);
            (identity.parent, identity.name, identity.phase) = (Some(group.clone()), None, None);
            (identity.policy.result, attempt.budget) = (ResultRoute::Parent, Budget::default());
            (placement.isolation, placement.background) = (Some(Isolation::Worktree), false);
            placement.attempt = Some(AttemptOf { group: group.clone(), number, of });
            let call = CallId::from(format!("attempt-{number}").as_str());
            attempt.record(transaction, Some(call.clone()), None)?;
            transaction.record(&group, EventBody::ToolStarted { call });
        }
        transaction.launch(&group);
        Ok(group)
    }
}
