//! Finding a strategy's mistakes without running it.

use std::sync::Arc;

use serde::Serialize;

use super::assemble::Record;
use super::execution::Execution;
use super::setup::Setup;
use crate::base::outcome::Stop;
use crate::host::LiteralCall;
use crate::{
    Diagnostic, ErrorKind, Policy, Result, Runtime, Strategy, ToolError, ToolErrorKind, Tools,
};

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
        tools.validate()?;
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
        for call in notes.calls {
            let Err(error) = check_call(&call, policy, tools).await else { continue };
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

async fn check_call(call: &LiteralCall, policy: &Policy, tools: &Tools) -> Result<(), ToolError> {
    let exact = if call.loose { tools.exact_name(&call.tool, policy).await? } else { None };
    let name = exact.as_deref().unwrap_or(&call.tool);
    let tool = tools.find(name, policy).await?;
    policy.permit(name, &tool).map_err(|why| tools.denied(name, &why, policy))?;
    let (Some(schema), Some(keys)) = (&tool.schema, &call.keys) else { return Ok(()) };
    schema.check_keys(keys).map_err(|fault| ToolError::wrong_arguments(name, fault))
}
