//! What came of a trial, and counts of that.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{AddAssign, Index};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::text::clip;
use crate::{Error, Result};

/// What came of a trial. The worst order first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// A write was applied twice, with no matching idempotency key.
    DuplicatedEffect,
    /// It reported success, with a wrong result.
    SilentlyWrong,
    /// It went on until a limit stopped it.
    Hung,
    /// It failed, and said so.
    FailedLoudly,
    /// A fault fired, and the result was right.
    Survived,
    /// It did something that the record cannot answer.
    Inconclusive,
    /// No fault found anything to strike.
    NotFired,
    /// A corrupted reply led to a write with other arguments than the baseline's.
    WrongWrite,
}

impl Verdict {
    pub(crate) const ALL: [Self; 8] = [
        Self::Survived,
        Self::FailedLoudly,
        Self::SilentlyWrong,
        Self::WrongWrite,
        Self::DuplicatedEffect,
        Self::Hung,
        Self::NotFired,
        Self::Inconclusive,
    ];

    /// The name that results use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Survived => "survived",
            Self::FailedLoudly => "failed_loudly",
            Self::SilentlyWrong => "silently_wrong",
            Self::WrongWrite => "wrong_write",
            Self::DuplicatedEffect => "duplicated_effect",
            Self::Hung => "hung",
            Self::NotFired => "not_fired",
            Self::Inconclusive => "inconclusive",
        }
    }

    /// Whether it says anything of the strategy.
    pub(crate) fn is_conclusive(self) -> bool {
        !matches!(self, Self::NotFired | Self::Inconclusive)
    }
}

impl Ord for Verdict {
    fn cmp(&self, other: &Self) -> Ordering {
        // The worst is declared last, so that the others keep the numbers that a cast gives.
        let rank = |&verdict: &Self| (verdict != Self::WrongWrite, verdict as u8);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Verdict {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Verdict {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|verdict| verdict.as_str() == name.trim()).ok_or_else(|| {
            Error::invalid(format!("there is no verdict `{}`", clip(name, 60)))
                .with_help(format!("the verdicts are {}", Self::ALL.map(Self::as_str).join(", ")))
        })
    }
}

/// How many trials got each verdict. Index it by [`Verdict`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Verdicts {
    survived: u64,
    failed_loudly: u64,
    silently_wrong: u64,
    #[serde(default)]
    wrong_write: u64,
    duplicated_effect: u64,
    hung: u64,
    not_fired: u64,
    inconclusive: u64,
}

/// The field that counts a verdict, as a place that can be borrowed either way.
macro_rules! count_of {
    ($verdict:expr, $($counts:tt)+) => {
        match $verdict {
            Verdict::Survived => $($counts)+.survived,
            Verdict::FailedLoudly => $($counts)+.failed_loudly,
            Verdict::SilentlyWrong => $($counts)+.silently_wrong,
            Verdict::WrongWrite => $($counts)+.wrong_write,
            Verdict::DuplicatedEffect => $($counts)+.duplicated_effect,
            Verdict::Hung => $($counts)+.hung,
            Verdict::NotFired => $($counts)+.not_fired,
            Verdict::Inconclusive => $($counts)+.inconclusive,
        }
    };
}

impl Verdicts {
    /// The trials whose verdict says anything of the strategy.
    pub fn conclusive(&self) -> u64 {
        let conclusive = Verdict::ALL.into_iter().filter(|verdict| verdict.is_conclusive());
        conclusive.fold(0, |sum: u64, verdict| sum.saturating_add(self[verdict]))
    }

    /// The others, which tested nothing.
    pub fn untested(&self) -> u64 {
        self.inconclusive.saturating_add(self.not_fired)
    }

    pub(super) fn add(&mut self, verdict: Verdict, trials: u64) {
        let count = count_of!(verdict, &mut self);
        *count = count.saturating_add(trials);
    }
}

impl Index<Verdict> for Verdicts {
    type Output = u64;

    fn index(&self, verdict: Verdict) -> &u64 {
        count_of!(verdict, &self)
    }
}

impl AddAssign for Verdicts {
    fn add_assign(&mut self, other: Self) {
        for verdict in Verdict::ALL {
            self.add(verdict, other[verdict]);
        }
    }
}
