//! Reading a strategy and its input, from files or from stdin.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::flags::Settings;
use super::terminal::console;
use crate::base::json;
use crate::base::text::{self, MAX_TEXT_BYTES};
use crate::front::launch::Input;
use crate::language::Language;
use crate::{Error, Limits, Result, Strategy, language};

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
            (Some(typed), ..) => {
                let advice = if Path::new(typed.trim_start_matches('@')).is_file() {
                    "to read a file, use --input-file"
                } else {
                    r#"quote it for the shell, as in --input '{"id": 7}' or --input '"text"'"#
                };
                parse(&text::normalise(typed), Some(advice))
            }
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
        if is_stdin(strategy) && self.is_stdin() {
            Err(Error::invalid("the script and the input cannot both come from stdin")
                .with_help("put one of them in a file"))
        } else {
            Ok(())
        }
    }

    pub fn is_stdin(&self) -> bool {
        self.input_file.as_deref().is_some_and(is_stdin)
    }
}

pub(super) fn is_stdin(file: &Path) -> bool {
    file == Path::new("-")
}

#[derive(Args, Clone, Debug, Default)]
pub(crate) struct LanguageFlag {
    /// The language of a script on stdin, or in a file whose name does not say (default rhai)
    #[arg(long, value_name = "NAME", value_parser = language_name(), ignore_case = true)]
    language: Option<&'static Language>,
}

pub(crate) fn language_name() -> impl TypedValueParser<Value = &'static Language> {
    let ids = Language::all().map(|language| language.id);
    PossibleValuesParser::new(ids).try_map(|id| Language::named(&id))
}

impl LanguageFlag {
    pub fn to_command_line(&self) -> String {
        self.language.map(|language| format!(" --language {}", language.id)).unwrap_or_default()
    }

    /// Reads a strategy's file, or with `-` a script from stdin.
    pub fn strategy(&self, file: &Path) -> Result<Strategy> {
        if !is_stdin(file) {
            return Strategy::from_file_in(file, self.language);
        }
        let script = read_stdin("script", MAX_TEXT_BYTES).and_then(|saved| {
            if saved.starts_with(b"\0asm") {
                return Err(Error::invalid("`-` reads a script, and this is a module")
                    .with_help("give the module's path"));
            }
            Strategy::from_saved_script(self.language.unwrap_or(language::DEFAULT), &saved)
        });
        Ok(script.map_err(|error| error.in_file("stdin"))?.named("stdin"))
    }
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
    let (saved, name) = if is_stdin(file) {
        (read_stdin("input", cap), Path::new("stdin"))
    } else {
        (text::read_bytes(file, cap), file)
    };
    let read = saved.and_then(|saved| {
        let text = text::decode(&saved)?;
        json::check_parsed_size(text.as_bytes(), cap.saturating_mul(16)).map_err(|fault| {
            Error::invalid(format!("the input {fault}"))
                .with_help("pass less, or raise --max-message")
        })?;
        parse(&text, None)
    });
    read.map_err(|error| error.in_file(name))
}

/// `advice` is the help for bad syntax that shows no likelier slip.
fn parse(text: &str, advice: Option<&str>) -> Result<Value> {
    if text.trim().is_empty() {
        return Err(Error::invalid("the input is empty").with_help("for no input, write null"));
    }
    json::parse(text.as_bytes()).map_err(|fault| {
        let syntax = serde_json::from_str::<IgnoredAny>(text).err();
        let help = syntax.and_then(|syntax| likely_slip(text, &syntax).or(advice));
        Error::invalid(format!("the input {fault}")).with_help_if_any(help)
    })
}

/// What a paste or another language's habit has put where the parser stopped.
fn likely_slip(text: &str, syntax: &serde_json::Error) -> Option<&'static str> {
    let line = text.lines().nth(syntax.line().checked_sub(1)?)?;
    let rest = line.get(syntax.column().checked_sub(1)?..).filter(|_| !syntax.is_eof())?;
    let starts = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
    Some(match rest.chars().next()? {
        '`' if starts(&["```"]) => "take out the Markdown code fence",
        '/' if starts(&["//", "/*"]) => "JSON has no comments",
        '\'' | '“' | '”' | '‘' | '’' => "JSON takes straight double quotes",
        c if !c.is_ascii() && c.is_whitespace() => "that is no plain space: type it again",
        _ if starts(&["NaN", "Infinity"]) => "JSON has no NaN or Infinity: give a number, or null",
        _ if starts(&["True", "False", "None"]) => "JSON has `true`, `false` and `null`",
        '{' | '[' if syntax.to_string().starts_with("trailing characters") => {
            "it must be one JSON value: put several in an array"
        }
        _ => return None,
    })
}
