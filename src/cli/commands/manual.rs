//! `strategy primer` and `strategy completions`: texts that the command carries.

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use crate::cli::terminal::console;
use crate::cli::{Cli, Context, Exit};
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

pub(crate) fn primer(context: &Context) -> Result<Exit> {
    print(context, language::DEFAULT.primer)
}

fn print(context: &Context, text: &str) -> Result<Exit> {
    let printed =
        if context.json { console::json(&json!({ "text": text })) } else { console::out(text) };
    printed.map(|()| Exit::Ok)
}
