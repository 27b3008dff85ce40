//! Chaos campaigns.

mod command;
mod planted;
mod schedules;
mod verdicts;
mod writes;
mod wrong_writes;

use serde_json::json;
use strategy_runtime::Strategy;
use strategy_runtime::chaos::{Campaign, Results, Verdict};

use crate::support::bank::Bank;
use crate::support::runtime;

/// A script that can use what the planted strategies share.
fn script(source: &str) -> Strategy {
    Strategy::rhai(&[include_str!("../../planted/prelude.rhai"), source].concat())
}

fn campaign(bank: &Bank, strategy: &Strategy) -> Campaign {
    Campaign::new(runtime(), strategy).tools(bank.tools()).policy(Bank::policy()).seed(7)
}

/// A few trials of one fault.
fn trying(fault: &str, source: &str) -> Campaign {
    campaign(&Bank::default(), &script(source)).faults([fault.parse().unwrap()]).trials(10)
}

fn first_verdict(results: &Results) -> Verdict {
    json!(results)["samples"][0]["verdict"].as_str().unwrap().parse().unwrap()
}
