//! A mission's report, as Markdown and as one offline page.

mod html;
mod markdown;
mod plot;

use std::time::Duration;

use super::{Attempt, Child, RevisionOutcome, Status, Verdict};
use crate::base::text::{clip, counted};
use crate::base::units::{show_count, show_duration};
use crate::view::Gauge;

/// The most attempts that a report lists: the first few, and the latest.
const LISTED: usize = 100;

impl Status {
    /// Its state and reason in a few words.
    pub(crate) fn headline(&self) -> String {
        let attempts = counted(self.attempts.len(), "attempt");
        let doubt = match self.warning {
            Some(_) if self.dry_run => ", in a dry run that changed nothing",
            Some(_) => ", on stale evidence",
            None => "",
        };
        match self.reason {
            Some(reason) => format!("{} after {attempts}{doubt}", reason.in_words()),
            None => format!("{attempts} so far{doubt}"),
        }
    }

    pub(crate) fn gauges(&self) -> Vec<Gauge> {
        let (used, budget) = (self.used, self.budget);
        let gauge =
            |name, used, most, show: fn(u64) -> String| Gauge::new(name, Some(used), most, show);
        let time = |ms| show_duration(Duration::from_millis(ms));
        let mut gauges = vec![
            gauge("attempts", used.attempts, Some(budget.attempts), show_count),
            gauge("time", used.time_ms.ceil() as u64, Some(budget.time_ms), time),
            gauge("calls", used.calls, budget.calls, show_count),
            gauge("fuel", used.fuel, budget.fuel, show_count),
        ];
        if used.tokens > 0 || budget.tokens.is_some() {
            gauges.push(gauge("tokens", used.tokens, budget.tokens, show_count));
        }
        gauges
    }

    /// The attempts to list, and a note if that is not all of them.
    fn listed(&self) -> (impl DoubleEndedIterator<Item = &Attempt>, Option<String>) {
        let hidden = self.attempts.len().saturating_sub(LISTED);
        let (first, rest) = self.attempts.split_at(if hidden > 0 { 10 } else { 0 });
        let note = (hidden > 0).then(|| {
            format!("Attempts 11 to {} are left out here; the JSON has them all.", 10 + hidden)
        });
        (first.iter().chain(&rest[hidden..]), note)
    }
}

impl Attempt {
    /// How many criteria it met, as in `1 of 2`.
    pub(crate) fn met(&self) -> String {
        let met = self.criteria.iter().filter(|finding| finding.verdict == Verdict::Met);
        match self.criteria.len() {
            0 => "none".into(),
            all => format!("{} of {all}", met.count()),
        }
    }

    /// Its error, or else what stands in the mission's way.
    pub(crate) fn remark(&self) -> String {
        let open = self.criteria.iter().find(|f| f.required && f.verdict != Verdict::Met);
        let remark = self.error.as_ref().map(|error| &error.message);
        let remark = remark.or(open.or(self.criteria.first()).map(|finding| &finding.detail));
        remark.map(|remark| clip(remark, 160).into()).unwrap_or_default()
    }
}

impl Child {
    /// Where it stands, in a word or a few.
    pub(crate) fn state_in_words(&self) -> &'static str {
        match self.reason {
            Some(super::Reason::CriteriaMet) => "completed",
            Some(reason) => reason.in_words(),
            None => "not finished",
        }
    }

    pub(crate) fn attempts(&self) -> String {
        format!("{} of {}", self.used.map_or(0, |used| used.attempts), self.budget.attempts)
    }
}

impl RevisionOutcome {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Unavailable => "unavailable",
        }
    }
}
