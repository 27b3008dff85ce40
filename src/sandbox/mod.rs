//! The only code that names wasmtime: compiling, caching, limits, the ABI, WASI and components.

mod abi;
mod cache;
mod call;
mod code;
mod compile;
#[cfg(feature = "component")]
mod component;
mod engine;
mod helper;
mod instance;
mod link;
mod meter;
mod nans;
mod settings;
mod shipped;
mod trap;
mod wasi;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::{OnceCell, Semaphore};
use tracing::Instrument;

pub(crate) use self::cache::Cache;
use self::code::{Compiled, Linked};
use self::instance::Guest;
pub(crate) use self::instance::{Instance, InstanceSlot};
use self::link::LinkedEngine;
pub(crate) use self::meter::MemoryBudget;
pub(crate) use self::{compile::HELPER_ARGUMENT, helper::serve_as_helper};
use crate::base::sync::lock;
use crate::journal::Module;
use crate::journal::progress::Watcher;
use crate::language::Language;
use crate::{Error, ErrorKind, Progress, Result};

/// How many compiled modules stay in memory. The rest come back from the cache on disk.
const LOADED_MODULES: usize = 64;

pub(crate) struct Sandbox {
    plain: LinkedEngine,
    pool: Option<(LinkedEngine, Arc<Semaphore>)>,
    pub cache: Option<Cache>,
    pub helper: Option<PathBuf>,
    pub memory: Option<Arc<dyn MemoryBudget>>,
    /// Told of each module that is about to be compiled, whoever asked for it.
    pub on_compile: Option<fn(Executable<'_>)>,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    /// Each module's code, by its hash, and the value of `uses` when it was last wanted.
    code: HashMap<Arc<str>, (Arc<OnceCell<Code>>, u64)>,
    uses: u64,
}

/// A compiled module or component that meets the ABI.
struct Code {
    /// `None` without a pool, or if the module does not fit its slots.
    pooled: Option<Arc<Linked>>,
    /// Linked only when it is needed, if there is a pool.
    plain: OnceLock<Result<Arc<Linked>>>,
    starts_calls: OnceLock<bool>,
}

impl Code {
    fn plain(linked: Arc<Linked>) -> Self {
        Self { pooled: None, plain: OnceLock::from(Ok(linked)), starts_calls: OnceLock::new() }
    }
}

/// A module to run, and the language of the script that it interprets, if it does.
#[derive(Clone, Copy)]
pub(crate) struct Executable<'a> {
    pub module: &'a Module,
    pub interprets: Option<&'static Language>,
}

impl Sandbox {
    pub fn new(pool_slots: u32, cache: Option<PathBuf>, helper: Option<PathBuf>) -> Result<Self> {
        let plain = engine::plain().and_then(LinkedEngine::new).map_err(broken)?;
        let pool_slots = engine::affordable_slots(pool_slots);
        let pool = engine::pooled(pool_slots).map(LinkedEngine::new).transpose().map_err(broken)?;
        Ok(Self {
            cache: cache.map(|folder| Cache::new(folder, &plain.engine)),
            pool: pool.map(|engine| (engine, Arc::new(Semaphore::new(pool_slots as usize)))),
            plain,
            helper,
            memory: None,
            on_compile: None,
            loaded: Mutex::default(),
        })
    }

    /// A place to run a module, which is compiled first if need be. Runs that want the same module
    /// at once share one compilation.
    pub async fn slot(
        &self,
        executable: Executable<'_>,
        watcher: Option<&Watcher>,
    ) -> Result<InstanceSlot> {
        let cell = self.cell(&executable.module.hash);
        let code = cell.get_or_try_init(|| Box::pin(self.prepare(executable, watcher))).await?;
        let permit =
            self.pool.as_ref().zip(code.pooled.as_ref()).and_then(|((_, slots), pooled)| {
                slots.clone().try_acquire_many_owned(pooled.slots()).ok()
            });
        let (linked, permit) = match (&code.pooled, permit) {
            (Some(pooled), permit @ Some(_)) => (Arc::clone(pooled), permit),
            _ => (code.plain.get_or_init(|| self.unpool(code)).clone()?, None),
        };
        let starts_calls = *code.starts_calls.get_or_init(|| linked.starts_calls());
        let slot =
            InstanceSlot { linked, starts_calls, memory: self.memory.clone(), _permit: permit };
        if executable.interprets.is_none() {
            slot.linked.refuse_private_imports()?;
        }
        Ok(slot)
    }

    fn cell(&self, hash: &Arc<str>) -> Arc<OnceCell<Code>> {
        let mut loaded = lock(&self.loaded);
        let Loaded { code, uses } = &mut *loaded;
        *uses += 1;
        let (cell, last_use) = code.entry(Arc::clone(hash)).or_default();
        *last_use = *uses;
        let cell = Arc::clone(cell);
        if code.len() > LOADED_MODULES {
            // An interpreter stays, so that a burst of modules cannot make every script wait for it.
            let may_go = |hash: &str| Language::all().all(|it| it.interpreter.hash != hash);
            let oldest = code.iter().filter(|(hash, _)| may_go(hash)).map(|(_, it)| it.1).min();
            code.retain(|_, &mut (_, last_use)| Some(last_use) != oldest);
        }
        cell
    }

    async fn prepare(&self, executable: Executable<'_>, watcher: Option<&Watcher>) -> Result<Code> {
        let module = executable.module;
        if executable.interprets.is_none() || !compile::is_packed(&module.bytes) {
            compile::sniff(&module.bytes)?;
        }
        if let Some(loaded) = self.load_compiled(&module.hash) {
            return loaded;
        }
        if let Some(watcher) = watcher {
            watcher(Progress::Compiling);
        }
        if let Some(on_compile) = self.on_compile {
            on_compile(executable);
        }
        let span = tracing::info_span!("compile", module.bytes = module.bytes.len());
        let native = match &self.helper {
            Some(helper) => compile::in_helper(helper, module).instrument(span).await?,
            None => compile::in_process(&self.plain.engine, module).instrument(span).await?,
        };
        // Kept even if it breaks the ABI, so that refusing it again costs no second compilation.
        if let Some(cache) = &self.cache {
            cache.keep(&module.hash, &native);
        }
        self.load(&native)
    }

    /// The module's code from this build or from the cache, if either has code that runs here.
    fn load_compiled(&self, hash: &str) -> Option<Result<Code>> {
        let from_entry = |entry| self.load_entry(&entry).filter(runs_here);
        let cached = || from_entry(self.cache.as_ref()?.open(hash)?);
        let shipped = || Some(self.load(shipped::code(hash)?)).filter(runs_here);
        if !self.maps_code() {
            return shipped().or_else(cached);
        }
        // Only a file of its own can be mapped.
        let unpacked =
            || self.cache.as_ref()?.keep_if_it_loads(hash, shipped::code(hash)?, from_entry);
        cached().or_else(unpacked).or_else(shipped)
    }

    /// A host without a pool is short-lived, and maps a module if its disk allows. One with a pool
    /// takes a copy, which nothing that befalls the cache can harm. But only on Linux can sandboxes
    /// share the initial memory of a copy.
    fn maps_code(&self) -> bool {
        self.pool.is_none() || !cfg!(target_os = "linux")
    }

    fn load_entry(&self, entry: &cache::CacheFile) -> Option<Result<Code>> {
        let map = |engine: &LinkedEngine| engine.map(entry).map(Compiled::Module);
        match self.maps_code().then(|| self.load_with(map)) {
            Some(mapped) if runs_here(&mapped) => Some(mapped),
            _ => entry.read().ok().map(|native| self.load(&native)),
        }
    }

    fn load(&self, native: &[u8]) -> Result<Code> {
        self.load_with(|engine| engine.load(native))
    }

    /// Loads and links code: for the pool, if it fits there.
    fn load_with(
        &self,
        load: impl Fn(&LinkedEngine) -> wasmtime::Result<Compiled>,
    ) -> Result<Code> {
        if let Some((pool, _)) = &self.pool
            && let Ok(compiled) = load(pool)
        {
            return Ok(Code {
                pooled: Some(Arc::new(pool.link(&compiled)?)),
                plain: OnceLock::new(),
                starts_calls: OnceLock::new(),
            });
        }
        self.plain.link(&load(&self.plain).map_err(broken)?).map(Arc::new).map(Code::plain)
    }

    /// The same code again, for a run that finds the pool full.
    fn unpool(&self, code: &Code) -> Result<Arc<Linked>> {
        let pooled = code.pooled.as_ref().expect("code is linked for one engine from the start");
        let compiled = pooled.serialize().and_then(|native| self.plain.load(&native));
        self.plain.link(&compiled.map_err(broken)?).map(Arc::new)
    }
}

/// Whether the code suits this machine, though it may break the ABI.
fn runs_here(loaded: &Result<Code>) -> bool {
    !loaded.as_ref().is_err_and(|error| error.kind() == ErrorKind::Host)
}

fn broken(cause: wasmtime::Error) -> Error {
    Error::host(format!("the sandbox cannot be set up: {cause:#}"))
}
