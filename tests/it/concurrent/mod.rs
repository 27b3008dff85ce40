//! Calls that a guest starts without waiting for them.

mod chaos;
mod command;
mod live;
mod stops;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use strategy_runtime::{CallStatus, Effect, Policy, Report, Run, Tool, Tools};
use tokio::sync::watch;

use crate::hardening::cases::tasks::DRIVER;
use crate::support::{limited, runtime};

/// Spells out each `TOOL(ARGS)` as a request to `t.TOOL`, and ends each step. The steps are those
/// of tests/guests/tasks.wat.
fn steps(short: &str) -> Value {
    let spelt = |step: &str| match step.strip_suffix(')').and_then(|step| step.split_once('(')) {
        Some((head, args)) => format!("{}{{'tool':'t.{}','args':{args}}};", &head[..1], &head[2..]),
        None => format!("{step};"),
    };
    short.split_whitespace().map(spelt).collect::<String>().into()
}

pub fn policy(limits: &[(&str, &str)]) -> Policy {
    limited(&[&[("timeout", "3m"), ("compile_timeout", "none")], limits].concat()).allow("t.*")
}

/// Tools that wait for each other, so that no test depends on time.
///
/// `t.read` and `t.write` take a name, or `[NAME, AFTER]`. Each notes `NAME`, waits until `AFTER`
/// has been noted, and answers `NAME`. One that is dropped before that notes `NAME dropped`.
#[derive(Clone)]
pub struct Board(Arc<watch::Sender<Vec<String>>>);

impl Board {
    pub fn new() -> Self {
        Self(Arc::new(watch::Sender::new(Vec::new())))
    }

    fn note(&self, text: &str) {
        self.0.send_modify(|notes| notes.push(text.into()));
    }

    pub fn notes(&self) -> Vec<String> {
        self.0.borrow().clone()
    }

    async fn until(&self, text: &str) {
        self.0.subscribe().wait_for(|notes| notes.iter().any(|note| note == text)).await.unwrap();
    }

    pub fn tools(&self) -> Tools {
        struct Unanswered(Board, Option<String>);
        impl Drop for Unanswered {
            fn drop(&mut self) {
                if let Some(name) = &self.1 {
                    self.0.note(&format!("{name} dropped"));
                }
            }
        }
        let tool = |name| {
            let board = self.clone();
            Tool::new(name, move |args: Value| {
                let name = args.as_str().or(args[0].as_str()).unwrap().to_owned();
                board.note(&name);
                let mut call = Unanswered(board.clone(), Some(name));
                async move {
                    if let Some(after) = args[1].as_str() {
                        call.0.until(after).await;
                    }
                    Ok(call.1.take())
                }
            })
        };
        Tools::new()
            .with(tool("t.read").effect(Effect::Read))
            .with(tool("t.write"))
            .with(tool("t.pay"))
    }

    fn run(&self, short: &str) -> Run {
        runtime().run(&DRIVER).input(steps(short)).tools(self.tools()).policy(policy(&[]))
    }
}

fn answer(seq: u64, name: &str) -> Value {
    json!([seq, { "ok": name }])
}

pub fn statuses(report: &Report) -> Vec<CallStatus> {
    report.calls.iter().map(|call| call.status).collect()
}

fn waiting(report: &Report) -> BTreeSet<u64> {
    report.waiting.iter().filter_map(|request| request.seq).collect()
}

pub async fn assert_replays(report: &Report) {
    let replayed = runtime().replay(report.record()).limits(policy(&[]).limits).await.unwrap();
    assert_eq!(replayed.divergence, None);
    assert_eq!((replayed.outcome, &replayed.output), (report.outcome, &report.output));
    assert_eq!(replayed.calls, report.calls);
}
