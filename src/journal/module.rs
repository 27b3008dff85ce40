//! A WebAssembly module, known by its hash.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::language::Interpreter;

/// The most that a module may hold, as binary or as text.
pub(crate) const MAX_MODULE_BYTES: u64 = 128 << 20;

/// How an exported journal's module line starts. The line is outside the chain, since the first
/// line already holds the module's hash.
pub(super) const LINE_START: &[u8] = br#"{"type":"module""#;

/// A module or a component as its author gave it, binary or text, or an interpreter. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Module {
    pub hash: Arc<str>,
    pub bytes: Arc<Cow<'static, [u8]>>,
}

impl Module {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { hash: hex::encode(Sha256::digest(&bytes)).into(), bytes: Arc::new(bytes.into()) }
    }

    pub fn built_in(interpreter: &Interpreter) -> Self {
        Self { hash: interpreter.hash.into(), bytes: Arc::new(interpreter.module.into()) }
    }

    pub(super) fn from_line(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Line<'a> {
            base64: &'a str,
        }
        let line: Line<'_> = serde_json::from_slice(line).ok()?;
        BASE64_STANDARD.decode(line.base64).ok().map(Self::new)
    }

    pub(super) fn write_line(&self, cells: &[String], mut to: impl Write) -> io::Result<()> {
        to.write_all(LINE_START)?;
        if !cells.is_empty() {
            to.write_all(br#","cells":"#)?;
            serde_json::to_writer(&mut to, cells)?;
        }
        writeln!(to, r#","base64":"{}"}}"#, BASE64_STANDARD.encode(&**self.bytes))
    }
}

/// The journals that a module line carries beside its module.
pub(super) fn cells_in_line(line: &[u8]) -> Vec<String> {
    #[derive(Deserialize)]
    struct Line {
        cells: Vec<String>,
    }
    serde_json::from_slice(line).map(|line: Line| line.cells).unwrap_or_default()
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.hash).finish()
    }
}
