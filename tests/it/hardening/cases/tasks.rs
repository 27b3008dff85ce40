//! Generated programs of started calls, with timeouts, cancellations and approvals among them. A
//! replay is the live run again, and a resume from any byte repeats no write.

use std::collections::BTreeSet;
use std::future::ready;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{
    CallStatus, Decision, Effect, Journal, OnUnknown, Outcome, Policy, RecordedCall, Report,
    Strategy, Tool, Tools, WaitReason, Waiting,
};
use tempfile::TempDir;

use super::Dice;
use super::scripts::{OnPanic, cut};
use super::world::{Shop, assert_sound, policy, wait};
use crate::support::runtime;

/// The guest of tests/guests/tasks.wat, which explains its steps.
pub static DRIVER: LazyLock<Strategy> =
    LazyLock::new(|| Strategy::wasm(include_str!("../../../guests/tasks.wat")).named("tasks.wat"));

pub const TOOLS: &[&str] = &[
    "shop.put",
    "shop.pay",
    "shop.pay",
    "shop.refund",
    "shop.get",
    "shop.slow",
    "shop.slow",
    "echo",
    "shop.broken",
    "vault.open",
];

/// A [`Shop`] with slow tools, and an approver who has to think once about some refunds.
#[derive(Clone, Default)]
pub struct SlowShop {
    shop: Shop,
    payments: Arc<Mutex<Vec<(u64, Value)>>>,
    deferred: Arc<Mutex<BTreeSet<u64>>>,
}

impl SlowShop {
    pub fn tools(&self) -> Tools {
        let write = |name, least_ms: u64| {
            let payments = Arc::clone(&self.payments);
            Tool::with_call(name, move |call| {
                let seq = call.id().rsplit(':').next().unwrap().parse().unwrap();
                payments.lock().unwrap().push((seq, call.args));
                after(least_ms + seq % 3, json!({ "receipt": seq }))
            })
        };
        let slow = Tool::with_call("shop.slow", |call| after(2, call.args)).effect(Effect::Read);
        self.shop
            .tools()
            .with(write("shop.pay", 0))
            .with(write("shop.refund", 0))
            .with(write("shop.late", 30))
            .with(slow)
    }

    fn approver(&self) -> impl Fn(Waiting) -> std::future::Ready<Decision> + use<> {
        let deferred = Arc::clone(&self.deferred);
        move |request| {
            ready(match request.seq.unwrap() {
                seq if seq % 2 == 0 && deferred.lock().unwrap().insert(seq) => Decision::Defer,
                seq if is_rejected(seq) => Decision::Reject("no".into()),
                _ => Decision::Approve,
            })
        }
    }

    fn writes(&self) -> Vec<(u64, Value)> {
        [self.shop.writes(), self.payments.lock().unwrap().clone()].concat()
    }
}

fn is_rejected(seq: u64) -> bool {
    seq.is_multiple_of(3)
}

async fn after(ms: u64, value: Value) -> Result<Value, strategy_runtime::ToolError> {
    if ms > 0 {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }
    Ok(value)
}

pub fn check(dice: &mut Dice<'_>) -> &'static str {
    let steps = program(dice);
    let _steps = OnPanic(&steps);
    check_strategy(dice, &DRIVER, steps.as_str().into())
}

/// Runs a strategy that uses a [`SlowShop`] to its end, and again from a cut in its journal.
pub fn check_strategy(dice: &mut Dice<'_>, strategy: &Strategy, input: Value) -> &'static str {
    let granted = policy(&[("concurrency", dice.pick(&["16", "1", "2", "3"]))]).ask("shop.refund");
    let mut first = granted.clone();
    if dice.one_in(4) {
        let (name, most) = dice.pick(&[("max_calls", 12), ("max_journal", 6000)]);
        first.limits.set(name, &(1 + dice.up_to(most)).to_string()).unwrap();
    }
    let shop = SlowShop::default();
    let run = runtime().run(strategy).input(input).tools(shop.tools()).policy(first);
    let mut live = wait(run.approver(shop.approver())).unwrap();
    assert_sound(runtime(), &live);
    if !matches!(live.outcome, Outcome::Ok | Outcome::Failed) {
        // Neither a limit nor an approval may leave a write unknown, so no choice is needed.
        live = see_through(live.record(), &shop, &granted, OnUnknown::Suspend);
    }
    assert_writes_on_record(&live, &shop.writes(), &[]);

    let (folder, second_shop) = (TempDir::new().unwrap(), SlowShop::default());
    let prefix = cut(dice, &live, &folder);
    let before = calls(&prefix);
    let resumed = see_through(&prefix, &second_shop, &granted, OnUnknown::Fail);
    let sent: Vec<_> = before.iter().filter(|call| call.effect.is_some()).map(|c| c.seq).collect();
    assert_writes_on_record(&resumed, &second_shop.writes(), &sent);
    assert_eq!(resumed.outcome, live.outcome);
    // What was settled stays so, a cancellation too.
    let after = calls(resumed.record());
    for was in before.iter().filter(|was| was.reply.is_some()) {
        let is = &after[was.seq as usize - 1];
        assert_eq!((was.seq, &was.reply, was.status), (is.seq, &is.reply, is.status));
    }
    let is_cancelled = |call: &RecordedCall| matches!(&call.reply, Some(Err(error)) if error.message.contains("cancelled"));
    if before.iter().any(|call| call.reply.is_none() && call.effect == Some(Effect::Write)) {
        "cut with a write out"
    } else if before.iter().any(is_cancelled) {
        "cut after a cancellation"
    } else if !shop.deferred.lock().unwrap().is_empty() {
        "suspended"
    } else {
        "plain"
    }
}

/// Resumes a run until it has finished.
fn see_through(from: &Journal, shop: &SlowShop, policy: &Policy, on_unknown: OnUnknown) -> Report {
    let mut journal = from.clone();
    for _ in 0..100 {
        let resume = runtime().resume(&journal).on_unknown(on_unknown).approver(shop.approver());
        let report = wait(resume.tools(shop.tools()).policy(policy.clone())).unwrap();
        assert_sound(runtime(), &report);
        if report.outcome != Outcome::Suspended {
            return report;
        }
        assert!(!report.waiting.is_empty());
        assert!(report.waiting.iter().all(|request| request.reason == WaitReason::Approval));
        journal = report.record().clone();
    }
    panic!("it never finished");
}

/// `made` are the writes that reached a tool, and `earlier` the calls that another process sent.
fn assert_writes_on_record(report: &Report, made: &[(u64, Value)], earlier: &[u64]) {
    assert!(matches!(report.outcome, Outcome::Ok | Outcome::Failed), "{:?}", report.error);
    let calls = calls(report.record());
    assert!(calls.iter().map(|call| call.seq).eq(1..=report.usage.calls));
    for call in &calls {
        assert!(call.reply.is_some(), "call {} was lost", call.seq);
        let mine: Vec<_> = made.iter().filter(|(seq, _)| *seq == call.seq).collect();
        let is_barred = &*call.tool == "shop.refund" && is_rejected(call.seq);
        let allowed = match (call.effect, call.status) {
            _ if is_barred || earlier.contains(&call.seq) => 0..=0,
            (Some(Effect::Write), CallStatus::Ok) => 1..=1,
            (Some(Effect::Write), CallStatus::Unknown) => 0..=1,
            _ => 0..=0,
        };
        assert!(allowed.contains(&mine.len()), "{call:?} was made {} times", mine.len());
        assert!(mine.iter().all(|(_, args)| *args == call.args));
    }
    assert!(made.iter().all(|(seq, _)| *seq <= report.usage.calls));
}

fn calls(journal: &Journal) -> Vec<RecordedCall> {
    journal.calls().unwrap().map(Result::unwrap).collect()
}

fn program(dice: &mut Dice<'_>) -> String {
    let (mut steps, mut calls) = (String::new(), 0_usize);
    for _ in 0..4 + dice.up_to(24) {
        let mut request = |dice: &mut Dice<'_>| {
            calls += 1;
            format!("{{'tool':'{}','args':", dice.pick(TOOLS))
        };
        steps += &match dice.up_to(15) {
            0..4 => format!("s{}{}}};", request(dice), dice.up_to(99)),
            // Its arguments are the latest answer, so it depends on the order of the answers.
            4 | 5 => format!("u{};", request(dice)),
            6 => format!("d{}1}};", request(dice)),
            7 => format!("d[{}1}},{}2}}];", request(dice), request(dice)),
            8 => "w;".into(),
            9 | 10 => format!("w{};", dice.pick(&[0, 1, 1500])),
            11..14 => format!("c{};", calls.saturating_sub(dice.up_to(2))),
            _ => dice.pick(&["t;", "z100;", "t;t;", "a;"]).into(),
        };
    }
    steps + dice.pick(&["a;", "a;", "", "f;"])
}
