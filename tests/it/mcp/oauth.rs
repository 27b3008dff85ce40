//! OAuth and HTTPS, against a server and an authorization server on loopback.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use tokio::process::Child;

use super::http::spawn_listener;
use super::*;
use crate::cli::words;
use crate::support::{Home, Ran};

const RUN: &str = "run a.rhai --mcp servers.json --allow s.* --json";
const LOGIN: &str = "login s --mcp servers.json";
/// Visits the page, after it has tried the port with a `state` of its own.
const BROWSER: &str = r#"
import contextlib, sys, urllib.parse as parse, urllib.request as request
back = dict(parse.parse_qsl(parse.urlsplit(sys.argv[1]).query))["redirect_uri"]
for url in (back + "?code=stray&state=stray", sys.argv[1]):
    with contextlib.suppress(OSError):
        request.urlopen(url)
"#;

struct Guarded {
    home: Home,
    origin: String,
    _process: Child,
}

impl Guarded {
    async fn start(flags: &[&str]) -> Self {
        let home = Home::new();
        let mut command = tokio::process::Command::new(servers::installed("python/bin/python"));
        command.arg(servers::mock_script().with_file_name("guarded.py"));
        command.arg(home.path("")).args(flags);
        let (process, port) = spawn_listener(command).await;
        let host = if flags.contains(&"tls") { "https://localhost" } else { "http://127.0.0.1" };
        home.write("a.rhai", r#"try_tool("s." + (input ?? "whoami"))"#);
        home.write("browser.py", BROWSER);
        let server = Self { home, origin: format!("{host}:{port}"), _process: process };
        server.configure(json!({}));
        server
    }

    /// Writes the entry, with `url` unless it has one.
    fn configure(&self, mut entry: Value) {
        entry.as_object_mut().unwrap().entry("url").or_insert(json!(self.origin.clone() + "/mcp"));
        self.home.write("servers.json", json!({"mcpServers": {"s": entry}}).to_string());
    }

    fn behave(&self, settings: Value) {
        self.home.write("settings", settings.to_string());
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(words(line));
        command.env("BROWSER", "python3 browser.py");
        if self.origin.starts_with("https") {
            command.env("SSL_CERT_FILE", self.home.path("ca.pem"));
        }
        command
    }

    #[track_caller]
    fn exits(&self, code: i32, line: &str) -> Ran {
        let ran = Ran::from(self.command(line).output().unwrap());
        assert_eq!(ran.code, Some(code), "{line}: {ran:?}");
        ran
    }

    #[track_caller]
    fn call(&self, tool: &str) -> Value {
        self.exits(0, &format!("{RUN} --input \"{tool}\"")).json()["output"].take()
    }

    fn requests(&self, path: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.home.path("requests")).unwrap_or_default();
        let all = log.lines().map(|line| line.parse::<Value>().unwrap());
        all.filter(|request| request["path"] == path).collect()
    }

    fn expire_tokens(&self, more: Value) {
        let mut settings = more;
        settings["expired"] =
            self.requests("/token").iter().map(|it| it["access"].clone()).collect();
        self.behave(settings);
    }
}

fn files_in(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn a_login_over_https_is_private_out_of_reach_and_never_recorded() {
    let server = Guarded::start(&["tls"]).await;
    assert_error(&server.call("whoami"), "unavailable", false, "run `strategy login s --mcp FILE`");
    let login = server.exits(0, LOGIN);
    assert!(login.stderr.ends_with("logged in to s, which has 2 tools\n"), "{login:?}");
    let expected = json!({"token": "[redacted:access_token]", "scopes": ["read"]});
    assert_eq!(server.call("whoami")["ok"], expected);

    let (store, issued) = (server.home.store(), &server.requests("/token")[0]);
    let holds_token = |file: &std::path::PathBuf| {
        let text = String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
        ["access", "refresh"].iter().any(|kind| text.contains(issued[kind].as_str().unwrap()))
    };
    let holders: Vec<_> = files_in(store.path()).into_iter().filter(holds_token).collect();
    let logins = store.path().join("logins");
    assert_eq!(holders.iter().map(|file| file.parent().unwrap()).collect::<Vec<_>>(), [&logins]);
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&holders[0]), mode(&logins)), (0o600, 0o700));
    for folder in [logins.as_path(), store.path(), store.path().parent().unwrap()] {
        let refused = server.exits(2, &format!("run a.rhai --dir {}::/d", folder.display()));
        assert!(refused.stderr.contains("the guest could reach"), "{refused:?}");
    }

    assert_eq!(server.exits(0, "logout s --mcp servers.json --json").json()["removed"], true);
    assert!(!holders[0].exists());
    assert_error(&server.call("whoami"), "unavailable", false, "it wants a login");
}

#[tokio::test]
async fn a_login_in_the_default_folder_stays_out_of_reach_when_runs_are_kept_elsewhere() {
    let server = Guarded::start(&[]).await;
    let as_user = |line: &str| {
        let mut command = server.command(line);
        command.env("HOME", server.home.path("user")).env_remove("XDG_STATE_HOME");
        command
    };
    let login = Ran::from(as_user(LOGIN).env_remove("STRATEGY_HOME").output().unwrap());
    assert_eq!(login.code, Some(0), "{login:?}");
    let ran = Ran::from(as_user("run a.rhai --dir user::/d").output().unwrap());
    assert!(ran.code == Some(2) && ran.stderr.contains("could reach the logins"), "{ran:?}");
}

#[tokio::test]
async fn a_token_goes_only_to_the_address_that_it_was_given_for() {
    let server = Guarded::start(&[]).await;
    server.exits(0, LOGIN);
    server.configure(json!({"url": server.origin.clone() + "/other"}));
    assert_error(&server.call("whoami"), "unavailable", false, "it wants a login");
    assert_eq!(server.requests("/other").iter().map(|it| &it["token"]).collect::<Vec<_>>(), [""]);
}

#[tokio::test]
async fn the_warning_of_a_redacted_token_does_not_offer_to_make_it_public() {
    let server = Guarded::start(&[]).await;
    server.exits(0, LOGIN);
    let warnings = server.exits(0, RUN).json()["warnings"].to_string();
    assert!(warnings.contains("[redacted:access_token]"), "{warnings}");
    assert!(warnings.contains("always redacted") && !warnings.contains("public"), "{warnings}");
}

#[tokio::test]
async fn processes_that_find_the_token_refused_share_one_refresh() {
    let server = Guarded::start(&[]).await;
    server.exits(0, LOGIN);
    server.expire_tokens(json!({}));
    let start = |_| server.command(RUN).stdout(Stdio::piped()).spawn().unwrap();
    for run in [1, 2, 3].map(start) {
        let report = Ran::from(run.wait_with_output().unwrap()).json();
        assert_eq!(report["output"]["ok"]["token"], "[redacted:access_token]", "{report}");
    }
    let grants: Vec<_> =
        server.requests("/token").iter().map(|it| it["grant_type"].clone()).collect();
    assert_eq!(grants, ["authorization_code", "refresh_token"]);

    server.expire_tokens(json!({"revoked": true}));
    assert_error(
        &server.call("whoami"),
        "unavailable",
        false,
        "the login has ended: run `strategy login",
    );
}

#[tokio::test]
async fn a_token_whose_time_is_up_is_refreshed_before_it_is_sent() {
    let server = Guarded::start(&[]).await;
    server.behave(json!({"life": 0}));
    server.exits(0, LOGIN);
    server.expire_tokens(json!({}));
    let (before, issued) = (server.requests("/mcp").len(), server.requests("/token").len());
    assert!(server.call("whoami")["ok"].is_object());
    let tokens = server.requests("/token");
    let is_fresh = |sent: &Value| tokens[issued..].iter().any(|it| it["access"] == sent["token"]);
    assert!(server.requests("/mcp")[before..].iter().all(is_fresh));
}

#[tokio::test]
async fn a_scope_that_a_call_lacked_is_asked_for_at_the_next_login() {
    let server = Guarded::start(&[]).await;
    server.exits(0, LOGIN);
    assert_error(&server.call("admin"), "unavailable", false, "the login does not cover this");
    server.exits(0, LOGIN);
    assert_eq!(server.call("admin")["ok"]["scopes"], json!(["read", "admin"]));
}

#[tokio::test]
async fn a_login_that_fails_says_why_and_stores_nothing() {
    let server = Guarded::start(&[]).await;
    for (settings, cause) in [
        (json!({"denied": true}), "says access_denied"),
        (json!({"metadata": {"authorization_endpoint": "file:///a"}}), "is not HTTPS"),
        (json!({"metadata": {"registration_endpoint": null}}), "put that `clientId`"),
        (json!({"metadata": {"issuer": server.origin.clone() + "/other"}}), "issuer"),
    ] {
        server.behave(settings);
        let ran = Ran::from(server.command(LOGIN).output().unwrap());
        assert!(ran.code != Some(0) && ran.stderr.contains(cause), "{ran:?}");
    }
    assert!(!server.home.store().path().join("logins").exists());
    assert!(server.exits(2, "login ss --mcp servers.json").stderr.contains("no server is named"));
    server.configure(json!({"headers": {"Authorization": "Bearer abcd"}}));
    assert!(server.exits(2, LOGIN).stderr.contains("does not use OAuth"));
}

#[tokio::test]
async fn a_machine_gets_its_own_tokens_and_the_scopes_that_it_needs() {
    for (flags, proof) in
        [(&[][..], "clientSecret"), (&[][..], "privateKey"), (&["rsa"][..], "privateKey")]
    {
        let server = Guarded::start(flags).await;
        let key = std::fs::read_to_string(server.home.path("key.pem")).unwrap();
        let secret = if proof == "privateKey" { key.as_str() } else { "machine-secret" };
        let oauth = json!({"grant": "client_credentials", "clientId": "machine", proof: secret});
        let tools = tools_of(json!({"s": {"url": server.origin.clone() + "/mcp", "oauth": oauth}}));
        let expected = json!({"token": "[redacted:access_token]", "scopes": ["read"]});
        assert_eq!(ok(&tools, "s.whoami", json!({})).await, expected);
        assert_eq!(ok(&tools, "s.admin", json!({})).await["scopes"], json!(["read", "admin"]));
        server.expire_tokens(json!({}));
        ok(&tools, "s.admin", json!({})).await;
        assert_eq!(server.requests("/token").len(), 3);
    }
}

#[tokio::test]
async fn wrong_client_credentials_are_an_error_that_does_not_quote_them() {
    let server = Guarded::start(&[]).await;
    let oauth =
        json!({"grant": "client_credentials", "clientId": "machine", "clientSecret": "wr0ng"});
    server.configure(json!({"oauth": oauth}));
    let reply = server.call("whoami");
    assert_error(&reply, "unavailable", false, "invalid_grant");
    assert!(!reply.to_string().contains("wr0ng"));
    assert_ne!(server.command(LOGIN).output().unwrap().status.code(), Some(0));
}

#[tokio::test]
async fn a_refused_certificate_gets_one_try_and_its_remedy() {
    let server = Guarded::start(&["tls"]).await;
    server.behave(json!({"open": true}));
    let untrusting =
        |line: &str| Ran::from(server.home.command(words(line)).output().unwrap()).json();
    assert_error(&untrusting(RUN)["output"], "unavailable", false, "set SSL_CERT_FILE");
    assert_eq!(server.requests("connection").len(), 1);

    server.home.write("ask.rhai", r#"try_tool("model.complete", #{ prompt: "hi" })"#);
    let model = format!("[model]\napi = 'openai'\nname = 'm'\nurl = '{}/v1'", server.origin);
    server.home.write("p.toml", model);
    let report = untrusting("run ask.rhai --policy p.toml --allow model.* --json");
    assert_error(&report["output"], "failed", false, "set SSL_CERT_FILE");
    assert_eq!(server.requests("connection").len(), 2);

    assert!(server.call("whoami")["ok"].is_object());
    server.configure(json!({"url": server.origin.replace("localhost", "127.0.0.1") + "/mcp"}));
    assert_error(
        &server.call("whoami"),
        "unavailable",
        false,
        "a host name that the certificate has",
    );
}

#[tokio::test]
async fn plain_http_to_a_name_needs_no_certificates() {
    let server = Guarded::start(&[]).await;
    server.behave(json!({"open": true}));
    // The server stands in for a proxy, so the name is never looked up.
    server.configure(json!({"url": "http://crm.invalid/mcp"}));
    std::fs::create_dir(server.home.path("none")).unwrap();
    let mut command = server.command(RUN);
    command.env("SSL_CERT_DIR", server.home.path("none"));
    command.env("SSL_CERT_FILE", server.home.write("none.pem", ""));
    command.env("HTTP_PROXY", &server.origin).env("http_proxy", &server.origin);
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    let report = Ran::from(command.output().unwrap()).json();
    assert!(report["output"]["ok"].is_object(), "{report}");

    server.configure(json!({"url": server.origin.replace("http:", "https:")}));
    let report = Ran::from(command.output().unwrap()).json();
    assert_error(&report["output"], "unavailable", false, "set SSL_CERT_FILE");
}
