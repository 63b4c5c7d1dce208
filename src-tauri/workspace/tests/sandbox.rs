use crate::Home;
use banyan_workspace::{
    process::{Ending, Options},
    sandbox::{Admission, Destination, Entry, Gatekeeper, Masks, Plan, Sandbox},
    writes::{Write, WriteGuard},
};
use parking_lot::Mutex;
use std::{
    fs,
    io::{BufRead, BufReader, Write as _},
    net::TcpListener,
    os::unix::net::UnixListener,
    pin::Pin,
    sync::Arc,
    time::Duration,
};
use tokio_util::sync::CancellationToken;

/// Gives every host the same answer, and remembers who was asked for.
struct Fixed(Admission, Mutex<Vec<Destination>>);

impl Gatekeeper for Fixed {
    fn admit(
        self: Arc<Self>,
        destination: Destination,
        _: CancellationToken,
    ) -> Pin<Box<dyn Future<Output = Admission> + Send>> {
        self.1.lock().push(destination);
        Box::pin(async move { self.0.clone() })
    }
}

fn keeper(admission: Admission) -> Arc<Fixed> {
    Arc::new(Fixed(admission, Mutex::default()))
}

/// A sealed sandbox in which `folder` is the project.
pub fn around(folder: &std::path::Path, environment: &banyan_workspace::Environment) -> Entry {
    let plan = Plan {
        dir: folder.into(),
        scratch: folder.join("scratch/run"),
        writable: vec![folder.into()],
        ..Plan::default()
    };
    let sandbox = Sandbox::sealed(plan, None, environment, keeper(Admission::Refused("No.".into())));
    Entry { sandbox: Arc::new(sandbox.unwrap()), guard: None }
}

/// Answers each request with its first line.
fn echo_server() -> u16 {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = write!(client, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{}", head.join("\n"));
        }
    });
    port
}

/// Sends a request to the sandbox's proxy, and prints the reply.
fn through_proxy(request: &str) -> String {
    format!(r#"exec 3<>/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; printf '{request} HTTP/1.1\r\n\r\n' >&3; cat <&3"#)
}

impl Home {
    fn with(variables: &[(&str, &str)]) -> Self {
        let home = Self::within(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), variables);
        home.put("project/source", "text");
        home
    }

    fn plan(&self) -> Plan {
        let (dir, scratch) = (self.path("project"), self.path("data/scratch/run"));
        Plan {
            writable: vec![dir.clone()],
            overlays: true,
            dir,
            scratch,
            absent: vec![self.path("data")],
            ..Plan::default()
        }
    }

    fn sealed(&self, gatekeeper: Arc<dyn Gatekeeper>) -> Entry {
        let sandbox = Sandbox::sealed(self.plan(), None, &self.environment, gatekeeper).unwrap();
        self.masked(sandbox, &Masks::default())
    }

    fn closed(&self) -> Entry {
        self.sealed(keeper(Admission::Refused("No.".into())))
    }

    fn masked(&self, sandbox: Sandbox, masks: &Masks) -> Entry {
        sandbox.mask(masks, &self.environment).unwrap();
        Entry { sandbox: Arc::new(sandbox), guard: None }
    }

    fn both(&self, masks: &Masks) -> [Entry; 2] {
        let sealed = self.closed();
        sealed.sandbox.mask(masks, &self.environment).unwrap();
        [sealed, self.masked(Sandbox::open(self.plan(), None).unwrap(), masks)]
    }

    async fn inside(&self, entry: &Entry, script: &str) -> (Ending, String) {
        self.run(script, &Options { sandbox: Some(entry), ..Options::default() }).await
    }

    async fn check(&self, entry: &Entry, allowed: &[&str], refused: &[&str]) {
        for (scripts, expected) in [(allowed, true), (refused, false)] {
            for script in scripts {
                let (ending, printed) = self.inside(entry, &format!("echo started; {script}")).await;
                assert!(printed.starts_with("started"), "{printed}");
                let passed = ending == Ending::Exited { code: 0, leftovers: false };
                assert_eq!(passed, expected, "{script}: {ending:?} {printed}");
            }
        }
    }
}

#[tokio::test]
async fn a_sealed_command_writes_only_the_project_and_a_tmp_that_lasts() {
    for home in [Home::with(&[]), Home::new()] {
        for name in ["project/source", "notes", ".ssh/key", "data/journal"] {
            home.put(name, "text");
        }
        let entry = home.closed();
        let allowed = ["echo more >> source", "echo kept > /tmp/log", "grep kept /tmp/log", "touch ~/litter"];
        let refused = ["cat ~/notes", "cat ~/.ssh/key", "cat ~/data/journal", "touch /usr/new", "umount /tmp"];
        home.check(&entry, &allowed, &refused).await;
        home.check(&home.closed(), &["grep kept /tmp/log"], &["test -e ~/litter"]).await;
        assert_eq!(home.output("cat project/source; ls").await, "textmore\ndata\nnotes\nproject\n");
    }
}

#[tokio::test]
async fn a_daemon_lasts_as_long_as_its_sandbox_and_no_command_can_end_that() {
    let home = Home::with(&[]);
    home.output("mkfifo project/pulse").await;
    let pulse =
        crate::Pulse(tokio::net::unix::pipe::OpenOptions::new().open_receiver(home.path("project/pulse")).unwrap());
    let entry = home.closed();
    let start = "exec 9>pulse; mkfifo /tmp/up; setsid -f sh -c 'echo $$ > /tmp/up; exec sleep 999' >&- 2>&-; cat /tmp/up > /tmp/id";
    home.check(&entry, &["kill -9 -1; kill -9 1", start, "kill -0 $(cat /tmp/id)"], &[]).await;
    assert_eq!(home.inside(&entry, "sleep 999 & true").await.0, Ending::Exited { code: 0, leftovers: true });
    assert_eq!(home.inside(&entry, "echo ready; sleep 999").await.0, Ending::Cancelled);
    assert!(entry.sandbox.is_alive());
    drop(entry);
    pulse.ends().await;
}

#[tokio::test]
async fn toolchains_are_there_behind_a_layer_and_without_credentials() {
    let variables =
        [("GITHUB_TOKEN", "needle"), ("NODE_AUTH_TOKEN", "needle"), ("OTHER", "needle"), ("RUSTFLAGS", "-g")];
    let index = ("PIP_INDEX_URL", "https://me:needle@mirror.test/simple");
    let home = Home::with(&[&variables[..], &[index]].concat());
    home.put(".cargo/registry/crate", "cached");
    home.put(".cargo/credentials.toml", "token = 'needle'");
    home.put(".cargo/config.toml", "[registries]\nours = { index = 'x', token = 'needle' }\n[build]\njobs = 2\n");
    home.put(
        ".npmrc",
        "\u{feff}//mirror.test/:_authToken=needle\r\n# _auth=needle\r\nregistry=https://me:needle@mirror.test/\r\n",
    );
    home.put(".yarnrc.yml", "npmScopes:\n  ours:\n    npmAuthToken: needle\n");
    home.put(
        ".m2/settings.xml",
        "<settings><servers><server><password>\nneedle\n</password></server></servers></settings>",
    );
    home.put(".gitconfig", "[user]\nname = \"A \\\"B\\\"\"\n[http]\nextraheader = needle\n");
    let allowed = [
        "grep cached ~/.cargo/registry/crate && echo changed > ~/.cargo/registry/crate",
        "grep changed ~/.cargo/registry/crate",
        "grep jobs ~/.cargo/config.toml && grep -x registry=https://mirror.test/ ~/.npmrc",
        "touch ~/.cache/uv/new ~/.npm/new",
        r#"test "$RUSTFLAGS $PIP_INDEX_URL $(git config user.name)" = '-g https://mirror.test/simple A "B"'"#,
    ];
    home.check(&home.closed(), &allowed, &["env | grep needle", "grep -rs needle ~ | grep ."]).await;
    assert_eq!(home.output("cat .cargo/registry/crate; ls -d .cache .npm 2>&- || true").await, "cached");
}

#[tokio::test]
async fn a_hidden_path_stays_unread_through_links_searches_and_renames() {
    let home = Home::with(&[]);
    for name in ["secrets/key", ".env", "config/local/key", "code/main/file"] {
        home.put(&format!("project/{name}"), "needle");
    }
    home.output("ln -s .env project/link").await;
    let hidden = ["secrets", ".env", "missing", "config/local/key"].map(|name| home.path("project").join(name)).into();
    let masks = Masks { hidden, read_only: vec![home.path("project/code/main")], ..Masks::default() };
    let refused = [
        "cat .env",
        "cat link",
        "cat secrets/key",
        "grep -Rsh needle --exclude-dir code . ~/data | grep .",
        "ln .env hard && cat hard",
        "mv .env moved",
        "cat /proc/1/root$PWD/.env",
        "touch code/main/file",
        "mv config moved",
        "mv config/local config/moved",
        "mv code moved",
    ];
    for entry in home.both(&masks) {
        entry.sandbox.mask(&masks, &home.environment).unwrap();
        home.check(&entry, &["touch config/local/new && ln -f config/local/new linked"], &refused).await;
        // An editor saves by renaming, which takes the mask off.
        home.output("echo needle > new && mv new project/.env").await;
        entry.sandbox.mask(&masks, &home.environment).unwrap();
        home.check(&entry, &[], &refused).await;
        entry.sandbox.mask(&Masks::default(), &home.environment).unwrap();
        home.check(&entry, &["cat .env secrets/key", "mv config moved && mv moved config"], &[]).await;
    }
}

#[tokio::test]
async fn git_takes_no_hidden_file_for_changed_or_gone() {
    let home = Home::with(&[]);
    home.put(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
    home.put("project/secrets/key", "needle");
    home.put("project/token", "needle");
    home.output("cd project && git init -q && git add -A && git commit -qm first && echo more >> secrets/key").await;
    let tracked = ["secrets/key", "token"].map(|name| home.path("project").join(name));
    let masks = Masks {
        hidden: vec![home.path("project/secrets"), tracked[1].clone()],
        tracked: tracked.into(),
        ..Masks::default()
    };
    let [_, open] = home.both(&masks);
    let work = "git status --short; git diff HEAD; echo x >> source; git add -A; git commit -qam second; git show --name-only --format=";
    assert_eq!(home.inside(&open, work).await.1, "source\n");
    home.check(&open, &[], &["PATH=${PATH#*:} git commit -am past"]).await;
    assert_eq!(
        home.output("cd project; git status --short; git ls-files -v").await,
        " M secrets/key\nH secrets/key\nH source\nH token\n"
    );
}

#[tokio::test]
async fn the_hosts_loopback_and_sockets_are_out_of_reach_unless_a_port_is_opened() {
    let (home, port) = (Home::with(&[]), echo_server());
    let _agent = UnixListener::bind(home.path("project/s")).unwrap();
    let connect = format!(r"exec 3<>/dev/tcp/127.0.0.1/{port} && printf 'hello\n\n' >&3 && grep hello <&3");
    let entry = home.sealed(keeper(Admission::Anywhere));
    home.check(&entry, &[], &[&connect, "test -S s"]).await;
    entry.sandbox.mask(&Masks { ports: vec![port], ..Masks::default() }, &home.environment).unwrap();
    home.check(&entry, &[&connect], &[]).await;
}

#[tokio::test]
async fn the_proxy_connects_only_where_it_is_admitted() {
    let port = echo_server();
    let home = Home::with(&[]);
    home.put(".config/pip/pip.conf", &format!("[global]\nindex-url = http://localhost:{port}/simple\n"));
    let get = through_proxy(&format!("GET http://localhost:{port}/file?a=1"));

    let gatekeeper = keeper(Admission::Anywhere);
    let entry = home.sealed(gatekeeper.clone());
    assert!(home.inside(&entry, &get).await.1.contains("GET /file?a=1 HTTP/1.1"));
    let tunnel = through_proxy(&format!(r"CONNECT localhost:{port} HTTP/1.1\r\n\r\ninner"));
    assert!(home.inside(&entry, &tunnel).await.1.ends_with("inner HTTP/1.1"));
    assert_eq!(gatekeeper.1.lock()[0], Destination { host: "localhost".into(), port, is_registry: true });

    for (admission, reason) in
        [(Admission::Public, "private address"), (Admission::Refused("Not now.".into()), "Not now.")]
    {
        let entry = home.sealed(keeper(admission));
        assert!(home.inside(&entry, &get).await.1.starts_with("HTTP/1.1 403"));
        assert!(entry.sandbox.take_refusals()[0].text.contains(reason));
    }
}

#[tokio::test]
async fn the_users_own_proxy_carries_only_the_request_that_was_admitted() {
    let upstream = format!("http://me:word@127.0.0.1:{}", echo_server());
    let home = Home::with(&[("HTTP_PROXY", &upstream)]);
    let requests = through_proxy(r"GET http://one.test/ HTTP/1.1\r\nHost: two.test\r\n\r\nGET http://two.test/");
    let entry = home.sealed(keeper(Admission::Public));
    let printed = home.inside(&entry, &requests).await.1;
    assert!(printed.contains("GET http://one.test/ HTTP/1.1") && printed.contains("Basic bWU6d29yZA=="), "{printed}");
    assert!(!printed.contains("two.test"), "{printed}");
}

#[tokio::test]
async fn waiting_for_the_user_does_not_use_up_a_time_out() {
    struct Slow;
    impl Gatekeeper for Slow {
        fn admit(
            self: Arc<Self>,
            _: Destination,
            _: CancellationToken,
        ) -> Pin<Box<dyn Future<Output = Admission> + Send>> {
            Box::pin(async {
                tokio::time::sleep(2 * TIMEOUT).await;
                Admission::Refused("No.".into())
            })
        }
    }
    const TIMEOUT: Duration = Duration::from_secs(2);
    let home = Home::with(&[]);
    let entry = home.sealed(Arc::new(Slow));
    let options = Options { sandbox: Some(&entry), timeout: Some(TIMEOUT), ..Options::default() };
    let (ending, _) = home.run(&through_proxy("GET http://one.test/"), &options).await;
    assert_eq!(ending, Ending::Exited { code: 0, leftovers: false });
}

#[tokio::test]
async fn a_guard_hears_each_write_before_it_happens_and_can_refuse_it() {
    let home = Home::with(&[]);
    home.put("project/folder/kept", "text");
    home.output("ln -s folder/kept project/link").await;
    let (heard, project) = (Arc::new(Mutex::new(Vec::new())), home.path("project"));
    let log = heard.clone();
    let guard = move |write: &Write| {
        let Ok(name) = write.path.strip_prefix(&project) else { return true };
        log.lock().push((name.display().to_string(), fs::read_to_string(&write.path).ok()));
        !name.ends_with("kept") && !name.ends_with("never")
    };
    let entry = Entry { guard: Some(Arc::new(Judge(guard))), ..home.closed() };
    home.check(&entry, &["cat link; echo new > source; rm source"], &[]).await;
    assert_eq!(*heard.lock(), [("source".into(), Some("text".into())), ("source".into(), Some("new\n".into()))]);
    let refused = [
        "echo x > link",
        "cd folder && rm kept",
        "sed -i s/t/x/ folder/kept",
        "mv folder/kept other",
        "ln folder/kept other",
        "chmod +x folder/kept",
        "mkdir folder/../never",
        "ln -s x never",
    ];
    home.check(&entry, &["rm link; ln -s folder/kept link"], &refused).await;
    assert_eq!(home.output("cat project/folder/kept").await, "text");
}

#[tokio::test]
async fn programs_that_are_linked_from_elsewhere_in_the_home_folder_run() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = format!("{}/.local/bin:/usr/bin:/bin", folder.path().display());
    let home = Home::within(folder, &[("PATH", &path)]);
    for name in ["apps/tool/bin/tool", "opt/py/bin/python3", "work/bin/run"] {
        home.put(name, "#!/bin/sh\ncat $(dirname $(realpath $0))/../lib/*/os.py");
    }
    for name in ["apps/tool/lib/1/os.py", "opt/py/lib/python3.13/os.py", "work/lib/private", "apps/notes"] {
        home.put(name, "text");
    }
    let link = "chmod +x */*/bin/*; mkdir -p .local/bin project/{.,}venv/bin; ln -s ~/apps/tool/bin/tool .local/bin
        ln -s ~/opt/py/bin/python3 project/.venv/bin/python; ln -s ~/work/bin/run project/venv/bin/python";
    home.output(link).await;
    home.check(&home.closed(), &["tool", ".venv/bin/python"], &["cat ~/apps/notes", "cat ~/work/lib/private"]).await;
}

struct Judge<F>(F);

impl<F: Fn(&Write) -> bool + Send + Sync> WriteGuard for Judge<F> {
    fn allows(&self, write: &Write) -> bool {
        self.0(write)
    }
}
