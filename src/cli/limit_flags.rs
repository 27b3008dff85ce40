//! The flags that set limits.

use clap::Args;

use crate::{Error, Limits, Result};

/// Declares a flag for each field of `Limits`.
macro_rules! limit_flags {
    ($($(#[doc = $help:literal])+ $name:ident: $value:literal,)+) => {
        #[derive(Args, Clone, Debug, Default)]
        #[command(next_help_heading = "Limits (`none` lifts one)")]
        pub(crate) struct LimitFlags {
            $($(#[doc = $help])+
            #[arg(long, value_name = $value, allow_negative_numbers = true)]
            $name: Option<String>,)+
        }

        impl LimitFlags {
            /// The name and the text of each limit that was given.
            pub fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
                let all = [$((stringify!($name), self.$name.as_deref())),+];
                all.into_iter().filter_map(|(name, text)| Some((name, text?)))
            }
        }
    };
}

limit_flags! {
    /// Wall clock: compute, sleep, file and tool time (default 30s)
    timeout: "TIME",
    /// WASM fuel, such as 500k, 10M or 1e9 (default 1T)
    fuel: "COUNT",
    /// All of the guest's memories and tables (default 512MiB)
    memory: "SIZE",
    /// Tool calls, denied ones too (default 10000)
    max_calls: "COUNT",
    /// One tool call; the guest can catch this one (default none)
    call_timeout: "TIME",
    /// Calls in flight at once (default 16)
    concurrency: "COUNT",
    /// Each of stdout and stderr; the rest is dropped (default 1MiB)
    max_log: "SIZE",
    /// One input, output, request or reply (default 16MiB)
    max_message: "SIZE",
    /// Bytes added under writable grants (default 256MiB)
    max_disk: "SIZE",
    /// The run's record (default 512MiB)
    max_journal: "SIZE",
    /// Compiling, which is outside --timeout (default 60s)
    compile_timeout: "TIME",
}

impl LimitFlags {
    /// `limits`, with those that were given on top.
    pub fn over(&self, mut limits: Limits) -> Result<Limits> {
        for (name, text) in self.given() {
            limits.set(name, text).map_err(|error| {
                Error::invalid(error.diagnostic().message.replacen(name, &flag(name), 1))
            })?;
        }
        Ok(limits)
    }
}

/// The flag that sets the limit `name`.
pub(super) fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}
