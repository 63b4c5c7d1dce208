//! What the settings and the run's model add to WebFetch and WebSearch.

use banyan_agent::{Offer, Prepared, ProjectSession, Runner, Services, Tool};
use banyan_model::Model;
use banyan_project::Project;
use banyan_protocol::{Access, Content, EventBody, RunId, Settings, ToolOutput, servers::SearchService};
use banyan_tools::{Call, Context, Fetch, SearchEndpoint, WebSearch, cancelled, cut, parse};
use banyan_workspace::Environment;
use futures_util::future::BoxFuture;
use serde_json::Value;

pub(crate) fn tools() -> [Tool; 2] {
    [
        Tool {
            prepare: Box::new(|runner, call| fetch(runner, &call.input).map(Prepared::Call)),
            ..Tool::builtin(banyan_tools::WEB_FETCH)
        },
        Tool {
            prepare: Box::new(|runner, call| search(runner, &call.input).map(Prepared::Call)),
            offered: offers_search,
            ..Tool::builtin(banyan_tools::WEB_SEARCH)
        },
    ]
}

/// With nothing to search with, the tool would only cost a turn. An agent that names it keeps it, and is told how the
/// user can set a search up.
fn offers_search(offer: &Offer, name: &str) -> bool {
    let can_search = || offer.model.is_none_or(Model::may_search) || endpoint(offer.settings, offer.project).is_some();
    offer.lists(name) && (offer.definition.tools.is_some() || can_search())
}

fn fetch(runner: &Runner, input: &Value) -> Result<Box<dyn Call>, String> {
    let mut fetch = Fetch::parse(input)?;
    let host = fetch.url().host_str().unwrap_or_default();
    let is_listed = |entry: &String| match entry.trim().to_lowercase().as_str() {
        entry if entry.starts_with("*.") => host.ends_with(&entry[1..]),
        entry => entry == host,
    };
    // The gate lets a host that looks private pass only on the user's word.
    fetch.is_private = banyan_permissions::is_private_url(fetch.url().as_str())
        || runner.session.services.settings().web.private_hosts.iter().any(is_listed);
    Ok(through_proxy(runner, fetch))
}

struct Proxied<C> {
    call: Box<C>,
    proxy: Option<String>,
}

/// The proxy of the settings wins over the variables, as it does for models.
fn through_proxy(runner: &Runner, call: impl Call + 'static) -> Box<dyn Call> {
    Box::new(Proxied { call: Box::new(call), proxy: runner.session.services.settings().models.proxy.clone() })
}

impl<C: Call> Call for Proxied<C> {
    fn access(&self) -> Access {
        self.call.access()
    }

    fn run(self: Box<Self>, mut context: Context) -> BoxFuture<'static, ToolOutput> {
        if let Some(proxy) = self.proxy {
            let exempt = |name: &str| Some((name.into(), context.environment.get(name)?.into()));
            let variables = ["no_proxy", "NO_PROXY"].into_iter().filter_map(exempt);
            context.environment = Environment::new(variables.chain([("all_proxy".into(), proxy)]).collect(), &[]);
        }
        self.call.run(context)
    }
}

fn endpoint(settings: &Settings, project: &Project) -> Option<SearchEndpoint> {
    let web = &settings.web;
    SearchEndpoint::find(web.searxng_url.as_deref(), web.brave_url.as_deref(), &project.environment)
}

pub(crate) fn service(services: &Services, project: &Project) -> Option<SearchService> {
    endpoint(&services.settings(), project).map(|endpoint| match endpoint {
        SearchEndpoint::Searxng { .. } => SearchService::Searxng,
        SearchEndpoint::Brave { .. } => SearchService::Brave,
    })
}

struct Search {
    input: WebSearch,
    model: Option<Model>,
    endpoint: Option<SearchEndpoint>,
    session: ProjectSession,
    run: RunId,
}

fn search(runner: &Runner, input: &Value) -> Result<Box<dyn Call>, String> {
    let (input, session): (WebSearch, _) = (parse(input)?, runner.session.clone());
    input.check()?;
    let (services, project) = (&session.services, session.project().map_err(|failure| failure.message)?);
    let (endpoint, name) = (endpoint(&services.settings(), &project), runner.ledger().model.clone());
    let model = services.resolve_model(&project, &name, None).ok().filter(|model| {
        // A gateway may lack the provider's search, so it is tried only when there is nothing else.
        services.settings().web.provider_search && model.may_search() && (model.is_official() || endpoint.is_none())
    });
    Ok(through_proxy(runner, Search { input, model, endpoint, run: runner.id.clone(), session }))
}

impl Call for Search {
    fn access(&self) -> Access {
        Access::WebSearch
    }

    fn run(self: Box<Self>, context: Context) -> BoxFuture<'static, ToolOutput> {
        Box::pin(async move {
            let Some(model) = &self.model else { return self.input.ask(self.endpoint, &context).await };
            match context.cancel.run_until_cancelled(self.ask_provider(model)).await {
                None => cancelled(),
                Some(Ok(text)) => ToolOutput::done(cut(text, &context.log)),
                Some(Err(cause)) => {
                    let mut output = self.input.ask(self.endpoint, &context).await;
                    output.content.push(Content::text(format!("[The provider's own search failed: {cause}]")));
                    output
                }
            }
        })
    }
}

impl Search {
    async fn ask_provider(&self, model: &Model) -> Result<String, String> {
        let WebSearch { query, allowed_domains, blocked_domains } = &self.input;
        let (allowed, blocked) = (allowed_domains.as_deref(), blocked_domains.as_deref());
        let (spend, findings) = model.search(query, allowed.unwrap_or_default(), blocked.unwrap_or_default()).await;
        if spend != Default::default() {
            self.session.record(&self.run, EventBody::Charged { spend }).await;
        }
        let findings = findings?;
        let sources = findings.sources.iter().filter(|source| self.input.admits(&source.url));
        let sources = sources.map(|source| format!("{}\n{}", source.title, source.url).trim().to_owned());
        Ok([findings.summary].into_iter().chain(sources).collect::<Vec<_>>().join("\n\n").trim().into())
    }
}
