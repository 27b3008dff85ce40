//! `strategy show`.

use std::path::PathBuf;

use clap::Args;

use super::{html, json, markdown, output, text};
use crate::audit::Timeline;
use crate::cli::terminal::console;
use crate::cli::{Context, Exit};
use crate::{Result, Store};

#[derive(Args)]
pub(crate) struct ShowArgs {
    #[arg(help = super::RUN)]
    run: String,
    /// Print each step as it happens, until the run ends; other forms wait for the end
    #[arg(short, long)]
    follow: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
    /// Write one offline page, with a waterfall of the calls
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl ShowArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let html_on_stdout = self.html.as_ref().is_some_and(|file| file.as_os_str() == "-");
        console::one_on_stdout([context.json, self.markdown, html_on_stdout])?;
        let journal = Store::from_env()?.find(&self.run)?;
        let as_text = !context.json && !self.markdown && self.html.is_none();
        if self.follow && !as_text {
            let mut timeline = Timeline::following(&journal)?;
            while timeline.next_step()?.is_some() {}
        }
        if let Some(file) = &self.html {
            output::to_file(file, &journal, |to| html::write(&journal, to))?;
        }
        output::to_stdout(|to| match self {
            _ if context.json => json::write(&journal, to),
            Self { markdown: true, .. } => markdown::write(&journal, to),
            Self { html: Some(_), .. } => Ok(()),
            Self { follow: true, .. } => text::follow(&journal, to),
            _ => text::write(&journal, to),
        })?;
        Ok(Exit::Ok)
    }
}
