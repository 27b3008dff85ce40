//! The stages that can refuse a call by themselves: the allowlist, the arguments and the quotas.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::Gate;
use super::request::Request;
use crate::base::text::clip;
use crate::base::units::show_duration;
use crate::policy::Access;
use crate::schema::{Schema, Size, StrayKeys};
use crate::tools::builtins::is_built_in;
use crate::tools::permit::Permit;
use crate::tools::tool::Handler;
use crate::tools::{Tool, ToolError, ToolErrorKind};
use crate::{Effect, Policy};

/// A call that has passed the checks.
pub(super) struct CheckedCall {
    pub handler: Arc<Handler>,
    pub args: Value,
    pub effect: Effect,
    pub access: Access,
    pub timeout: Option<Duration>,
    /// The tool's own schema, if it writes.
    pub schema: Option<Arc<Schema>>,
}

impl Gate {
    pub(super) async fn check(&mut self, request: &mut Request) -> Result<CheckedCall, ToolError> {
        let (name, policy, tools) = (&*request.tool, &self.policy, &self.tools);
        let malformed = |fault: &mut String| ToolError::new(ToolErrorKind::InvalidArgs, &*fault);
        let mut args = request.args.as_mut().map(Value::take).map_err(malformed)?;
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
        let Permit { effect, access } =
            policy.permit(name, tool).map_err(|why| tools.denied(name, &why, policy))?;

        if args.is_null() && tool.schema.is_some() {
            args = Value::Object(Map::new());
        }
        // A record holds the arguments as the guest wrote them, and is searched by those.
        let is_live = self.playback.is_none();
        match effort(name, tool, &args, policy) {
            Effort::None => {}
            Effort::Quick(size) => check_arguments(name, tool, &mut args, size, policy, is_live)?,
            Effort::Unbounded(size) => {
                // On another thread, so that a costly schema cannot hold the run past its deadline.
                let (name, tool, policy) =
                    (Arc::clone(&request.tool), Tool::clone(tool), policy.clone());
                let check = move || {
                    check_arguments(&name, &tool, &mut args, size, &policy, is_live).map(|()| args)
                };
                args = tokio::task::spawn_blocking(check)
                    .await
                    .map_err(|cause| ToolError::failed(cause.to_string()))??;
            }
        }
        let (handler, access) = if self.dry_run && !is_built_in(name) {
            (nothing().handler, Access::Free)
        } else {
            (Arc::clone(&tool.handler), access)
        };
        let schema = tool.schema.as_ref().filter(|_| effect == Effect::Write).cloned();
        let checked = CheckedCall { handler, args, effect, access, timeout, schema };
        self.check_quotas(name, request.seq)?;
        self.charge_quotas(name, request.seq, 1);
        Ok(checked)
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

/// What checking a call's arguments will take. They are measured once, for all of their schemas.
enum Effort {
    None,
    Quick(Size),
    Unbounded(Size),
}

fn effort(name: &str, tool: &Tool, args: &Value, policy: &Policy) -> Effort {
    let of_rules = policy.rules_for(name).filter_map(|(_, _, rule)| rule.schema.as_ref());
    let mut schemas = tool.schema.iter().chain(of_rules).peekable();
    match schemas.peek().map(|_| Size::of(args)) {
        None => Effort::None,
        Some(size) if schemas.all(|schema| schema.is_quick(size)) => Effort::Quick(size),
        Some(size) => Effort::Unbounded(size),
    }
}

fn check_arguments(
    name: &str,
    tool: &Tool,
    args: &mut Value,
    size: Size,
    policy: &Policy,
    is_live: bool,
) -> Result<(), ToolError> {
    if let Some(schema) = &tool.schema {
        if let Some(fault) = schema.fault() {
            let message = format!("`{name}` cannot be called, as its schema is invalid: {fault}");
            return Err(ToolError::new(ToolErrorKind::Unavailable, message));
        }
        let checked = schema.check(args, size, StrayKeys::Refuse);
        checked.map_err(|fault| ToolError::wrong_arguments(name, fault))?;
    }
    for (_, pattern, rule) in policy.rules_for(name) {
        if let Some(schema) = &rule.schema
            && let Err(fault) = schema.check(args, size, StrayKeys::Pass)
        {
            let (pattern, fault) = (pattern.as_str(), clip(&fault, 1000));
            let message = format!(
                "`{name}` is not allowed with these arguments: {fault}; \
                 see `schema` under [tools.rules.\"{pattern}\"] in the policy"
            );
            return Err(ToolError::new(ToolErrorKind::Denied, message));
        }
    }
    if let Some(schema) = tool.schema.as_ref().filter(|_| is_live) {
        schema.make_whole(args);
    }
    Ok(())
}

fn not_ready(name: &str, limit: Duration) -> ToolError {
    let message = format!("the server of `{name}` was not ready within {}", show_duration(limit));
    ToolError::new(ToolErrorKind::Timeout, message)
}

/// What stands in for a tool in a dry run.
fn nothing() -> Tool {
    Tool::with_call("", |_| ready(Ok(Value::Null)))
}
