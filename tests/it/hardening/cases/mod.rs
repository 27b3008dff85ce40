//! Each case makes an input from a string of bytes, gives it to the public API, and checks what
//! comes back. The property tests draw those bytes from a seed, and `fuzz/` has libFuzzer do it.
//!
//! A case returns a word for the way that it went, so that a test can tell that its inputs get past
//! the first check.

pub mod abi_calls;
pub mod abi_requests;
pub mod cells;
pub mod components;
mod dice;
pub(crate) mod documents;
pub mod faults;
pub(crate) mod imports;
pub mod journals;
pub mod mcp_configs;
pub mod missions;
pub mod modules;
pub mod openapi;
pub mod patterns;
pub mod policies;
mod relay;
pub mod rest_calls;
pub mod scripts;
pub mod signatures;
pub mod skills;
pub mod sources;
pub mod tasks;
pub mod units;
pub(crate) mod world;

pub use dice::Dice;
pub use world::wait;
