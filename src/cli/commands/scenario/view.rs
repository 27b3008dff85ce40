//! Showing an episode, or the results of many, and how to go on with one that waits.

use serde::Serialize;

use crate::base::json::text_of;
use crate::base::text::{clip, counted, inert};
use crate::cli::terminal::diagnostic::labelled;
use crate::cli::terminal::{console, layout, live, report};
use crate::cli::{Context, Exit};
use crate::engines::scenario::{Episode, Results, Role};
use crate::{CallStatus, Outcome, Report, Result, WaitReason};

/// How many cases get a row of their own.
const LISTED: usize = 20;

/// A denial advises `--allow`, which here would widen the scenario and leave the solver as it was.
const SOLVER_GRANTS: &str =
    "  note: --allow and --policy grant the scenario; use --solver-allow or --solver-policy\n";

const NO_RESUME: &str = "  note: a remote episode ends with this command: run it again with --answer or \
    --solver, and decide approvals at the prompt\n";

/// The command as it would be typed again.
pub(super) struct RerunCommand {
    /// Up to and with the scenario's grants.
    pub command: String,
    /// The solver's flags, each after a space.
    pub solver: String,
    pub is_remote: bool,
}

/// Prints the reward, or the prompt that waits, on stdout, and the story on stderr.
pub(super) fn episode(
    context: &Context,
    (environment, scenario): (&str, &str),
    episode: &Episode,
    rerun: &RerunCommand,
) -> Result<Exit> {
    #[derive(Serialize)]
    struct JsonReply<'a> {
        format: u32,
        environment: &'a str,
        scenario: &'a str,
        #[serde(flatten)]
        episode: &'a Episode,
        report: Option<&'a Report>,
    }
    if context.json {
        let report = episode.report();
        console::json(&JsonReply { format: 1, environment, scenario, episode, report })?;
        return Ok(episode.outcome.into());
    }
    for run in episode.report().into_iter().chain(episode.solver_reports()) {
        console::err(live::guest_lines(&run.stdout) + &live::guest_lines(&run.stderr));
    }
    let printed = match (episode.reward, &episode.prompt) {
        (Some(reward), _) => console::out(format!("{reward}\n")),
        (None, Some(prompt)) if waits_for_answer(episode) => {
            live::print_output(&format!("{}\n", prompt.trim_end_matches('\n')).into())
        }
        _ => Ok(()),
    };
    console::err(episode_text(&inert(&format!("{environment}:{scenario}")), episode, rerun));
    printed.map(|()| episode.outcome.into())
}

fn episode_text(title: &str, episode: &Episode, rerun: &RerunCommand) -> String {
    let run = episode.run_id.as_deref().unwrap_or_default();
    let run = &*inert(run);
    let mut sections = vec![format!("{}  (run {run})\n", verdict(title, episode))];
    if let Some(prompt) = episode.prompt.as_ref().filter(|_| !waits_for_answer(episode)) {
        let mut turn = labelled("  ", "prompt", prompt);
        if !episode.answer.is_null() {
            turn += &labelled("  ", "answer", &text_of(&episode.answer));
        }
        sections.push(turn);
    }
    for report in episode.report().into_iter().chain(episode.solver_reports().last()) {
        sections.extend(report::problem_sections(report));
    }
    let is_shown = |report: &Report| report.error == episode.error;
    if let Some(error) = &episode.error
        && !episode.report().into_iter().chain(episode.solver_reports()).any(is_shown)
    {
        let help = error.help.iter().map(|help| labelled("  ", "help", help));
        sections.push(labelled("  ", "error", &error.message) + &help.collect::<String>());
    }
    if solver_was_denied(episode) {
        sections.push(SOLVER_GRANTS.into());
    }
    sections.push(next_steps(run, episode, rerun));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn verdict(title: &str, episode: &Episode) -> String {
    match episode.reward {
        Some(reward) => format!("graded  {title}  reward {reward}"),
        None if waits_for_answer(episode) => format!("waiting  {title}  for an answer"),
        None => format!("not graded  {title}  {}", cause(episode)),
    }
}

/// Who stopped, and how, as in `solver: out of fuel`.
fn cause(episode: &Episode) -> String {
    let (verdict, cause) = report::verdict_words(episode.outcome);
    let what = if cause.is_empty() { verdict } else { cause };
    match episode.stopped_in {
        Some(Role::Solver) => format!("solver: {what}"),
        Some(Role::Scenario) => format!("scenario: {what}"),
        None => what.into(),
    }
}

/// Never wrapped, so that each can be copied whole.
fn next_steps(
    run: &str,
    episode: &Episode,
    RerunCommand { command, solver, is_remote }: &RerunCommand,
) -> String {
    let resume = format!("{command} --resume {run}");
    match (episode.outcome, episode.stopped_in) {
        (Outcome::Suspended, _) if *is_remote => NO_RESUME.into(),
        _ if *is_remote => String::new(),
        _ if waits_for_answer(episode) => {
            format!("  next: {resume} --answer TEXT\n    or: {resume} --solver FILE\n")
        }
        (Outcome::Suspended, Some(Role::Solver)) => {
            let own = episode.solver_runs.last().map_or("", String::as_str);
            let waiting = episode.solver_reports().last().map_or(&[][..], |run| &run.waiting);
            let step = if waiting.iter().any(|call| call.reason == WaitReason::Unknown) {
                format!(
                    "resume {own} --retry-unknown (or --fail-unknown), with the solver's grants"
                )
            } else {
                format!("approve {own}")
            };
            format!("  next: strategy {step}\n  then: {resume}{solver}\n")
        }
        (Outcome::Suspended, _) if waits_for(episode, WaitReason::Unknown) => {
            format!(
                "  next: strategy resume {run} --retry-unknown (or --fail-unknown), with its grants\n"
            )
        }
        (Outcome::Suspended, _) => {
            let answers = if solver.is_empty() { " --answer TEXT" } else { solver };
            format!("  next: strategy approve {run}\n  then: {resume}{answers}\n")
        }
        (Outcome::Cancelled, _) | (_, Some(Role::Solver)) => format!("  next: {resume}{solver}\n"),
        _ => String::new(),
    }
}

fn waits_for_answer(episode: &Episode) -> bool {
    (episode.outcome, episode.stopped_in) == (Outcome::Suspended, Some(Role::Scenario))
        && episode.prompt.is_some()
        && waits_for(episode, WaitReason::Answer)
}

fn waits_for(episode: &Episode, reason: WaitReason) -> bool {
    episode.report().is_some_and(|run| run.waiting.iter().any(|call| call.reason == reason))
}

fn solver_was_denied(episode: &Episode) -> bool {
    let mut calls = episode.solver_reports().iter().flat_map(|run| &run.calls);
    // Of many cases only the error is kept.
    let error = episode.error.as_ref().filter(|_| episode.stopped_in == Some(Role::Solver));
    calls.any(|call| call.status == CallStatus::Denied)
        || error.is_some_and(|error| error.message.starts_with("denied:"))
}

/// Prints the mean, and then the cases that did worst.
pub(super) fn results(context: &Context, results: &Results, rerun: &RerunCommand) -> Result<Exit> {
    if context.json {
        console::json(results)?;
    } else {
        console::out(summary(results, rerun))?;
    }
    let any = |outcome| results.cases.iter().any(|episode| episode.outcome == outcome);
    let is_wrong = |episode: &Episode| !matches!(episode.outcome, Outcome::Ok | Outcome::Suspended);
    Ok(match () {
        () if any(Outcome::HostError) => Exit::Host,
        () if any(Outcome::Cancelled) => Exit::Cancelled,
        () if results.cases.iter().any(is_wrong) => Exit::Failed,
        () if any(Outcome::Suspended) => Exit::Suspended,
        () => Exit::Ok,
    })
}

fn summary(results: &Results, rerun: &RerunCommand) -> String {
    let Results { environment, scenario, seed, graded, cases, .. } = results;
    let mean = results.mean_reward.map(|mean| format!("  mean reward {}", rounded(mean)));
    let (all, mean) = (counted(cases.len(), "case"), mean.unwrap_or_default());
    let title = inert(&format!("{environment}:{scenario}")).into_owned();
    let mut text = format!("graded {graded} of {all}  {title}{mean}  (seed {seed})\n\n");

    let mut worst: Vec<&Episode> = cases.iter().collect();
    let rank = |episode: &Episode| episode.reward.unwrap_or(f64::NEG_INFINITY);
    worst.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    let row = |episode: &&Episode| {
        let said = match (&episode.error, episode.reward) {
            (Some(error), _) => format!("{}: {}", cause(episode), error.message),
            (None, Some(_)) => text_of(&episode.answer),
            (None, None) => cause(episode),
        };
        [
            episode.case.to_string(),
            episode.reward.map_or("-".into(), rounded),
            episode.run_id.clone().unwrap_or_default(),
            clip(&episode.args.to_string(), 40).into(),
            clip(&said, 80).into(),
        ]
    };
    let header = ["case", "reward", "run", "arguments", "answer or error"].map(String::from);
    let rows = [header].into_iter().chain(worst.iter().take(LISTED).map(row));
    text += &layout::table("  ", &rows.collect::<Vec<_>>());
    if cases.len() > LISTED {
        text +=
            &format!("  and {} more that did no worse; --json lists all\n", cases.len() - LISTED);
    }
    if cases.iter().any(solver_was_denied) {
        text += &format!("\n{SOLVER_GRANTS}");
    }
    if cases.iter().any(|episode| episode.outcome == Outcome::Suspended) {
        text += &if rerun.is_remote {
            format!("\n{NO_RESUME}")
        } else {
            format!("\n  next: {} --resume RUN --answer TEXT\n", rerun.command)
        };
    }
    text
}

fn rounded(reward: f64) -> String {
    match reward.abs() {
        0.001..1e9 => ((reward * 1e4).round() / 1e4).to_string(),
        0.0 => "0".into(),
        _ => format!("{reward:.3e}"),
    }
}
