//! `Repl`: scripts that run one after another on the same interpreter.

use std::sync::Arc;
use std::time::Duration;

use super::execution::{Execution, supervise};
use super::setup::Setup;
use crate::base::outcome::Stop;
use crate::base::text::{clip, counted};
use crate::host::Host;
use crate::journal::{
    Cell, Cells, Clock, Ending, MAX_REPL_NAME_BYTES, ReplLock, Start, changed_cell, check_repl_name,
};
use crate::language::Language;
use crate::{
    CallStatus, Diagnostic, Error, ErrorKind, Journal, Outcome, Result, Run, Runtime, Strategy,
};

/// How long a cell waits before it looks again at a REPL that is busy.
const PAUSE: Duration = Duration::from_millis(2);

/// A named series of Python, JavaScript or TypeScript scripts, its *cells*, each of which has the
/// variables, functions and imports of those before it. Cheap to clone.
///
/// Each cell is a run with its own limits, report and journal, and `memory` bounds all that the REPL
/// holds. A cell that raises leaves what it had set. One that is stopped leaves the state from before
/// it. With a [`Store`](crate::Store) a REPL outlives the process: it is rebuilt from the journals,
/// and no effect is repeated.
///
/// ```
/// # #[cfg(feature = "python")]
/// # #[tokio::main]
/// # async fn main() -> strategy_runtime::Result<()> {
/// use strategy_runtime::{Runtime, Strategy};
///
/// let repl = Runtime::new()?.repl("work")?;
/// repl.run(&Strategy::python("total = 40")).await?;
/// assert_eq!(repl.run(&Strategy::python("total + 2")).await?.output, 42);
/// # Ok(())
/// # }
/// # #[cfg(not(feature = "python"))]
/// # fn main() {}
/// ```
#[derive(Clone, Debug)]
pub struct Repl {
    runtime: Runtime,
    name: Arc<str>,
}

impl Repl {
    pub(super) fn new(runtime: &Runtime, name: &str) -> Result<Self> {
        check_repl_name(name, MAX_REPL_NAME_BYTES)
            .map(|()| Self { runtime: runtime.clone(), name: name.into() })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sets up a script as the next cell. Cells take turns: one waits for another up to its own
    /// timeout. While a cell is the latest, [`Runtime::resume`] takes it further.
    pub fn run(&self, script: &Strategy) -> Run {
        Run::new(&self.runtime, script).in_repl(self.clone())
    }

    /// Forgets its state, so that the next cell is a first one. Journals in a store stay there.
    pub async fn reset(&self) -> Result<()> {
        self.next_turn(&Setup::default()).await?.lock.end()?;
        self.release();
        Ok(())
    }

    /// Frees all that the runtime holds of it. Without a store, that is the end of it.
    pub(crate) fn release(&self) {
        self.runtime.0.repls.forget(&self.name);
    }

    /// The journal of its latest cell, if it has one.
    pub(crate) async fn latest(&self) -> Result<Option<Journal>> {
        self.next_turn(&Setup::default()).await?.lock.latest()
    }

    pub(super) async fn next_turn(&self, setup: &Setup) -> Result<CellTurn> {
        let cells = self.runtime.cells(&self.name);
        CellTurn::wait(&self.runtime, &cells, &self.name, setup).await
    }
}

/// One cell's hold on its REPL.
pub(super) struct CellTurn {
    runtime: Runtime,
    name: String,
    lock: ReplLock,
}

impl CellTurn {
    async fn wait(runtime: &Runtime, cells: &Cells, name: &str, setup: &Setup) -> Result<Self> {
        let turn = |lock| Self { runtime: runtime.clone(), name: name.into(), lock };
        if let Some(lock) = cells.try_lock(name)? {
            return Ok(turn(lock));
        }
        let locked = std::pin::pin!(async {
            loop {
                tokio::time::sleep(PAUSE).await;
                if let Some(lock) = cells.try_lock(name)? {
                    return Ok(turn(lock));
                }
            }
        });
        let clock = Clock::new(setup.policy.limits.timeout);
        supervise(locked, &clock, &setup.cancel).await.unwrap_or_else(|_: Stop| {
            let busy = Diagnostic::new("another cell of this REPL is still running");
            Err(Error::new(ErrorKind::Busy, busy.with_help("wait for it to end, or stop it")))
        })
    }

    /// The turn of a cell that is to be resumed, or `None` for any other run.
    pub async fn of_resumed(
        runtime: &Runtime,
        journal: &Journal,
        setup: &Setup,
    ) -> Result<Option<Self>> {
        let Some(cell) = &journal.start.cell else { return Ok(None) };
        let cells = Cells::of(journal, runtime.store())?;
        let turn = Self::wait(runtime, &cells, &cell.repl, setup).await?;
        turn.lock.refuse_unless_latest(journal)?;
        Ok(Some(turn))
    }

    /// Makes a new run the next cell, and gives its script on the REPL's own interpreter.
    pub fn place(&self, start: &mut Start, mut script: Strategy) -> Result<Strategy> {
        let language = language_of_cell(&script)?;
        let (repl, first) = (self.name.clone(), Arc::clone(&start.run_id));
        let mut cell = Cell { repl, number: 1, first, after: None, clock_us: 0, warning: None };
        if let Some(latest) = self.lock.latest()? {
            let before = latest.start.cell.as_ref();
            let before = before.ok_or_else(|| changed_cell(latest.run_id()))?;
            let (link, ending) = latest.link()?;
            let is_kept = ending.as_ref().is_some_and(|ending| ending.kept);
            cell.number = before.number.saturating_add(1);
            cell.first = Arc::clone(&before.first);
            cell.after = if is_kept { Some(link) } else { before.after.clone() };
            cell.clock_us =
                before.clock_us.saturating_add(time_since(&latest, ending.as_deref(), start));
            if cell.after.is_some() {
                script = self.on_interpreter_of(&latest, script, language)?;
            }
            if ending.is_none_or(|ending| ending.outcome == Outcome::Suspended) {
                cell.warning = Some(given_up(&latest, before.number)?);
            }
        }
        (start.program, start.cell) = (Arc::clone(&script.program), Some(cell));
        Ok(script)
    }

    /// The state is that of the interpreter that the REPL began on, even if that is no longer ours.
    fn on_interpreter_of(
        &self,
        latest: &Journal,
        script: Strategy,
        language: &Language,
    ) -> Result<Strategy> {
        let program = &latest.start.program;
        if program.module == script.program.module {
            return Ok(script);
        }
        let own = Language::recorded(program.language_id())?;
        if own.interpreter.hash != language.interpreter.hash {
            let message =
                format!("this REPL runs {}, and the cell is {}", own.title, language.title);
            return Err(Error::invalid(message).with_help("use a REPL of another name"));
        }
        Ok(script.on_interpreter(latest.module(self.runtime.store())?))
    }

    /// Makes the new run the latest cell, before its guest can have any effect.
    pub fn begin(&mut self, start: &Start) -> Result<()> {
        self.lock.begin(&start.run_id)
    }

    /// Leaves the REPL ready for its next cell.
    pub fn finish(self, execution: Execution, journal: &mut Journal, ending: &Ending) {
        self.lock.keep(journal);
        // If the journal cannot be read now, the next cell says why.
        if ending.kept
            && let Ok((link, _)) = journal.link()
        {
            self.runtime.keep_warm(self.name.clone(), link, execution);
        }
    }
}

pub(crate) fn language_of_cell(script: &Strategy) -> Result<&'static Language> {
    script.language.filter(|language| language.interpreter.runs_cells).ok_or_else(|| {
        let what = script.language.map_or("a module", |language| language.title);
        let able = Language::all().filter(|language| language.interpreter.runs_cells);
        let able: Vec<_> = able.map(|language| language.id).collect();
        Error::invalid(format!("a REPL's cell cannot be {what}"))
            .with_help(format!("the languages of a REPL are {}", able.join(", ")))
    })
}

/// How far the monotonic clock has moved since the latest cell began, in whole ticks.
fn time_since(latest: &Journal, ending: Option<&Ending>, start: &Start) -> u64 {
    let waited = start.started.duration_since(latest.start.started).as_micros();
    let ran_us = ending.map_or(0, |ending| ending.at_us);
    u64::try_from(waited).unwrap_or(0).max(ran_us) / Host::TICK_US * Host::TICK_US
}

/// The warning about a cell that had not ended when the next one came.
fn given_up(latest: &Journal, number: u64) -> Result<Diagnostic> {
    let report = latest.report()?;
    let how = if report.outcome == Outcome::Suspended { "suspended" } else { "interrupted" };
    let mut message =
        format!("cell {number} was {how}, and is given up: the REPL goes on from before it");
    let is_made = |status| !matches!(status, CallStatus::Pending | CallStatus::Denied);
    let made = report.calls.iter().filter(|call| is_made(call.status)).count();
    if made > 0 {
        message += &format!("; it had made {}", counted(made, "call"));
    }
    if let Some(call) = report.calls.iter().find(|call| call.status == CallStatus::Unknown) {
        message += &format!(", and `{}` may or may not have acted", clip(&call.tool, 80));
    }
    let files = report.changed_files.list();
    if !files.is_empty() {
        message += &format!("; it had changed {}", files.join(", "));
    }
    Ok(Diagnostic::new(message).with_help(format!("run {} has what it did", report.run_id)))
}
