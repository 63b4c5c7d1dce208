//! Budgets, checked before each request against the run's own and those of all its ancestors.

use super::{Halt, Runner};
use crate::now;
use banyan_model::Model;
use banyan_protocol::{ReasonCode, RunSummary};

impl Runner {
    pub(super) fn check_budgets(&self, model: &Model) -> Result<(), Halt> {
        let exceeded = self.read(|state| state.lineage(&self.id).find_map(|run| exceeded(run, model)));
        exceeded.map_or(Ok(()), |message| Err(Halt::new(ReasonCode::Budget, message)))
    }
}

fn exceeded(run: &RunSummary, model: &Model) -> Option<String> {
    let owner = || match run.identity.parent {
        None => "The session".to_owned(),
        Some(_) => format!("Agent {}", run.identity.agent),
    };
    let budget = run.budget;
    if let Some(usd) = budget.usd {
        if !model.is_priced() {
            return Some(format!(
                "{} has a budget of ${usd}, which cannot hold while the price of {} is unknown. Enter its price in \
                 the settings, or use a budget in tokens.",
                owner(),
                model.name()
            ));
        }
        if run.total.usd >= usd {
            return Some(format!("{} has used its budget of ${usd}.", owner()));
        }
    }
    if let Some(tokens) = budget.tokens.filter(|tokens| run.total.usage.total() >= *tokens) {
        return Some(format!("{} has used its budget of {tokens} tokens.", owner()));
    }
    let seconds = budget.seconds.filter(|seconds| run.tree_time.read(now()) / 1000 >= *seconds)?;
    Some(format!("{} has used its budget of {seconds} seconds.", owner()))
}
