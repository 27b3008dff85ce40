//! Write a strategy in Rust: an ordinary function that takes an input, calls tools and returns an
//! output. Built for `wasm32-wasip1`, it runs in the sandbox. Under `cargo test`, the same
//! function runs natively against [mock tools](testing).
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use strategy_sdk::{Result, call, metric};
//!
//! #[derive(Serialize, Deserialize)]
//! struct Greeting {
//!     #[serde(default)]
//!     name: String,
//! }
//!
//! #[strategy_sdk::main]
//! fn main(input: Greeting) -> Result<String> {
//!     let echoed: Greeting = call("echo", &input)?;
//!     metric("letters", echoed.name.len())?;
//!     Ok(format!("Hello, {}!", echoed.name))
//! }
//! ```
//!
//! `strategy new NAME` starts a crate like this one, and `strategy build NAME` compiles it.

#[doc(hidden)]
pub mod raw;

#[cfg(feature = "typed")]
mod call;
#[cfg(feature = "typed")]
mod codec;
#[cfg(feature = "typed")]
#[doc(hidden)]
pub mod entry;
#[cfg(feature = "typed")]
mod error;
#[cfg(feature = "typed")]
mod finite;
#[cfg(feature = "typed")]
mod host;
#[cfg(feature = "typed")]
mod report;
#[cfg(feature = "typed")]
mod started;
#[cfg(all(feature = "typed", not(target_arch = "wasm32")))]
pub mod testing;

#[cfg(feature = "typed")]
pub use {
    call::{Request, batch, call},
    error::{Error, Result, ToolError, ToolErrorKind},
    host::sleep,
    report::{Number, event, metric},
    serde_json::{Value, json},
    started::{CallId, cancel, start, wait, wait_timeout},
    strategy_sdk_macros::main,
};
