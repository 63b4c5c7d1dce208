use super::*;
use crate::fault::{Fault, Kind};
use banyan_protocol::{Stop, Usage};
use serde_json::json;

pub fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

pub fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

pub fn fragment(id: &str, index: Option<u32>, name: &str, arguments: &str) -> Value {
    delta(json!({ "tool_calls": [{ "id": id, "index": index, "function": { "name": name, "arguments": arguments } }] }))
}

/// Each block is its start and its deltas.
pub fn blocks(blocks: Value, reason: &str) -> Vec<Value> {
    let mut events = vec![json!({ "type": "message_start", "message": { "usage": { "input_tokens": 100 } } })];
    for (index, block) in blocks.as_array().unwrap().iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block[0] }));
        let deltas = block.as_array().unwrap()[1..].iter();
        events.extend(deltas.map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })));
    }
    events
        .push(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 9 } }));
    events.push(json!({ "type": "message_stop" }));
    events
}

pub fn items(items: Value, status: &str) -> Vec<Value> {
    let done =
        items.as_array().unwrap().iter().map(|item| json!({ "type": "response.output_item.done", "item": item }));
    done.chain([json!({ "type": format!("response.{status}"), "response": { "status": status } })]).collect()
}

fn inputs(turn: &Turn) -> Value {
    turn.calls.iter().map(|call| json!([call.name, call.input])).collect()
}

fn fault(wire: Wire, stream: &str) -> Fault {
    decode(wire, stream.as_bytes(), &[5]).fault.unwrap()
}

#[test]
fn call_fragments_find_their_call_whatever_the_server_leaves_out() {
    let (open, close, whole) = (r#"{"n":"#, "1}", r#"{"n":1}"#);
    for (quirk, fragments) in [
        (
            "interleaved",
            [("a", Some(0), "f", open), ("b", Some(1), "g", open), ("", Some(0), "", close), ("", Some(1), "", close)],
        ),
        ("no index", [("a", None, "f", open), ("", None, "", close), ("b", None, "g", open), ("", None, "", close)]),
        (
            "reused index",
            [("a", Some(0), "f", open), ("", Some(0), "", close), ("b", Some(0), "g", ""), ("", Some(0), "", whole)],
        ),
        (
            "repeated id",
            [
                ("a", Some(0), "f", open),
                ("a", Some(0), "f", close),
                ("a", Some(1), "g", open),
                ("a", Some(1), "", close),
            ],
        ),
        (
            "no id or index",
            [("", None, "f", open), ("", None, "", close), ("", None, "g", open), ("", None, "", close)],
        ),
    ] {
        let mut events = fragments.map(|(id, index, name, arguments)| fragment(id, index, name, arguments)).to_vec();
        events.push(finish("stop"));
        let turn = turn(CHAT, &events);
        assert_eq!(inputs(&turn), json!([["f", { "n": 1 }], ["g", { "n": 1 }]]), "{quirk}");
        assert_ne!(turn.calls[0].id, turn.calls[1].id, "{quirk}");
    }
}

#[test]
fn an_id_that_the_conversation_has_seen_is_replaced() {
    let events = [fragment("call_repeated", Some(0), "f", "{}"), finish("tool_calls")];
    let mut conversation = conversation(CHAT);
    let first = turn(CHAT, &events);
    assert_eq!(first.calls[0].id.as_str(), "call_repeated");
    conversation.push(&Message::Assistant { turn: first });
    let second = conversation.turn_of(decode(Wire::Chat, sse(&events).as_bytes(), &[9]));
    assert_ne!(second.calls[0].id.as_str(), "call_repeated");
    let odd = turn(CHAT, &[fragment("functions.Read:0", Some(0), "f", "{}"), finish("stop")]);
    assert!(odd.calls[0].id.as_str().chars().all(|character| character.is_ascii_alphanumeric()));
}

#[test]
fn a_cut_call_is_never_returned_even_when_its_arguments_are_empty() {
    let chat = turn(CHAT, &[fragment("a", Some(0), "f", "{}"), fragment("b", Some(1), "g", ""), finish("length")]);
    assert_eq!((chat.stop, inputs(&chat)), (Stop::Cut, json!([["f", {}]])));

    let native = json!({ "choices": [{ "finish_reason": "tool_calls", "native_finish_reason": "max_output_tokens" }] });
    let call =
        json!({ "type": "function_call", "call_id": "a", "name": "f", "arguments": "{}", "status": "incomplete" });
    let announced = json!({ "type": "response.output_item.added", "item": call });
    for cut in [
        turn(CHAT, &[fragment("a", Some(0), "f", r#"{"n"#), native]),
        turn(CHAT, &[fragment("a", Some(0), "f", r#"{"n"#), json!("[DONE]")]),
        turn(CLAUDE, &blocks(json!([[{ "type": "tool_use", "id": "a", "name": "f", "input": {} }]]), "max_tokens")),
        turn(GPT, &items(json!([call]), "completed")),
        turn(GPT, &[vec![announced], items(json!([]), "completed")].concat()),
    ] {
        assert_eq!((cut.stop, cut.calls), (Stop::Cut, vec![]));
    }
}

#[test]
fn arguments_that_are_not_an_object_come_back_as_text() {
    let turn =
        turn(CHAT, &[fragment("a", Some(0), "f", "{n: 1}"), fragment("b", Some(1), "g", "null"), finish("stop")]);
    assert_eq!((turn.stop, inputs(&turn)), (Stop::Done, json!([["f", "{n: 1}"], ["g", {}]])));
}

#[test]
fn stop_reasons_decide_whether_calls_may_run() {
    let call = json!([{ "type": "tool_use", "id": "a", "name": "f", "input": {} }]);
    for (reason, stop, calls) in [
        ("tool_use", Stop::Done, 2),
        ("pause_turn", Stop::Paused, 2),
        ("model_context_window_exceeded", Stop::ContextFull, 1),
        ("refusal", Stop::Refused, 0),
    ] {
        let turn = turn(CLAUDE, &blocks(json!([call, call]), reason));
        assert_eq!((turn.stop, turn.calls.len()), (stop, calls), "{reason}");
    }
}

#[test]
fn a_refusal_replaces_the_partial_answer() {
    let turn = turn(CHAT, &[delta(json!({ "content": "Sure" })), delta(json!({ "refusal": "No." })), finish("stop")]);
    assert_eq!((turn.stop, turn.text.as_str()), (Stop::Refused, "No."));
}

#[test]
fn inline_thinking_is_kept_apart_wherever_its_tags_are_split() {
    for (whole, thinking, text) in [
        ("\n<think>a < b 想</think>\n\nUse <think> tags", "a < b 想", "Use <think> tags"),
        ("<thing> is not a tag", "", "<thing> is not a tag"),
        ("<thi", "", "<thi"),
    ] {
        for (at, _) in whole.char_indices() {
            let [first, second] = [&whole[..at], &whole[at..]].map(|piece| delta(json!({ "content": piece })));
            let turn = turn(CHAT, &[first, second, finish("stop")]);
            assert_eq!((turn.thinking.as_str(), turn.text.as_str()), (thinking, text));
        }
    }
}

#[test]
fn cached_tokens_are_counted_once_and_priced_lower() {
    let usage = json!({ "prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1100,
        "prompt_tokens_details": { "cached_tokens": 700, "cache_write_tokens": 200 } });
    let turn = turn("openai-chat/gpt-6.2-sol", &[finish("stop"), json!({ "choices": null, "usage": usage })]);
    assert_eq!(turn.usage, Usage { input: 100, cache_read: 700, cache_write: 200, output: 100 });
    assert!((turn.usd.unwrap() - 0.00177).abs() < 1e-12);
}

#[test]
fn a_cost_is_unknown_without_a_price_or_usage_and_openrouter_states_its_own() {
    let counted = [finish("stop"), json!({ "usage": { "prompt_tokens": 5, "completion_tokens": 5, "cost": 0.25 } })];
    assert_eq!(turn(CHAT, &counted).usd, None);
    assert_eq!(turn("openai-chat/gpt-6.2-sol", &[finish("stop")]).usd, None);
    assert_eq!(turn("openrouter/any/model", &counted).usd, Some(0.25));
}

#[test]
fn no_prefix_of_a_stream_passes_for_a_whole_answer() {
    let text = json!([[{ "type": "text", "text": "" }, { "type": "text_delta", "text": "你好" }]]);
    let message = json!([{ "type": "message", "content": [{ "text": "你好" }] }]);
    for (wire, stream, end) in [
        (Wire::Anthropic, sse(&blocks(text, "end_turn")), "end_turn"),
        (Wire::Chat, sse(&[delta(json!({ "content": "你好" })), finish("stop")]), "stop"),
        (Wire::Responses, sse(&items(message, "completed")), "completed"),
    ] {
        for length in 0..stream.find(end).unwrap() {
            let fault = decode(wire, &stream.as_bytes()[..length], &[64]).fault;
            assert_eq!(fault.map(|fault| fault.kind), Some(Kind::Transient), "{wire:?} at {length}");
        }
        assert_eq!(decode(wire, stream.trim_end().as_bytes(), &[1]).text, "你好");
    }
}

#[test]
fn errors_inside_a_stream_are_classified_by_their_payload() {
    let anthropic = |kind| sse(&[json!({ "type": "error", "error": { "type": kind, "message": "m" } })]);
    assert_eq!(fault(Wire::Anthropic, &anthropic("overloaded_error")).kind, Kind::Transient);
    assert_eq!(fault(Wire::Anthropic, &anthropic("rate_limit_error")).kind, Kind::RateLimited);
    assert_eq!(fault(Wire::Chat, &sse(&[finish("stop"), json!({ "error": { "code": 502 } })])).kind, Kind::Transient);
    let quota = json!({ "type": "error", "code": "insufficient_quota", "message": "Pay up" });
    assert_eq!(fault(Wire::Responses, &sse(&[quota])).kind, Kind::Spent);
    assert_eq!(fault(Wire::Chat, r#"{"error":{"code":401,"message":"Bad key"}}"#).kind, Kind::Unauthorised);
    for (code, kind) in [
        ("bio_policy", Kind::Blocked),
        ("misalignment_policy_violation", Kind::Blocked),
        ("data_residency_mismatch", Kind::Blocked),
        ("image_too_large", Kind::Invalid),
        ("server_error", Kind::Transient),
    ] {
        let failed = json!({ "type": "response.failed", "response": { "error": { "code": code, "message": "m" } } });
        assert_eq!(fault(Wire::Responses, &sse(&[failed])).kind, kind, "{code}");
    }
    assert_eq!(fault(Wire::Chat, &sse(&[json!({ "error": "Context size has been exceeded." })])).kind, Kind::Overflow);
    assert!(fault(Wire::Chat, "<!doctype html>\n<p>Hello</p>").message.english.contains("not an event stream"));
}

#[test]
fn error_bodies_are_classified_in_every_wrapping() {
    for (status, body, kind) in [
        (400, r#"{"error":{"message":"Prompt is too long: 5 > 4"}}"#, Kind::Overflow),
        (400, r#"[{"error":{"message":"The input token count (5) exceeds the maximum"}}]"#, Kind::Overflow),
        (400, r#"{"object":"error","message":"This model's maximum context length is 4"}"#, Kind::Overflow),
        (413, "<html>", Kind::Overflow),
        (400, r#"{"error":{"message":"Invalid `signature` in `thinking` block"}}"#, Kind::ThinkingRejected),
        (429, r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, Kind::Spent),
        (429, r#"{"error":{"type":"project_spend_limit_exceeded"}}"#, Kind::Spent),
        (429, r#"{"error":"Slow down"}"#, Kind::RateLimited),
        (500, r#"{"error":{"message":"tools need the --jinja flag"}}"#, Kind::Invalid),
        (529, "", Kind::Transient),
        (402, "", Kind::Spent),
        (402, "This request requires more credits, or fewer max_tokens", Kind::Invalid),
        (429, r#"{"error":{"code":"1113","message":"Insufficient balance or no resource package"}}"#, Kind::Spent),
        (429, r#"{"error":{"type":"exceeded_current_quota_error","message":"Suspended"}}"#, Kind::Spent),
        (429, "Request too large for gpt-6-luna on tokens per min", Kind::Overflow),
        (429, r#"{"message":"Too many tokens, please wait before trying again."}"#, Kind::RateLimited),
        (400, "Prompt exceeds max length", Kind::Overflow),
        (400, "prompt too long; exceeded max context length by 5 tokens", Kind::Overflow),
        (400, "Too large for model with 32768 maximum context length", Kind::Overflow),
    ] {
        assert_eq!(Fault::of_response(status, &Default::default(), body).kind, kind, "{status} {body}");
    }
}

#[test]
fn a_server_that_ignores_the_output_limit_is_cut_off() {
    let endless = sse(&vec![delta(json!({ "content": "again ".repeat(1000) })); 50]);
    let reply = decode(Wire::Chat, endless.as_bytes(), &[4096]);
    assert_eq!(reply.stop(), Stop::Cut);
    assert!(reply.text.len() < 100_000);
}

#[test]
fn endless_blank_lines_and_endless_empty_calls_are_cut_off_too() {
    let blanks = vec![delta(json!({ "content": "\n".repeat(100) })); 1000];
    let calls: Vec<_> = (0..2000).map(|id| delta(json!({ "tool_calls": [{ "id": id.to_string() }] }))).collect();
    for events in [blanks, calls] {
        assert!(decode(Wire::Chat, sse(&events).as_bytes(), &[4096]).hit_limit);
    }
}

#[test]
fn arguments_too_deep_to_be_stored_come_back_as_text() {
    let arguments = format!(r#"{{"a":{}{}}}"#, "[".repeat(125), "]".repeat(125));
    let call = json!({ "tool_calls": [{ "function": { "name": "Read", "arguments": arguments } }] });
    assert_eq!(turn(CHAT, &[delta(call), finish("stop")]).calls[0].input, arguments);
}
