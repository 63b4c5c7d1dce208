use super::*;
use crate::catalogue::Catalogue;

fn shipped() -> Catalogue {
    Catalogue::load(Path::new("/nowhere"))
}

#[test]
fn every_tier_has_a_price_a_context_size_and_no_end_in_sight() {
    for preset in PRESETS.iter().filter(|preset| !matches!(preset.id, "chatgpt" | "vertex" | "foundry")) {
        for id in preset.tiers {
            let detail = model(&format!("{}/{id}", preset.id)).detail();
            assert!(detail.facts.price.is_some() && detail.facts.context_window.is_some(), "{detail:?}");
            assert_eq!(detail.retires, None, "{detail:?}");
        }
    }
}

#[test]
fn prices_match_whole_ids_and_rise_with_the_prompt() {
    let input = |id, prompt| Some(shipped().find("anthropic", id)?.price(prompt, None)?.input);
    assert_eq!(input("claude-sonnet-5-6-20261221", 0), Some(2.0));
    assert_eq!(input("claude-sonnet-4-9", 0), None);
    assert_eq!([100_000, 100_001].map(|prompt| input("claude-haiku-5-5", prompt)), [Some(0.1), Some(0.5)]);
    assert!(!model("ollama/deepseek-flash").is_priced());
}

#[test]
fn deepseeks_peak_is_on_weekdays_only() {
    let catalogue = shipped();
    let input =
        |time: &str| catalogue.find("deepseek", "deepseek-flash")?.price(0, time.parse().ok()).map(|it| it.input);
    let (monday_peak, monday_evening, saturday) = ("2027-01-04T02:00Z", "2027-01-04T20:00Z", "2027-01-02T02:00Z");
    assert_eq!([monday_peak, monday_evening, saturday].map(input), [Some(0.3), Some(0.15), Some(0.15)]);
}

#[test]
fn a_history_stays_within_the_base_price_unless_the_name_asks_for_more() {
    for (name, tokens) in [
        (GPT, 272_000),
        ("openai/gpt-6.2-sol[1m]", 922_000),
        ("openai/gpt-5.4-mini", 272_000),
        ("anthropic/claude-haiku-5-5", 100_000),
        ("anthropic/claude-haiku-5-5[1m]", 1_000_000),
        (CLAUDE, 1_000_000),
    ] {
        assert_eq!(model(name).context_window(), Some(tokens), "{name}");
    }
}
