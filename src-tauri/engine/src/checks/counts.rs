//! Reading the counts and the failing names from what test runners print.

use banyan_protocol::checks::{Finding, TestCounts};
use banyan_tools::clip;
use regex::Regex;
use std::sync::LazyLock;

const MAX_NAME_BYTES: usize = 200;

/// Lines that hold counts. Those of one output are added up, since a workspace prints one for each of its packages.
const SUMMARIES: [&str; 7] = [
    // pytest
    r"=* ?\d+ (?:passed|failed|skipped|errors?)(?:, \d+ \w+)* in [\d.]+s.*",
    // Cargo and nextest
    r"test result: .*|\s*Summary \[.*\] \d+ tests? run: .*",
    // Jest and Vitest
    r"\s*Tests:? +\d+ (?:passed|failed|skipped).*",
    // Mocha, AVA and Bun
    r"\s*\d+ (?:passing|failing|pending|pass|fail|skip|tests? (?:passed|failed|skipped))(?: \(.*\))?",
    // RSpec and ExUnit
    r"\d+ (?:examples?|tests?), \d+ failures?.*",
    // CTest
    r"\d+% tests passed, \d+ tests failed out of \d+",
    // Node's own runner, and TAP
    r"[#ℹ] (?:pass|fail|skipped) +\d+",
];
/// The first group of each is a failing test's name.
const FAILURES: [&str; 9] = [
    r"(?:FAILED|ERROR) (\S+\.py(?:::[^\[ \n]+(?:\[.*?\])?)?)(?: - .*)?",
    r"(?:FAIL|ERROR): (\w+) \(.*",
    r"test (\S.*) \.\.\. FAILED",
    r"\s*--- FAIL: (\S+).*",
    r"\s*● (.*\S)",
    r"\s*FAIL +(\S.* > .*)",
    r"\s*not ok \d+ (?:- )?(.+)|\s*✖ (.+) \([\d.]+ms\)",
    r"\s+\d+ - (\S+) \((?:Failed|SEGFAULT|Timeout).*",
    r"rspec \S+ # (.+)",
];

fn whole_lines(patterns: &[&str]) -> Regex {
    let patterns = patterns.join("|").replace(r"\s", "[ \t]");
    Regex::new(&format!("(?m)^(?:{patterns})$")).expect("a valid pattern")
}

static SUMMARY: LazyLock<Regex> = LazyLock::new(|| whole_lines(&SUMMARIES));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| whole_lines(&FAILURES));
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<a>\d+) (?:tests? )?(?<b>[a-z]+)|(?<d>pass|fail|skipped|of) +(?<c>\d+)$").expect("a valid pattern")
});
static UNITTEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^Ran (\d+) tests? in .*\n+(?:OK|FAILED)(?: \((.*)\))?").expect("a valid pattern")
});

pub(super) fn counts(output: &str) -> Option<TestCounts> {
    let mut tallies = Vec::new();
    for line in SUMMARY.find_iter(output) {
        let words = COUNT.captures_iter(line.as_str()).filter_map(|found| {
            let (number, word) = found.name("a").zip(found.name("b")).or(found.name("c").zip(found.name("d")))?;
            Some((word.as_str(), number.as_str()))
        });
        tallies.push(tally(words));
    }
    for found in UNITTEST.captures_iter(output) {
        let details = found.get(2).map_or("", |it| it.as_str()).split(", ").filter_map(|it| it.split_once('='));
        tallies.push(tally(details.chain([("tests", &found[1])])));
    }
    tallies.into_iter().reduce(|sum, next| TestCounts {
        passed: sum.passed.saturating_add(next.passed),
        failed: sum.failed.saturating_add(next.failed),
        skipped: sum.skipped.saturating_add(next.skipped),
    })
}

fn tally<'a>(words: impl Iterator<Item = (&'a str, &'a str)>) -> TestCounts {
    let (mut counts, mut total) = (TestCounts::default(), 0);
    for (word, number) in words {
        let count = match word {
            "passed" | "passing" | "pass" => &mut counts.passed,
            "failed" | "failing" | "fail" | "failure" | "failures" | "error" | "errors" => &mut counts.failed,
            "skipped" | "skip" | "ignored" | "pending" | "xfailed" => &mut counts.skipped,
            "example" | "examples" | "test" | "tests" | "of" => &mut total,
            _ => continue,
        };
        *count = count.saturating_add(number.parse().unwrap_or(0));
    }
    let passed = counts.passed.max(total.saturating_sub(counts.failed).saturating_sub(counts.skipped));
    TestCounts { passed, ..counts }
}

pub(super) fn failing(output: &str) -> Vec<String> {
    let mut names = Vec::new();
    for name in FAILURE.captures_iter(output).filter_map(|found| found.iter().skip(1).flatten().next()) {
        let name = clip(name.as_str(), MAX_NAME_BYTES).into_owned();
        // Jest heads what a test has logged as it heads a failure.
        if !names.contains(&name) && name != "Console" {
            names.push(name);
        }
        if names.len() == Finding::MAX_NAMES {
            break;
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_summary_gives_its_counts_and_failing_names() {
        let cases: [(&str, [u32; 3], &[&str]); 10] = [
            (
                "FAILED t/test_a.py::test_b[a - b] - assert 1\n==== 1 failed, 212 passed, 2 skipped, 3 warnings in 4.10s ====",
                [212, 1, 2],
                &["t/test_a.py::test_b[a - b]"],
            ),
            ("...\n3 passed in 0.01s", [3, 0, 0], &[]),
            (
                "FAIL: test_b (a.T.test_b)\nRan 4 tests in 0.0s\n\nFAILED (failures=1, skipped=1)",
                [2, 1, 1],
                &["test_b"],
            ),
            (
                "test a::b ... FAILED\ntest result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured\ntest result: ok. 5 passed; 0 failed",
                [7, 1, 1],
                &["a::b"],
            ),
            ("  ● Console\n  ● sum › adds\nTests:       1 failed, 2 passed, 3 total", [2, 1, 0], &["sum › adds"]),
            (
                " FAIL  a.test.ts > adds\n Test Files  1 failed (1)\n      Tests  1 failed | 4 passed (5)",
                [4, 1, 0],
                &["a.test.ts > adds"],
            ),
            ("  12 passing (8ms)\n  1 pending\n  2 failing", [12, 2, 1], &[]),
            ("not ok 2 - adds\n# tests 3\n# pass 2\n# fail 1\n# skipped 0", [2, 1, 0], &["adds"]),
            ("95% tests passed, 1 tests failed out of 19\n\t  3 - parse (Failed)", [18, 1, 0], &["parse"]),
            ("7 examples, 1 failure, 2 pending\nrspec ./a_spec.rb:3 # Cart adds", [4, 1, 2], &["Cart adds"]),
        ];
        for (output, [passed, failed, skipped], names) in cases {
            assert_eq!(counts(output), Some(TestCounts { passed, failed, skipped }), "{output}");
            assert_eq!(failing(output), names, "{output}");
        }
    }

    #[test]
    fn other_output_gives_no_counts() {
        assert_eq!(counts("Compiling 3 files in 2s of work\nAll checks passed!\nFound 2 errors."), None);
    }
}
