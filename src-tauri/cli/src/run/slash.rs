//! The built-in slash commands, which send no prompt. Skills and `/init` are the engine's.

use super::{RunArguments, find, lead_of};
use crate::{describe, output};
use banyan_engine::Engine;
use banyan_protocol::{
    Command, CommandId, EventBody, Failure, Reply, RunSummary,
    extensions::{ExtensionsCommand, ExtensionsReply},
};

const HELP: &str = "\
With --continue or --resume:
  /compact [focus]  Replace the history with a summary
  /context  How full the lead's context is
  /cost  What the session has cost
  /reload  Read the instructions, skills and git status again
Prompts and skills:";

/// `None` when the prompt is no such command.
pub async fn answer(
    engine: &Engine,
    project: &str,
    arguments: &RunArguments,
    prompt: &str,
) -> Result<Option<String>, Failure> {
    let (name, rest) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
    let refuse = |advice: &str| Err(Failure::new(format!("{name} {advice}")));
    match name {
        "/help" => return help(engine, project).await.map(Some),
        "/clear" => return refuse("is not needed here: without --continue, each run has an empty context."),
        "/model" => return refuse("is for the window. Pass --model."),
        "/resume" => return refuse("is for the window. Pass --resume with an id from `banyan sessions list`."),
        "/compact" | "/context" | "/cost" | "/reload" if arguments.continues() => {}
        "/compact" | "/context" | "/cost" | "/reload" => {
            return refuse("needs a session. Pass --continue or --resume.");
        }
        _ => return Ok(None),
    }
    let session = find(engine, project, arguments.resume.as_deref()).await?;
    let opened = query!(engine, Open { session: session.clone() });
    let lead = lead_of(&opened)?;
    Ok(Some(match name {
        "/compact" => compact(engine, lead, rest.trim()).await?,
        "/context" => match lead.context_window {
            Some(window) => format!("{} of {window} tokens", lead.context_tokens),
            None => format!("{} tokens", lead.context_tokens),
        },
        "/cost" => {
            let usage = lead.total.usage;
            let (cost, input, cached, output) =
                (describe::cost(&lead.total), usage.prompt(), usage.cache_read, usage.output);
            format!("{cost} · {input} tokens in, {cached} of them cached · {output} out")
        }
        _ => {
            query!(engine, ReloadContext { session });
            "Reloaded.".into()
        }
    }))
}

async fn help(engine: &Engine, project: &str) -> Result<String, Failure> {
    let command = ExtensionsCommand::Commands { project: project.into(), query: String::new() };
    let mut text = HELP.to_owned();
    if let Reply::Extensions(reply) = engine.execute(CommandId::random(), Command::Extensions(command.into())).await?
        && let ExtensionsReply::Commands(commands) = *reply
    {
        text.extend(
            commands.iter().map(|command| format!("\n  {}  {}", command.text, output::one_line(&command.detail))),
        );
    }
    Ok(text)
}

async fn compact(engine: &Engine, lead: &RunSummary, focus: &str) -> Result<String, Failure> {
    let _lease = engine.drives(&lead.session).await?;
    query!(engine, Compact { run: lead.id.clone(), focus: focus.into() });
    engine.settled(&lead.session).await;
    let mut cause = "Nothing was compacted.".to_owned();
    for event in query!(engine, Transcript { run: lead.id.clone(), before: None, limit: 100 }).events {
        match event.body {
            _ if event.seq <= lead.seq => {}
            EventBody::Compacted { .. } => return Ok("Compacted.".into()),
            EventBody::Notice { text, .. } => cause = text,
            _ => {}
        }
    }
    Err(Failure::new(cause))
}
