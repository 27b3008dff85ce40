//! The soak's REPLs, in Python, or in JavaScript and TypeScript together.

use std::fs;

use serde_json::json;
use strategy_runtime::{Cancel, Outcome, Repl, Report, Run, Strategy};

use crate::jobs::{Host, policy};
use crate::{javascript, python};

/// The cells of run `n`, whose input is `n`. Their sources are in all three languages at once.
pub struct Cells<'a> {
    pub host: &'a Host,
    pub repl: Repl,
    pub n: u64,
}

const SETS: &str = "a = await tool('double', input)";

impl Cells<'_> {
    /// A cell that raises keeps what it set, and the latest replays with those before it.
    pub async fn sound(&self) {
        self.ends(self.cell(1, SETS), Outcome::Ok).await;
        self.ends(self.cell(2, "a += 1; missing()"), Outcome::Failed).await;
        let last = self.gives(2 * self.n + 1).await;
        assert_eq!(self.host.runtime.replay(last.record()).await.unwrap().divergence, None);
        self.repl.reset().await.unwrap();
    }

    /// A cell that is stopped or dropped loses what it set, so the REPL is rebuilt.
    pub async fn hostile(&self) {
        self.ends(self.cell(1, SETS), Outcome::Ok).await;
        if self.n / 1000 % 5 == 4 {
            let called = Cancel::new();
            let cell = self.cell(2, "a = 0; await tool('hang')").tools(self.host.hanging(&called));
            tokio::select! {
                report = cell => panic!("a hung cell ended: {report:?}"),
                () = called.cancelled() => {}
            }
        } else {
            let script = if self.is_python() {
                python::hostile(self.n)
            } else {
                javascript::hostile(self.n)
            };
            let cell = self.cell(2, &format!("a = 0;\n{}", script.source));
            self.ends(cell.policy(policy(script.limits)), script.outcome).await;
        }
        self.gives(2 * self.n).await;
        self.repl.reset().await.unwrap();
    }

    /// It is left open, so its interpreter stays until others push it out.
    pub async fn on_disk(&self) {
        self.repl.reset().await.unwrap();
        let first = self.ends(self.cell(1, SETS), Outcome::Ok).await;
        for report in [first, self.gives(2 * self.n).await] {
            fs::remove_file(report.journal.unwrap()).unwrap();
        }
    }

    fn is_python(&self) -> bool {
        self.n.is_multiple_of(3)
    }

    fn cell(&self, number: u64, source: &str) -> Run {
        let script = if self.is_python() {
            Strategy::python(source)
        } else if (self.n + number).is_multiple_of(2) {
            Strategy::javascript(source)
        } else {
            Strategy::typescript(source)
        };
        let run = self.repl.run(&script).input(self.n.into());
        run.tools(self.host.hanging(&Cancel::new())).policy(policy(&[]))
    }

    async fn ends(&self, cell: Run, outcome: Outcome) -> Report {
        let report = cell.await.unwrap();
        assert_eq!(report.outcome, outcome, "a cell of {}: {:?}", self.n, report.error);
        report
    }

    async fn gives(&self, value: u64) -> Report {
        let report = self.ends(self.cell(3, "a"), Outcome::Ok).await;
        assert_eq!(report.output, json!(value), "the last cell of {}", self.n);
        report
    }
}
