//! Budgets, checked before each request against the run's own and those of all its ancestors.

use super::{Halt, Runner};
use crate::session::State;
use banyan_model::Model;
use banyan_protocol::{ReasonCode, RunId, RunSummary};

impl Runner {
    pub(super) fn check_budgets(&self, model: &Model) -> Result<(), Halt> {
        let exceeded = self.read(|state| {
            state.lineage(&self.id).find_map(|run| exceeded(run, model)).or_else(|| spent_time(state, &self.id))
        });
        exceeded.map_or(Ok(()), |message| Err(Halt::new(ReasonCode::Budget, message)))
    }
}

/// Says whose time budget is used up, if that of the run or of an ancestor is.
pub(crate) fn spent_time(state: &State, id: &RunId) -> Option<String> {
    state.lineage(id).find_map(|run| {
        let seconds = run.budget.seconds.filter(|seconds| run.tree_time.read(state.awake_at) / 1000 >= *seconds)?;
        Some(format!("{} has used its budget of {seconds} seconds.", owner(run)))
    })
}

fn owner(run: &RunSummary) -> String {
    match run.identity.parent {
        None => "The session".to_owned(),
        Some(_) => format!("Agent {}", run.identity.agent),
    }
}

fn exceeded(run: &RunSummary, model: &Model) -> Option<String> {
    let budget = run.budget;
    if let Some(usd) = budget.usd {
        if !model.is_priced() {
            return Some(format!(
                "{} has a budget of ${usd}, which cannot hold while the price of {} is unknown. Enter its price in \
                 the settings, or use a budget in tokens.",
                owner(run),
                model.name()
            ));
        }
        if run.total.usd >= usd {
            return Some(format!("{} has used its budget of ${usd}.", owner(run)));
        }
    }
    let tokens = budget.tokens.filter(|tokens| run.total.usage.total() >= *tokens)?;
    Some(format!("{} has used its budget of {tokens} tokens.", owner(run)))
}
