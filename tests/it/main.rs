//! The integration tests: one binary, one module a topic.

mod limits;
mod mcp;
mod support;
