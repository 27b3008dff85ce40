//! What `#[main]` expands to: reading the input, and handing over the output or the failure.
//!
//! Natively, the output goes to stdout and a failure to stderr, so `cargo run` works too.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{codec, raw};

const SANDBOXED: bool = cfg!(target_arch = "wasm32");

/// Makes a panic end the run with its message, where it would be a bare trap.
pub fn report_panics() {
    if SANDBOXED {
        std::panic::set_hook(Box::new(|panic| {
            let payload = panic.payload();
            let message = payload.downcast_ref::<&str>().copied();
            let message = message.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
            let place = panic.location().map(|at| format!(" at {at}")).unwrap_or_default();
            fail(&format!("panicked{place}: {}", message.unwrap_or("no message")), None)
        }));
    }
}

/// The run's input. If it is not a `T`, the run ends here.
// This bound, unlike `DeserializeOwned`, makes the compiler suggest the derive.
pub fn input<T: for<'de> Deserialize<'de>>() -> T {
    let stdin = io::stdin();
    let typed_by_hand = !SANDBOXED && stdin.is_terminal();
    let json = if typed_by_hand { Ok(String::new()) } else { io::read_to_string(stdin) };
    json.map_err(|error| format!("cannot read the input: {error}"))
        .and_then(|json| parse_input(json.trim()))
        .unwrap_or_else(|why| {
            fail(&why, Some("give the input as JSON, with --input or --input-file"))
        })
}

fn parse_input<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    if !matches!(json, "" | "null") {
        return codec::decode(json).map_err(|why| format!("bad input: {why}"));
    }
    // To a struct whose fields all have defaults, no input means `{}`.
    codec::decode("null").or_else(|as_null| {
        codec::decode("{}").map_err(|as_object| {
            let why = if as_object.starts_with("missing field") { as_object } else { as_null };
            format!("the strategy needs an input: {why}")
        })
    })
}

/// What an entry point may return.
#[diagnostic::on_unimplemented(
    message = "a strategy returns `Result<Out>`, not `{Self}`",
    note = "wrap the value in `Ok`; `Out` must derive `serde::Serialize`"
)]
pub trait Outcome {
    /// The output as JSON, or the report's error message.
    fn into_json(self) -> Result<Box<str>, String>;
}

impl<T: Serialize, E: Display> Outcome for Result<T, E> {
    fn into_json(self) -> Result<Box<str>, String> {
        // With `#`, the errors of anyhow and its like show their causes.
        let output = self.map_err(|error| format!("{error:#}"))?;
        codec::encode(&output).map(Into::into).map_err(|why| format!("bad output: {why}"))
    }
}

impl Outcome for () {
    fn into_json(self) -> Result<Box<str>, String> {
        Ok("null".into())
    }
}

/// Ends the run with what the entry point returned.
pub fn finish(outcome: impl Outcome) {
    match outcome.into_json() {
        Ok(json) if SANDBOXED => raw::output(json.as_bytes()),
        Ok(json) => println!("{json}"),
        Err(message) => fail(&message, None),
    }
}

fn fail(message: &str, help: Option<&str>) -> ! {
    #[derive(Serialize)]
    struct Failure<'a> {
        message: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        help: Option<&'a str>,
    }
    // The run ends without std's clean-up, which would lose an unfinished line of the log.
    let _ = io::stdout().flush();
    if SANDBOXED {
        // Always JSON, since a message that happened to be JSON would be taken apart.
        raw::fail(&serde_json::to_vec(&Failure { message, help }).unwrap_or_default());
    }
    eprintln!("error: {message}");
    std::process::exit(1)
}
