//! Pruning a store, which must leave the runs that a mission could still go on from.

use std::collections::BTreeSet;

use super::record::MissionDir;
use crate::hooks::Parents;
use crate::{Pruned, Result, Retention, Store};

impl Store {
    /// Removes old runs, and then the modules and decisions that no remaining run needs.
    ///
    /// It is safe while runs start and go on. A `retention` with no age and no count is refused.
    pub fn prune(&self, retention: &Retention) -> Result<Pruned> {
        self.prune_sparing(retention, || needed_runs(self))
    }
}

/// Tells whether a run belongs to a mission that could still be resumed. Without such a
/// run, the resume would make its calls again.
pub(crate) fn needed_runs(store: &Store) -> Result<impl Fn(&str) -> bool + use<>> {
    let is_open = |dir: &MissionDir| !dir.history().is_ok_and(|history| history.ending().is_some());
    let open: BTreeSet<String> =
        MissionDir::all(store)?.into_iter().filter(is_open).map(|it| it.id).collect();
    let parents = Parents::of(store)?;
    Ok(move |run_id: &str| {
        !open.is_empty()
            && matches!(parents.mission(run_id), Ok(Some((id, _))) if open.contains(&id))
    })
}
