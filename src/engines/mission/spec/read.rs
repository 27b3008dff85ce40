//! The keys of a mission file, and of a planner's request for a child.

use super::fields::{ceiling, count, milliseconds, need, optional, words};
use super::{Budget, Criterion, ModelTable, Origin, PolicyTable, Program, StoredSpec};
use crate::base::document::{Node, SettingError};
use crate::language::{self, Language};

/// An attempt's number must fit the end of its run's id.
const MAX_ATTEMPTS: u64 = 10_000_000;
const MAX_CRITERIA: usize = 100;

const KEYS: [&str; 10] = [
    "objective",
    "input",
    "strategy",
    "script",
    "language",
    "interval",
    "budget",
    "criteria",
    "policy",
    "model",
];
const BUDGET_KEYS: [&str; 8] =
    ["attempts", "time", "calls", "fuel", "tokens", "stagnation", "depth", "concurrency"];

impl StoredSpec {
    pub fn read(table: &Node<'_>, origin: Origin<'_>) -> Result<Self, SettingError> {
        misplaced(table, &BUDGET_KEYS, "put it under [budget]")?;
        table.only(&KEYS)?;
        let budget = Budget::default().changed_by(table)?;
        let terms = Self {
            objective: words(&need(table, "objective")?)?,
            input: table.value()["input"].clone(),
            strategy: Program::read(table, "script", language::DEFAULT, origin)?,
            language: Language::read(table)?.map(|language| language.id.into()),
            interval_ms: optional(table, "interval", milliseconds)?.unwrap_or_default(),
            budget,
            criteria: criteria(table, origin)?,
            policy: PolicyTable::read(table, origin)?,
            model: optional(table, "model", ModelTable::read)?,
        };
        if terms.strategy.is_none() && terms.model.is_none() {
            let help =
                "name a file, give one inline as `script`, or set [model] to have one written";
            return Err(table.fault("`strategy` is missing").with_help(help));
        }
        Ok(terms)
    }

    /// The next version of a child's terms. Its criteria stay as they are.
    pub fn revised(&self, table: &Node<'_>, origin: Origin<'_>) -> Result<Self, SettingError> {
        if let Some(criteria) = table.get("criteria") {
            let help = "spawn another child if the goal itself was wrong";
            return Err(criteria.fault("they cannot be revised").with_help(help));
        }
        table.only(&[
            "id",
            "objective",
            "input",
            "strategy",
            "script",
            "language",
            "budget",
            "policy",
        ])?;
        if let Some(key) = table.get("language")
            && table.get("script").or_else(|| table.get("strategy")).is_none()
        {
            return Err(key.fault("it needs a new `script` beside it"));
        }
        let (old, usual) = (self.clone(), self.language().unwrap_or(language::DEFAULT));
        Ok(Self {
            objective: optional(table, "objective", words)?.unwrap_or(old.objective),
            input: table.get("input").map_or(old.input, |input| input.value().clone()),
            strategy: Program::read(table, "script", usual, origin)?.or(old.strategy),
            budget: old.budget.changed_by(table)?,
            policy: PolicyTable::read(table, origin)?.or(old.policy),
            ..old
        })
    }
}

impl Budget {
    /// This budget, with what the `budget` table of `mission` sets.
    pub(in crate::engines::mission) fn changed_by(
        self,
        mission: &Node<'_>,
    ) -> Result<Self, SettingError> {
        let Some(table) = &mission.get("budget") else { return Ok(self) };
        misplaced(table, &KEYS, "put it at the top of the file, before any [heading]")?;
        table.only(&BUDGET_KEYS)?;
        let within = |key, range| optional(table, key, |node| count(node, range));
        let time_ms = optional(table, "time", |node| match milliseconds(node)? {
            0 => Err(node.fault("it must be at least 1ms")),
            time_ms => Ok(time_ms),
        });
        Ok(Self {
            attempts: within("attempts", 1..=MAX_ATTEMPTS)?.unwrap_or(self.attempts),
            time_ms: time_ms?.unwrap_or(self.time_ms),
            calls: optional(table, "calls", ceiling)?.unwrap_or(self.calls),
            fuel: optional(table, "fuel", ceiling)?.unwrap_or(self.fuel),
            tokens: optional(table, "tokens", ceiling)?.unwrap_or(self.tokens),
            stagnation: optional(table, "stagnation", ceiling)?.unwrap_or(self.stagnation),
            depth: within("depth", 0..=4)?.unwrap_or(self.depth),
            concurrency: within("concurrency", 1..=64)?.unwrap_or(self.concurrency),
        })
    }
}

impl ModelTable {
    fn read(table: &Node<'_>) -> Result<Self, SettingError> {
        let entries = table.entries()?.into_iter();
        let settings = entries.filter(|(key, _)| !matches!(*key, "repairs" | "memory"));
        let reviser = Self {
            repairs: optional(table, "repairs", |node| count(node, 0..=10))?.unwrap_or(2),
            memory: optional(table, "memory", Node::switch)?.unwrap_or(true),
            settings: settings.map(|(key, node)| (key.into(), node.value().clone())).collect(),
        };
        reviser.check()?;
        Ok(reviser)
    }
}

fn misplaced(table: &Node<'_>, keys: &[&str], help: &str) -> Result<(), SettingError> {
    match keys.iter().find_map(|key| table.get(key)) {
        Some(node) => Err(node.fault("it is in the wrong place").with_help(help)),
        None => Ok(()),
    }
}

fn criteria(mission: &Node<'_>, origin: Origin<'_>) -> Result<Vec<Criterion>, SettingError> {
    let mut criteria = Vec::<Criterion>::new();
    for table in &mission.list("criteria") {
        if criteria.len() == MAX_CRITERIA {
            return Err(table.fault(format!("there can be at most {MAX_CRITERIA} criteria")));
        }
        let criterion = Criterion::read(table, origin)?;
        if criteria.iter().any(|earlier| earlier.id == criterion.id) {
            return Err(need(table, "id")?.fault("an earlier criterion has the same"));
        }
        criteria.push(criterion);
    }
    if !criteria.iter().any(|criterion| criterion.required) {
        let place = mission.get("criteria").unwrap_or_else(|| mission.clone());
        let fault = place.fault("with no required criterion, nothing could show success");
        return Err(fault.with_help("add a [[criteria]] table with an `id` and a `kind`"));
    }
    Ok(criteria)
}
