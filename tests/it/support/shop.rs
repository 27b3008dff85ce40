//! Tools with effects that a test can count.

use std::future::{pending, ready};
use std::sync::{Arc, Mutex};

use serde_json::json;
use strategy_runtime::{Effect, Tool, Tools};

/// `shop.price` reads, `shop.pay` writes down its number, and `shop.hang` never answers.
#[derive(Clone, Default)]
pub struct Shop(Arc<Mutex<Vec<u64>>>);

impl Shop {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn tools(&self) -> Tools {
        let paid = Arc::clone(&self.0);
        let pay = move |amount: u64| {
            paid.lock().unwrap().push(amount);
            ready(Ok(amount))
        };
        Tools::new()
            .with(Tool::with_call("shop.price", |_| ready(Ok(json!(5)))).effect(Effect::Read))
            .with(Tool::new("shop.pay", pay))
            .with(Tool::with_call("shop.hang", |_| pending()))
    }

    pub fn paid(&self) -> Vec<u64> {
        self.0.lock().unwrap().clone()
    }
}
