//! What the Python package needs beyond the public API. It is built from this same tree, so none
//! of this is a promise.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::document::Node;
use crate::base::remedy::FrontEnd;
use crate::engines::chaos::{self, Campaign, Partial};
use crate::engines::scenario::Case;
use crate::language::Language;
use crate::schema::Schema;
use crate::tools::builtins::is_built_in;
use crate::{
    Call, Effect, Journal, Mode, Policy, Result, Runtime, Store, Strategy, Tool, ToolError, Tools,
};

/// How deep JSON may nest.
pub const MAX_DEPTH: usize = crate::base::json::MAX_DEPTH;

/// Has every remedy of this process worded for a Python caller.
pub fn word_remedies_for_python() {
    FrontEnd::Python.select();
}

/// A policy file with `table` on top, and the servers and the model that the file names, if any.
pub fn policy(file: Option<&Path>, table: &Value) -> Result<(Policy, Option<Tools>)> {
    let (policy, launch) = match file {
        Some(file) => Policy::new().with_file(file)?,
        None => Default::default(),
    };
    launch.refuse_dry_run()?;
    let policy = policy.with_table(&Node::new(table))?;
    if launch.mcp.is_empty() && launch.model.is_none() {
        return Ok((policy, None));
    }
    Ok((policy, Some(launch.tools(Tools::new(), &[])?)))
}

/// Both sets of tools. Closing either one closes only its own servers.
pub fn both(tools: Tools, more: &Tools) -> Tools {
    tools.and(more)
}

/// The policy and the tools of a run that is answered from `record`, as under `--tools-from`.
pub fn stand_in(record: &Journal, policy: &Policy, tools: &Tools) -> Result<(Policy, Tools)> {
    chaos::stand_in(record, policy.clone(), tools)
}

/// The same tool, its schema still compiled, with another function behind it.
pub fn answered_by(
    tool: &Tool,
    handler: impl Fn(Call) -> BoxFuture<'static, Result<Value, ToolError>> + Send + Sync + 'static,
) -> Tool {
    let handler = move |call| handler(call).map(Into::into).boxed();
    Tool { handler: Arc::new(handler), ..tool.clone() }
}

/// The same tool, with the JSON Schema of its result. No result is held against it.
pub fn with_output_schema(tool: Tool, schema: Value) -> Tool {
    Tool { output_schema: Some(Arc::new(Schema::new(schema))), ..tool }
}

/// Whether a run could change anything. It starts no server, and so assumes the worst of each.
pub fn may_write(policy: &Policy, tools: &Tools) -> bool {
    let writes = |tool: &Tool| {
        !is_built_in(&tool.name)
            && policy.access(&tool.name, false).is_ok()
            && policy.effect(&tool.name, tool.effect, None) == Effect::Write
    };
    policy.mode != Mode::Plan
        && (policy.grants().iter().any(|grant| grant.writable)
            || tools.has_fallback()
            || tools.local().any(writes)
            || tools.sources().any(|(name, _)| policy.reaches(&format!("{name}."))))
}

/// A strategy's module, as its author gave it.
pub fn module_bytes(strategy: &Strategy) -> &[u8] {
    &strategy.module.bytes
}

/// The hash of the module that a journal ran, or `None` if that is an interpreter of this release.
pub fn own_module_hash(journal: &Journal) -> Option<&str> {
    let hash = journal.start.program.module.as_str();
    let language = journal.start.program.language().ok().flatten();
    language.is_none_or(|language| language.interpreter.hash != hash).then_some(hash)
}

/// The id and the file extensions of each language.
pub fn languages() -> Vec<(&'static str, &'static [&'static str])> {
    Language::all().map(|language| (language.id, language.extensions)).collect()
}

/// A script in the language of this id, or else in the default one.
pub fn script(language: Option<&str>, source: &str) -> Result<Strategy> {
    Ok(Strategy::in_language(Language::chosen(language)?, source))
}

/// The page that teaches the language of this id, or else the default one.
pub fn primer(language: Option<&str>) -> Result<&'static str> {
    Ok(Language::chosen(language)?.primer)
}

/// The language of a journal's script.
pub fn language_of(journal: &Journal) -> Option<&str> {
    journal.start.program.language_id()
}

/// The module that a journal ran.
pub fn module_of(journal: &Journal) -> Result<Strategy> {
    Ok(Strategy::wasm(journal.module(None)?.bytes.to_vec()))
}

/// All of a journal's calls, or an error if they would not fit in memory.
pub fn calls_of(journal: &Journal) -> Result<Vec<crate::RecordedCall>> {
    journal.calls_to_keep()?.collect()
}

/// A journal's lines. Unlike an export they leave out the module, which many journals share.
pub fn lines_of(journal: &Journal) -> Result<Vec<u8>> {
    journal.lines()
}

/// A journal in memory, from its lines and any strategy that has its module.
pub fn journal_from(lines: Vec<u8>, strategy: &Strategy) -> Result<Journal> {
    Journal::from_lines(lines, &strategy.module)
}

/// Copies a journal into `store`, unless that has its run already.
pub fn keep(store: &Store, journal: &Journal) -> Result<Journal> {
    store.import(journal)
}

/// The same warm runtime, keeping its journals in `store`.
pub fn with_store(runtime: &Runtime, store: Store) -> Runtime {
    runtime.with_store(store)
}

/// Restores what a case's JSON leaves out: the file that its solver must not see.
pub fn read_from(case: Case, file: PathBuf) -> Case {
    Case { file: Some(file.into()), ..case }
}

/// A campaign whose baseline has run, and whose trials any process can run a range of.
#[derive(Clone)]
pub struct Trials(chaos::Trials);

/// What a range of trials came to. Its serialised form holds between processes of one release.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part(Partial);

impl Trials {
    /// Runs the campaign's baseline.
    pub async fn prepare(campaign: Campaign) -> Result<Self> {
        campaign.prepare().await.map(Self)
    }

    /// The baseline's journal, which the other processes take as `tools_from`.
    pub fn record(&self) -> &Journal {
        self.0.record()
    }

    /// Runs the trials with these numbers.
    pub async fn run(&self, numbers: Range<u64>) -> Result<Part> {
        self.0.run(numbers).await.map(Part)
    }

    /// The results of parts that hold every trial once, in any order.
    pub async fn finish(&self, parts: Vec<Part>) -> Result<chaos::Results> {
        let mut all = self.0.run(0..0).await?;
        parts.into_iter().try_for_each(|part| all.merge(part.0))?;
        self.0.finish(all).await
    }
}

/// Frees all that its runtime holds of a REPL, without waiting for anything.
pub fn release_repl(repl: &crate::Repl) {
    repl.release();
}
