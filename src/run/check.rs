//! Finding a strategy's mistakes without running it.

use std::sync::Arc;

use serde::Serialize;

use super::assemble::Record;
use super::execution::Execution;
use super::reply_fields::Tokens;
use super::setup::Setup;
use crate::base::outcome::Stop;
use crate::host::LiteralCall;
use crate::{
    Diagnostic, ErrorKind, Policy, Result, Runtime, Strategy, Tool, ToolError, ToolErrorKind, Tools,
};

const MAX_WARNINGS: usize = 100;

/// What [`Runtime::check`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// What would fail.
    pub errors: Vec<Diagnostic>,
    /// What would run, but probably not as meant; and what could not be checked.
    pub warnings: Vec<Diagnostic>,
}

impl Runtime {
    /// Looks for mistakes, runs none of the strategy, and calls no tool. It also compiles the
    /// strategy, so that a later run need not.
    ///
    /// A script's syntax and names are checked, and its literal tool names and argument keys are
    /// held against `tools` and `policy`. A module's imports, exports and memory are checked.
    pub async fn check(
        &self,
        strategy: &Strategy,
        policy: &Policy,
        tools: &Tools,
    ) -> Result<Findings> {
        tools.validate(policy)?;
        // The interpreter parses the script inside the sandbox, with only its libraries granted.
        let mut setup = Setup { policy: Policy::new().with_libs_of(policy), ..Setup::default() };
        setup.policy.limits = policy.limits;
        let start = Arc::new(self.run(strategy).policy(setup.policy.clone()).start()?);
        // The tools are there only so that the libraries hide the files that configure them.
        let files = Setup { tools: tools.clone(), ..setup.clone() }.open_files(self, &start)?;
        let assembled = self.assemble(strategy, start, setup, files, Record::New(None));
        let mut execution = match assembled.await {
            Err(error) if error.kind() == ErrorKind::Invalid => {
                let errors = vec![error.diagnostic().clone()];
                return Ok(Findings { errors, warnings: Vec::new() });
            }
            assembled => assembled?,
        };
        let stop = match execution {
            // A module that compiles and can start has nothing more to check.
            Execution::Instantiated(_) if strategy.script().is_none() => Stop::Exit(0),
            _ => execution.run("check").await,
        };
        let notes = std::mem::take(&mut execution.host().notes);
        drop(execution);

        tools.start_restrained(policy).await;
        let mut warnings = tools.warnings(policy);
        warnings.extend(notes.warnings);
        let mut findings = Findings { errors: notes.errors, warnings };
        if let Stop::Halt(_, error) = stop {
            findings.errors.push(*error);
        }
        let script = strategy.script().unwrap_or_default();
        let tokens = Tokens::of(script, strategy.language() == Some("python"));
        for call in notes.calls {
            let error = match check_call(&call, policy, tools).await {
                Ok(tool) => {
                    add_schema_warnings(&tool, &call, &tokens, &mut findings.warnings);
                    continue;
                }
                Err(error) => error,
            };
            let list = match error.kind {
                ToolErrorKind::Unavailable | ToolErrorKind::Timeout => &mut findings.warnings,
                _ => &mut findings.errors,
            };
            list.push(Diagnostic {
                line: call.line,
                column: call.column,
                ..Diagnostic::new(error.message)
            });
        }
        for list in [&mut findings.errors, &mut findings.warnings] {
            list.sort_by_key(|finding| (finding.line, finding.column));
        }
        Ok(findings)
    }
}

async fn check_call(call: &LiteralCall, policy: &Policy, tools: &Tools) -> Result<Tool, ToolError> {
    let exact = if call.loose { tools.exact_name(&call.tool, policy).await? } else { None };
    let name = exact.as_deref().unwrap_or(&call.tool);
    let tool = tools.find(name, policy).await?;
    policy.permit(name, &tool).map_err(|why| tools.denied(name, &why, policy))?;
    if let (Some(schema), Some(keys)) = (&tool.schema, &call.keys) {
        schema.check_keys(keys).map_err(|fault| ToolError::wrong_arguments(name, fault))?;
    }
    Ok(tool.into_owned())
}

/// Warns of what could not be checked in a call, and of the fields that its reply is not said to have.
fn add_schema_warnings(
    tool: &Tool,
    call: &LiteralCall,
    tokens: &Tokens<'_>,
    warnings: &mut Vec<Diagnostic>,
) {
    let mut warn = |line, column, message| {
        let warning = Diagnostic { line, column, ..Diagnostic::new(message) };
        if warnings.len() < MAX_WARNINGS && warnings.iter().all(|it| it.message != warning.message)
        {
            warnings.push(warning);
        }
    };
    if let Some(unread) = tool.schema.as_ref().and_then(|schema| schema.unread()) {
        warn(call.line, call.column, format!("the schema of `{}` {unread}", tool.name));
    }
    let Some(schema) = &tool.output_schema else { return };
    for read in tokens.reads(call) {
        if let Some(unknown) = schema.unknown_field(&read.shape) {
            let message = format!("the output schema of `{}` has {unknown}", tool.name);
            warn(Some(read.line), Some(read.column), message);
        }
    }
}
