//! What every subcommand is given, and the runtimes that it works on.

use std::path::PathBuf;

use tokio::runtime::Builder;

use super::signals;
use crate::{Error, Result, Runtime, RuntimeBuilder, Store, Tools};

#[derive(Clone)]
pub(crate) struct Context {
    /// Whether `--json` was given.
    pub json: bool,
    itself: PathBuf,
}

impl Context {
    pub(super) fn new(json: bool, itself: PathBuf) -> Self {
        Self { json, itself }
    }

    /// The user's cache, this command as the compile helper, no store and no pool. A pool takes
    /// longer to lay out than one run saves, so only a command that runs many should set one.
    pub fn builder(&self) -> RuntimeBuilder {
        let mut builder = Runtime::builder().pool(0).compile_helper(&self.itself);
        builder.on_compile = Some(super::terminal::waiting::note_compiling);
        builder.trace_content(super::telemetry::captures_content())
    }

    /// The runtime for a few runs, which are kept in the user's store.
    pub fn runtime(&self) -> Result<Runtime> {
        self.builder().store(Store::from_env()?).build()
    }

    /// Drives `work` on this thread alone, which is the quickest to start.
    pub fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        drive(Builder::new_current_thread(), work)
    }

    /// Drives `work` until it is done or a signal comes, which gives `None`, then closes `tools`.
    pub fn block_on_with<T>(
        &self,
        tools: &Tools,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let cancel = signals::cancel()?;
        self.block_on(closing(tools, async {
            tokio::select! {
                done = work => done.map(Some),
                () = cancel.cancelled() => Ok(None),
            }
        }))
    }

    /// Drives `work`, and the tasks that it spawns on every core.
    pub fn block_on_all_cores<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        drive(Builder::new_multi_thread(), work)
    }
}

/// Awaits `work`, and however that ends, shuts down the servers that it started.
pub(crate) async fn closing<T>(tools: &Tools, work: impl IntoFuture<Output = T>) -> T {
    let done = work.await;
    tools.close().await;
    done
}

fn drive<T>(mut builder: Builder, work: impl Future<Output = Result<T>>) -> Result<T> {
    let tokio = builder.enable_all().build();
    let tokio = tokio.map_err(|cause| Error::host(format!("cannot start: {cause}")))?;
    let done = tokio.block_on(work);
    // A thread that is stuck in a read must not hold up the exit.
    tokio.shutdown_background();
    done
}
