//! `strategy export`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::aios;
use super::output::{self, Output};
use crate::cli::terminal::console;
use crate::cli::{Context, Exit};
use crate::{Error, Result, Store};

#[derive(Args)]
pub(crate) struct ExportArgs {
    #[arg(help = super::RUN)]
    run: String,
    /// Write to this file, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Format::Journal)]
    format: Format,
    /// With --format aios: include the input, the output, arguments, results and messages
    #[arg(long)]
    content: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// The journal with its module, which replays on any machine
    Journal,
    /// A run artifact of the AI Operations Specification, 0.4-draft
    Aios,
}

impl ExportArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        if self.content && self.format == Format::Journal {
            return Err(Error::invalid("--content is for --format aios")
                .with_help("a journal always has all of its content"));
        }
        let journal = Store::from_env()?.find(&self.run)?;
        let write = |to: &mut Output<'_>| match self.format {
            Format::Journal => journal.export(to),
            Format::Aios => aios::write(&journal, self.content, to),
        };
        match self.output.filter(|file| file.as_os_str() != "-") {
            Some(file) => {
                output::to_file(&file, &journal, write)?;
                if context.json {
                    let file = file.to_string_lossy();
                    console::json(&json!({ "run_id": journal.run_id(), "file": file }))?;
                }
            }
            None if self.format == Format::Journal && std::io::stdout().is_terminal() => {
                return Err(Error::invalid(
                    "an export holds a whole module, so it is not for a terminal",
                )
                .with_help("name a file with -o, or redirect stdout"));
            }
            None => output::to_stdout(write)?,
        }
        Ok(Exit::Ok)
    }
}
