//! A caller's REPLs. Each has a secret in its name in the store, so no other caller can reach it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::MutexGuard;

use super::callers::secret;
use super::request::Request;
use super::{busy, lock};
use crate::base::random;
use crate::journal::check_repl_name;
use crate::{Diagnostic, Error, Journal, Repl, Report, Result};

const MAX_REPLS: usize = 100;
const MAX_NAME_BYTES: usize = 32;
/// The cells that may wait for one REPL. They hold no turn, so the queue does not count them.
const MAX_WAITING: usize = 32;
/// The hex digits that lead a name in the store.
const PREFIX_BYTES: usize = 30;

/// By the names that their caller gave them.
#[derive(Default)]
pub(super) struct Repls(Mutex<HashMap<String, Arc<ServedRepl>>>);

pub(super) struct ServedRepl {
    pub repl: Repl,
    /// `NAME@SECRET`, by which the next process of a stdio server finds it.
    lasting_name: Option<String>,
    has_had_cells: AtomicBool,
    order: tokio::sync::Mutex<()>,
}

impl Repls {
    /// The caller's REPL of this name, which is created if need be.
    pub fn open(&self, request: &Request, wanted: &str) -> Result<Arc<ServedRepl>> {
        let lasting = request.server.suspended.as_ref();
        let (name, given_secret) = match wanted.split_once('@').filter(|_| lasting.is_some()) {
            Some((name, secret)) => (name, Some(secret)),
            None => (wanted, None),
        };
        check_repl_name(name, MAX_NAME_BYTES)?;
        let mut repls = lock(&self.0);
        let is_meant = |known: &&Arc<ServedRepl>| {
            given_secret.is_none() || known.lasting_name.as_deref() == Some(wanted)
        };
        if let Some(known) = repls.get(name).filter(is_meant) {
            return Ok(Arc::clone(known));
        }
        if repls.len() >= MAX_REPLS && !repls.contains_key(name) {
            return Err(Error::invalid(format!(
                "you have {MAX_REPLS} REPLs, and may have no more"
            ))
            .with_help("use one of those, or leave `repl` out"));
        }
        let (digits, lasting_name) = match lasting {
            Some(runs) => {
                let secret = given_secret.map_or_else(secret, |given| Ok(given.into()))?;
                let lasting_name = format!("{name}@{secret}");
                (runs.name_of(&lasting_name), Some(lasting_name))
            }
            None => (hex::encode(random::bytes::<16>()?), None),
        };
        let repl = request.server.runtime.repl(&format!("{}.{name}", &digits[..PREFIX_BYTES]))?;
        let served = ServedRepl::new(repl, lasting_name, given_secret.is_some());
        repls.insert(name.into(), Arc::clone(&served));
        Ok(served)
    }

    /// Gives the caller the REPL of a cell that it has resumed, which an earlier process may have
    /// begun. The name then means that REPL, and no longer one that was started here meanwhile.
    pub fn adopt(&self, request: &Request, cell: &Journal) -> Result<()> {
        let Some(stored) = cell.start.cell.as_ref().map(|cell| &cell.repl) else { return Ok(()) };
        let Some((_, name)) = stored.split_once('.') else { return Ok(()) };
        let mut repls = lock(&self.0);
        if repls.get(name).is_none_or(|known| known.repl.name() != stored) {
            let repl = request.server.runtime.repl(stored)?;
            repls.insert(name.into(), ServedRepl::new(repl, None, true));
        }
        Ok(())
    }
}

impl ServedRepl {
    fn new(repl: Repl, lasting_name: Option<String>, has_had_cells: bool) -> Arc<Self> {
        let (has_had_cells, order) = (has_had_cells.into(), Default::default());
        Arc::new(Self { repl, lasting_name, has_had_cells, order })
    }

    /// Waits for the cells that were sent before this one, a paused one included.
    pub async fn wait(self: &Arc<Self>, request: &Request) -> Result<MutexGuard<'_, ()>> {
        if Arc::strong_count(self) > MAX_WAITING {
            return Err(busy("too many cells wait for this REPL", "send them one at a time"));
        }
        tokio::select! {
            biased;
            next = self.order.lock() => Ok(next),
            () = request.cancel.cancelled() => Err(Error::invalid("the request was cancelled")),
        }
    }

    /// Warns if a cell is a first one against its caller's likely belief. For any first cell, it
    /// gives the name that outlives this process.
    pub fn note_cell(
        &self,
        request: &Request,
        report: &Report,
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<String> {
        let has_had_cells = self.has_had_cells.swap(true, Ordering::Relaxed);
        if report.cell != Some(1) {
            return None;
        }
        if has_had_cells {
            let message = "the REPL is no longer kept, so this cell has started it afresh";
            warnings.push(Diagnostic::new(message));
        } else if request.caller.session.is_some() && request.caller.history().is_empty() {
            let new = Diagnostic::new("this cell has started a new REPL");
            warnings.push(new.with_help("pass this result's `session` with each later cell"));
        }
        self.lasting_name.clone()
    }
}

impl Drop for ServedRepl {
    fn drop(&mut self) {
        self.repl.release();
    }
}
