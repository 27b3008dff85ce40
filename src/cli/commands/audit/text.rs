//! A recorded run for a terminal.

use std::io::Write;

use super::output::Output;
use crate::audit::{Overview, Step, Timeline};
use crate::base::text::{clip, inert};
use crate::cli::terminal::diagnostic::labelled;
use crate::cli::terminal::{layout, report};
use crate::view::show_ms;
use crate::{CallStatus, Journal, Result};

const INDENT: &str = "  ";
const NAME_WIDTH: usize = 24;
const BRIEF_WIDTH: usize = 72;

pub(super) fn write(journal: &Journal, to: &mut Output<'_>) -> Result<()> {
    let mut widest = 0;
    let overview = Overview::of(journal, |step| widest = widest.max(layout::width(&name(step))))?;
    to.put(report::render(&overview.report) + "\n" + &header(journal) + "\n")?;
    steps(Timeline::of(journal)?, widest, false, to)?;
    to.put(results(&overview))
}

/// The verdict comes last here, as it is not known before.
pub(super) fn follow(journal: &Journal, to: &mut Output<'_>) -> Result<()> {
    to.put(header(journal) + "\n")?;
    steps(Timeline::following(journal)?, NAME_WIDTH, true, to)?;
    let overview = Overview::of(journal, |_| {})?;
    to.put(results(&overview) + "\n" + &report::render(&overview.report))
}

fn header(journal: &Journal) -> String {
    let start = &journal.start;
    let mut shown = format!("{INDENT}started: {:.0}, seed {}\n", start.started, start.seed);
    if let Some(cell) = &start.cell {
        if let Some(after) = &cell.after {
            shown += &labelled(INDENT, "after", &format!("run {}", after.run_id));
        }
        shown +=
            &labelled(INDENT, "cell", start.program.script.as_deref().unwrap_or("").trim_end());
    }
    if start.input.get() != "null" {
        shown += &labelled(INDENT, "input", start.input.get());
    }
    for dir in start.dirs.iter().take(10) {
        let access = if dir.writable { "writable" } else { "read-only" };
        shown += &labelled(INDENT, "dir", &format!("{} ({access})", dir.guest));
    }
    shown
}

fn steps(mut timeline: Timeline, width: usize, live: bool, to: &mut Output<'_>) -> Result<()> {
    to.put(row(["at", "took", "#", "step", "status", "what"], width))?;
    loop {
        // A failure here is reported by whoever made `to`.
        if live && to.flush().is_err() {
            return Ok(());
        }
        let Some(step) = timeline.next_step()? else { return Ok(()) };
        let timed = step.is_timed();
        let took = if timed { show_ms(step.duration_ms) } else { String::new() };
        let seq = step.seq.map(|seq| seq.to_string()).unwrap_or_default();
        let (status, brief) = (step.status.map_or("", CallStatus::as_str), step.brief(BRIEF_WIDTH));
        let cells = [&show_ms(step.start_ms), &took, &seq, &name(&step), status, &inert(&brief)];
        to.put(row(cells, width))?;
    }
}

fn row([at, took, seq, name, status, brief]: [&str; 6], width: usize) -> String {
    let pad = " ".repeat(width.max(4).saturating_sub(layout::width(name)));
    let row = format!("{INDENT}{at:>8} {took:>8} {seq:>4}  {name}{pad}  {status:7}  {brief}");
    format!("{}\n", row.trim_end())
}

fn name(step: &Step) -> String {
    inert(&clip(step.name(), 2 * NAME_WIDTH)).into_owned()
}

fn results(overview: &Overview) -> String {
    let report = &overview.report;
    let mut shown = String::new();
    for policy in &overview.policies {
        shown += &labelled(INDENT, "policy", &inert(policy));
    }
    if report.usage.calls > 0 {
        shown += &labelled(INDENT, "calls", &overview.statuses());
    }
    for (label, log) in [("stdout", &report.stdout), ("stderr", &report.stderr)] {
        if !log.is_empty() {
            shown += &labelled(INDENT, label, log.trim_end());
        }
    }
    if !report.output.is_null() {
        shown += &labelled(INDENT, "output", &layout::json(&report.output, false));
    }
    for waste in &overview.waste {
        shown += &labelled(INDENT, "waste", &inert(&waste.message));
        shown += &labelled(INDENT, " help", waste.help);
    }
    if shown.is_empty() { shown } else { format!("\n{shown}") }
}
