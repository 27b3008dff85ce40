//! Calls through the gate: `tool`, `try_tool`, `tools`, `metric` and `event`.

use std::cell::RefCell;

use rhai::{Array, Dynamic, Engine, EvalAltResult, Map, Position};

use crate::diagnostic::{Diagnostic, Fallible, type_of};
use crate::{host, json};

thread_local! {
    /// The name of the last tool whose error was thrown, and that error's message.
    static LAST_THROWN: RefCell<Option<(String, String)>> = const { RefCell::new(None) };
}

pub fn register(engine: &mut Engine) {
    let no_args = || Dynamic::from_map(Map::new());
    engine
        .register_fn("tool", tool)
        .register_fn("tool", move |name: &str| tool(name, no_args()))
        .register_fn("try_tool", try_tool)
        .register_fn("try_tool", move |name: &str| try_tool(name, no_args()))
        .register_fn("tools", tools)
        .register_fn("metric", |name: &str, value| report("report.metric", name, "value", value))
        .register_fn("event", |name: &str, data| report("report.event", name, "data", data))
        .register_fn("event", move |name: &str| report("report.event", name, "data", no_args()));
}

/// Words for a tool's error that nothing caught.
pub fn describe_failure(kind: &str, message: &str) -> String {
    LAST_THROWN.with_borrow(|thrown| match thrown {
        Some((tool, thrown)) if thrown == message && !message.contains(tool) => {
            format!("{kind}: `{tool}`: {message}")
        }
        _ => format!("{kind}: {message}"),
    })
}

fn tool(name: &str, args: Dynamic) -> Fallible<Dynamic> {
    let mut reply = try_tool(name, args)?.try_cast::<Map>().unwrap_or_default();
    reply.remove("ok").ok_or_else(|| {
        let error = reply.remove("error").unwrap_or_default();
        let message = error.as_map_ref().ok().and_then(|e| Some(e.get("message")?.to_string()));
        LAST_THROWN.set(message.map(|message| (name.to_owned(), message)));
        EvalAltResult::ErrorRuntime(error, Position::NONE).into()
    })
}

fn try_tool(name: &str, args: Dynamic) -> Fallible<Dynamic> {
    let mut request = String::with_capacity(128);
    request.push_str("{\"tool\":");
    json::write_string(&mut request, name);
    request.push_str(",\"args\":");
    json::append(&mut request, &args)?;
    request.push('}');
    exchange(&request)
}

fn tools(mut requests: Array) -> Fallible<Dynamic> {
    let len = requests.len();
    if len == 0 {
        return Ok(requests.into());
    }
    for (index, request) in requests.iter_mut().enumerate() {
        complete(request).map_err(|fault| {
            Diagnostic::new(format!("request {index} of `tools` {fault}"))
                .help("write each request as `#{ tool: \"name\", args: #{ ... } }`")
        })?;
    }
    let replies = exchange(&json::write(&requests.into())?)?;
    // A batch that is refused as a whole gets a single reply, which holds for each request.
    Ok(if replies.is_array() { replies } else { vec![replies; len].into() })
}

/// Checks the shape of one request of a batch, and fills in its default arguments.
fn complete(request: &mut Dynamic) -> Result<(), String> {
    let kind = type_of(request);
    let mut request = request.as_map_mut().map_err(|_| format!("is {kind}, not a map"))?;
    if let Some(key) = request.keys().find(|key| !["tool", "args", "raw"].contains(&key.as_str())) {
        return Err(format!("has the unknown key `{key}`"));
    }
    if !request.get("tool").is_some_and(Dynamic::is_string) {
        return Err("names no tool".into());
    }
    request.entry("args".into()).or_insert_with(|| Map::new().into());
    Ok(())
}

fn report(builtin: &str, name: &str, key: &str, value: Dynamic) -> Fallible<()> {
    tool(builtin, Map::from([("name".into(), name.into()), (key.into(), value)]).into()).map(drop)
}

fn exchange(request: &str) -> Fallible<Dynamic> {
    json::read(&host::dispatch(request)).map_err(|error| {
        Diagnostic::new(format!("the tool answered, but its reply cannot be read: {error}")).into()
    })
}
