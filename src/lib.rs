//! Run untrusted code against real tools.

mod cancel;
mod error;
mod files;
mod json;
mod policy;
mod schema;
mod text;
mod tools;

pub use cancel::Cancel;
pub use error::{Diagnostic, Error, ErrorKind, Result};
pub use policy::{Effect, Limit, Limits, Mode, Policy, ToolRule};
pub use tools::{Call, Catalogue, Tool, ToolError, ToolErrorKind, ToolInfo, Tools};
