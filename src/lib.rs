//! Run code you don't trust against tools you care about. It stops when told, touches only what
//! it was granted, and everything that it did is on record and can be replayed.
//!
//! ```
//! use serde_json::json;
//! use strategy_runtime::{Outcome, Policy, Runtime, Strategy, Tool, Tools};
//!
//! # #[tokio::main]
//! # async fn main() -> strategy_runtime::Result<()> {
//! let add = Tool::new("calc.add", |(a, b): (i64, i64)| async move { Ok(a + b) });
//! let script = Strategy::rhai(r#"#{ sum: tool("calc.add", [input.a, 2]) }"#);
//!
//! let runtime = Runtime::new()?;
//! let run = runtime.run(&script).input(json!({ "a": 1 }));
//! let report = run.tools(Tools::new().with(add)).policy(Policy::new().allow("calc.*")).await?;
//! assert_eq!((report.outcome, &report.output), (Outcome::Ok, &json!({ "sum": 3 })));
//!
//! // The record alone gives the same run again, with no tool.
//! assert_eq!(runtime.replay(report.record()).await?.divergence, None);
//! # Ok(())
//! # }
//! ```
//!
//! | Type | Lives | Is |
//! |---|---|---|
//! | [`Runtime`] | one a process | the engines, the code cache, and the [`Store`] if there is one |
//! | [`Strategy`] | compiled once | a WebAssembly module, or a script in Python, JavaScript, TypeScript or Rhai |
//! | [`Tools`] | shared by runs | what exists: Rust functions, MCP servers and REST APIs |
//! | [`Policy`] | plain data | what a run may do: [`Limits`], tools and directories |
//! | [`Run`] | one execution | a builder to await; [`Resume`] and [`Replay`] start from a [`Journal`] |
//! | [`Repl`] | many executions | scripts that each go on from the state of the one before |
//! | [`Report`] | afterwards | the [`Outcome`], the output, the logs and every call |

// Some of the library is there for the front ends alone. The default build finds what is truly dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod audit;
mod base;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod engines;
mod files;
#[cfg(feature = "cli")]
mod front;
mod hooks;
mod host;
mod journal;
mod language;
mod policy;
mod run;
mod sandbox;
mod schema;
#[cfg(feature = "cli")]
mod serve;
mod tools;
mod view;

pub use audit::{Pruned, Retention, RunFilter, RunSummary};
pub use base::cancel::Cancel;
pub use base::error::{Diagnostic, Error, ErrorKind, Result};
pub use base::outcome::{Divergence, Outcome, WaitReason, Waiting};
#[cfg(feature = "model")]
pub use engines::model;
pub use engines::{chaos, compare, mission, scenario};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use front::{bindings, lean};
pub(crate) use journal::progress::Progress;
pub use journal::{
    CallStatus, CallSummary, Decision, Event, Injection, Journal, Store, Usage, Verified,
};
pub use policy::{Effect, Limit, Limits, Mode, Policy, ToolRule};
pub use run::{Findings, Repl, Replay, Report, Resume, Run, Runtime, RuntimeBuilder, Strategy};
pub use tools::{
    Call, Catalogue, Elicitation, ElicitationAnswer, Fault, OnUnknown, RecordedCall, Tool,
    ToolError, ToolErrorKind, ToolInfo, Tools,
};
