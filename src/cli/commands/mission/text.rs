//! Missions for a terminal: the verdict first, and what to do about it last.

use crate::base::text::{clip, counted, inert};
use crate::cli::terminal::{diagnostic, layout};
use crate::engines::mission::{Attempt, Status, Update};

/// How many of the latest attempts `status` lists.
const LISTED: usize = 10;

/// The line that tells of something as it happens.
pub(super) fn update(update: Update<'_>) -> String {
    match update {
        Update::Started(id) => format!("mission {id}\n"),
        Update::Model(address) => {
            format!(
                "note: the file's [model] sends prompts and tool results to {}\n",
                inert(address)
            )
        }
        Update::Attempt(attempt) => layout::table("", &[attempt_row(attempt)]),
        Update::Revision { attempt, outcome, error } => {
            let why = error.map(|why| format!(": {}", clip(why, 400))).unwrap_or_default();
            format!("model for attempt {attempt}  {outcome}{}\n", inert(&why))
        }
    }
}

pub(super) fn verdict(status: &Status) -> String {
    let (state, id) = (status.state.as_str(), &status.mission_id);
    let objective = layout::marked("  ", "  ", &clip(&status.objective, 300).replace('\n', " "));
    let dry = if status.dry_run { "DRY RUN " } else { "" };
    let warning =
        status.warning.iter().map(|text| diagnostic::labelled("  ", "warning", &inert(text)));
    let warning: String = warning.collect();
    format!("{dry}{state}  {}  (mission {id})\n{objective}{warning}", status.headline())
}

/// The whole report. `flags` are those that a resume would need.
pub(super) fn report(status: &Status, flags: &str) -> String {
    let latest = &status.attempts[status.attempts.len().saturating_sub(LISTED)..];
    sections(status, &latest.iter().map(attempt_row).collect::<Vec<_>>(), flags)
}

/// The report for one who has just watched the attempts go by.
pub(super) fn summary(status: &Status, flags: &str) -> String {
    sections(status, &[], flags)
}

fn sections(status: &Status, attempts: &[[String; 4]], flags: &str) -> String {
    let criteria = status.criteria.iter().map(|finding| {
        let id = format!("{}{}", finding.id, if finding.required { "" } else { " (optional)" });
        [finding.verdict.as_str().into(), id, clip(&finding.detail, 400).into()]
    });
    let children = status.children.iter().map(|child| {
        let name = format!("child {} v{}", child.mission_id, child.version);
        [name, child.state_in_words().into(), clip(&child.objective, 60).into()]
    });
    let files = status.files.iter().take(LISTED);
    let files = files.map(|file| ["wrote".into(), file.path.clone(), file.sha256.clone()]);
    let budget = status.gauges().into_iter().map(|gauge| {
        [
            gauge.name.into(),
            gauge.used + &gauge.limit.map(|m| format!(" / {m}")).unwrap_or_default(),
        ]
    });
    let labelled = |label, text: &String| diagnostic::labelled("  ", label, &inert(text));
    let with_flags = |next: &String| match flags.trim() {
        "" => next.clone(),
        flags => next.replace("` and the same flags.", &format!(" {flags}`.")),
    };
    let lessons = status.lessons.iter().map(|lesson| labelled("lesson", lesson));
    let next = status.follow_ups.iter().map(|next| labelled("next", &with_flags(next)));
    let sections = [
        verdict(status),
        layout::table("  ", &criteria.collect::<Vec<_>>()),
        layout::table("  ", attempts),
        layout::table("  ", &children.collect::<Vec<_>>()),
        layout::table("  ", &files.collect::<Vec<_>>()),
        layout::table("  ", &budget.collect::<Vec<_>>()),
        lessons.chain(next).collect(),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn attempt_row(attempt: &Attempt) -> [String; 4] {
    let (number, met) = (format!("attempt {}", attempt.attempt), format!("{} met", attempt.met()));
    [number, attempt.outcome.to_string(), met, attempt.remark()]
}

pub(super) fn list(missions: &[Status], with_lessons: bool) -> String {
    let row = |status: &Status| {
        let doubt = match status.warning {
            Some(_) if status.dry_run => " (dry run)",
            Some(_) => " (stale evidence)",
            None => "",
        };
        [
            status.mission_id.clone(),
            format!("{}{doubt}", status.state.as_str()),
            counted(status.attempts.len(), "attempt"),
            clip(&status.objective, 60).into(),
        ]
    };
    let table = layout::table("", &missions.iter().map(row).collect::<Vec<_>>());
    let with_its_lessons = |(line, status): (&str, &Status)| {
        let lessons = status.lessons.iter().filter(|_| with_lessons);
        let lessons = lessons.map(|lesson| diagnostic::labelled("  ", "lesson", &inert(lesson)));
        format!("{line}\n{}", lessons.collect::<String>())
    };
    table.lines().zip(missions).map(with_its_lessons).collect()
}
