//! Connecting a provider: a trial request, storing its key, and disconnecting it.

use crate::{
    Conversation, Model, ModelError, Providers, Variables,
    endpoint::{Endpoint, Key, key_variables, stored_url},
    fault::Fault,
    presets::{CHATGPT, Preset},
    validate,
};
use banyan_protocol::{
    Content, Message, ToolSpec,
    setup::{ModelCheck, ModelSettings, ProviderDraft, ProviderKind, ProviderSettings},
};
use serde_json::json;
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

const MIN_USEFUL_CONTEXT: u64 = 32_000;
/// A local server first loads the model.
const TRIAL_TIMEOUT: Duration = Duration::from_secs(300);
const TRIAL_TOOL: &str = "confirm_connection";

/// A provider whose key and settings were accepted, ready to go into the settings.
pub struct Connection {
    provider: String,
    stored: ProviderSettings,
    /// `provider/id`.
    pub model: String,
    context_window: Option<u64>,
}

impl Connection {
    pub fn add_to(self, settings: &mut ModelSettings) {
        settings.providers.insert(self.provider, self.stored);
        if self.context_window.is_some() {
            settings.facts.entry(self.model).or_default().context_window = self.context_window;
        }
    }
}

/// Entered prices stay, for when the provider is connected again.
pub fn disconnect(settings: &mut ModelSettings, provider: &str) {
    let (stored, preset) = (settings.providers.remove(provider), Preset::of(provider, settings));
    let was_moved = stored.zip(preset).is_some_and(|(stored, preset)| {
        stored.url.is_some() || (preset.kind == ProviderKind::Cloud && !stored.fields.is_empty())
    });
    // The provider's sessions would otherwise go on at the preset's own URL or region, which is another server.
    if was_moved {
        let closed = ProviderSettings { disconnected: true, ..ProviderSettings::default() };
        settings.providers.insert(provider.into(), closed);
    }
    let is_its = |model: &str| model.split_once('/').is_some_and(|(owner, _)| owner == provider);
    settings.default_model.take_if(|model| is_its(model));
    settings.tiers.retain(|_, model| !is_its(model));
    for stored in settings.providers.values_mut() {
        stored.fallback.take_if(|model| is_its(model));
    }
}

impl Providers {
    pub async fn list_models(&self, draft: &ProviderDraft, variables: &Variables) -> Result<Vec<String>, ModelError> {
        self.model_ids(&self.drafted(draft, variables)?.0).await
    }

    pub async fn check(
        &self,
        draft: &ProviderDraft,
        id: &str,
        variables: &Variables,
    ) -> Result<ModelCheck, ModelError> {
        let (mut endpoint, _) = self.drafted(draft, variables)?;
        (endpoint.max_retries, endpoint.max_output) = (0, Some(2048));
        let model = self.trial_model(endpoint, id)?;
        let tool = ToolSpec {
            name: TRIAL_TOOL.into(),
            description: "Confirms that the connection works.".into(),
            schema: json!({ "type": "object", "properties": { "word": { "type": "string" } }, "required": ["word"] }),
        };
        let mut conversation = Conversation::new(model.clone(), "", &[tool], None, "");
        let request = Content::text(format!("Call {TRIAL_TOOL} with the word \"banyan\"."));
        conversation.push(&Message::User { content: vec![request] });
        let turn = timeout(TRIAL_TIMEOUT, conversation.send(&mut |_| {}))
            .await
            .map_err(|_| ModelError::other(format!("{} gave no answer in five minutes.", model.name())))??;
        let context_window = match (model.served_context().await, model.listed()) {
            // The catalogue also knows where longer prompts begin to cost more.
            (Some(served), Some(listed)) if served >= listed.context => model.context_window(),
            (served, _) => served.or(model.context_window()),
        };
        Ok(ModelCheck {
            calls_tools: turn.calls.iter().any(|call| call.name == TRIAL_TOOL && call.input.is_object()),
            context_window,
            context_is_small: context_window.is_some_and(|tokens| tokens < MIN_USEFUL_CONTEXT),
        })
    }

    /// Puts a typed key into the keychain. The caller saves the rest.
    pub async fn connect(
        &self,
        draft: &ProviderDraft,
        id: &str,
        context_window: Option<u64>,
        variables: &Variables,
    ) -> Result<Connection, ModelError> {
        let (endpoint, mut stored) = self.drafted(draft, variables)?;
        let model = self.trial_model(endpoint, id)?;
        let endpoint = &model.0.endpoint;
        let (old_account, account) =
            (self.stored_account(&draft.id), self.shared.credentials.keychain.account(&draft.id, &endpoint.url));
        if let Key::Typed(key) = &endpoint.key {
            let names = key_variables(&draft.id, endpoint.preset).join(" or ");
            let advise = |fault: Fault| {
                ModelError::other(format!("{} You can also give the key in {names}.", fault.message.english))
            };
            self.shared.credentials.keychain.write(&account, key).await.map_err(advise)?;
            stored.keychain = true;
        }
        let is_replaced = |old: &String| !stored.keychain || (matches!(endpoint.key, Key::Typed(_)) && *old != account);
        if let Some(old) = old_account.filter(is_replaced) {
            self.shared.credentials.keychain.delete(&old).await?;
        }
        if !stored.models.iter().any(|known| known == id.trim()) {
            stored.models.push(id.trim().into());
        }
        let context_window = context_window.filter(|tokens| Some(*tokens) != model.context_window());
        Ok(Connection { provider: draft.id.clone(), stored, model: model.name().into(), context_window })
    }

    pub async fn forget_key(&self, provider: &str, variables: &Variables) -> Result<(), ModelError> {
        let endpoint = Endpoint::find(provider, &self.settings(), variables);
        match (self.stored_account(provider), endpoint.filter(|endpoint| endpoint.is(CHATGPT))) {
            (None, _) => Ok(()),
            (Some(_), Some(signed_in)) => Ok(self.shared.credentials.sign_out(&signed_in).await?),
            (Some(account), None) => Ok(self.shared.credentials.keychain.delete(&account).await?),
        }
    }

    fn stored_account(&self, provider: &str) -> Option<String> {
        let settings = self.settings();
        let url =
            stored_url(provider, &settings).filter(|_| settings.providers.get(provider).is_some_and(|it| it.keychain));
        Some(self.shared.credentials.keychain.account(provider, &url?))
    }

    /// The provider as it would be with the draft saved.
    fn drafted(
        &self,
        draft: &ProviderDraft,
        variables: &Variables,
    ) -> Result<(Endpoint, ProviderSettings), ModelError> {
        let (id, before) = (draft.id.as_str(), self.settings());
        let (preset, now) = (Preset::of(id, &before), Endpoint::find(id, &before, variables));
        let typed = draft.key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty());
        let mut settings = (*before).clone();
        let stored = settings.providers.entry(id.into()).or_default();
        stored.disconnected = false;
        stored.wire = Some(draft.wire).filter(|wire| preset.is_none_or(|preset| preset.wire != *wire));
        if let Some(fields) = &draft.fields {
            stored.fields = fields.clone();
            stored.fields.retain(|_, value| !value.trim().is_empty());
        }
        let url = draft.url.trim().trim_end_matches('/');
        match &now {
            // A variable's URL is stored only to tie a key to it.
            Some(now) if now.url_variable.is_some() => {
                stored.url = typed.map(|_| now.url.clone()).or(stored.url.take())
            }
            // The form shows the URL without its query, which stays.
            Some(now) if now.shown_url() == url && !now.is_official() => {}
            _ => {
                let is_usual = url.is_empty() || preset.is_some_and(|preset| preset.url == url);
                stored.url = (!is_usual).then(|| url.into());
            }
        }
        let mut stored = stored.clone();
        stored.keychain &= stored_url(id, &settings) == stored_url(id, &before);
        settings.providers.insert(id.into(), stored.clone());
        validate(&settings).map_err(ModelError::other)?;
        let mut endpoint = Endpoint::find(id, &settings, variables)
            .ok_or_else(|| ModelError::other(format!("The provider {id} needs a URL.")))?;
        if let Some(key) = typed.filter(|_| endpoint.kind() != ProviderKind::Plan) {
            // The fields that variables put into the URL are stored too, since the key is tied to that URL.
            let fields = endpoint
                .fields
                .iter()
                .filter(|field| field.variable.is_some() && endpoint.kind() == ProviderKind::Cloud);
            stored.fields.extend(fields.map(|field| (field.name.clone(), field.value.clone())));
            banyan_workspace::secrets::remember(key);
            endpoint.key = Key::Typed(key.into());
        }
        match (endpoint.kind(), &endpoint.key) {
            (ProviderKind::Plan, Key::None) => Err(ModelError::other("Sign in first: `banyan models login`.")),
            (_, Key::None) if endpoint.is_official() => {
                Err(ModelError::other(format!("{} needs an API key.", endpoint.label())))
            }
            _ => Ok((endpoint, stored)),
        }
    }

    /// It shares no state with other models, so that a server which has gone away fails the trial instead of being waited for.
    fn trial_model(&self, endpoint: Endpoint, id: &str) -> Result<Model, ModelError> {
        match id.trim() {
            "" => Err(ModelError::other("Choose a model.")),
            id => Ok(self.model(endpoint, id, Arc::default())),
        }
    }
}
