//! What a mission's lines add up to, and the verdict on that. Nothing here reads a clock or a file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::criteria::CriterionState;
use super::evidence::{AttemptEvidence, MAX_FILES, weight};
use super::progress::ProgressTracker;
use super::record::{AttemptLine, Line, Start, Stopped};
use super::{
    Attempt, Budget, Child, EvidenceKind, Finding, Reason, Revision, RevisionOutcome, Used, Verdict,
};
use crate::Outcome;
use crate::hooks::PolicyRecord;

const MAX_LISTED_OUTPUT: usize = 4096;
const MAX_LISTED_METRICS: usize = 64;

pub(super) struct History {
    pub start: Arc<Start>,
    /// The operator's policies, since the last that replaced those before it.
    pub policies: Vec<PolicyRecord>,
    pub was_policy_replaced: bool,
    pub attempts: Vec<Attempt>,
    pub revisions: Vec<Revision>,
    pub children: Vec<Child>,
    /// The child that each call of each attempt made, so that the call can safely be sent again.
    pub spawned: BTreeMap<(u64, u64), usize>,
    /// The children that still hold a share of the budget.
    pub unsettled: BTreeSet<usize>,
    pub trackers: Vec<CriterionState>,
    /// The latest attempt's output, whole, and when it ended.
    pub output: Value,
    pub attempt_ended: Option<Timestamp>,
    /// The mission's time when the next attempt could start.
    pub ready_at_ms: f64,
    pub files: BTreeSet<String>,
    pub used: Used,
    /// The latest line, if that stopped the mission.
    pub stop: Option<Stopped>,
    /// The runs of judges, or of a request to the model, whose results are not on record yet.
    pub auxiliary_runs: BTreeMap<String, String>,
    unjudged: Vec<Finding>,
    /// The indexes of the latest attempt that was judged, and the latest revision that was accepted.
    judged: Option<usize>,
    accepted: Option<usize>,
    progress_trackers: Vec<ProgressTracker>,
    stalled: u64,
    observed: u64,
    exhausted: Option<Reason>,
}

impl History {
    pub fn new(start: Arc<Start>) -> Self {
        let criteria = &start.spec.criteria;
        let unjudged = |criterion| Finding::new(criterion, Verdict::Inconclusive, "not judged yet");
        Self {
            policies: start.granted.policy.iter().cloned().collect(),
            was_policy_replaced: false,
            attempts: Vec::new(),
            revisions: Vec::new(),
            children: Vec::new(),
            spawned: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            trackers: criteria.iter().map(CriterionState::new).collect(),
            output: Value::Null,
            attempt_ended: None,
            ready_at_ms: 0.0,
            files: BTreeSet::new(),
            used: Used::default(),
            stop: None,
            auxiliary_runs: BTreeMap::new(),
            unjudged: criteria.iter().map(unjudged).collect(),
            judged: None,
            accepted: None,
            progress_trackers: vec![ProgressTracker::default(); criteria.len()],
            stalled: 0,
            observed: 0,
            exhausted: None,
            start,
        }
    }

    pub fn note(&mut self, at_ms: f64, line: Line) {
        (self.used.time_ms, self.stop) = (at_ms, None);
        match line {
            Line::Start(_) => {}
            Line::Resume { policy, replaced_by, .. } => {
                if replaced_by.is_some() {
                    (self.policies, self.was_policy_replaced) = (Vec::new(), true);
                }
                if let Some(policy) = policy.filter(|it| self.policies.last() != Some(it)) {
                    self.policies.push(*policy);
                }
            }
            Line::Attempt(tried) => {
                self.auxiliary_runs.clear();
                self.ready_at_ms = at_ms;
                self.note_attempt(*tried);
            }
            Line::Revision(revision) => {
                self.auxiliary_runs.clear();
                self.ready_at_ms = at_ms;
                self.used.add(Used { tokens: revision.tokens, ..Used::default() });
                if revision.outcome == RevisionOutcome::Accepted {
                    self.accepted = Some(self.revisions.len());
                }
                self.revisions.push(revision);
            }
            Line::Spawn { attempt, seq, child } => {
                self.spawned.insert((attempt, seq), self.children.len());
                self.unsettled.insert(self.children.len());
                self.children.push(child);
            }
            Line::Settle { mission_id, reason, used } => {
                let is_it = |index: &usize| self.children[*index].mission_id == mission_id;
                let Some(index) = self.unsettled.iter().copied().find(is_it) else { return };
                self.unsettled.remove(&index);
                (self.children[index].reason, self.children[index].used) =
                    (Some(reason), Some(used));
                self.used.add(used);
            }
            Line::Stop(stopped) => {
                self.auxiliary_runs.extend(stopped.auxiliary_runs.clone());
                self.used.add(Used { tokens: stopped.tokens.unwrap_or(0), ..Used::default() });
                self.stop = Some(stopped);
            }
        }
    }

    /// Shows an attempt's evidence to the criteria, once.
    pub fn observe(&mut self, attempt: u64, shown: &AttemptEvidence) {
        if std::mem::replace(&mut self.observed, attempt) < attempt {
            for (tracker, criterion) in self.trackers.iter_mut().zip(&self.start.spec.criteria) {
                tracker.observe(criterion, attempt, shown);
            }
        }
    }

    fn note_attempt(&mut self, tried: AttemptLine) {
        self.observe(tried.attempt, &tried.shown);
        let mut progress = false;
        for (tracker, finding) in self.progress_trackers.iter_mut().zip(&tried.criteria) {
            progress |= tracker.advances(finding) && finding.required;
        }
        self.stalled = if progress { 0 } else { self.stalled + 1 };
        if !tried.criteria.is_empty() {
            self.judged = Some(self.attempts.len());
        }
        self.used.add(tried.used);
        let room = MAX_FILES.saturating_sub(self.files.len());
        self.files.extend(tried.shown.files.into_iter().take(room));

        let mut metrics = Vec::<super::Evidence>::new();
        let latest_first = tried.shown.evidence.into_iter().rev();
        for piece in latest_first.filter(|piece| piece.kind == EvidenceKind::Metric) {
            let is_new = || !metrics.iter().any(|known| known.is_same_metric(&piece));
            if metrics.len() < MAX_LISTED_METRICS && is_new() {
                metrics.push(piece);
            }
        }
        metrics.reverse();
        let output_cut = weight(&tried.output) > MAX_LISTED_OUTPUT;
        self.attempts.push(Attempt {
            attempt: tried.attempt,
            run_id: tried.run_id,
            strategy: tried.strategy,
            outcome: tried.outcome,
            output: if output_cut { Value::Null } else { tried.output.clone() },
            output_cut,
            error: tried.error,
            metrics,
            criteria: tried.criteria,
            progress,
            unknown_calls: tried.unknown_calls,
            used: tried.used,
        });
        (self.output, self.attempt_ended) = (tried.output, Some(tried.ended));
        self.exhausted = tried.exhausted;
    }

    pub fn next_attempt(&self) -> u64 {
        self.attempts.len() as u64 + 1
    }

    /// Why it ended, if it has for good.
    pub fn ending(&self) -> Option<Reason> {
        self.stop.as_ref().map(|stop| stop.reason).filter(|reason| reason.state().is_finished())
    }

    pub fn findings(&self) -> &[Finding] {
        self.judged.map_or(&self.unjudged, |index| &self.attempts[index].criteria)
    }

    /// The model's script that is now the strategy, and the first attempt that it was for.
    pub fn revised(&self) -> Option<(u64, &str)> {
        let revision = &self.revisions[self.accepted?];
        Some((revision.attempt, revision.script.as_deref()?))
    }

    /// Why the mission is over when it has run for `elapsed_ms`, if it is: completion first, then
    /// the budgets, then stagnation.
    pub fn verdict(&self, elapsed_ms: f64) -> Option<Reason> {
        let is_met = |finding: &Finding| !finding.required || finding.verdict == Verdict::Met;
        if self.judged.is_some() && self.findings().iter().all(is_met) {
            return Some(Reason::CriteriaMet);
        }
        let left = self.left(elapsed_ms);
        let ends = [
            (left.attempts == 0, Reason::AttemptBudget),
            (left.time_ms == 0, Reason::TimeBudget),
            (left.calls == Some(0), Reason::CallBudget),
            (left.fuel == Some(0), Reason::FuelBudget),
            (left.tokens == Some(0), Reason::TokenBudget),
        ];
        let spent = ends.into_iter().find_map(|(is_spent, reason)| is_spent.then_some(reason));
        let stagnant = left.stagnation.is_some_and(|most| self.stalled >= most);
        spent.or(self.exhausted).or(stagnant.then_some(Reason::Stagnation))
    }

    /// What is neither used nor lent to a child.
    pub fn left(&self, elapsed_ms: f64) -> Budget {
        let mut taken = Used { time_ms: elapsed_ms, ..self.used };
        for lent in self.unsettled.iter().map(|&index| &self.children[index].budget) {
            let [calls, fuel, tokens] =
                [lent.calls, lent.fuel, lent.tokens].map(Option::unwrap_or_default);
            taken.add(Used { attempts: lent.attempts, time_ms: 0.0, calls, fuel, tokens });
        }
        self.start.spec.budget.less(taken)
    }

    /// The model's answers so far for the next attempt.
    pub fn drafts(&self) -> &[Revision] {
        let next = self.next_attempt();
        &self.revisions[self.revisions.partition_point(|revision| revision.attempt < next)..]
    }

    /// Whether to ask the model before the next attempt.
    pub fn wants_revision(&self) -> bool {
        let Some(model) = &self.start.spec.model else { return false };
        match (self.drafts(), self.attempts.last()) {
            (drafts @ [.., latest], _) => {
                latest.outcome == RevisionOutcome::Rejected && drafts.len() as u64 <= model.repairs
            }
            ([], Some(latest)) => latest.outcome != Outcome::Ok || !latest.progress,
            ([], None) => self.start.spec.strategy.is_none(),
        }
    }
}

impl Budget {
    pub(super) fn less(self, taken: Used) -> Self {
        let less = |ceiling: Option<u64>, taken| ceiling.map(|most| most.saturating_sub(taken));
        Self {
            attempts: self.attempts.saturating_sub(taken.attempts),
            time_ms: self.time_ms.saturating_sub(taken.time_ms as u64),
            calls: less(self.calls, taken.calls),
            fuel: less(self.fuel, taken.fuel),
            tokens: less(self.tokens, taken.tokens),
            ..self
        }
    }
}
