//! Results as one offline page: the verdicts, the matrix, and each failure's timeline.

use super::Worst;
use crate::engines::chaos::{Failure, Results, Verdict};
use crate::view::{Html, Page, Waterfall, html, pretty, show_ms};

/// The steps of a failure that are shown. One that hung has thousands, all alike.
const STEPS: u64 = 40;
const OUTPUT_BYTES: usize = 4 << 10;

impl Results {
    /// One HTML file that runs no script and loads nothing. Deserialised results have no timelines.
    pub fn to_html(&self) -> String {
        let mut body = html!(
            r#"<h1>{} <span class="badge {}">{}</span></h1><p class="muted">{} · seed {} · {} · the baseline took {} with {} calls</p>{}<div class="cards">{}</div>{}"#,
            self.strategy,
            if self.passed { "good" } else { "bad" },
            self.verdict_word(),
            self.headline(),
            self.seed,
            if self.live { "real tools" } else { "answered from the record" },
            show_ms(self.baseline.latency_ms),
            self.baseline.calls,
            (self.warnings().iter().map(|it| html!(r#"<p class="panel warn">{}</p>"#, it)))
                .collect::<Html>(),
            Verdict::ALL.into_iter().map(|verdict| self.candidate(verdict)).collect::<Html>(),
            (self.notes().iter().map(|note| html!(r#"<p class="panel info">{}</p>"#, note)))
                .collect::<Html>()
        );
        if !self.matrix.is_empty() {
            body.push(self.matrix_table());
        }
        if !self.failures.is_empty() {
            body.push(html!("<h2>Failures, each shrunk to the fewest faults</h2>"));
            body.push(
                self.failures.iter().enumerate().map(|(at, it)| self.panel(at, it)).collect(),
            );
        }
        let title = format!("Chaos {}: {}", self.verdict_word(), self.strategy);
        Page { title: &title, css: include_str!("page.css") }.around(&body)
    }

    fn tone(&self, verdict: Verdict) -> &'static str {
        match verdict {
            Verdict::Survived => "good",
            _ if self.fail_on.contains(&verdict) => "bad",
            _ if verdict.is_conclusive() => "warn",
            _ => "quiet",
        }
    }

    fn candidate(&self, verdict: Verdict) -> Html {
        let count = self.verdicts[verdict];
        let share = 100.0 * count as f64 / self.trials.max(1) as f64;
        html!(
            r#"<div class="card {}"><h3>{}</h3><span class="figure">{}</span><div class="meter">{}</div></div>"#,
            self.tone(verdict),
            verdict.as_str().replace('_', " "),
            count,
            match count {
                0 => html!(""),
                _ => html!(r#"<i style="width:{}%"></i>"#, format!("{share:.1}")),
            }
        )
    }

    fn matrix_table(&self) -> Html {
        let grid = self.grid();
        let cell = |worst: &Option<Worst>| {
            let Some(worst) = worst else { return html!("<td></td>") };
            let seen = Verdict::ALL.into_iter().filter(|&verdict| worst.all[verdict] > 0);
            let all: Vec<_> = seen.map(|it| format!("{} {it}", worst.all[it])).collect();
            let tone = self.tone(worst.verdict);
            html!(r#"<td class="{}" title="{}">{}</td>"#, tone, all.join(", "), worst.label())
        };
        let row = |(fault, cells): &(&str, Vec<_>)| {
            html!("<tr><th>{}</th>{}</tr>\n", fault, cells.iter().map(cell).collect::<Html>())
        };
        html!(
            r#"<h2>Faults by tool</h2><p class="muted">{}</p><div class="card matrix"><table><tr><th></th>{}</tr>{}</table></div>"#,
            Self::MATRIX_CAPTION,
            grid.tools.iter().map(|tool| html!("<th>{}</th>", tool)).collect::<Html>(),
            grid.rows.iter().map(row).collect::<Html>()
        )
    }

    fn panel(&self, index: usize, failure: &Failure) -> Html {
        let timeline = failure.repeat.as_ref().map(|(_, journal)| Waterfall::head(journal, STEPS));
        let output = |title, value: &serde_json::Value| {
            html!(
                "<div><h3>{}</h3><pre>{}</pre></div>",
                title,
                pretty(&value.to_string(), OUTPUT_BYTES)
            )
        };
        let outputs = (failure.verdict == Verdict::SilentlyWrong).then(|| {
            let (got, wanted) = (&failure.output, &self.baseline.output);
            html!(
                r#"<div class="columns">{}{}</div>"#,
                output("Output", got),
                output("Baseline", wanted)
            )
        });
        let command =
            failure.command(&self.strategy).map(|command| html!("<pre>{}</pre>", command));
        html!(
            "<details class=\"panel failure bad\"{}><summary><span class=\"badge\">{}</span> <code>{}</code><p>{}</p></summary>{}{}{}</details>\n",
            if index < 3 { " open" } else { "" },
            failure.verdict,
            failure.title(),
            failure.reason,
            timeline.and_then(Result::ok).unwrap_or_default(),
            outputs.unwrap_or_default(),
            command.unwrap_or_default()
        )
    }
}
