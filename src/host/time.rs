//! The guest's clocks and sleeps.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::Host;
use crate::base::outcome::Stop;
use crate::journal::{ClockReading, Entry, Sleep};

impl Host {
    /// The guest's clocks move in steps of this many microseconds. That keeps the record of a guest
    /// that polls them small, and denies it a fine timer.
    pub const TICK_US: u64 = 100;

    /// A REPL's monotonic clock goes on from one cell to the next.
    pub fn read_clocks(&mut self) -> Result<ClockReading, Stop> {
        let before_us = self.start.cell.as_ref().map_or(0, |cell| cell.clock_us);
        let reading = self.read_own_clocks()?;
        Ok(ClockReading { at_us: reading.at_us.saturating_add(before_us), ..reading })
    }

    fn read_own_clocks(&mut self) -> Result<ClockReading, Stop> {
        let recalled = self.tape.recall(
            || json!({ "type": "clock" }),
            |step| match step {
                Entry::Clock(reading) => Ok(reading),
                other => Err(other.into()),
            },
        )?;
        if let Some(reading) = recalled {
            return Ok(reading);
        }
        let unix = match self.start.virtual_clock {
            Some(began) => began.as_duration().unsigned_abs() + self.tape.clock.elapsed(),
            None => SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
        };
        let ticked = |micros: u64| micros - micros % Self::TICK_US;
        let (at_us, unix_us) = (ticked(self.tape.now_us()), ticked(unix.as_micros() as u64));
        self.tape.record_reading(ClockReading { at_us, unix_us, reads: 1 })
    }

    /// A sleep is recorded once it is over, so that a resume never cuts one short.
    pub async fn sleep(&mut self, duration_ns: u64) -> Result<(), Stop> {
        let sleep = |at_us| Entry::Sleep(Sleep { at_us, duration_ns });
        let recalled = self.tape.recall(
            || sleep(0).action(),
            |step| match step {
                Entry::Sleep(slept) if slept.duration_ns == duration_ns => Ok(()),
                other => Err(other.into()),
            },
        )?;
        if recalled.is_some() {
            return Ok(());
        }
        // One tick more, so that the guest's coarse clocks never show a sleep as too short.
        let wait = Duration::from_nanos(duration_ns) + Duration::from_micros(Self::TICK_US);
        if self.gate.has_started_calls() {
            Box::pin(self.gate.keep_going(&mut self.tape, wait)).await?;
        } else if self.tape.clock.is_virtual() {
            self.tape.clock.skip_to(self.tape.clock.elapsed() + wait)?;
        } else {
            tokio::time::sleep(wait).await;
        }
        self.tape.record(&sleep(self.tape.now_us()))
    }
}
