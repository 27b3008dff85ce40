//! Results as JUnit XML, for a CI server's list of tests.

use maud::{Markup, PreEscaped, html};

use super::CellSummary;
use crate::engines::chaos::results::Cell;
use crate::engines::chaos::{Failure, Results};
use crate::view::render;

impl Results {
    /// JUnit XML with a failed test for each failure, and a test for each other cell of the matrix.
    pub fn to_junit(&self) -> String {
        let is_failed = |cell: &&Cell| {
            self.failures.iter().map(|failure| &failure.injections).any(|injections| {
                injections.iter().all(|it| it.fault == cell.fault && it.tool == cell.tool)
            })
        };
        let others: Vec<_> = self.matrix.iter().filter(|cell| !is_failed(cell)).collect();
        let unproven = self.verdicts.conclusive() == 0;
        let tests = 1 + self.failures.len() + self.untested.len() + others.len();
        let failures = self.failures.len() + usize::from(unproven);
        let skipped = self.untested.len() + others.iter().filter(|cell| is_skipped(cell)).count();
        let document = html! {
            (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
            testsuites { "\n"
                testsuite name={ "chaos " (self.strategy) } tests=(tests) failures=(failures)
                    errors="0" skipped=(skipped)
                { "\n"
                    properties {
                        property name="seed" value=(self.seed) {}
                        property name="trials" value=(self.trials) {}
                    } "\n"
                    (self.case("some trial is conclusive", html! {
                        @if unproven { failure type="inconclusive" message=(self.headline()) {} }
                        system-out { (self.headline()) @for note in self.notes() { "\n" (note) } }
                    }))
                    @for failure in &self.failures { (self.failed_case(failure)) }
                    @for (warning, number) in self.warnings().iter().zip(1..) {
                        @let name = format!("inconclusive trials, cause {number}");
                        (self.case(&name, html! { skipped message=(warning) {} }))
                    }
                    @for cell in others { (self.cell_case(cell)) }
                } "\n"
            } "\n"
        };
        // What is escaped for HTML is escaped for XML too, bar two characters that XML forbids.
        render(document).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
    }

    fn case(&self, name: &str, body: Markup) -> Markup {
        html! { testcase classname=(self.strategy) name=(name) { (body) } "\n" }
    }

    fn cell_case(&self, cell: &Cell) -> Markup {
        let label = CellSummary::of(cell.verdicts).map(CellSummary::label).unwrap_or_default();
        let body = html! { @if is_skipped(cell) { skipped {} } system-out { (label) } };
        self.case(&format!("{} on {}", cell.fault, cell.tool), body)
    }

    fn failed_case(&self, failure: &Failure) -> Markup {
        let command = failure.command(self).unwrap_or_default();
        let body = html! { failure type=(failure.verdict) message=(failure.reason) { (command) } };
        self.case(&format!("{}: {}", failure.verdict, failure.title()), body)
    }
}

fn is_skipped(cell: &Cell) -> bool {
    cell.verdicts.conclusive() == 0
}
