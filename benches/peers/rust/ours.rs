//! This product, with its default limits and its journal in memory.

use std::sync::{Arc, LazyLock};

use strategy_runtime::{Outcome, Policy, Runtime, Strategy, Tool, Tools};

use crate::{LANES, Runner, tool};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn runner(strategy: Strategy) -> Runner {
    let named = |name| Tool::new(name, move |args| async move { Ok(tool(name, args).await) });
    let tools = ["add", "slow", "hold"].map(named).into_iter().fold(Tools::new(), Tools::with);
    let mut policy = Policy::new().allow("*");
    policy.limits.set("concurrency", &LANES.to_string()).unwrap();
    Arc::new(move || {
        let run = RUNTIME.run(&strategy).tools(tools.clone()).policy(policy.clone());
        Box::pin(async move {
            let report = run.await.unwrap();
            assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
            report.output
        })
    })
}
