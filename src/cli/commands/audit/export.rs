//! `strategy export`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output;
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
}

impl ExportArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let journal = Store::from_env()?.find(&self.run)?;
        match self.output.filter(|file| file.as_os_str() != "-") {
            Some(file) => {
                output::to_file(&file, &journal, |to| journal.export(to))?;
                if context.json {
                    let file = file.to_string_lossy();
                    console::json(&json!({ "run_id": journal.run_id(), "file": file }))?;
                }
            }
            None if std::io::stdout().is_terminal() => {
                return Err(Error::invalid(
                    "an export holds a whole module, so it is not for a terminal",
                )
                .with_help("name a file with -o, or redirect stdout"));
            }
            None => output::to_stdout(|to| journal.export(to))?,
        }
        Ok(Exit::Ok)
    }
}
