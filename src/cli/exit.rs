//! Exit statuses, and the last words of a command that has no run to report.

use clap::error::ErrorKind as Usage;
use serde::Serialize;

use super::terminal::{console, diagnostic, layout};
use crate::{Diagnostic, Error, ErrorKind, Outcome};

pub(super) const HELP: &str = "Exit status: 0 ok; 1 the strategy or the check failed; 2 bad usage, \
    file or configuration; 3 a limit stopped it; 4 suspended; 5 the host failed; 130 cancelled.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Ok = 0,
    Failed = 1,
    Invalid = 2,
    Limit = 3,
    Suspended = 4,
    Host = 5,
    Cancelled = 130,
}

impl Exit {
    /// The status of a check that `passed` or did not.
    pub fn passed(passed: bool) -> Self {
        if passed { Self::Ok } else { Self::Failed }
    }
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Ok => Self::Ok,
            Outcome::Failed => Self::Failed,
            Outcome::Suspended => Self::Suspended,
            Outcome::Cancelled => Self::Cancelled,
            _ if outcome.is_limit() => Self::Limit,
            _ => Self::Host,
        }
    }
}

/// Prints an error: as `{"error": …}` on stdout, or as text on stderr.
pub(crate) fn fail(error: &Error, json: bool) -> Exit {
    #[derive(Serialize)]
    struct Reply<'a> {
        error: Fields<'a>,
    }
    #[derive(Serialize)]
    struct Fields<'a> {
        kind: ErrorKind,
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<String>,
        #[serde(flatten)]
        diagnostic: &'a Diagnostic,
    }

    let file = error.file().map(|file| file.display().to_string());
    let fields = Fields { kind: error.kind(), file, diagnostic: error.diagnostic() };
    if !json || console::json(&Reply { error: fields }).is_err() {
        console::err(diagnostic::error(error));
    }
    if error.kind() == ErrorKind::Host { Exit::Host } else { Exit::Invalid }
}

/// Prints the help, the version, or what is wrong with the arguments.
pub(super) fn usage(usage: &clap::Error, json: bool) -> Exit {
    if !usage.use_stderr() {
        let _ = usage.print();
        return Exit::Ok;
    }
    let text = usage.render().to_string();
    if !json {
        console::err(layout::block(&text));
        return Exit::Invalid;
    }
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut paragraphs = text.trim_start_matches("error: ").split("\n\n").map(one_line);
    let message = match usage.kind() {
        Usage::DisplayHelpOnMissingArgumentOrSubcommand => "a subcommand is missing".into(),
        _ => paragraphs.next().unwrap_or_default(),
    };
    let tip = paragraphs.find_map(|text| text.strip_prefix("tip: ").map(String::from));
    fail(&Error::invalid(message).with_help(tip.unwrap_or_else(|| "try --help".into())), json)
}
