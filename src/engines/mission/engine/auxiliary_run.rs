//! The runs beside the attempts: a judge's, or a request to the model. One that waits for someone
//! suspends the mission, and the same run goes on afterwards.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::Driver;
use crate::engines::mission::collector::Collector;
use crate::engines::mission::record::Stopped;
use crate::engines::mission::{Pending, Reason, lock};
use crate::hooks::Listener;
use crate::{Error, ErrorKind, Journal, Outcome, Policy, Report, Result, Strategy, Tools};

pub(in crate::engines::mission) struct AuxiliaryRun<'a> {
    /// What tells it from the others of the same attempt.
    pub key: String,
    pub strategy: &'a Strategy,
    pub input: Value,
    pub policy: Policy,
    pub tools: Tools,
    pub dry_run: bool,
}

impl Driver {
    /// Gives the run's report and its tokens once it has ended, or else why the mission must stop.
    pub(in crate::engines::mission) async fn run_auxiliary(
        &self,
        auxiliary: AuxiliaryRun<'_>,
    ) -> Result<Result<(Report, u64), Stopped>> {
        let AuxiliaryRun { key, strategy, input, policy, tools, dry_run } = auxiliary;
        let (runtime, store) = (&self.config.runtime, &self.dir.store);
        let collector = Arc::<Mutex<Collector>>::default();
        let heard = Arc::clone(&collector);
        let listener: Listener = Arc::new(move |entry| lock(&heard).note(entry));
        let cancel = &self.signals.cancel;
        let mut setup = self.config.setup.for_run(policy, tools, cancel);
        setup.listener = Some(listener);

        let earlier = lock(&self.record).history.auxiliary_runs.get(&key).cloned();
        let report = match earlier.filter(|id| !dry_run && store.has(id)) {
            None => {
                let run = runtime.run(strategy).child_of(self.dir.as_parent(None)).input(input);
                run.dry_run(dry_run).with_setup(setup).await?
            }
            Some(id) => {
                let journal = Journal::open(store.journal_path(&id))?;
                let report = journal.report()?;
                if report.outcome.is_final() || report.outcome.is_limit() {
                    lock(&collector).read(&journal)?;
                    report
                } else {
                    self.resume_run(&journal, setup).await?
                }
            }
        };
        lock(&self.record).history.auxiliary_runs.insert(key, report.run_id.clone());
        let tokens = lock(&collector).all_tokens();
        match report.outcome {
            Outcome::Cancelled => Ok(Err(Reason::Cancelled.into())),
            Outcome::Suspended if cancel.is_cancelled() => Ok(Err(Reason::Cancelled.into())),
            // A dry run cannot be resumed, so it counts as it stands.
            Outcome::Suspended if !dry_run => {
                let pending = |request| Pending { run_id: report.run_id.clone(), request };
                let waiting = report.waiting.iter().cloned().map(pending).collect();
                Ok(Err(Stopped { waiting, ..Reason::Waiting.into() }))
            }
            Outcome::HostError => {
                Err(Error::new(ErrorKind::Host, report.error.unwrap_or_default()))
            }
            _ => Ok(Ok((report, tokens))),
        }
    }
}
