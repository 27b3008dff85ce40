//! What a policy says about tools: who may be called, and on what terms.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Pattern;
use super::shared::SharedQuota;
use crate::Result;
use crate::base::remedy::{FrontEnd, Remedy, Term};
use crate::base::text::is_active;
use crate::schema::Schema;

/// Whether calling a tool changes anything. When in doubt, it writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Safe to send twice.
    Read,
    /// Synced to the journal before it is sent, and never sent again unasked.
    #[default]
    Write,
}

/// What happens to writes, both to tools and to directories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// They are refused.
    Plan,
    /// Each needs approval.
    Ask,
    /// They run.
    #[default]
    Auto,
}

impl Mode {
    /// The strictest first.
    pub(crate) const ALL: [Self; 3] = [Self::Plan, Self::Ask, Self::Auto];

    pub(crate) fn stricter(self, other: Self) -> Self {
        Self::ALL.into_iter().find(|mode| [self, other].contains(mode)).unwrap_or(self)
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Ask => "ask",
            Self::Auto => "auto",
        }
    }
}

/// Terms for the tools that a pattern matches. A rule allows nothing by itself.
#[derive(Clone, Debug, Default)]
pub struct ToolRule {
    pub(crate) max_calls: Option<u64>,
    /// Set where `max_calls` is for several runs together.
    pub(crate) shared: Option<Arc<SharedQuota>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) schema: Option<Arc<Schema>>,
    pub(crate) effect: Option<Effect>,
    pub(crate) idempotency_key: Option<String>,
}

impl ToolRule {
    /// A rule that asks nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// How often one run may call the matching tools, all together.
    pub fn max_calls(mut self, calls: u64) -> Self {
        self.max_calls = Some(calls);
        self
    }

    /// How long one call may take.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// A JSON Schema that the arguments must satisfy, besides the tool's own.
    pub fn schema(mut self, schema: Value) -> Result<Self> {
        let schema = Schema::new(schema);
        if let Some(fault) = schema.fault() {
            return Err(crate::Error::invalid(format!(
                "the rule's schema is not a valid JSON Schema: {fault}"
            )));
        }
        self.schema = Some(Arc::new(schema));
        Ok(self)
    }

    /// The tools' effect, whatever they say of themselves.
    pub fn effect(mut self, effect: Effect) -> Self {
        self.effect = Some(effect);
        self
    }

    /// The argument by which the tools recognise a request that they have already applied.
    pub fn idempotency_key(mut self, argument: impl Into<String>) -> Self {
        self.idempotency_key = Some(argument.into());
        self
    }
}

/// One author's say about tools. A narrowed policy has several, and a call must pass them all.
#[derive(Clone, Debug, Default)]
pub(super) struct Layer {
    pub allow: Vec<Pattern>,
    pub deny: Vec<Pattern>,
    pub ask: Vec<Pattern>,
    /// As `ask`, but it allows nothing by itself.
    pub ask_if_allowed: Vec<Pattern>,
    pub trust: Vec<Pattern>,
    pub rules: Vec<(Pattern, ToolRule)>,
    /// Set in a layer of restrictions that are kept from an earlier policy: that policy's mode.
    pub kept: Option<Mode>,
}

/// A call that the policy lets through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Free,
    NeedsApproval,
}

/// Why a policy refuses a tool. It reads as the rest of a sentence that starts with the tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    NotAllowed {
        tool: String,
    },
    Denied {
        pattern: String,
    },
    ByParent,
    /// By a restriction that is kept from earlier in the run.
    Kept {
        restriction: String,
    },
    PlanMode,
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // The guest chose this name, and the operator may paste our advice into a shell.
            Self::NotAllowed { tool } if tool.contains(|c| "'*".contains(c) || is_active(c)) => {
                f.write_str("is not allowed, and does not look like the name of a tool")
            }
            Self::NotAllowed { tool } => write!(f, "is not allowed; {}", Remedy::Allow(tool)),
            Self::Denied { pattern } => write!(f, "is denied by '{pattern}'; {}", Remedy::Undeny),
            Self::ByParent if FrontEnd::current() == FrontEnd::Server => {
                write!(f, "is outside the parent policy; {}", Remedy::Configure("allow it"))
            }
            Self::Kept { restriction } => write!(
                f,
                "is refused by {restriction}, which is kept from earlier; to lift that, {}",
                Remedy::Configure(&format!("resume with {}", Term::ReplacePolicy))
            ),
            Self::ByParent => write!(
                f,
                "is outside the parent policy; only the parent's {} and {} can let it through",
                Term::Allow,
                Term::Deny
            ),
            Self::PlanMode => write!(
                f,
                "may write, which {} refuses; {}, or if it only reads, {}",
                Term::Mode("plan"),
                Remedy::LeavePlanMode,
                Remedy::MarkAsRead
            ),
        }
    }
}

impl Layer {
    pub fn access(&self, tool: &str, built_in: bool) -> Result<Access, Denial> {
        let listed = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(tool));
        if let Some(pattern) = self.deny.iter().find(|pattern| pattern.matches(tool)) {
            Err(Denial::Denied { pattern: pattern.as_str().into() })
        } else if listed(&self.ask) {
            Ok(Access::NeedsApproval)
        } else if built_in || listed(&self.allow) {
            Ok(if listed(&self.ask_if_allowed) { Access::NeedsApproval } else { Access::Free })
        } else {
            Err(Denial::NotAllowed { tool: tool.into() })
        }
    }

    /// A tool's effect if this were the operator's layer.
    pub fn believed_effect(&self, tool: &str, claimed: Effect, server: Option<&str>) -> Effect {
        let believed = server.is_none_or(|name| self.trust.iter().any(|p| p.matches(name)));
        self.effect(tool).unwrap_or(if believed { claimed } else { Effect::Write })
    }

    /// The effect that this layer's rules give a tool. Where they disagree, it writes.
    pub fn effect(&self, tool: &str) -> Option<Effect> {
        let matching = self.rules.iter().filter(|(pattern, _)| pattern.matches(tool));
        matching.filter_map(|(_, rule)| rule.effect).max()
    }
}
