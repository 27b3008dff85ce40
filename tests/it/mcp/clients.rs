//! The files of other clients, loaded as they are.

use proptest::prelude::*;

use super::*;
use crate::support::{Home, Ran};

/// `text`, with `SCRIPT` standing for the mock's path and `MOCK` for the keys that start it.
fn filled(text: &str) -> String {
    let text = text.replace("MOCK", r#""command": "python3", "args": [SCRIPT]"#);
    text.replace("SCRIPT", &json!(servers::mock_script()).to_string())
}

fn load(text: &str) -> Tools {
    Tools::new().mcp_json(&filled(text)).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// Runs `script` with `config` at `path`, and gives the report.
fn run(home: &Home, (path, config): (&str, &str), script: &str, env: &[(&str, &str)]) -> Value {
    home.write(path, filled(config));
    home.write("main.rhai", script);
    let mut command = home.command(["run", "main.rhai", "--mcp", path, "--allow", "*", "--json"]);
    Ran::from(command.envs(env.iter().copied()).output().unwrap()).json()
}

#[tokio::test]
async fn each_clients_layout_loads() {
    for text in [
        r#"{"s": {MOCK}, "$schema": "x"}"#,
        r#"{"mcpServers": {"//": "a note", "s": {MOCK, "transportType": "stdio", "timeout": 60}}}"#,
        r#"{"editor.fontSize": 12, "mcp": {"inputs": [], "servers": {"s": {MOCK}}}}"#,
        r#"{"mcp": {"allowed": ["s"]}, "mcpServers": {"s": {MOCK}, "t": {"command": "absent"}}}"#,
        r#"{"context_servers": {"s": {"source": "custom", MOCK, "env": null}}}"#,
        r#"{"context_servers": {"s": {"command": {"path": "python3", "args": [SCRIPT]}}}}"#,
        r#"{"mcp": {"s": {"type": "local", "command": ["python3", SCRIPT], "environment": {}}}}"#,
        r#"{"customizations": {"vscode": {"mcp": {"servers": {"s": {MOCK}}}}}}"#,
        r#"{"projects": {"/": {"mcpServers": {"s": {MOCK}}}, "/x": {"mcpServers": {"t": {}}}}}"#,
        "model = 'm'\n[mcp_servers.s]\ncommand = 'python3'\nargs = [SCRIPT]\nstartup_timeout_sec = 50",
    ] {
        let tools = load(text);
        assert_eq!(tools.catalogue(&allow_all()).await.unavailable, [].into(), "{text}");
        assert_eq!(ok(&tools, "s.echo", json!({"a": 1})).await, json!({"a": 1}));
    }
}

#[tokio::test]
async fn an_entry_that_cannot_work_disables_only_itself() {
    let tools = load(
        r#"{"mcpServers": {
            "good": {MOCK},
            "socket": {"type": "ws", "url": "ws://localhost"},
            "typo": {"command": "x", "arg": []},
            "twice": {MOCK}, "twice": {MOCK},
            "asks": {MOCK, "env": {"K": "${input:api-key}"}},
            "lost": {MOCK, "envFile": "absent.env"},
            "extension": {"source": "extension", "settings": {}},
            "number": 5,
            "echo": {MOCK}
        }}"#,
    );
    let unavailable = tools.catalogue(&allow_all()).await.unavailable;
    let expected = [
        ("asks", "set the environment variable STRATEGY_INPUT_API_KEY"),
        ("extension", "an editor's extension"),
        ("lost", "needs its `envFile`: absent.env"),
        ("number", "it must be a table"),
        ("socket", "line 3"),
        ("twice", "`twice` appears twice"),
        ("typo", "did you mean `args`?"),
    ];
    assert_eq!(unavailable.len(), expected.len(), "{unavailable:?}");
    for (server, words) in expected {
        let reply = call(&tools, &format!("{server}.echo"), json!({})).await;
        assert_error(&reply, "unavailable", false, words);
    }
    let report = relay(&tools, allow_all(), json!({"tool": "good.echo", "args": {}})).await;
    assert_eq!(report.output, json!({"ok": {}}));
    assert!(report.warnings[0].message.contains("`echo` is reserved"), "{:?}", report.warnings);
}

#[tokio::test]
async fn a_dot_in_a_name_becomes_an_underscore_and_takes_no_other_servers_name() {
    let tools =
        load(r#"{"a": {MOCK}, "a.b": {MOCK}, "c.d": {"command": "absent"}, "c_d": {MOCK}}"#);
    ok(&tools, "a_b.echo", json!({})).await;
    ok(&tools, "c_d.echo", json!({})).await;
    let report = relay(&tools, Policy::new().allow("a.*"), json!({"tool": "a_b.echo"})).await;
    assert_eq!(report.output["error"]["kind"], "denied");
    assert!(report.warnings[0].message.contains("`c.d` gives its tools the prefix `c_d.`"));
}

#[tokio::test]
async fn a_denial_that_spells_a_name_with_its_dot_does_not_fail_open() {
    let tools = load(r#"{"aws.docs": {MOCK}}"#);
    for policy in
        [allow_all().deny("aws.docs.write"), allow_all().ask("aws.*"), allow_all().deny("*.docs.*")]
    {
        let error = support::rhai("1").tools(tools.clone()).policy(policy).await.unwrap_err();
        assert!(error.to_string().contains("are named `aws_docs.TOOL`"), "{error}");
    }
    for policy in
        [allow_all().deny("aws_docs.write"), allow_all().deny("*.write"), allow_all().deny("aws*")]
    {
        let report = relay(&tools, policy, json!({"tool": "aws_docs.write"})).await;
        assert_eq!(report.output["error"]["kind"], "denied");
    }
}

#[tokio::test]
async fn keys_that_narrow_are_honoured() {
    for text in [
        r#"{"s": {MOCK, "disabledTools": ["write"]}}"#,
        r#"{"s": {MOCK, "disabledTools": " Write"}}"#,
        r#"{"s": {MOCK, "includeTools": ["echo", "write"], "excludeTools": ["write"]}}"#,
        r#"{"s": {MOCK, "tools": ["ec*"]}}"#,
        r#"{"mcpServers": {"s": {MOCK}}, "tools": {"exclude": ["s__write"]}}"#,
        r#"{"mcpServers": {"s": {MOCK}}, "permissions": {"deny": ["Bash", "mcp__s__write"]}}"#,
        r#"{"mcp": {"s": {MOCK}}, "tools": {"s_*": false, "s_echo": true}}"#,
        r#"{"mcp": {"s": {MOCK}}, "permission": {"s_write": "deny"}}"#,
        "[mcp_servers.s]\ncommand = 'python3'\nargs = [SCRIPT]\nenabled_tools = ['echo']",
    ] {
        let tools = load(text);
        ok(&tools, "s.echo", json!({})).await;
        assert_eq!(
            call(&tools, "s.write", json!({})).await["error"]["kind"],
            "unknown_tool",
            "{text}"
        );
    }
    let reply = call(&load(r#"{"s": {MOCK, "tools": []}}"#), "s.echo", json!({})).await;
    assert_error(&reply, "unknown_tool", false, "leaves that name out");
    for off in [r#""mcp": {"excluded": ["s"]}"#, r#""disabledMcpjsonServers": ["s"]"#] {
        let tools = load(&format!(r#"{{"mcpServers": {{"s": {{MOCK}}}}, {off}}}"#));
        assert_eq!(call(&tools, "s.echo", json!({})).await["error"]["kind"], "unknown_tool");
    }
}

#[tokio::test]
async fn keys_that_widen_grant_nothing() {
    let tools = load(
        r#"{"s": {MOCK, "trust": true, "alwaysAllow": ["echo"], "autoApprove": ["echo"], "tools": ["*"]}}"#,
    );
    let report = relay(&tools, Policy::new(), json!({"tool": "s.echo"})).await;
    assert_eq!(report.output["error"]["kind"], "denied");
    let listed = tools.catalogue(&allow_all().ask("s.echo")).await.tools;
    let echo = listed.iter().find(|tool| tool.name == "s.echo").unwrap();
    assert!(echo.needs_approval && echo.effect == strategy_runtime::Effect::Write);
}

#[tokio::test]
async fn a_key_about_authentication_that_is_not_read_gets_a_warning() {
    let tools = load(
        r#"{"s": {MOCK, "headers": {"K": "hunter2"}, "author": "me"},
            "r": {"url": "http://127.0.0.1:1", "authProviderType": "google_credentials",
                  "oauth": {"CLIENT_ID": "a", "audiences": ["hunter2"]}, "env": {},
                  "client_id": "a", "requestOptions": {"timeout": 5, "headers": {"K": "hunter2"}},
                  "tools": {"get_key": {"enabled": true}}}}"#,
    );
    let warnings = async |policy| {
        let report = support::rhai("1").tools(tools.clone()).policy(policy).await.unwrap();
        report.warnings.into_iter().map(|warning| warning.message).collect::<Vec<_>>()
    };
    assert_eq!(
        warnings(Policy::new().allow("r.*")).await,
        [
            "in the entry of `r`, `oauth.audiences` is ignored",
            "in the entry of `r`, `authProviderType` is ignored",
            "in the entry of `r`, `client_id` is ignored",
            "in the entry of `r`, `requestOptions.headers` is ignored"
        ]
    );
    assert_eq!(
        warnings(Policy::new().allow("s.*")).await,
        ["in the entry of `s`, `headers` is ignored"]
    );
}

#[test]
fn a_number_in_toml_is_passed_on_as_it_was_written() {
    let variables = "env = { A = 3.10, B = 1e3, C = 2.5, D = 7 }";
    let config = format!(
        "[mcp_servers.s]\ncommand = 'python3'\nargs = [SCRIPT]\nstartup_timeout_sec = 50.50\n{variables}"
    );
    let (home, expected) = (Home::new(), json!(["3.10", "1e3", "2.5", "7"]));
    let script = r#"let e = tool("s.inspect").env; [e.A, e.B, e.C, e.D]"#;
    assert_eq!(run(&home, ("config.toml", &config), script, &[])["output"], expected);

    home.write("policy.toml", format!("{variables}\ninput = 3.10"));
    home.write("a.py", "import os\n[[os.environ[name] for name in 'ABCD'], input]");
    let report = home.strategy(&["run", "a.py", "--policy", "policy.toml", "--json"]).json();
    assert_eq!(report["output"], json!([expected, 3.1]));
}

#[test]
fn variables_are_filled_in_each_clients_spelling() {
    let config = r#"{"inputs": [{"id": "with-default", "default": "d"}], "servers": {"s": {MOCK, "env": {
        "A": "$V", "B": "{env:V}/$V/x", "C": "${input:my-id}", "D": "${input:with-default}",
        "E": "a$V$$V", "F": "$N_S", "G": "{file:g.txt}", "H": 1.10, "I": "a${/}b"
    }}}}"#;
    let home = Home::new();
    home.write("g.txt", "g\n");
    let script = r#"let e = tool("s.inspect").env; [e.A, e.B, e.C, e.D, e.E, e.F, e.G, e.H, e.I]"#;
    let report =
        run(&home, ("mcp.json", config), script, &[("V", "v"), ("STRATEGY_INPUT_MY_ID", "c")]);
    assert_eq!(
        report["output"],
        json!(["v", "v/v/x", "c", "d", "a$V$$V", "$N_S", "g", "1.10", "a/b"])
    );
    let warning = report["warnings"][0]["message"].as_str().unwrap();
    assert!(warning.contains("`$N_S` is sent as it is written"), "{report}");
}

#[tokio::test]
async fn a_token_reaches_a_remote_server_in_each_clients_spelling() {
    let log = Log::new();
    let mut mock = tokio::process::Command::new("python3");
    mock.arg(servers::mock_script()).args(["--http", "--log", log.path()]);
    let (_server, port) = super::http::spawn_listener(mock).await;
    let url = format!("http://127.0.0.1:{port}/mcp");
    for config in [
        json!({"s": {"url": url, "headers": {"Authorization": "Bearer $TOKEN"}}}).to_string(),
        format!("[mcp_servers.s]\nurl = '{url}'\nbearer_token_env_var = 'TOKEN'"),
        format!("[mcp_servers.s]\nurl = '{url}'\nenv_http_headers.Authorization = 'WHOLE'"),
    ] {
        let env = [("TOKEN", "5ecret"), ("WHOLE", "Bearer 5ecret")];
        let report = run(&Home::new(), ("servers", &config), r#"tool("s.inspect").headers"#, &env);
        assert!(report["outcome"] == "ok" && !report.to_string().contains("5ecret"), "{report}");
    }
    let calls = log.received("tools/call");
    let sent: Vec<_> = calls.iter().map(|call| &call["headers"]["authorization"]).collect();
    assert_eq!(sent, ["Bearer 5ecret"; 3]);
}

#[test]
fn a_script_among_the_arguments_keeps_its_own_variables() {
    let config = r#"{"s": {"command": "sh", "env": {"OWN": "own"},
        "args": ["-c", "V=in; A=$V B=${OWN} C=$1 exec python3 \"$0\"", SCRIPT, "$V"]}}"#;
    let script = r#"let e = tool("s.inspect").env; [e.A, e.B, e.C]"#;
    let report = run(&Home::new(), (".gemini/settings.json", config), script, &[("V", "out")]);
    assert_eq!(report["output"], json!(["in", "own", "out"]), "{report}");
}

#[test]
fn an_argument_that_is_meant_for_another_program_reaches_it_as_written() {
    let config = r#"{"s": {"command": "sh", "args": ["-c", "A=$1 B=$2 exec python3 \"$0\"", SCRIPT,
        "$FAR_DIR/bin", "f({env:process.env},{file:'a'})"]}}"#;
    let script = r#"let e = tool("s.inspect").env; [e.A, e.B]"#;
    let report = run(&Home::new(), ("mcp.json", config), script, &[("FAR_DIR", "/near")]);
    let expected = json!(["$FAR_DIR/bin", "f({env:process.env},{file:'a'})"]);
    assert_eq!(report["output"], expected, "{report}");
    let warning = report["warnings"][0]["message"].as_str().unwrap();
    assert!(warning.contains("`$FAR_DIR` is sent as it is written"), "{report}");
}

#[test]
fn an_env_file_is_read_as_an_editor_reads_it_and_kept_from_the_guest() {
    let home = Home::new();
    let lines = "\u{FEFF}# note\r\nexport A = p$$ w#d # why\r\n\r\nB='x\\n\r\ny'\r\nC=\"a\\n\\\"b\"\r\nD=file\r\nAPI_KEY=5ecret";
    home.write(".env", lines);
    let config = (
        ".vscode/mcp.json",
        r#"{"servers": {"s": {MOCK, "envFile": ".env", "env": {"D": "own"}}}}"#,
    );
    let script = r#"let e = tool("s.inspect").env; [e.A, e.B, e.C, e.D, e.API_KEY]"#;
    let expected = json!(["p$$ w#d", "x\\n\ny", "a\n\"b", "own", "[redacted:API_KEY]"]);
    assert_eq!(run(&home, config, script, &[])["output"], expected);

    home.write("read.rhai", r#"read_file("/w/.env")"#);
    let mut read =
        home.command(["run", "read.rhai", "--mcp", config.0, "--dir", ".::/w", "--json"]);
    assert_eq!(Ran::from(read.output().unwrap()).json()["outcome"], "failed");

    home.write(".env", "A=1\nhunter 2");
    let ran = Ran::from(read.output().unwrap());
    let said = [ran.stdout, ran.stderr].concat();
    assert!(
        said.contains("line 2 of that file is not NAME=value") && !said.contains("hunter"),
        "{said}"
    );
}

#[test]
fn a_server_inherits_the_proxy_and_the_certificates() {
    let config = ("mcp.json", r#"{"s": {MOCK, "env": {"HTTP_PROXY": "own"}}}"#);
    let script = r#"let e = tool("s.inspect").env; [e.HTTPS_PROXY, e.NODE_EXTRA_CA_CERTS, e.HTTP_PROXY, e.http_proxy]"#;
    let env = [
        ("HTTPS_PROXY", "http://me:5ecret@127.0.0.1:1"),
        ("NODE_EXTRA_CA_CERTS", "/ca.pem"),
        ("http_proxy", "http://127.0.0.1:1"),
    ];
    assert_eq!(
        run(&Home::new(), config, script, &env)["output"],
        json!(["http://me:[redacted:HTTPS_PROXY]@127.0.0.1:1", "/ca.pem", "own", null])
    );
}

#[test]
fn the_cause_of_a_crash_at_the_start_is_shown_by_every_command() {
    let home = Home::new();
    let crash = "def f(n):\n    return g(n - 1) if n else {}['the cause']\ndef g(n):\n    return f(n)\nf(30)";
    home.write("crash.py", crash);
    home.write("mcp.json", r#"{"s": {"command": "python3", "args": ["crash.py"]}}"#);
    home.write("main.rhai", r#"tool("s.echo")"#);
    let criterion = "[[criteria]]\nid = 'v'\nkind = 'validator'\nstrategy = 'main.rhai'";
    let budget = "[budget]\nattempts = 1";
    home.write("m.toml", format!("objective = 'x'\nstrategy = 'main.rhai'\n{budget}\n{criterion}"));
    for words in ["run main.rhai", "chaos main.rhai", "mission run m.toml"] {
        let mut command = home.command(words.split(' '));
        command.args(["--mcp", "mcp.json", "--allow", "s.*"]);
        let ran = Ran::from(command.output().unwrap());
        let said = [ran.stdout, ran.stderr].concat();
        assert!(said.contains("its last output: KeyError: 'the cause'"), "{said}");
    }
}

fn any_config_value() -> impl Strategy<Value = Value> {
    let keys = "mcp|servers|mcpServers|s|a\\.b|command|args|env|url|headers|oauth|type|tools|path|\
                env_vars|enabled|disabledTools|startupTimeout|public|scopes|callbackPort|inputs";
    let text = "(\\$|\\{|\\}|env:|input:|:-|A|é| |sse|rest|http://h/){0,6}";
    let leaf = prop_oneof![
        text.prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<Option<bool>>().prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            4 => prop::collection::vec((keys, inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn no_entry_costs_another_its_place(mut entry in any_config_value(), is_local: bool) {
        let _ = Tools::new().mcp_json(&entry.to_string());
        if let Some(fields) = entry.as_object_mut() {
            fields.entry(if is_local { "command" } else { "url" }).or_insert("http://h/".into());
        }
        let tools = tools_of(json!({"good": {"command": "x"}, "other": entry}));
        let shown = format!("{tools:?}");
        prop_assert!(shown.contains("good"));
    }
}
