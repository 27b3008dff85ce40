//! `strategy primer` and `strategy completions`: texts that the command carries.

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use crate::cli::input::language_name;
use crate::cli::terminal::console;
use crate::cli::{Cli, Context, Exit};
use crate::language::Language;
use crate::{Result, language};

#[derive(Args)]
pub(crate) struct CompletionsArgs {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl CompletionsArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "strategy", &mut script);
        print(context, &String::from_utf8_lossy(&script))
    }
}

#[derive(Args)]
pub(crate) struct PrimerArgs {
    /// The language
    #[arg(value_name = "NAME", value_parser = language_name(), ignore_case = true)]
    #[arg(default_value = language::DEFAULT.id)]
    language: &'static Language,
}

impl PrimerArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        print(context, self.language.primer)
    }
}

fn print(context: &Context, text: &str) -> Result<Exit> {
    let printed =
        if context.json { console::json(&json!({ "text": text })) } else { console::out(text) };
    printed.map(|()| Exit::Ok)
}
