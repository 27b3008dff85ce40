//! `Strategy`: a program to run.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use crate::base::text::{MAX_TEXT_BYTES, decode, normalise, read_bytes};
use crate::journal::{MAX_MODULE_BYTES, Module, Program};
use crate::sandbox::Executable;
use crate::{Error, Journal, Result, Store};

static INTERPRETER: LazyLock<Module> = LazyLock::new(|| Module {
    hash: include_str!("../../interpreters/rhai.wasm.sha256").into(),
    bytes: Arc::new(Cow::Borrowed(include_bytes!("../../interpreters/rhai.wasm"))),
});

/// A WebAssembly module or a Rhai script. Cheap to clone.
///
/// Making one parses nothing. A [`Runtime`](crate::Runtime) compiles it when it first runs or
/// checks it, and keeps the code.
#[derive(Clone, Debug)]
pub struct Strategy {
    pub(crate) program: Arc<Program>,
    pub(crate) module: Module,
    /// Where it was read from, for errors.
    file: Option<Arc<Path>>,
}

impl Strategy {
    /// A Rhai script.
    pub fn rhai(source: &str) -> Self {
        Self::new("script.rhai", INTERPRETER.clone(), Some(normalise(source)))
    }

    /// A WASI preview 1 command, as binary or as text.
    pub fn wasm(module: impl Into<Vec<u8>>) -> Self {
        Self::new("module.wasm", Module::new(module.into()), None)
    }

    /// Reads a `.wasm`, `.wat` or `.rhai` file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let strategy = Self::read(path).map_err(|error| error.in_file(path))?.named(&name);
        Ok(Self { file: Some(path.into()), ..strategy })
    }

    /// Sets the name that reports show, and that a WASI program gets as its first argument.
    pub fn named(self, name: &str) -> Self {
        Self { file: self.file, ..Self::new(name, self.module, self.program.script.clone()) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.program.name
    }

    /// Its source, if it is a script.
    pub fn script(&self) -> Option<&str> {
        self.program.script.as_deref()
    }

    /// A script as it was saved, in any encoding that people use.
    pub(crate) fn from_saved_script(bytes: &[u8]) -> Result<Self> {
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(Error::invalid("the script is larger than 16 MiB"));
        }
        match decode(bytes)? {
            source if source.trim().is_empty() => {
                Err(Error::invalid("the script is empty").with_help("`strategy primer` shows Rhai"))
            }
            source => Ok(Self::rhai(&source)),
        }
    }

    /// The program of a recorded run, with the interpreter that it ran on.
    pub(crate) fn recorded(journal: &Journal, store: Option<&Store>) -> Result<Self> {
        let program = Arc::clone(&journal.start.program);
        let current = *program.module == *INTERPRETER.hash;
        let module = if current { INTERPRETER.clone() } else { journal.module(store)? };
        Ok(Self { program, module, file: None })
    }

    pub(crate) fn executable(&self) -> Executable<'_> {
        Executable { module: &self.module, interprets: self.program.script.is_some() }
    }

    /// Names this strategy's file in an error about it.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match &self.file {
            Some(file) if error.file().is_none() => error.in_file(&**file),
            _ => error,
        }
    }

    fn new(name: &str, module: Module, script: Option<String>) -> Self {
        let program = Program { name: name.into(), module: module.hash.to_string(), script };
        Self { program: Arc::new(program), module, file: None }
    }

    fn read(path: &Path) -> Result<Self> {
        if path.is_dir() {
            let help = "`strategy build DIR` compiles a crate, and prints the module to run";
            return Err(Error::invalid("this is a folder, not a strategy").with_help(help));
        }
        Self::from_saved(path, read_bytes(path, MAX_MODULE_BYTES)?)
    }

    /// The content of a file of this name.
    pub(crate) fn from_saved(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            _ if bytes.starts_with(b"\0asm") => Ok(Self::wasm(bytes)),
            "wasm" => Ok(Self::wasm(bytes)),
            "wat" => Ok(Self::wasm(decode(&bytes)?)),
            "rhai" => Self::from_saved_script(&bytes),
            "" if bytes.starts_with(b"#!") => Self::from_saved_script(&bytes),
            _ => Err(Error::invalid("a strategy is a .wasm, .wat or .rhai file").with_help(
                "rename it if it is one of those; for Rust source, use `strategy new` and `strategy build`",
            )),
        }
    }
}
