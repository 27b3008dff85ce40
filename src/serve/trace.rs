//! Continuing the trace of a client that sends one.

use axum::http::request::Parts;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::base::trace_context::TraceFields;

/// The length to which the standard lets `tracestate` be held.
const MAX_FIELD_BYTES: usize = 512;

/// The span of a call to `tool`, if its `_meta` or else its HTTP headers name a parent.
pub(super) fn span_of(tool: &str, context: &RequestContext<RoleServer>) -> Span {
    let in_meta = context.meta.get_traceparent().is_some();
    let field = |name: &str| {
        let value = if in_meta {
            context.meta.get(name)?.as_str()?
        } else {
            context.extensions.get::<Parts>()?.headers.get(name)?.to_str().ok()?
        };
        (value.len() <= MAX_FIELD_BYTES).then(|| (name.to_owned(), value.to_owned()))
    };
    let fields: TraceFields = ["traceparent", "tracestate"].into_iter().filter_map(field).collect();
    if !fields.contains_key("traceparent") {
        return Span::none();
    }
    let span = tracing::info_span!(
        "tools/call",
        otel.name = %format_args!("tools/call {tool}"),
        otel.kind = "server",
        mcp.method.name = "tools/call",
    );
    // It fails only if no traces are exported.
    let _ = span.set_parent(TraceContextPropagator::new().extract(&fields));
    span
}
