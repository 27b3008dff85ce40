//! `Runtime`: the engines, the code cache and the store that runs share.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::warm::{Repls, WarmLimits};
use super::{Repl, Replay, Resume, Run};
use crate::base::folders;
use crate::sandbox::{Executable, MemoryBudget, Sandbox};
use crate::{Journal, Result, Store, Strategy};

/// Runs strategies. Make one for the process and clone it: it serves any number of threads.
///
/// Its runs need a tokio runtime with time and I/O enabled.
#[derive(Clone)]
pub struct Runtime(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub sandbox: Arc<Sandbox>,
    pub store: Option<Store>,
    pub trace_content: bool,
    pub(super) repls: Arc<Repls>,
}

/// The settings of a [`Runtime`].
#[derive(Clone, Debug)]
pub struct RuntimeBuilder {
    store: Option<Store>,
    cache: Option<PathBuf>,
    pool: u32,
    compile_helper: Option<PathBuf>,
    pub(crate) memory: Option<Arc<dyn MemoryBudget>>,
    pub(crate) on_compile: Option<fn(Executable<'_>)>,
    trace_content: bool,
    pub(crate) warm: WarmLimits,
}

impl Runtime {
    /// A runtime that keeps journals in memory, and compiled code in the user's cache folder.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts from the settings of [`new`](Self::new).
    pub fn builder() -> RuntimeBuilder {
        let cache = folders::cache();
        RuntimeBuilder {
            store: None,
            cache,
            pool: 256,
            compile_helper: None,
            memory: None,
            on_compile: None,
            trace_content: false,
            warm: WarmLimits::default(),
        }
    }

    /// Sets up a run. Await it for its report.
    pub fn run(&self, strategy: &Strategy) -> Run {
        Run::new(self, strategy)
    }

    /// The REPL of this name, which its first cell creates. It is in the store, or without one in this
    /// runtime's memory until it is [`reset`](Repl::reset).
    pub fn repl(&self, name: &str) -> Result<Repl> {
        Repl::new(self, name)
    }

    /// Sets up the rest of a run that crashed, was cancelled or suspended, or hit a limit.
    pub fn resume(&self, journal: &Journal) -> Resume {
        Resume::new(self, journal)
    }

    /// Sets up a re-execution from the record alone: no tool, no file, no waiting, no writing.
    pub fn replay(&self, journal: &Journal) -> Replay {
        Replay::new(self, journal)
    }

    /// Where it keeps journals, unless that is in memory.
    pub fn store(&self) -> Option<&Store> {
        self.0.store.as_ref()
    }

    /// The same engines and compiled code, with another store.
    pub(crate) fn with_store(&self, store: Store) -> Self {
        let (sandbox, trace_content) = (Arc::clone(&self.0.sandbox), self.0.trace_content);
        let repls = Arc::clone(&self.0.repls);
        Self(Arc::new(Shared { sandbox, store: Some(store), trace_content, repls }))
    }
}

impl RuntimeBuilder {
    /// Writes each run's journal to this store as it goes, so that it survives a crash.
    pub fn store(mut self, store: Store) -> Self {
        self.store = Some(store);
        self
    }

    /// Keeps compiled code in this folder, or with `None` only in memory. Whoever can write the
    /// folder can run native code as this user, so one that others can write is not used.
    pub fn cache(mut self, folder: Option<PathBuf>) -> Self {
        self.cache = folder;
        self
    }

    /// Lays out this many sandboxes in advance, which makes a run several times cheaper to start.
    /// Each takes about 8 GiB of address space, and no memory. Runs beyond the pool still go ahead.
    /// Under `ulimit -d` there may be fewer: together they take at most an eighth of what that leaves.
    pub fn pool(mut self, slots: u32) -> Self {
        self.pool = slots;
        self
    }

    /// Keeps the interpreters of this many REPLs between their cells, in 2 GiB at most; the default is
    /// 32. Any other REPL is rebuilt from its journals when its next cell comes.
    pub fn warm_repls(mut self, count: usize) -> Self {
        self.warm.count = count;
        self
    }

    /// Compiles in a child process, so that `compile_timeout` can kill it. The path is that of a
    /// `strategy` command of this same version.
    ///
    /// Without one, a run still ends at `compile_timeout`, but the compiler's thread goes on, and
    /// only the module's size bounds its time and memory. Set it if strangers send you modules.
    pub fn compile_helper(mut self, strategy_command: impl Into<PathBuf>) -> Self {
        self.compile_helper = Some(strategy_command.into());
        self
    }

    /// Puts each call's arguments and result in its `tracing` span. They may hold secrets.
    pub fn trace_content(mut self, enabled: bool) -> Self {
        self.trace_content = enabled;
        self
    }

    /// Makes the runtime.
    pub fn build(self) -> Result<Runtime> {
        let mut sandbox = Sandbox::new(self.pool, self.cache, self.compile_helper)?;
        (sandbox.memory, sandbox.on_compile) = (self.memory, self.on_compile);
        Ok(Runtime(Arc::new(Shared {
            sandbox: Arc::new(sandbox),
            store: self.store,
            trace_content: self.trace_content,
            repls: Arc::new(Repls::new(self.warm)),
        })))
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("store", &self.0.store).finish_non_exhaustive()
    }
}
