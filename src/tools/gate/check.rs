//! The stages that can refuse a call by themselves: the allowlist, the arguments and the quotas.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::Gate;
use super::request::Request;
use crate::policy::units::show_duration;
use crate::policy::{Access, Denial};
use crate::text::clip;
use crate::tools::builtins::is_built_in;
use crate::tools::tool::Handler;
use crate::tools::{Tool, ToolError, ToolErrorKind};
use crate::{Effect, Policy, Tools};

/// A call that has passed the checks.
#[derive(Clone)]
pub(super) struct Cleared {
    pub handler: Arc<Handler>,
    pub args: Value,
    pub effect: Effect,
    pub access: Access,
    pub timeout: Option<Duration>,
}

impl Gate {
    pub(super) async fn check(&mut self, request: &mut Request) -> Result<Cleared, ToolError> {
        let (name, policy, tools) = (&*request.tool, &self.policy, &self.tools);
        let mut args =
            request.args.as_mut().map(Value::take).map_err(|fault| invalid(fault.clone()))?;
        let built_in = is_built_in(name);
        let listed =
            policy.access(name, built_in).map_err(|why| denied(name, &why, tools, policy))?;

        let timeout = policy.call_timeout(name);
        let found = match timeout.filter(|_| tools.source_of(name).is_some()) {
            None => tools.find(name, policy).await,
            Some(limit) => Box::pin(tokio::time::timeout(limit, tools.find(name, policy)))
                .await
                .unwrap_or_else(|_| Err(not_ready(name, limit))),
        };
        let stand_in;
        let tool = match &found {
            Ok(tool) => tool,
            // A dry run needs no server, but believes one that says that it has no such tool.
            Err(error)
                if self.dry_run
                    && (error.kind != ToolErrorKind::UnknownTool
                        || tools.source_of(name).is_none()) =>
            {
                stand_in = nothing();
                &stand_in
            }
            Err(error) => return Err(error.clone()),
        };
        let effect = policy.effect(name, tool.effect, tool.server.as_deref());
        let access =
            policy.access_with(listed, effect).map_err(|why| denied(name, &why, tools, policy))?;

        if args.is_null() && tool.schema.is_some() {
            args = Value::Object(Map::new());
        }
        let of_rules = policy.rules_for(name).filter_map(|(_, _, rule)| rule.schema.as_ref());
        if tool.schema.iter().chain(of_rules).all(|schema| schema.is_quick(&args)) {
            check_arguments(name, tool, &args, policy)?;
        } else {
            args = check_elsewhere(Arc::clone(&request.tool), tool.clone(), args, policy.clone())
                .await?;
        }
        let cleared = match self.dry_run && !built_in {
            true => {
                Cleared { handler: nothing().handler, args, effect, access: Access::Free, timeout }
            }
            false => Cleared { handler: Arc::clone(&tool.handler), args, effect, access, timeout },
        };
        self.check_quotas(name, request.seq)?;
        self.charge_quotas(name, request.seq, 1);
        Ok(cleared)
    }

    fn check_quotas(&self, name: &str, seq: u64) -> Result<(), ToolError> {
        for (number, pattern, rule) in self.policy.rules_for(name) {
            let Some(quota) = rule.max_calls else { continue };
            let call = (Arc::clone(&self.run_id), seq);
            let has_room = match &rule.shared {
                Some(shared) => shared.admits(&call, quota),
                None => self.quotas.get(&number).copied().unwrap_or_default() < quota,
            };
            if !has_room {
                self.policy.count_shared(name, &call, false);
                let pattern = pattern.as_str();
                let message = format!(
                    "`{name}` is over its quota of {quota} calls; \
                     raise `max_calls` under [tools.rules.\"{pattern}\"] in the policy"
                );
                return Err(ToolError::new(ToolErrorKind::Denied, message));
            }
        }
        Ok(())
    }

    /// Counts a call against its tool's quotas, or with -1 gives it back.
    pub(super) fn charge_quotas(&mut self, name: &str, seq: u64, calls: i64) {
        for (number, _, _) in self.policy.rules_for(name) {
            let used = self.quotas.entry(number).or_default();
            *used = used.saturating_add_signed(calls);
        }
        self.policy.count_shared(name, &(Arc::clone(&self.run_id), seq), calls > 0);
    }
}

/// Checks on another thread, so that a costly schema cannot hold the run past its deadline.
async fn check_elsewhere(
    name: Arc<str>,
    tool: Tool,
    args: Value,
    policy: Policy,
) -> Result<Value, ToolError> {
    let check = move || check_arguments(&name, &tool, &args, &policy).map(|()| args);
    tokio::task::spawn_blocking(check).await?
}

fn check_arguments(
    name: &str,
    tool: &Tool,
    args: &Value,
    policy: &Policy,
) -> Result<(), ToolError> {
    if let Some(schema) = &tool.schema {
        if let Some(fault) = schema.fault() {
            let message = format!("`{name}` cannot be called, as its schema is invalid: {fault}");
            return Err(ToolError::new(ToolErrorKind::Unavailable, message));
        }
        let wrong = |fault: String| invalid(format!("wrong arguments for `{name}`: {fault}"));
        schema.validate_arguments(args).map_err(wrong)?;
    }
    for (_, pattern, rule) in policy.rules_for(name) {
        if let Some(Err(fault)) = rule.schema.as_ref().map(|schema| schema.validate(args)) {
            let (pattern, fault) = (pattern.as_str(), clip(&fault, 1000));
            let message = format!(
                "`{name}` is not allowed with these arguments: {fault}; \
                 see `schema` under [tools.rules.\"{pattern}\"] in the policy"
            );
            return Err(ToolError::new(ToolErrorKind::Denied, message));
        }
    }
    Ok(())
}

/// The error for a tool that the policy refuses, with a hint if the name looks misspelt.
pub(crate) fn denied(name: &str, why: &Denial, tools: &Tools, policy: &Policy) -> ToolError {
    let hint = matches!(why, Denial::NotAllowed { .. }).then(|| tools.hint(name, policy)).flatten();
    let hint = hint.map(|hint| format!("; or {hint}")).unwrap_or_default();
    ToolError::new(ToolErrorKind::Denied, format!("`{name}` {why}{hint}"))
}

fn invalid(message: String) -> ToolError {
    ToolError::new(ToolErrorKind::InvalidArgs, message)
}

fn not_ready(name: &str, limit: Duration) -> ToolError {
    let message = format!("the server of `{name}` was not ready within {}", show_duration(limit));
    ToolError::new(ToolErrorKind::Timeout, message)
}

/// What stands in for a tool in a dry run.
fn nothing() -> Tool {
    Tool::with_call("", |_| ready(Ok(Value::Null)))
}
