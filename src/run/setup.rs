//! What a new run and a resumed one are both given.

use std::sync::Arc;

use crate::journal::Start;
use crate::journal::progress::Watcher;
use crate::tools::gate::{Approvals, Approver, Gate};
use crate::tools::recorded::Playback;
use crate::{Cancel, Policy, Runtime, Tools};

#[derive(Default)]
pub(crate) struct Setup {
    pub policy: Policy,
    pub tools: Tools,
    pub approver: Option<Approver>,
    /// The run's own token: it fires with the caller's, and when the run ends.
    pub cancel: Cancel,
    pub watcher: Option<Watcher>,
    pub listener: Option<crate::journal::Listener>,
}

impl Setup {
    pub fn into_gate(self, runtime: &Runtime, start: &Start) -> Gate {
        Gate {
            run_id: Arc::clone(&start.run_id),
            injector: None,
            playback: self.tools.recorded().map(|recorded| Arc::new(Playback::new(recorded))),
            policy: self.policy,
            tools: self.tools,
            approvals: Approvals { approver: self.approver, kept: None },
            on_unknown: Default::default(),
            dry_run: start.dry_run,
            trace_content: runtime.0.trace_content,
            cancel: self.cancel,
            watcher: self.watcher,
            counted: 0,
            quotas: Default::default(),
            inherited: Default::default(),
        }
    }
}

/// The methods of a builder that has a `setup` field.
macro_rules! setup_methods {
    () => {
        /// Sets what the run may do. Without one it has the default limits, and only the built-ins.
        pub fn policy(mut self, policy: $crate::Policy) -> Self {
            self.setup.policy = policy;
            self
        }

        /// Sets the tools that exist. The policy must also allow them.
        pub fn tools(mut self, tools: $crate::Tools) -> Self {
            self.setup.tools = tools;
            self
        }

        /// Sets who is asked when a call or a change to a file needs approval. The deadline's clock
        /// stands still meanwhile. With nobody to ask, the run is suspended.
        pub fn approver<F>(
            mut self,
            approver: impl Fn($crate::Waiting) -> F + Send + Sync + 'static,
        ) -> Self
        where
            F: Future<Output = $crate::Decision> + Send + 'static,
        {
            self.setup.approver = Some(std::sync::Arc::new(move |asked| Box::pin(approver(asked))));
            self
        }

        /// Ends the run as `cancelled` when this token fires.
        pub fn cancel_on(mut self, cancel: &$crate::Cancel) -> Self {
            self.setup.cancel = cancel.child();
            self
        }

        pub(crate) fn listen(mut self, listener: $crate::journal::Listener) -> Self {
            self.setup.listener = Some(listener);
            self
        }

        /// Tells `watcher` what the run does as it happens. It must not block.
        #[cfg(feature = "cli")]
        pub(crate) fn watch(
            mut self,
            watcher: impl Fn($crate::Progress<'_>) + Send + Sync + 'static,
        ) -> Self {
            self.setup.watcher = Some(std::sync::Arc::new(watcher));
            self
        }
    };
}
pub(super) use setup_methods;

/// Lets a builder with an `execute` method be awaited.
macro_rules! awaitable {
    ($builder:ident) => {
        impl IntoFuture for $builder {
            type Output = $crate::Result<$crate::Report>;
            type IntoFuture = std::pin::Pin<Box<dyn Future<Output = Self::Output> + Send>>;

            fn into_future(self) -> Self::IntoFuture {
                Box::pin(self.execute())
            }
        }
    };
}
pub(super) use awaitable;
