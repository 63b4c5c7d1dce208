//! A model whose replies come from a function in this process. No name resolves to one.

use crate::{
    Progress, Report,
    reply::{Call, Reply},
};
use banyan_protocol::Message;
use serde_json::Value;
use std::time::Duration;

/// Slow enough to watch several agents at work.
const WORD_PAUSE: Duration = Duration::from_millis(80);

pub type Script = fn(&[Message]) -> ScriptedReply;

pub struct ScriptedReply {
    pub text: &'static str,
    /// Each tool's name and input.
    pub calls: Vec<(&'static str, Value)>,
}

/// Streams the reply word by word.
pub(crate) async fn reply(ScriptedReply { text, calls }: ScriptedReply, report: &mut Report<'_>) -> Reply {
    let call =
        |(name, input): (&str, Value)| Call { id: String::new(), name: name.into(), arguments: input.to_string() };
    let mut reply = Reply { calls: calls.into_iter().map(call).collect(), ..Reply::default() };
    report(Progress::Sent);
    // Chinese has no spaces, and comes a character at a time.
    for word in text.split_inclusive(|letter: char| letter == ' ' || !letter.is_ascii()) {
        tokio::time::sleep(WORD_PAUSE).await;
        reply.say(word, report);
    }
    reply
}
