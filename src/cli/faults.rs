//! The flags of `strategy run` that inject faults, or answer its calls from a record.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::flags::Settings;
use super::terminal::{console, layout};
use super::{Context, Exit};
use crate::engines::chaos::{Schedule, stand_in};
use crate::tools::faults::{CATALOGUE, COMMON, Parameter};
use crate::{Fault, Result, Run, Store};

#[derive(Args)]
#[command(next_help_heading = "Faults and records")]
pub(super) struct FaultFlags {
    /// Inject a fault, as in 'latency:tool=crm.*,nth=2,ms=500'
    #[arg(long, value_name = "NAME[:KEY=VALUE,...]")]
    inject: Vec<String>,
    /// List the faults and their parameters
    #[arg(long)]
    pub list_faults: bool,
    /// Repeat a failure that `strategy chaos` saved
    #[arg(long, value_name = "FILE")]
    schedule: Option<PathBuf>,
    /// Answer calls from a recorded run, and start no server
    #[arg(long, value_name = "RUN")]
    tools_from: Option<String>,
}

impl FaultFlags {
    /// Puts the recorded tools in place of any others.
    pub fn replace_tools(&self, settings: &mut Settings) -> Result<()> {
        let Some(run) = &self.tools_from else { return Ok(()) };
        let (record, policy) = (Store::from_env()?.find(run)?, settings.policy.clone());
        (settings.policy, settings.tools) = stand_in(&record, policy, &settings.tools)?;
        Ok(())
    }

    pub fn add_to(&self, mut run: Run) -> Result<Run> {
        if let Some(file) = &self.schedule {
            run = run.schedule(&Schedule::from_file(file)?);
        }
        self.inject.iter().try_fold(run, |run, fault| Ok(run.inject(fault.parse::<Fault>()?)))
    }
}

pub(super) fn list(context: &Context) -> Result<Exit> {
    if context.json {
        console::json(&json!({ "faults": CATALOGUE, "parameters": COMMON }))?;
        return Ok(Exit::Ok);
    }
    let row = |parameter: &Parameter| {
        let Parameter { name, default, description } = parameter;
        [format!("  {name}"), format!("{description} (default {default})")]
    };
    let mut rows = Vec::new();
    for listing in &CATALOGUE {
        rows.push([listing.name.into(), listing.description.into()]);
        rows.extend(listing.parameters.iter().map(row));
    }
    rows.extend([Default::default(), ["Every fault takes".into(), String::new()]]);
    rows.extend(COMMON.iter().map(row));
    let example = "\nstrategy run FILE --inject 'latency:tool=crm.*,nth=2,ms=500'\n";
    console::out(layout::table("", &rows) + example).map(|()| Exit::Ok)
}
