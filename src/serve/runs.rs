//! Running a strategy for a client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::approval::{self, Answers};
use super::busy;
use super::callers::{Caller, Kept, Kind, Suspension};
use super::capacity::Need;
use super::inputs::with_results;
use super::narrowing::narrowed;
use super::request::Request;
use super::results::{present, session, without_journal};
use super::short_turn::Pauser;
use super::tools::Reply;
use crate::journal::Decider;
use crate::run::Setup;
use crate::{
    Diagnostic, Error, ErrorKind, Limit, Outcome, Policy, Progress, Report, Result, Strategy,
    Waiting,
};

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
    /// The REPL of which it is the next cell.
    pub repl: Option<String>,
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
            repl: None,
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
    let repl = order.repl.as_ref().map(|name| request.caller.repls.open(request, name));
    let repl = repl.transpose()?;
    let in_order = match &repl {
        Some(repl) => Some(repl.wait(request).await?),
        None => None,
    };
    let repl = repl.clone();
    let stopped = request.job(Need::AnyTurn, |request| async move {
        let server = &request.server;
        server.store_quota.make_room().await?;
        let input = match order.results.is_empty() {
            true => order.input.unwrap_or_default(),
            false => {
                request.read(|request| with_results(request, order.input, order.results)).await?
            }
        };
        let pauser = Pauser::new(&request);
        let run = match &repl {
            Some(served) => served.repl.run(&order.strategy),
            None => server.runtime.run(&order.strategy),
        };
        let run = run.with_setup(setup(&request, policy, &pauser));
        let run = run.input(input).args(order.args).watch(watcher(&request));
        let (mut report, is_paused) = pauser.run(&request, run).await?;
        let mut kept = request.caller.entry(Kind::Run, report.run_id.clone(), order.name)?;
        let mut so_far = Suspension {
            narrowing: order.narrowing.as_ref().map(Value::to_string),
            ..Suspension::default()
        };
        kept.repl = repl.and_then(|it| it.note_cell(&request, &report, &mut so_far.repl_warnings));
        note(&mut kept, &mut report, so_far, is_paused);
        request.keep(kept.clone());
        Ok(stopped(&request, Arc::clone(&request.caller), kept, report))
    });
    let stopped = finish_if_paused(request, stopped.await?, Answers::default()).await?;
    drop(in_order);
    approval::settle(request, stopped).await
}

/// Takes a paused run on once it has a long turn. If none comes free, the client may do so later.
async fn finish_if_paused(request: &Request, run: Stopped, answers: Answers) -> Result<Stopped> {
    if !is_paused(&run.kept) {
        return Ok(run);
    }
    match resume_in_one_turn(request, &run.kept.handle, answers).await {
        Err(error) if error.kind() == ErrorKind::Busy => Ok(run),
        resumed => resumed,
    }
}

/// Goes on with a suspended or paused run, under the policy that it started with. A run that was stopped in
/// any other way stays stopped, or a client could have its time limit again and again.
pub(super) async fn resume(request: &Request, run: &str, answers: Answers) -> Result<Stopped> {
    let stopped = resume_in_one_turn(request, run, answers.clone()).await?;
    finish_if_paused(request, stopped, answers).await
}

async fn resume_in_one_turn(request: &Request, run: &str, answers: Answers) -> Result<Stopped> {
    let (owner, mut kept) = request.find(run)?;
    let need = if is_paused(&kept) { Need::LongTurn } else { Need::AnyTurn };
    let Some(suspension) = kept.suspension.take() else {
        return Err(Error::invalid(format!(
            "run {} is not suspended: it is `{}`",
            kept.handle, kept.outcome
        ))
        .with_help("get_run shows its result"));
    };
    let narrowing = suspension.narrowing.as_deref().and_then(|text| text.parse::<Value>().ok());
    let mut policy = narrowed(&request.server.options.policy, narrowing.as_ref())?;
    if let (Some(used), Limit::At(timeout)) = (suspension.paused_after, &mut policy.limits.timeout)
    {
        *timeout = timeout.saturating_sub(used);
    }
    let job = request.job(need, |request| async move {
        let server = &request.server;
        server.store_quota.make_room().await?;
        let journal = server.store_quota.journal(&kept.id)?;
        let before = journal.ending()?.filter(|ending| match ending.outcome {
            Outcome::Cancelled => suspension.paused_after.is_some(),
            outcome => outcome == Outcome::Suspended,
        });
        let is_taken_over = before.is_none();
        let (mut report, is_paused) = match before {
            // The operator has taken it further.
            None => (journal.report()?, false),
            Some(before) => {
                let client = request.context.client_info();
                let pauser = Pauser::new(&request);
                let run = (server.runtime.resume(&journal))
                    .with_setup(setup(&request, policy, &pauser))
                    .approver(move |asked| std::future::ready(answers.decision(&asked)))
                    .decided_by(Decider::client(client.as_ref().map(|it| &*it.name)))
                    .watch(watcher(&request));
                let (report, is_paused) = pauser.run(&request, run).await?;
                let grown = report.usage.journal_bytes.saturating_sub(before.usage.journal_bytes);
                server.store_quota.add(grown);
                (report, is_paused)
            }
        };
        if report.outcome == Outcome::Running {
            return Err(busy(
                &format!("run {} is already being resumed", kept.handle),
                "try again in a moment",
            ));
        }
        owner.repls.adopt(&request, &journal)?;
        note(&mut kept, &mut report, (*suspension).clone(), is_paused);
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

fn setup(request: &Request, policy: Policy, pauser: &Pauser) -> Setup {
    let (tools, cancel) = (
        request.tools.as_ref().unwrap_or(&request.server.options.tools).clone(),
        pauser.cancel.child(),
    );
    Setup { policy, tools, cancel, listener: Some(pauser.listener()), ..Setup::default() }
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

fn note(kept: &mut Kept, report: &mut Report, so_far: Suspension, is_paused: bool) {
    report.warnings.extend_from_slice(&so_far.repl_warnings);
    let paused_after = is_paused.then(|| Duration::from_secs_f64(report.usage.wall_ms / 1e3));
    kept.outcome = report.outcome.as_str();
    kept.suspension = (is_paused || report.outcome == Outcome::Suspended)
        .then(|| Box::new(Suspension { question: None, paused_after, ..so_far }));
}

fn is_paused(kept: &Kept) -> bool {
    kept.suspension.as_ref().is_some_and(|suspension| suspension.paused_after.is_some())
}

fn stopped(request: &Request, owner: Arc<Caller>, kept: Kept, mut report: Report) -> Stopped {
    let go_on = || format!("call run_script with {{\"resume\": \"{}\"}}", kept.handle);
    if is_paused(&kept) {
        let message = "busy: the run was paused for a shorter one, and no turn came free for it";
        let help = format!("in a moment, {}, which repeats no write", go_on());
        report.error = Some(Diagnostic::new(message).with_help(help));
    } else if report.outcome == Outcome::Suspended && report.error.is_none() {
        let (run_id, go_on) = (&report.run_id, go_on());
        let help = format!(
            "ask the operator to run `strategy approve {run_id}` (or `reject`), then {go_on}"
        );
        report.error = Some(Diagnostic::new("the run waits for approval").with_help(help));
    }
    let (waiting, failed) = (approval::askable(&report.waiting), report.outcome != Outcome::Ok);
    if let Some(Err(cause)) = request.server.suspended.as_ref().map(|runs| runs.update(&kept)) {
        let message = format!("the run cannot be resumed after the server restarts: {cause}");
        report.warnings.push(Diagnostic::new(message));
    }
    let reply = match request.server.options.lean {
        Some(lean) => {
            let session = session(request, &kept).map(|session| ("session", session));
            let repl = kept.repl.as_deref().map(|name| ("repl", name));
            let keys: Vec<_> =
                [("handle", &*kept.handle)].into_iter().chain(session).chain(repl).collect();
            Reply::Lean(lean.result(report, &keys))
        }
        None => Reply::Done { value: present(request, &kept, without_journal(report)), failed },
    };
    Stopped { owner, kept, waiting, reply }
}
