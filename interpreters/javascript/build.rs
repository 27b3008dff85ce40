//! The linker's flags.

fn main() {
    // This comes first, so the linker has no use for the unchanged quickjs.c of rquickjs-sys.
    let engine = std::env::var("STRATEGY_ENGINE").expect("recipe.sh builds the engine");
    println!("cargo:rerun-if-changed={engine}/libengine.a");
    println!("cargo:rustc-link-search={engine}");
    println!("cargo:rustc-link-lib=static:+whole-archive=engine");
    // Pages of the stack that a run never touches cost nothing.
    println!("cargo:rustc-link-arg=-zstack-size=4259840");
    // src/hooks.rs has the replacements, and their reasons.
    for symbol in ["__wasi_clock_time_get", "__wasi_random_get", "JS_ThrowRangeError"] {
        println!("cargo:rustc-link-arg=--wrap={symbol}");
    }
}
