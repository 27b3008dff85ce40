//! The collector, a model and a REST API over HTTPS, under an authority that the system lacks.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{Home, Ran, servers};

struct Sink {
    process: Child,
    url: String,
    home: Home,
}

impl Sink {
    fn start(flags: &[&str]) -> Self {
        let (home, mut command) =
            (Home::new(), Command::new(servers::installed("python/bin/python")));
        command.arg(servers::repository().join("tests/servers/https_sink.py")).arg(home.path(""));
        let mut process = command.args(flags).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url: format!("https://127.0.0.1:{port}"), home }
    }

    /// Runs a script, and gives what the server saw meanwhile.
    fn run(&self, script: &str, variables: &[(&str, &str)]) -> (Ran, String) {
        let entry = json!({ "mcpServers": { "api": { "type": "rest", "url": self.url } } });
        let model = format!("[model]\napi = 'openai'\nname = 'm'\nurl = '{}'", self.url);
        self.home.write("servers.json", entry.to_string());
        self.home.write("policy.toml", format!("mcp = 'servers.json'\n{model}"));
        self.home.write("a.rhai", script);
        let log = self.home.write("log", "");
        let mut command = self.home.command([
            "run",
            "a.rhai",
            "--policy",
            "policy.toml",
            "--allow",
            "*",
            "--json",
        ]);
        let ran = command.envs(variables.iter().copied()).output().unwrap().into();
        (ran, std::fs::read_to_string(log).unwrap())
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

#[test]
fn a_refused_certificate_is_tried_once_and_has_its_remedy() {
    let sink = Sink::start(&[]);
    let post = r#"try_tool("api.post", #{ path: "" })"#;
    for script in [post, r#"try_tool("model.complete", #{ prompt: "hi" })"#] {
        let (ran, seen) = sink.run(script, &[]);
        crate::mcp::assert_error(&ran.json()["output"], "failed", false, "SSL_CERT_FILE");
        assert_eq!(seen, "connected\n");
    }
    assert_eq!(
        sink.run(post, &[("SSL_CERT_FILE", "ca.pem")]).0.json()["output"]["ok"]["status"],
        200
    );

    let (ran, seen) = sink.run("1", &[("OTEL_EXPORTER_OTLP_ENDPOINT", &sink.url)]);
    assert!(ran.stderr.contains("OTEL_EXPORTER_OTLP_CERTIFICATE"), "{ran:?}");
    assert_eq!((ran.code, &*seen), (Some(0), "connected\n"));
}

#[test]
fn the_collectors_own_variables_name_its_authority_and_our_certificate() {
    let sink = Sink::start(&["--mutual"]);
    let variables = |authority| {
        [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &*sink.url),
            ("OTEL_EXPORTER_OTLP_CERTIFICATE", authority),
            ("OTEL_EXPORTER_OTLP_TRACES_CLIENT_CERTIFICATE", "cert.pem"),
            ("OTEL_EXPORTER_OTLP_CLIENT_KEY", "key.pem"),
        ]
    };
    let (ran, seen) = sink.run("1", &variables("ca.pem"));
    assert_eq!((&*ran.stderr, &*seen), ("", "connected\nposted\n"));
    for (file, words) in [("missing.pem", "cannot read"), ("a.rhai", "holds no certificate")] {
        let (ran, _) = sink.run("1", &variables(file));
        assert!(ran.code == Some(0) && ran.stderr.contains(words), "{ran:?}");
    }
}
