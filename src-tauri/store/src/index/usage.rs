//! What was spent, as the index has summed it.

use super::OpenIndex;
use crate::{Result, read::signed};
use banyan_protocol::{Millis, Usage, history::Tally};
use sqlx::{Row, sqlite::SqliteRow};

/// The requests of one agent to one model within a quarter of an hour.
pub struct Spending {
    pub since: Millis,
    pub model: String,
    pub agent: String,
    pub tally: Tally,
}

impl OpenIndex<'_> {
    /// Of one project, or of all.
    pub async fn spending(&mut self, since: Millis, project: Option<&str>) -> Result<Vec<Spending>> {
        let sessions = sqlx::query_scalar("SELECT json_group_array(id) FROM sessions WHERE project = ?").bind(project);
        let sessions: String = sessions.fetch_one(&self.store.readers).await?;
        let select = sqlx::query(
            "SELECT since, model, agent, sum(requests), sum(unpriced),
                 sum(input), sum(cache_read), sum(cache_write), sum(output), sum(usd)
             FROM spending WHERE since >= ?1 AND (?2 IS NULL OR +session IN (SELECT value FROM json_each(?2)))
             GROUP BY since, model, agent",
        );
        let rows = select.bind(signed(since)).bind(project.map(|_| sessions)).try_map(|row| spending(&row));
        rows.fetch_all(&mut self.connection).await.map_err(|cause| self.store.index_error(cause))
    }
}

fn spending(row: &SqliteRow) -> sqlx::Result<Spending> {
    let count = |column: usize| row.try_get::<u64, _>(column);
    let usage = Usage { input: count(5)?, cache_read: count(6)?, cache_write: count(7)?, output: count(8)? };
    let tally = Tally { requests: count(3)?, unpriced: count(4)?, usage, usd: row.try_get(9)? };
    Ok(Spending { since: count(0)?, model: row.try_get(1)?, agent: row.try_get(2)?, tally })
}
