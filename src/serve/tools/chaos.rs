//! The `chaos` toolset: campaigns, comparisons, gates and their reports.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::replies::{Assessed, CampaignResults, Compared};
use super::shapes::{self, InSession};
use super::{Reach, Reply, ServedTool, files};
use crate::base::random;
use crate::engines::chaos::{Campaign, Results};
use crate::engines::compare::{Samples, Slo, Thresholds};
use crate::serve::callers::{Kept, Kind};
use crate::serve::capacity::Need;
use crate::serve::request::Request;
use crate::serve::{cut, results, to_json};
use crate::{Error, Fault, Result, Strategy};

const TRIALS: u64 = 200;
/// A campaign is many runs, each under the policy's timeout, so it needs a deadline of its own.
const DEADLINE: Duration = Duration::from_secs(300);

const CAMPAIGN: &str = "Find the smallest tool fault that breaks a strategy. One real run is the \
    baseline, or the earlier `run` that you name; every trial is answered from its record, with \
    faults injected, and calls no real tool. `failures` holds each way to break it.";
const COMPARE: &str = "Compare two sets of your results (runs, or one campaign each). It fails if \
    success rate, latency, fuel or a metric got worse by more than the threshold.";
const GATE: &str = "Hold your results (runs, or one campaign) to objectives.";
const REPORT: &str = "Get the report of a campaign or a mission as a document, page by page.";

#[derive(Deserialize, JsonSchema)]
struct RunChaos {
    /// The source. With `run`, it takes the place of that run's script.
    script: Option<String>,
    /// That of `script` and `check` (default: as for run_script).
    #[serde(default)]
    #[schemars(schema_with = "shapes::language", skip_serializing_if = "Option::is_none")]
    language: Option<String>,
    /// A file in the workspace, in place of `script`.
    file: Option<String>,
    /// The handle or name of a run that succeeded, to use as the baseline.
    run: Option<String>,
    /// The strategy's input.
    #[schemars(
        default,
        schema_with = "super::shapes::any_json",
        skip_serializing_if = "Option::is_none"
    )]
    input: Option<Value>,
    /// How many trials (default 200).
    #[schemars(range(min = 1, max = 10_000))]
    trials: Option<u64>,
    /// Makes the campaign repeatable.
    seed: Option<u64>,
    /// The faults to draw from, such as "lost_reply" or "latency:ms=50" (default: all).
    #[schemars(length(max = 64))]
    faults: Option<Vec<String>>,
    /// A script that judges a trial by its input's `output` and `baseline` (default: they are equal).
    check: Option<String>,
    /// A name for this result.
    #[schemars(regex(pattern = shapes::NAME))]
    save_as: Option<String>,
    #[serde(flatten)]
    _session: InSession,
}

#[derive(Deserialize, JsonSchema)]
struct Compare {
    /// Handles or names.
    #[schemars(length(min = 1, max = 100))]
    before: Vec<String>,
    /// Handles or names.
    #[schemars(length(min = 1, max = 100))]
    after: Vec<String>,
    /// The share by which a measure may get worse, such as 0.05.
    #[schemars(range(min = 0))]
    threshold: Option<f64>,
    #[serde(flatten)]
    _session: InSession,
}

#[derive(Deserialize, JsonSchema)]
struct Gate {
    /// Handles or names.
    #[schemars(length(min = 1, max = 100))]
    results: Vec<String>,
    /// As for `strategy gate`, such as {"min_pass_rate": 0.95}.
    objectives: Map<String, Value>,
    #[serde(flatten)]
    _session: InSession,
}

#[derive(Deserialize, JsonSchema)]
struct GetReport {
    /// The handle or name of a campaign or a mission.
    result: String,
    /// By default markdown. Only a campaign has junit.
    format: Option<Format>,
    /// How many characters to skip.
    offset: Option<usize>,
    #[serde(flatten)]
    _session: InSession,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Markdown,
    Html,
    Junit,
}

#[derive(Serialize, JsonSchema)]
struct ReportPage {
    #[schemars(with = "String")]
    text: Value,
    next_offset: Option<usize>,
}

pub(super) fn tools() -> Vec<ServedTool> {
    vec![
        ServedTool::new("run_chaos", CAMPAIGN, Reach::Runs, run_chaos),
        ServedTool::new("compare", COMPARE, Reach::Looks, compare),
        ServedTool::new("gate", GATE, Reach::Looks, gate),
        ServedTool::new("get_report", REPORT, Reach::Looks, get_report),
    ]
}

async fn run_chaos(request: Request, mut args: RunChaos) -> Result<Reply<CampaignResults>> {
    let strategy = match (args.script.take(), args.file.take()) {
        (Some(_), Some(_)) => return Err(Error::invalid("give `script` or `file`, not both")),
        (Some(script), None) => Some(args.script_of(&request, &script)?),
        (None, Some(file)) => Some(files::read(&request, file).await?),
        (None, None) => None,
    };
    let job = request.job(Need::LongTurn, |request| async move {
        let (server, name) = (&request.server, args.save_as.take());
        server.store_quota.make_room().await?;
        let cancel = request.cancel.child();
        let campaign = campaign(&request, strategy, args)?.cancel_on(&cancel);
        let results = tokio::time::timeout(DEADLINE, campaign).await.map_err(|_| {
            cancel.cancel();
            Error::invalid("the campaign took over 5 minutes").with_help("ask for fewer `trials`")
        })??;

        let id = new_id()?;
        let mut value = to_json(&results);
        server.store_quota.keep_results(&id, &value)?;
        let mut kept = request.caller.entry(Kind::Campaign, id, name)?;
        kept.outcome = if results.passed { "passed" } else { "failed" };
        request.keep(kept.clone());
        // They are for `compare` and `gate`, which read them from the store.
        value.as_object_mut().and_then(|fields| fields.shift_remove("samples"));
        Reply::Done { value: results::present(&request, &kept, value), failed: !results.passed }
            .typed()
    });
    job.await
}

impl RunChaos {
    fn script_of(&self, request: &Request, source: &str) -> Result<Strategy> {
        let language = request.server.options.language(self.language.as_deref())?;
        Ok(Strategy::in_language(language, source))
    }
}

fn campaign(request: &Request, strategy: Option<Strategy>, args: RunChaos) -> Result<Campaign> {
    let server = &request.server;
    let check = args.check.as_deref().map(|check| args.script_of(request, check)).transpose()?;
    let record = args.run.map(|run| match request.find(&run)? {
        (_, Kept { kind: Kind::Run, id, .. }) => server.store_quota.journal(&id),
        _ => Err(Error::invalid("`run` must name a run")),
    });
    let record = record.transpose()?;
    let strategy = match (strategy, &record) {
        (Some(strategy), _) => strategy,
        (None, Some(record)) => Strategy::recorded(record, server.runtime.store())?,
        (None, None) => return Err(Error::invalid("give `script`, `file` or `run`")),
    };
    let faults = args.faults.iter().flatten().map(|fault| fault.parse::<Fault>());
    let (trials, done, request) =
        (args.trials.unwrap_or(TRIALS), AtomicU64::new(0), request.clone());
    let mut campaign = Campaign::new(&server.runtime, &strategy)
        .policy(server.options.policy.clone())
        .tools(server.options.tools.clone())
        .faults(faults.collect::<Result<Vec<_>>>()?)
        .trials(trials)
        .threads(NonZeroUsize::MIN)
        .watch(move |_| {
            request
                .tell(|| format!("trial {} of {trials}", done.fetch_add(1, Ordering::Relaxed) + 1));
        });
    if let Some(record) = &record {
        campaign = campaign.tools_from(record);
    }
    if let Some(input) = args.input {
        campaign = campaign.input(input);
    }
    if let Some(seed) = args.seed {
        campaign = campaign.seed(seed);
    }
    if let Some(check) = check {
        campaign = campaign.check(&check);
    }
    Ok(campaign)
}

async fn compare(request: Request, args: Compare) -> Result<Reply<Compared>> {
    let job = request.blocking_job(move |request| {
        let thresholds = match args.threshold {
            Some(share) => Thresholds::default().all(share),
            None => Thresholds::default(),
        };
        let (before, after) = (samples(request, &args.before)?, samples(request, &args.after)?);
        let comparison = before.compare(&after, &thresholds)?;
        Reply::Done { value: to_json(&comparison), failed: !comparison.passed }.typed()
    });
    job.await
}

async fn gate(request: Request, args: Gate) -> Result<Reply<Assessed>> {
    let job = request.blocking_job(move |request| {
        let objectives = Slo::from_json(&args.objectives.into())?;
        let assessment = objectives.check(&samples(request, &args.results)?);
        Reply::Done { value: to_json(&assessment), failed: !assessment.passed }.typed()
    });
    job.await
}

fn samples(request: &Request, results: &[String]) -> Result<Samples> {
    let mut all = Samples::from_json(&json!([]))?;
    for wanted in results {
        let (_, kept) = request.find(wanted)?;
        if kept.kind == Kind::Mission {
            return Err(Error::invalid(format!(
                "`{wanted}` is a mission, not a run or a campaign"
            )));
        }
        all.extend(Samples::from_json(&results::load(&request.server, &kept)?)?)?;
    }
    Ok(all)
}

async fn get_report(request: Request, args: GetReport) -> Result<Reply<ReportPage>> {
    let (_, kept) = request.find(&args.result)?;
    let job = request.look_up(move |request| {
        let text = document(request, &kept, args.format.unwrap_or(Format::Markdown))?;
        let (budget, mut cuts) = (request.server.options.caps.result, Vec::new());
        let text = cut::page(text.into(), "", args.offset.unwrap_or(0), budget, &mut cuts);
        let next_offset = cuts.first().map(|cut| cut.next_offset);
        Ok(Reply::ok(ReportPage { text, next_offset }))
    });
    job.await
}

fn document(request: &Request, kept: &Kept, format: Format) -> Result<String> {
    match kept.kind {
        Kind::Campaign => {
            let results: Results = serde_json::from_value(results::load(&request.server, kept)?)
                .map_err(|cause| Error::host(format!("the results are damaged: {cause}")))?;
            Ok(match format {
                Format::Markdown => results.to_markdown(),
                Format::Html => results.to_html(),
                Format::Junit => results.to_junit(),
            })
        }
        Kind::Mission => match format {
            Format::Markdown => Ok(request.server.store_quota.mission(&kept.id)?.to_markdown()),
            Format::Html => Ok(request.server.store_quota.mission(&kept.id)?.to_html()),
            Format::Junit => Err(Error::invalid("a mission's report is markdown or html")),
        },
        Kind::Run => Err(Error::invalid(format!("{} is a run", kept.handle))
            .with_help("get_run gives its report")),
    }
}

/// An id that sorts by age among those of runs.
fn new_id() -> Result<String> {
    let now = jiff::Timestamp::now().as_millisecond().unsigned_abs();
    Ok(ulid::Ulid::from_parts(now, u128::from_le_bytes(random::bytes()?)).to_string())
}
