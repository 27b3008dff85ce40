//! Means, percentiles and their confidence intervals.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Larger sets get fewer resamples, down to the least, so that the work stays about this size.
const DRAWS: usize = 2_000_000;
const RESAMPLES: std::ops::RangeInclusive<usize> = 200..=2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Statistic {
    Mean,
    Total,
    /// By nearest rank, so it is always a value that occurred.
    Percentile(usize),
}

impl Statistic {
    pub fn of(self, values: impl Iterator<Item = f64>) -> Option<f64> {
        let mut values: Vec<f64> = values.collect();
        let count = Some(values.len()).filter(|&count| count > 0)?;
        Some(match self {
            Self::Mean => values.iter().sum::<f64>() / count as f64,
            Self::Total => values.iter().sum(),
            Self::Percentile(percent) => {
                let rank = (count * percent).div_ceil(100).max(1);
                *values.select_nth_unstable_by(rank - 1, f64::total_cmp).1
            }
        })
    }

    /// A 95% interval for `after` less `before`, by a bootstrap with a fixed seed. If the two are
    /// `paired`, their items are drawn together, and what they share cancels out.
    pub fn interval(
        self,
        before: &[Option<f64>],
        after: &[Option<f64>],
        paired: bool,
    ) -> Option<[f64; 2]> {
        // Otherwise a figure that few results have would cost as much as one that all of them do.
        let present = |own: &[Option<f64>], other: &[Option<f64>]| -> Vec<_> {
            let counts = |at: &usize| own[*at].is_some() || paired && other[*at].is_some();
            (0..own.len()).filter(counts).map(|at| own[at]).collect()
        };
        let (before, after) = (&present(before, after), &present(after, before));
        let enough = |values: &[Option<f64>]| values.iter().flatten().nth(1).is_some();
        if !enough(before) || !enough(after) {
            return None;
        }
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut draw = |from: usize| -> Vec<usize> {
            (0..from).map(|_| (random.next_u64() % from as u64) as usize).collect()
        };
        let mut difference = || {
            let first = draw(before.len());
            let second = if paired { first.clone() } else { draw(after.len()) };
            let of = |values: &[Option<f64>], drawn: Vec<usize>| {
                self.of(drawn.iter().filter_map(|&at| values[at]))
            };
            Some(of(after, second)? - of(before, first)?)
        };
        let resamples =
            (DRAWS / before.len().max(after.len())).clamp(*RESAMPLES.start(), *RESAMPLES.end());
        let mut differences: Vec<f64> = (0..resamples).filter_map(|_| difference()).collect();
        differences.sort_by(f64::total_cmp);
        let tail = differences.len() / 40;
        Some([*differences.get(tail)?, *differences.iter().nth_back(tail)?])
    }
}

/// Whether `value` is above `limit` by more than floating point can account for. In binary,
/// 1.0 - 0.95 is a little more than 0.05, and that must not fail a release.
pub(super) fn exceeds(value: f64, limit: f64) -> bool {
    let within = value <= limit + 1e-12 * value.abs().max(limit.abs()) && value.is_finite();
    !within
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let of = |percent| Statistic::Percentile(percent).of((1..=20).rev().map(f64::from));
        assert_eq!((of(50), of(95)), (Some(10.0), Some(19.0)));
    }

    #[test]
    fn results_that_lack_a_figure_are_never_drawn() {
        let dense = [[1.0, 5.0, 9.0], [2.0, 8.0, 30.0]].map(|values| values.map(Some));
        let [before, after] = dense.map(|values| [&[None; 5000][..], &values].concat());
        for paired in [true, false] {
            let expected = Statistic::Total.interval(&dense[0], &dense[1], paired).unwrap();
            assert_eq!(Statistic::Total.interval(&before, &after, paired), Some(expected));
        }
    }

    #[test]
    fn pairing_cancels_what_two_runs_share() {
        let before: Vec<_> = (0..30).map(|n| Some(f64::from(n * 100))).collect();
        let after: Vec<_> = before.iter().map(|value| value.map(|value| value + 30.0)).collect();
        let [low, high] = Statistic::Mean.interval(&before, &after, true).unwrap();
        assert!((low - 30.0).abs() < 1e-6 && (high - 30.0).abs() < 1e-6);
        // The normal approximation gives 30 ± 438.
        let [low, high] = Statistic::Mean.interval(&before, &after, false).unwrap();
        assert!((-460.0..-360.0).contains(&low) && (420.0..520.0).contains(&high), "{low} {high}");
    }
}
