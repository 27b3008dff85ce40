//! A run's report as text: the verdict, the use beside each limit, then what to do.

use std::collections::BTreeMap;

use super::diagnostic::{self, Source, labelled};
use super::gauges::gauges;
use super::layout::{self, marked};
use super::next_steps::next_steps;
use super::prompt;
use crate::base::text::{clip, counted, inert};
use crate::base::units::show_size;
use crate::view::Gauge;
use crate::{CallStatus, CallSummary, Injection, Outcome, Report, WaitReason, Waiting};

const INDENT: &str = "  ";
/// How many of each kind of thing are listed. The rest are counted.
const LISTED: usize = 10;
const ARGUMENT_CHARACTERS: usize = 2000;

/// The report, inert. It leaves out the output and the guest's logs.
pub(crate) fn render(report: &Report) -> String {
    assemble(report, None)
}

/// As [`render`], with `flags` in the command that would resume the run.
pub(crate) fn render_with_flags(report: &Report, flags: &str) -> String {
    assemble(report, Some(flags))
}

fn assemble(report: &Report, flags: Option<&str>) -> String {
    let mut sections =
        vec![verdict(report), usage(report), faults(report), bad_calls(report), metrics(report)];
    sections.extend(diagnostics(report));
    sections.extend(report.waiting.iter().take(LISTED).map(waiting));
    sections.push(and_more(report.waiting.len(), "waiting call"));
    sections.push(next_steps(report, flags));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// The sections on what went wrong and on what waits for a decision. Some may be empty.
pub(crate) fn problem_sections(report: &Report) -> Vec<String> {
    let undecided = report.waiting.iter().filter(|request| request.reason != WaitReason::Answer);
    let undecided = undecided.take(LISTED).map(waiting);
    [bad_calls(report)].into_iter().chain(diagnostics(report)).chain(undecided).collect()
}

fn diagnostics(report: &Report) -> Vec<String> {
    let show = |label, found| diagnostic::render(INDENT, label, found, source(report));
    let warnings = report.warnings.iter().take(LISTED).map(|found| show("warning", found));
    let error = report.error.iter().filter(|_| report.outcome != Outcome::Cancelled);
    let more = and_more(report.warnings.len(), "warning");
    warnings.chain([more]).chain(error.map(|error| show("error", error))).collect()
}

/// The script that a report's diagnostics point into.
pub(crate) fn source(report: &Report) -> Source<'_> {
    Source { name: &report.strategy, text: report.record().start.program.script.as_deref() }
}

/// An outcome as a verdict of one word, and what lies behind it.
pub(crate) fn verdict_words(outcome: Outcome) -> (&'static str, &'static str) {
    match outcome {
        Outcome::Timeout => ("stopped", "out of time"),
        Outcome::OutOfFuel => ("stopped", "out of fuel"),
        Outcome::MemoryLimit => ("stopped", "out of memory"),
        Outcome::StackOverflow => ("stopped", "stack overflow"),
        Outcome::CallLimit => ("stopped", "too many calls"),
        Outcome::MessageLimit => ("stopped", "message too large"),
        Outcome::DiskLimit => ("stopped", "out of disk"),
        Outcome::JournalLimit => ("stopped", "journal too large"),
        Outcome::HostError => ("stopped", "the host failed"),
        Outcome::Interrupted => ("interrupted", "its process died"),
        _ => (outcome.as_str(), ""),
    }
}

fn verdict(report: &Report) -> String {
    let (verdict, cause) = verdict_words(report.outcome);
    let kind = if report.dry_run { "dry run" } else { "run" };
    let cell = report.record().start.cell.as_ref();
    let cell = cell.map(|cell| format!("cell {} of {}, ", cell.number, clip(&cell.repl, 64)));
    let run = format!("({}{kind} {})", cell.unwrap_or_default(), clip(&report.run_id, 40));
    let parts = [verdict, &clip(&report.strategy, 80), cause, &run];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).map(inert).collect();
    parts.join("  ") + "\n"
}

fn usage(report: &Report) -> String {
    let (used, limits) = (&report.usage, &report.limits);
    let [time, calls, fuel, memory, disk, journal] = gauges(report);
    let half_full = limits.max_journal.exceeded_by(used.journal_bytes.saturating_mul(2)).is_some();
    let mut rows = vec![fuel, time, memory, calls];
    rows.extend(Some(disk).filter(|disk| disk.reached || used.disk_bytes > 0));
    rows.extend(Some(journal).filter(|journal| journal.reached || half_full));

    let limit = |gauge: &Gauge| gauge.limit.clone().unwrap_or_else(|| "none".into());
    let left = rows.iter().map(|gauge| gauge.used.len()).max().unwrap_or(0);
    let right = rows.iter().map(|gauge| limit(gauge).len()).max().unwrap_or(0);
    let line = |gauge: &Gauge| {
        let Gauge { name, used, reached, .. } = gauge;
        let mut notes = if *name == "calls" { statuses(&report.calls) } else { Vec::new() };
        notes.extend(reached.then(|| "limit reached".into()));
        let line =
            format!("{name:7} {used:>left$} / {:right$}   {}", limit(gauge), notes.join(", "));
        format!("{INDENT}{}\n", line.trim_end())
    };
    let mut shown: String = rows.iter().map(line).collect();
    if report.logs_truncated {
        let kept = limits.max_log.ceiling().map(show_size).unwrap_or_default();
        shown += &format!("{INDENT}logs    cut at {kept}; raise --max-log to keep more\n");
    }
    shown
}

fn statuses(calls: &[CallSummary]) -> Vec<String> {
    use CallStatus::{Denied, Failed, Ok, Pending, Unknown};
    let count = |status: CallStatus| {
        let count = calls.iter().filter(|call| call.status == status).count();
        (count > 0).then(|| format!("{count} {}", status.as_str()))
    };
    [Ok, Failed, Denied, Pending, Unknown].into_iter().filter_map(count).collect()
}

/// The calls that went wrong, with those that went wrong in the same way as one.
fn bad_calls(report: &Report) -> String {
    let mut kinds = BTreeMap::new();
    let is_bad = |call: &&CallSummary| !matches!(call.status, CallStatus::Ok | CallStatus::Pending);
    for call in report.calls.iter().filter(is_bad) {
        kinds.entry((call.status.as_str(), &call.tool, &call.error)).or_insert((call, 0)).1 += 1;
    }
    let mut kinds: Vec<(&CallSummary, usize)> = kinds.into_values().collect();
    kinds.sort_by_key(|(first, _)| first.seq);
    let line = |&(call, count): &(&CallSummary, usize)| {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let message = call.error.as_deref().unwrap_or("no answer yet; it may have taken effect");
        let text = if message.starts_with(&format!("`{}`", call.tool)) {
            format!("call {}{others}: {message}", call.seq)
        } else {
            format!("call {}{others}, {}: {message}", call.seq, inert(&clip(&call.tool, 80)))
        };
        labelled(INDENT, call.status.as_str(), &text)
    };
    kinds.iter().take(LISTED).map(line).collect::<String>() + &and_more(kinds.len(), "error")
}

/// The injected faults, with those of one kind on one tool as one.
fn faults(report: &Report) -> String {
    if report.faults.is_empty() && !report.record().start.faults.is_empty() {
        return labelled(INDENT, "fault", "none fired, so this run proves nothing about them");
    }
    let mut kinds = BTreeMap::new();
    for fault in &report.faults {
        kinds.entry((&fault.fault, &fault.tool)).or_insert((fault, 0)).1 += 1;
    }
    let mut kinds: Vec<(&Injection, usize)> = kinds.into_values().collect();
    kinds.sort_by_key(|(first, _)| first.seq);
    let line = |&(first, count): &(&Injection, usize)| {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let (name, tool) = (clip(&first.fault, 40), clip(&first.tool, 80));
        let text = format!("call {}{others}: {name} on `{tool}`: {}", first.seq, first.detail);
        labelled(INDENT, "fault", &inert(&clip(&text, 400)))
    };
    kinds.iter().take(LISTED).map(line).collect::<String>() + &and_more(kinds.len(), "fault")
}

fn metrics(report: &Report) -> String {
    let metrics = report.metrics.iter().take(LISTED);
    let metrics = metrics.map(|(name, value)| ("metric", name.as_str(), value.to_string()));
    let mut events = BTreeMap::new();
    for event in &report.events {
        *events.entry(event.name.as_str()).or_insert(0) += 1;
    }
    let counts = events.iter().take(LISTED).map(|(name, n)| ("event", *name, counted(*n, "time")));
    let row =
        |(kind, name, value): (&str, &str, String)| [kind.into(), clip(name, 40).into(), value];
    layout::table(INDENT, &metrics.chain(counts).map(row).collect::<Vec<_>>())
        + &and_more(report.metrics.len(), "metric")
        + &and_more(events.len(), "event")
}

fn and_more(all: usize, noun: &str) -> String {
    match all.saturating_sub(LISTED) {
        0 => String::new(),
        more => {
            format!("{INDENT}and {}; --json lists all\n", counted(more, &format!("more {noun}")))
        }
    }
}

fn waiting(request: &Waiting) -> String {
    let what = match request.reason {
        WaitReason::Approval => "needs approval",
        WaitReason::Unknown => "was sent and never answered, so it may have taken effect",
        WaitReason::Answer => "has no answer yet",
        WaitReason::Grant => "needs its tool to be granted again",
    };
    let arguments = layout::json(&request.args, false);
    let shown = clip(&arguments, ARGUMENT_CHARACTERS);
    let mut text = labelled(INDENT, "waiting", &format!("{} {what}", prompt::title(request)));
    text += &marked("         | ", "         | ", &shown);
    if shown != arguments {
        let size = show_size(arguments.len() as u64);
        text += &format!("{INDENT}these arguments are cut short; --json has all {size}\n");
    }
    text
}
