//! Getting the guest that a REPL's cell starts on: the one that waits, or else one that has followed
//! the journals of the earlier cells. That makes no call and touches no file.

use std::pin::pin;
use std::sync::Arc;

use super::assemble::{Guest, Record};
use super::execution::{Execution, supervise};
use super::repl::language_of_cell;
use super::setup::Setup;
use crate::base::outcome::Stop;
use crate::base::remedy::Remedy;
use crate::base::units::show_duration;
use crate::files::Files;
use crate::host::RunFiles;
use crate::journal::{AtEnd, Cell, Cells, Clock, changed_cell};
use crate::{Diagnostic, Journal, Limit, Limits, Outcome, Result, Runtime, Strategy};

/// How many timeouts a rebuild may take. A short one counts as the default.
const TIMEOUTS: u32 = 10;

impl Runtime {
    pub(super) async fn guest_of_cell(
        &self,
        cell: &Cell,
        script: &Strategy,
        setup: &Setup,
        record: &Record<'_>,
    ) -> Result<Guest> {
        language_of_cell(script)?;
        let Some(after) = &cell.after else { return self.new_guest(script, setup).await };
        let mut limits = setup.policy.limits;
        // A replay is there to check the journals, and has the limits that it was given.
        if !matches!(record, Record::Follow(_, AtEnd::Adopt | AtEnd::Compare)) {
            if let Some((warm, bytes)) = self.0.repls.take_warm(&cell.repl, after)
                && limits.memory.exceeded_by(bytes).is_none()
            {
                return Ok(Guest::Earlier(warm));
            }
            // The earlier cells had limits of their own.
            limits = Limits {
                timeout: Limit::Lifted,
                fuel: Limit::Lifted,
                max_calls: Limit::Lifted,
                max_message: Limit::Lifted,
                ..limits
            };
        }
        let cells = match record {
            Record::New(_) => self.cells(&cell.repl),
            Record::Follow(journal, _) => Cells::of(journal, self.store())?,
        };
        Box::pin(self.rebuild(cell, &cells, script, setup, limits)).await
    }

    async fn rebuild(
        &self,
        cell: &Cell,
        cells: &Cells,
        script: &Strategy,
        setup: &Setup,
        limits: Limits,
    ) -> Result<Guest> {
        let mut guest = self.new_guest(script, setup).await?;
        let timeout = setup.policy.limits.timeout.max(Limits::default().timeout).ceiling();
        let timeout = timeout.map(|timeout| timeout.saturating_mul(TIMEOUTS));
        let clock = Clock::new(timeout.map_or(Limit::Lifted, Limit::At));
        for link in cells.before(cell)? {
            if matches!(guest, Guest::Stopped(_)) {
                break;
            }
            let journal = cells.follow(&link)?;
            let mut own = Setup { cancel: setup.cancel.child(), ..Setup::default() };
            own.policy.limits = limits;
            let start = Arc::clone(&journal.start);
            let files = RunFiles::new(Files::detached(start.guest_paths()));
            let record = Record::Follow(&journal, AtEnd::Adopt);
            let mut execution = self.assemble_on(guest, script, start, own, files, record).await?;
            let ran = supervise(pin!(execution.run("cell")), &clock, &setup.cancel).await;
            guest = match (ran, timeout) {
                (Err(Stop::Halt(Outcome::Timeout, _)), Some(timeout)) => {
                    let message =
                        format!("rebuilding the REPL took longer than {}", show_duration(timeout));
                    let help =
                        format!("use a REPL of another name, or {}", Remedy::Raise("timeout"));
                    Guest::Stopped(Stop::limit(Outcome::Timeout, message, help))
                }
                (Ok(stop) | Err(stop), _) => after_following(&journal, execution, stop)?,
            };
            // Many short cells would otherwise never hand back the thread.
            tokio::task::coop::consume_budget().await;
        }
        Ok(guest)
    }
}

/// The guest that has followed an earlier cell's journal, provided that it did just what that says.
fn after_following(journal: &Journal, mut execution: Execution, stop: Stop) -> Result<Guest> {
    match stop {
        Stop::Refused(error) => Err(error),
        Stop::Halt(outcome, error) if !outcome.is_final() => {
            let number = execution.host().cell_number();
            let message = format!("while cell {number} was rebuilt, {}", error.message);
            Ok(Guest::Stopped(Stop::halt(outcome, Diagnostic { message, ..*error })))
        }
        stop => {
            let ending = execution.close(stop);
            if ending.kept && execution.host().tape.check_ending(&ending).is_ok() {
                return Ok(Guest::Earlier(execution));
            }
            Err(changed_cell(journal.run_id()))
        }
    }
}
