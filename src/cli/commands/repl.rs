//! `strategy repl`.

use std::io::{self, IsTerminal};

use clap::Args;
use serde_json::Value;
use tokio::signal::unix::Signal;

use crate::base::random;
use crate::cli::context::closing;
use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::input::{InputFlags, language_name};
use crate::cli::terminal::live::Live;
use crate::cli::terminal::{blocks, console, diagnostic, prompt};
use crate::cli::{Context, Exit, signals};
use crate::language::Language;
use crate::run::language_of_cell;
use crate::{Cancel, Error, Repl, Result, Strategy};

const QUITS: [&str; 5] = ["exit", "exit()", "quit", "quit()", ".exit"];

#[derive(Args)]
pub(crate) struct ReplArgs {
    /// The REPL to go on with or to start (default: a new one)
    name: Option<String>,
    /// The cells' language (default: that of the REPL's last cell, or python)
    #[arg(long, value_name = "NAME", value_parser = language_name(), ignore_case = true)]
    language: Option<&'static Language>,
    /// Forget the REPL's state, and run nothing
    #[arg(long, requires = "name")]
    reset: bool,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// All that the cells of one command share.
struct Prompt<'a> {
    context: &'a Context,
    repl: Repl,
    settings: Settings,
    input: Value,
    /// The policy's flags, for the command that resumes a cell.
    flags: String,
    interrupts: Signal,
    is_terminal: bool,
}

impl ReplArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let new_name = || random::bytes::<4>().map(|bytes| format!("repl-{}", hex::encode(bytes)));
        let repl = context.runtime()?.repl(&self.name.map_or_else(new_name, Ok)?)?;
        if self.reset {
            context.block_on(repl.reset())?;
            if context.json {
                console::json(&serde_json::json!({ "reset": repl.name() }))?;
            }
            return Ok(Exit::Ok);
        }
        if self.input.is_stdin() {
            return Err(Error::invalid("the cells and the input cannot both come from stdin")
                .with_help("put the input in a file"));
        }
        let settings = self.policy.settings()?;
        settings.launch.refuse_dry_run()?;
        let (input, tools) = (self.input.read(&settings)?, settings.tools.clone());
        let (flags, is_terminal) = (self.policy.to_command_line(), io::stdin().is_terminal());
        context.block_on(closing(&tools, async {
            let language = match self.language {
                Some(language) => language,
                None => match repl.latest().await? {
                    Some(cell) => Language::recorded(cell.start.program.language_id())?,
                    None => Language::named("python")?,
                },
            };
            language_of_cell(&Strategy::in_language(language, ""))?;
            let interrupts = signals::interrupts()?;
            let prompt = Prompt { context, repl, settings, input, flags, interrupts, is_terminal };
            prompt.run_cells(language).await
        }))
    }
}

impl Prompt<'_> {
    /// Piped cells exit as the first that was not `ok` would have, since nobody may be watching.
    async fn run_cells(mut self, language: &'static Language) -> Result<Exit> {
        let name = self.repl.name();
        self.tell(&format!(
            "{}, in the REPL {name}. An empty line ends a block, and Ctrl-D leaves.\n\
             `strategy repl {name}` comes back to it.\n",
            language.title
        ));
        let mut exit = Exit::Ok;
        while let Some(source) = self.read_cell(language).await? {
            match self.run_cell(&Strategy::in_language(language, &source).named("stdin")).await {
                Ok(Exit::Cancelled) if !self.is_terminal => return Ok(Exit::Cancelled),
                // The next cell would give this one up, and run without what it was to do.
                Ok(Exit::Suspended) if !self.is_terminal => return Ok(Exit::Suspended),
                Ok(ended) if !self.is_terminal && matches!(exit, Exit::Ok) => exit = ended,
                Ok(_) => {}
                Err(error) if self.is_terminal => console::err(diagnostic::error(&error)),
                Err(error) => return Err(error),
            }
        }
        Ok(exit)
    }

    async fn run_cell(&mut self, script: &Strategy) -> Result<Exit> {
        let (live, cancel) = (Live::new(self.context, script), Cancel::new());
        let mut run = (self.repl.run(script).input(self.input.clone()))
            .policy(self.settings.policy.clone())
            .tools(self.settings.tools.clone())
            .approver(prompt::ask)
            .watch(live.watcher())
            .cancel_on(&cancel);
        if let Some(seed) = self.settings.launch.seed {
            run = run.seed(seed);
        }
        let mut run = run.into_future();
        let report = tokio::select! {
            report = &mut run => report?,
            _ = self.interrupts.recv() => {
                self.tell("\n");
                cancel.cancel();
                run.await?
            }
        };
        live.finish_cell(&report, &self.flags)
    }

    /// One line, or a block up to an empty line. It is `None` when there are no more.
    async fn read_cell(&mut self, language: &Language) -> Result<Option<String>> {
        let mut cell = String::new();
        loop {
            self.tell(if cell.is_empty() { ">>> " } else { "... " });
            let line = tokio::select! {
                line = prompt::read_line() => line,
                _ = self.interrupts.recv() => {
                    if !self.is_terminal {
                        std::process::exit(Exit::Cancelled as i32);
                    }
                    self.tell("\n");
                    cell.clear();
                    continue;
                }
            };
            let line = line.transpose().map_err(|why| Error::cannot_read(&why).in_file("stdin"))?;
            match line.as_deref().map(str::trim) {
                None => {
                    self.tell("\n");
                    return Ok((!cell.is_empty()).then_some(cell));
                }
                Some("") if cell.is_empty() => continue,
                Some("") if !blocks::is_open(&cell, language) => return Ok(Some(cell)),
                Some(word) if cell.is_empty() && QUITS.contains(&word) => return Ok(None),
                Some(_) => {}
            }
            let is_first = cell.is_empty();
            cell += &(line.unwrap_or_default() + "\n");
            if is_first && !blocks::starts_block(&cell, language) {
                return Ok(Some(cell));
            }
        }
    }

    fn tell(&self, text: &str) {
        if self.is_terminal {
            console::err(text);
        }
    }
}
