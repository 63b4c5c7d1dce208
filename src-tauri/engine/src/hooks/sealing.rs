//! Which hooks run inside the sandbox, and which scripts must be shown there or kept from agents.

use super::{Decision, Effects, config::Handler};
use crate::{
    blocking,
    project::Project,
    review::Workplace,
    sandbox::{Mentions, Visit, command_line},
    session::Session,
};
use banyan_permissions::Policy;
use banyan_protocol::{Failure, HookEvent, HookOutcome, HookRun, Mode, RunId, setup::GrantKind};
use banyan_workspace::{files::resolve, git, sandbox};
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

const WAY_OUT: &str = "With \"sandbox\": false in its entry, the user can have it run outside.";
const IN_CHECKOUT: &str = "No sandbox works here, so it ran in the user's checkout and not in the agent's copy.";
const PATHS_IN_INPUT: [&str; 3] = ["/cwd", "/tool_input/file_path", "/tool_response/filePath"];

/// The run that hooks fire for.
#[derive(Clone)]
pub(super) struct Origin {
    pub session: Arc<Session>,
    pub run: RunId,
    pub workplace: Arc<Workplace>,
    pub policy: Option<Arc<Policy>>,
    /// The session's, then those of the definitions.
    pub modes: Vec<Mode>,
}

/// Where one hook runs.
pub(super) enum Placement {
    /// Its run changes nothing unasked, or no sandbox works.
    Unconfined,
    /// It needs the user's machine, while its run is sealed.
    Outside,
    Sealed(Box<Visit>),
    /// It should work on a copy, which takes a sandbox.
    Checkout,
}

impl Origin {
    pub async fn place(&self, handler: &Arc<Handler>, project: &Arc<Project>) -> Result<Placement, Failure> {
        let is_in_copy = self.workplace.place.copy.is_some();
        if !is_in_copy && self.modes.first() != Some(&Mode::Auto) {
            return Ok(Placement::Unconfined);
        }
        let (hook, loaded) = (handler.clone(), project.clone());
        let mentions = blocking(move || hook.mentions(&loaded)).await;
        if !handler.is_sealed(&mentions) {
            project.environment.await_login().await;
            return Ok(Placement::Outside);
        }
        let policy = self.policy.clone().map_or_else(|| self.session.policy(), Ok)?;
        Ok(match self.workplace.enter_for_hook(policy, self.modes.clone()).await? {
            Some(visit) => Placement::Sealed(Box::new(visit)),
            None if is_in_copy && mentions.project_code.is_some() && !handler.is_guard() => Placement::Checkout,
            None => Placement::Unconfined,
        })
    }
}

impl Placement {
    /// The project's folder, as the hook finds it.
    pub fn root<'a>(&'a self, project: &'a Project) -> &'a Path {
        match self {
            Self::Sealed(visit) => &visit.entry.sandbox.plan().dir,
            _ => &project.path,
        }
    }

    /// Outside, a hook must not find its programs where agents write, as it would in an active virtual environment.
    pub fn search_path(&self, project: &Project) -> Option<String> {
        matches!(self, Self::Outside).then(|| sandbox::search_path_without(&project.path, &project.environment))?
    }

    /// `input` names files where the copy is stored, but in the sandbox the copy lies at the project's path.
    pub fn translate(&self, input: &Value, stored: &Path, project: &Project) -> Value {
        let mut input = input.clone();
        for pointer in PATHS_IN_INPUT.iter().filter(|_| matches!(self, Self::Sealed(_))) {
            if let Some(path) = input.pointer_mut(pointer)
                && let Some(Ok(inside)) = path.as_str().map(|path| Path::new(path).strip_prefix(stored))
            {
                *path = json!(PathBuf::from_iter(self.root(project).iter().chain(inside)));
            }
        }
        input
    }

    /// Adds to a hook's result what its place may have to do with it. A guard that could not do its work blocks.
    pub async fn conclude(self, handler: &Handler, errors: &str, hook: &mut HookRun, effects: &mut Effects) {
        let failed = hook.outcome == HookOutcome::Failed;
        let note = match self {
            Self::Unconfined | Self::Outside => return,
            Self::Checkout => IN_CHECKOUT.to_owned(),
            Self::Sealed(visit) => {
                let stopped = visit.end_for_hook(errors).await;
                if stopped.is_empty() && !failed {
                    return;
                }
                let note = [vec!["It ran in the sandbox.".into()], stopped, vec![WAY_OUT.into()]].concat().join(" ");
                if handler.is_guard() && effects.decision != Decision::Block {
                    return handler.fail_closed(format!("{}\n{note}", hook.text), hook, effects);
                }
                note
            }
        };
        hook.text = format!("{}\n{note}", hook.text).trim_start().into();
        if effects.decision == Decision::Block {
            effects.reason = format!("{}\n{note}", effects.reason);
        }
    }
}

impl Handler {
    fn mentions(&self, project: &Project) -> Mentions {
        let plugin = self.plugin.as_ref().map(|plugin| plugin.root.as_path());
        let line = self.args.as_ref().map_or_else(|| self.command.clone(), |args| command_line(&self.command, args));
        Mentions::of(&line, &project.path, project, plugin)
    }

    fn is_sealed(&self, mentions: &Mentions) -> bool {
        self.sandbox.unwrap_or(mentions.project_code.is_some() || !mentions.needs_machine)
    }

    pub fn is_guard(&self) -> bool {
        use HookEvent::{PermissionRequest, PreToolUse, UserPromptSubmit};
        !self.detached && matches!(self.event, PreToolUse | PermissionRequest | UserPromptSubmit)
    }

    /// Makes a guard's failure count against what it guards. For a permission request, that means asking the user.
    pub fn fail_closed(&self, cause: String, hook: &mut HookRun, effects: &mut Effects) {
        let reason = format!("The guard `{}` could not do its work. {}", self.command, cause.trim_start());
        let decision = if self.event == HookEvent::PermissionRequest { Decision::Ask } else { Decision::Block };
        (hook.outcome, hook.text) = (HookOutcome::Failed, reason.clone());
        *effects = Effects { decision, reason, ..Effects::default() };
    }
}

impl Project {
    /// Protects the project's scripts that guards, git and the key helper start, so that what runs is what was
    /// trusted. Also lists the scripts of sealed hooks that lie outside the project. Blocking.
    pub fn with_scripts(mut self) -> Self {
        let (mut protected, mut shown) = (BTreeSet::new(), BTreeSet::new());
        let own_hooks = self.folders.user.join("hooks");
        for handler in self.all_hooks().handlers {
            let mentions = handler.mentions(&self);
            if handler.is_sealed(&mentions) {
                // Scripts in the user's folder of hooks import each other.
                let whole = |script: &PathBuf| if script.starts_with(&own_hooks) { &own_hooks } else { script }.clone();
                shown.extend(mentions.scripts.iter().map(whole));
            }
            protected.extend(mentions.scripts.into_iter().filter(|_| handler.is_guard()));
        }
        for grant in &self.claude.grants {
            let folder = match grant.kind {
                GrantKind::Git => git::root(&self.path).unwrap_or_else(|| self.path.clone()),
                GrantKind::KeyHelper => self.path.clone(),
                _ => continue,
            };
            protected.extend(Mentions::of(&grant.text, &folder, &self, None).scripts);
        }
        let inside = |script: &PathBuf| Some(resolve(script).strip_prefix(&self.path).ok()?.to_owned());
        // Installed packages must stay replaceable.
        let is_installed =
            |part: &Path| part.ends_with("node_modules") || self.path.join(part).join("pyvenv.cfg").exists();
        let is_source = |name: &PathBuf| !name.ancestors().any(is_installed);
        self.policy = self.policy.protecting(protected.iter().filter_map(inside).filter(is_source).collect());
        self.hooks.outside_scripts = shown.into_iter().filter(|script| inside(script).is_none()).collect();
        self
    }
}
