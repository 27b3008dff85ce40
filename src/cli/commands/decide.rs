//! `strategy approve` and `strategy reject`: answering a suspended run.

use std::collections::HashMap;

use clap::Args;
use serde_json::json;

use crate::cli::terminal::next_steps::how_to_resume;
use crate::cli::terminal::{console, prompt};
use crate::cli::{Context, Exit};
use crate::{Decision, Error, Outcome, Report, Result, Store, WaitReason, Waiting};

#[derive(Args)]
pub(crate) struct ApproveArgs {
    /// An id, a unique prefix or `last`
    run: String,
    /// Only the request with this id, where several wait
    #[arg(long, value_name = "ID", conflicts_with = "all")]
    call: Vec<String>,
    /// Every request that waits
    #[arg(long)]
    all: bool,
}

#[derive(Args)]
pub(crate) struct RejectArgs {
    #[command(flatten)]
    which: ApproveArgs,
    /// What the guest is told
    #[arg(long, value_name = "WHY", default_value = prompt::NO_REASON)]
    reason: String,
}

impl RejectArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        self.which.decide(context, Decision::Reject(self.reason))
    }
}

impl ApproveArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        self.decide(context, Decision::Approve)
    }

    fn decide(self, context: &Context, decision: Decision) -> Result<Exit> {
        let store = Store::from_env()?;
        let journal = store.find(&self.run)?;
        let report = journal.report()?;
        let asked = approvals(&report)?;
        let chosen = self.choose(&asked, context)?;
        for request in &chosen {
            store.decide(&journal, request, decision.clone())?;
        }
        let is_open = |request: &&&Waiting| store.decision(&report.run_id, request).is_none();
        let open: Vec<_> = asked.iter().filter(is_open).copied().collect();

        let verb = if decision == Decision::Approve { "approved" } else { "rejected" };
        if context.json {
            console::json(&json!({ "run_id": report.run_id, verb: chosen, "waiting": open }))?;
            return Ok(Exit::Ok);
        }
        console::out(list(verb, &chosen))?;
        console::err(match open.as_slice() {
            [] => format!("\nnext: {}\n", how_to_resume(&store, &report.run_id)),
            open => format!("\n{}", list("still waiting:", open)),
        });
        Ok(Exit::Ok)
    }

    fn choose<'a>(&self, asked: &[&'a Waiting], context: &Context) -> Result<Vec<&'a Waiting>> {
        let ids = || asked.iter().map(|request| &*request.id).collect::<Vec<_>>().join(", ");
        if self.call.is_empty() && (self.all || asked.len() == 1) {
            return Ok(asked.to_vec());
        }
        if self.call.is_empty() {
            if !context.json {
                console::err(list("waiting:", asked) + "\n");
            }
            return Err(Error::invalid(format!("{} requests wait for approval", asked.len()))
                .with_help(format!("pass --all, or --call with one of {}", ids())));
        }
        let by_id: HashMap<_, _> = asked.iter().map(|&request| (&request.id, request)).collect();
        let find = |id: &String| {
            by_id.get(id).copied().ok_or_else(|| {
                Error::invalid(format!("no request `{id}` waits for approval"))
                    .with_help(format!("pass --call with one of {}", ids()))
            })
        };
        self.call.iter().map(find).collect()
    }
}

/// The requests of a run that wait for approval, of which there must be one.
fn approvals(report: &Report) -> Result<Vec<&Waiting>> {
    let waits_for = |reason| report.waiting.iter().filter(move |request| request.reason == reason);
    let asked: Vec<_> = waits_for(WaitReason::Approval).collect();
    if report.outcome == Outcome::Suspended && !asked.is_empty() {
        return Ok(asked);
    }
    let help = match waits_for(WaitReason::Unknown).next() {
        Some(_) => {
            "a write was never answered: resume with --retry-unknown or --fail-unknown".into()
        }
        None => format!("its outcome is {}; `strategy show` tells the rest", report.outcome),
    };
    Err(Error::invalid(format!("run {} is not waiting for approval", report.run_id))
        .with_help(help))
}

fn list(label: &str, requests: &[&Waiting]) -> String {
    requests.iter().map(|request| format!("{label} {}", prompt::describe(request))).collect()
}
