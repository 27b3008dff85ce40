//! Tools for the tests of faults: sealed records, and payments that can be counted.

use std::future::ready;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use strategy_runtime::{Effect, Policy, Tool, Tools};

/// `bank.account {id}` reads, `bank.pay` writes down its arguments, and `bank.count` reads how many
/// payments there were.
#[derive(Clone, Default)]
pub struct Bank {
    payments: Arc<Mutex<Vec<Value>>>,
    reads: Arc<AtomicU64>,
}

impl Bank {
    pub fn policy() -> Policy {
        Policy::new().allow("bank.*")
    }

    pub fn record(id: u64) -> Value {
        let (name, balance) = (["Ada", "Grace", "Edsger"][(id as usize + 2) % 3], id * 100);
        json!({ "id": id, "name": name, "balance": balance, "seal": format!("{id}/{name}/{balance}") })
    }

    pub fn tools(&self) -> Tools {
        let [reader, payer, counter] = [self.clone(), self.clone(), self.clone()];
        let account = Tool::with_call("bank.account", move |call| {
            reader.reads.fetch_add(1, Ordering::Relaxed);
            ready(Ok(Self::record(call.args["id"].as_u64().unwrap_or(1))))
        });
        let pay = Tool::with_call("bank.pay", move |call| {
            payer.payments.lock().unwrap().push(call.args);
            ready(Ok(json!({ "status": "paid" })))
        });
        let count =
            Tool::with_call("bank.count", move |_| ready(Ok(counter.payments().len().into())));
        Tools::new().with(account.effect(Effect::Read)).with(pay).with(count.effect(Effect::Read))
    }

    pub fn payments(&self) -> Vec<Value> {
        self.payments.lock().unwrap().clone()
    }

    pub fn reads(&self) -> u64 {
        self.reads.load(Ordering::Relaxed)
    }
}
