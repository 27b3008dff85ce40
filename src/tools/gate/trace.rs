//! A span for each call, with the attributes of OpenTelemetry's GenAI conventions.

use serde_json::value::RawValue;
use tracing::Span;
use tracing::field::Empty;

use super::Gate;
use super::request::Request;
use crate::base::json;
use crate::tools::ToolErrorKind;

impl Gate {
    pub(super) fn span(&self, request: &Request) -> Span {
        tracing::info_span!(
            "execute_tool",
            otel.name = %format_args!("execute_tool {}", request.tool),
            otel.status_code = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = &*request.tool,
            gen_ai.tool.call.id = %format_args!("{}:{}", self.run_id, request.seq),
            gen_ai.tool.call.arguments = self.trace_content.then(|| request.recorded.get()),
            gen_ai.tool.call.result = Empty,
            // For a tool that asks a model to fill in.
            gen_ai.provider.name = Empty,
            gen_ai.request.model = Empty,
            gen_ai.response.model = Empty,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            "error.type" = Empty,
        )
    }

    pub(super) fn trace_answer(&self, span: &Span, error: Option<ToolErrorKind>, reply: &RawValue) {
        if span.is_disabled() {
            return;
        }
        if let Some(kind) = error {
            span.record("otel.status_code", "ERROR");
            span.record("error.type", json::raw(&kind).get().trim_matches('"'));
        }
        if self.trace_content {
            span.record("gen_ai.tool.call.result", reply.get());
        }
    }
}
