//! The JavaScript and TypeScript interpreter, as a guest of the sandbox.
//!
//! A script is turned into a module that QuickJS can run ([`source`]), and imports from the
//! libraries through [`modules`]. Its globals are written in JavaScript, in `prelude/`, over the
//! functions of [`native`]. [`engine`] sets all that up before the snapshot is taken.
#![cfg(target_os = "wasi")]

mod advice;
mod cell;
mod check;
mod diagnostic;
mod engine;
mod hooks;
mod host;
mod modules;
mod native;
mod quickjs;
mod script;
mod source;

#[allow(unsafe_code, reason = "the host finds these by name")]
mod exports {
    /// Runs once, before the snapshot is taken, and must call no import.
    #[unsafe(no_mangle)]
    extern "C" fn initialize() {
        crate::engine::initialize();
    }

    #[unsafe(no_mangle)]
    extern "C" fn _start() {
        crate::engine::with(crate::script::run);
    }

    #[unsafe(no_mangle)]
    extern "C" fn cell() {
        crate::engine::with(crate::cell::run);
    }

    #[unsafe(no_mangle)]
    extern "C" fn check() {
        crate::engine::with(crate::check::script);
    }
}
