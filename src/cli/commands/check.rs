//! `strategy check`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::flags::{PolicyFlags, Settings};
use crate::cli::terminal::console;
use crate::cli::terminal::diagnostic::{self, Source};
use crate::cli::{Context, Exit, input};

use crate::base::text::{counted, inert};
use crate::{Findings, Result, Strategy};

#[derive(Args)]
pub(crate) struct CheckArgs {
    /// A script (.rhai, .py, .js, .ts) or a module (.wasm, .wat); `-` is a script on stdin
    file: PathBuf,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    language: input::LanguageFlag,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl CheckArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Settings { policy, tools, .. } = self.policy.settings()?;
        let strategy = self.language.strategy(&self.file)?;
        let runtime = context.builder().build()?;
        let checking = runtime.check(&strategy, &policy, &tools);
        let Some(findings) = context.block_on_with(&tools, checking)? else {
            return Ok(Exit::Cancelled);
        };
        let Findings { errors, warnings } = &findings;
        let passed = errors.is_empty() && (warnings.is_empty() || !self.strict);
        if context.json {
            console::json(&json!({
                "format": 1,
                "strategy": strategy.name(),
                "ok": passed,
                "errors": errors,
                "warnings": warnings,
            }))?;
        } else {
            console::out(self.render(&strategy, &findings, passed))?;
        }
        Ok(Exit::passed(passed))
    }

    fn render(&self, strategy: &Strategy, findings: &Findings, passed: bool) -> String {
        // The path as it was typed, so that an editor can follow it.
        let path = self.file.to_string_lossy();
        let name = if input::is_stdin(&self.file) { strategy.name() } else { &path };
        let text = strategy.script().or_else(|| str::from_utf8(&strategy.module.bytes).ok());
        let kinds = [("error", &findings.errors), ("warning", &findings.warnings)];

        let found = kinds.iter().filter(|(_, list)| !list.is_empty());
        let counts: Vec<_> = found.map(|(kind, list)| counted(list.len(), kind)).collect();
        let counts = if counts.is_empty() { "no mistakes found".into() } else { counts.join(", ") };
        let mut shown =
            format!("{}  {}  {counts}\n", if passed { "ok" } else { "failed" }, inert(name));
        for (kind, list) in kinds {
            for finding in list {
                shown.push('\n');
                shown += &diagnostic::render("  ", kind, finding, Source { name, text });
            }
        }
        shown
    }
}
