//! A record in place of a run's tools, as `--tools-from` asks.

use crate::{Journal, Policy, Result, Tools};

/// The tools of `record` in place of `tools`. They carry no authority, so the policy allows them.
pub(crate) fn stand_in(record: &Journal, policy: Policy, tools: &Tools) -> Result<(Policy, Tools)> {
    let recorded = Tools::from_record(record)?;
    let sent = recorded.recorded().into_iter().flat_map(|it| it.recording.effects.keys());
    let policy = sent.fold(policy, |policy, tool| policy.allow(&**tool));
    // The servers' files still hold credentials, so they stay out of the guest's reach.
    Ok((policy, tools.files().iter().cloned().fold(recorded, Tools::configured_from)))
}
