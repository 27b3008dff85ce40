//! The integration tests: one binary, one module a topic.

mod abi;
mod compare;
mod check;
mod cli;
mod examples;
mod files;
mod gate;
mod limits;
mod mcp;
mod model;
mod policy;
mod resume;
mod rhai;
mod sdk;
mod support;
mod telemetry;
