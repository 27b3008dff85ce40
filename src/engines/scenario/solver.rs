//! A strategy that answers a scenario's questions, and the wall between the two.

use std::path::{Path, PathBuf};

use super::{Case, Scenario};
use crate::hooks::Grant;
use crate::{Error, Policy, Result, Strategy, Tools};

/// A strategy, and what it may use.
#[derive(Clone, Debug)]
pub(super) struct Participant {
    pub strategy: Strategy,
    pub policy: Policy,
    pub tools: Tools,
}

impl Scenario {
    /// The policies of this scenario and of a solver that is not a strategy, each kept from the other's files.
    pub(crate) fn kept_apart(
        &self,
        own: (&Policy, &Tools),
        solver: (&Policy, &Tools),
    ) -> Result<(Policy, Policy)> {
        let participant = |(policy, tools): (&Policy, &Tools)| Participant {
            strategy: self.0.strategy.clone(),
            policy: policy.clone(),
            tools: tools.clone(),
        };
        let (grader, solver) = (participant(own), participant(solver));
        solver.check_grants(&grader, self)?;
        let files = self.0.files.iter().cloned();
        Ok((
            grader.policy_apart_from(&solver),
            files.fold(solver.policy_apart_from(&grader), Policy::with_source),
        ))
    }
}

impl Participant {
    /// Its policy, under which no grant reaches the files that `other` is configured from.
    pub fn policy_apart_from(&self, other: &Self) -> Policy {
        let settings = other.policy.sources().iter().chain(other.tools.files());
        settings.cloned().fold(self.policy.clone(), Policy::with_source)
    }

    /// Its policy as a solver's, which also hides the scenario's files and the case's, and the
    /// tools that submit to a remote scenario and grade it.
    pub fn solver_policy(&self, grader: &Self, scenario: &Scenario, case: &Case) -> Policy {
        let cases = case.file.as_deref().map(PathBuf::from);
        let files = scenario.0.files.iter().cloned().chain(cases);
        let policy = files.fold(self.policy_apart_from(grader), Policy::with_source);
        scenario.0.remote.iter().flat_map(|remote| &remote.reserved).fold(policy, Policy::deny)
    }

    /// Refuses a solver's directory that would show it more of the scenario than can be hidden
    /// file by file: backups, version history and data. A workspace is shared by naming it exactly.
    pub fn check_grants(&self, grader: &Self, scenario: &Scenario) -> Result<()> {
        for grant in self.policy.grants() {
            let refusal = |why: &str| {
                Error::invalid(format!("cannot grant {:?} to the solver: {why}", grant.host))
            };
            let dir = grant.resolve().ok_or_else(|| refusal("it does not exist"))?;
            let is_below = |other: &Path| other != dir && other.starts_with(&dir);
            let mut graders = grader.policy.grants().iter().filter_map(Grant::resolve);
            let held = if scenario.0.folder.starts_with(&dir) {
                "it holds the environment's folder"
            } else if graders.any(|other| is_below(&other)) {
                "it holds a directory that is granted to the scenario"
            } else {
                continue;
            };
            return Err(refusal(held).with_help("grant it only the subdirectory that it needs"));
        }
        Ok(())
    }
}
