//! Choosing what leaves the store when it is crowded.
//!
//! What is settled goes oldest first. What is not may hold half of the room, and beyond that the
//! largest goes first, so that a client who fills the store loses its own work before another's.

use std::collections::{BinaryHeap, HashMap};
use std::fs;
use std::path::Path;

use super::{StoreQuota, served, size_on_disk};
use crate::audit::{SpareReason, end_repl_of, remove_run, shorten};
use crate::engines::mission::{self, State};
use crate::journal::{is_held, mission_of};

/// What sweeps have learnt, so that none reads a large journal again.
#[derive(Default)]
pub(super) struct Sweeper {
    /// Why each run stayed, and its size then.
    spared: HashMap<String, (u64, SpareReason)>,
}

/// An entry of `served/`, and the size of what it stands for. Names sort by age.
type Item = (String, u64);

enum Status {
    Removed,
    InUse,
    Unsettled,
}

impl Sweeper {
    /// Counts the store afresh, and makes room if it is crowded. It is `false` if it could not.
    pub fn sweep(&mut self, quota: &StoreQuota) -> bool {
        // A pass can leave more for the next: the runs of a mission that it removed, and those that
        // ended meanwhile.
        loop {
            let counted = quota.bytes();
            let items = list(quota);
            quota.add(items.iter().map(|(_, bytes)| bytes).sum::<u64>().wrapping_sub(counted));
            if !quota.is_crowded() {
                return true;
            }
            self.spared.retain(|name, _| items.binary_search_by(|item| item.0.cmp(name)).is_ok());
            let Ok(needed) = mission::needed_runs(&quota.store) else { return false };
            let (of_missions, rest) = items.into_iter().partition(|(name, _)| needed(name));
            if self.remove_from(quota, rest, of_missions) == 0 {
                return false;
            }
            if !quota.is_crowded() {
                return true;
            }
        }
    }

    /// Gives the bytes that it freed.
    fn remove_from(&mut self, quota: &StoreQuota, items: Vec<Item>, of_missions: Vec<Item>) -> u64 {
        let mut unsettled_bytes: u64 = of_missions.iter().map(|(_, bytes)| bytes).sum();
        let runs_of = bytes_by_mission(quota, of_missions);
        let (mut unsettled, mut all_freed) = (BinaryHeap::new(), 0);
        let mut release = |bytes| {
            quota.release(bytes);
            all_freed += bytes;
        };
        for (name, bytes) in items {
            if quota.bytes() <= quota.ceiling / 10 * 7 {
                break;
            }
            match self.remove_if_settled(quota, &name, bytes) {
                Status::Removed => release(bytes),
                Status::InUse => {}
                Status::Unsettled => {
                    unsettled_bytes += bytes;
                    unsettled.push((bytes + runs_of.get(&name).unwrap_or(&0), name, bytes));
                }
            }
            while unsettled_bytes > quota.ceiling / 2
                && let Some((with_runs, name, bytes)) = unsettled.pop()
            {
                self.give_up(quota, &name);
                let left = size_of(&quota.path_of(&name));
                let freed = bytes.saturating_sub(left.unwrap_or(0));
                release(freed);
                unsettled_bytes -= if left.is_none() { with_runs } else { freed };
            }
        }
        all_freed
    }

    fn remove_if_settled(&mut self, quota: &StoreQuota, name: &str, bytes: u64) -> Status {
        match name.split_once('.') {
            // A cell is settled once its REPL has ended, though its own size is the same.
            None if (self.spared.get(name))
                .is_some_and(|&(then, reason)| then == bytes && reason != SpareReason::Repl) =>
            {
                return Status::Unsettled;
            }
            None => match remove_run(&quota.store, name, false) {
                Ok(None) => {}
                Ok(Some(SpareReason::Running)) | Err(_) => return Status::InUse,
                Ok(Some(reason)) => {
                    self.spared.insert(name.into(), (bytes, reason));
                    return Status::Unsettled;
                }
            },
            Some((id, "mission")) => match quota.mission(id).map(|status| status.state) {
                Ok(State::Running) | Err(_) => return Status::InUse,
                Ok(state) if !state.is_finished() => return Status::Unsettled,
                Ok(_) if fs::remove_dir_all(quota.path_of(name)).is_err() => return Status::InUse,
                Ok(_) => {}
            },
            Some(_) => {}
        }
        let _ = fs::remove_file(served(&quota.store).join(name));
        Status::Removed
    }

    /// Removes a suspended run, a REPL or a stopped mission. A run with writes of unknown outcome is cut
    /// down to those. What fails stays for the next sweep, which also takes a mark that is left.
    fn give_up(&mut self, quota: &StoreQuota, name: &str) {
        let path = quota.path_of(name);
        if let Some(id) = name.strip_suffix(".mission") {
            if quota.mission(id).is_ok_and(|status| status.state != State::Running) {
                let _ = fs::remove_dir_all(path);
            }
            return;
        }
        // A run that was suspended may have been resumed since, and made a write.
        let reason = match self.spared.get(name) {
            Some((_, SpareReason::Suspended)) => {
                remove_run(&quota.store, name, false).ok().flatten()
            }
            known => known.map(|&(_, reason)| reason),
        };
        match reason {
            Some(SpareReason::Suspended) => _ = remove_run(&quota.store, name, true),
            Some(SpareReason::Repl) => {
                let _ = end_repl_of(&quota.store, name);
                let _ = remove_run(&quota.store, name, false);
            }
            Some(SpareReason::UnknownWrite) => _ = shorten(&path),
            _ => {}
        }
    }
}

/// The size of each mission's runs, by the name of its mark.
fn bytes_by_mission(quota: &StoreQuota, runs: Vec<Item>) -> HashMap<String, u64> {
    let mut totals = HashMap::new();
    for (run_id, bytes) in runs {
        let owner = quota.journal(&run_id).and_then(|run| mission_of(&run, Some(&quota.store)));
        if let Ok(Some(id)) = owner {
            *totals.entry(format!("{id}.mission")).or_default() += bytes;
        }
    }
    totals
}

/// Everything that is marked, oldest first, but for the runs under way, which have room of their
/// own. A mark of something that is gone is removed.
fn list(quota: &StoreQuota) -> Vec<Item> {
    let mut items = Vec::new();
    for entry in fs::read_dir(served(&quota.store)).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().ok();
        let Some(name) = name.filter(|name| !name.starts_with('.')) else { continue };
        let path = quota.path_of(&name);
        match size_of(&path) {
            Some(_) if is_held(&path) => {}
            Some(bytes) => items.push((name, bytes)),
            None => _ = fs::remove_file(entry.path()),
        }
    }
    items.sort_unstable();
    items
}

/// The room that a file takes, or a folder with all that it holds.
fn size_of(path: &Path) -> Option<u64> {
    let found = path.symlink_metadata().ok()?;
    let inside = found.is_dir().then(|| fs::read_dir(path).ok()).flatten().into_iter().flatten();
    let inside: u64 = inside.flatten().filter_map(|entry| size_of(&entry.path())).sum();
    Some(size_on_disk(found.len()) + inside)
}
