//! Putting a case to a scenario: ask, suspend, answer, resume, until there is a reward.

use std::fmt;
use std::future::ready;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::ask::{MARK, open_question, recorded_name, with_ask};
use super::case::derive_seed;
use super::episode::{EpisodeRuns, truncated_reply};
use super::runs::{earlier_run, is_run_of, latest_run};
use super::solver::Participant;
use super::{Case, Episode, Scenario};
use crate::hooks::{Parent, Setup, keep_restrictions, setup_methods};
use crate::{
    Diagnostic, Error, ErrorKind, Journal, Limit, Outcome, Policy, Report, Result, Runtime,
    Strategy, Tools,
};

/// Each answer restarts the scenario's timeout, so this is what bounds one that asks without end.
const MAX_ANSWERS: usize = 100;

/// A scenario, what it may use, and who answers it. Cheap to clone; it serves any number of cases.
///
/// While a question is open the scenario is a suspended run, so none of its limits is running.
#[derive(Clone)]
pub struct Exam {
    runtime: Runtime,
    scenario: Scenario,
    setup: Setup,
    solver: Option<Participant>,
    replace_policy: bool,
}

impl Exam {
    /// An exam with the default limits, no grants and no solver.
    pub fn new(runtime: &Runtime, scenario: &Scenario) -> Self {
        let (runtime, scenario) = (runtime.clone(), scenario.clone());
        Self { runtime, scenario, setup: Setup::default(), solver: None, replace_policy: false }
    }

    setup_methods! {
        self.setup;
        /// Sets what the scenario may do. It may call `scenario.ask` unless that is denied.
        policy,
        /// Sets the tools that exist for the scenario.
        tools,
        /// Sets who is asked when a call of the scenario's or the solver's needs approval.
        approver,
        /// Ends episodes as `cancelled` when this token fires.
        cancel_on,
    }

    /// Has a strategy answer. It runs once a question, with `{prompt}` as its input and only this
    /// policy and these tools, and its output is the answer.
    pub fn solver(mut self, strategy: &Strategy, policy: Policy, tools: Tools) -> Self {
        self.solver = Some(Participant { strategy: strategy.clone(), policy, tools });
        self
    }

    /// Has [`resume`](Self::resume) lift the restrictions that the scenario's run and its solver have
    /// had, so that only the policies given here hold.
    pub fn replace_policy(mut self, replace: bool) -> Self {
        self.replace_policy = replace;
        self
    }

    /// Finds, without running anything, a scenario or a solver that does not parse or link.
    pub async fn check(&self) -> Result<()> {
        // A call that the real policy refuses is no mistake here: a strategy may expect that.
        let tools = Tools::new().fallback(|_| ready(Ok(Value::Null)));
        for Participant { strategy, policy, .. } in [&self.grader()].into_iter().chain(&self.solver)
        {
            let mut open = Policy::new().allow("*").with_libs_of(policy);
            open.limits.compile_timeout = policy.limits.compile_timeout;
            if strategy.script().is_none() {
                open.limits.memory = Limit::Lifted;
            }
            let findings = self.runtime.check(strategy, &open, &tools).await?;
            if let Some(first) = findings.errors.into_iter().next() {
                return Err(strategy.blame(Error::new(ErrorKind::Invalid, first)));
            }
        }
        Ok(())
    }

    /// Runs a case as far as it can go. With no answer and no solver, the episode is `suspended`.
    pub async fn run(&self, case: &Case) -> Result<Episode> {
        let args = self.scenario.read_case(case.index, case.seed, case.args.clone())?.args;
        self.scenario.check_env(&self.setup.policy)?;
        self.check_solver()?;
        let run = self.runtime.run(&self.scenario.0.strategy).input(args).seed(case.seed);
        let run = run.args([MARK, &self.scenario.full_name()]);
        let report = run.with_setup(self.grader_setup(None)).await?;
        self.converse(case, report, false).await
    }

    /// Goes on with a run of this scenario that has not finished. `answer` is for its next question.
    /// If the same solver has begun on that question, its run in the store goes on too. Any solver
    /// keeps the restrictions that the last one had.
    pub async fn resume(&self, journal: &Journal, answer: Option<Value>) -> Result<Episode> {
        if !is_run_of(journal, &self.scenario.0.strategy)
            || recorded_name(journal) != Some(&self.scenario.full_name())
        {
            let (run, name) = (journal.run_id(), self.scenario.name());
            return Err(Error::invalid(format!("run {run} is not of `{name}` as that is now"))
                .with_help("name the scenario that it was started from, or start again"));
        }
        self.check_solver()?;
        let args = journal.start.parsed_input()?;
        let case = Case { index: 0, seed: journal.start.seed, args, answer, file: None };
        let mut report = journal.report()?;
        if open_question(&report).is_none() {
            report = self.go_on(journal, None, self.replace_policy).await?;
        }
        self.converse(&case, report, true).await
    }

    /// Runs the cases, `jobs` at a time on tasks of their own, and gives an episode for each, in
    /// order. If the host cannot run one, no more are started: the rest are `cancelled`, or the
    /// result is that error if no case ran at all.
    pub async fn run_all(
        &self,
        cases: Vec<Case>,
        jobs: usize,
        mut on_done: impl FnMut(&Episode),
    ) -> Result<Vec<Episode>> {
        // A remote environment keeps one episode at a time.
        let jobs = if self.scenario.0.remote.is_some() { 1 } else { jobs };
        let (mut queue, mut running) = (cases.into_iter(), JoinSet::new());
        let (mut episodes, mut failures) = (Vec::with_capacity(queue.len()), Vec::new());
        loop {
            while running.len() < jobs.max(1)
                && failures.is_empty()
                && !self.setup.cancel.is_cancelled()
            {
                let (exam, Some(case)) = (self.clone(), queue.next()) else { break };
                running.spawn(async move { (exam.run(&case).await, case) });
            }
            let Some(joined) = running.join_next().await else { break };
            match joined.map_err(|cause| Error::host(format!("a case was lost: {cause}")))? {
                (Ok(mut episode), _) => {
                    on_done(&episode);
                    if self.runtime.store().is_some() {
                        episode.drop_reports();
                    }
                    episodes.push(episode);
                }
                (Err(error), case) => failures.push((case, error)),
            }
        }
        if let ([], [(_, error), ..]) = (&*episodes, &*failures) {
            return Err(error.clone());
        }
        for (case, error) in failures {
            let error = Diagnostic::new(error.to_string());
            episodes.push(Episode::bare(&case, Outcome::HostError, Some(error)));
        }
        let unstarted = Diagnostic::new("the case was never started");
        episodes
            .extend(queue.map(|c| Episode::bare(&c, Outcome::Cancelled, Some(unstarted.clone()))));
        episodes.sort_by_key(|episode| episode.case);
        Ok(episodes)
    }

    /// Answers questions for as long as there are some, and someone to answer them.
    async fn converse(&self, case: &Case, report: Report, is_resumed: bool) -> Result<Episode> {
        let (mut runs, mut given) = (EpisodeRuns::new(report), case.answer.clone());
        let is_replaced = is_resumed && self.replace_policy;
        while let Some((seq, prompt)) = open_question(&runs.report) {
            let answer = match (given.take(), &self.solver) {
                (Some(answer), _) => answer,
                (None, None) => break,
                (None, Some(_)) if runs.solver_reports.len() == MAX_ANSWERS => {
                    let message = format!("the scenario asked more than {MAX_ANSWERS} questions");
                    let error =
                        Diagnostic::new(message).with_help("look for a loop that never ends");
                    return Ok(runs.into_episode(case)?.failed(Outcome::CallLimit, error));
                }
                (None, Some(solver)) => {
                    let run_id = runs.report.run_id.clone();
                    let earlier = match self.runtime.store().filter(|_| is_resumed) {
                        Some(store) => earlier_run(store, &run_id, seq, &solver.strategy)?,
                        None => None,
                    };
                    let mut policy = solver.solver_policy(&self.grader(), &self.scenario, case);
                    // A new run would otherwise send what the last was denied, or had rejected.
                    if let Some(store) = self.runtime.store().filter(|_| is_resumed && !is_replaced)
                        && let Some(latest) = latest_run(store, &run_id, seq)?
                    {
                        (policy, _) = keep_restrictions(policy, &latest)?;
                    }
                    let setup =
                        self.setup.for_run(policy, solver.tools.clone(), &self.setup.cancel);
                    let report = match earlier {
                        Some(report) if report.outcome.is_final() => report,
                        Some(report) => {
                            let resume = self.runtime.resume(report.record()).with_setup(setup);
                            resume.replace_policy(is_replaced).await?
                        }
                        None => {
                            // With the scenario's own seed, a solver could draw the same secrets.
                            let seed = derive_seed("solver", case.seed, seq);
                            let run = self.runtime.run(&solver.strategy).with_setup(setup);
                            let run = run.seed(seed).input(json!({ "prompt": prompt }));
                            run.child_of(Parent::Scenario { run_id, seq }).await?
                        }
                    };
                    let is_answer =
                        report.outcome == Outcome::Ok && truncated_reply(&report)?.is_none();
                    let answer = is_answer.then(|| report.output.clone());
                    runs.solver_reports.push(report);
                    let Some(answer) = answer else { break };
                    answer
                }
            };
            let report = self.go_on(runs.report.record(), Some((seq, answer)), is_replaced).await?;
            runs.advance(report);
        }
        runs.into_episode(case)
    }

    async fn go_on(
        &self,
        journal: &Journal,
        answer: Option<(u64, Value)>,
        replace_policy: bool,
    ) -> Result<Report> {
        let resume = self.runtime.resume(journal).replace_policy(replace_policy);
        resume.with_setup(self.grader_setup(answer)).await
    }

    fn check_solver(&self) -> Result<()> {
        match &self.solver {
            Some(solver) => solver.check_grants(&self.grader(), &self.scenario),
            None => Ok(()),
        }
    }

    fn grader(&self) -> Participant {
        let Setup { policy, tools, .. } = &self.setup;
        let strategy = self.scenario.0.strategy.clone();
        Participant { strategy, policy: policy.clone(), tools: tools.clone() }
    }

    fn grader_setup(&self, answer: Option<(u64, Value)>) -> Setup {
        let mut grader = self.grader();
        if let Some(solver) = &self.solver {
            grader.policy = grader.policy_apart_from(solver);
        }
        for (name, step) in self.scenario.0.remote.iter().flat_map(|remote| &remote.tools) {
            grader.policy = grader.policy.allow_throughout(name);
            grader.tools = grader.tools.with(step.clone());
        }
        let (policy, tools) = with_ask(grader.policy, grader.tools, answer);
        self.setup.for_run(policy, tools, &self.setup.cancel)
    }
}

impl fmt::Debug for Exam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exam").field("scenario", &self.scenario.name()).finish_non_exhaustive()
    }
}
