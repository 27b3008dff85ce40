//! An amount that was used, beside its limit.

use maud::{Markup, html};

pub(crate) struct Gauge {
    pub name: &'static str,
    pub used: String,
    pub limit: Option<String>,
    /// From 0 to 1.
    share: f64,
    /// Whether this limit stopped the work.
    pub reached: bool,
}

impl Gauge {
    /// `used` is `None` if the record does not tell.
    pub fn new(
        name: &'static str,
        used: Option<u64>,
        limit: Option<u64>,
        show: fn(u64) -> String,
    ) -> Self {
        let share = |(used, limit): (u64, u64)| (used as f64 / limit.max(1) as f64).min(1.0);
        Self {
            name,
            used: used.map_or("unknown".into(), show),
            limit: limit.map(show),
            share: used.zip(limit).map_or(0.0, share),
            reached: false,
        }
    }

    pub fn limit_in_words(&self) -> &str {
        self.limit.as_deref().unwrap_or("no limit")
    }

    pub fn card(&self) -> Markup {
        let (tone, share) = match self.share {
            _ if self.reached => ("bad", 1.0),
            0.8.. => ("warn", self.share),
            _ => ("info", self.share),
        };
        html! {
            .card.(tone) {
                h3 { (self.name) @if self.reached { ": limit reached" } }
                span.figure { (self.used) } " " span.muted { "/ " (self.limit_in_words()) }
                .meter { @if share > 0.0 { i style={ "width:" ((share * 100.0).round()) "%" } {} } }
            }
        }
    }
}
