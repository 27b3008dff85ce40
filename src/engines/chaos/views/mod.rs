//! A campaign's results as Markdown, JUnit XML and HTML, and the words that all views share.

mod html;
mod junit;
mod markdown;

use std::collections::BTreeSet;

use super::results::TrustedKey;
use super::verdict::Verdicts;
use super::{Failure, Results, Verdict};
use crate::base::remedy::{Remedy, Term};
use crate::base::text::counted;

/// The matrix with a row for each fault and a column for each tool.
pub(crate) struct Grid<'a> {
    pub tools: Vec<&'a str>,
    pub rows: Vec<(&'a str, Vec<Option<CellSummary>>)>,
}

/// The worst verdict of a cell, and how many of its trials had that.
#[derive(Clone, Copy)]
pub(crate) struct CellSummary {
    pub verdict: Verdict,
    pub count: u64,
    all: Verdicts,
}

impl CellSummary {
    fn of(all: Verdicts) -> Option<Self> {
        let verdict = Verdict::ALL.into_iter().filter(|&verdict| all[verdict] > 0).min()?;
        Some(Self { verdict, count: all[verdict], all })
    }

    /// Such as `wrong 3/8`, or `ok 3/8, 5 untested`.
    pub fn label(self) -> String {
        let word = match self.verdict {
            Verdict::WrongWrite => "miswrote",
            Verdict::DuplicatedEffect => "twice",
            Verdict::SilentlyWrong => "wrong",
            Verdict::Hung => "hung",
            Verdict::FailedLoudly => "loud",
            Verdict::Survived => "ok",
            Verdict::Inconclusive => "unknown",
            Verdict::NotFired => "unfired",
        };
        let untested = self.all.untested();
        let trials = self.all.conclusive().saturating_add(untested);
        if !self.verdict.is_conclusive() {
            format!("{word} {trials}/{trials}")
        } else if untested > 0 {
            format!("{word} {}/{trials}, {untested} untested", self.count)
        } else {
            format!("{word} {}/{trials}", self.count)
        }
    }
}

impl Results {
    pub(crate) const MATRIX_CAPTION: &str = "The worst verdict of each fault by itself, and how \
        many of its trials had that. A fault was not tried by itself where its cell is empty.";

    pub(crate) fn grid(&self) -> Grid<'_> {
        let tools: BTreeSet<_> = self.matrix.iter().map(|cell| &*cell.tool).collect();
        let faults: BTreeSet<_> = self.matrix.iter().map(|cell| &*cell.fault).collect();
        let row = |fault| {
            let cells: Vec<_> = self.matrix.iter().filter(|cell| cell.fault == fault).collect();
            let cell = |tool: &&str| cells.iter().find(|cell| *cell.tool == **tool);
            (fault, tools.iter().map(|tool| CellSummary::of(cell(tool)?.verdicts)).collect())
        };
        Grid { rows: faults.into_iter().map(row).collect(), tools: tools.into_iter().collect() }
    }

    pub(crate) fn verdict_word(&self) -> &'static str {
        if self.passed { "passed" } else { "failed" }
    }

    /// Such as `2 distinct failures in 500 trials`.
    pub(crate) fn headline(&self) -> String {
        let trials = counted(self.trials as usize, "trial");
        let more = if self.more_failures > 0 { " or more" } else { "" };
        let trials = match (self.verdicts[Verdict::Inconclusive], self.verdicts[Verdict::NotFired])
        {
            (0, 0) => trials,
            (0, unfired) => format!("{trials}, of which {unfired} met no fault"),
            (unknown, 0) => format!("{trials}, of which {unknown} TESTED NOTHING"),
            (unknown, unfired) => {
                format!(
                    "{trials}, of which {unknown} TESTED NOTHING and {unfired} more met no fault"
                )
            }
        };
        match self.failures.len() {
            0 if self.passed => format!("no failure in {trials}"),
            0 => format!("nothing conclusive in {trials}"),
            1 => format!("1 distinct failure in {trials}"),
            many => format!("{many}{more} distinct failures in {trials}"),
        }
    }

    /// How much was not tested, and why. They may hold a guest's or a tool's text.
    pub(crate) fn warnings(&self) -> Vec<String> {
        self.untested.iter().map(|it| it.warning(self.trials, self.live)).collect()
    }

    /// What else a reader must know to take the verdicts rightly.
    pub(crate) fn notes(&self) -> Vec<String> {
        let (verdicts, conclusive) = (self.verdicts, self.verdicts.conclusive());
        let mut notes = Vec::new();
        if self.excused > 0 && self.fail_on.contains(&Verdict::FailedLoudly) {
            notes.push(format!(
                "{} of the loud failures met a fault that never ends, so they do not count",
                self.excused
            ));
        }
        if conclusive == 0 && verdicts[Verdict::NotFired] > 0 {
            notes.push(format!(
                "no fault found anything to strike; check {}, and that it calls a tool",
                Term::Faults
            ));
        }
        let has_failure = |verdict| self.failures.iter().any(|failure| failure.verdict == verdict);
        if has_failure(Verdict::DuplicatedEffect) {
            notes.push(format!(
                "give each write an `idempotency_key` that a retry keeps; if the tool only reads, {}",
                Remedy::MarkAsRead
            ));
        }
        if has_failure(Verdict::WrongWrite) {
            notes.push(format!(
                "check a reply before you write from it; if the tool only reads, {}",
                Remedy::MarkAsRead
            ));
        } else if verdicts[Verdict::WrongWrite] > 0 {
            notes.push(format!(
                "{} made a wrong write, and `wrong_write` is not among the verdicts that fail",
                counted(verdicts[Verdict::WrongWrite] as usize, "trial")
            ));
        }
        for TrustedKey { tool, key, trials } in &self.assumed_idempotent {
            notes.push(format!(
                "ASSUMED that `{tool}` acts once for each `{key}`: it got one twice in {}, and no \
                 trial can show that it honours the key",
                counted(*trials as usize, "trial")
            ));
        }
        for tool in &self.unchecked_writes {
            notes.push(format!(
                "`infinite_loop` was NOT TRIED on `{tool}`: the strategy takes \"keep going\" from it \
                 for a success, so the write would be lost unseen; check the write's result"
            ));
        }
        notes
    }
}

impl Failure {
    /// Its faults on one line.
    pub(crate) fn title(&self) -> String {
        self.faults.iter().map(ToString::to_string).collect::<Vec<_>>().join(" + ")
    }

    /// The command that repeats it, once it is saved.
    pub(crate) fn command(&self, results: &Results) -> Option<String> {
        let schedule = self.schedule.as_ref()?.to_string_lossy();
        let [strategy, schedule] = [&*results.strategy, &schedule].map(crate::base::text::quoted);
        Some(format!("strategy run {strategy} --schedule {schedule}{}", results.flags))
    }
}
