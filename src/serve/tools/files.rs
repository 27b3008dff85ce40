//! The `workspace` toolset: strategies that are kept as files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::replies::RunReport;
use super::script::Common;
use super::{Reach, Reply, ServedTool};
use crate::serve::Workspace;
use crate::serve::request::Request;
use crate::serve::runs::{self, RunRequest};
use crate::{Error, Result, Strategy};

const PAGE: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct List {
    /// How many to skip.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    /// A script or a module, by its path in the workspace.
    file: String,
    /// Command-line arguments, for a WASI program.
    args: Option<Vec<String>>,
    #[serde(flatten)]
    common: Common,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    files: Vec<String>,
    total: usize,
    complete: bool,
}

pub(super) fn tools() -> Vec<ServedTool> {
    let (list_text, run_text) = (
        "List the strategy files in the workspace, 200 at a time.",
        "Run a strategy file from the workspace. The result is as for run_script.",
    );
    vec![
        ServedTool::new("list_strategies", list_text, Reach::Looks, list),
        ServedTool::new("run_strategy", run_text, Reach::Runs, run),
    ]
}

async fn list(request: Request, args: List) -> Result<Reply<Listed>> {
    let (files, cut_short) = request.blocking_job(|request| Ok(workspace(request)?.list())).await?;
    let total = files.len();
    let files = files.into_iter().skip(args.offset.unwrap_or(0)).take(PAGE).collect();
    Ok(Reply::ok(Listed { files, total, complete: !cut_short }))
}

async fn run(request: Request, args: Run) -> Result<Reply<RunReport>> {
    let order = args.common.order(read(&request, args.file).await?);
    runs::start(&request, RunRequest { args: args.args.unwrap_or_default(), ..order })
        .await?
        .typed()
}

pub(super) async fn read(request: &Request, file: String) -> Result<Strategy> {
    request.blocking_job(move |request| workspace(request)?.strategy(&file)).await
}

fn workspace(request: &Request) -> Result<&Workspace> {
    request.server.options.workspace.as_ref().ok_or_else(|| {
        Error::invalid("this server has no workspace")
            .with_help("give the script inline, as `script`")
    })
}
