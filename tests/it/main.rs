//! The integration tests: one binary, one module a topic.

mod abi;
mod audit;
mod chaos;
mod check;
mod cli;
mod compare;
mod crash;
mod docs;
mod examples;
mod faults;
mod files;
mod fixtures;
mod fuel;
mod gate;
mod limits;
mod mcp;
mod mission;
mod model;
mod policy;
mod resume;
mod rhai;
mod scenario;
mod sdk;
mod serve;
mod support;
mod telemetry;
