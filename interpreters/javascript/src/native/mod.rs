//! The functions that the prelude is written over. No script sees them.

mod bytes;
pub mod files;
mod intl;
mod json;
mod url;

use std::cell::Cell;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Instant;

use rquickjs::convert::List;
use rquickjs::{Ctx, Error, Exception, Function, Object, Result, Value};

use crate::diagnostic::Diagnostic;
use crate::{advice, host, modules, quickjs, source};

pub fn functions<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    macro_rules! add {
        ($($name:literal: $function:expr,)*) => {
            $(object.set($name, Function::new(ctx.clone(), $function)?)?;)*
        };
    }
    add! {
        "input": input,
        "output": output,
        "dispatch": dispatch,
        "resolveTool": resolve_tool,
        "callStart": call_start,
        "callWait": call_wait,
        "callCancel": |seq: f64| host::call_cancel(seq as i64),
        "fail": |message, help, stack| diagnostic(message, help, stack).raise(),
        "warn": |message, help, stack| diagnostic(message, help, stack).warn(),
        "locate": locate,
        "advice": |name: String| advice::for_global(&name),
        "print": print,
        "elapsed": elapsed,
        "random": random,
        "environment": || std::env::vars().map(List).collect::<Vec<_>>(),
        "readFile": files::read,
        "writeFile": files::write,
        "listDir": files::list,
        "randomBytes": bytes::random,
        "digest": bytes::digest,
        "hmac": bytes::hmac,
        "encode": bytes::encode,
        "encodingName": bytes::encoding_name,
        "decoder": bytes::decoder,
        "parseUrl": url::parse,
        "changeUrl": url::change,
        "parseQuery": url::parse_query,
        "encodeQuery": url::encode_query,
        "localeData": intl::data,
        "zoneName": intl::zone_name,
        "zoneOffset": intl::zone_offset,
        "plural": intl::plural,
        "collator": intl::collator,
        "graphemes": intl::graphemes,
    }
    quickjs::add_functions(&object)?;
    Ok(object)
}

/// Throws an `Error`, with advice that is shown if nothing catches it.
pub fn throw(ctx: &Ctx<'_>, message: &str, help: Option<&str>) -> Error {
    let error = Exception::from_message(ctx.clone(), message).and_then(|error| {
        if let Some(help) = help {
            error.set("help", help)?;
        }
        Ok(error)
    });
    error.map_or_else(|failure| failure, Exception::throw)
}

fn input(ctx: Ctx<'_>) -> Result<Value<'_>> {
    json::read(&ctx, host::input())
}

fn output(value: Value<'_>) -> Result<()> {
    let mut text = String::new();
    json::write(&mut text, value, "output")?;
    host::output(&text);
    Ok(())
}

fn request(tool: String, args: Value<'_>, raw: bool) -> Result<String> {
    let mut text = String::with_capacity(128);
    text.push_str("{\"tool\":");
    json::write_string(&mut text, &tool);
    text.push_str(",\"args\":");
    json::write(&mut text, args, "args")?;
    text.push_str(if raw { ",\"raw\":true}" } else { "}" });
    Ok(text)
}

fn dispatch<'js>(ctx: Ctx<'js>, tool: String, args: Value<'js>) -> Result<Value<'js>> {
    json::read(&ctx, host::dispatch(&request(tool, args, false)?))
}

fn resolve_tool(ctx: Ctx<'_>, name: String) -> Result<Value<'_>> {
    json::read(&ctx, host::resolve_tool(&name))
}

fn call_start(tool: String, args: Value<'_>, raw: bool) -> Result<f64> {
    Ok(host::call_start(&request(tool, args, raw)?) as f64)
}

/// With a negative time, it waits for as long as it takes.
fn call_wait(ctx: Ctx<'_>, milliseconds: f64) -> Result<Option<List<(f64, Value<'_>)>>> {
    let Some((seq, reply)) = host::call_wait((milliseconds * 1e6).ceil() as i64) else {
        return Ok(None);
    };
    Ok(Some(List((seq as f64, json::read(&ctx, reply)?))))
}

fn diagnostic(message: String, help: Option<String>, stack: String) -> Diagnostic {
    // While its imports load, the script is not on the stack.
    let position = source::first_position(&stack).or_else(|| modules::import_named_in(&message));
    Diagnostic { message, help, position }
}

fn locate(module: String, line: usize, column: usize) -> Option<String> {
    source::locate(&module, line, column).map(|at| format!("{module}:{}:{}", at.line, at.column))
}

fn print(text: String, to_stderr: bool) {
    // The host takes all that is written, or ends the run.
    let _ = if to_stderr {
        std::io::stderr().write_all(text.as_bytes())
    } else {
        std::io::stdout().write_all(text.as_bytes())
    };
}

/// Milliseconds since the script first asked.
fn elapsed() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64() * 1e3
}

/// SplitMix64, seeded by the host on first use. QuickJS's own seed is frozen in the snapshot.
fn random() -> f64 {
    thread_local!(static STATE: Cell<u64> = {
        let mut seed = [0; 8];
        host::random(&mut seed);
        Cell::new(u64::from_le_bytes(seed))
    });
    let state = STATE.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
    STATE.with(|cell| cell.set(state));
    let mix = |bits: u64, shift: u32, factor: u64| (bits ^ (bits >> shift)).wrapping_mul(factor);
    let bits = mix(mix(mix(state, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1);
    (bits >> 11) as f64 / (1u64 << 53) as f64
}
