//! Showing a run as it goes, and its output and report when it ends.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::{console, layout, report};
use crate::base::sync::lock;
use crate::cli::{Context, Exit};
use crate::{Outcome, Progress, Report, Result, Strategy};

const MARK: &str = "guest | ";
/// A line that has no end yet is shown once it is this long.
const MAX_LINE_BYTES: usize = 16 << 10;

/// The view of one run. Give [`watcher`](Self::watcher) to the run, and its report to
/// [`finish`](Self::finish).
pub(crate) struct Live {
    json: bool,
    /// Whether the guest's stdout is kept off stderr, since it is going to be the output.
    holds_stdout: bool,
    /// The unfinished lines of the guest's stdout and stderr.
    unfinished: Arc<Mutex<[Vec<u8>; 2]>>,
}

impl Live {
    pub fn new(context: &Context, strategy: &Strategy) -> Self {
        let holds_stdout = !context.json && !is_one_terminal() && is_plain_wasi(strategy);
        Self { json: context.json, holds_stdout, unfinished: Arc::default() }
    }

    pub fn watcher(&self) -> impl Fn(Progress<'_>) + Send + Sync + 'static {
        let (json, holds_stdout) = (self.json, self.holds_stdout);
        let unfinished = Arc::clone(&self.unfinished);
        move |progress| match progress {
            Progress::Stdout(bytes) if !json && !holds_stdout => {
                show_lines(&mut lock(&unfinished)[0], bytes)
            }
            Progress::Stderr(bytes) if !json => show_lines(&mut lock(&unfinished)[1], bytes),
            _ => {}
        }
    }

    /// Prints the output and the report. `flags` are those that a resume would need.
    pub fn finish(self, report: &Report, flags: &str) -> Result<Exit> {
        if self.json {
            return console::json(report).map(|()| report.outcome.into());
        }
        for rest in lock(&self.unfinished).iter() {
            show(rest);
        }
        let stdout_is_output = report.output.as_str() == Some(&report.stdout);
        if self.holds_stdout && !stdout_is_output {
            show(report.stdout.as_bytes());
        }
        let seen_already = stdout_is_output && is_one_terminal();
        let printed = if seen_already { Ok(()) } else { print_output(&report.output) };
        console::err(report::render_with_flags(report, flags));
        printed.map(|()| report.outcome.into())
    }

    /// As [`finish`](Self::finish), for a prompt: of the report, only what went wrong.
    pub fn finish_cell(self, report: &Report, flags: &str) -> Result<Exit> {
        if self.json || report.outcome == Outcome::Suspended {
            return self.finish(report, flags);
        }
        lock(&self.unfinished).iter().for_each(|rest| show(rest));
        match &report.output {
            Value::String(text) => console::out(layout::block(text))?,
            output => print_output(output)?,
        }
        console::err(report::problem_sections(report).concat());
        Ok(report.outcome.into())
    }
}

/// Prints a run's output on stdout: nothing for `null`, a string as its text, and the rest as JSON.
pub(crate) fn print_output(output: &Value) -> Result<()> {
    match output {
        Value::Null => Ok(()),
        Value::String(text) if io::stdout().is_terminal() => console::out(layout::block(text)),
        Value::String(text) => {
            console::out(text)?;
            // Where both streams go to one file, the verdict still starts a line.
            if !text.is_empty() && !text.ends_with('\n') && console::streams_are_one() {
                console::err("\n");
            }
            Ok(())
        }
        _ => console::json(output),
    }
}

/// A guest's log, with every line inert and marked as the guest's.
pub(crate) fn guest_lines(log: &str) -> String {
    if log.is_empty() { String::new() } else { layout::marked(MARK, MARK, log) }
}

fn show(log: &[u8]) {
    if !log.is_empty() {
        console::err(guest_lines(&String::from_utf8_lossy(log)));
    }
}

/// Shows the lines that `bytes` complete, and keeps the rest.
fn show_lines(unfinished: &mut Vec<u8>, bytes: &[u8]) {
    let before = unfinished.len();
    unfinished.extend_from_slice(bytes);
    let end = match bytes.iter().rposition(|&byte| byte == b'\n') {
        Some(at) => before + at + 1,
        None if unfinished.len() > MAX_LINE_BYTES => {
            let half_a_character = unfinished.utf8_chunks().last().map(|last| last.invalid().len());
            unfinished.len() - half_a_character.unwrap_or(0)
        }
        None => return,
    };
    show(&unfinished[..end]);
    unfinished.drain(..end);
}

fn is_one_terminal() -> bool {
    io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// Whether the module seems to import nothing of ours. A wrong guess only moves or repeats a log.
fn is_plain_wasi(strategy: &Strategy) -> bool {
    let imports = |name: &[u8]| {
        strategy.module.bytes.windows(name.len()).take(64 << 10).any(|bytes| bytes == name)
    };
    strategy.script().is_none() && !imports(b"strategy_v1") && !imports(b"strategy:host/")
}
