use super::*;
use crate::auth::AwsKeys;
use reqwest::{Method, Request};
use serde_json::json;

/// Where a request would go. None is sent.
fn url(pairs: &[(&str, &str)], name: &str) -> Result<String, String> {
    let model = providers(json!({})).resolve(name, None, &variables(pairs)).map_err(|error| error.to_string())?;
    model
        .0
        .endpoint
        .format()
        .url(&model.0.endpoint, model.id())
        .map(String::from)
        .map_err(|fault| fault.message.english)
}

#[test]
fn claude_codes_variables_choose_the_cloud_its_region_and_the_models_id() {
    let bedrock = |region| [("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_REGION", region), ("ANTHROPIC_API_KEY", "k")];
    let vertex = |region| {
        [("CLAUDE_CODE_USE_VERTEX", "true"), ("CLOUD_ML_REGION", region), ("ANTHROPIC_VERTEX_PROJECT_ID", "p")]
    };
    let foundry = [("CLAUDE_CODE_USE_FOUNDRY", "1"), ("ANTHROPIC_FOUNDRY_RESOURCE", "lab"), ("OPENAI_API_KEY", "k")];
    let azure = [("AZURE_OPENAI_ENDPOINT", "https://lab.openai.azure.com/"), ("AZURE_OPENAI_API_KEY", "k"), ("", "")];
    for (pairs, name, start) in [
        (
            bedrock("eu-west-1"),
            "sonnet",
            "bedrock-runtime.eu-west-1.amazonaws.com/model/eu.anthropic.claude-sonnet-5-6/invoke",
        ),
        (
            bedrock("ap-south-1"),
            "claude-haiku-4-5",
            "bedrock-runtime.ap-south-1.amazonaws.com/model/global.anthropic.claude-haiku-4-5-20251001-v1%3A0/",
        ),
        (
            bedrock("us-east-2"),
            "arn:aws:bedrock:x/y",
            "bedrock-runtime.us-east-2.amazonaws.com/model/arn%3Aaws%3Abedrock%3Ax%2Fy/",
        ),
        (
            vertex("global"),
            "opus",
            "aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/claude-opus-5-6:",
        ),
        (
            vertex("us-east5"),
            "claude-sonnet-4-5@20250929",
            "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-sonnet-4-5@20250929:",
        ),
        (vertex("eu"), "opus", "aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/"),
        (foundry, "sonnet", "lab.services.ai.azure.com/anthropic/v1/messages"),
        (azure, "azure/mine", "lab.openai.azure.com/openai/v1/responses"),
    ] {
        let url = url(&pairs, name).unwrap();
        assert!(url.starts_with(&format!("https://{start}")), "{url}");
    }
    assert!(url(&bedrock("x.invalid/"), "sonnet").unwrap_err().starts_with("A region takes letters"));
    assert!(url(&vertex("global")[..2], "sonnet").unwrap_err().contains("Set ANTHROPIC_VERTEX_PROJECT_ID"));
}

#[test]
fn cloud_credentials_alone_connect_nothing() {
    let ambient = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret"), ("GOOGLE_CLOUD_PROJECT", "p")];
    assert!(providers(json!({})).list(&variables(&ambient)).iter().all(|provider| !provider.connected));
    assert!(url(&ambient, "bedrock/claude-sonnet-5-6").unwrap_err().contains("Set CLAUDE_CODE_USE_BEDROCK=1"));
}

#[test]
fn a_provider_of_the_users_own_keeps_a_name_that_a_preset_has_too() {
    let own = providers(json!({ "providers": { "azure": { "url": "http://lab.invalid/v1", "wire": "chat" } } }));
    let model = own.resolve("azure/big", None, &variables(&[("BANYAN_AZURE_API_KEY", "k")])).unwrap();
    let endpoint = &model.0.endpoint;
    assert_eq!(
        model.0.endpoint.format().url(endpoint, "big").unwrap().as_str(),
        "http://lab.invalid/v1/chat/completions"
    );
    assert_eq!(own.shared.credentials.key_source(&endpoint.key).to_string(), "the key in BANYAN_AZURE_API_KEY");
}

/// The case `get-vanilla-query-order-key-case` of Amazon's test suite.
#[test]
fn a_signature_is_the_one_that_amazon_publishes() {
    let known = variables(&[
        ("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"),
        ("AWS_SECRET_ACCESS_KEY", "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"),
    ]);
    let keys = AwsKeys::named(|name| known.get(name).map(String::as_str)).unwrap();
    let mut request =
        Request::new(Method::GET, "https://example.amazonaws.com/?Param2=value2&Param1=value1".parse().unwrap());
    keys.sign(&mut request, "us-east-1", "service", "2015-08-30T12:36:00Z".parse().unwrap()).unwrap();
    let signature = "Signature=b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500";
    assert!(request.headers()["authorization"].to_str().unwrap().ends_with(signature));
}

#[test]
fn a_damaged_event_stream_is_never_a_whole_answer() {
    let conversation = conversation("bedrock/claude-sonnet-5-6");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let length = random.u8(..64);
        let start = [0, 0, 0, length, 0, 0, 0, random.u8(..48)];
        let bytes: Vec<_> = start.into_iter().chain(std::iter::repeat_with(|| random.u8(..12))).take(80).collect();
        assert!(conversation.decode(&[&bytes], &mut |_| {}).is_err(), "{bytes:?}");
    }
}
