//! The time that a run spends waiting for a server to start.
//!
//! It is for the audit alone. It goes with the run's next line and has none of its own, which would
//! close every journal that uses a server to older releases.

use serde::{Deserialize, Serialize};

use super::Tape;

/// A shorter wait explains no gap.
const MIN_WAIT_US: u64 = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ServerStart {
    pub server: String,
    pub from_us: u64,
    /// `None` if the run ended first.
    pub until_us: Option<u64>,
}

/// Those that are not yet on record.
#[derive(Default)]
pub(crate) struct ServerStarts(Vec<ServerStart>);

impl ServerStarts {
    pub fn take(&mut self) -> Vec<ServerStart> {
        std::mem::take(&mut self.0)
    }
}

impl Tape {
    pub fn begin_server_start(&mut self, server: &str) {
        let start = ServerStart { server: server.into(), from_us: self.now_us(), until_us: None };
        self.server_starts.0.push(start);
    }

    /// Ends the wait that was begun, if one was.
    pub fn end_server_start(&mut self) {
        let Some(start) = self.server_starts.0.pop_if(|it| it.until_us.is_none()) else { return };
        let now_us = self.now_us();
        if now_us.saturating_sub(start.from_us) >= MIN_WAIT_US {
            self.server_starts.0.push(ServerStart { until_us: Some(now_us), ..start });
        }
    }
}
