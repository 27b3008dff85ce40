//! Asking the person at the terminal to approve a call.

use std::io::{self, IsTerminal};

use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{Mutex, MutexGuard, oneshot};

use super::{console, layout};
use crate::base::text::{clip, inert};
use crate::{Decision, Waiting};

pub(crate) const NO_REASON: &str = "the operator said no";

/// An approver. With no terminal it asks nobody and defers, which suspends the run.
pub(crate) async fn ask(request: Waiting) -> Decision {
    if !is_attended() {
        return Decision::Defer;
    }
    let _turn = take_turn().await;
    let shown = describe(&request);
    let (tool, lines) = (clip(&request.tool, 80), shown.lines().count());
    // What has scrolled away is still part of what is approved.
    let above = if lines > 20 { format!(", all {lines} lines above") } else { String::new() };
    let question = format!("allow {}{above}? [y]es, [n]o [REASON], [l]ater: ", inert(&tool));
    console::err(format!("\napproval needed for {shown}"));
    loop {
        let Some(answer) = answer_to(&question).await else { return Decision::Defer };
        if let Some(decision) = parse_decision(&answer) {
            return decision;
        }
    }
}

/// Runs that go on side by side ask in turn.
pub(super) async fn take_turn() -> MutexGuard<'static, ()> {
    static TERMINAL: Mutex<()> = Mutex::const_new(());
    TERMINAL.lock().await
}

/// The line that is typed after `question`, unless the input ends.
pub(super) async fn answer_to(question: &str) -> Option<String> {
    // Keys that were pressed before the question was put do not answer it.
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    console::err(question);
    let answer = read_line().await.and_then(Result::ok);
    if answer.is_none() {
        console::err("\n");
    }
    answer
}

/// A request with all of its arguments, inert.
pub(crate) fn describe(request: &Waiting) -> String {
    let arguments = layout::json(&request.args, true);
    layout::marked("", "    | ", &title(request)) + &layout::marked("    | ", "    | ", &arguments)
}

pub(crate) fn title(request: &Waiting) -> String {
    format!("{} (call {})", inert(&request.tool), inert(&request.id))
}

/// Whether someone can see the question and answer it. A background job would be stopped by asking.
pub(crate) fn is_attended() -> bool {
    let in_front = tcgetpgrp(io::stdin()).is_ok_and(|group| group == rustix::process::getpgrp());
    in_front && io::stderr().is_terminal()
}

/// Reads on a thread that nothing waits for, so that Ctrl-C need not wait for Enter.
pub(crate) async fn read_line() -> Option<io::Result<String>> {
    type Line = Option<io::Result<String>>;
    static READING: Mutex<Option<oneshot::Receiver<Line>>> = Mutex::const_new(None);
    let mut reading = READING.lock().await;
    // A read that was given up still gets the next line. One that it has got already is too old.
    reading.take_if(|line| !matches!(line.try_recv(), Err(TryRecvError::Empty)));
    if reading.is_none() {
        let (sender, line) = oneshot::channel();
        let read = move || drop(sender.send(io::stdin().lines().next()));
        if let Err(cause) = std::thread::Builder::new().name("prompt".into()).spawn(read) {
            return Some(Err(cause));
        }
        *reading = Some(line);
    }
    let line = reading.as_mut()?.await;
    *reading = None;
    line.ok()?
}

fn parse_decision(answer: &str) -> Option<Decision> {
    let answer = answer.trim();
    let (word, reason) = answer.split_once([' ', ',']).unwrap_or((answer, ""));
    match (word.to_lowercase().as_str(), reason.trim()) {
        ("y" | "yes", "") => Some(Decision::Approve),
        ("n" | "no", "") => Some(Decision::Reject(NO_REASON.into())),
        ("n" | "no", reason) => Some(Decision::Reject(reason.into())),
        ("l" | "later", "") => Some(Decision::Defer),
        _ => None,
    }
}
