//! Why trials were inconclusive.

use crate::base::remedy::Term;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cause {
    NotOnRecord,
    FakedSuccess,
    Check,
    Stopped,
    Fallback,
}

/// The inconclusive trials that have one cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Untested {
    pub cause: Cause,
    pub trials: u64,
    /// The first of them, which `reason` speaks of.
    pub trial: u64,
    /// It may hold a guest's or a tool's text.
    pub reason: String,
}

impl Untested {
    /// Adds these to `all`, which comes out the same in whatever order they are added.
    pub fn add_to(self, all: &mut Vec<Self>) {
        match all.binary_search_by_key(&self.cause, |it| it.cause) {
            Err(at) => all.insert(at, self),
            Ok(at) => {
                let trials = all[at].trials.saturating_add(self.trials);
                if self.trial < all[at].trial {
                    all[at] = self;
                }
                all[at].trials = trials;
            }
        }
    }

    /// How much of a campaign of `total` trials these are, why, and what to do.
    pub fn warning(&self, total: u64, live: bool) -> String {
        let why = match self.cause {
            Cause::NotOnRecord if live => "the record cannot answer their file operations",
            Cause::NotOnRecord => &format!(
                "the record cannot answer their retries, fallbacks or reads with other arguments, \
                 so a bad write could go unseen; keep a retry's arguments the same, or call the \
                 real tools with {}",
                Term::Live
            ),
            Cause::FakedSuccess => {
                "a write was lost behind a faked \"keep going\" success; check the write's result"
            }
            Cause::Fallback => &format!(
                "they fell back on a write that the baseline did not make; judge that with {}",
                Term::Check
            ),
            Cause::Check => "the check gave no verdict",
            Cause::Stopped => "they were stopped before they ended",
        };
        let Self { trials, trial, reason, .. } = self;
        format!("{trials} of {total} trials TESTED NOTHING: {why}. In trial {trial}, {reason}")
    }
}
