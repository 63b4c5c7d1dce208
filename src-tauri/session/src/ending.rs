//! How the work on a run ends.

use banyan_protocol::{Failure, Reason, ReasonCode, Report, Status, Text, texts};
use futures_util::future::BoxFuture;

/// The task of a run.
pub type Work = BoxFuture<'static, Ending>;

/// How a run's task ended.
pub struct Ending {
    pub status: Status,
    pub reason: Option<Reason>,
    pub report: Report,
    /// Said to the parent after the report.
    pub postscript: Option<String>,
}

impl Ending {
    pub fn new(reason: Option<Reason>, report: Report) -> Self {
        let status = match reason.as_ref().map(|reason| reason.code) {
            None => Status::Completed,
            Some(ReasonCode::StoppedByUser | ReasonCode::StoppedByParent | ReasonCode::SessionEnded) => {
                Status::Cancelled
            }
            Some(_) => Status::Failed,
        };
        Self { status, reason, report, postscript: None }
    }

    pub fn failed(code: ReasonCode, message: impl Into<Text>) -> Self {
        Self::new(Some(Reason::new(code, message)), Report::default())
    }
}

/// Why a run ends before it has finished.
pub struct Halt(pub Reason);

impl Halt {
    pub fn new(code: ReasonCode, message: impl Into<Text>) -> Self {
        Self(Reason::new(code, message))
    }
}

impl From<Halt> for Ending {
    fn from(Halt(reason): Halt) -> Self {
        Self::new(Some(reason), Report::default())
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::new(ReasonCode::Internal, failure.into_text())
    }
}

pub fn stopped(code: ReasonCode) -> Reason {
    let message = match code {
        ReasonCode::StoppedByUser => texts::stopped_by_user(),
        ReasonCode::SessionEnded => texts::stopped_with_session(),
        ReasonCode::Blocked => texts::stopped_by_hook(),
        ReasonCode::MessageLimit => texts::stopped_at_message_limit(),
        ReasonCode::Budget => texts::stopped_at_time_budget(),
        _ => texts::stopped_by_parent(),
    };
    Reason::new(code, message)
}
