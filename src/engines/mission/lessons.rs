//! What a mission's history shows, and what to do next. Both follow from the record alone.

use std::collections::BTreeMap;

use super::{Attempt, Finding, Reason, RevisionOutcome, State, Status, Verdict};
use crate::base::remedy::Term;
use crate::base::text::clip;
use crate::{Outcome, WaitReason};

pub(super) fn of(status: &Status) -> Vec<String> {
    let mut lessons = Vec::new();
    if let (State::Completed, Some(last)) = (status.state, status.attempts.last()) {
        let (name, number) = (&last.strategy, last.attempt);
        let but = match last.outcome {
            _ if status.dry_run => ", but only in a dry run".into(),
            Outcome::Ok if status.warning.is_some() => ", but on stale evidence".into(),
            Outcome::Ok => String::new(),
            outcome => format!(", but ended as {outcome}"),
        };
        lessons.push(format!("{name} met the criteria on attempt {number}{but}."));
    }
    lessons.extend((0..status.criteria.len()).filter_map(|index| course(status, index)));
    if let Some(last) = status.attempts.last().filter(|_| status.state == State::Terminated) {
        match status.attempts.iter().rfind(|attempt| attempt.progress) {
            Some(best) if best.attempt == last.attempt => {}
            Some(best) => lessons.push(format!("Nothing improved after attempt {}.", best.attempt)),
            None => lessons.push("No attempt brought a required criterion nearer.".into()),
        }
    }
    lessons.extend(failures(&status.attempts));

    let ending = |outcome| status.revisions.iter().filter(move |r| r.outcome == outcome);
    if let Some(cause) =
        ending(RevisionOutcome::Unavailable).next_back().and_then(|r| r.errors.first())
    {
        let then = if status.attempts.is_empty() {
            ""
        } else {
            ", so the mission went on with its last strategy"
        };
        lessons.push(format!("The model gave no answer{then}: {}", clip(cause, 200)));
    }
    if let Some(cause) =
        ending(RevisionOutcome::Rejected).next_back().and_then(|r| r.errors.first())
    {
        let count = ending(RevisionOutcome::Rejected).count();
        lessons
            .push(format!("{count} of the model's scripts could not be run: {}", clip(cause, 200)));
    }
    for child in status.children.iter().filter(|child| child.version > 1).take(5) {
        if child.reason == Some(Reason::CriteriaMet) {
            let (objective, version) = (clip(&child.objective, 80), child.version);
            lessons.push(format!("The child \"{objective}\" passed at version {version}."));
        }
    }
    lessons
}

/// How a threshold's metric moved over the attempts.
fn course(status: &Status, index: usize) -> Option<String> {
    fn reading(finding: Option<&Finding>) -> Option<(f64, &super::Evidence)> {
        let finding = finding.filter(|finding| finding.kind == "metric_threshold")?;
        Some((finding.score?, finding.evidence.last()?))
    }
    let readings =
        status.attempts.iter().filter_map(|attempt| reading(attempt.criteria.get(index)));
    let (first, last) = (readings.clone().next()?.1, readings.clone().next_back()?);
    let best = readings.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > last.0);
    let best = best
        .map(|(_, best)| format!("; it was nearest at {} on attempt {}", best.value, best.attempt));
    let (name, best) = (clip(&first.name, 80), best.unwrap_or_default());
    let (from, to) = (&first.value, &last.1.value);
    let moved = if from == to {
        format!("began and ended at {to}")
    } else {
        format!("went from {from} to {to}")
    };
    (first.attempt != last.1.attempt).then(|| format!("{name} {moved}{best}."))
}

/// The commonest ways in which attempts went wrong.
fn failures(attempts: &[Attempt]) -> Vec<String> {
    let mut counts = BTreeMap::<(&str, Option<&str>), usize>::new();
    for attempt in attempts.iter().filter(|attempt| attempt.outcome != Outcome::Ok) {
        let message = attempt.error.as_ref().map(|error| error.message.as_str());
        *counts.entry((attempt.outcome.as_str(), message)).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let lesson = |((outcome, message), count): ((&str, Option<&str>), usize)| {
        let why = message.map_or(".".into(), |message| format!(": {}", clip(message, 200)));
        format!("{count} of {} attempts ended as {outcome}{why}", attempts.len())
    };
    counts.into_iter().take(3).map(lesson).collect()
}

pub(super) fn follow_ups(status: &Status) -> Vec<String> {
    let mut next = Vec::new();
    for pending in status.waiting.iter().take(10) {
        let (run, tool) = (&pending.run_id, clip(&pending.request.tool, 80));
        next.push(match pending.request.reason {
            WaitReason::Approval => {
                format!("Decide on {tool}: {}.", Term::Decide(run))
            }
            WaitReason::Unknown => format!(
                "Find out whether {tool} took effect in run {run}, and resume with {} or {}.",
                Term::RetryUnknown,
                Term::FailUnknown
            ),
            WaitReason::Answer => format!("{tool} has no answer yet in run {run}."),
            WaitReason::Grant => format!("Resume with the {} that grant {tool}.", Term::Settings),
        });
    }
    let hints: Vec<_> = status.criteria.iter().filter(|finding| finding.hint.is_some()).collect();
    next.extend(hints.iter().filter_map(|finding| finding.hint.clone()));
    // No other strategy or budget would help a mission that cannot see its metric.
    if status.state != State::Terminated || !hints.iter().any(|finding| finding.required) {
        next.extend(step(status));
    }
    if status.state.is_finished() && !status.attempts.is_empty() {
        for finding in status.criteria.iter().filter(|finding| finding.verdict != Verdict::Met) {
            let (id, verdict) = (&finding.id, finding.verdict.as_str());
            let need = if finding.required { "Required" } else { "Optional" };
            next.push(format!(
                "{need} \"{id}\" is still {verdict}: {}",
                clip(&finding.detail, 200)
            ));
        }
    }
    let unsure = status.attempts.iter().filter(|attempt| attempt.unknown_calls > 0);
    next.extend(unsure.take(3).map(|Attempt { attempt, run_id, .. }| {
        format!(
            "Attempt {attempt} made a call that may or may not have taken effect: {}.",
            Term::ShowRun(run_id)
        )
    }));
    next
}

fn step(status: &Status) -> Option<String> {
    let id = status.parent.as_ref().unwrap_or(&status.mission_id);
    let budget = match status.reason {
        _ if status.state == State::Running => return None,
        None | Some(Reason::PauseRequested | Reason::Cancelled | Reason::Waiting) => {
            return Some(format!(
                "Go on with {} and the same {}.",
                Term::ResumeMission(id),
                Term::Settings
            ));
        }
        Some(Reason::CriteriaMet) if status.dry_run => {
            return Some("This was a dry run, in which tools answer null: run it for real.".into());
        }
        Some(Reason::CriteriaMet) => {
            let revised = status.revisions.iter().any(|r| r.outcome == RevisionOutcome::Accepted);
            let keep =
                "Save the model's script, which is in the report, as the mission's `strategy`.";
            return revised.then(|| keep.into());
        }
        Some(Reason::Aborted) => return None,
        Some(Reason::NoStrategy) => return Some("Give a `strategy`, or try another model.".into()),
        Some(Reason::Stagnation) => {
            return Some("Change the strategy; if it is meant to wait, raise `stagnation`.".into());
        }
        Some(Reason::AttemptBudget) => "attempts",
        Some(Reason::TimeBudget) => "time",
        Some(Reason::CallBudget) => "calls",
        Some(Reason::FuelBudget) => "fuel",
        Some(Reason::TokenBudget) => "tokens",
    };
    Some(match status.attempts.last() {
        Some(last) if last.progress => {
            format!("It was still making progress: raise `{budget}` under [budget].")
        }
        _ => format!("Change the strategy, or raise `{budget}` under [budget]."),
    })
}
