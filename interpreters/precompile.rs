//! The build script's work: each interpreter as native code, for the target's baseline processor.

use std::io::Read;
use std::path::Path;
use std::{env, fs};

use flate2::bufread::GzDecoder;
use wasmtime::{Engine, Result};

use crate::{nans, settings};

/// Writes the code into `out`, and gives the rows of its table as Rust source.
pub fn all(out: &Path) -> Result<String> {
    let target = env::var("TARGET")?;
    let engine = match baseline_engine(&target) {
        Ok(engine) => engine,
        Err(cause) if target != env::var("HOST")? => {
            println!(
                "cargo::warning=each interpreter will be compiled on its first run, as that cannot \
                 be done now for {target}: {cause}. The feature `cross` adds x86-64 and ARM64"
            );
            return Ok(String::new());
        }
        Err(cause) => return Err(cause),
    };
    let mut rows = String::new();
    for module in modules()? {
        println!("cargo::rerun-if-changed=interpreters/{module}");
        println!("cargo::rerun-if-changed=interpreters/{module}.sha256");
        let hash = fs::read_to_string(format!("interpreters/{module}.sha256"))?;
        let code = engine.precompile_module(&nans::canonicalise(&read(&module)?)?)?;
        fs::write(out.join(&module), code)?;
        let path = format!(r#"concat!(env!("OUT_DIR"), "/{module}")"#);
        rows += &format!("({hash:?}, include_bytes!({path})),");
    }
    Ok(rows)
}

/// With a target named, nothing is taken from the processor that builds.
#[allow(unsafe_code)]
fn baseline_engine(target: &str) -> Result<Engine> {
    let mut config = settings::for_code();
    config.target(target)?;
    if target.starts_with("x86_64") {
        // SAFETY: wasmtime refuses to load code that needs more than the processor has.
        unsafe { config.cranelift_flag_enable("x86-64-v3") };
    }
    Engine::new(&config)
}

/// The file of each interpreter in this build: Rhai's, and those whose feature is on.
fn modules() -> Result<Vec<String>> {
    let features = env::var("CARGO_CFG_FEATURE")?;
    let is_wanted = |name: &str| name == "rhai" || features.split(',').any(|it| it == name);
    let mut modules = Vec::new();
    for entry in fs::read_dir("interpreters")? {
        if let Some(module) = entry?.file_name().to_string_lossy().strip_suffix(".sha256")
            && module.split('.').next().is_some_and(is_wanted)
        {
            modules.push(module.to_owned());
        }
    }
    modules.sort();
    Ok(modules)
}

fn read(module: &str) -> Result<Vec<u8>> {
    let bytes = fs::read(format!("interpreters/{module}"))?;
    if !module.ends_with(".gz") {
        return Ok(bytes);
    }
    let mut unpacked = Vec::new();
    GzDecoder::new(&*bytes).read_to_end(&mut unpacked)?;
    Ok(unpacked)
}
