//! Each metric by attempt: as a line of blocks for text, and as a chart for a page.

use maud::{Markup, html};

use crate::engines::mission::Status;
use crate::engines::mission::criteria::{CriterionState, concerns};
use crate::engines::mission::spec::Test;

const MAX_SERIES: usize = 24;

/// One metric from one source, or the scores of one predicate or validator.
pub(super) struct Series<'a> {
    pub name: &'a str,
    pub source: &'a str,
    pointer: Option<&'a str>,
    /// An attempt and its latest value. There is at least one.
    pub points: Vec<(u64, f64)>,
    /// The threshold of a criterion that trusts this source, and how it is written.
    pub target: Option<(f64, String)>,
}

/// What a criterion is about comes first.
pub(super) fn series(status: &Status) -> Vec<Series<'_>> {
    let mut all = Vec::<Series<'_>>::new();
    for piece in status.attempts.iter().flat_map(|attempt| &attempt.metrics) {
        let Some(value) = piece.value.as_f64() else { continue };
        let point = (piece.attempt, value);
        let (name, source) = (piece.name.as_str(), &*piece.source);
        let pointer = piece.pointer.as_deref();
        let is_it =
            |it: &&mut Series<'_>| (it.name, it.source, it.pointer) == (name, source, pointer);
        if let Some(known) = all.iter_mut().find(is_it) {
            known.points.push(point);
            continue;
        }
        let target =
            status.start.spec.criteria.iter().find_map(|criterion| match &criterion.test {
                Test::MetricThreshold { op, target, .. }
                    if concerns(criterion, piece)
                        && CriterionState::new(criterion).trusts(piece) =>
                {
                    Some((target.as_f64()?, format!("{op} {target}")))
                }
                _ => None,
            });
        if all.len() < MAX_SERIES || target.is_some() {
            all.push(Series { name, source, pointer, points: vec![point], target });
        }
    }
    all.sort_by_key(|series| series.target.is_none());
    let targeted = all.partition_point(|series| series.target.is_some());
    all.splice(targeted..targeted, scores(status));
    all
}

fn scores(status: &Status) -> impl Iterator<Item = Series<'_>> {
    let criteria = status.start.spec.criteria.iter().enumerate();
    criteria.filter_map(|(index, criterion)| {
        let source = match criterion.test {
            Test::Predicate { .. } => "its predicate's score",
            Test::Validator { .. } => "its validator's score",
            _ => return None,
        };
        let points: Vec<_> = (status.attempts.iter())
            .filter_map(|attempt| Some((attempt.attempt, attempt.criteria.get(index)?.score?)))
            .collect();
        let series = Series { name: &criterion.id, source, pointer: None, points, target: None };
        (!series.points.is_empty()).then_some(series)
    })
}

/// Places values between the least and the greatest of some.
struct Scale(f64, f64);

impl Scale {
    fn over(values: impl Iterator<Item = f64>) -> Self {
        values.fold(Self(f64::MAX, f64::MIN), |Self(low, high), v| Self(low.min(v), high.max(v)))
    }

    /// From 0 to 1. Halving keeps the widest range of floats finite.
    fn place(&self, value: f64) -> f64 {
        let span = self.1 / 2.0 - self.0 / 2.0;
        if span > 0.0 { (value / 2.0 - self.0 / 2.0) / span } else { 0.5 }
    }
}

impl Series<'_> {
    pub fn ends(&self) -> (String, String) {
        let show = |point: Option<&(u64, f64)>| point.map(|p| figure(p.1)).unwrap_or_default();
        (show(self.points.first()), show(self.points.last()))
    }

    /// At most 40 blocks, from evenly spaced attempts.
    pub fn sparkline(&self) -> String {
        const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let scale = Scale::over(self.points.iter().map(|point| point.1));
        let (count, width) = (self.points.len(), self.points.len().min(40));
        let value = |column: usize| self.points[column * (count - 1) / (width - 1).max(1)].1;
        (0..width)
            .map(|column| BLOCKS[(scale.place(value(column)) * 7.0).round() as usize])
            .collect()
    }

    /// `revised` are the attempts for which the model changed the strategy.
    pub fn chart(&self, attempts: u64, revised: &[u64]) -> Markup {
        let (left, right, top, bottom) = (52.0, 388.0, 12.0, 150.0);
        let target = self.target.as_ref().map(|(target, _)| *target);
        let up = Scale::over(self.points.iter().map(|point| point.1).chain(target));
        let along = Scale(1.0, attempts as f64);
        let x =
            |attempt: u64| format!("{:.1}", left + along.place(attempt as f64) * (right - left));
        let y = |value: f64| format!("{:.1}", bottom - up.place(value) * (bottom - top));
        let step = attempts.div_ceil(8).max(1);
        let line: Vec<_> =
            self.points.iter().map(|&(at, v)| format!("{},{}", x(at), y(v))).collect();
        let level = |value: f64| format!("M{left} {}H{right}", y(value));
        html! {
            svg.plot viewBox="0 0 400 176" role="img" aria-label={ (self.name) " by attempt" } {
                @for value in [up.0, up.0.midpoint(up.1), up.1] {
                    path.grid d=(level(value)) {}
                    text x=(left - 8.0) y=(y(value)) dy="4" text-anchor="end" { (figure(value)) }
                }
                @for attempt in (1..=attempts).filter(|n| *n == 1 || n % step == 0) {
                    text x=(x(attempt)) y="168" text-anchor="middle" { (attempt) }
                }
                @for &attempt in revised.iter().filter(|&attempt| (2..=attempts).contains(attempt)) {
                    path.revised d=(format!("M{} {top}V{bottom}", x(attempt))) { title { "revised" } }
                }
                @if let Some(target) = target { path.target d=(level(target)) {} }
                polyline points=(line.join(" ")) {}
                @if self.points.len() <= 60 {
                    @for &(at, value) in &self.points {
                        circle cx=(x(at)) cy=(y(value)) r="3.5" { title { "attempt " (at) ": " (value) } }
                    }
                }
            }
        }
    }
}

/// A value in a few characters.
fn figure(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 => 0,
        ..0.001 | 1e7.. => return format!("{value:.2e}"),
        ..10.0 => 3,
        ..1000.0 => 1,
        _ => 0,
    };
    let shown = format!("{value:.decimals$}");
    if decimals == 0 { shown } else { shown.trim_end_matches('0').trim_end_matches('.').into() }
}
