//! Looking into how work was delegated: the timeline, reruns and a team's mail.

use crate::{CallId, MailId, Millis, Outcome, Report, RunId, SessionId, commands, review::ChangedFile};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Period {
    pub from: Millis,
    pub to: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum SpanKind {
    Model,
    Tool,
    /// Waiting for a place, for its copy, or to try a request again.
    Queued,
    User,
    /// Waiting for other runs.
    Agents,
}

/// A stretch of a run's time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Span {
    pub kind: SpanKind,
    pub from: Millis,
    pub to: Millis,
    /// The call, the model or the cause of a wait. May be empty.
    pub label: String,
    /// The event that shows this step, and the call in it.
    pub seq: u64,
    pub call: Option<CallId>,
    /// More than one where steps were too short to draw apart. The other fields then describe the longest.
    pub steps: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Lane {
    pub run: RunId,
    /// Those in the period that was asked for, in order.
    pub spans: Vec<Span>,
    /// Over the run's whole life. Kinds that it has none of are left out.
    pub totals: Vec<(SpanKind, Millis)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Timeline {
    /// From the session's start to the end of its last step, or to now while it works.
    pub whole: Period,
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct AttemptStep {
    pub tool: String,
    pub subject: String,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
}

/// One side of a comparison. Its time and cost are in its summary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Attempt {
    pub report: Option<Report>,
    pub files: Vec<ChangedFile>,
    pub steps: Vec<AttemptStep>,
    /// For a rerun, these include the files that may not be as the original found them.
    pub warnings: Vec<String>,
}

/// A message to or from a teammate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct TeamMessage {
    pub id: MailId,
    pub at: Millis,
    /// `None` for the user.
    pub from: Option<RunId>,
    pub to: RunId,
    /// Long text is shortened. The recipient's conversation has it whole.
    pub text: String,
}

commands! {
    Audit(AuditCommand) -> AuditReply, AuditReplies;

    /// The lanes of `runs` within `period`, or within the whole session, for a chart that is `columns` wide.
    Timeline { session: SessionId, runs: Vec<RunId>, period: Option<Period>, columns: u32 } -> Timeline;
    /// Starts a subagent's task again, in a copy that holds the files that it started with. The lead is not told.
    Rerun { run: RunId, agent: Option<String>, model: Option<String> } -> RunId;
    Attempt { run: RunId } -> Attempt;
    /// The newest 200 messages, oldest first.
    TeamMail { session: SessionId } -> Vec<TeamMessage>;
}
