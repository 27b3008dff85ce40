//! Tools, and the one gate that every call to them passes.

pub(crate) mod builtins;
mod catalogue;
mod config_warning;
mod elicitation;
mod error;
pub(crate) mod faults;
pub(crate) mod gate;
#[cfg(any(feature = "mcp", feature = "model"))]
pub(crate) mod http;
mod lookup;
mod loose_names;
#[cfg(feature = "mcp")]
mod mcp;
mod misspelt;
mod permit;
pub(crate) mod recorded;
mod registry;
mod reply;
mod response;
#[cfg(feature = "mcp")]
mod rest;
pub(crate) mod secrets;
#[cfg(feature = "mcp")]
mod server_schemas;
mod tool;

pub(crate) use builtins::is_built_in;
pub(crate) use catalogue::describe;
pub use catalogue::{Catalogue, ToolInfo};
pub(crate) use elicitation::Respondent;
pub use elicitation::{Elicitation, ElicitationAnswer};
pub use error::{ToolError, ToolErrorKind};
pub use faults::Fault;
pub use gate::OnUnknown;
#[cfg(feature = "mcp")]
pub(crate) use mcp::{HudServer, HudStep, Login, PendingLogin};
pub use recorded::RecordedCall;
pub use registry::Tools;
#[cfg(feature = "mcp")]
pub(crate) use registry::{Source, SourceProblems, ToolMap};
pub(crate) use reply::decode_reply;
pub(crate) use response::Response;
pub(crate) use tool::Answer;
pub use tool::{Call, Tool};
