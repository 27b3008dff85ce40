//! A recorded run as Markdown, for a ticket or a job's summary.

use super::output::Output;
use crate::audit::{Overview, Timeline};
use crate::base::text::clip;
use crate::cli::terminal::gauges::gauges;
use crate::view::markdown::{cell, code, fence, header, row, table, text};
use crate::view::{pretty, show_ms};
use crate::{CallStatus, Journal, Report, Result};

/// The most that is shown of one value or log.
const SHOWN: usize = 8 << 10;

pub(super) fn write(journal: &Journal, to: &mut Output<'_>) -> Result<()> {
    let overview = Overview::of(journal, |_| {})?;
    let report = &overview.report;
    to.put(format!(
        "# {}: {}\n\n{} {}, started {:.0}, seed {}.\n",
        code(&clip(&report.strategy, 80)),
        report.outcome,
        if report.dry_run { "Dry run" } else { "Run" },
        code(&report.run_id),
        journal.start.started,
        report.seed
    ))?;
    for (title, body) in sections(journal, &overview) {
        if !body.is_empty() {
            to.put(format!("\n## {title}\n\n{body}"))?;
        }
    }
    to.put(format!("\n## Timeline\n\n{}", header(&["At", "Took", "#", "Step", "Status", "What"])))?;
    let mut timeline = Timeline::of(journal)?;
    while let Some(step) = timeline.next_step()? {
        to.put(row(&[
            show_ms(step.start_ms),
            show_ms(step.duration_ms),
            step.seq.map(|seq| seq.to_string()).unwrap_or_default(),
            cell(&clip(step.name(), 80)),
            step.status.map_or("", CallStatus::as_str).into(),
            cell(&step.brief(120)),
        ]))?;
    }
    Ok(())
}

fn sections(journal: &Journal, overview: &Overview) -> [(&'static str, String); 12] {
    let report = &overview.report;
    let json = |json: &str| match json {
        "null" => String::new(),
        _ => fence("json", &pretty(json, SHOWN)),
    };
    let log =
        |log: &str| if log.is_empty() { String::new() } else { fence("text", &clip(log, SHOWN)) };
    let waiting = report.waiting.iter().map(|request| {
        format!("- {} {}\n", code(&request.tool), code(&clip(&request.args.to_string(), SHOWN)))
    });
    let waste = overview.waste.iter().map(|it| format!("- {}; {}\n", text(&it.message), it.help));
    let metrics = report.metrics.iter().map(|(name, value)| format!("- {}: {value}\n", code(name)));
    [
        ("Error", report.error.iter().map(|error| log(&error.to_string())).collect()),
        ("Waiting", waiting.collect()),
        ("Warnings", report.warnings.iter().map(|warning| log(&warning.to_string())).collect()),
        ("Use against limits", usage(report)),
        (
            "Calls",
            Some(overview.statuses())
                .filter(|s| !s.is_empty())
                .map_or(String::new(), |s| s + ".\n"),
        ),
        ("Policy", overview.policies.iter().map(|it| format!("- {}\n", code(it))).collect()),
        ("Waste", waste.collect()),
        ("Metrics", metrics.collect()),
        ("Input", json(journal.start.input.get())),
        ("Output", json(&report.output.to_string())),
        ("Stdout", log(&report.stdout)),
        ("Stderr", log(&report.stderr)),
    ]
}

fn usage(report: &Report) -> String {
    let rows = gauges(report).map(|gauge| {
        let limit = gauge.limit_in_words();
        let limit = if gauge.reached { format!("**{limit}, reached**") } else { limit.into() };
        [gauge.name.into(), gauge.used, limit]
    });
    table(["", "Used", "Limit"], rows)
}
