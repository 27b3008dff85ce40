//! Tools, and the one gate that every call to them passes.

pub(crate) mod builtins;
mod error;
pub(crate) mod faults;
pub(crate) mod gate;
#[cfg(any(feature = "mcp", feature = "model"))]
pub(crate) mod http;
#[cfg(feature = "mcp")]
mod mcp;
mod misspelt;
mod permit;
pub(crate) mod recorded;
mod registry;
#[cfg(any(feature = "mcp", feature = "model"))]
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) mod secrets;
mod tool;

#[cfg(feature = "cli")]
pub(crate) use builtins::is_built_in;
pub use error::{ToolError, ToolErrorKind};
pub use faults::Fault;
pub use gate::OnUnknown;
#[cfg(feature = "cli")]
pub(crate) use registry::describe;
pub use registry::{Catalogue, ToolInfo, Tools};
#[cfg(feature = "mcp")]
pub(crate) use registry::{Source, ToolMap};
pub(crate) use tool::Answer;
pub use tool::{Call, Tool};
