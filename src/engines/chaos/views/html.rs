//! Results as one offline page: the verdicts, the matrix, and each failure's timeline.

use maud::{Markup, html};
use serde_json::Value;

use super::CellSummary;
use crate::engines::chaos::{Failure, Results, Verdict};
use crate::view::{Page, Waterfall, pretty, show_ms};

/// The steps of a failure that are shown. One that hung has thousands, all alike.
const STEPS: u64 = 40;
const OUTPUT_BYTES: usize = 4 << 10;

impl Results {
    /// One HTML file that runs no script and loads nothing. Deserialised results have no timelines.
    pub fn to_html(&self) -> String {
        let tone = if self.passed { "good" } else { "bad" };
        let body = html! {
            h1 { (self.strategy) " " span.badge.(tone) { (self.verdict_word()) } }
            p.muted {
                (self.headline()) " · seed " (self.seed) " · "
                @if self.live { "real tools" } @else { "answered from the record" }
                " · the baseline took " (show_ms(self.baseline.latency_ms))
                " with " (self.baseline.calls) " calls"
            }
            @for warning in self.warnings() { p.panel.warn { (warning) } }
            .cards { @for verdict in Verdict::ALL { (self.card(verdict)) } }
            @for note in self.notes() { p.panel.info { (note) } }
            @if !self.matrix.is_empty() { (self.matrix_table()) }
            @if !self.failures.is_empty() { h2 { "Failures, each shrunk to the fewest faults" } }
            @for (index, failure) in self.failures.iter().enumerate() { (self.panel(index, failure)) }
        };
        let title = format!("Chaos {}: {}", self.verdict_word(), self.strategy);
        Page { title: &title, css: include_str!("page.css") }.around(body)
    }

    fn tone(&self, verdict: Verdict) -> &'static str {
        match verdict {
            Verdict::Survived => "good",
            _ if self.fail_on.contains(&verdict) => "bad",
            _ if verdict.is_conclusive() => "warn",
            _ => "quiet",
        }
    }

    fn card(&self, verdict: Verdict) -> Markup {
        let count = self.verdicts[verdict];
        let share = 100.0 * count as f64 / self.trials.max(1) as f64;
        html! {
            .card.(self.tone(verdict)) {
                h3 { (verdict.as_str().replace('_', " ")) }
                span.figure { (count) }
                .meter { @if count > 0 { i style=(format!("width:{share:.1}%")) {} } }
            }
        }
    }

    fn matrix_table(&self) -> Markup {
        let grid = self.grid();
        html! {
            h2 { "Faults by tool" }
            p.muted { (Self::MATRIX_CAPTION) }
            .card.matrix { table {
                tr { th {} @for tool in &grid.tools { th { (tool) } } }
                @for (fault, cells) in &grid.rows {
                    tr { th { (fault) } @for worst in cells { (self.matrix_cell(*worst)) } }
                }
            } }
        }
    }

    fn matrix_cell(&self, worst: Option<CellSummary>) -> Markup {
        let Some(worst) = worst else { return html! { td {} } };
        let seen = Verdict::ALL.into_iter().filter(|&verdict| worst.all[verdict] > 0);
        let all: Vec<_> = seen.map(|it| format!("{} {it}", worst.all[it])).collect();
        let is_in_doubt =
            worst.verdict == Verdict::Survived && worst.all[Verdict::Inconclusive] > 0;
        let tone = if is_in_doubt { "quiet" } else { self.tone(worst.verdict) };
        html! { td.(tone) title=(all.join(", ")) { (worst.label()) } }
    }

    fn panel(&self, index: usize, failure: &Failure) -> Markup {
        let timeline = failure.repeat.as_ref().map(|(_, journal)| Waterfall::head(journal, STEPS));
        html! {
            details.panel.failure.bad open[index < 3] {
                summary {
                    span.badge { (failure.verdict) } " " code { (failure.title()) }
                    p { (failure.reason) }
                }
                @if let Some(Ok(timeline)) = timeline { (timeline) }
                @if failure.verdict == Verdict::SilentlyWrong {
                    .columns {
                        (pane("Output", &failure.output))
                        (pane("Baseline", &self.baseline.output))
                    }
                }
                @if let Some(command) = failure.command(self) { pre { (command) } }
            }
        }
    }
}

fn pane(title: &str, value: &Value) -> Markup {
    html! { div { h3 { (title) } pre { (pretty(&value.to_string(), OUTPUT_BYTES)) } } }
}
