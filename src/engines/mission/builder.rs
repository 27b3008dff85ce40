//! `Mission`: the builder that starts or resumes one.

use std::pin::Pin;
use std::sync::Arc;

use jiff::Timestamp;

use super::control::{find, refuse_finished};
use super::engine::{Driver, MissionConfig, Signals};
use super::record::{FORMAT, Granted, MissionDir, OpenRecord, Start, new_id};
use super::spec::StoredSpec;
use super::{Attempt, Spec, Status};
use crate::base::remedy::Term;
use crate::engines::model_calls::MODEL_TOOL;
use crate::hooks::{Denial, Pattern, Setup, is_lib_path, setup_methods};
use crate::{Cancel, Error, OnUnknown, Result, Runtime, Store};

/// Something that a mission has just done. All of it is in the status afterwards.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Update<'a> {
    /// The mission has this id, and can be looked at, paused and aborted by it.
    Started(&'a str),
    /// An attempt ended and was judged.
    Attempt(&'a Attempt),
    /// The model was asked for a strategy.
    #[non_exhaustive]
    Revision {
        /// The attempt that it was for.
        attempt: u64,
        /// `accepted`, `rejected` or `unavailable`.
        outcome: &'a str,
        /// The first mistake in the model's script, or why the model did not answer.
        error: Option<&'a str>,
    },
    /// The file's own `[model]` is used, and prompts will go to this address. It comes before
    /// `Started`, and is not in the status.
    Model(&'a str),
}

/// A mission, not yet going. Await it for its status when it ends, pauses or is suspended; drop
/// that future to interrupt it.
///
/// A mission that misses its goal gives an `Ok` status. `Err` means that it could not go on.
#[must_use = "a mission does nothing until it is awaited"]
pub struct Mission {
    from: Source,
    config: MissionConfig,
    seed: Option<u64>,
    dry_run: bool,
    trust_model: bool,
}

enum Source {
    Spec(Box<Spec>),
    Record(String),
}

/// Sets up a new mission. The runtime must have a [`Store`].
pub fn start(runtime: &Runtime, spec: &Spec) -> Mission {
    Mission::new(runtime, Source::Spec(Box::new(spec.clone())))
}

/// Sets up the rest of a mission that was paused, suspended or interrupted, named as for
/// [`status`](super::status). Its record grants nothing: give it the tools and the policy again.
/// A policy that lacks a restriction which the mission was started with is refused, and
/// any other that it has had still holds, unless it is told to [`Mission::replace_policy`].
pub fn resume(runtime: &Runtime, mission: &str) -> Mission {
    Mission::new(runtime, Source::Record(mission.into()))
}

impl Mission {
    fn new(runtime: &Runtime, from: Source) -> Self {
        let config = MissionConfig::new(runtime);
        Self { from, config, seed: None, dry_run: false, trust_model: false }
    }

    setup_methods! {
        self.config.setup;
        /// Sets what each run may do. The mission's own `policy` can only narrow it.
        policy,
        /// Sets the tools that exist. A `model.complete` among them is the model that `[model]` uses.
        tools,
        /// Sets who is asked for approval. With nobody to ask, the mission is suspended.
        approver,
        /// Cancels the attempt under way, and leaves the mission paused, when this token fires.
        cancel_on,
    }

    /// Tells `watcher` what the mission does as it happens. It must not block.
    pub fn watch(mut self, watcher: impl Fn(Update<'_>) + Send + Sync + 'static) -> Self {
        self.config.watcher = Some(Arc::new(watcher));
        self
    }

    /// Gives the first attempt this seed, and each later one the next. A resume keeps its own.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Makes every attempt of a new mission a dry run. The model is still asked.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Says what a resume does with a write that was sent and never answered.
    pub fn on_unknown(mut self, on_unknown: OnUnknown) -> Self {
        self.config.on_unknown = on_unknown;
        self
    }

    /// Has a resume lift the restrictions that the mission and its unfinished runs have had, so that
    /// only the policy given here holds. The record says so.
    pub fn replace_policy(mut self, replace: bool) -> Self {
        self.config.replace_policy = replace;
        self
    }

    /// Lets `[model]` send a key of its choosing to a URL of its choosing. Without this it can
    /// reach only its API's own address with that API's key, or this machine with no key, and is
    /// shown no earlier mission.
    pub fn trust_model(mut self, trusted: bool) -> Self {
        self.trust_model = trusted;
        self
    }

    /// Holds every `policy` that a planner writes for a child, at any depth, to `vet`.
    pub(crate) fn vet_policies(mut self, vet: super::spec::PolicyCheck) -> Self {
        self.config.vet = Some(vet);
        self
    }

    async fn execute(mut self) -> Result<Status> {
        let store = self.config.runtime.store().cloned().ok_or_else(|| {
            Error::invalid("a mission needs a store for its record")
                .with_help("build the runtime with one")
        })?;
        let record = match std::mem::replace(&mut self.from, Source::Record(String::new())) {
            Source::Spec(spec) => self.create(store, *spec).await?,
            Source::Record(mission) => self.reopen(&store, &mission).await?,
        };
        let (dir, is_new) = (record.dir.clone(), record.is_new);
        let signals = Signals { cancel: self.config.setup.cancel.clone(), pause: Cancel::new() };
        let driven = Driver::drive(self.config, record, signals).await;
        // A mission that was refused before it did anything, as for a missing directory, is no mission.
        let never_ran = || dir.has_runs().is_ok_and(|has| !has);
        if driven.is_err() && is_new && never_ran() {
            let _ = std::fs::remove_dir_all(dir.folder());
        }
        driven
    }

    async fn create(&mut self, store: Store, spec: Spec) -> Result<OpenRecord> {
        let Spec { terms, folder, file } = spec;
        let granted = Granted::by(&self.config.setup.policy, &self.config.setup.tools);
        self.add_model(&terms).map_err(|error| file.iter().fold(error, Error::in_file))?;
        for program in terms.programs() {
            program.check(&self.config.runtime, &self.config.setup.policy).await?;
        }
        let Setup { policy, tools, .. } = &self.config.setup;
        let checked = terms.check_tools(policy, tools, folder.as_deref(), self.dry_run).await;
        checked.map_err(|error| file.iter().fold(error, Error::in_file))?;
        let start = Start {
            format: FORMAT,
            mission_id: new_id()?,
            started: Timestamp::now(),
            spec: terms,
            folder: folder.filter(|folder| folder.to_str().is_some()),
            parent: None,
            seed: self.seed,
            dry_run: self.dry_run,
            granted,
        };
        OpenRecord::create(MissionDir { store, id: start.mission_id.clone() }, start, None).await
    }

    async fn reopen(&mut self, store: &Store, mission: &str) -> Result<OpenRecord> {
        let dir = find(store, mission)?;
        dir.refuse_child("resume")?;
        let record = OpenRecord::open(dir).await?;
        refuse_finished(&record.status())?;
        let start = &record.history.start;
        if self.dry_run && !start.dry_run {
            return Err(Error::invalid(
                "a mission that has run for real cannot go on as a dry run",
            ));
        }
        let granted = Granted::by(&self.config.setup.policy, &self.config.setup.tools);
        refuse_forgotten(&start.granted, &granted)?;
        if !self.config.replace_policy {
            if !record.history.was_policy_replaced {
                refuse_loosened(&start.granted, &granted)?;
            }
            let policy = &mut self.config.setup.policy;
            *policy = std::mem::take(policy).bound_by(&record.history.policies).0;
        }
        self.add_model(&start.spec)?;
        let _ = std::fs::remove_file(record.dir.request(super::record::Request::Pause));
        Ok(record)
    }

    fn add_model(&mut self, terms: &StoredSpec) -> Result<()> {
        let Some(model) = &terms.model else { return Ok(()) };
        let (tools, address) = model.added_to(self.config.setup.tools.clone(), self.trust_model)?;
        self.config.setup.tools = tools;
        if let Some(address) = address {
            self.config.may_recall = self.trust_model;
            let access = self.config.setup.policy.access(MODEL_TOOL, false);
            if !matches!(access, Err(Denial::Denied { .. })) {
                self.config.watcher.iter().for_each(|watcher| watcher(Update::Model(&address)));
            }
        }
        Ok(())
    }
}

/// A resume without its flags would spend the rest of the budget on refused calls.
fn refuse_forgotten(before: &Granted, now: &Granted) -> Result<()> {
    let libs_and_dirs = |granted: &Granted| -> (Vec<String>, Vec<String>) {
        granted.dirs.iter().cloned().partition(|guest| is_lib_path(guest))
    };
    let ((had_libs, had_dirs), (libs, dirs)) = (libs_and_dirs(before), libs_and_dirs(now));
    let kinds = [
        (&before.servers, &now.servers, "the MCP servers", Term::Mcp),
        (&before.tools, &now.tools, "the tools", Term::Allow),
        (&had_dirs, &dirs, "the directories", Term::Dir),
        (&had_libs, &libs, "the library folders", Term::Lib),
    ];
    let forgotten = kinds.into_iter().find(|(had, has, ..)| has.is_empty() && !had.is_empty());
    let Some((had, _, what, flag)) = forgotten else { return Ok(()) };
    let message = format!("the mission had {what} {}, and now has none", had.join(", "));
    Err(Error::invalid(message).with_help(format!(
        "a record grants nothing: resume with {flag} and the other {} that it was started with",
        Term::Settings
    )))
}

/// A resume without its restrictions would do what the operator ruled out.
fn refuse_loosened(before: &Granted, now: &Granted) -> Result<()> {
    // A pattern that matches another's text matches all that the other does.
    let covers = |kept: &[String], old: &str| kept.iter().any(|p| Pattern::new(&**p).matches(old));
    let denied = before.deny.iter().filter(|old| !covers(&now.deny, old));
    let asked = before.ask.iter().filter(|old| !covers(&now.ask, old) && !covers(&now.deny, old));
    let ruled = before.rules.iter().filter(|old| !now.rules.contains(old));
    let lost: Vec<String> = (denied.map(|pattern| format!("{} '{pattern}'", Term::Deny)))
        .chain(asked.map(|pattern| format!("{} '{pattern}'", Term::Ask)))
        .chain(
            (now.mode.stricter(before.mode) != now.mode)
                .then(|| Term::Mode(before.mode.as_str()).to_string()),
        )
        .chain(ruled.map(|pattern| format!("the policy's rule for '{pattern}'")))
        .collect();
    if lost.is_empty() {
        return Ok(());
    }
    let message = format!("the mission was started with {}, which is now missing", lost.join(", "));
    Err(Error::invalid(message).with_help(format!(
        "resume with the {} that it was started with, or lift them with {}",
        Term::Settings,
        Term::ReplacePolicy
    )))
}

impl IntoFuture for Mission {
    type Output = Result<Status>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.execute())
    }
}
