//! A client of the Model Context Protocol. This is the only module that knows rmcp, whose API changes often.

mod content;

use crate::{Context, blocking};
use banyan_protocol::ToolOutput;
use banyan_workspace::{http::root_cause, secrets};
use reqwest::{
    ClientBuilder,
    header::{HeaderName, HeaderValue},
};
use rmcp::{
    ClientHandler, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion,
        ReadResourceRequestParams,
    },
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
    transport::{
        IntoTransport, StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Map, Value, json};
use std::{collections::BTreeMap, error::Error, time::Duration};
use tokio::{
    process::{ChildStdin, ChildStdout},
    sync::Notify,
};
use tokio_util::sync::CancellationToken;

const NEEDS_SIGN_IN: &str = "It asks for authorisation. Banyan cannot sign in with OAuth: put a token in `headers`.";

#[derive(Clone, Debug, PartialEq)]
pub struct RemoteTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// As the server claims.
    pub only_reads: bool,
    operation: Operation,
}

/// A server's resources are offered as two more of its tools, so that the same rules apply to them.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Call,
    ListResources,
    ReadResource,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Handshake {
    /// Revisions up to 2025-11-25. It is tried first, since many servers end at any other first message.
    Initialize,
    Discover,
}

pub enum ConnectError {
    /// The server answered with an error, so it may take the other handshake.
    Refused(String),
    Other(String),
}

#[derive(Default)]
struct Handler {
    tools_changed: Notify,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("banyan", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}

pub struct Connection {
    service: RunningService<RoleClient, Handler>,
    /// Cancelled when the transport fails.
    pub lost: CancellationToken,
}

impl Connection {
    pub async fn over_pipes(
        output: ChildStdout,
        input: ChildStdin,
        handshake: Handshake,
    ) -> Result<Self, ConnectError> {
        Self::open((output, input), handshake).await
    }

    pub async fn over_http(
        client: ClientBuilder,
        url: &str,
        headers: &BTreeMap<String, String>,
        handshake: Handshake,
    ) -> Result<Self, ConnectError> {
        let header = |(name, value): (&String, &String)| {
            let both = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            both.ok_or_else(|| ConnectError::Other(format!("The header {name:?} is not valid.")))
        };
        headers.values().for_each(|value| secrets::remember(value));
        let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
        let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
        let client = crate::web::build(client).await.map_err(ConnectError::Other)?;
        Self::open(StreamableHttpClientTransport::with_client(client, config), handshake).await
    }

    async fn open<E: Error + Send + Sync + 'static, Adapter>(
        transport: impl IntoTransport<RoleClient, E, Adapter>,
        handshake: Handshake,
    ) -> Result<Self, ConnectError> {
        let lifecycle = match handshake {
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Discover => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] },
        };
        match Handler::default().serve_with_lifecycle(transport, lifecycle).await {
            Ok(service) => Ok(Self { service, lost: CancellationToken::new() }),
            Err(error) if error.is_authorization_required() => Err(ConnectError::Other(NEEDS_SIGN_IN.into())),
            Err(ClientInitializeError::JsonRpcError(error)) => {
                Err(ConnectError::Refused(format!("It refused the connection: {}", error.message)))
            }
            Err(ClientInitializeError::TransportError { error, .. }) => Err(ConnectError::Other(unreachable(&error))),
            Err(error) => Err(ConnectError::Other(format!("The handshake failed: {error}."))),
        }
    }

    /// What the server wants a model to know about its tools.
    pub fn instructions(&self) -> String {
        self.service.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default()
    }

    pub fn has_prompts(&self) -> bool {
        self.service.peer_info().is_some_and(|info| info.capabilities.prompts.is_some())
    }

    pub async fn tools(&self) -> Result<Vec<RemoteTool>, String> {
        let offers = self.service.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
        let listed = match self.service.list_all_tools().await {
            // Some servers have tools without saying so, which is why all are asked.
            Err(ServiceError::McpError(_)) if offers.tools.is_none() => Vec::new(),
            listed => listed.map_err(|error| self.explain(error))?,
        };
        let tools = listed.into_iter().map(|tool| RemoteTool {
            name: tool.name.into(),
            description: tool.description.unwrap_or_default().into(),
            schema: Value::Object((*tool.input_schema).clone()),
            only_reads: tool.annotations.is_some_and(|notes| notes.read_only_hint == Some(true)),
            operation: Operation::Call,
        });
        Ok(tools.chain(offers.resources.iter().flat_map(|_| resource_tools())).collect())
    }

    pub async fn tools_changed(&self) {
        self.service.service().tools_changed.notified().await;
    }

    /// Dropping the future tells the server to stop. `Err` is a fault of the protocol or transport, not of the tool.
    pub async fn call(
        &self,
        tool: &RemoteTool,
        arguments: Map<String, Value>,
        context: &Context,
    ) -> Result<ToolOutput, String> {
        let result = match tool.operation {
            Operation::Call => {
                let request = CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments);
                self.service.call_tool(request).await.map(|result| json!(result))
            }
            Operation::ListResources => self.list_resources().await,
            Operation::ReadResource => {
                let uri = arguments.get("uri").and_then(Value::as_str).ok_or("`uri` is missing.")?;
                self.service.read_resource(ReadResourceRequestParams::new(uri)).await.map(|result| {
                    let parts = result.contents.iter().map(|part| json!({ "type": "resource", "resource": part }));
                    json!({ "content": parts.collect::<Value>() })
                })
            }
        };
        let (result, log) = (result.map_err(|error| self.explain(error))?, context.log.clone());
        Ok(blocking(move || Ok(content::output(&result, &log))).await)
    }

    async fn list_resources(&self) -> Result<Value, ServiceError> {
        let resources = self.service.list_all_resources().await?;
        // Templates are optional, and a server without them answers with an error.
        let templates = self.service.list_all_resource_templates().await.unwrap_or_default();
        Ok(json!({ "structuredContent": { "resources": resources, "templates": templates } }))
    }

    /// Closes the server's input, or ends its HTTP session.
    pub async fn close(mut self, timeout: Duration) {
        let _ = self.service.close_with_timeout(timeout).await;
    }

    fn explain(&self, error: ServiceError) -> String {
        if matches!(error, ServiceError::TransportClosed | ServiceError::TransportSend(_)) {
            self.lost.cancel();
        }
        match error {
            error if error.is_authorization_required() => NEEDS_SIGN_IN.into(),
            ServiceError::McpError(error) => format!("It answered with an error: {}", error.message),
            ServiceError::TransportClosed => "It ended before it answered.".into(),
            ServiceError::TransportSend(error) => unreachable(&error),
            ServiceError::ResponseTooLarge { .. } => "Its answer is over 16 MB.".into(),
            error => format!("Its answer cannot be used: {error}."),
        }
    }
}

fn unreachable(error: &(dyn Error + 'static)) -> String {
    // rmcp does not give reqwest's error as a source, and that error's own words hold the URL but not the cause.
    type HttpError = rmcp::transport::streamable_http_client::StreamableHttpError<reqwest::Error>;
    let cause = match root_cause(error).downcast_ref() {
        Some(HttpError::Client(error)) => root_cause(error),
        _ => root_cause(error),
    };
    format!("The request failed: {}.", crate::output::clip(&cause.to_string(), 500))
}

fn resource_tools() -> [RemoteTool; 2] {
    let tool = |operation, name: &str, description: &str, schema| RemoteTool {
        name: name.into(),
        description: description.into(),
        schema,
        only_reads: true,
        operation,
    };
    let by_uri = json!({ "type": "object", "properties": { "uri": { "type": "string" } }, "required": ["uri"] });
    [
        tool(Operation::ListResources, "list_resources", "List this server's resources.", json!({ "type": "object" })),
        tool(Operation::ReadResource, "read_resource", "Read one of this server's resources by its URI.", by_uri),
    ]
}
