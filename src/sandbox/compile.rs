//! Turning a module into native code: in this process, or in a helper that can be killed.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;

use flate2::bufread::GzDecoder;
use tokio::io::AsyncWriteExt;
use wasmparser::{Parser, Validator, WasmFeatures};
use wasmtime::Engine;
use wast::parser::ParseBuffer;

use super::nans;
use crate::base::text::clip;
use crate::journal::{MAX_MODULE_BYTES, Module};
use crate::{Error, ErrorKind, Result};

/// The argument that makes the `strategy` command a compile helper.
pub(crate) const HELPER_ARGUMENT: &str = "__compile";
/// The helper's exit status for a module that is at fault. Its stderr is then a `Diagnostic`.
pub(super) const INVALID: u8 = 2;

pub(super) const HOW_TO_BUILD: &str = "build a WASI preview 1 command: `strategy build DIR`, \
    `cargo build --target wasm32-wasip1` on a binary crate, or `clang --target=wasm32-wasi`";
const LEGACY_EXCEPTIONS: &str = "it has the old encoding of exceptions: compile it with \
    `-mllvm -wasm-use-legacy-eh=false`, or convert it with `wasm-opt --translate-to-exnref`";

/// Says what a file is, if its first bytes show that it is not WebAssembly. Parses nothing.
pub(super) fn sniff(bytes: &[u8]) -> Result<()> {
    let what = match bytes {
        _ if bytes.len() as u64 > MAX_MODULE_BYTES => "the module is larger than 128 MiB",
        _ if bytes.trim_ascii_start().is_empty() => "the file is empty",
        [0, b'a', b's', b'm', ..] => return Ok(()),
        _ if matches!(bytes.trim_ascii_start(), [b'(' | b';', ..]) => return Ok(()),
        [0x7F, b'E', b'L', b'F', ..] | [b'M', b'Z', ..] | [0xCF, 0xFA, 0xED, 0xFE, ..] => {
            "the module is a native program, not WebAssembly"
        }
        _ if bytes.starts_with(b"version https://git-lfs") => {
            return Err(
                Error::invalid("the file is a Git LFS pointer").with_help("run `git lfs pull`")
            );
        }
        _ => "the module is not WebAssembly",
    };
    Err(Error::invalid(what).with_help(HOW_TO_BUILD))
}

/// Compiles on a thread of its own, which nothing can stop, and which no shutdown waits for.
pub(super) async fn in_process(engine: &Engine, module: &Module) -> Result<Vec<u8>> {
    let (engine, module) = (engine.clone(), module.clone());
    let (sender, compiled) = tokio::sync::oneshot::channel();
    let compile = move || drop(sender.send(precompile(&engine, &module.bytes)));
    let thread = std::thread::Builder::new().name("compile".into()).stack_size(8 << 20);
    thread
        .spawn(compile)
        .map_err(|cause| Error::host(format!("cannot start compiling: {cause}")))?;
    compiled.await.map_err(|_| Error::host("the compiler crashed"))?
}

/// Compiles in a child process, which dies when this future is dropped.
pub(super) async fn in_helper(helper: &Path, module: &Module) -> Result<Vec<u8>> {
    let failed = |cause: io::Error| {
        Error::host(format!("the compile helper failed: {cause}")).in_file(helper)
    };
    let mut command = tokio::process::Command::new(helper);
    // In a group of its own, Ctrl-C reaches it through us, as a cancellation and not as a crash.
    command.arg(HELPER_ARGUMENT).kill_on_drop(true).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(failed)?;
    // The pipe stays open until we are done: its end tells the helper that nobody is waiting.
    let mut stdin = child.stdin.take().expect("stdin is piped");
    stdin.write_all(&(module.bytes.len() as u64).to_le_bytes()).await.map_err(failed)?;
    stdin.write_all(&module.bytes).await.map_err(failed)?;
    let output = child.wait_with_output().await.map_err(failed)?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if code == i32::from(INVALID) => {
            let refusal = serde_json::from_str(&complaint).map_err(|cause| failed(cause.into()))?;
            Err(Error::new(ErrorKind::Invalid, refusal))
        }
        _ if complaint.contains("memory allocation") => {
            Err(Error::invalid("the compiler ran out of memory on this module")
                .with_help("build it with optimisation, or split its largest functions"))
        }
        _ => Err(failed(io::Error::other(format!("{}: {}", output.status, clip(&complaint, 300))))),
    }
}

/// Native code, or what the module's author should be told.
pub(super) fn precompile(engine: &Engine, module: &[u8]) -> Result<Vec<u8>> {
    let module = unpack(module)?;
    let binary = if module.starts_with(b"\0asm") { module } else { assemble(&module)?.into() };
    if Parser::is_component(&binary) {
        #[cfg(feature = "component")]
        return super::component::precompile(engine, &binary);
        #[cfg(not(feature = "component"))]
        return Err(Error::invalid("this is a component, and this build runs only core modules")
            .with_help(format!("turn on the cargo feature `component`, or {HOW_TO_BUILD}")));
    }
    let compile = || {
        wasmtime::Module::validate(engine, &binary)?;
        engine.precompile_module(&nans::canonicalise(&binary)?)
    };
    compile().map_err(|cause| {
        // Splitting a module into its sections asks nothing of what it holds.
        if let Some(damage) = Parser::new(0).parse_all(&binary).find_map(Result::err) {
            return Error::invalid(format!("the module is truncated or damaged: {damage}"))
                .with_help("copy it again, or rebuild it with `strategy build DIR`");
        }
        let cause = format!("{cause:#}");
        let first_line = clip(cause.lines().next().unwrap_or_default(), 2000);
        let help = if needs_legacy_exceptions(&binary) {
            LEGACY_EXCEPTIONS.to_owned()
        } else {
            format!("threads, GC and 64-bit memories are off; {HOW_TO_BUILD}")
        };
        Error::invalid(format!("this module cannot run here: {first_line}")).with_help(help)
    })
}

fn needs_legacy_exceptions(binary: &[u8]) -> bool {
    let is_valid = |features| Validator::new_with_features(features).validate_all(binary).is_ok();
    !is_valid(WasmFeatures::WASM3)
        && is_valid(WasmFeatures::WASM3 | WasmFeatures::LEGACY_EXCEPTIONS)
}

/// A large interpreter is embedded, stored and exported in gzip's form, and unpacked only to compile.
pub(super) fn is_packed(module: &[u8]) -> bool {
    module.starts_with(b"\x1F\x8B")
}

fn unpack(module: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !is_packed(module) {
        return Ok(module.into());
    }
    let mut unpacked = Vec::new();
    let read = GzDecoder::new(module).take(MAX_MODULE_BYTES + 1).read_to_end(&mut unpacked);
    read.map_err(|cause| Error::invalid(format!("the module is truncated or damaged: {cause}")))?;
    if unpacked.len() as u64 > MAX_MODULE_BYTES {
        return Err(Error::invalid("the module is larger than 128 MiB when unpacked"));
    }
    Ok(unpacked.into())
}

/// Turns WebAssembly text into binary.
fn assemble(text: &[u8]) -> Result<Vec<u8>> {
    let invalid = |cause: &str| {
        Error::invalid(format!("the module is not valid WebAssembly text: {}", clip(cause, 2000)))
    };
    let text = str::from_utf8(text).map_err(|cause| invalid(&cause.to_string()))?;
    let encode = || wast::parser::parse::<wast::Wat<'_>>(&ParseBuffer::new(text)?)?.encode();
    encode().map_err(|cause: wast::Error| {
        let (line, column) = cause.span().linecol_in(text);
        let before = text.lines().nth(line).and_then(|line| line.get(..column));
        invalid(&cause.message()).at(line + 1, before.map_or(column, |s| s.chars().count()) + 1)
    })
}
