//! A recorded run as one offline page.

use maud::{Markup, html};

use super::output::Output;
use crate::audit::{Overview, Timeline};
use crate::base::text::{clip, counted};
use crate::cli::terminal::gauges::gauges;
use crate::cli::terminal::report::verdict_words;
use crate::view::{Page, Waterfall, pretty, render};
use crate::{Diagnostic, Journal, Outcome, Report, Result, WaitReason, Waiting};

/// The most that is shown of one value, log or script.
const SHOWN: usize = 256 << 10;

/// The page that `strategy show --html` writes.
pub fn run_html(journal: &Journal) -> Result<String> {
    let mut page = String::new();
    in_pieces(journal, |piece| {
        page.push_str(&piece);
        Ok(())
    })?;
    Ok(page)
}

pub(super) fn write(journal: &Journal, to: &mut Output<'_>) -> Result<()> {
    in_pieces(journal, |piece| to.put(piece))
}

fn in_pieces(journal: &Journal, mut take: impl FnMut(String) -> Result<()>) -> Result<()> {
    let mut put = |piece: Markup| take(render(piece));
    let mut waterfall = Waterfall::default();
    let overview = Overview::of(journal, |step| waterfall.fit(step))?;
    let report = &overview.report;
    let title = format!("{}: {}", clip(&report.strategy, 80), report.outcome);
    put(html! {
        (Page { title: &title, css: include_str!("run.css") }.opening())
        (heading(journal, report))
        @if let Some(error) = &report.error { (diagnostic("bad", "Error", error)) }
        @for request in &report.waiting { (waiting(request)) }
        @for warning in &report.warnings { (diagnostic("warn", "Warning", warning)) }
        h2 { "Use against limits" }
        .cards { @for gauge in gauges(report) { (gauge.card()) } }
        @if !overview.policies.is_empty() {
            h2 { "Policy" }
            .card { @for policy in &overview.policies { p { code { (policy) } } } }
        }
        @if !overview.waste.is_empty() {
            h2 { "Waste" }
            .panel.warn {
                @for found in &overview.waste {
                    p { (found.message) " " span.muted { "— " (found.help) } }
                }
            }
        }
        (values(journal, report))
        h2 {
            "Timeline " span.muted { (overview.statuses()) }
            label { input #problems type="checkbox"; " only problems" }
        }
    })?;
    waterfall.stream(Timeline::of(journal)?, &mut put)?;
    let verified = journal.verify()?;
    put(html! {
        footer.muted {
            "Made from " (verified.lines) " lines of a journal with the head hash "
            code { (verified.head) }
        }
        (Page::CLOSING)
    })
}

fn heading(journal: &Journal, report: &Report) -> Markup {
    let tone = match report.outcome {
        Outcome::Ok => "good",
        Outcome::Running => "info",
        Outcome::Suspended | Outcome::Cancelled | Outcome::Interrupted => "warn",
        _ => "bad",
    };
    let (verdict, cause) = verdict_words(report.outcome);
    html! {
        h1 {
            (clip(&report.strategy, 80)) " "
            span.badge.(tone) { (verdict) @if !cause.is_empty() { ": " (cause) } }
        }
        p.muted {
            @if report.dry_run { "Dry run " } @else { "Run " }
            code { (report.run_id) }
            " · started " (journal.start.started.strftime("%F %T UTC"))
            " · seed " (report.seed)
            @for dir in &journal.start.dirs {
                " · " code { (dir.guest) }
                @if dir.writable { " writable" } @else { " read-only" }
            }
        }
    }
}

fn diagnostic(tone: &str, label: &str, found: &Diagnostic) -> Markup {
    html! {
        .panel.(tone) {
            h3 { (label) @if let Some(line) = found.line { " on line " (line) } }
            p.message { (clip(&found.message, SHOWN)) }
            @if let Some(help) = &found.help { p.muted { (help) } }
        }
    }
}

fn waiting(request: &Waiting) -> Markup {
    let label = match request.reason {
        WaitReason::Approval => "Waiting for approval",
        WaitReason::Unknown => "Sent and never answered: it may have taken effect",
        WaitReason::Answer => "Waiting for an answer",
        WaitReason::Grant => "Waiting for its tool to be granted again",
    };
    html! {
        .panel.warn {
            h3 { (label) }
            p { b { (request.tool) } }
            pre { (pretty(&request.args.to_string(), SHOWN)) }
        }
    }
}

/// The input and the output, and folded away, whatever else the run has.
fn values(journal: &Journal, report: &Report) -> Markup {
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
    html! {
        .columns.values {
            div { h2 { "Input" } pre { (pretty(journal.start.input.get(), SHOWN)) } }
            div { h2 { "Output" } pre { (pretty(&report.output.to_string(), SHOWN)) } }
        }
        .folded {
            @for (title, text) in folded.iter().filter(|(_, text)| !text.is_empty()) {
                details.card {
                    summary { b { (title) } " " span.muted { (counted(text.lines().count(), "line")) } }
                    // A browser drops a line end that follows the tag, which must not be the text's.
                    pre { "\n" (clip(text, SHOWN)) }
                }
            }
        }
    }
}
