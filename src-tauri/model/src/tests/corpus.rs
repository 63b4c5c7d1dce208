//! Recorded streams of real providers.

use super::*;
use proptest::{
    collection::vec,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::json;
use std::fs;

fn summary(wire: Wire, reply: &Reply) -> Value {
    let calls = reply.calls.iter().zip(reply.inputs());
    json!({
        "text": reply.text,
        "tool_calls": calls.map(|(call, input)| json!({ "name": call.name, "input": input })).collect::<Value>(),
        "stop": if reply.fault.is_some() { Some("error") } else { reply.reason.as_deref() },
        "input_tokens": reply.usage.map(|usage| if wire == Wire::Anthropic { usage.input } else { usage.prompt() }),
        "output_tokens": reply.usage.map(|usage| usage.output),
    })
}

#[test]
#[ignore = "needs BANYAN_CORPUS"]
fn recorded_streams_give_their_results_however_they_are_chunked() {
    let root = Path::new(&std::env::var("BANYAN_CORPUS").unwrap()).join("streams");
    let mut count = 0;
    for (folder, name) in [("anthropic", CLAUDE), ("openai-chat", CHAT), ("openai-responses", GPT)] {
        let wire = model(name).0.endpoint.wire;
        let files = fs::read_dir(root.join(folder)).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "sse")) {
            let stream = fs::read_to_string(&file).unwrap();
            let expected: Value = serde_json::from_slice(&fs::read(file.with_extension("json")).unwrap()).unwrap();
            let check = |stream: &str, sizes: &[usize]| {
                assert_eq!(summary(wire, &decode(wire, stream.as_bytes(), sizes)), expected, "{file:?} in {sizes:?}");
            };
            check(&stream, &[usize::MAX]);
            check(&stream, &[1]);
            check(&stream.replace('\n', "\r\n"), &[7]);
            let config =
                Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
            let chunked = TestRunner::new(config).run(&vec(1..300_usize, 1..20), |sizes| {
                check(&stream, &sizes);
                Ok(())
            });
            chunked.unwrap();

            let mut conversation = conversation(name);
            let turn = conversation.turn_of(decode(wire, stream.as_bytes(), &[usize::MAX]));
            conversation.push(&Message::Assistant { turn: turn.clone() });
            let replayed = body(&conversation).to_string();
            assert!(turn.calls.iter().all(|call| replayed.contains(call.id.as_str())), "{file:?} lost a call");
            count += 1;
        }
    }
    assert_eq!(count, 45);
}
