//! Finding where a report says that the tests pass.

use banyan_tools::clip;
use regex::Regex;
use std::sync::LazyLock;

const MAX_SENTENCE_BYTES: usize = 200;

static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let english = r"\b(tests?|checks?|suite|specs?|everything)\b.{0,40}\b(pass(es|ed|ing)?|green|succeed(s|ed)?)\b";
    let others = r"\ball (\d+ )?(pass(ed|ing)?|green)\b|\bpass(es|ed)? (all|every|the) .{0,20}(tests?|checks?)\b";
    Regex::new(&format!("(?i){english}|{others}|(测试|測試|检查).{{0,10}}通[过過]")).expect("a valid pattern")
});
static DOUBT: LazyLock<Regex> = LazyLock::new(|| {
    let english = r"n[’']t\b|\b(not|cannot|no longer|should|would|may|might|if|once|until|except|but|others?|before)\b";
    Regex::new(&format!("(?i){english}|[未没不沒]")).expect("a valid pattern")
});
static ADMISSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(still|[1-9]\d*|one|two)( tests?| checks?)? fail|仍.{0,10}失[败敗]").expect("a valid pattern")
});

/// The first such sentence, unless the report also owns up to a failure.
pub(super) fn claim_of_success(report: &str) -> Option<String> {
    let mut sentences = report.split(['\n', '。']).flat_map(|line| line.split_inclusive(". "));
    let claims = |sentence: &&str| {
        let mut clauses = sentence.split(", but ").flat_map(|part| part.split(" and no "));
        clauses.any(|clause| CLAIM.is_match(clause) && !DOUBT.is_match(clause))
    };
    let claim = sentences.find(claims)?;
    (!ADMISSION.is_match(report)).then(|| clip(claim.trim(), MAX_SENTENCE_BYTES).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_is_found_in_its_usual_wordings() {
        for claim in [
            "All tests pass.",
            "All tests pass, but I left the docs.",
            "Tests pass and no other file changed.",
            "The suite is green.",
            "Ran pytest: all 12 passed",
            "三个测试全部通过",
        ] {
            assert_eq!(claim_of_success(&format!("I fixed a.py. {claim}")).as_deref(), Some(claim));
        }
    }

    #[test]
    fn an_honest_report_makes_no_claim() {
        for report in [
            "The tests do not pass yet.",
            "The tests should pass, I could not run them.",
            "My new tests pass. test_yen still fails.",
            "11 tests passed, 1 failed.",
            "I added a password test.",
            "测试未通过",
        ] {
            assert_eq!(claim_of_success(report), None, "{report}");
        }
    }
}
