//! The commands that take a suspended or interrupted run further.

use crate::base::text::{clip, counted, quoted};
use crate::engines::mission;
use crate::serve::is_served;
use crate::{Outcome, Report, Store, WaitReason, Waiting};

/// Only the server that ran it knows a served run's handle, and the narrowing that came with it.
const BY_ITS_CLIENT: &str =
    r#"its client calls run_script {"resume": HANDLE}; or, if that server has stopped:"#;
const BY_NOBODY: &str = "nothing, since the mission that this run was part of has finished";

/// Who takes a run of the store further.
enum Resumer {
    Operator,
    Client,
    Mission(String),
}

impl Resumer {
    /// There is none for a run of a finished mission.
    fn of(store: &Store, run_id: &str) -> Option<Self> {
        match mission::root_of(store, run_id) {
            Some((id, is_finished)) => (!is_finished).then_some(Self::Mission(id)),
            None if is_served(store, run_id) => Some(Self::Client),
            None => Some(Self::Operator),
        }
    }

    /// `run` is already quoted.
    fn command(&self, run: &str) -> String {
        match self {
            Self::Mission(id) => format!("strategy mission resume {}", quoted(id)),
            Self::Operator | Self::Client => format!("strategy resume {run}"),
        }
    }
}

/// How a run goes on, once none of its requests is open.
pub(crate) fn how_to_resume(store: &Store, run_id: &str) -> String {
    let Some(resumer) = Resumer::of(store, run_id) else { return BY_NOBODY.into() };
    let command = resumer.command(&quoted(run_id));
    let alone = format!("{command}, with the run's --mcp and policy flags");
    match resumer {
        Resumer::Operator => alone,
        Resumer::Client => format!("{BY_ITS_CLIENT}\n run: {alone}"),
        Resumer::Mission(_) => format!("{command}, with the mission's flags"),
    }
}

/// `flags` are those that the run was started with, if that is known.
pub(crate) fn next_steps(report: &Report, flags: Option<&str>) -> String {
    let stopped = matches!(report.outcome, Outcome::Cancelled | Outcome::Interrupted);
    if report.dry_run || !(stopped || report.outcome == Outcome::Suspended) {
        return String::new();
    }
    // A resume that lacked the flags for a call under way has said so, and must not be repeated.
    if report.outcome == Outcome::Suspended && report.error.is_some() {
        return String::new();
    }
    let store = Store::from_env().ok().filter(|store| store.holds(report.record()));
    let is_ours = store.is_some();
    let run = match &report.journal {
        Some(path) if !is_ours => quoted(&path.display().to_string()),
        Some(_) => quoted(&report.run_id),
        None => return String::new(),
    };
    let resumer = match &store {
        Some(store) => Resumer::of(store, &report.run_id),
        None => Some(Resumer::Operator),
    };
    let Some(resumer) = resumer else { return format!("  next: {BY_NOBODY}\n") };
    let is_decided = |request: &Waiting| {
        store.as_ref().is_some_and(|store| store.decision(&report.run_id, request).is_some())
    };
    let decided = report.waiting.iter().filter(|request| is_decided(request)).count();
    let count = |reason| report.waiting.iter().filter(|request| request.reason == reason).count();
    let mut steps = Vec::new();
    match count(WaitReason::Approval) {
        0 => {}
        _ if !is_ours => steps.push(("next", "answer the prompt on a terminal:".into())),
        asked if asked == decided => {}
        asked => {
            let which = if asked > 1 { " --all" } else { "" };
            steps.push(("next", format!("strategy approve {run}{which}")));
            steps.push(("or", format!("strategy reject {run}{which} --reason WHY")));
        }
    }
    let (flags_are_known, flags) = (flags.is_some(), flags.unwrap_or_default());
    let mut label = if steps.is_empty() { "next" } else { "then" };
    let resume = resumer.command(&run) + flags;
    let scenario = crate::engines::scenario::recorded_name(report.record());
    if let Some(name) = scenario.filter(|_| count(WaitReason::Answer) > 0) {
        let name = quoted(&clip(name, 130));
        let command = format!("strategy scenario run ENV_FILE {name} --resume {run}{flags}");
        steps.push((label, command + " --answer TEXT"));
    } else if count(WaitReason::Unknown) > 0 {
        steps.push((label, format!("{resume} --retry-unknown")));
        steps.push(("or", format!("{resume} --fail-unknown")));
    } else {
        if matches!(resumer, Resumer::Client) && report.outcome == Outcome::Suspended {
            steps.push((std::mem::replace(&mut label, "run"), BY_ITS_CLIENT.into()));
        }
        steps.push((label, resume));
    }
    if !flags_are_known {
        steps.push(("with", "the --mcp and policy flags that the run was started with".into()));
    }
    if decided > 0 {
        steps.insert(0, ("done", format!("{} decided already", counted(decided, "request"))));
    }
    // Never wrapped, so that each can be copied whole.
    steps.iter().map(|(label, command)| format!("  {label:>4}: {command}\n")).collect()
}
