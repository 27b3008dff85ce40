//! Adding metrics and events to the run's report.

use serde::Serialize;
use serde::de::IgnoredAny;

use crate::{ToolError, call};

/// Reports a measurement. It is a call to `report.metric`, which a policy can deny.
///
/// ```
/// strategy_sdk::metric("open_tickets", 3)?;
/// assert!(strategy_sdk::metric("ratio", f64::NAN).is_err());
/// # Ok::<(), strategy_sdk::Error>(())
/// ```
pub fn metric(name: &str, value: impl Number) -> Result<(), ToolError> {
    #[derive(Serialize)]
    struct Metric<'a, T> {
        name: &'a str,
        value: T,
    }
    call("report.metric", Metric { name, value }).map(|IgnoredAny| ())
}

/// Reports that something happened. It is a call to `report.event`, which a policy can deny.
///
/// ```
/// strategy_sdk::event("escalated", strategy_sdk::json!({ "id": 7 }))?;
/// # Ok::<(), strategy_sdk::Error>(())
/// ```
pub fn event(name: &str, data: impl Serialize) -> Result<(), ToolError> {
    #[derive(Serialize)]
    struct Event<'a, T> {
        name: &'a str,
        data: T,
    }
    call("report.event", Event { name, data }).map(|IgnoredAny| ())
}

/// The value of a [`metric`]: any integer of up to 64 bits, or a float.
#[diagnostic::on_unimplemented(
    message = "a metric is a number, and `{Self}` is not one",
    note = "`strategy_sdk::event` reports anything else"
)]
pub trait Number: Serialize + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($number:ty)*) => { $(impl Number for $number {} impl sealed::Sealed for $number {})* };
}

numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);
