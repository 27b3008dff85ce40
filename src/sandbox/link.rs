//! Holding a module to the ABI before any of it runs.

use wasmtime::{Engine, ExternType, InstancePre, Linker, Module, UnknownImportError};

use super::cache::CacheFile;
use super::code::{Compiled, Linked};
use super::compile::HOW_TO_BUILD;
use super::{Guest, abi, wasi};
use crate::base::text::clip;
use crate::{Error, Result};

/// An engine, and the imports that its guests get.
pub(super) struct LinkedEngine {
    pub engine: Engine,
    linker: Linker<Guest>,
    /// Made for the first component, so that no other guest waits for it.
    #[cfg(feature = "component")]
    components: super::component::LazyLinker,
}

impl LinkedEngine {
    pub fn new(engine: Engine) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(&engine);
        abi::link(&mut linker)?;
        wasi::link(&mut linker)?;
        Ok(Self {
            engine,
            linker,
            #[cfg(feature = "component")]
            components: Default::default(),
        })
    }

    /// Loads native code that our own compiler made. It fails if the code is for another engine.
    #[allow(unsafe_code)]
    pub fn load(&self, code: &[u8]) -> wasmtime::Result<Compiled> {
        // SAFETY: `code` comes from our compiler, by way of this build, a pipe, or the checksummed
        // cache in a folder that only this user or root can write. A guest's bytes never get here.
        unsafe {
            match Engine::detect_precompiled(code) {
                #[cfg(feature = "component")]
                Some(wasmtime::Precompiled::Component) => {
                    let loaded = wasmtime::component::Component::deserialize(&self.engine, code);
                    loaded.map(Compiled::Component)
                }
                _ => Module::deserialize(&self.engine, code).map(Compiled::Module),
            }
        }
    }

    /// As [`load`](Self::load), but maps the cache's file, which is much quicker than copying it.
    #[allow(unsafe_code)]
    pub fn map(&self, entry: &CacheFile) -> wasmtime::Result<Module> {
        // SAFETY: as in `load`. Nor does the file change under us: entries are replaced by rename.
        unsafe { Module::deserialize_open_file(&self.engine, entry.file.try_clone()?) }
    }

    pub fn link(&self, compiled: &Compiled) -> Result<Linked> {
        match compiled {
            Compiled::Module(module) => self.link_module(module).map(Linked::Module),
            #[cfg(feature = "component")]
            Compiled::Component(component) => {
                self.components.link(component).map(Linked::Component)
            }
        }
    }

    fn link_module(&self, module: &Module) -> Result<InstancePre<Guest>> {
        let bindgen =
            |name: &str| name.contains("wbindgen") || name == "wbg" || name.ends_with("_bg.js");
        if module.imports().any(|import| bindgen(import.module()) || bindgen(import.name())) {
            return Err(Error::invalid(
                "the strategy is a wasm-bindgen module, which needs JavaScript",
            )
            .with_help(HOW_TO_BUILD));
        }
        let linked = self.linker.instantiate_pre(module).map_err(|cause| match cause
            .downcast_ref::<UnknownImportError>(
        ) {
            Some(import) => unknown_import(import.module(), import.name()),
            None => Error::invalid(clip(&format!("{cause:#}"), 500))
                .with_help("declare the import as docs/reference/sdk.md gives it"),
        })?;
        let runnable = matches!(module.get_export("_start"),
            Some(ExternType::Func(start)) if start.params().len() + start.results().len() == 0);
        if !runnable {
            let message = "the module is a library, not a command: it exports no `_start` function \
                           without parameters and results";
            return Err(Error::invalid(message).with_help(HOW_TO_BUILD));
        }
        // A module that can only exit has no pointers to hand us.
        let has_memory = matches!(module.get_export("memory"), Some(ExternType::Memory(_)));
        if !has_memory && module.imports().any(|import| import.name() != "proc_exit") {
            return Err(Error::invalid("this module does not export its memory as `memory`")
                .with_help(r#"add (export "memory") to it"#));
        }
        Ok(linked)
    }
}

/// Refuses a strategy that imports what is the interpreters' alone.
pub(super) fn refuse_private_imports(module: &Module) -> Result<()> {
    match module.imports().find(|import| import.module() == abi::SCRIPT_MODULE) {
        Some(import) => Err(unknown_import(import.module(), import.name())),
        None => Ok(()),
    }
}

fn unknown_import(module: &str, name: &str) -> Error {
    let (module, name) = (clip(module, 100), clip(name, 100));
    Error::invalid(format!(
        "this module imports `{module}::{name}`, which the sandbox does not have"
    ))
    .with_help(format!(
        "only `{}` and `{}` can be imported; {HOW_TO_BUILD}",
        wasi::MODULE,
        abi::MODULE
    ))
}
