//! A recorded run as one offline page.

use super::output::Output;
use crate::audit::{Overview, Timeline};
use crate::base::text::{clip, counted};
use crate::cli::terminal::gauges::gauges;
use crate::cli::terminal::report::verdict_words;
use crate::view::{Gauge, Html, Page, Waterfall, html, pretty};
use crate::{Diagnostic, Journal, Outcome, Report, Result, WaitReason, Waiting};

/// The most that is shown of one value, log or script.
const SHOWN: usize = 256 << 10;

pub(super) fn write(journal: &Journal, to: &mut Output<'_>) -> Result<()> {
    let mut waterfall = Waterfall::default();
    let overview = Overview::of(journal, |step| waterfall.fit(step))?;
    let report = &overview.report;
    let title = format!("{}: {}", clip(&report.strategy, 80), report.outcome);
    to.put(Page { title: &title, css: include_str!("run.css") }.opening())?;
    let above = html!(
        r#"{}{}<h2>Use against limits</h2><div class="cards">{}</div>{}{}
<h2>Timeline <span class="muted">{}</span><label><input type="checkbox" id="problems"> only problems</label></h2>"#,
        heading(journal, report),
        problems(report),
        gauges(report).iter().map(Gauge::card).collect::<Html>(),
        waste(&overview),
        values(journal, report),
        overview.statuses()
    );
    to.put(above.as_str())?;
    waterfall.stream(Timeline::of(journal)?, |piece| to.put(piece.as_str()))?;
    let verified = journal.verify()?;
    let below = html!(
        r#"<footer class="muted">Made from {} lines of a journal with the head hash <code>{}</code></footer>"#,
        verified.lines,
        verified.head
    );
    to.put(below.as_str())?;
    to.put(Page::CLOSING)
}

fn heading(journal: &Journal, report: &Report) -> Html {
    let tone = match report.outcome {
        Outcome::Ok => "good",
        Outcome::Running => "info",
        Outcome::Suspended | Outcome::Cancelled | Outcome::Interrupted => "warn",
        _ => "bad",
    };
    let (verdict, cause) = verdict_words(report.outcome);
    let dirs = journal.start.dirs.iter().map(|dir| {
        html!(
            " · <code>{}</code> {}",
            dir.guest,
            if dir.writable { "writable" } else { "read-only" }
        )
    });
    html!(
        r#"<h1>{} <span class="badge {}">{}{}{}</span></h1><p class="muted">{} <code>{}</code> · started {} · seed {}{}</p>"#,
        clip(&report.strategy, 80),
        tone,
        verdict,
        if cause.is_empty() { "" } else { ": " },
        cause,
        if report.dry_run { "Dry run" } else { "Run" },
        report.run_id,
        journal.start.started.strftime("%F %T UTC"),
        report.seed,
        dirs.collect::<Html>()
    )
}

fn problems(report: &Report) -> Html {
    let error = report.error.iter().map(|error| diagnostic("bad", "Error", error));
    let warnings = report.warnings.iter().map(|warning| diagnostic("warn", "Warning", warning));
    error.chain(report.waiting.iter().map(waiting)).chain(warnings).collect()
}

fn diagnostic(tone: &str, label: &str, found: &Diagnostic) -> Html {
    html!(
        r#"<div class="panel {}"><h3>{}{}</h3><p class="message">{}</p>{}</div>"#,
        tone,
        label,
        found.line.map(|line| format!(" on line {line}")).unwrap_or_default(),
        clip(&found.message, SHOWN),
        found.help.iter().map(|help| html!(r#"<p class="muted">{}</p>"#, help)).collect::<Html>()
    )
}

fn waiting(request: &Waiting) -> Html {
    let label = match request.reason {
        WaitReason::Approval => "Waiting for approval",
        WaitReason::Unknown => "Sent and never answered: it may have taken effect",
        WaitReason::Answer => "Waiting for an answer",
        WaitReason::Grant => "Waiting for its tool to be granted again",
    };
    html!(
        r#"<div class="panel warn"><h3>{}</h3><p><b>{}</b></p><pre>{}</pre></div>"#,
        label,
        request.tool,
        pretty(&request.args.to_string(), SHOWN)
    )
}

fn waste(overview: &Overview) -> Html {
    if overview.waste.is_empty() {
        return Html::default();
    }
    let found = overview.waste.iter();
    let found =
        found.map(|it| html!(r#"<p>{} <span class="muted">— {}</span></p>"#, it.message, it.help));
    html!(r#"<h2>Waste</h2><div class="panel warn">{}</div>"#, found.collect::<Html>())
}

/// The input and the output, and folded away, whatever else the run has.
fn values(journal: &Journal, report: &Report) -> Html {
    let script = journal.start.program.script.iter().flat_map(|script| script.lines());
    let script = script.zip(1..).map(|(line, number)| format!("{number:>4}  {line}\n"));
    let metrics = report.metrics.iter().map(|(name, value)| format!("{name} = {value}\n"));
    let events = report.events.iter().map(|event| format!("{} {}\n", event.name, event.data));
    let folded = [
        ("Stdout", report.stdout.clone()),
        ("Stderr", report.stderr.clone()),
        ("Metrics", metrics.collect()),
        ("Events", events.collect()),
        ("Script", script.collect()),
    ];
    let folded = folded.iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| {
        let lines = counted(text.lines().count(), "line");
        html!(
            "<details class=\"card\"><summary><b>{}</b> <span class=\"muted\">{}</span></summary><pre>\n{}</pre></details>",
            title,
            lines,
            clip(text, SHOWN)
        )
    });
    html!(
        r#"<div class="columns values"><div><h2>Input</h2><pre>{}</pre></div><div><h2>Output</h2><pre>{}</pre></div></div><div class="folded">{}</div>"#,
        pretty(journal.start.input.get(), SHOWN),
        pretty(&report.output.to_string(), SHOWN),
        folded.collect::<Html>()
    )
}
