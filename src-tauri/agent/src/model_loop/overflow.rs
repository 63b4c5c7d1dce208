//! Goes on after a request that was too long, whether or not the provider says so.

use super::{
    ModelLoop, Requests,
    compaction::{Trigger, USUAL_WINDOW, size, told, without_middle},
    reply::{count_failure, is_empty},
};
use banyan_model::ModelError;
use banyan_protocol::{Content, Failure, Level, MailId, ReasonCode, Text, texts};
use banyan_session::{Halt, blocking};
use banyan_workspace::files::write_atomic;

/// A shorter history is not what a provider objects to.
const MIN_SUSPECT_BYTES: usize = 8_000;
const SHORTEST_SET_ASIDE: usize = 16_000;

impl ModelLoop {
    /// For an error that names no known cause.
    pub(super) async fn recover(&self, requests: &mut Requests, error: ModelError) -> Result<(), Halt> {
        let is_shortened = self.shorten_if_too_long(requests, error.clone().into()).await?;
        if is_shortened { Ok(()) } else { Err(Halt::new(ReasonCode::Provider, error)) }
    }

    /// If the provider answers the same request without the history, then the history is the cause.
    pub(super) async fn shorten_if_too_long(&self, requests: &mut Requests, cause: Text) -> Result<bool, Halt> {
        self.reload(requests).await?;
        let is_suspect = {
            let ledger = self.ledger();
            size(&ledger.unsent) >= if ledger.has_replies { MIN_SUSPECT_BYTES } else { SHORTEST_SET_ASIDE }
        };
        if is_suspect {
            let probe = self.side_conversation(&[], "This only tests the connection. Answer OK.")?;
            if let Ok(turn) = self.unless_stopped(Box::pin(self.send(&probe, false))).await? {
                self.charge(&turn).await;
                if !is_empty(&turn) {
                    self.notice(Level::Warning, texts::history_refused(cause.clone())).await;
                    return self.make_room(requests, cause).await.map(|()| true);
                }
            }
        }
        Ok(false)
    }

    pub(super) async fn make_room(&self, requests: &mut Requests, cause: Text) -> Result<(), Halt> {
        let message = texts::context_full(cause);
        count_failure(requests, ReasonCode::ContextFull, message.clone())?;
        if self.ledger().has_replies {
            self.compact(requests, Trigger::Overflow).await
        } else if Box::pin(self.set_long_text_aside(requests)).await? {
            Ok(())
        } else {
            Err(Halt::new(ReasonCode::ContextFull, message))
        }
    }

    /// For a history that overflows with no reply in it: its long texts move to files, and excerpts stay.
    /// Returns whether there were any.
    async fn set_long_text_aside(&self, requests: &mut Requests) -> Result<bool, Halt> {
        self.reload(requests).await?;
        let mut kept = told(&self.ledger().unsent);
        let room = self.model()?.context_window().unwrap_or(USUAL_WINDOW) as usize;
        let mut files = Vec::new();
        for part in &mut kept {
            if let Content::Text { text } = part
                && text.len() > SHORTEST_SET_ASIDE
            {
                let file = self.session.outputs().join(format!("{}.txt", MailId::random()));
                let excerpt = without_middle(text, room.min(text.len() / 4));
                let whole = std::mem::replace(text, format!("{excerpt}\n[The whole text is in {}]", file.display()));
                files.push(file.display().to_string());
                blocking(move || write_atomic(&file, whole.as_bytes())).await.map_err(Failure::from)?;
            }
        }
        if !files.is_empty() {
            let summary = "Some text did not fit your context. Read or Grep its file for what is left out.".to_owned();
            self.record_compaction(summary, kept, Vec::new()).await;
            self.notice(Level::Warning, texts::text_set_aside(files.join(", "))).await;
        }
        Ok(!files.is_empty())
    }
}
