//! `strategy doctor`: trying each part of the set-up.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use clap::Args;
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::json;

use super::scaffold::{TARGET, has_target, rustc};
use crate::base::folders::create_private;
use crate::base::text::{clip, counted, inert};
use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::terminal::{console, layout};
use crate::cli::{Context, Exit};
use crate::language::Language;
use crate::tools::{Source, describe};
use crate::{Limits, Outcome, Policy, Result, Runtime, Store, Strategy};

#[derive(Args)]
pub(crate) struct DoctorArgs {
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Serialize)]
struct Probe {
    name: String,
    status: &'static str,
    /// Whether runs depend on it. Only such a part decides the exit status.
    required: bool,
    detail: String,
}

/// What was seen, or the cause and its remedy.
type Diagnosis = Result<String, String>;

impl Probe {
    fn new(name: impl Into<String>, finding: Diagnosis) -> Self {
        let status = if finding.is_ok() { "ok" } else { "degraded" };
        let (Ok(detail) | Err(detail)) = finding;
        Self { name: name.into(), status, required: true, detail }
    }
}

impl DoctorArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Settings { policy, tools, .. } = self.policy.settings()?;
        let runtime = context.builder().build()?;
        let target = wasm_target();
        let probing = async {
            let servers = tools.sources().map(|(name, source)| {
                server(source, &policy)
                    .map(move |found| Probe::new(format!("server {name}"), found))
            });
            let (sandbox, servers) = tokio::join!(sandbox(&runtime, &policy), join_all(servers));
            let own = [
                Probe::new("sandbox", sandbox),
                Probe::new("store", store()),
                Probe::new("cache", cache(&runtime)),
                Probe { required: false, ..Probe::new("wasm target", target) },
            ];
            let warnings = tools.config_warnings(&Policy::new().allow("*")).into_iter();
            let warnings = warnings.map(|warning| Probe {
                required: false,
                ..Probe::new("mcp file", Err(warning.to_string()))
            });
            Ok(own.into_iter().chain(servers).chain(warnings).collect::<Vec<_>>())
        };
        let Some(probes) = context.block_on_with(&tools, probing)? else {
            return Ok(Exit::Cancelled);
        };
        let passed = probes.iter().all(|probe| probe.status == "ok" || !probe.required);
        if context.json {
            console::json(&json!({ "format": 1, "ok": passed, "checks": probes }))?;
        } else {
            console::out(render(&probes))?;
        }
        Ok(Exit::passed(passed))
    }
}

fn render(probes: &[Probe]) -> String {
    let widest = probes.iter().map(|probe| inert(&probe.name).len()).max().unwrap_or(0);
    let line = |Probe { name, status, detail, .. }: &Probe| {
        let first = format!("{status:8}  {:widest$}  ", inert(name));
        layout::marked(&first, &format!("{:1$}| ", "", widest + 10), detail)
    };
    probes.iter().map(line).collect()
}

/// Runs a script in each language with the policy's directories, which also leaves the interpreters
/// in the cache.
async fn sandbox(runtime: &Runtime, policy: &Policy) -> Diagnosis {
    let mut policy = policy.clone();
    policy.limits = Limits { compile_timeout: policy.limits.compile_timeout, ..Limits::default() };
    for language in Language::all() {
        let run = runtime.run(&Strategy::in_language(language, "1 + 1")).policy(policy.clone());
        let report = run.await.map_err(|error| error.to_string())?;
        if let Some(error) = report.error {
            return Err(error.to_string());
        }
        if report.outcome != Outcome::Ok || report.output != 2 {
            let (title, outcome) = (language.title, report.outcome);
            return Err(format!("`1 + 1` in {title} gave {outcome} and {}", report.output));
        }
    }
    let titles: Vec<_> = Language::all().map(|language| language.title).collect();
    Ok(format!("runs {}", titles.join(", ")))
}

fn store() -> Diagnosis {
    let store = Store::from_env().map_err(|error| error.to_string())?;
    let (runs, shown) = (store.runs(), store.path().display());
    try_writing(&runs).map_err(|cause| format!("{cause}; make room, or set STRATEGY_HOME"))?;
    let is_open =
        |folder: &Path| folder.metadata().is_ok_and(|m| m.permissions().mode() & 0o002 != 0);
    if [store.path(), &runs].into_iter().any(is_open) {
        Err(format!("others can write in {shown}; chmod 700 it"))
    } else {
        Ok(shown.to_string())
    }
}

/// Asked after the sandbox has run a script, which fills the cache if anything can.
fn cache(runtime: &Runtime) -> Diagnosis {
    let slow = |cause: &str, remedy: &str| {
        format!("{cause}, so every run loads or compiles its code afresh; {remedy}")
    };
    let cache = runtime.0.sandbox.cache.as_ref();
    let cache = cache.ok_or_else(|| slow("there is no home folder", "set STRATEGY_CACHE"))?;
    let shown = cache.folder().display();
    if !cache.is_private() {
        return Err(slow(
            &format!("another user can write in {shown}"),
            "chown it, and chmod go-w it",
        ));
    }
    let is_warm = Language::all().all(|language| cache.holds(language.interpreter.hash));
    match (is_warm, try_writing(cache.folder())) {
        (true, Ok(())) => Ok(shown.to_string()),
        (true, Err(_)) => Ok(format!("{shown} has the interpreters, and is read-only")),
        (false, Ok(())) => Err(slow(
            &format!("the interpreters are not all in {shown}"),
            "if the sandbox is ok, make room",
        )),
        (false, Err(cause)) => Err(slow(
            &format!("{cause}, and the interpreters cannot be read from there"),
            "set STRATEGY_CACHE, or warm it with this release and chmod -R a+rX it",
        )),
    }
}

fn try_writing(folder: &Path) -> Result<(), String> {
    let write = || tempfile::tempfile_in(folder)?.write_all(&[0; 4096]);
    let written = create_private(folder).and_then(|()| write());
    written.map_err(|cause| format!("cannot write in {}: {cause}", folder.display()))
}

fn wasm_target() -> Diagnosis {
    // Looking must not download a toolchain that the working directory asks for.
    let cause = match has_target(rustc().env("RUSTUP_AUTO_INSTALL", "0")) {
        Some(true) => return Ok(TARGET.into()),
        Some(false) => format!("run `rustup target add {TARGET}`"),
        None => "there is no working rustc".into(),
    };
    Err(format!("{cause}; only `strategy build` needs it"))
}

async fn server(source: &dyn Source, policy: &Policy) -> Diagnosis {
    let tools = source.tools().await.map_err(|error| error.message)?;
    let allowed = tools.values().filter(|tool| describe(tool, policy).is_some()).count();
    let summary = format!("{}, {allowed} allowed", counted(tools.len(), "tool"));
    let faults = tools.values().filter_map(|tool| {
        let fault = tool.schema.as_ref()?.unread()?;
        Some(format!("\nthe schema of `{}` {}", inert(&tool.name), clip(&inert(fault), 200)))
    });
    match faults.take(10).collect::<String>() {
        faults if faults.is_empty() => Ok(summary),
        faults => Err(summary + &faults),
    }
}
