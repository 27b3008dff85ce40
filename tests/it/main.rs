//! The integration tests: one binary, one module a topic.

mod files;
mod limits;
mod mcp;
mod support;
