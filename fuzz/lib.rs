//! The cases of the property tests, for libFuzzer to drive. docs/testing.md says how.
#![cfg(feature = "cases")]

#[path = "../tests/it/hardening/cases/mod.rs"]
pub mod cases;

/// What the cases take from the tests' module of this name.
mod support {
    use std::sync::LazyLock;

    use strategy_runtime::{Runtime, RuntimeBuilder};

    pub fn builder() -> RuntimeBuilder {
        let cache = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/fuzz-code-cache");
        Runtime::builder().cache(Some(cache.into()))
    }

    pub fn runtime() -> &'static Runtime {
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| builder().pool(4).build().unwrap());
        &RUNTIME
    }
}
