//! How old a piece of evidence is: the attempts and the writes that have come after it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Verdict};
use crate::base::text::counted;

/// A point in a mission, as the attempts and the writes up to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub attempt: u64,
    pub writes: u64,
}

/// What has happened since a piece of evidence, any of which may have made it untrue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Age {
    pub writes: u64,
    pub attempts: u64,
}

impl Moment {
    /// When `piece` was taken, if this is the moment before its attempt.
    pub fn of(self, piece: &Evidence) -> Self {
        Self { attempt: piece.attempt, writes: self.writes.saturating_add(piece.writes_before) }
    }

    pub fn age_at(self, now: Self) -> Age {
        Age {
            writes: now.writes.saturating_sub(self.writes),
            attempts: now.attempt.saturating_sub(self.attempt),
        }
    }
}

impl Age {
    pub fn is_fresh(self) -> bool {
        self == Self::default()
    }
}

/// Such as `1 attempt old, and 2 writes came after it`.
impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.attempts {
            0 => f.write_str("from this attempt")?,
            attempts => write!(f, "{} old", counted(attempts as usize, "attempt"))?,
        }
        if self.writes > 0 {
            write!(f, ", and {} came after it", counted(self.writes as usize, "write"))?;
        }
        Ok(())
    }
}

/// Names the required criteria that are met by evidence which later writes may have made untrue.
pub(super) fn stale_warning(findings: &[Finding]) -> Option<String> {
    let relied_on = findings.iter().filter(|it| it.required && it.verdict == Verdict::Met);
    let stale = relied_on.filter_map(|finding| {
        let age = finding.age.filter(|age| age.writes > 0)?;
        Some(format!("the evidence for \"{}\" is {age}", finding.id))
    });
    let stale = stale.take(5).collect::<Vec<_>>().join("; ");
    let remedy =
        "Measure after the last write, and set `fresh = true` on a criterion to require that";
    (!stale.is_empty()).then(|| format!("STALE EVIDENCE: {stale}. {remedy}"))
}
