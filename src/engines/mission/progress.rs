//! Telling progress from stagnation.

use super::{Finding, Verdict};

/// Tells whether a criterion is getting anywhere.
#[derive(Clone, Copy, Default)]
pub(super) struct ProgressTracker {
    best: Closeness,
    latest: Closeness,
    rising: bool,
}

/// Whether it is met, and if not, how near it is.
type Closeness = (bool, Option<f64>);

impl ProgressTracker {
    /// Whether this finding is progress: the best so far, or the second step in a row toward the
    /// target, as on the way back from a setback. Swinging to and fro is neither.
    pub fn advances(&mut self, finding: &Finding) -> bool {
        let met = finding.verdict == Verdict::Met;
        let closeness = (met, finding.score.filter(|_| !met));
        let (is_best, rising) = (closeness > self.best, closeness > self.latest);
        let advances = is_best || (rising && self.rising);
        *self =
            Self { best: if is_best { closeness } else { self.best }, latest: closeness, rising };
        advances
    }
}
