//! Judging results: two sets against each other, or one against objectives.
//!
//! ```
//! use serde_json::json;
//! use strategy_runtime::compare::{Samples, Slo, Thresholds};
//!
//! let run = |outcome| json!({ "outcome": outcome, "metrics": { "tokens": 100 } });
//! let before = Samples::from_json(&json!([run("ok"), run("ok")]))?;
//! let after = Samples::from_json(&json!([run("ok"), run("timeout")]))?;
//! assert!(!before.compare(&after, &Thresholds::default())?.passed);
//! assert!(Slo::from_json(&json!({ "min_pass_rate": 0.5 }))?.check(&after).passed);
//! # Ok::<(), strategy_runtime::Error>(())
//! ```

mod comparison;
mod measure;
mod read;
mod samples;
mod slo;
mod statistics;

pub use comparison::{Comparison, Thresholds};
pub use samples::Samples;
pub use slo::{Assessment, Slo};
pub(crate) use {
    comparison::{Change, Row},
    slo::{Objective, parse_share},
};
