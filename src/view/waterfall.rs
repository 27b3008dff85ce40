//! A run's steps as rows against its time, each of which opens to its arguments and result.

use std::time::Duration;

use maud::{Markup, PreEscaped, html};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::audit::{Step, StepKind, Timeline};
use crate::base::units::{show_duration, show_size};
use crate::{CallStatus, Effect, Journal, Result};

/// Rows that the browser lays out together. waterfall.css assumes this many.
const STRETCH: u64 = 100;

/// The bytes of arguments and results that all rows share, so that a long run's page still opens.
const PAYLOAD_BUDGET: u64 = 16 << 20;

/// The scale of a waterfall, which must be known before its first row.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Waterfall {
    steps: u64,
    span_ms: f64,
}

impl Waterfall {
    /// A journal's first steps, to put in a [`Page`](super::Page). It says how many more there are.
    pub fn head(journal: &Journal, most: u64) -> Result<Markup> {
        let (mut scale, mut timeline, mut more) = (Self::default(), Timeline::of(journal)?, 0_u64);
        while let Some(step) = timeline.next_step()? {
            if scale.steps < most { scale.fit(&step) } else { more += 1 }
        }
        let mut rows = Vec::new();
        scale.stream(Timeline::of(journal)?, |piece| {
            rows.push(piece);
            Ok(())
        })?;
        Ok(html! {
            @for row in rows { (row) }
            @if more > 0 { p.muted { "and " (more) " more steps" } }
        })
    }

    /// Makes room for one more step.
    pub fn fit(&mut self, step: &Step) {
        self.steps += 1;
        self.span_ms = self.span_ms.max(step.start_ms + step.duration_ms);
    }

    /// Hands the waterfall to `emit` a row at a time, so the tags around the rows are written apart.
    pub fn stream(
        &self,
        mut timeline: Timeline,
        mut emit: impl FnMut(Markup) -> Result<()>,
    ) -> Result<()> {
        emit(html! {
            (PreEscaped(r#"<div class="waterfall">"#))
            .axis {
                @for title in ["#", "step", "status", "what"] { span { (title) } }
                span.ticks {
                    span { "0" }
                    span { (show_ms(self.span_ms / 2.0)) }
                    span { (show_ms(self.span_ms)) }
                }
                span.number { "took" }
            }
            (PreEscaped(r#"<div class="stretch">"#))
        })?;
        let mut rows = 0;
        while let Some(step) = timeline.next_step()?.filter(|_| rows < self.steps) {
            if rows > 0 && rows % STRETCH == 0 {
                emit(PreEscaped(r#"</div><div class="stretch">"#.into()))?;
            }
            rows += 1;
            emit(self.row(&step))?;
        }
        emit(PreEscaped("</div></div>\n".into()))
    }

    fn row(&self, step: &Step) -> Markup {
        let share = |ms: f64| (100.0 * ms / self.span_ms.max(0.001)).clamp(0.0, 100.0);
        let (left, width) = (share(step.start_ms).min(99.2), share(step.duration_ms));
        let effect = match step.effect {
            Some(Effect::Read) => ", a read",
            Some(Effect::Write) => ", a write",
            None => "",
        };
        let most = (PAYLOAD_BUDGET / 2 / self.steps.max(1)).clamp(256, 64 << 10) as usize;
        let panes =
            [("Arguments", step.args.as_deref().map(RawValue::get)), ("Result", step.result())];
        html! {
            details.step.(tone(step)).mark[!step.is_timed()] {
                summary {
                    span { @if let Some(seq) = step.seq { (seq) } }
                    b { (step.name()) }
                    em { (step.status.map_or("", CallStatus::as_str)) }
                    code { (step.brief(100)) }
                    span.lane { i style=(format!("left:{left:.2}%;width:{width:.2}%")) {} }
                    span.number { @if step.is_timed() { (show_ms(step.duration_ms)) } }
                }
                p {
                    b { (step.name()) } " " (step.text) " "
                    span.muted { "at " (show_ms(step.start_ms)) (effect) }
                }
                .columns {
                    @for (title, json) in panes {
                        @if let Some(json) = json { div { h3 { (title) } pre { (pretty(json, most)) } } }
                    }
                }
            }
            "\n"
        }
    }
}

fn tone(step: &Step) -> &'static str {
    match (step.status, step.kind) {
        (Some(CallStatus::Ok), StepKind::File) => "info",
        (Some(CallStatus::Ok), _) => "good",
        (Some(CallStatus::Failed | CallStatus::Denied), _) => "bad",
        (Some(CallStatus::Pending | CallStatus::Unknown), _)
        | (None, StepKind::Note | StepKind::Fault) => "warn",
        (None, StepKind::Resume) => "info",
        (None, _) => "quiet",
    }
}

/// Shows milliseconds that come from a journal, and so may be any number.
pub(crate) fn show_ms(ms: f64) -> String {
    show_duration(Duration::try_from_secs_f64(ms / 1e3).unwrap_or_default())
}

/// Indents JSON if that fits in about `most` bytes, and otherwise gives its start and says so.
pub(crate) fn pretty(json: &str, most: usize) -> String {
    if json.len() > most {
        let start = &json[..json.floor_char_boundary(most)];
        return format!("{start}…\n\n[cut: the journal has all {}]", show_size(json.len() as u64));
    }
    let indented = serde_json::from_str::<Value>(json).map(|value| format!("{value:#}"));
    indented.ok().filter(|indented| indented.len() <= 2 * most).unwrap_or_else(|| json.into())
}
