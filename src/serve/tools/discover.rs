//! `search_tools` and `describe_tools`: finding what a script may call.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Reach, Reply, ServedTool};
use crate::base::text::clip;
use crate::front::lean::why_missing;
use crate::serve::Options;
use crate::serve::capacity::Need;
use crate::serve::cut::{self, size_within};
use crate::serve::request::Request;
use crate::{Catalogue, Effect, Result, ToolInfo};

/// How long upstream servers have to start with ours, and how long a listing waits for one later,
/// so that a server that never answers does not slow every search.
const BOOT: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_QUERY_WORDS: usize = 64;
/// A word in a tool's name counts for this many in its description.
const NAME_WEIGHT: f64 = 3.0;

const SEARCH: &str = "Find the tools that a script may call, best match first. With no query, list \
    them all. Each comes with its arguments' names; `?` marks an optional one.";
const DESCRIBE: &str = "Get tools' whole descriptions and JSON Schemas, or a language's primer.";

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words for what you want to do, or a server's name.
    query: Option<String>,
    /// How many to give (default 20).
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// How many to skip.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Describe {
    /// Full names, such as git.git_log.
    #[schemars(length(max = 50))]
    names: Option<Vec<String>>,
    /// Whether to give the primer too.
    primer: Option<bool>,
    /// The primer's (default rhai).
    #[serde(default)]
    #[schemars(schema_with = "super::shapes::language", skip_serializing_if = "Option::is_none")]
    language: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    tools: Vec<ToolSummary>,
    total: usize,
    unavailable: BTreeMap<String, String>,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::serve) struct ToolSummary {
    name: String,
    description: String,
    #[schemars(with = "String")]
    effect: Effect,
    needs_approval: bool,
    #[schemars(with = "Vec<String>")]
    arguments: Value,
}

#[derive(Default, Serialize, JsonSchema)]
struct Described {
    tools: Vec<ToolDetails>,
    missing: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    primer: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct ToolDetails {
    name: String,
    description: String,
    #[schemars(with = "String")]
    effect: Effect,
    needs_approval: bool,
    input_schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Value>,
}

impl From<ToolInfo> for ToolDetails {
    fn from(tool: ToolInfo) -> Self {
        let ToolInfo { name, description, effect, needs_approval, input_schema, output_schema } =
            tool;
        Self { name, description, effect, needs_approval, input_schema, output_schema }
    }
}

pub(super) fn tools() -> Vec<ServedTool> {
    vec![
        ServedTool::new("search_tools", SEARCH, Reach::Looks, search),
        ServedTool::new("describe_tools", DESCRIBE, Reach::Looks, describe),
    ]
}

pub(in crate::serve) async fn catalogue(request: &Request) -> Result<Catalogue> {
    let listed = request.job(Need::AnyTurn, |request| async move {
        let Options { policy, tools, .. } = &request.server.options;
        let patience = BOOT.saturating_sub(request.server.started.elapsed()).max(PATIENCE);
        Ok(tools.catalogue_within(policy, patience).await)
    });
    listed.await
}

async fn search(request: Request, args: Search) -> Result<Reply<Found>> {
    let catalogue = catalogue(&request).await?;
    if let Some(lean) = request.server.options.lean {
        let (query, offset) = (args.query.unwrap_or_default(), args.offset.unwrap_or(0));
        let found =
            request.look_up(move |_| Ok(lean.search(&catalogue, &query, args.limit, offset)));
        return found.await.map(Reply::Lean);
    }
    let Catalogue { tools, unavailable } = catalogue;
    let found = ranked(&tools, args.query.as_deref().unwrap_or_default());
    let page = found.iter().skip(args.offset.unwrap_or(0)).take(args.limit.unwrap_or(20));
    let page: Vec<_> = page.map(|tool| summary(tool)).collect();
    Ok(Reply::ok(Found { tools: page, total: found.len(), unavailable }))
}

async fn describe(request: Request, args: Describe) -> Result<Reply<Described>> {
    let names = args.names.unwrap_or_default();
    let language = request.server.options.language(args.language.as_deref())?;
    if let Some(mut lean) = request.server.options.lean {
        lean.language = language;
        let catalogue = catalogue(&request).await?;
        return request
            .look_up(move |_| Ok(lean.describe(&catalogue, &names)))
            .await
            .map(Reply::Lean);
    }
    let mut reply = Described::default();
    if args.primer.unwrap_or(names.is_empty()) {
        reply.primer = Some(language.primer);
    }
    if names.is_empty() {
        return Ok(Reply::ok(reply));
    }
    let catalogue = catalogue(&request).await?;
    let mut room = 4 * request.server.options.caps.result;
    for name in &names {
        let tool = catalogue.tools.iter().find(|tool| tool.name == *name);
        let why = match tool.map(|tool| (tool, size_within(tool, room))) {
            Some((tool, Some(size))) => {
                room -= size;
                reply.tools.push(tool.clone().into());
                continue;
            }
            Some(_) => "there is no room left for it in this reply; ask for fewer".into(),
            None => why_missing(&catalogue, name),
        };
        reply.missing.insert(clip(name, 200).into(), why);
    }
    let failed = reply.tools.is_empty();
    Ok(Reply::Done { value: reply, failed })
}

/// The tools that match any word of `query`, those that match more and rarer words first.
pub(in crate::serve) fn ranked<'a>(tools: &'a [ToolInfo], query: &str) -> Vec<&'a ToolInfo> {
    let query = clip(query, 2000).to_lowercase();
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    // Without its plural ending, a word finds both forms.
    let singular =
        |word| str::strip_suffix(word, 's').filter(|stem| stem.len() > 2).unwrap_or(word);
    let words: Vec<_> = words.map(singular).take(MAX_QUERY_WORDS).collect();
    if words.is_empty() {
        return tools.iter().collect();
    }
    let texts =
        |tool: &ToolInfo| (tool.name.to_lowercase(), clip(&tool.description, 4000).to_lowercase());
    let texts: Vec<_> = tools.iter().map(texts).collect();
    let mut scored: Vec<_> = tools.iter().map(|tool| (tool, 0.0)).collect();
    for word in words {
        let weigh = |(name, description): &(String, String)| {
            let in_name = word.len() > 1 && name.contains(word);
            NAME_WEIGHT * f64::from(in_name) + f64::from(starts_a_word(description, word))
        };
        let weights: Vec<_> = texts.iter().map(weigh).collect();
        let matches = weights.iter().filter(|&&weight| weight > 0.0).count();
        let rarity = (tools.len() as f64 / matches.max(1) as f64).ln_1p();
        scored.iter_mut().zip(weights).for_each(|((_, score), weight)| *score += weight * rarity);
    }
    scored.retain(|&(_, score)| score > 0.0);
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scored.into_iter().map(|(tool, _)| tool).collect()
}

fn starts_a_word(text: &str, word: &str) -> bool {
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()))
}

pub(in crate::serve) fn summary(tool: &ToolInfo) -> ToolSummary {
    let first_line = tool.description.trim().lines().next().unwrap_or_default();
    ToolSummary {
        name: tool.name.clone(),
        description: clip(first_line, 160).into(),
        effect: tool.effect,
        needs_approval: tool.needs_approval,
        arguments: cut::page(json!(tool.argument_names()), "", 0, 1024, &mut Vec::new()),
    }
}
