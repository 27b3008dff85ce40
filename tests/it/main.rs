//! The integration tests: one binary, one module a topic.

mod abi;
mod audit;
mod certificates;
mod chaos;
mod check;
mod cli;
mod compare;
#[cfg(feature = "component")]
mod components;
mod concurrent;
mod conformance;
mod crash;
mod docs;
mod everyday;
mod examples;
mod exceptions;
mod faults;
mod files;
mod fixtures;
mod fuel;
mod gate;
mod hardening;
mod javascript;
mod key_order;
mod languages;
mod libraries;
mod limits;
mod mcp;
mod mission;
mod model;
mod parents;
mod policy;
#[cfg(feature = "python")]
mod python;
mod remedies;
#[cfg(all(feature = "python", feature = "javascript"))]
mod repl;
mod rest;
mod restrictions;
mod resume;
mod rhai;
mod scenario;
mod sdk;
mod secrets;
mod serve;
mod support;
mod telemetry;
mod traps;
