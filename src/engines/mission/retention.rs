//! Which runs a prune must leave, since a mission could still go on from them.

use std::collections::BTreeSet;

use super::record::MissionDir;
use crate::hooks::Parents;
use crate::{Result, Store};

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
