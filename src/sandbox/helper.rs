//! The compile helper's own side: a length and a module on stdin, native code on stdout.

use std::io::{self, Read, Write};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::compile::{INVALID, precompile};
use super::engine;

const MEMORY_BYTES: u64 = 4 << 30;

/// Compiles one module, and gives the process's exit status.
pub(crate) fn serve_as_helper() -> u8 {
    let limit = getrlimit(Resource::Data);
    let current = Some(limit.current.map_or(MEMORY_BYTES, |now| now.min(MEMORY_BYTES)));
    let _ = setrlimit(Resource::Data, Rlimit { current, ..limit });
    compile_stdin().unwrap_or_else(|cause| {
        eprintln!("{cause}");
        1
    })
}

fn compile_stdin() -> io::Result<u8> {
    let (mut length, mut module) = ([0; 8], Vec::new());
    io::stdin().read_exact(&mut length)?;
    io::stdin().take(u64::from_le_bytes(length)).read_to_end(&mut module)?;
    // Stdin ends only if the parent has died.
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(1);
    });
    let engine = engine::plain().map_err(|cause| io::Error::other(cause.to_string()))?;
    match precompile(&engine, &module) {
        Ok(code) => io::stdout().write_all(&code).and_then(|()| io::stdout().flush()).map(|()| 0),
        Err(refusal) => {
            serde_json::to_writer(io::stderr(), refusal.diagnostic())?;
            Ok(INVALID)
        }
    }
}
