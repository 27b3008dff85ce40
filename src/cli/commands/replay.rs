//! `strategy replay`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::base::text::{clip, counted, inert};
use crate::cli::limit_flags::LimitFlags;
use crate::cli::terminal::diagnostic::{self, Source, labelled};
use crate::cli::terminal::{console, diff, live, report};
use crate::cli::{Context, Exit, input, signals};
use crate::{Diagnostic, Limit, Limits, Outcome, Report, Result, Store, Strategy};

#[derive(Args)]
pub(crate) struct ReplayArgs {
    /// An id, a unique prefix, `last` or a journal's path
    run: String,
    /// Replay this changed strategy against the record
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
    #[command(flatten)]
    language: input::LanguageFlag,
    #[command(flatten)]
    limits: LimitFlags,
}

impl ReplayArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let limits = self.limits.over(Limits::default())?;
        let journal = Store::from_env()?.find(&self.run)?;
        let changed = self.with.as_deref().map(|file| self.language.strategy(file)).transpose()?;
        let replay = context.runtime()?.replay(&journal).limits(limits);
        let replay = changed.iter().fold(replay, |replay, changed| replay.with(changed));
        let cancel = signals::cancel()?;
        let mut report = context.block_on(replay.cancel_on(&cancel).into_future())?;
        // A replay that was cut short has shown neither a match nor a divergence.
        let cancelled = cancel.is_cancelled() && report.outcome == Outcome::Cancelled;
        if cancelled {
            report.divergence = None;
        }

        if report.divergence.is_some()
            && let Some(flag) = raised_limit(&report, &limits, &journal.report()?.limits)
        {
            let warning =
                Diagnostic::new("the run had a higher limit, which a journal cannot lift");
            report.warnings.push(warning.with_help(format!("replay with {flag}")));
        }
        if context.json {
            console::json(&report)?;
        } else if cancelled {
            console::err("cancelled\n");
        } else {
            live::print_output(&report.output)?;
            console::err(render(&report, changed.as_ref()));
        }
        Ok(if cancelled { Exit::Cancelled } else { Exit::passed(report.divergence.is_none()) })
    }
}

fn render(report: &Report, changed: Option<&Strategy>) -> String {
    let source = match changed {
        Some(changed) => Source { name: changed.name(), text: changed.script() },
        None => report::source(report),
    };
    let (name, id) = (clip(source.name, 80), clip(&report.run_id, 40));
    let (name, id) = (inert(&name), inert(&id));
    let Some(divergence) = &report.divergence else {
        let calls = counted(report.calls.len(), "call");
        let adopted = if report.outcome.is_final() {
            ""
        } else {
            "  every step up to the stop was checked; the ending is the record's word\n"
        };
        return format!("match  {name}  {}, {calls}  (run {id})\n{adopted}", report.outcome);
    };
    let mut sections = vec![
        format!("diverged  {name}  at line {} of the journal  (run {id})\n", divergence.line),
        diff::render(&divergence.recorded, &divergence.replayed),
    ];
    // Otherwise the error only says again that the replay left the record.
    if let Some(error) = report.error.as_ref().filter(|_| divergence.replayed["type"] == "end") {
        sections.push(diagnostic::render("  ", "error", error, source));
    }
    let warnings = report.warnings.iter();
    sections.extend(warnings.map(|found| diagnostic::render("  ", "warning", found, source)));
    if report.warnings.is_empty() && changed.is_some() {
        let help = "to try it on the recorded replies in any order: strategy run --tools-from";
        sections.push(labelled("  ", "help", &format!("{help} {id} FILE")));
    }
    sections.join("\n")
}

/// The flag for the limit that stopped the replay, if the recorded run had more room there.
fn raised_limit(replayed: &Report, ours: &Limits, theirs: &Limits) -> Option<String> {
    fn raised<T: Ord>(
        flag: &str,
        [ours, theirs]: [Limit<T>; 2],
        show: fn(T) -> String,
    ) -> Option<String> {
        (theirs > ours).then(|| format!("{flag} {}", theirs.ceiling().map_or("none".into(), show)))
    }
    let both = |limit: fn(&Limits) -> Limit<u64>| [limit(ours), limit(theirs)];
    let count = |count: u64| count.to_string();
    let size = |bytes: u64| match bytes % (1 << 20) {
        0 => format!("{}MiB", bytes >> 20),
        _ => bytes.to_string(),
    };
    let time = |time: Duration| format!("{}s", time.as_secs_f64());
    match replayed.outcome {
        Outcome::OutOfFuel => raised("--fuel", both(|l| l.fuel), count),
        Outcome::CallLimit => raised("--max-calls", both(|l| l.max_calls), count),
        Outcome::MemoryLimit => raised("--memory", both(|l| l.memory), size),
        Outcome::MessageLimit => raised("--max-message", both(|l| l.max_message), size),
        Outcome::DiskLimit => raised("--max-disk", both(|l| l.max_disk), size),
        Outcome::JournalLimit => raised("--max-journal", both(|l| l.max_journal), size),
        Outcome::Timeout if replayed.usage.memory_bytes == 0 && replayed.usage.fuel == 0 => {
            raised("--compile-timeout", [ours.compile_timeout, theirs.compile_timeout], time)
        }
        Outcome::Timeout => raised("--timeout", [ours.timeout, theirs.timeout], time),
        _ if replayed.logs_truncated => raised("--max-log", both(|l| l.max_log), size),
        _ => None,
    }
}
