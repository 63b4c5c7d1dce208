//! The verdict on a shell command: every step and every redirect must pass.

use super::Action;
use super::files::Target;
use super::{Judge, Sandboxing, Verdict, suggest};
use crate::pattern::matches_words;
use crate::rule::Rule;
use crate::shell::{Effect, Operand, Reach, Script, Step, Word, WorkingDirs, listing::Listing};
use banyan_protocol::{Mode, texts};

pub fn restricts(rule: &Rule, script: &Script) -> bool {
    rule.command().is_some_and(|pattern| script.spellings.iter().any(|text| matches_words(pattern, text)))
}

fn approves(rule: &Rule, step: &Step) -> bool {
    rule.command().is_some_and(|pattern| {
        let matches =
            |text: &String| if step.needs_exact_rule() { pattern == text } else { matches_words(pattern, text) };
        // Otherwise `Bash(go*)` would approve `go=1 anything`.
        let names_variables = pattern.split(' ').next().is_some_and(|first| first.contains('='));
        (names_variables || !step.changes_environment) && step.spellings.iter().any(matches)
    })
}

/// Whether the command stays within a role's patterns.
pub fn keeps_to(limits: &[Rule], script: &Script) -> bool {
    limits.iter().any(|rule| rule.command() == Some(&script.source))
        || script.doubt.is_none()
            && script.redirects.iter().all(|(operand, _)| !operand.writes)
            && script.steps.iter().all(|step| limits.iter().any(|rule| approves(rule, step)))
}

fn action(operand: &Operand) -> Action {
    if operand.writes { Action::Write } else { Action::Read }
}

impl Judge<'_> {
    pub(super) fn command(&self, script: &Script, mode: Mode) -> Verdict {
        if mode == Mode::Plan && self.call.sandboxing != Sandboxing::Discarded && !script.is_read_only() {
            return Verdict::planning();
        }
        let approved = self.call.sandboxing.is_sealed()
            || self.call.sandboxing == Sandboxing::Leaving
            || mode == Mode::BypassPermissions
            || self.allow_rules().any(|rule| {
                rule.matches_call(self.call.tool, self.call.input) || rule.command() == Some(&script.source)
            });
        let doubt = match &script.doubt {
            _ if script.hides_commands && self.restricting_rules().any(|rule| rule.command().is_some()) => {
                Verdict::forced(texts::hides_commands())
            }
            Some(doubt) if !approved => Verdict::ask(Some(texts::uncheckable(doubt.clone())), None),
            _ => Verdict::Allow,
        };
        let steps = script.steps.iter().map(|step| self.step(step, mode, approved));
        let redirects = script.redirects.iter().map(|(operand, dirs)| {
            let limits = self.limits_on(operand, dirs, mode);
            if approved { limits } else { limits.and(self.operand(operand, dirs, mode)) }
        });
        steps.chain(redirects).fold(doubt, Verdict::and)
    }

    fn step(&self, step: &Step, mode: Mode, approved: bool) -> Verdict {
        let operands = step.effect.operands();
        let limits = match step.effect {
            Effect::Unknown | Effect::Escapes => self.mentions(step),
            _ => operands
                .iter()
                .map(|operand| self.limits_on(operand, &step.dirs, mode))
                .fold(Verdict::Allow, Verdict::and),
        };
        if approved || self.allow_rules().any(|rule| approves(rule, step)) {
            return limits;
        }
        let ask = |reason| Verdict::ask(reason, suggest::for_step(step));
        limits.and(match &step.effect {
            Effect::Unknown | Effect::Escapes => ask(None),
            _ if step.changes_environment => ask(None),
            Effect::Git(_) if !self.trusts_repository(&step.dirs) => ask(Some(texts::untrusted_repository())),
            Effect::Touches(_) | Effect::Git(_) => {
                let verdicts = operands.iter().map(|operand| self.operand(operand, &step.dirs, mode));
                match verdicts.fold(Verdict::Allow, Verdict::and) {
                    Verdict::Ask { reason, forced: false, .. } => ask(reason),
                    verdict => verdict,
                }
            }
        })
    }

    /// Trust covers the project's own repository, and none nested in it.
    fn trusts_repository(&self, dirs: &WorkingDirs) -> bool {
        let is_own = |dir: &Target| {
            let mut between = dir.real.ancestors().take_while(|folder| *folder != self.root);
            dir.real.starts_with(&self.root)
                && !between.any(|folder| folder.join(".git").exists() || folder.join("HEAD").exists())
                && (self.root.join(".git").exists() || !self.root.join("HEAD").exists())
        };
        self.policy.rules.trusts_git && self.targets(&Word::plain("."), dirs).is_some_and(|all| all.iter().all(is_own))
    }

    fn targets(&self, word: &Word, dirs: &WorkingDirs) -> Option<Vec<Target>> {
        let paths = word.paths(dirs, &self.policy.rules.folders.home)?;
        Some(paths.iter().map(|path| self.target(path)).collect())
    }

    /// What no allow rule lifts: deny and ask rules on paths, and protected paths.
    fn limits_on(&self, operand: &Operand, dirs: &WorkingDirs, mode: Mode) -> Verdict {
        let guarded = operand.writes && mode != Mode::BypassPermissions && !self.call.sandboxing.is_sealed();
        let targets = self.targets(&operand.word, dirs).unwrap_or_default();
        let verdicts = targets.iter().map(|target| {
            let restriction = self.restriction(|rule| self.restricts_file(rule, action(operand), target));
            let restriction = restriction.and(self.doubt(action(operand), target));
            if guarded { restriction.and(self.protection(target)) } else { restriction }
        });
        verdicts.fold(Verdict::Allow, Verdict::and)
    }

    /// An unknown program may read any file that it is given, unless the sandbox hides it.
    fn mentions(&self, step: &Step) -> Verdict {
        let rules = self.unenforced_rules(self.call.sandboxing.is_sealed());
        let rules = rules.filter(|rule| rule.names("Read") && rule.path().is_some());
        if rules.clone().next().is_none() {
            return Verdict::Allow;
        }
        let words = step.words.iter().skip(1).flat_map(|word| [Some(word.clone()), word.attached_value()]).flatten();
        let mut targets = words.flat_map(|word| self.targets(&word, &step.dirs).unwrap_or_default());
        let named = targets.find(|target| {
            target.real.exists() && rules.clone().any(|rule| self.restricts_file(rule, Action::Read, target))
        });
        named.map_or(Verdict::Allow, |target| Verdict::forced(texts::names_restricted_file(target.real.display())))
    }

    fn may_read_all(&self, listing: &Listing, folder: &Target) -> bool {
        let has_restricted = self.holds_restricted(Action::Read, folder);
        let restriction = |file: Target| self.restriction(|rule| self.restricts_file(rule, Action::Read, &file));
        listing.is_harmless(&folder.real, |path| !has_restricted || restriction(self.target(path)) == Verdict::Allow)
    }

    fn operand(&self, operand: &Operand, dirs: &WorkingDirs, mode: Mode) -> Verdict {
        let ask = |reason| Verdict::ask(Some(reason), None);
        let Some(targets) = self.targets(&operand.word, dirs) else {
            return ask(texts::unknown_file(&operand.word.text));
        };
        let verdicts = targets.iter().map(|target| {
            let shown = target.real.display();
            let beyond = match operand.reach {
                _ if operand.listing.as_ref().is_some_and(|listing| !self.may_read_all(listing, target)) => {
                    ask(texts::unsafe_listing(shown))
                }
                Reach::Itself => Verdict::Allow,
                _ if !target.real.is_dir() => Verdict::Allow,
                Reach::Linked => ask(texts::may_hold_links(shown)),
                Reach::Tree if operand.writes && self.root.starts_with(&target.real) => {
                    ask(texts::holds_project(shown))
                }
                Reach::Tree if self.holds_restricted(action(operand), target) => ask(texts::may_hold_restricted(shown)),
                Reach::Tree => Verdict::Allow,
            };
            self.file(action(operand), target, mode).and(beyond)
        });
        verdicts.fold(Verdict::Allow, Verdict::and)
    }
}
