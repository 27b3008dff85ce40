//! Telling progress from stagnation.

use super::{Finding, Verdict};

/// Tells whether a criterion is getting anywhere.
#[derive(Clone, Copy, Default)]
pub(super) struct Momentum {
    best: Standing,
    latest: Standing,
    rising: bool,
}

/// Whether it is met, and if not, how near it is.
type Standing = (bool, Option<f64>);

impl Momentum {
    /// Whether this finding is progress: the best so far, or the second step in a row toward the
    /// target, as on the way back from a setback. Swinging to and fro is neither.
    pub fn advances(&mut self, finding: &Finding) -> bool {
        let met = finding.verdict == Verdict::Met;
        let standing = (met, finding.score.filter(|_| !met));
        let (is_best, rising) = (standing > self.best, standing > self.latest);
        let advances = is_best || (rising && self.rising);
        *self = Self { best: if is_best { standing } else { self.best }, latest: standing, rising };
        advances
    }
}
