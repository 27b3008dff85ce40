//! Real guests, built by rustc for `wasm32-wasip2`. tests/it/sdk.rs runs the SDK's as components too.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::json;
use strategy_runtime::chaos::Campaign;
use strategy_runtime::{Decision, Journal, Mode, OnUnknown, Outcome, Policy, Strategy};
use wasmtime::component::{Component, HasSelf};

use super::differential::{Stock, stock_linker};
use super::{assert_replays, ended_as};
use crate::support::{Home, Shop, guests, limited, runtime};

/// The same source as a component and as a module.
static PATHS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    let home = Home::new();
    assert_eq!(home.strategy(&["new", "ledger"]).code, Some(0));
    home.write("ledger/src/main.rs", include_str!("../../guests/ledger.rs"));
    [
        guests::build_component(&home.path("ledger")).join("ledger.wasm"),
        guests::build(&home, "ledger"),
    ]
});

static LEDGER: LazyLock<Strategy> = LazyLock::new(|| Strategy::from_file(&PATHS[0]).unwrap());

fn home() -> Home {
    let home = Home::new();
    home.write("in/amounts", "1\n2\n");
    home.write("out/paid", "");
    home
}

fn granted(home: &Home, policy: Policy) -> Policy {
    policy.allow("shop.*").dir(home.path("in"), "/in").dir_rw(home.path("out"), "/out")
}

fn written(home: &Home) -> String {
    std::fs::read_to_string(home.path("out/paid")).unwrap()
}

#[tokio::test]
async fn it_calls_tools_uses_its_grants_and_replays() {
    let (home, shop) = (home(), Shop::new());
    let policy = granted(&home, Policy::new().env("CLERK", "Ada"));
    let run = runtime().run(&LEDGER).args(["--fast"]).tools(shop.tools()).policy(policy);
    let report = run.await.unwrap();
    ended_as(Outcome::Ok, &report);
    assert_eq!(
        report.output,
        json!({ "total": 8, "clerk": "Ada", "args": ["ledger.wasm", "--fast"] })
    );
    assert_eq!((shop.paid(), &*written(&home)), (vec![1, 2], "paid 1\npaid 2\n"));
    assert_eq!(report.stderr, "done\n");
    drop(home);
    assert_replays(&report).await;
}

#[tokio::test]
async fn it_resumes_from_every_line_of_its_journal_and_pays_and_writes_once() {
    let home = home();
    let run = home.runtime().run(&LEDGER).tools(Shop::new().tools());
    let whole = run.policy(granted(&home, Policy::new())).await.unwrap();
    let (path, runtime) = (whole.journal.as_ref().unwrap(), home.runtime());
    let text = std::fs::read_to_string(path).unwrap();
    for (end, _) in text.trim_end().match_indices('\n') {
        let (kept, shop) = (&text[..=end], Shop::new());
        home.write("out/paid", &"paid 1\npaid 2\n"[..7 * kept.matches(r#""wrote""#).count()]);
        std::fs::write(path, kept).unwrap();
        let journal = Journal::open(path).unwrap();
        let resume = runtime.resume(&journal).tools(shop.tools()).on_unknown(OnUnknown::Retry);
        let report = resume.policy(granted(&home, Policy::new())).await.unwrap();
        assert_eq!(report.output, whole.output, "{:?} after {kept}", report.error);
        assert_eq!(written(&home), "paid 1\npaid 2\n", "{kept}");
        let unanswered =
            |n: &u64| !kept.contains(&format!(r#""shop.pay","status":"ok","reply":{{"ok":{n}}}"#));
        assert_eq!(shop.paid(), (1..=2).filter(unanswered).collect::<Vec<_>>(), "{kept}");
    }
}

#[tokio::test]
async fn a_write_through_a_stream_waits_for_approval_and_counts_against_the_quota() {
    let (home, shop) = (home(), Shop::new());
    let asking = granted(&home, Policy::new().mode(Mode::Ask));
    let waiting = runtime().run(&LEDGER).tools(shop.tools()).policy(asking.clone()).await.unwrap();
    assert_eq!((waiting.outcome, &*written(&home)), (Outcome::Suspended, ""));
    let resume = runtime().resume(waiting.record()).tools(shop.tools()).policy(asking);
    ended_as(Outcome::Ok, &resume.approver(|_| async { Decision::Approve }).await.unwrap());
    assert_eq!((shop.paid(), &*written(&home)), (vec![1, 2], "paid 1\npaid 2\n"));

    let tight = granted(&home, limited(&[("max_disk", "10")]));
    let report = runtime().run(&LEDGER).tools(shop.tools()).policy(tight).await.unwrap();
    ended_as(Outcome::DiskLimit, &report);
}

#[tokio::test]
async fn chaos_finds_what_it_finds_in_a_module_and_its_trials_touch_no_file() {
    let verdicts = async |strategy: &Strategy| {
        let home = home();
        let campaign =
            Campaign::new(runtime(), strategy).seed(1).trials(12).tools(Shop::new().tools());
        let campaign = campaign.policy(granted(&home, Policy::new()));
        let results = campaign.faults(["duplicate".parse().unwrap()]).await.unwrap();
        assert_eq!(written(&home), "paid 1\npaid 2\n");
        serde_json::to_value(results).unwrap()["verdicts"].take()
    };
    let found = verdicts(&LEDGER).await;
    assert_ne!(found["duplicated_effect"], 0);
    assert_eq!(found, verdicts(&Strategy::from_file(&PATHS[1]).unwrap()).await);
}

#[tokio::test]
async fn sockets_are_denied_and_the_report_says_why() {
    let report = runtime().run(&LEDGER).input(json!({ "sockets": true })).await.unwrap();
    ended_as(Outcome::Ok, &report);
    assert_eq!(report.output, json!([true, true, true]));
    let warned: Vec<_> = report.warnings.iter().map(|warning| &warning.message).collect();
    for (message, call) in
        warned.iter().zip(["create-tcp-socket", "create-udp-socket", "resolve-addresses"])
    {
        assert!(message.ends_with(&format!("#{call}`: the sandbox has no network")), "{message}");
    }
    assert_eq!(warned.len(), 3);
    assert_replays(&report).await;
}

#[tokio::test]
async fn a_plain_rust_program_runs_unchanged() {
    crate::files::std_guest::assert_runs_and_replays("wasm32-wasip2").await;
}

wasmtime::component::bindgen!({ path: "guest-sdk/wit", world: "strategy:host/imports" });

impl strategy::host::tools::Host for Stock {
    fn dispatch(&mut self, request: String) -> String {
        request
    }
    fn call_start(&mut self, _: String) -> u64 {
        1
    }
    fn call_wait(&mut self, _: Option<u64>) -> Option<(u64, String)> {
        None
    }
    fn call_cancel(&mut self, _: u64) {}
}

impl strategy::host::outcome::Host for Stock {
    fn output(&mut self, _: String) {}
    fn fail(&mut self, _: String) {}
}

/// The SDK and the sandbox each write the imports out by hand, and the tests above hold them together.
#[test]
fn the_sdk_imports_what_the_wit_package_declares() {
    let mut linker = stock_linker();
    let component = Component::from_file(linker.engine(), &PATHS[0]).unwrap();
    assert!(linker.instantiate_pre(&component).is_err());
    Imports::add_to_linker::<_, HasSelf<_>>(&mut linker, |stock| stock).unwrap();
    linker.instantiate_pre(&component).unwrap();
}
