//! The guest's tool calls: those that it waits for, and those that it starts and collects later.

use std::time::Duration;

use super::Host;
use crate::base::outcome::Stop;

/// How a wait for a started call ended.
pub(crate) enum Waited {
    /// The reply, of this length, is there for the guest to fetch.
    Answered {
        seq: u64,
        length: usize,
    },
    TimedOut,
    /// No call is out, and there was no timeout to wait for.
    Idle,
}

impl Host {
    /// Passes a message through the gate, and keeps the reply for the guest to fetch.
    pub async fn dispatch(&mut self, message: &[u8]) -> Result<usize, Stop> {
        self.limits().check_json("the request", message)?;
        let reply = self.gate.dispatch(&mut self.tape, message).await?;
        Ok(self.reply.insert(reply).len())
    }

    /// Keeps, for the guest to fetch, a reply that says which tool a name means.
    pub async fn resolve_name(&mut self, written: &[u8]) -> Result<usize, Stop> {
        self.limits().check_message("the tool's name", written.len())?;
        let reply = self.gate.resolve(&mut self.tape, &String::from_utf8_lossy(written)).await?;
        Ok(self.reply.insert(reply.get().into()).len())
    }

    pub async fn start_call(&mut self, request: &[u8]) -> Result<u64, Stop> {
        self.limits().check_json("the request", request)?;
        self.gate.start(&mut self.tape, request).await
    }

    pub async fn wait_for_call(&mut self, timeout_ns: Option<u64>) -> Result<Waited, Stop> {
        if !self.gate.has_started_calls() {
            let Some(timeout_ns) = timeout_ns else { return Ok(Waited::Idle) };
            if timeout_ns > 0 {
                self.sleep(timeout_ns).await?;
            }
            return Ok(Waited::TimedOut);
        }
        // As in a sleep, the guest's coarse clocks must never show the wait as too short.
        let longer = Duration::from_micros(if timeout_ns == Some(0) { 0 } else { Self::TICK_US });
        let Some((seq, reply)) = self.gate.wait(&mut self.tape, timeout_ns, longer).await? else {
            return Ok(Waited::TimedOut);
        };
        let reply = Box::<str>::from(reply).into_boxed_bytes().into_vec();
        Ok(Waited::Answered { seq, length: self.reply.insert(reply).len() })
    }

    pub async fn cancel_call(&mut self, seq: u64) -> Result<(), Stop> {
        self.gate.cancel_call(&mut self.tape, seq).await
    }

    /// Deals with the calls that were under way when the guest stopped, and gives the stop that counts.
    pub async fn finish_calls(&mut self, stop: Stop) -> Stop {
        let (stop, never_awaited) = self.gate.finish(&mut self.tape, stop).await;
        if let Some(warning) = never_awaited {
            self.notes.warn(warning);
        }
        stop
    }
}
