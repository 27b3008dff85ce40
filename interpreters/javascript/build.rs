//! The linker's flags.

fn main() {
    // Pages of the stack that a run never touches cost nothing.
    println!("cargo:rustc-link-arg=-zstack-size=4194304");
    // src/hooks.rs has the replacements, and their reasons.
    for symbol in ["__wasi_clock_time_get", "__wasi_random_get", "JS_ThrowRangeError"] {
        println!("cargo:rustc-link-arg=--wrap={symbol}");
    }
}
