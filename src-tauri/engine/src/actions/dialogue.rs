//! Tools that speak to the user: the todo list, questions and plans.

use super::{Acting, SessionAction};
use crate::run::{Group, Runner, declined};
use banyan_protocol::{
    Answer, Ask, Mode, Question, QuestionOption, RunKind, Todo, TodoStatus, ToolCall, ToolDetail, ToolOutput,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// Replace your todo list, which the user sees. Keep one item in progress, and complete each when it is done.
#[derive(Deserialize, JsonSchema)]
pub(super) struct TodoWrite {
    todos: Vec<TodoInput>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TodoInput {
    content: String,
    status: StatusInput,
    /// Like "Running the tests"
    active_form: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum StatusInput {
    Pending,
    InProgress,
    Completed,
}

impl From<TodoInput> for Todo {
    fn from(todo: TodoInput) -> Self {
        let status = match todo.status {
            StatusInput::Pending => TodoStatus::Pending,
            StatusInput::InProgress => TodoStatus::InProgress,
            StatusInput::Completed => TodoStatus::Completed,
        };
        Self { active_form: todo.active_form.unwrap_or_else(|| todo.content.clone()), content: todo.content, status }
    }
}

impl SessionAction for TodoWrite {
    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        let todos = self.todos.into_iter().map(Todo::from).collect();
        runner.finish(call, ToolOutput::done("The list is updated.").with(ToolDetail::Todos { todos }));
        Box::pin(async { Ok(()) })
    }
}

/// Ask up to four questions, when a choice is the user's to make. They can also answer freely.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AskUserQuestion {
    questions: Vec<QuestionInput>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct QuestionInput {
    question: String,
    /// A word or two
    header: Option<String>,
    multi_select: Option<bool>,
    #[serde(default)]
    options: Vec<OptionInput>,
}

#[derive(Deserialize, JsonSchema)]
struct OptionInput {
    label: String,
    description: Option<String>,
}

impl From<QuestionInput> for Question {
    fn from(input: QuestionInput) -> Self {
        let option =
            |OptionInput { label, description }| QuestionOption { label, description: description.unwrap_or_default() };
        Self {
            question: input.question,
            header: input.header.unwrap_or_default(),
            multi_select: input.multi_select == Some(true),
            options: input.options.into_iter().map(option).collect(),
        }
    }
}

impl SessionAction for AskUserQuestion {
    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            let questions: Vec<_> = self.questions.into_iter().map(Question::from).collect();
            if questions.is_empty() {
                return Err(ToolOutput::failed("There is no question in the list."));
            }
            match runner.ask(call, Ask::Questions { questions: questions.clone() }).await? {
                Answer::Choices { choices } => {
                    let pairs = questions.iter().zip(choices);
                    let lines: Vec<_> =
                        pairs.map(|(asked, chosen)| format!("{}\n→ {}", asked.question, chosen.join("; "))).collect();
                    runner.finish(call, ToolOutput::done(lines.join("\n\n")));
                    Ok(())
                }
                answer => Err(declined("The user chose not to answer.", answer)),
            }
        })
    }
}

/// In plan mode, present your finished plan. Approval ends plan mode.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ExitPlanMode {
    /// Markdown
    plan: String,
}

impl SessionAction for ExitPlanMode {
    /// Calls after it are judged in the mode that it leaves.
    fn is_safe(&self) -> bool {
        false
    }

    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            if runner.identity.kind != RunKind::Lead {
                return Err(ToolOutput::failed("Only the lead presents plans. Put yours in your report."));
            }
            // An approval from before a restart has ended plan mode already.
            if runner.read(|state| state.summary.mode) != Mode::Plan && runner.answer(call).is_none() {
                return Err(ToolOutput::failed("Plan mode is not on. Go ahead with the work."));
            }
            let text = match runner.ask(call, Ask::Plan { plan: self.plan.clone() }).await? {
                Answer::ApprovePlan { plan, .. } if plan == self.plan => {
                    "The user approved the plan. Carry it out.".into()
                }
                Answer::ApprovePlan { plan, .. } => {
                    format!("The user edited the plan and approved this version. Carry it out.\n\n{plan}")
                }
                answer => return Err(declined("The user wants you to keep planning.", answer)),
            };
            runner.finish(call, ToolOutput::done(text));
            Ok(())
        })
    }
}
