//! `Strategy`: a program to run.

use std::path::Path;
use std::sync::Arc;

use crate::base::text::{MAX_TEXT_BYTES, decode, normalise, read_bytes};
use crate::journal::{MAX_MODULE_BYTES, Module, Program};
use crate::language::{self, Language, RHAI};
use crate::sandbox::Executable;
use crate::{Error, Journal, Result, Store};

/// A WebAssembly module or a script. Cheap to clone.
///
/// Making one parses nothing. A [`Runtime`](crate::Runtime) compiles it when it first runs or
/// checks it, and keeps the code.
#[derive(Clone, Debug)]
pub struct Strategy {
    pub(crate) program: Arc<Program>,
    pub(crate) module: Module,
    /// `None` for a module.
    pub(crate) language: Option<&'static Language>,
    /// Where it was read from, for errors.
    file: Option<Arc<Path>>,
}

impl Strategy {
    /// A Rhai script.
    pub fn rhai(source: &str) -> Self {
        Self::in_language(&RHAI, source)
    }

    /// A Python script.
    #[cfg(feature = "python")]
    pub fn python(source: &str) -> Self {
        Self::in_language(&crate::language::PYTHON, source)
    }

    /// A JavaScript script.
    #[cfg(feature = "javascript")]
    pub fn javascript(source: &str) -> Self {
        Self::in_language(&crate::language::JAVASCRIPT, source)
    }

    /// A TypeScript script. Its types are removed, and not checked.
    #[cfg(feature = "javascript")]
    pub fn typescript(source: &str) -> Self {
        Self::in_language(&crate::language::TYPESCRIPT, source)
    }

    /// A WASI command, as binary or as text: a preview 1 module, or a 0.2 component.
    pub fn wasm(module: impl Into<Vec<u8>>) -> Self {
        Self::new("module.wasm", Module::new(module.into()), None)
    }

    /// Reads a module (`.wasm`, `.wat`) or a script (`.rhai`, `.py`, `.js`, `.mjs`, `.ts`).
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file_in(path.as_ref(), None)
    }

    /// As `from_file`. `language` is that of a file whose name does not say what it holds.
    pub(crate) fn from_file_in(path: &Path, language: Option<&'static Language>) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let strategy =
            Self::read(path, language).map_err(|error| error.in_file(path))?.named(&name);
        Ok(Self { file: Some(path.into()), ..strategy })
    }

    /// Sets the name that reports show, and that the guest gets as its first argument.
    pub fn named(self, name: &str) -> Self {
        let script = self.language.zip(self.program.script.clone());
        Self { file: self.file, ..Self::new(name, self.module, script) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.program.name
    }

    /// Its source, if it is a script.
    pub fn script(&self) -> Option<&str> {
        self.program.script.as_deref()
    }

    /// The name of its language, such as `rhai` or `python`, if it is a script.
    pub fn language(&self) -> Option<&str> {
        self.language.map(|language| language.id)
    }

    pub(crate) fn in_language(language: &'static Language, source: &str) -> Self {
        let interpreter = Module::built_in(language.interpreter);
        let source = language.without_fence(normalise(source));
        Self::new(&language.file_name("script"), interpreter, Some((language, source)))
    }

    /// A script as it was saved, in any encoding that people use.
    pub(crate) fn from_saved_script(language: &'static Language, bytes: &[u8]) -> Result<Self> {
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(Error::invalid("the script is larger than 16 MiB"));
        }
        let strategy = Self::in_language(language, &decode(bytes)?);
        if strategy.script().is_some_and(|source| source.trim().is_empty()) {
            let help = format!("`strategy primer {}` shows how to write one", language.id);
            return Err(Error::invalid("the script is empty").with_help(help));
        }
        Ok(strategy)
    }

    /// The program of a recorded run, with the interpreter that it ran on.
    pub(crate) fn recorded(journal: &Journal, store: Option<&Store>) -> Result<Self> {
        let program = Arc::clone(&journal.start.program);
        let language = program.language()?;
        let module = match language.map(|language| language.interpreter) {
            Some(current) if current.hash == program.module => Module::built_in(current),
            _ => journal.module(store)?,
        };
        Ok(Self { program, module, language, file: None })
    }

    /// The same script on another build of its interpreter.
    pub(super) fn on_interpreter(self, module: Module) -> Self {
        let script = self.language.zip(self.program.script.clone());
        Self { file: self.file, ..Self::new(&self.program.name, module, script) }
    }

    pub(crate) fn executable(&self) -> Executable<'_> {
        Executable { module: &self.module, interprets: self.language }
    }

    /// Names this strategy's file in an error about it.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match &self.file {
            Some(file) if error.file().is_none() => error.in_file(&**file),
            _ => error,
        }
    }

    fn new(name: &str, module: Module, script: Option<(&'static Language, String)>) -> Self {
        let (language, script) = script.unzip();
        let program = Program {
            name: name.into(),
            module: module.hash.to_string(),
            script,
            language: language.map(|language| language.id.into()),
        };
        Self { program: Arc::new(program), module, language, file: None }
    }

    fn read(path: &Path, language: Option<&'static Language>) -> Result<Self> {
        if path.is_dir() {
            let help = "`strategy build DIR` compiles a crate, and prints the module to run";
            return Err(Error::invalid("this is a folder, not a strategy").with_help(help));
        }
        let bytes = read_bytes(path, MAX_MODULE_BYTES)?;
        match language {
            None => Self::from_saved(path, bytes),
            Some(language) if language::is_strategy_file(path) || bytes.starts_with(b"\0asm") => {
                Self::from_saved(path, bytes)?.expected_in(language)
            }
            Some(language) => Self::from_saved_script(language, &bytes),
        }
    }

    /// Refuses a file that is not in the language that was named beside it.
    pub(crate) fn expected_in(self, language: &Language) -> Result<Self> {
        if self.language() == Some(language.id) {
            return Ok(self);
        }
        let what = self.language.map_or("a module", |own| own.title);
        let message = format!("this file is {what}, but the language given is {}", language.id);
        Err(Error::invalid(message).with_help("leave the language out, or rename the file"))
    }

    /// The content of a file of this name.
    pub(crate) fn from_saved(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match (extension.as_str(), Language::of_file(path)) {
            _ if bytes.starts_with(b"\0asm") => Ok(Self::wasm(bytes)),
            ("wasm", _) => Ok(Self::wasm(bytes)),
            ("wat", _) => Ok(Self::wasm(decode(&bytes)?)),
            (_, Some(language)) => Self::from_saved_script(language, &bytes),
            ("", _) if bytes.starts_with(b"#!") => Self::from_saved_script(language::DEFAULT, &bytes),
            _ => Err(Error::invalid(format!("a strategy is a {} file", language::strategy_file_kinds())).with_help(
                "rename it if it is one of those; for Rust source, use `strategy new` and `strategy build`",
            )),
        }
    }
}
