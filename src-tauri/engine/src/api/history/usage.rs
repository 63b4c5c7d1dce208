//! Tokens and cost by day, model and agent.

use crate::Engine;
use banyan_protocol::{
    Failure,
    history::{UsageDay, UsageReport, UsageShare, UsageSplit},
};
use banyan_store::index::Spending;
use jiff::{ToSpan, ZonedDateTime};
use std::{cmp::Reverse, path::Path};

const MAX_DAYS: u16 = 366;

pub(super) async fn report(engine: &Engine, project: Option<String>, days: u16) -> Result<UsageReport, Failure> {
    if !(1..=MAX_DAYS).contains(&days) {
        return Err(Failure::new(format!("Usage is shown for 1 to {MAX_DAYS} days.")));
    }
    let now = ZonedDateTime::now();
    let first = now.date().checked_sub(i32::from(days - 1).days())?;
    let (mut midnights, mut by_day) = (Vec::new(), Vec::new());
    for date in first.series(1.day()).take(days.into()) {
        midnights.push(date.to_zoned_datetime(now.time_zone().clone())?.timestamp().as_millisecond().unsigned_abs());
        by_day.push(UsageDay { date: date.to_string(), split: UsageSplit::default() });
    }

    let folder = project.map(|path| banyan_project::folder(Path::new(&path))).transpose()?;
    let folder = folder.as_deref().map(Path::to_string_lossy);
    let (mut index, unindexed) = super::current_index(engine).await?;
    let mut period = UsageSplit::default();
    let variables = crate::recent::provider_variables(engine).await;
    for mut spending in index.spending(midnights[0], folder.as_deref()).await? {
        // A price may have been entered since.
        if spending.tally.unpriced > 0
            && spending.tally.usage.total() > 0
            && let Ok(model) = engine.providers.exact(&spending.model, &variables)
            && let Some(usd) = model.base_cost(spending.tally.usage)
        {
            (spending.tally.usd, spending.tally.unpriced) = (usd, 0);
        }
        add(&mut by_day[midnights.partition_point(|midnight| *midnight <= spending.since) - 1].split, &spending);
        add(&mut period, &spending);
    }
    for split in by_day.iter_mut().map(|day| &mut day.split).chain([&mut period]) {
        for shares in [&mut split.models, &mut split.agents] {
            shares.sort_by_key(|share| Reverse(share.tally.usage.total()));
        }
    }
    Ok(UsageReport { days: by_day, period, unindexed })
}

fn add(split: &mut UsageSplit, Spending { model, agent, tally, .. }: &Spending) {
    split.total += *tally;
    for (shares, name) in [(&mut split.models, model), (&mut split.agents, agent)] {
        match shares.iter_mut().find(|share| share.name == *name) {
            Some(share) => share.tally += *tally,
            None => shares.push(UsageShare { name: name.clone(), tally: *tally }),
        }
    }
}
