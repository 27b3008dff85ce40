//! Traces over OTLP and logs on stderr, where the environment asks for them.

mod client;

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry::{Context, ContextGuard, KeyValue};
use opentelemetry_otlp::{Protocol, RetryPolicy, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider, SpanData, SpanExporter,
};
use reqwest::Url;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{FmtSpan, debug_fn};
use tracing_subscriber::layer::SubscriberExt;

use self::client::CollectorClient;
use super::terminal::{console, diagnostic};
use crate::base::text::inert;
use crate::base::trace_context::{self, TraceFields};

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
/// How long the last spans may hold up the exit.
const FLUSH_LIMIT: Duration = Duration::from_secs(3);
/// A run's default quota of calls must fit, as it can be spent faster than spans are sent.
const QUEUE_SIZE: usize = 16_384;

/// Sends the last spans when it is dropped.
pub(super) struct Telemetry(Option<TraceExport>);

struct TraceExport {
    provider: SdkTracerProvider,
    failure: Arc<OnceLock<String>>,
    /// Makes this thread's spans part of the trace of whatever started the process.
    _parent: ContextGuard,
}

/// Whether spans may hold the arguments and results of calls.
pub(super) fn captures_content() -> bool {
    let choice = keyword("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    matches!(choice.as_deref(), Some("true" | "span_only" | "span_and_event"))
}

impl Telemetry {
    /// Call it outside any tokio runtime. A wrong setting is a warning, never a failure.
    pub(super) fn start() -> Self {
        let export = TraceExport::from_environment().unwrap_or_else(|fault| {
            warn(&format!("traces are not exported: {fault}"));
            None
        });
        let traces = export.as_ref().map(|export| {
            tracing_opentelemetry::layer()
                .with_tracer(export.provider.tracer("strategy"))
                .with_location(false)
                .with_threads(false)
                .with_target(false)
                .with_tracked_inactivity(false)
                .with_filter(own_crate_filter(LevelFilter::INFO))
        });
        let logs = log_level().map(|level| {
            // A guest chooses the names of the tools that it calls.
            let fields = debug_fn(|line, field, value| {
                write!(line, "{field}={}", inert(&format!("{value:?}")))
            });
            tracing_subscriber::fmt::layer()
                .with_writer(|| LogLines)
                .with_span_events(FmtSpan::CLOSE)
                .fmt_fields(fields.delimited(" "))
                .with_filter(own_crate_filter(level))
        });
        if traces.is_some() || logs.is_some() {
            let subscriber = tracing_subscriber::registry().with(traces).with(logs);
            let _ = tracing::subscriber::set_global_default(subscriber);
        }
        Self(export)
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        let Some(TraceExport { provider, failure, .. }) = &self.0 else { return };
        let flushed = provider.shutdown_with_timeout(FLUSH_LIMIT);
        let late = flushed.is_err().then_some("the collector did not answer in time");
        if let Some(cause) = failure.get().map(String::as_str).or(late) {
            warn(&format!("some traces were not exported: {cause}"));
        }
    }
}

impl TraceExport {
    fn from_environment() -> Result<Option<Self>, String> {
        let Some(endpoint) = endpoint()? else { return Ok(None) };
        let failure = Arc::default();
        let client = CollectorClient::new(&endpoint, Arc::clone(&failure))?;
        let exporter = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_protocol(protocol()?)
            .with_endpoint(endpoint.as_str())
            .with_http_client(client)
            .with_retry_policy(RetryPolicy::recommended().with_max_retries(1))
            .build()
            .map_err(|error| error.to_string())?;

        let mut batching = BatchConfigBuilder::default();
        if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
            batching = batching.with_max_queue_size(QUEUE_SIZE);
        }
        let origin = endpoint.origin().ascii_serialization();
        let exporter = FailureNotingExporter { exporter, origin, failure: Arc::clone(&failure) };
        let batches = BatchSpanProcessor::builder(exporter).with_batch_config(batching.build());
        let provider = SdkTracerProvider::builder()
            .with_span_processor(batches.build())
            .with_resource(resource());
        trace_context::take_from(current_trace);
        Ok(Some(Self { provider: provider.build(), failure, _parent: inherited_trace().attach() }))
    }
}

fn current_trace() -> TraceFields {
    let mut fields = TraceFields::new();
    TraceContextPropagator::new().inject(&mut fields);
    fields.retain(|_, value| !value.is_empty());
    fields
}

fn inherited_trace() -> Context {
    let field = |name: &str| Some((name.to_lowercase(), variable(name)?));
    let fields: TraceFields = ["TRACEPARENT", "TRACESTATE"].into_iter().filter_map(field).collect();
    TraceContextPropagator::new().extract(&fields)
}

/// Notes the first failed export, which the SDK would pass over in silence.
#[derive(Debug)]
struct FailureNotingExporter {
    exporter: opentelemetry_otlp::SpanExporter,
    /// Shown in place of the SDK's error, which can quote credentials in the address.
    origin: String,
    failure: Arc<OnceLock<String>>,
}

impl SpanExporter for FailureNotingExporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.exporter.export(batch).await.inspect_err(|_| {
            let remedy =
                "check that it serves OTLP over HTTP, usually on port 4318, and the headers";
            let _ = self.failure.set(format!("{} did not take them; {remedy}", self.origin));
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}

/// Where traces go, if anywhere.
fn endpoint() -> Result<Option<Url>, String> {
    let base = variable("OTEL_EXPORTER_OTLP_ENDPOINT");
    let base = match keyword("OTEL_TRACES_EXPORTER").as_deref() {
        _ if keyword("OTEL_SDK_DISABLED").as_deref() == Some("true") => return Ok(None),
        Some("none") => return Ok(None),
        None => base,
        Some(names) if names.split(',').any(|name| name.trim() == "otlp") => {
            base.or(Some(DEFAULT_ENDPOINT.into()))
        }
        Some(_) => return Err("OTEL_TRACES_EXPORTER must be `otlp` or `none`".into()),
    };
    let below_base = base.map(|base| format!("{}/v1/traces", base.trim_end_matches('/')));
    let Some(address) = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or(below_base) else {
        return Ok(None);
    };
    match Url::parse(&address) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(url)),
        _ => Err("the OTLP endpoint must start with http:// or https://".into()),
    }
}

fn protocol() -> Result<Protocol, String> {
    let names = ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"];
    let chosen = names.into_iter().find_map(|name| Some((name, keyword(name)?)));
    match chosen.as_ref().map(|(name, protocol)| (name, protocol.as_str())) {
        None | Some((_, "http/protobuf")) => Ok(Protocol::HttpBinary),
        Some((_, "http/json")) => Ok(Protocol::HttpJson),
        Some((name, other)) => Err(format!(
            "`{other}` is not supported; set {name} to `http/protobuf` or `http/json`, and use the \
             collector's HTTP port, usually 4318"
        )),
    }
}

fn resource() -> Resource {
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    let resource = Resource::builder().with_attribute(version);
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let mut pairs = attributes.split(',').filter_map(|pair| pair.split_once('='));
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || pairs.any(|(key, name)| key.trim() == "service.name" && !name.trim().is_empty());
    if is_named { resource } else { resource.with_service_name("strategy") }.build()
}

fn log_level() -> Option<LevelFilter> {
    let level = variable("STRATEGY_LOG")?.parse();
    level.map_err(|_| warn("STRATEGY_LOG must be off, error, warn, info, debug or trace")).ok()
}

/// Libraries log servers' addresses and replies, credentials and all.
fn own_crate_filter(level: LevelFilter) -> Targets {
    Targets::new().with_target("strategy", level)
}

/// OpenTelemetry treats an empty variable as unset.
fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn keyword(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_lowercase())
}

fn warn(message: &str) {
    console::err(diagnostic::labelled("", "warning", message));
}

/// Stderr by way of the console, so that a reader who stalls holds up no run.
struct LogLines;

impl io::Write for LogLines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        console::err(String::from_utf8_lossy(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
