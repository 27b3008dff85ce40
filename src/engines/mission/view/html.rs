//! The report as one page that runs no script and loads nothing.

use super::markdown::shown_output;
use super::plot;
use crate::Outcome;
use crate::base::text::clip;
use crate::engines::mission::{Finding, Reason, RevisionOutcome, State, Status, Verdict};
use crate::view::{Gauge, Html, Page, html, show_ms};

const CSS: &str = "
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(360px, 100%), 1fr)); gap: 12px; }
.plot { display: block; width: 100%; margin-top: 6px; }
.plot text { fill: var(--muted); font-size: 11px; }
.plot .grid { stroke: var(--line); }
.plot .target { stroke: var(--good); stroke-width: 1.5; stroke-dasharray: 5 4; }
.plot .revised { stroke: var(--warn); stroke-dasharray: 2 3; }
.plot polyline { fill: none; stroke: var(--info); stroke-width: 2; stroke-linejoin: round; }
.plot circle { fill: var(--info); }
.goal { float: right; color: var(--good); }
.sheet { overflow-x: auto; }
.sheet td { overflow-wrap: break-word; max-width: 40em; }
.sheet .badge { font-size: .9em; }
ul { margin: 0; padding-left: 18px; overflow-wrap: anywhere; }
";

impl Status {
    /// The report as one offline HTML file, with a plot of each metric by attempt.
    pub fn to_html(&self) -> String {
        let tone = match self.state {
            _ if self.dry_run => "warn",
            State::Completed => "good",
            State::Terminated => "bad",
            State::Running => "info",
            State::Paused | State::Suspended | State::Interrupted => "warn",
        };
        let title = clip(&self.objective, 300);
        let mut body = html!(
            r#"<h1>{} {}</h1><p class="muted">{} · mission <code>{}</code> · started {}</p>"#,
            badge(tone, self.state.as_str()),
            title,
            self.headline(),
            self.mission_id,
            self.start.started.strftime("%Y-%m-%d %H:%M UTC")
        );
        let mut section = |title: &str, content: Html| {
            if !content.as_str().is_empty() {
                body.push(html!("<h2>{}</h2>\n{}\n", title, content));
            }
        };
        let criteria = self.criteria.iter().map(criterion).collect();
        section("Criteria", sheet(&["Criterion", "Status", "Why", "Evidence"], criteria));
        section("Metrics by attempt", self.charts());
        let gauges: Html = self.gauges().iter().map(Gauge::card).collect();
        section("Budget", html!(r#"<div class="cards">{}</div>"#, gauges));
        section("Attempts", self.attempts_sheet());
        section("Children", self.children_sheet());
        section("Revisions", self.revisions_sheet());
        let files = self
            .files
            .iter()
            .map(|file| row([code(&file.path), html!("{}", file.bytes), code(&file.sha256)]));
        section("Files", sheet(&["File", "Bytes", "SHA-256"], files.collect()));
        if !self.output.is_null() {
            section("Output", html!("<pre>{}</pre>", shown_output(self)));
        }
        let written = self.script.iter().filter(|_| !self.revisions.is_empty());
        section("Strategy", written.map(|script| html!("<pre>{}</pre>", script)).collect());
        section("Lessons", list(&self.lessons));
        section("Follow-ups", list(&self.follow_ups));
        Page { title: &title, css: CSS }.around(&body)
    }

    fn charts(&self) -> Html {
        let accepted = self.revisions.iter().filter(|r| r.outcome == RevisionOutcome::Accepted);
        let revised: Vec<u64> = accepted.map(|revision| revision.attempt).collect();
        let card = |series: &plot::Series<'_>| {
            let goal = series.target.iter().map(|(_, words)| words);
            html!(
                r#"<div class="card">{}<b>{}</b> <span class="muted">from {}, now {}</span>{}</div>"#,
                goal.map(|goal| html!(r#"<span class="goal">target {}</span>"#, goal))
                    .collect::<Html>(),
                clip(series.name, 80),
                series.source,
                series.ends().1,
                series.chart(self.attempts.len() as u64, &revised)
            )
        };
        match plot::series(self).as_slice() {
            [] => Html::default(),
            all => html!(r#"<div class="charts">{}</div>"#, all.iter().map(card).collect::<Html>()),
        }
    }

    fn attempts_sheet(&self) -> Html {
        let (attempts, note) = self.listed();
        let rows = attempts.map(|attempt| {
            let tone = match attempt.outcome {
                Outcome::Ok => "good",
                Outcome::Failed => "bad",
                _ => "warn",
            };
            row([
                html!("{}", attempt.attempt),
                badge(tone, attempt.outcome.as_str()),
                html!("{}", attempt.met()),
                html!("{}", attempt.remark()),
                html!("{}", show_ms(attempt.used.time_ms)),
                code(&attempt.run_id),
            ])
        });
        let mut sheet = sheet(&["#", "Outcome", "Met", "Remark", "Time", "Run"], rows.collect());
        sheet.push(note.iter().map(|note| html!(r#"<p class="muted">{}</p>"#, note)).collect());
        sheet
    }

    fn children_sheet(&self) -> Html {
        let rows = self.children.iter().map(|child| {
            let tone = child
                .reason
                .map_or("info", |r| if r == Reason::CriteriaMet { "good" } else { "bad" });
            row([
                html!("{}", child.objective),
                html!("{}", child.version),
                badge(tone, child.standing()),
                html!("{}", child.attempts()),
                code(&child.mission_id),
            ])
        });
        sheet(&["Objective", "Version", "Result", "Attempts", "Mission"], rows.collect())
    }

    fn revisions_sheet(&self) -> Html {
        let rows = self.revisions.iter().map(|revision| {
            let tone = if revision.outcome == RevisionOutcome::Accepted { "good" } else { "warn" };
            row([
                html!("{}", revision.attempt),
                badge(tone, revision.outcome.as_str()),
                html!("{}", revision.tokens),
                html!("{}", revision.errors.first().map_or("", String::as_str)),
                code(&revision.run_id),
            ])
        });
        sheet(&["For attempt", "Result", "Tokens", "Why", "Run"], rows.collect())
    }
}

fn criterion(finding: &Finding) -> Html {
    let tone = match finding.verdict {
        Verdict::Met => "good",
        Verdict::Unmet => "bad",
        Verdict::Inconclusive => "quiet",
    };
    let evidence = match (finding.evidence.last(), &finding.run_id) {
        (Some(piece), _) => {
            html!("{}, attempt {}, call {}", code(&piece.source), piece.attempt, piece.seq)
        }
        (None, Some(run_id)) => html!("run {}", code(run_id)),
        (None, None) => Html::default(),
    };
    let need = if finding.required { "" } else { "optional" };
    row([
        html!(r#"<b>{}</b> <span class="muted">{}</span>"#, finding.id, need),
        badge(tone, finding.verdict.as_str()),
        html!("{}", finding.detail),
        evidence,
    ])
}

fn list(items: &[String]) -> Html {
    if items.is_empty() {
        return html!(r#"<p class="muted">None.</p>"#);
    }
    let items: Html = items.iter().map(|item| html!("<li>{}</li>", item)).collect();
    html!(r#"<div class="card"><ul>{}</ul></div>"#, items)
}

/// A table, or nothing if it has no rows.
fn sheet(titles: &[&str], rows: Html) -> Html {
    if rows.as_str().is_empty() {
        return rows;
    }
    let titles: Html = titles.iter().map(|title| html!("<th>{}</th>", title)).collect();
    html!(r#"<div class="card sheet"><table><tr>{}</tr>{}</table></div>"#, titles, rows)
}

fn row<const N: usize>(cells: [Html; N]) -> Html {
    html!(
        "<tr>{}</tr>\n",
        cells.into_iter().map(|cell| html!("<td>{}</td>", cell)).collect::<Html>()
    )
}

fn badge(tone: &str, word: &str) -> Html {
    html!(r#"<span class="badge {}">{}</span>"#, tone, word)
}

fn code(text: &str) -> Html {
    html!("<code>{}</code>", text)
}
