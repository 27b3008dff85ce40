//! The integration tests: one binary, one module a topic.

mod files;
mod abi;
mod gate;
mod limits;
mod mcp;
mod resume;
mod support;
mod telemetry;
