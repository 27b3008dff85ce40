//! Results as JUnit XML, for a CI server's list of tests.

use crate::engines::chaos::results::Cell;
use crate::engines::chaos::{Failure, Results};
use crate::view::{Html, html};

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
        let why = html!(r#"<failure type="inconclusive" message="{}"/>"#, self.headline());
        let mut cases =
            self.case("some trial is conclusive", if unproven { why } else { html!("") });
        cases.push(self.failures.iter().map(|failure| self.failed_case(failure)).collect());
        for (at, warning) in self.warnings().iter().enumerate() {
            let body = html!(r#"<skipped message="{}"/>"#, warning);
            cases.push(self.case(&format!("inconclusive trials, cause {}", at + 1), body));
        }
        let is_skipped = |cell: &Cell| cell.verdicts.conclusive() == 0;
        for cell in &others {
            let body = if is_skipped(cell) { html!("<skipped/>") } else { html!("") };
            cases.push(self.case(&format!("{} on {}", cell.fault, cell.tool), body));
        }
        // What is escaped for HTML is escaped for XML too, bar two characters that XML forbids.
        let document = html!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="chaos {}" tests="{}" failures="{}" errors="0" skipped="{}">
<properties><property name="seed" value="{}"/><property name="trials" value="{}"/></properties>
{}</testsuite>
</testsuites>
"#,
            self.strategy,
            1 + self.failures.len() + self.untested.len() + others.len(),
            self.failures.len() + usize::from(unproven),
            self.untested.len() + others.iter().filter(|cell| is_skipped(cell)).count(),
            self.seed,
            self.trials,
            cases
        );
        document.as_str().replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
    }

    fn case(&self, name: &str, body: Html) -> Html {
        html!("<testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", self.strategy, name, body)
    }

    fn failed_case(&self, failure: &Failure) -> Html {
        let body = html!(
            r#"<failure type="{}" message="{}">{}</failure>"#,
            failure.verdict,
            failure.reason,
            failure.command(&self.strategy).unwrap_or_default()
        );
        self.case(&format!("{}: {}", failure.verdict, failure.title()), body)
    }
}
