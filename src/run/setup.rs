//! What a caller gives a run besides its program, and the setters that every builder has for it.

use std::sync::Arc;

use crate::journal::progress::Watcher;
use crate::journal::{Decider, Listener, Start};
use crate::tools::gate::{Approvals, Approver, Gate};
use crate::tools::recorded::Playback;
use crate::{Cancel, Policy, Runtime, Tools};

#[derive(Clone, Default)]
pub(crate) struct Setup {
    pub policy: Policy,
    pub tools: Tools,
    pub approver: Option<Approver>,
    /// Who answers for the approver, if that is not this process's user.
    pub decider: Option<Arc<Decider>>,
    /// A token of its own, which fires with the caller's. A run also fires it when it ends.
    pub cancel: Cancel,
    pub watcher: Option<Watcher>,
    /// Is shown each line of the run's journal.
    pub listener: Option<Listener>,
}

impl Setup {
    /// The setup of one of an engine's runs: it asks the same approver, and stops with `cancel`.
    pub fn for_run(&self, policy: Policy, tools: Tools, cancel: &Cancel) -> Self {
        let (approver, cancel) = (self.approver.clone(), cancel.child());
        Self {
            policy,
            tools,
            approver,
            decider: self.decider.clone(),
            cancel,
            watcher: None,
            listener: None,
        }
    }

    pub(super) fn into_gate(self, runtime: &Runtime, start: &Start) -> Gate {
        Gate {
            run_id: Arc::clone(&start.run_id),
            injector: None,
            playback: self.tools.recorded().map(|recorded| Arc::new(Playback::new(recorded))),
            policy: self.policy,
            tools: self.tools,
            approvals: Approvals { approver: self.approver, decider: self.decider, kept: None },
            on_unknown: Default::default(),
            dry_run: start.dry_run,
            trace_content: runtime.0.trace_content,
            cancel: self.cancel,
            watcher: self.watcher,
            counted: 0,
            quotas: Default::default(),
            elicitations: None,
            scheduler: None,
            inherited: Default::default(),
            recorded_schemas: Default::default(),
        }
    }
}

/// The `policy`, `tools`, `approver` and `cancel_on` methods of a builder, given the path to its
/// [`Setup`] and what each method means for that builder.
macro_rules! setup_methods {
    (
        self.$($setup:ident).+;
        $(#[$policy:meta])+ policy,
        $(#[$tools:meta])+ tools,
        $(#[$approver:meta])+ approver,
        $(#[$cancel_on:meta])+ cancel_on,
    ) => {
        $(#[$policy])+
        pub fn policy(mut self, policy: $crate::Policy) -> Self {
            self.$($setup).+.policy = policy;
            self
        }

        $(#[$tools])+
        pub fn tools(mut self, tools: $crate::Tools) -> Self {
            self.$($setup).+.tools = tools;
            self
        }

        $(#[$approver])+
        pub fn approver<F>(
            mut self,
            approver: impl Fn($crate::Waiting) -> F + Send + Sync + 'static,
        ) -> Self
        where
            F: Future<Output = $crate::Decision> + Send + 'static,
        {
            self.$($setup).+.approver =
                Some(std::sync::Arc::new(move |asked| Box::pin(approver(asked))));
            self
        }

        $(#[$cancel_on])+
        pub fn cancel_on(mut self, cancel: &$crate::Cancel) -> Self {
            self.$($setup).+.cancel = cancel.child();
            self
        }
    };
}
pub(crate) use setup_methods;

/// The methods that a new run and a resumed one share.
macro_rules! run_methods {
    () => {
        $crate::run::setup_methods! {
            self.setup;
            /// Sets what the run may do. Without one it has the default limits, and only the built-ins.
            policy,
            /// Sets the tools that exist. The policy must also allow them.
            tools,
            /// Sets who is asked when a call or a change to a file needs approval. The deadline's
            /// clock stands still meanwhile. With nobody to ask, the run is suspended.
            approver,
            /// Ends the run as `cancelled` when this token fires.
            cancel_on,
        }

        /// Sets all of those at once.
        pub(crate) fn with_setup(mut self, setup: $crate::run::Setup) -> Self {
            self.setup = setup;
            self
        }

        /// Tells `watcher` what the run does as it happens. It must not block.
        pub(crate) fn watch(
            mut self,
            watcher: impl Fn($crate::Progress<'_>) + Send + Sync + 'static,
        ) -> Self {
            self.setup.watcher = Some(std::sync::Arc::new(watcher));
            self
        }
    };
}
pub(super) use run_methods;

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
