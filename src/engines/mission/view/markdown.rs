//! The report as Markdown.

use super::plot;
use crate::base::text::clip;
use crate::engines::mission::Status;
use crate::view::markdown::{cell, code, fence, table, text};
use crate::view::pretty;

impl Status {
    /// The report as Markdown. Text from strategies, tools and models makes no markup in it.
    pub fn to_markdown(&self) -> String {
        let gauges = self.gauges().into_iter().map(|gauge| {
            let most = gauge.limit.map(|most| format!(" of {most}")).unwrap_or_default();
            format!("{} {}{most}", gauge.name, gauge.used)
        });
        let mut page = format!(
            "# {}\n\n**{}**: {}. Mission {}.\n\nUsed: {}.\n",
            text(&clip(&self.objective, 300)),
            self.state.as_str(),
            self.headline(),
            code(&self.mission_id),
            gauges.collect::<Vec<_>>().join(", "),
        );
        if let Some(warning) = &self.warning {
            page += &format!("\n> **Warning:** {}\n", text(warning));
        }
        let mut section = |title: &str, body: String| {
            if !body.is_empty() {
                page += &format!("\n## {title}\n\n{body}");
            }
        };
        section("Criteria", self.criteria_table());
        section("Metrics by attempt", self.metrics_table());
        section("Attempts", self.attempts_table());
        section("Children", self.children_table());
        section("Revisions", self.revisions_table());
        let files =
            self.files.iter().map(|f| [cell(&f.path), f.bytes.to_string(), cell(&f.sha256)]);
        section("Files", table(["File", "Bytes", "SHA-256"], files));
        if !self.output.is_null() {
            section("Output", fence("json", &shown_output(self)));
        }
        let written = self.script.as_ref().filter(|_| !self.revisions.is_empty());
        let label = self.start.spec.language().map_or("text", |language| language.fence());
        section("Strategy", written.map(|script| fence(label, script)).unwrap_or_default());
        let list = |items: &[String]| match items {
            [] => "None.\n".into(),
            items => items.iter().map(|item| format!("- {}\n", text(item))).collect(),
        };
        section("Lessons", list(&self.lessons));
        section("Follow-ups", list(&self.follow_ups));
        page
    }

    fn criteria_table(&self) -> String {
        let rows = self.criteria.iter().map(|finding| {
            let need = if finding.required { "required" } else { "optional" };
            [cell(&finding.id), need.into(), finding.verdict.as_str().into(), text(&finding.detail)]
        });
        table(["Criterion", "Need", "Status", "Why"], rows)
    }

    fn metrics_table(&self) -> String {
        let rows = plot::series(self).into_iter().map(|series| {
            let (first, last) = series.ends();
            let target = series.target.as_ref().map(|(_, words)| cell(words)).unwrap_or_default();
            [
                cell(&clip(series.name, 80)),
                cell(series.source),
                series.sparkline(),
                first,
                last,
                target,
            ]
        });
        table(["Metric", "From", "Course", "First", "Last", "Target"], rows)
    }

    fn attempts_table(&self) -> String {
        let (attempts, note) = self.listed();
        let rows = attempts.map(|attempt| {
            let (number, outcome) = (attempt.attempt.to_string(), cell(attempt.outcome.as_str()));
            [number, outcome, attempt.met(), text(&attempt.remark()), cell(&attempt.run_id)]
        });
        table(["#", "Outcome", "Met", "Remark", "Run"], rows)
            + &note.map(|note| format!("\n{note}\n")).unwrap_or_default()
    }

    fn children_table(&self) -> String {
        let rows = self.children.iter().map(|child| {
            let (version, state) = (child.version.to_string(), child.state_in_words().into());
            [text(&child.objective), version, state, child.attempts(), cell(&child.mission_id)]
        });
        table(["Objective", "Version", "Result", "Attempts", "Mission"], rows)
    }

    fn revisions_table(&self) -> String {
        let rows = self.revisions.iter().map(|revision| {
            let (attempt, outcome) =
                (revision.attempt.to_string(), revision.outcome.as_str().into());
            let why = text(revision.errors.first().map_or("", String::as_str));
            [attempt, outcome, revision.tokens.to_string(), why, cell(&revision.run_id)]
        });
        table(["For attempt", "Result", "Tokens", "Why", "Run"], rows)
    }
}

pub(super) fn shown_output(status: &Status) -> String {
    pretty(&status.output.to_string(), 8000)
}
