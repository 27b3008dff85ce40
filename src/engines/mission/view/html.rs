//! The report as one page that runs no script and loads nothing.

use maud::{Markup, html};

use super::markdown::shown_output;
use super::plot;
use crate::Outcome;
use crate::base::text::clip;
use crate::engines::mission::{
    Attempt, Child, Finding, Reason, Revision, RevisionOutcome, State, Status, Verdict,
};
use crate::view::{Page, Waterfall, show_ms};

/// The steps of an attempt that are shown, and the size after which no more timelines are.
const STEPS: u64 = 100;
const TIMELINE_BYTES: usize = 8 << 20;

impl Status {
    /// The report as one offline HTML file, with a plot of each metric and score by attempt. It has
    /// the timeline of each attempt whose journal is still in the store.
    pub fn to_html(&self) -> String {
        let tone = match self.state {
            _ if self.dry_run => "warn",
            State::Completed if self.warning.is_some() => "warn",
            State::Completed => "good",
            State::Terminated => "bad",
            State::Running => "info",
            State::Paused | State::Suspended | State::Interrupted => "warn",
        };
        let title = clip(&self.objective, 300);
        let files = self.files.iter().map(|file| {
            html! { td { code { (file.path) } } td { (file.bytes) } td { code { (file.sha256) } } }
        });
        let body = html! {
            h1 { (badge(tone, self.state.as_str())) " " (title) }
            p.muted {
                (self.headline()) " · mission " code { (self.mission_id) }
                " · started " (self.start.started.strftime("%Y-%m-%d %H:%M UTC"))
            }
            @if let Some(warning) = &self.warning { p.panel.warn { (warning) } }
            (table("Criteria", &CRITERION, self.criteria.iter().map(criterion)))
            (self.charts())
            h2 { "Budget" }
            .cards { @for gauge in self.gauges() { (gauge.card()) } }
            @if !self.attempts.is_empty() { (self.attempt_rows()) }
            (table("Children", &CHILD, self.children.iter().map(child)))
            (table("Revisions", &REVISION, self.revisions.iter().map(revision)))
            (table("Files", &["File", "Bytes", "SHA-256"], files))
            @if !self.output.is_null() { h2 { "Output" } pre { (shown_output(self)) } }
            @if let Some(script) = self.script.as_ref().filter(|_| !self.revisions.is_empty()) {
                h2 { "Strategy" } pre { (script) }
            }
            (list("Lessons", &self.lessons))
            (list("Follow-ups", &self.follow_ups))
        };
        Page { title: &title, css: include_str!("page.css") }.around(body)
    }

    fn attempt_rows(&self) -> Markup {
        let (listed, left_out) = self.listed();
        let (mut rows, mut room) = (Vec::new(), TIMELINE_BYTES);
        // The latest attempts have the first claim on the room.
        for listed in listed.rev() {
            let timeline = self.timeline(listed, room);
            room = room.saturating_sub(timeline.0.len());
            rows.push(attempt(listed, &timeline));
        }
        html! {
            h2 { "Attempts" }
            .card.attempts {
                .titles.muted {
                    @for title in ["#", "Outcome", "Met", "Remark", "Time"] { b { (title) } }
                }
                @for row in rows.iter().rev() { (row) }
            }
            @if let Some(note) = left_out { p.muted { (note) } }
        }
    }

    fn timeline(&self, attempt: &Attempt, room: usize) -> Markup {
        let absent = |why: &str| html! { p.muted { "No timeline: " (why) "." } };
        if room == 0 {
            return absent("this page has no room for more, but the run's own page has it");
        }
        if !self.store.has(&attempt.run_id) {
            return absent("the run is no longer in the store");
        }
        let journal = self.store.find(&attempt.run_id);
        let timeline = journal.and_then(|journal| Waterfall::head(&journal, STEPS));
        timeline.unwrap_or_else(|_| absent("the run's journal cannot be read"))
    }

    fn charts(&self) -> Markup {
        let accepted = self.revisions.iter().filter(|r| r.outcome == RevisionOutcome::Accepted);
        let revised: Vec<u64> = accepted.map(|revision| revision.attempt).collect();
        let all = plot::series(self);
        html! {
            @if !all.is_empty() {
                h2 { "Metrics by attempt" }
                .charts { @for series in all { .card {
                    @if let Some((_, goal)) = &series.target { span.goal { "target " (goal) } }
                    b { (clip(series.name, 80)) } " "
                    span.muted { "from " (series.source) ", now " (series.ends().1) }
                    (series.chart(self.attempts.len() as u64, &revised))
                } } }
            }
        }
    }
}

const CRITERION: [&str; 4] = ["Criterion", "Status", "Why", "Evidence"];

fn criterion(finding: &Finding) -> Markup {
    let tone = match finding.verdict {
        Verdict::Met => "good",
        Verdict::Unmet => "bad",
        Verdict::Inconclusive => "quiet",
    };
    html! {
        td { b { (finding.id) } @if !finding.required { " " span.muted { "optional" } } }
        td { (badge(tone, finding.verdict.as_str())) }
        td { (finding.detail) }
        td {
            @if let Some(piece) = finding.evidence.last() {
                code { (piece.source) } ", attempt " (piece.attempt) ", call " (piece.seq)
            } @else if let Some(run_id) = &finding.run_id {
                "run " code { (run_id) }
            }
        }
    }
}

/// A row that opens to the attempt's timeline.
fn attempt(attempt: &Attempt, timeline: &Markup) -> Markup {
    let tone = match attempt.outcome {
        Outcome::Ok => "good",
        Outcome::Failed => "bad",
        _ => "warn",
    };
    html! {
        details.attempt {
            summary {
                span { (attempt.attempt) }
                span { (badge(tone, attempt.outcome.as_str())) }
                span { (attempt.met()) }
                span { (attempt.remark()) }
                span { (show_ms(attempt.used.time_ms)) }
            }
            p.muted { "Run " code { (attempt.run_id) } }
            (timeline)
        }
    }
}

const CHILD: [&str; 5] = ["Objective", "Version", "Result", "Attempts", "Mission"];

fn child(child: &Child) -> Markup {
    let tone = match child.reason {
        Some(Reason::CriteriaMet) => "good",
        Some(_) => "bad",
        None => "info",
    };
    html! {
        td { (child.objective) }
        td { (child.version) }
        td { (badge(tone, child.state_in_words())) }
        td { (child.attempts()) }
        td { code { (child.mission_id) } }
    }
}

const REVISION: [&str; 5] = ["For attempt", "Result", "Tokens", "Why", "Run"];

fn revision(revision: &Revision) -> Markup {
    let tone = if revision.outcome == RevisionOutcome::Accepted { "good" } else { "warn" };
    html! {
        td { (revision.attempt) }
        td { (badge(tone, revision.outcome.as_str())) }
        td { (revision.tokens) }
        td { @if let Some(error) = revision.errors.first() { (error) } }
        td { code { (revision.run_id) } }
    }
}

fn list(heading: &str, items: &[String]) -> Markup {
    html! {
        h2 { (heading) }
        @if items.is_empty() {
            p.muted { "None." }
        } @else {
            .card { ul { @for item in items { li { (item) } } } }
        }
    }
}

/// A table under its heading, or nothing if it has no rows.
fn table(heading: &str, titles: &[&str], rows: impl Iterator<Item = Markup>) -> Markup {
    let mut rows = rows.peekable();
    html! {
        @if rows.peek().is_some() {
            h2 { (heading) }
            .card.sheet { table {
                tr { @for title in titles { th { (title) } } }
                @for cells in rows { tr { (cells) } }
            } }
        }
    }
}

fn badge(tone: &str, word: &str) -> Markup {
    html! { span.badge.(tone) { (word) } }
}
