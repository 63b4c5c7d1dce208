//! What the shell itself says, in the page's language.

use serde::Deserialize;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    En,
    Zh,
}

pub struct Words {
    pub open_project: &'static str,
    pub save_as: &'static str,
    pub show: &'static str,
    pub quit: &'static str,
    // These follow an agent's name.
    pub needs_approval: &'static str,
    pub has_question: &'static str,
    pub has_plan: &'static str,
    pub finished: &'static str,
    pub failed: &'static str,
    pub has_feedback: &'static str,
    pub fails_checks: &'static str,
    // These stand alone.
    pub checks_passed: &'static str,
    pub checks_failed: &'static str,
}

impl Language {
    pub fn words(self) -> Words {
        match self {
            Self::En => Words {
                open_project: "Open a project",
                save_as: "Save as",
                show: "Show Banyan",
                quit: "Quit",
                needs_approval: "needs your approval",
                has_question: "has a question",
                has_plan: "has a plan",
                finished: "finished",
                failed: "failed",
                has_feedback: "has a CI failure or a comment on its pull request",
                fails_checks: "finished, but did not pass the checks",
                checks_passed: "The checks passed",
                checks_failed: "The checks did not pass",
            },
            Self::Zh => Words {
                open_project: "打开项目",
                save_as: "另存为",
                show: "显示 Banyan",
                quit: "退出",
                needs_approval: "等你批准",
                has_question: "有问题要问你",
                has_plan: "有计划等你查看",
                finished: "已完成",
                failed: "失败了",
                has_feedback: "的拉取请求有 CI 失败或新评论",
                fails_checks: "已完成，但没有通过检查",
                checks_passed: "检查已通过",
                checks_failed: "检查未通过",
            },
        }
    }
}
