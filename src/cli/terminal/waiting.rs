//! Showing on stderr what a command is waiting for.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressStyle};

use super::console;
use crate::base::units::show_size;
use crate::sandbox::Executable;

/// A smaller module compiles in a moment, which is not worth a line in a log.
const LOGGED_BYTES: u64 = 256 << 10;

pub(crate) fn note_compiling(Executable { module, interprets }: Executable<'_>) {
    let bytes = module.bytes.len() as u64;
    if bytes >= LOGGED_BYTES || io::stderr().is_terminal() {
        let what = match interprets {
            Some(language) => format!("the {} interpreter", language.title),
            None => format!("a module of {}", show_size(bytes)),
        };
        console::err(format!("compiling {what}, which is not in the cache yet\n"));
    }
}

/// A bar that counts up to so many `things`. It shows only on a terminal, and from its first step.
pub(crate) fn progress_bar(total: u64, things: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{bar:30}} {{pos}}/{{len}} {things}, {{eta}} left"));
    ProgressBar::new(total).with_style(style.expect("the template is well formed"))
}
