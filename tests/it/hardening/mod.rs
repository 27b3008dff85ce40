//! Generated and oversized input. docs/testing.md says how to run more of it.

mod bounds;
pub mod cases;
#[cfg(feature = "component")]
mod components;
mod properties;
mod python_tasks;
mod replies;
mod scale;
mod swelling;
