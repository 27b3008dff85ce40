//! REPLs: cells that go on from one another, in a warm host and after a rebuild.

mod command;
mod javascript;
mod python;
mod records;
mod stops;

use serde_json::Value;
use strategy_runtime::{Outcome, Policy, Repl, Report, Run, Runtime, Strategy};

use crate::support::{Home, Shop, builder};

/// One REPL, and the tools of its cells.
struct Work {
    runtime: Runtime,
    repl: Repl,
    shop: Shop,
    home: Home,
    script: fn(&str) -> Strategy,
}

impl Work {
    /// A REPL in a store, whose interpreter is kept between cells or else rebuilt for each.
    fn new(script: fn(&str) -> Strategy, is_warm: bool) -> Self {
        let home = Home::new();
        let runtime = builder().store(home.store()).warm_repls(is_warm.into()).build().unwrap();
        Self { repl: runtime.repl("work").unwrap(), runtime, shop: Shop::new(), home, script }
    }

    /// No cell may be able to tell the two apart.
    fn warm_and_cold(script: fn(&str) -> Strategy) -> [Self; 2] {
        [true, false].map(|is_warm| Self::new(script, is_warm))
    }

    fn cell(&self, source: &str) -> Run {
        let run = self.repl.run(&(self.script)(source));
        run.tools(self.shop.tools()).policy(Policy::new().allow("shop.*"))
    }

    async fn value(&self, source: &str) -> Value {
        ok(self.cell(source).await.unwrap()).output
    }

    async fn error(&self, source: &str) -> String {
        let report = self.cell(source).await.unwrap();
        assert_eq!(report.outcome, Outcome::Failed, "{source}: {}", report.output);
        report.error.unwrap().message
    }

    async fn replays(&self, report: &Report) {
        let replayed = self.runtime.replay(report.record()).await.unwrap();
        assert_eq!(replayed.divergence, None);
        assert_eq!((replayed.outcome, &replayed.output), (report.outcome, &report.output));
    }
}

#[track_caller]
fn ok(report: Report) -> Report {
    assert_eq!(report.outcome, Outcome::Ok, "{:?}\n{}", report.error, report.stderr);
    report
}

fn warnings(report: &Report) -> String {
    report.warnings.iter().map(|warning| warning.message.clone() + "\n").collect()
}
