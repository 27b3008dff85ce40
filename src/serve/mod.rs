//! The sandbox as an MCP server. Every client is taken to be hostile.
//!
//! A transport ([`stdio`], [`http`]) hands each message to a [`handler`], which finds its
//! [`callers`] entry and makes it a [`request`]. Whatever costs time or memory is a job: it waits
//! for [`capacity`], and runs on threads that the protocol does not share.

mod approval;
mod callers;
mod capacity;
mod handler;
pub(crate) mod http;
pub(crate) mod hud;
mod inputs;
mod lines;
mod narrowing;
mod prompts;
mod questions;
mod repls;
mod request;
mod resources;
mod results;
mod runs;
mod scenarios;
mod server;
mod shared_memory;
mod short_turn;
pub(crate) mod stdio;
mod store_quota;
mod suspended;
mod tools;
mod trace;
mod upstream;
mod workspace;

pub(crate) use self::capacity::Caps;
pub(crate) use self::scenarios::Scenarios;
pub(crate) use self::server::{Options, Server};
pub(crate) use self::store_quota::is_served;
pub(crate) use self::tools::Toolset;
pub(crate) use self::workspace::Workspace;
use crate::base::sync::lock;
use crate::front::cut;
use crate::{Diagnostic, Error, ErrorKind};

/// Refuses work for which there is no room.
fn busy(why: &str, help: &str) -> Error {
    Error::new(ErrorKind::Busy, Diagnostic::new(format!("busy: {why}")).with_help(help))
}

/// One of rmcp's messages, from the JSON that the protocol's specification shows for it.
fn wire<T: serde::de::DeserializeOwned>(message: serde_json::Value) -> T {
    serde_json::from_value(message).expect("our own messages have the protocol's shape")
}

fn to_json(value: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(value).expect("our own types have string keys")
}
