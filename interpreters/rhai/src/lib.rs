//! The Rhai interpreter, as a guest of the sandbox. `interpreters/build` turns it into `rhai.wasm`.
//!
//! A script is parsed ([`script`]), searched for likely mistakes ([`lint`]), adjusted where stock
//! Rhai would give a wrong answer in silence ([`rewrite`]) and run against the [`library`],
//! with short cuts through plain arithmetic ([`formula`]) and around needless copies
//! ([`in_place`]). What goes wrong is put into words by [`explain`].
#![cfg(target_os = "wasi")]

mod allocator;
mod chain;
mod closure;
mod compare_bytes;
mod diagnostic;
mod engine;
mod explain;
mod formula;
mod in_place;
mod json;
mod library;
mod lint;
mod modules;
mod near_keys;
mod rewrite;
mod script;
mod syscalls;

use strategy_interpreter as host;

#[allow(unsafe_code, reason = "the host finds these by name")]
mod exports {
    /// Runs once, before the snapshot is taken, and must call no import.
    #[unsafe(no_mangle)]
    extern "C" fn initialize() {
        std::panic::set_hook(Box::new(|panic| crate::explain::panic(panic).fail()));
        crate::engine::get();
        crate::allocator::start_afresh();
    }

    #[unsafe(no_mangle)]
    extern "C" fn _start() {
        crate::script::run();
    }

    #[unsafe(no_mangle)]
    extern "C" fn check() {
        crate::script::check();
    }
}
