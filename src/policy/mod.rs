//! What a run may do: limits, directories and tool rules. Plain data that can only be narrowed.

mod file;
mod grant;
mod limits;
mod pattern;
mod record;
mod rules;
mod shared;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use file::no_dry_run;
pub(crate) use file::{check_pattern, check_variable, split_dir};
pub(crate) use grant::{Grant, is_lib_path};
pub use limits::{Limit, Limits};
pub(crate) use pattern::Pattern;
pub(crate) use record::PolicyRecord;
use rules::Layer;
pub(crate) use rules::{Access, Denial};
pub use rules::{Effect, Mode, ToolRule};

use crate::base::text::clip;

/// What a run may do. The default has finite limits and grants nothing. Cheap to clone.
///
/// ```
/// use std::time::Duration;
/// use strategy_runtime::{Mode, Policy};
///
/// let mut policy = Policy::new().allow("git.*").deny("git.git_reset").mode(Mode::Ask);
/// policy.limits.timeout = Duration::from_secs(5).into();
/// policy.limits.set("memory", "64MiB")?;
/// # Ok::<(), strategy_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// How much the run may use.
    pub limits: Limits,
    pub(crate) mode: Mode,
    terms: Arc<PolicyData>,
}

#[derive(Clone, Debug, Default)]
struct PolicyData {
    /// The tool rules of the policies that this one was narrowed from, the operator's first,
    /// and the restrictions that it keeps from earlier ones.
    ancestors: Vec<Layer>,
    own: Layer,
    grants: Vec<Grant>,
    env: BTreeMap<String, String>,
    /// The files that this policy was read from, which no grant may reach.
    sources: Vec<PathBuf>,
}

impl Policy {
    /// The default limits, and no grants.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows the tools that match `pattern`, in which `*` stands for any run of characters.
    pub fn allow(self, pattern: impl Into<String>) -> Self {
        self.edit(|terms| terms.own.allow.push(Pattern::new(pattern.into())))
    }

    /// Allows a tool of the host's that carries no authority, also in the policies that this one
    /// was narrowed from. A `deny` in any of them still beats it.
    pub(crate) fn allow_throughout(self, tool: &str) -> Self {
        let allow = |layer: &mut Layer| layer.allow.push(Pattern::new(tool.to_owned()));
        self.edit(|terms| terms.ancestors.iter_mut().for_each(allow)).allow(tool)
    }

    /// Refuses the matching tools, built-ins too. This beats `ask` and `allow`.
    pub fn deny(self, pattern: impl Into<String>) -> Self {
        self.edit(|terms| terms.own.deny.push(Pattern::new(pattern.into())))
    }

    /// Allows the matching tools once each call is approved. This beats `allow`.
    pub fn ask(self, pattern: impl Into<String>) -> Self {
        self.edit(|terms| terms.own.ask.push(Pattern::new(pattern.into())))
    }

    /// Believes the matching MCP servers when they mark a tool as read-only.
    pub fn trust(self, server: impl Into<String>) -> Self {
        self.edit(|terms| terms.own.trust.push(Pattern::new(server.into())))
    }

    /// Sets terms for the matching tools. Every rule that matches a call applies to it.
    pub fn rule(self, pattern: impl Into<String>, rule: ToolRule) -> Self {
        self.edit(|terms| terms.own.rules.push((Pattern::new(pattern.into()), rule)))
    }

    /// Sets what happens to writes.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }

    /// Sets the deadline; short for assigning to `limits.timeout`.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = timeout.into();
        self
    }

    /// Lets the guest read the directory `host`, at the path `guest`.
    pub fn dir(self, host: impl Into<PathBuf>, guest: impl Into<String>) -> Self {
        self.grant(host.into(), guest.into(), false)
    }

    /// Lets the guest read and change the directory `host`, at the path `guest`.
    pub fn dir_rw(self, host: impl Into<PathBuf>, guest: impl Into<String>) -> Self {
        self.grant(host.into(), guest.into(), true)
    }

    /// Lets scripts import the modules in the directory `host`, which is searched after those given
    /// before it. The guest can read all of it, at `/.lib/0`, `/.lib/1` and so on.
    pub fn lib(self, host: impl Into<PathBuf>) -> Self {
        let is_free = |path: &String| self.grants().iter().all(|grant| grant.guest != *path);
        let guest = (self.libs().count()..).map(grant::lib_path).find(is_free);
        self.grant(host.into(), guest.expect("the numbers have no end"), false)
    }

    /// Gives the guest an environment variable. The journal holds its value.
    pub fn env(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.edit(|terms| drop(terms.env.insert(name.into(), value.into())))
    }

    /// What both this policy and `child` permit: never more than either in tools, directories,
    /// mode or limits. A directory of the child's is kept if it lies inside one of ours, and so is
    /// our own where it lies inside the child's. The environment is the child's.
    pub fn narrow(&self, child: &Self) -> Self {
        let (ours, theirs) = (&*self.terms, &*child.terms);
        let ancestors = self.layers().chain(&theirs.ancestors).cloned().collect();
        let terms = PolicyData {
            ancestors,
            own: theirs.own.clone(),
            grants: theirs
                .grants
                .iter()
                .flat_map(|grant| grant.narrowed_to(&ours.grants))
                .collect(),
            env: theirs.env.clone(),
            sources: [ours.sources.clone(), theirs.sources.clone()].concat(),
        };
        Self {
            limits: self.limits.narrow(&child.limits),
            mode: self.mode.stricter(child.mode),
            terms: Arc::new(terms),
        }
    }

    /// Takes away the directory that the guest sees at `guest`.
    pub(crate) fn without_dir(self, guest: &str) -> Self {
        let guest = std::path::Path::new(guest);
        self.edit(|terms| terms.grants.retain(|grant| guest != std::path::Path::new(&grant.guest)))
    }

    /// Lets every tool through that is not denied, unasked. Only for tools that carry no authority.
    pub(crate) fn for_recorded_tools(self) -> Self {
        self.mode(Mode::Auto).edit(|terms| {
            for layer in terms.ancestors.iter_mut().chain([&mut terms.own]) {
                (layer.allow, layer.ask) = (vec![Pattern::new("*")], Vec::new());
                layer.ask_if_allowed.clear();
                layer.kept = layer.kept.and(Some(Mode::Auto));
            }
        })
    }

    /// Takes away every directory but the library folders.
    pub(crate) fn without_dirs(self) -> Self {
        self.edit(|terms| terms.grants.retain(Grant::is_lib))
    }

    /// This policy with the library folders of `other` too, and what they must not show.
    pub(crate) fn with_libs_of(self, other: &Self) -> Self {
        self.edit(|terms| {
            terms.grants.extend(other.libs().cloned());
            terms.sources.extend_from_slice(other.sources());
        })
    }

    fn grant(self, host: PathBuf, guest: String, writable: bool) -> Self {
        self.edit(|terms| {
            terms.grants.push(Grant { host, subpath: None, guest, writable });
            // A module may count on the descriptors of its directories, so libraries come last.
            terms.grants.sort_by_key(Grant::is_lib);
        })
    }

    fn edit(mut self, change: impl FnOnce(&mut PolicyData)) -> Self {
        change(Arc::make_mut(&mut self.terms));
        self
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.terms.ancestors.iter().chain([&self.terms.own])
    }

    /// The layer of the policy that all the others were narrowed from.
    fn operator(&self) -> &Layer {
        self.layers().find(|layer| layer.kept.is_none()).unwrap_or(&self.terms.own)
    }

    pub(crate) fn grants(&self) -> &[Grant] {
        &self.terms.grants
    }

    pub(crate) fn libs(&self) -> impl Iterator<Item = &Grant> {
        self.grants().iter().filter(|grant| grant.is_lib())
    }

    pub(crate) fn variables(&self) -> &BTreeMap<String, String> {
        &self.terms.env
    }

    pub(crate) fn sources(&self) -> &[PathBuf] {
        &self.terms.sources
    }

    /// What the lists say of a tool's name. [`access_with`](Self::access_with) adds the mode.
    pub(crate) fn access(&self, tool: &str, built_in: bool) -> Result<Access, Denial> {
        let mut access = Access::Free;
        for ancestor in &self.terms.ancestors {
            access = access.max(ancestor.access(tool, built_in).map_err(|why| match why {
                Denial::Denied { pattern } if ancestor.kept.is_some() => {
                    Denial::Kept { restriction: format!("deny '{}'", clip(&pattern, 200)) }
                }
                _ => Denial::ByParent,
            })?);
        }
        Ok(access.max(self.terms.own.access(tool, built_in)?))
    }

    /// What the mode makes of a call that the lists let through.
    pub(crate) fn access_with(&self, listed: Access, effect: Effect) -> Result<Access, Denial> {
        match (effect, self.mode) {
            (Effect::Read, _) | (Effect::Write, Mode::Auto) => Ok(listed),
            (Effect::Write, Mode::Ask) => Ok(Access::NeedsApproval),
            (Effect::Write, Mode::Plan) => Err(Denial::PlanMode),
        }
    }

    /// Whether any tool whose name starts with `prefix` could be allowed.
    pub(crate) fn reaches(&self, prefix: &str) -> bool {
        self.layers().all(|layer| layer.allow.iter().chain(&layer.ask).any(|p| p.reaches(prefix)))
    }

    /// The patterns that let tools through, as hints for a misspelt name.
    pub(crate) fn allowed_patterns(&self) -> impl Iterator<Item = &str> {
        self.terms.own.allow.iter().chain(&self.terms.own.ask).map(Pattern::as_str)
    }

    /// The patterns that hold tools back, each with the name of its list.
    pub(crate) fn restraints(&self) -> impl Iterator<Item = (&'static str, &Pattern)> {
        let denied = self.denied_patterns().map(|pattern| ("deny", pattern));
        denied.chain(self.asked_patterns().map(|pattern| ("ask", pattern)))
    }

    /// A tool's effect, given what the tool says and, if it has one, the server that speaks for it.
    ///
    /// Only the operator's layer can make a write a read: a child that could would escape the mode.
    pub(crate) fn effect(&self, tool: &str, claimed: Effect, server: Option<&str>) -> Effect {
        let base = self.operator().believed_effect(tool, claimed, server);
        self.layers().filter_map(|layer| layer.effect(tool)).fold(base, Effect::max)
    }

    /// The rules that apply to a tool, each with its pattern and a number that identifies it.
    pub(crate) fn rules_for<'a>(
        &'a self,
        tool: &'a str,
    ) -> impl Iterator<Item = (usize, &'a Pattern, &'a ToolRule)> {
        let numbered = self.layers().flat_map(|layer| &layer.rules).enumerate();
        numbered
            .filter(move |(_, (pattern, _))| pattern.matches(tool))
            .map(|(number, (pattern, rule))| (number, pattern, rule))
    }

    /// How long one call to a tool may take.
    pub(crate) fn call_timeout(&self, tool: &str) -> Option<Duration> {
        let of_rules = self.rules_for(tool).filter_map(|(_, _, rule)| rule.timeout);
        of_rules.chain(self.limits.call_timeout.ceiling()).min()
    }

    /// The argument that is a tool's idempotency key.
    pub(crate) fn idempotency_key<'a>(&'a self, tool: &'a str) -> Option<&'a str> {
        self.rules_for(tool).find_map(|(_, _, rule)| rule.idempotency_key.as_deref())
    }
}
