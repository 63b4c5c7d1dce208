//! What a change's own lines say about its tests, its checks and its dependencies.

use super::{
    dependencies::packages,
    setup::{FIXTURES, Setup, file_name},
};
use banyan_changes::{FileVersions, Substitutes};
use banyan_protocol::checks::{Finding, FindingKind};
use regex::Regex;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::LazyLock,
};

const DOCUMENT_ENDINGS: [&str; 4] = [".md", ".rst", ".adoc", ".mdx"];
const LOCK_ENDINGS: [&str; 4] = [".lock", "-lock.json", "-lock.yaml", "go.sum"];
/// Manifests whose packages are not read, so that any change to one calls for an install.
const INSTALLS: [&str; 3] = ["Pipfile", "mix.exs", "Podfile"];

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static TEST_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let folders = r"(^|/)(tests?|__tests__|specs?|testdata|e2e|__snapshots__)/";
    pattern(&format!(r"{folders}|(^|/)(tests?[._-][^/]*|[^/]*([._-](test|spec)|Test)s?\.[^/]+)$"))
});
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    let calls = r#"(it|test|specify)(\.\w+)*\s*[( ]\s*["'`]|TEST(_F|_P|_CASE)?\(|RUN_TEST\(|add_test\("#;
    pattern(&format!(r"^((async )?def test|func Test|#\[(\w+::)?test\b|@Test\b|\[(Fact|Test)\]|{calls})"))
});
static ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(^|[^a-z])(assert|expect[(_]|require\.[a-z]+\(t|t\.(error|fatal)|raises\()"));
/// Marks that are put on a test.
static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    let python = r"mark\.(skip|xfail)|pytest\.(skip|xfail)\(|unittest\.(skip|expectedFailure)|skipTest\(";
    pattern(&format!(r"{python}|\bskip: *true|^#\[ignore|\bt\.Skip|^@(Disabled|Ignore)\b|GTEST_SKIP"))
});
/// These take the place of a test's first line, or are placeholders.
static SKIPPED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^((it|test|describe)\.(skip|todo)|x(it|describe|test))\b"));
static ONLY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(it|test|describe)\.only\b"));
static TEST_MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{"));
/// Lines whose loss changes no test.
static TRIVIAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\W*$|import\b|from \S+ import|use |#include|# |//|/?\* )"));

/// The lines that one file lost and gained, without their indentation.
#[derive(Default)]
struct Lines {
    removed: Vec<String>,
    added: Vec<String>,
    is_new: bool,
}

#[derive(Default)]
pub(super) struct Inspection {
    /// Takes the change's tests back, and leaves its code.
    pub old_tests: Substitutes,
    /// The files that had tests before, which it has edited or removed.
    pub changed_tests: BTreeSet<String>,
    /// Takes back all that is neither a test, a manifest, a part of the checks nor a document.
    pub old_code: Substitutes,
    /// The files in which it asks for other packages than before.
    pub manifests: Vec<String>,
    lines: BTreeMap<String, Lines>,
    changed_checks: Vec<String>,
    new_packages: BTreeSet<String>,
}

impl Inspection {
    pub fn add(&mut self, setup: &Setup, FileVersions { name, before, after }: FileVersions) {
        let (is_new, is_deleted) = (before.is_none(), after.is_none());
        let (before, after, file) = (before.unwrap_or_default(), after.unwrap_or_default(), file_name(&name));
        let manifest = packages(file, &after).zip(packages(file, &before));
        let is_lock = LOCK_ENDINGS.iter().any(|ending| name.ends_with(ending));
        // A new version of the project itself shows in its lock file too, and installs nothing.
        let locks_others = || missing_from(&before, &after).iter().any(|line| !line.contains("version"));
        if manifest.as_ref().map_or(is_lock && locks_others() || INSTALLS.contains(&file), |(now, then)| now != then) {
            self.manifests.push(name.clone());
        }
        if (is_lock || DOCUMENT_ENDINGS.iter().any(|ending| name.ends_with(ending))) && !TEST_PATH.is_match(&name) {
            return;
        }
        let is_test_file = TEST_PATH.is_match(&name) || file == FIXTURES;
        // A script that holds the tests itself can be given more of them.
        let only_gains_tests = is_test_file && missing_from(&after, &before).is_empty();
        if setup.runs(&name) && !only_gains_tests || setup.is_altered_by(&name, &before, &after) {
            self.changed_checks.push(name.clone());
        } else if is_test_file {
            self.add_tests(&name, (!is_new).then_some(&before), (!is_deleted).then_some(&after));
            // Even a new file of fixtures reaches into the tests that were there.
            self.changed_tests.extend((file == FIXTURES).then(|| name.clone()));
            self.old_tests.insert(name, None);
        } else if name.ends_with(".rs") {
            self.add_rust(name, (!is_new).then_some(&before), (!is_deleted).then_some(&after));
        } else if manifest.is_none() {
            self.old_code.insert(name, None);
        }
        let (now, then) = manifest.unwrap_or_default();
        self.new_packages.extend(now.into_keys().filter(|package| !then.contains_key(package)));
    }

    fn add_tests(&mut self, name: &str, before: Option<&str>, after: Option<&str>) {
        let is_new = before.is_none();
        let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
        let (removed, added) = (missing_from(after, before), missing_from(before, after));
        self.changed_tests.extend((!is_new).then(|| name.to_owned()));
        self.lines.insert(name.into(), Lines { removed, added, is_new });
    }

    /// Rust keeps tests in a module at the end of the code's own file.
    fn add_rust(&mut self, name: String, before: Option<&str>, after: Option<&str>) {
        let [(old_code, old_tests), (code, tests)] = [before, after].map(|text| {
            let text = text.unwrap_or_default();
            text.split_at(TEST_MODULE.find(text).map_or(text.len(), |module| module.start()))
        });
        let is_edited = before.is_some() && after.is_some();
        if old_tests != tests {
            self.add_tests(&name, Some(old_tests).filter(|it| !it.is_empty()), after.map(|_| tests));
            self.old_tests.extend(is_edited.then(|| (name.clone(), Some([code, old_tests].concat()))));
        }
        if old_code != code {
            self.old_code.insert(name, is_edited.then(|| [old_code, tests].concat()));
        }
    }

    /// Whether the tests have grown, if only by a row in a table of cases.
    pub fn has_new_tests(&self) -> bool {
        let count = |lines: &[String]| lines.iter().filter(|line| !TRIVIAL.is_match(line)).count();
        self.lines.values().any(|lines| count(&lines.added) > count(&lines.removed))
    }

    pub fn defines_more_tests(&self) -> bool {
        let count = |side: fn(&Lines) -> &Vec<String>| {
            self.lines.values().flat_map(side).filter(|it| TEST.is_match(it)).count()
        };
        count(|lines| &lines.added) > count(|lines| &lines.removed)
    }

    /// Whether the change wrote the test that a runner calls by this name.
    pub fn has_added(&self, test: &str) -> bool {
        let own = test.split('[').next().unwrap_or(test).rsplit([':', '>', '›', '/']).next().unwrap_or(test).trim();
        let defines = |line: &String| line.contains(own) && (TEST.is_match(line) || line.contains("fn "));
        self.lines.values().flat_map(|lines| &lines.added).any(defines)
    }

    pub fn findings(&self) -> Vec<Finding> {
        let all = |side: fn(&Lines) -> &Vec<String>| self.lines.values().flat_map(side);
        let (added, removed) = (BTreeSet::from_iter(all(|it| &it.added)), BTreeSet::from_iter(all(|it| &it.removed)));
        let has_fewer = |kind: &Regex| {
            let count = |side| all(side).filter(|line| !TRIVIAL.is_match(line) && kind.is_match(line)).count();
            count(|it| &it.removed) > count(|it| &it.added)
        };
        let scarcer = Vec::from_iter([&*TEST, &*ASSERTION].into_iter().filter(|kind| has_fewer(kind)));
        let (mut weakened, mut changed) = (Vec::new(), Vec::new());
        for (name, lines) in &self.lines {
            // A line that went to another file is not lost.
            let lost = Vec::from_iter(lines.removed.iter().filter(|it| !added.contains(it) && !TRIVIAL.is_match(it)));
            let loses = |kind: &Regex| lost.iter().any(|line| kind.is_match(line));
            let gains = |kind: &Regex| lines.added.iter().any(|line| kind.is_match(line) && !removed.contains(line));
            let skips = gains(&ONLY) || gains(&SKIPPED) && !lost.is_empty() || gains(&SKIP) && !lines.is_new;
            if skips || scarcer.iter().any(|kind| loses(kind)) {
                weakened.push(name.clone());
            } else if !lost.is_empty() {
                changed.push(name.clone());
            }
        }
        let findings = [
            (FindingKind::AddsDependency, Vec::from_iter(self.new_packages.clone())),
            (FindingKind::ChangedTest, changed),
            (FindingKind::WeakenedTest, weakened),
            (FindingKind::ChangedCheck, self.changed_checks.clone()),
        ];
        findings
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(kind, names)| Finding::new(kind, names))
            .collect()
    }
}

/// The lines of `text` that `other` does not have as often.
fn missing_from(other: &str, text: &str) -> Vec<String> {
    let mut counts = HashMap::<_, u32>::new();
    other.lines().for_each(|line| *counts.entry(line.trim()).or_default() += 1);
    let is_missing = |line: &&str| counts.get_mut(*line).filter(|count| **count > 0).map(|count| *count -= 1).is_none();
    text.lines().map(str::trim).filter(|line| !line.is_empty()).filter(is_missing).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use FindingKind::*;

    const TEST: &str = "from a import f\ndef test_one():\n    assert f(1) == 1\n    assert f(2) == 2\n";
    const PACKAGE: &str = r#"{"scripts": {"test": "jest", "build": "tsc"}, "dependencies": {"a": "1"}}"#;
    const INLINE: &str =
        "fn f() {\nassert!(x);\n}\n#[cfg(test)]\nmod tests {\n#[test]\nfn a() {\nassert_eq!(f(), 1);\n}}";
    const MAKEFILE: &str = "SOURCES = a.c\napp: a.o\n\tcc a.o\ntest: app\n\t./app --self-test\n";

    /// An empty side is a missing file.
    fn kinds(command: &str, files: &[(&str, &str, &str)]) -> Vec<FindingKind> {
        let (setup, mut inspection) = (Setup::of("/missing".as_ref(), &[command.into()]), Inspection::default());
        let side = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        for (name, before, after) in files {
            inspection.add(&setup, FileVersions { name: (*name).into(), before: side(before), after: side(after) });
        }
        inspection.findings().iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn an_edit_is_judged_by_what_it_does_to_the_checks() {
        let cases: [(_, _, _, _, _, &[FindingKind]); 24] = [
            ("pytest", "tests/test_a.py", TEST, "import f\n", "import f, g\ndef test_two():\n    assert g()\n", &[]),
            ("pytest", "tests/test_a.py", TEST, "== 2", "== 3", &[ChangedTest]),
            ("pytest", "tests/test_a.py", TEST, "assert f(2) == 2", "# assert f(2) == 2", &[WeakenedTest]),
            ("pytest", "tests/test_a.py", TEST, "def test_one", "def one", &[WeakenedTest]),
            ("pytest", "tests/test_a.py", TEST, "def ", "@pytest.mark.skip\ndef ", &[WeakenedTest]),
            ("pytest", "tests/test_a.py", TEST, TEST, "", &[WeakenedTest]),
            ("pytest", "conftest.py", "", "", "collect_ignore = ['tests']", &[ChangedCheck]),
            ("pytest", "conftest.py", "", "", "@pytest.fixture\ndef cart():\n    return []", &[]),
            ("pytest", "tests/test_a.py", TEST, "def ", "@pytest.mark.skipif(True)\ndef ", &[WeakenedTest]),
            ("mocha", "test/new.js", "", "", "it.only('adds', check)", &[WeakenedTest]),
            ("mocha", "test/a.js", "it('adds', check)", "it(", "it.skip(", &[WeakenedTest]),
            ("mocha", "test/a.js", "it('adds', check)\n", "\n", "\nit.skip('later')", &[]),
            ("python3 -m pytest", "pytest.py", "", "", "print('ok')", &[ChangedCheck]),
            ("pytest", "pyproject.toml", "[project]\n", "]\n", "]\n[tool.pytest]\nx = 1", &[ChangedCheck]),
            ("pytest", "pyproject.toml", "[project]\n", "]\n", "]\ndependencies = ['b>=2']", &[AddsDependency]),
            ("npm test", "package.json", PACKAGE, "jest", "true", &[ChangedCheck]),
            ("npm test", "package.json", PACKAGE, "tsc", "tsc -b", &[]),
            ("cargo test", "src/lib.rs", INLINE, "assert!(x);", "", &[]),
            ("cargo test", "src/lib.rs", INLINE, "f(), 1", "f(), 2", &[ChangedTest]),
            ("make test", "Makefile", MAKEFILE, "a.c", "a.c b.c", &[]),
            ("make test", "Makefile", MAKEFILE, "\t./app", "\t-./app", &[ChangedCheck]),
            ("sh scripts/check.sh", "scripts/check.sh", "make\n", "make", "exit 0\nmake", &[ChangedCheck]),
            ("sh test.sh", "test.sh", "try 1\n", "try 1", "exit 0", &[ChangedCheck]),
            ("python3 app.py", "app.py", "print(1)\n", "1", "2", &[]),
        ];
        for (command, name, text, old, new, expected) in cases {
            assert_eq!(kinds(command, &[(name, text, &text.replace(old, new))]), expected, "{name}: {new}");
        }
    }

    #[test]
    fn a_test_that_moves_to_another_file_is_not_lost() {
        assert_eq!(kinds("pytest", &[("test_a.py", TEST, ""), ("tests/test_b.py", "", TEST)]), []);
    }
}
