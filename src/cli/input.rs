//! Reading a strategy and its input, from files or from stdin.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use super::console;
use super::flags::Settings;
use crate::launch::Input;
use crate::text::{self, MAX_TEXT_BYTES};
use crate::{Error, Limits, Result, Strategy, json};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputFlags {
    /// The strategy's input (default null)
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    input: Option<String>,
    /// Read the input from a JSON file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "input")]
    input_file: Option<PathBuf>,
}

impl InputFlags {
    /// The input that a flag gives, or else the policy file.
    pub fn read(&self, settings: &Settings) -> Result<Value> {
        match (&self.input, &self.input_file, &settings.launch.input) {
            (Some(typed), ..) => parse(&text::normalise(typed)).map_err(|error| {
                let help = match Path::new(typed.trim_start_matches('@')).is_file() {
                    true => "to read a file, use --input-file",
                    false => {
                        r#"quote it for the shell, as in --input '{"id": 7}' or --input '"text"'"#
                    }
                };
                error.with_help(help)
            }),
            (None, Some(file), _) | (None, None, Some(Input::File(file))) => {
                read_file(file, &settings.policy.limits)
            }
            (None, None, Some(Input::Value(value))) => Ok(value.clone()),
            (None, None, None) => Ok(Value::Null),
        }
    }

    /// As [`read`](Self::read), but `None` if neither gives one.
    pub fn given(&self, settings: &Settings) -> Result<Option<Value>> {
        let flagged = self.input.is_some() || self.input_file.is_some();
        (flagged || settings.launch.input.is_some()).then(|| self.read(settings)).transpose()
    }

    pub fn refuse_stdin_twice(&self, strategy: &Path) -> Result<()> {
        match is_stdin(strategy) && self.is_stdin() {
            true => Err(Error::invalid("the script and the input cannot both come from stdin")
                .with_help("put one of them in a file")),
            false => Ok(()),
        }
    }

    pub fn is_stdin(&self) -> bool {
        self.input_file.as_deref().is_some_and(is_stdin)
    }
}

pub(super) fn is_stdin(file: &Path) -> bool {
    file == Path::new("-")
}

/// Reads a strategy's file, or with `-` a Rhai script from stdin.
pub(crate) fn strategy(file: &Path) -> Result<Strategy> {
    if !is_stdin(file) {
        return Strategy::from_file(file);
    }
    let script = read_stdin("script", MAX_TEXT_BYTES).and_then(|saved| {
        if saved.starts_with(b"\0asm") {
            return Err(Error::invalid("`-` reads Rhai, and this is a module")
                .with_help("give the module's path"));
        }
        Strategy::from_saved_script(&saved)
    });
    Ok(script.map_err(|error| error.in_file("stdin"))?.named("stdin"))
}

fn read_stdin(what: &str, cap: u64) -> Result<Vec<u8>> {
    if io::stdin().is_terminal() {
        console::err(format!("type the {what}, then Ctrl-D\n"));
    }
    text::read_capped(io::stdin(), cap)
}

fn read_file(file: &Path, limits: &Limits) -> Result<Value> {
    // Indented or as UTF-16, a file is larger than the message that it makes.
    let message = limits.max_message.ceiling().unwrap_or(u64::MAX);
    let cap = message.max(MAX_TEXT_BYTES).saturating_mul(8);
    let (saved, name) = match is_stdin(file) {
        true => (read_stdin("input", cap), Path::new("stdin")),
        false => (text::read_bytes(file, cap), file),
    };
    let read = saved.and_then(|saved| {
        let text = text::decode(&saved)?;
        json::check_parsed_size(text.as_bytes(), cap.saturating_mul(16)).map_err(|fault| {
            Error::invalid(format!("the input {fault}"))
                .with_help("pass less, or raise --max-message")
        })?;
        parse(&text)
    });
    read.map_err(|error| error.in_file(name))
}

fn parse(text: &str) -> Result<Value> {
    if text.trim().is_empty() {
        return Err(Error::invalid("the input is empty").with_help("for no input, write null"));
    }
    json::parse(text.as_bytes()).map_err(|fault| {
        let error = Error::invalid(format!("the input {fault}"));
        match fault.contains("trailing characters") {
            true => error.with_help("it must be one JSON value: put several in an array"),
            false => error,
        }
    })
}
