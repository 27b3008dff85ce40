//! What a mission is asked to do. These types are in its record: add to them, and change nothing.

mod criterion;
mod fields;
mod policy_table;
mod program;
mod reach;
mod read;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use self::criterion::{Criterion, Direction, Op, Test};
pub(super) use self::fields::{Origin, PolicyCheck, need};
pub(super) use self::policy_table::PolicyTable;
pub(super) use self::program::Program;
use crate::base::document::parse_toml;
use crate::base::text::{normalise, read_text};
use crate::language::{self, Language};
use crate::{Error, Result};

/// A mission file, read and checked, with the strategies that it names.
///
/// It grants its scripts nothing, and can name only files in its own folder.
#[derive(Clone, Debug)]
pub struct Spec {
    pub(super) terms: StoredSpec,
    /// Where the files that it and its children name must lie.
    pub(super) folder: Option<PathBuf>,
    pub(super) file: Option<PathBuf>,
}

/// The content of a mission file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredSpec {
    pub objective: String,
    pub input: Value,
    pub strategy: Option<Program>,
    /// The `language` key. It says what a model writes in, where no script does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    pub interval_ms: u64,
    pub budget: Budget,
    pub criteria: Vec<Criterion>,
    pub policy: Option<PolicyTable>,
    pub model: Option<ModelTable>,
}

/// The `[model]` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ModelTable {
    /// How often a script that fails `check` is sent back.
    pub repairs: u64,
    /// Whether the model is shown earlier missions.
    pub memory: bool,
    /// The keys that say which model it is. With none, it is the host's `model.complete`.
    pub settings: serde_json::Map<String, Value>,
}

/// How much a mission may use, its children included. `None` is no ceiling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Budget {
    /// Attempts.
    pub attempts: u64,
    /// The time for which it runs. Time spent paused or suspended is free.
    pub time_ms: u64,
    /// Tool calls.
    pub calls: Option<u64>,
    /// WASM fuel.
    pub fuel: Option<u64>,
    /// A model's tokens, in and out.
    pub tokens: Option<u64>,
    /// Attempts in a row that make no progress.
    pub stagnation: Option<u64>,
    /// Generations of children.
    pub depth: u64,
    /// Children of one mission that run at once.
    pub concurrency: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            attempts: 10,
            time_ms: 3_600_000,
            calls: None,
            fuel: None,
            tokens: None,
            stagnation: Some(5),
            depth: 2,
            concurrency: 4,
        }
    }
}

impl Spec {
    /// Reads a mission file, and the strategies that it names.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if language::is_strategy_file(path) {
            let error = Error::invalid("this is a strategy, not a mission file");
            let help =
                "name it as `strategy` in a TOML file with an `objective` and `[[criteria]]`";
            return Err(error.with_help(help).in_file(path));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        Self::parse(&read_text(path)?, Some(folder.unwrap_or(Path::new("."))), Some(path), None)
    }

    /// Reads the text of a mission file. It can name files beneath `folder`; with none, its scripts
    /// must be inline.
    pub fn from_toml(text: &str, folder: Option<&Path>) -> Result<Self> {
        Self::parse(&normalise(text), folder, None, None)
    }

    /// Reads an untrusted mission, which names no file and whose model is shown no other mission.
    pub(crate) fn from_untrusted(text: &str, vet: PolicyCheck) -> Result<Self> {
        let mut spec = Self::parse(&normalise(text), None, None, Some(vet))?;
        spec.terms.model.iter_mut().for_each(|model| model.memory = false);
        Ok(spec)
    }

    pub(crate) fn has_model(&self) -> bool {
        self.terms.model.is_some()
    }

    /// Replaces the file's `input`.
    pub fn input(mut self, input: Value) -> Self {
        self.terms.input = input;
        self
    }

    fn parse(
        text: &str,
        folder: Option<&Path>,
        file: Option<&Path>,
        vet: Option<PolicyCheck>,
    ) -> Result<Self> {
        let real = |folder: &Path| folder.canonicalize().map_err(|e| Error::unreadable(folder, &e));
        let folder = folder.map(real).transpose()?;
        let origin = Origin { folder: folder.as_deref(), file, toml: Some(text), vet };
        let terms = parse_toml(text, |table| StoredSpec::read(table, origin));
        let terms = terms.map_err(|error| file.into_iter().fold(error, Error::in_file))?;
        Ok(Self { terms, folder, file: file.map(PathBuf::from) })
    }
}

impl StoredSpec {
    /// The language in which a model writes the strategy: that of the script that it starts from.
    pub fn language(&self) -> Result<&'static Language> {
        let given = self.strategy.as_ref().map(Program::language).transpose()?;
        given.flatten().map_or_else(|| Language::chosen(self.language.as_deref()), Ok)
    }

    /// The strategy, the predicates and the validators.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.strategy.iter().chain(self.criteria.iter().filter_map(Criterion::program))
    }
}
