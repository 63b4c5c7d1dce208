//! `banyan models`.

use crate::output;
use banyan_engine::{CHATGPT, CHATGPT_USAGE_URL, Engine};
use banyan_protocol::{
    Failure,
    commands::setup,
    setup::{ModelDetail, ModelSettings, ProviderDraft, ProviderInfo, Secret, Wire},
};
use banyan_workspace::host;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum ModelsArguments {
    /// List the connected providers, and their models with context sizes and prices
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Test a provider with one short request, and save it
    Connect(ConnectArguments),
    /// Sign in with ChatGPT, to use your plan
    Login {
        /// Also let background agents, workflows, dreams and schedules use the plan
        #[arg(long)]
        background: bool,
        /// Use a different account from the one that signed in last
        #[arg(long)]
        another_account: bool,
    },
    /// Remove a provider's settings and its key, or sign out of ChatGPT
    Disconnect { provider: String },
    /// Choose the model that takes over when a provider is overloaded or used up
    Fallback {
        provider: String,
        /// As provider/id. Leave it out for none
        model: Option<String>,
    },
    /// Fetch current prices and context sizes
    Refresh {
        /// URLs or files to read in place of the tables of LiteLLM and genai-prices
        tables: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct ConnectArguments {
    /// A preset, such as bedrock, or a name for a server of your own
    provider: String,
    /// The model's id. By default, the provider's usual one
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// In place of the preset's
    #[arg(long)]
    url: Option<String>,
    /// The API of a server of your own
    #[arg(long, value_parser = wire())]
    format: Option<Wire>,
    /// Such as region=eu-west-1, profile=work, project=ID, resource=NAME or workspace=ID. May be repeated
    #[arg(long = "set", value_name = "FIELD=VALUE", value_parser = field)]
    fields: Vec<(String, String)>,
    /// Read a key from stdin, for the system keychain
    #[arg(long)]
    key_stdin: bool,
    /// Use it for new sessions, as the first one that is connected is
    #[arg(long)]
    default: bool,
}

fn wire() -> impl TypedValueParser<Value = Wire> {
    PossibleValuesParser::new(["anthropic", "chat", "responses"])
        .try_map(|name| serde_json::from_value::<Wire>(name.into()))
}

fn field(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected FIELD=VALUE")
}

pub async fn run(engine: &Engine, project: &str, arguments: ModelsArguments) -> Result<ExitCode, Failure> {
    // The commands below see the variables of the project that was opened last.
    engine.send(setup::OpenProject { path: project.into() }).await?;
    match arguments {
        ModelsArguments::List { json } => list(engine, json).await?,
        ModelsArguments::Connect(arguments) => connect(engine, arguments).await?,
        ModelsArguments::Login { background, another_account } => login(engine, background, another_account).await?,
        ModelsArguments::Disconnect { provider } => disconnect(engine, provider).await?,
        ModelsArguments::Fallback { provider, model } => set_fallback(engine, provider, model).await?,
        ModelsArguments::Refresh { tables } => {
            let catalogue = engine.send(setup::RefreshCatalogue { tables }).await?;
            output::print(format!("The catalogue has {} models, as of {}.", catalogue.models, catalogue.date))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn disconnect(engine: &Engine, provider: String) -> Result<(), Failure> {
    let before = engine.settings();
    if !before.models.providers.contains_key(&provider) {
        return Err(Failure::new(format!("Nothing is saved for a provider named {provider}.")));
    }
    engine.send(setup::Disconnect { provider: provider.clone() }).await?;
    let (before, after) = (&before.models, &engine.settings().models);
    let mut text = format!("Disconnected {provider}.");
    if let (Some(model), None) = (&before.default_model, &after.default_model) {
        text += &format!(" The default model was {model}, and is cleared: new sessions use another provider.");
    }
    for (tier, model) in before.tiers.iter().filter(|(tier, _)| !after.tiers.contains_key(*tier)) {
        text += &format!(" The tier {tier} no longer means {model}.");
    }
    output::print(text)
}

async fn list(engine: &Engine, json: bool) -> Result<(), Failure> {
    let connected: Vec<_> =
        engine.send(setup::Providers {}).await?.into_iter().filter(|provider| provider.connected).collect();
    let (models, catalogue) = (engine.send(setup::ModelDetails {}).await?, engine.send(setup::Catalogue {}).await?);
    if json {
        return output::print_json(&json!({ "providers": connected, "models": models, "catalogue": catalogue }));
    }
    if connected.is_empty() {
        return output::print(
            "No provider is connected. See `banyan models connect --help`, or `banyan models login`.",
        );
    }
    let settings = engine.settings();
    let provider = |provider: ProviderInfo| {
        let fallback = settings.models.providers.get(&provider.id).and_then(|stored| stored.fallback.clone());
        vec![provider.id, provider.url, provider.key.to_string(), fallback.unwrap_or_default()]
    };
    output::print_table(&["PROVIDER", "URL", "USES", "FALLBACK"], connected.into_iter().map(provider).collect())?;
    output::print("")?;
    let model = |ModelDetail { model, facts, reports_cost, retires }| {
        let unknown = || if reports_cost { "reported" } else { "unknown" }.to_owned();
        let price = facts.price.map_or_else(unknown, |price| format!("${} / ${}", price.input, price.output));
        let context = facts.context_window.map_or("unknown".into(), |tokens| tokens.to_string());
        vec![model, context, price, retires.unwrap_or_default()]
    };
    output::print_table(&["MODEL", "CONTEXT", "INPUT / OUTPUT", "RETIRES"], models.into_iter().map(model).collect())?;
    output::print(format!("\nPrices are for a million tokens, as of {}.", catalogue.date))
}

async fn connect(engine: &Engine, arguments: ConnectArguments) -> Result<(), Failure> {
    let id = arguments.provider;
    let known = engine.send(setup::Providers {}).await?.into_iter().find(|provider| provider.id == id);
    let model = arguments.model.or_else(|| known.as_ref()?.suggested_model.clone());
    let model = model.ok_or_else(|| Failure::new("Name the model with --model."))?;
    let mut fields =
        engine.settings().models.providers.get(&id).map(|stored| stored.fields.clone()).unwrap_or_default();
    fields.extend(arguments.fields);
    let key = arguments.key_stdin.then(|| std::io::read_to_string(std::io::stdin())).transpose()?;
    let provider = ProviderDraft {
        id: id.clone(),
        wire: arguments.format.or(known.as_ref().map(|known| known.wire)).unwrap_or(Wire::Chat),
        url: arguments.url.or(known.filter(|known| !known.is_official).map(|known| known.url)).unwrap_or_default(),
        key: key.map(Secret),
        fields: Some(fields),
    };
    let check = engine.send(setup::CheckModel { provider: provider.clone(), model: model.clone() }).await?;
    if !check.calls_tools {
        output::note("The model answered, but did not call the test's tool. Agents cannot work without tool calls.");
    }
    if let Some(tokens) = check.context_window.filter(|_| check.context_is_small) {
        output::note(format!("Its context is only {tokens} tokens. Agents need at least 32,000."));
    }
    let make_default = arguments.default || engine.settings().models.default_model.is_none();
    let context_window = check.context_window;
    engine.send(setup::Connect { provider, model: model.clone(), context_window, make_default }).await?;
    output::print(format!("Connected {id}/{model}.{}", if make_default { " New sessions use it." } else { "" }))
}

async fn login(engine: &Engine, background: bool, another_account: bool) -> Result<(), Failure> {
    let stop = host::stop_signal()?;
    let url = engine.send(setup::BeginSignIn { another_account }).await?;
    output::note(format!("Continue with ChatGPT in a browser on this machine:\n\n{url}\n"));
    let signed_in = tokio::select! {
        signed_in = engine.send(setup::FinishSignIn {}) => signed_in?,
        () = stop => return Err(Failure::new("The sign-in was cancelled.")),
    };
    change(engine, |settings| settings.providers.entry(CHATGPT.into()).or_default().background = background).await?;
    output::print(format!("Signed in as {}.", signed_in.email))?;
    if signed_in.is_first {
        output::print(format!(
            "Requests to {CHATGPT}/ models use your ChatGPT plan. Manage that at {CHATGPT_USAGE_URL}"
        ))?;
    }
    Ok(())
}

async fn set_fallback(engine: &Engine, provider: String, model: Option<String>) -> Result<(), Failure> {
    let known = engine.send(setup::Providers {}).await?;
    for name in
        [Some(provider.as_str()), model.as_ref().and_then(|model| Some(model.split_once('/')?.0))].into_iter().flatten()
    {
        if !known.iter().any(|known| known.connected && known.id == name) {
            return Err(Failure::new(format!("{name} is not connected.")));
        }
    }
    let text = format!("{provider} falls back to {}.", model.as_deref().unwrap_or("nothing"));
    change(engine, |settings| settings.providers.entry(provider).or_default().fallback = model).await?;
    output::print(text)
}

async fn change(engine: &Engine, edit: impl FnOnce(&mut ModelSettings)) -> Result<(), Failure> {
    let mut settings = Box::new((*engine.settings()).clone());
    edit(&mut settings.models);
    engine.send(setup::SaveSettings { settings }).await
}
