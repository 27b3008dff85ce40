//! Everything that answers a guest: tools, clocks, randomness, files and logs, live or from a
//! record. It knows nothing of WebAssembly.

mod calls;
mod cell;
mod files;
mod logs;
mod notes;
mod recorded_files;
mod time;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::Value;

pub(crate) use self::calls::Waited;
pub(crate) use self::files::RunFiles;
use self::logs::Log;
pub(crate) use self::logs::Standard;
#[cfg(feature = "component")]
pub(crate) use self::logs::Stream;
pub(crate) use self::notes::{LiteralCall, Notes};
pub(crate) use self::recorded_files::{FilePlayback, FileRecording};
use crate::base::json;
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::journal::{Ending, Start, Tape};
use crate::tools::gate::Gate;
use crate::{Diagnostic, Limits, Outcome, Usage};

/// How long a guest that lives in host calls, which cost no fuel, may keep its thread.
const TURN: Duration = Duration::from_millis(1);
/// How much randomness is made between two looks at the deadline.
const RANDOM_CHUNK: usize = 1 << 20;

pub(crate) struct Host {
    pub start: Arc<Start>,
    pub tape: Tape,
    pub gate: Gate,
    pub files: RunFiles,
    pub notes: Notes,
    /// The reply that the guest is to fetch next.
    pub reply: Option<Vec<u8>>,
    output: Option<Vec<u8>>,
    /// Why a guest that goes on to return has failed.
    raised: Option<Stop>,
    /// The descriptors of stdin, stdout and stderr, which the guest can renumber and close.
    standard: [Option<u32>; 3],
    stdin_offset: usize,
    stdout: Log,
    stderr: Log,
    random: Option<Box<ChaCha20Rng>>,
    turn_began: Instant,
}

impl Host {
    pub fn new(start: Arc<Start>, tape: Tape, gate: Gate, files: RunFiles) -> Self {
        Self {
            start,
            tape,
            gate,
            files,
            notes: Notes::default(),
            reply: None,
            output: None,
            raised: None,
            standard: [0, 1, 2].map(Some),
            stdin_offset: 0,
            stdout: Log::default(),
            stderr: Log::default(),
            random: None,
            turn_began: Instant::now(),
        }
    }

    /// The limits in force, which on a replay or a resume are not those of `start`.
    pub fn limits(&self) -> &Limits {
        &self.gate.policy.limits
    }

    pub fn is_script(&self) -> bool {
        self.start.program.script.is_some()
    }

    /// Ends every host call. Fuel does not measure the host's work, so this is where a guest that
    /// loops over costly calls meets its deadline and lets other runs have the thread.
    pub async fn after_call(&mut self) -> Result<(), Stop> {
        self.tape.settle()?;
        self.tape.clock.check_virtual()?;
        if self.turn_began.elapsed() > TURN {
            tokio::task::yield_now().await;
            self.turn_began = Instant::now();
        }
        Ok(())
    }

    pub fn set_output(&mut self, json: &[u8]) -> Result<(), Stop> {
        self.limits().check_json("the output", json)?;
        self.output = Some(json.to_vec());
        Ok(())
    }

    /// Copies out the next part of the input, and says how much that was.
    pub fn read_stdin(&mut self, buffer: &mut [u8]) -> usize {
        let rest = &self.start.input.get().as_bytes()[self.stdin_offset..];
        let length = rest.len().min(buffer.len());
        buffer[..length].copy_from_slice(&rest[..length]);
        self.stdin_offset += length;
        length
    }

    /// ChaCha20 keyed with the seed alone, so a record needs only that. Changing the stream would
    /// break the replay of every stored journal.
    pub fn fill_random(&mut self, buffer: &mut [u8]) {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.start.seed.to_le_bytes());
        self.random.get_or_insert_with(|| Box::new(ChaCha20Rng::from_seed(key))).fill_bytes(buffer);
    }

    /// As [`fill_random`](Self::fill_random), for a buffer of any size.
    pub async fn fill_random_in_turns(&mut self, buffer: &mut [u8]) -> Result<(), Stop> {
        for chunk in buffer.chunks_mut(RANDOM_CHUNK) {
            self.fill_random(chunk);
            self.after_call().await?;
        }
        Ok(())
    }

    /// Sums up a run that `stop` ended. The sandbox's share of `usage` is given.
    pub fn ending(&mut self, stop: Stop, usage: Usage) -> Ending {
        self.tape.clock.set_fuel(usage.fuel);
        self.gate.drop_calls(&mut self.tape);
        let mut ending = Ending {
            at_us: self.tape.now_us(),
            logs_truncated: self.stdout.truncated || self.stderr.truncated,
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            usage: Usage {
                wall_ms: self.tape.clock.used().as_micros() as f64 / 1e3,
                calls: self.tape.tally.call_count(),
                disk_bytes: self.files.bytes_added,
                journal_bytes: self.tape.bytes(),
                ..usage
            },
            server_starts: self.tape.server_starts.take(),
            ..Ending::bare(Outcome::Interrupted)
        };
        let stop = match (stop, self.raised.take()) {
            (Stop::Exit(0), Some(raised)) => raised,
            (stop, _) => stop,
        };
        let exited = matches!(stop, Stop::Exit(_));
        match stop {
            Stop::Exit(0) => (ending.outcome, ending.exit_code) = (Outcome::Ok, Some(0)),
            Stop::Exit(status) => {
                (ending.outcome, ending.exit_code) = (Outcome::Failed, Some(status));
                ending.error =
                    Some(Diagnostic::new(format!("the strategy exited with status {status}")));
            }
            Stop::Halt(outcome, error) => {
                (ending.outcome, ending.error) = (outcome, Some(*error));
                ending.exit_code = (outcome == Outcome::Failed).then_some(1);
            }
            Stop::Suspend(waiting) => {
                (ending.outcome, ending.waiting) = (Outcome::Suspended, waiting)
            }
            Stop::Blocked(blocked) => {
                ending.outcome = Outcome::Suspended;
                (ending.waiting, ending.error) = (vec![blocked.0], Some(blocked.1));
            }
            Stop::EndOfRecord | Stop::Diverged(_) | Stop::Refused(_) => {}
        }
        self.add_output(&mut ending, exited);
        ending.warnings.extend(self.start.cell.as_ref().and_then(|cell| cell.warning.clone()));
        ending.warnings.extend_from_slice(&self.tape.tally.warnings);
        ending.warnings.append(&mut self.notes.warnings);
        ending
    }

    fn add_output(&mut self, ending: &mut Ending, exited: bool) {
        match self.output.as_deref().map(json::parse) {
            Some(Ok(output)) => ending.output = output,
            Some(Err(fault)) if ending.outcome == Outcome::Ok => {
                ending.outcome = Outcome::Failed;
                ending.error = Some(Diagnostic::new(format!("the output {fault}")));
            }
            None if exited && !self.is_script() => {
                ending.output = Value::String(ending.stdout.clone());
                if self.stdout.truncated {
                    let cut = Diagnostic::new("the output is stdout, which was cut short");
                    self.notes.warn(cut.with_help(Remedy::Raise("max_log")));
                }
            }
            _ => {}
        }
    }
}
