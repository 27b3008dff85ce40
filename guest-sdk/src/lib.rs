//! Write a strategy in Rust.

#[doc(hidden)]
pub mod raw;
