use crate::Home;
use banyan_workspace::{
    Overlay, Sandbox,
    process::{Ending, Options},
    sandbox,
};
use std::{fs, net::TcpListener, os::unix::net::UnixListener};

/// One in the temporary folder, which a sealed sandbox replaces, and one outside it.
fn homes() -> [Home; 2] {
    [Home::new(), Home::within(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), &[])]
}

impl Home {
    async fn check(&self, sandbox: &Sandbox, allowed: &[&str], refused: &[&str]) {
        for (scripts, expected) in [(allowed, true), (refused, false)] {
            for script in scripts {
                let options = Options { sandbox: Some(sandbox), ..Options::default() };
                let (ending, printed) = self.run(&format!("echo started; {script}"), &options).await;
                assert!(printed.starts_with("started"), "{printed}");
                assert_eq!(
                    ending == Ending::Exited { code: 0, leftovers: false },
                    expected,
                    "{script}: {ending:?} {printed}"
                );
            }
        }
    }
}

#[tokio::test]
async fn writes_to_an_overlay_last_between_commands_and_never_reach_the_project() {
    assert_eq!((sandbox::available(), sandbox::has_overlays()), (Ok(()), true));
    for (home, sealed) in homes().into_iter().zip([false, true]) {
        home.put("project/source", "one");
        home.put("project/old/file", "");
        let overlay =
            Overlay { lower: home.path("project"), at: home.path("project"), scratch: home.path("data/scratch") };
        let sandbox =
            Sandbox { overlays: vec![overlay.clone()], hidden: vec![home.path("data")], sealed, ..Sandbox::default() };
        let build = "cd project && echo two > source && rm -r old && mkdir old built";
        home.check(&sandbox, &[build, "grep two project/source && test -d project/built"], &["umount project"]).await;
        overlay.discard().unwrap();
        assert_eq!(
            home.output("cat project/source; ls project data project/old").await,
            "onedata:\n\nproject:\nold\nsource\n\nproject/old:\nfile\n"
        );
    }
}

#[tokio::test]
async fn an_isolated_command_writes_its_copy_and_not_the_main_checkout() {
    for sealed in [false, true] {
        for home in homes() {
            for name in ["main/modules/library", "main/modules/key", "data/journal", "data/copy/.env"] {
                home.put(name, "text");
            }
            let sandbox = Sandbox {
                writable: vec![home.path("data/copy")],
                read_only: vec![home.path("main")],
                overlays: vec![Overlay {
                    lower: home.path("main/modules"),
                    at: home.path("data/copy/modules"),
                    scratch: home.path("data/scratch"),
                }],
                hidden: ["data", "data/copy/.env", "main/modules/key"].map(|name| home.path(name)).into(),
                sealed,
            };
            let allowed = ["touch data/copy/new", "echo more >> data/copy/modules/library", "cat main/modules/library"];
            let refused = [
                "touch main/new",
                "cat data/journal",
                "touch data/new",
                "cat data/copy/.env",
                "cat data/copy/modules/key",
            ];
            home.check(&sandbox, &allowed, &refused).await;
            assert!(home.path("data/copy/new").exists());
            assert_eq!(fs::read_to_string(home.path("main/modules/library")).unwrap(), "text");
        }
    }
}

#[tokio::test]
async fn a_hidden_path_stays_unread_through_links_and_searches() {
    let home = Home::new();
    home.put("secrets/key", "needle");
    home.put(".env", "needle");
    home.output("ln -s .env link").await;
    let hidden = ["secrets", "link", "missing"].map(|name| home.path(name)).into();
    let refused = [
        "cat .env",
        "cat link",
        "cat secrets/key",
        "grep -Rsh needle . | grep .",
        "ln .env hard && cat hard",
        "mv .env moved",
        "cat /proc/1/root$PWD/.env",
    ];
    home.check(&Sandbox { hidden, ..Sandbox::default() }, &["touch other"], &refused).await;
    assert!(home.path("other").exists() && !home.path("missing").exists());
}

#[tokio::test]
async fn a_sealed_command_has_no_network_sockets_or_credentials_and_its_own_temp() {
    for home in homes() {
        home.put(".ssh/key", "dummy");
        home.put("notes", "");
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let _agent = UnixListener::bind(home.path("s")).unwrap();
        let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
        let reaches = [&connect, "test -S s", "cat .ssh/key", "touch new"];
        let sealed = Sandbox { sealed: true, read_only: vec![home.root().into()], ..Sandbox::default() };
        let temporary = format!("$TMPDIR/{}.own", home.root().file_name().unwrap().display());
        let allowed = ["cat notes", &format!("touch {temporary}")];
        home.check(&sealed, &allowed, &reaches).await;
        home.check(&Sandbox::default(), &reaches, &[&format!("TMPDIR=/tmp; test -e {temporary}")]).await;
        home.check(&Sandbox { sealed: true, ..Sandbox::default() }, &["cat notes"], &reaches).await;
    }
}

#[tokio::test]
async fn a_protected_path_cannot_be_freed_by_renaming_a_folder_above_it() {
    for (home, sealed) in homes().into_iter().zip([true, false]) {
        home.put("config/local/key", "needle");
        home.put("code/main/file", "");
        let (hidden, read_only) = (vec![home.path("config/local/key")], vec![home.path("code/main")]);
        let sandbox = Sandbox { writable: vec![home.root().into()], hidden, read_only, sealed, ..Sandbox::default() };
        let refused = ["mv config moved", "mv config/local config/moved", "mv code moved"];
        home.check(&sandbox, &["touch config/local/new && ln config/local/new linked"], &refused).await;
    }
}
