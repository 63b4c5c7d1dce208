//! The input is the body of a provider's response, read in each of the three wire formats.

use crate::Dice;
use banyan_model::{Conversation, Model, Progress, Providers, Variables};
use banyan_protocol::{Message, Turn, setup::ModelSettings};
use serde_json::{Value, json};
use std::{collections::HashSet, iter, path::Path, sync::LazyLock};

/// No request is ever sent to them.
static MODELS: LazyLock<[Model; 3]> = LazyLock::new(|| {
    let providers = Providers::new(Path::new("/nowhere"), &ModelSettings::default());
    let keys = Variables::from(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"].map(|name| (name.into(), "key".into())));
    ["openai-chat/any", "openai/any", "anthropic/any"].map(|name| providers.resolve(name, None, &keys).unwrap())
});

pub fn check(input: &[u8]) {
    let mut dice = Dice::of(input);
    let text = String::from_utf8_lossy(input);
    let large = dice.inflate(&text, &[20_000, 2_000_000]);
    for model in &*MODELS {
        if let Some(large) = &large {
            drop(decode(model, &large.as_bytes().chunks(1_000).collect::<Vec<_>>()));
        }
        let (longest, mut rest) = (*dice.pick(&[2, 20, 500]), input);
        let chunks = iter::from_fn(|| rest.split_off(..dice.below(longest + 1).min(rest.len().max(1))));
        assert_eq!(decode(model, &[input]), decode(model, &chunks.collect::<Vec<_>>()), "chunking changed the result");
    }
    if text.len() < 200 {
        inline_thinking_is_found_across_events(&text, &mut dice);
    }
}

/// The turn without its calls' ids, which may be random.
fn decode(model: &Model, chunks: &[&[u8]]) -> Result<Turn, String> {
    let mut conversation = Conversation::new(model.clone(), "", &[], None, "");
    let (mut text, mut thinking) = (String::new(), String::new());
    let mut turn = conversation.decode(chunks, &mut |progress| match progress {
        Progress::Text(delta) => text.push_str(delta),
        Progress::Thinking(delta) => thinking.push_str(delta),
        _ => {}
    })?;
    if turn.stop == banyan_protocol::Stop::Refused {
        assert!(turn.calls.is_empty(), "a refused turn has calls");
    } else {
        assert_eq!((&text, &thinking), (&turn.text, &turn.thinking), "what was shown is not what is kept");
    }
    let ids: HashSet<_> = turn.calls.iter().map(|call| call.id.as_str()).collect();
    assert_eq!(ids.len(), turn.calls.len(), "two calls share an id");

    let message = Message::Assistant { turn: turn.clone() };
    let stored = serde_json::to_string(&message).unwrap();
    assert_eq!(serde_json::from_str::<Message>(&stored).expect("the journal can read the turn back"), message);
    conversation.push(&message);
    let body = conversation.body();
    serde_json::from_str::<Value>(&body).expect("the next request is JSON");
    assert!(ids.iter().all(|id| body.contains(id)), "the next request lacks a call");
    turn.calls.iter_mut().for_each(|call| call.id = "".into());
    Ok(turn)
}

fn inline_thinking_is_found_across_events(text: &str, dice: &mut Dice) {
    let answer = |pieces: &[&str]| {
        let events = pieces.iter().map(|piece| json!({ "choices": [{ "delta": { "content": piece } }] }));
        let stream: String = events.map(|event| format!("data: {event}\n\n")).collect();
        decode(&MODELS[0], &[stream.as_bytes(), b"data: [DONE]\n\n"])
    };
    let (first, rest) = text.split_at(text.floor_char_boundary(dice.below(text.len() + 1)));
    let (second, third) = rest.split_at(rest.floor_char_boundary(dice.below(8)));
    assert_eq!(answer(&[text]), answer(&[first, second, third]));
}
