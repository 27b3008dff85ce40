//! How calls to each upstream server have gone lately.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use jiff::Timestamp;
use serde::Serialize;

use super::lock;
use crate::{CallStatus, CallSummary, Tools};

const WINDOW: usize = 100;

pub(super) struct Upstream(HashMap<String, Mutex<CallHistory>>);

#[derive(Default)]
struct CallHistory {
    succeeded: VecDeque<bool>,
    last_success: Option<Timestamp>,
}

#[derive(Default, Serialize)]
pub(super) struct UpstreamHealth {
    calls: usize,
    successes: usize,
    last_success: Option<Timestamp>,
}

impl Upstream {
    pub fn new(tools: &Tools) -> Self {
        Self(tools.sources().map(|(name, _)| (name.into(), Mutex::default())).collect())
    }

    pub fn note(&self, call: &CallSummary) {
        let record = call.tool.split_once('.').and_then(|(server, _)| self.0.get(server));
        let Some(record) = record.filter(|_| call.status != CallStatus::Denied) else { return };
        let (mut record, succeeded) = (lock(record), call.status == CallStatus::Ok);
        if record.succeeded.len() == WINDOW {
            record.succeeded.pop_front();
        }
        record.succeeded.push_back(succeeded);
        record.last_success = succeeded.then(Timestamp::now).or(record.last_success);
    }

    pub fn recent(&self, server: &str) -> UpstreamHealth {
        self.0.get(server).map(lock).map_or_else(UpstreamHealth::default, |record| UpstreamHealth {
            calls: record.succeeded.len(),
            successes: record.succeeded.iter().filter(|&&succeeded| succeeded).count(),
            last_success: record.last_success,
        })
    }
}
