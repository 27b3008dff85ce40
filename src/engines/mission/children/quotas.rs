//! Per-tool quotas, which an attempt shares with its children so that spawning multiplies none.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Children;
use crate::engines::mission::lock;
use crate::hooks::{Entry, Parents};
use crate::{Journal, Policy, Result};

impl Children {
    /// Gives the children of the attempt that now begins its policy, and with that its quotas.
    pub fn pass_on(&self, policy: &Policy) {
        *lock(&self.policy) = policy.clone();
    }

    /// Counts against `policy` what an attempt and its descendants called in earlier processes.
    pub fn recount(&self, attempt: &Journal, policy: &Policy) -> Result<()> {
        if !policy.has_quotas() {
            return Ok(());
        }
        count(attempt, policy)?;
        let (missions, store) = (self.descendants()?, &self.dir.store);
        let parents = Parents::of(store)?;
        for id in store.ids()? {
            let is_theirs = parents.mission(&id)?.is_some_and(|(id, _)| missions.contains(&id));
            if is_theirs && let Some(journal) = store.open_if_started(&id)? {
                count(&journal, policy)?;
            }
        }
        Ok(())
    }

    /// The ids of the missions beneath the attempt that is under way.
    fn descendants(&self) -> Result<BTreeSet<String>> {
        let mut unread: Vec<String> = {
            let history = &lock(&self.record).history;
            let spawned = history.spawned.range((history.next_attempt(), 0)..);
            spawned.map(|(_, &at)| history.children[at].mission_id.clone()).collect()
        };
        let mut missions = BTreeSet::new();
        while let Some(dir) = unread.pop().map(|id| self.dir.beside(&id)) {
            if missions.insert(dir.id.clone()) {
                unread.extend(dir.history()?.children.into_iter().map(|child| child.mission_id));
            }
        }
        Ok(missions)
    }
}

fn count(journal: &Journal, policy: &Policy) -> Result<()> {
    let mut reader = journal.reader()?;
    while let Some(entry) = reader.next_entry()? {
        if let Entry::Call(call) = entry {
            policy.count_shared(&call.tool, &(Arc::clone(&journal.start.run_id), call.seq), true);
        }
    }
    Ok(())
}
