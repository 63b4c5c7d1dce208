//! What is made of a model's reply.

use super::{ModelLoop, Requests, text_calls};
use banyan_model::Model;
use banyan_protocol::{EventBody, Level, Millis, ReasonCode, Spend, Stop, Text, Topic, Turn, texts};
use banyan_session::Halt;

const MAX_FAILURES: u32 = 5;
/// After this many, one more reply with nothing in it may be the server's way of saying that the prompt is too long.
const PROBE_AFTER_FAILURES: u32 = 2;
/// A reply that was cut within a call has no text either, but it has more tokens.
const MAX_EMPTY_TOKENS: u64 = 16;

impl ModelLoop {
    pub(super) async fn record_reply(
        &self,
        requests: &mut Requests,
        mut turn: Turn,
        began: Millis,
        model: &Model,
    ) -> Result<(), Halt> {
        let context_window = model.context_window();
        let role = self.ledger().role.clone();
        let has_stray_call = text_calls::adopt(&mut turn, &role).is_err();
        let may_be_overflow = match turn.stop {
            Stop::Done => self.ledger().owes_answer,
            stop => stop == Stop::Cut && turn.usage.output <= MAX_EMPTY_TOKENS,
        };
        if may_be_overflow && is_empty(&turn) && requests.failures == PROBE_AFTER_FAILURES {
            self.charge(&turn).await;
            if !Box::pin(self.shorten_if_too_long(requests, "its replies are empty".into())).await? {
                requests.failures += 1;
            }
            return Ok(());
        }
        match turn.stop {
            Stop::Done if turn.calls.is_empty() && turn.text.trim().is_empty() && self.ledger().owes_answer => {
                let note = "Your reply was empty. Go on with the work, or give your answer if it is done.";
                self.ask_again(requests, &turn, note, texts::empty_replies()).await
            }
            Stop::Done if has_stray_call => {
                let note = "Your reply held a tool call as text, so nothing ran and the reply was dropped. If you \
                            meant to make the call, make a real tool call, with no words or code block around it. \
                            If you only quoted it, answer again, with the quotation in backticks within your words.";
                self.ask_again(requests, &turn, note, texts::calls_as_text()).await
            }
            Stop::Done => {
                requests.failures = 0;
                let has_calls = !turn.calls.is_empty();
                let reply = EventBody::Replied { turn, began, context_window };
                if has_calls {
                    // The calls wait for the journal themselves, if they need to.
                    self.session.change(|transaction| transaction.record(&self.id, reply));
                } else {
                    self.session.record(&self.id, reply).await;
                }
                Ok(())
            }
            Stop::Paused => {
                self.session.record(&self.id, EventBody::Replied { turn, began, context_window }).await;
                count_failure(requests, ReasonCode::Provider, texts::keeps_pausing())
            }
            Stop::Cut | Stop::Interrupted => {
                // A cut turn's calls never run, and its thinking may be unsigned.
                (turn.calls, turn.native) = (Vec::new(), None);
                let text = "Your reply hit the output limit, and no tool call in it ran. Go on from where it ended, \
                            in smaller pieces.";
                self.session.change(|transaction| {
                    transaction.record(&self.id, EventBody::Replied { turn, began, context_window });
                    transaction.record(&self.id, EventBody::Briefed { topic: Topic::Other, text: text.into() });
                });
                self.notice(Level::Warning, texts::hit_output_limit()).await;
                count_failure(requests, ReasonCode::Provider, texts::keeps_hitting_output_limit())
            }
            Stop::ContextFull => {
                self.charge(&turn).await;
                self.make_room(requests, "the reply did not fit".into()).await
            }
            Stop::Refused => {
                self.charge(&turn).await;
                Err(Halt::new(
                    ReasonCode::Refused,
                    texts::model_declined(turn.text).map(&|text| text.trim_end().into()),
                ))
            }
        }
    }

    pub(super) async fn charge(&self, turn: &Turn) {
        self.session.record(&self.id, EventBody::Charged { spend: Spend::of(turn.usage, turn.usd) }).await;
    }

    /// The reply stays out of the history, where the model would take it as an example.
    async fn ask_again(&self, requests: &mut Requests, turn: &Turn, note: &str, failure: Text) -> Result<(), Halt> {
        self.charge(turn).await;
        count_failure(requests, ReasonCode::Provider, failure)?;
        self.session.record(&self.id, EventBody::Briefed { topic: Topic::Other, text: note.into() }).await;
        Ok(())
    }
}

pub(super) fn is_empty(turn: &Turn) -> bool {
    turn.calls.is_empty() && turn.text.trim().is_empty() && turn.thinking.trim().is_empty()
}

/// Counts a request that brought no whole reply, and fails when there were too many in a row.
pub(super) fn count_failure(requests: &mut Requests, code: ReasonCode, message: Text) -> Result<(), Halt> {
    requests.failures += 1;
    if requests.failures < MAX_FAILURES { Ok(()) } else { Err(Halt::new(code, message)) }
}
