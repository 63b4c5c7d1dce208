use crate::Run;
use banyan_protocol::Outcome;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

/// A loopback server that answers by request target. Gives its address, and the targets as they arrive.
async fn serve(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> (String, UnboundedReceiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (sender, targets) = unbounded_channel();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut lines = BufReader::new(&mut socket).lines();
            let target = lines.next_line().await.unwrap().unwrap().split(' ').nth(1).unwrap().to_owned();
            while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
            let bytes = answer(&target);
            let _ = sender.send(target);
            let _ = socket.write_all(&bytes).await;
        }
    });
    (address, targets)
}

fn page(kind: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\n\r\n").as_bytes(), body.as_ref()].concat()
}

fn redirect(to: &str) -> Vec<u8> {
    format!("HTTP/1.1 302 Found\r\nlocation: {to}\r\n\r\n").into_bytes()
}

#[tokio::test]
async fn a_page_becomes_markdown_and_other_answers_are_explained() {
    let (site, _) = serve(|target| match target {
        "/" => page("text/html", "<style>p{}</style><h1>Title</h1><script>x()</script><p>A <a href=/b>link</a>"),
        "/gbk" => page("text/plain; charset=GBK", b"\xd6\xd0\xce\xc4"),
        "/deep" => page("text/html", format!("top{}", "<ul><li><b>".repeat(1000))),
        "/long" => page("text/plain", format!("{}end", "a".repeat(30_000))),
        "/huge" => page("text/plain", "a".repeat(11 << 20)),
        "/binary" => page("image/png", "\0\0"),
        _ => b"HTTP/1.1 404 Not Found\r\n\r\nno such page".into(),
    })
    .await;
    let run = Run::new();
    let at = |path: &str| json!({"url": format!("{site}{path}"), "prompt": "anything"});
    assert_eq!(run.done("WebFetch", at("/")).await, "# Title\n\nA [link](/b)");
    assert_eq!(run.done("WebFetch", at("/gbk")).await, "中文");
    assert!(run.done("WebFetch", at("/deep")).await.starts_with("top"));
    assert!(run.done("WebFetch", at("/long")).await.ends_with("Go on with offset 30000.]"));
    assert_eq!(run.done("WebFetch", json!({"url": format!("{site}/long"), "offset": 30_000})).await, "end");
    run.fails("WebFetch", at("/huge"), "over 10 MB").await;
    run.fails("WebFetch", at("/binary"), "not text").await;
    run.fails("WebFetch", at("/gone"), "404 Not Found.\nno such page").await;
    run.fails("WebFetch", json!({"url": format!("file://{}", run.path("a").display())}), "https://").await;
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_site() {
    let (other, mut visits) = serve(|_| page("text/plain", "other")).await;
    let elsewhere = other.clone();
    let (site, _) = serve(move |target| match target {
        "/old" => redirect("/new"),
        "/new" => page("text/plain", "here"),
        "/loop" => redirect("/loop"),
        _ => redirect(&elsewhere),
    })
    .await;
    let run = Run::new();
    let at = |path: &str| json!({"url": format!("{site}{path}")});
    assert_eq!(run.done("WebFetch", at("/old")).await, format!("[Redirected to {site}/new]\nhere"));
    assert!(run.done("WebFetch", at("/away")).await.ends_with(&format!("call WebFetch with {other}/")));
    assert!(visits.try_recv().is_err());
    run.fails("WebFetch", at("/loop"), "more than 10 times").await;
}

#[tokio::test]
async fn the_environments_proxy_is_used_but_never_for_loopback() {
    let (site, _) = serve(|_| page("text/plain", "direct")).await;
    let (proxy, _) = serve(|target| page("text/plain", format!("proxied {target}"))).await;
    let run = Run::with_variables(&[("HTTP_PROXY", &proxy), ("NO_PROXY", "other.test")]);
    assert_eq!(run.done("WebFetch", json!({"url": site})).await, "direct");
    // The same server, by an address that is not among the loopback ones.
    let site = site.replace("127.0.0.1", "0.0.0.0");
    assert_eq!(run.done("WebFetch", json!({"url": site})).await, format!("proxied {site}/"));
}

#[tokio::test]
async fn a_fetch_that_hangs_can_be_stopped() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let run = Run::new();
    let stop = async {
        let connection = listener.accept().await;
        run.context.cancel.cancel();
        connection
    };
    let fetch = run.call("WebFetch", json!({"url": format!("http://{}", listener.local_addr().unwrap())}));
    assert_eq!(tokio::join!(fetch, stop).0.outcome, Outcome::Cancelled);
}

#[tokio::test]
async fn search_asks_searxng_and_filters_by_domain() {
    let hit = |host| json!({"url": format!("https://{host}/"), "title": "Vec<T>", "content": "An\nexcerpt"});
    let answer = json!({"results": [hit("docs.a.test"), hit("ads.a.test"), hit("data.test")]}).to_string();
    let (searxng, mut targets) = serve(move |_| page("application/json", &answer)).await;
    let input = json!({"query": "a&b", "allowed_domains": ["a.test"], "blocked_domains": ["ads.a.test"]});
    let run = Run::with_variables(&[("BANYAN_SEARXNG_URL", &searxng)]);
    assert_eq!(run.done("WebSearch", input.clone()).await, "Vec<T>\nhttps://docs.a.test/\nAn excerpt");
    assert_eq!(targets.recv().await.unwrap(), "/search?q=a%26b+site%3Aa.test&format=json");
    Run::new().fails("WebSearch", input, "BANYAN_SEARXNG_URL or BRAVE_API_KEY").await;
}
