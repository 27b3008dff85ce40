//! W3C Trace Context, which tells a server whose trace a request is part of.

use std::collections::HashMap;
use std::sync::OnceLock;

/// `traceparent`, and `tracestate` if there is one.
pub(crate) type TraceFields = HashMap<String, String>;

/// Only what exports the spans knows their ids, and that is set up once for a process.
static SOURCE: OnceLock<fn() -> TraceFields> = OnceLock::new();

pub(crate) fn take_from(source: fn() -> TraceFields) {
    let _ = SOURCE.set(source);
}

/// The fields of the current span. There are none unless traces are exported.
pub(crate) fn current() -> TraceFields {
    SOURCE.get().map(|source| source()).unwrap_or_default()
}
