//! What a REPL's cell adds to a run: a failure that the guest outlives, and what the next inherits.

use super::Host;
use crate::journal::{Ending, Start};
use crate::{Diagnostic, Error, Outcome, Result};

impl Host {
    pub fn cell_number(&self) -> u64 {
        self.start.cell.as_ref().map_or(0, |cell| cell.number)
    }

    /// Notes why the guest fails once it has returned. The first cause stands.
    pub fn raise(&mut self, report: &[u8]) {
        if self.raised.is_none() {
            self.raised = Some(self.failure(report));
        }
    }

    /// Refuses a next cell with other directories, whose descriptors would be those of open files.
    pub fn refuse_other_grants(&mut self, next: &Start) -> Result<()> {
        let has_open_files = self.files.table().is_ok_and(|table| table.opened() > 0);
        let [before, now] = [&*self.start, next].map(|it| it.dirs.iter().map(|dir| &dir.guest));
        if !has_open_files || before.eq(now) {
            return Ok(());
        }
        Err(Error::invalid("the REPL has a file open, so its directories cannot change")
            .with_help("close the file in a cell that has the same directories as the last"))
    }

    /// Takes over all that the guest of an earlier cell may still refer to.
    pub fn inherit(&mut self, earlier: &mut Self) {
        self.standard = earlier.standard;
        self.files.inherit(&mut earlier.files);
    }

    /// Decides whether a cell's REPL goes on from the state that it has left, and warns if not. A
    /// guest that has not returned was cut off in the middle of its interpreter.
    pub fn end_cell(&self, ending: &mut Ending, has_returned: bool) {
        if self.start.cell.is_none() {
            return;
        }
        // Made-up replies must not lead to real calls in a later cell.
        let is_real = !self.start.dry_run && self.start.virtual_clock.is_none();
        ending.kept = has_returned && ending.outcome.is_final() && is_real;
        if !ending.kept && ending.outcome != Outcome::Suspended {
            let mut message = "the REPL is as it was before this cell".to_owned();
            if is_real && (ending.usage.calls > 0 || self.start.dirs.iter().any(|dir| dir.writable))
            {
                message += ", but what the cell did with tools and files stands";
            }
            ending.warnings.push(Diagnostic::new(message));
        }
    }
}
