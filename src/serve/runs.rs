//! Running a strategy for a client.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::approval::{self, Answers};
use super::callers::{Caller, Kept, Kind, Suspension};

use super::busy;
use super::inputs::with_results;
use super::narrowing::narrowed;
use super::request::Request;
use super::results::{present, without_journal};
use super::tools::Reply;

use crate::{Diagnostic, Error, Outcome, Progress, Report, Result, Strategy, Waiting};

/// A run that a client asks for.
pub(super) struct RunRequest {
    pub strategy: Strategy,
    pub input: Option<Value>,
    /// Earlier results to add to the input, by key.
    pub results: BTreeMap<String, String>,
    pub args: Vec<String>,
    pub name: Option<String>,
    /// The client's own policy.
    pub narrowing: Option<Value>,
}

impl RunRequest {
    pub fn new(strategy: Strategy) -> Self {
        Self {
            strategy,
            input: None,
            results: BTreeMap::new(),
            args: Vec::new(),
            name: None,
            narrowing: None,
        }
    }
}

/// A run that has stopped, for good or to wait.
pub(super) struct Stopped {
    pub owner: Arc<Caller>,
    pub kept: Kept,
    /// What the client's user can be asked about.
    pub waiting: Vec<Waiting>,
    pub reply: Reply,
}

pub(super) async fn start(request: &Request, order: RunRequest) -> Result<Reply> {
    let policy = narrowed(&request.server.options.policy, order.narrowing.as_ref())?;
    let stopped = request.job(|request| async move {
        let server = &request.server;
        server.store_quota.make_room().await?;
        let input = match order.results.is_empty() {
            true => order.input.unwrap_or_default(),
            false => {
                request.read(|request| with_results(request, order.input, order.results)).await?
            }
        };
        let report = (server.runtime.run(&order.strategy))
            .input(input)
            .args(order.args)
            .policy(policy)
            .tools(server.options.tools.clone())
            .cancel_on(&request.cancel)
            .watch(watcher(&request))
            .await?;
        let mut kept = request.caller.entry(Kind::Run, report.run_id.clone(), order.name)?;
        note(&mut kept, &report, order.narrowing.as_ref().map(Value::to_string));
        request.keep(kept.clone());
        Ok(stopped(&request, Arc::clone(&request.caller), kept, report))
    });
    approval::settle(request, stopped.await?).await
}

/// Goes on with a suspended run, under the policy that it started with. A run that was stopped in
/// any other way stays stopped, or a client could have its time limit again and again.
pub(super) async fn resume(request: &Request, run: &str, answers: Answers) -> Result<Stopped> {
    let (owner, mut kept) = request.find(run)?;
    let Some(suspension) = kept.suspension.take() else {
        return Err(Error::invalid(format!(
            "run {} is not suspended: it is `{}`",
            kept.handle, kept.outcome
        ))
        .with_help("get_run shows its result"));
    };
    let narrowing = suspension.narrowing.as_deref().and_then(|text| text.parse::<Value>().ok());
    let policy = narrowed(&request.server.options.policy, narrowing.as_ref())?;
    let job = request.job(|request| async move {
        let server = &request.server;
        server.store_quota.make_room().await?;
        let journal = server.store_quota.journal(&kept.id)?;
        let before = journal.ending()?.filter(|ending| ending.outcome == Outcome::Suspended);
        let is_taken_over = before.is_none();
        let report = match before {
            // The operator has taken it further.
            None => journal.report()?,
            Some(before) => {
                let report = (server.runtime.resume(&journal))
                    .policy(policy)
                    .tools(server.options.tools.clone())
                    .approver(move |asked| std::future::ready(answers.decision(&asked)))
                    .cancel_on(&request.cancel)
                    .watch(watcher(&request))
                    .await?;
                let grown = report.usage.journal_bytes.saturating_sub(before.usage.journal_bytes);
                server.store_quota.add(grown);
                report
            }
        };
        if report.outcome == Outcome::Running {
            return Err(busy(
                &format!("run {} is already being resumed", kept.handle),
                "try again in a moment",
            ));
        }
        note(&mut kept, &report, suspension.narrowing.clone());
        // The operator may yet take it on to another approval.
        if is_taken_over && report.outcome != Outcome::Ok {
            kept.suspension = Some(Box::new(Suspension { question: None, ..*suspension }));
        }
        owner.update(&kept.handle, |old| {
            (old.outcome, old.suspension) = (kept.outcome, kept.suspension.clone());
        });
        Ok(stopped(&request, owner, kept, report))
    });
    job.await
}

fn watcher(request: &Request) -> impl Fn(Progress<'_>) + Send + Sync + 'static {
    let request = request.clone();
    move |progress| match progress {
        Progress::Compiling => request.tell(|| "compiling".into()),
        Progress::Call(call) => {
            request.server.upstream.note(call);
            let tool = || crate::base::text::clip(&call.tool, 80);
            request.tell(|| format!("call {}: {} {}", call.seq, tool(), call.status.as_str()));
        }
        _ => {}
    }
}

fn note(kept: &mut Kept, report: &Report, narrowing: Option<String>) {
    kept.outcome = report.outcome.as_str();
    kept.suspension = (report.outcome == Outcome::Suspended)
        .then(|| Box::new(Suspension { narrowing, question: None }));
}

fn stopped(request: &Request, owner: Arc<Caller>, kept: Kept, mut report: Report) -> Stopped {
    if report.outcome == Outcome::Suspended && report.error.is_none() {
        let help = format!(
            "ask the operator to run `strategy approve {}` (or `reject`), then call run_script \
             with {{\"resume\": \"{}\"}}",
            report.run_id, kept.handle
        );
        report.error = Some(Diagnostic::new("the run waits for approval").with_help(help));
    }
    let (waiting, failed) = (approval::askable(&report.waiting), report.outcome != Outcome::Ok);
    let value = present(request, &kept, without_journal(report));
    Stopped { owner, kept, waiting, reply: Reply::Done { value, failed } }
}
