//! Compiles the interpreters to native code under the feature `precompiled`, and lists that code
//! for src/sandbox/shipped.rs.

#[cfg(feature = "precompiled")]
#[path = "src/sandbox/nans/mod.rs"]
#[expect(dead_code, reason = "its version is for the cache")]
mod nans;
#[cfg(feature = "precompiled")]
#[path = "interpreters/precompile.rs"]
mod precompile;
#[cfg(feature = "precompiled")]
#[path = "src/sandbox/settings.rs"]
mod settings;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    #[cfg(feature = "precompiled")]
    let rows = precompile::all(&out).unwrap_or_else(|cause| panic!("{cause:?}"));
    #[cfg(not(feature = "precompiled"))]
    let rows = "";
    fs::write(out.join("shipped.rs"), format!("&[{rows}]")).expect("OUT_DIR is writable");
}
