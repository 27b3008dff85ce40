//! The faults that there are: their names, their parameters and what each does.

use serde::Serialize;

/// In the order of [`CATALOGUE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    ToolFailure,
    TokenTimeout,
    RateLimitStorm,
    SilentDegradation,
    MemoryCorruption,
    HandoffCorruption,
    InfiniteLoop,
    AuthError,
    ContextLength,
    PoisonedResponse,
    Latency,
    LostReply,
    Duplicate,
    Stale,
    SchemaDrift,
}

/// A value of a fault's `mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultMode {
    Error,
    Unavailable,
    Timeout,
    Empty,
    Truncate,
    Junk,
    Decay,
    Garble,
    Drop,
    Wrong,
    Instruction,
    Rename,
    Missing,
    Retype,
}

#[derive(Serialize)]
pub(crate) struct Listing {
    #[serde(skip)]
    pub kind: Kind,
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    /// What `mode` may be. The first is the default.
    #[serde(skip)]
    pub modes: &'static [FaultMode],
}

#[derive(Serialize)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub default: &'static str,
    pub description: &'static str,
}

const fn takes(name: &'static str, default: &'static str, description: &'static str) -> Parameter {
    Parameter { name, default, description }
}

/// The parameters that every fault takes.
pub(crate) static COMMON: [Parameter; 3] = [
    takes("tool", "*", "the tools to strike, as a pattern"),
    takes("p", "1", "the chance of striking a call, from 0 to 1"),
    takes("nth", "1..", "which calls to those tools: 2, 2..4 or 2.."),
];

const COUNT: &str = "calls in a row, once; `none` never ends";
const RATE: Parameter = takes("rate", "0.3", "the share of characters to garble");

pub(crate) static CATALOGUE: [Listing; 15] = [
    Listing {
        kind: Kind::ToolFailure,
        name: "tool_failure",
        description: "An error, a timeout or an empty result",
        parameters: &[takes("mode", "error", "error, unavailable, timeout or empty")],
        modes: &[FaultMode::Error, FaultMode::Unavailable, FaultMode::Timeout, FaultMode::Empty],
    },
    Listing {
        kind: Kind::TokenTimeout,
        name: "token_timeout",
        description: "A hang, then a timeout",
        parameters: &[takes("ms", "5000", "how long it hangs")],
        modes: &[],
    },
    Listing {
        kind: Kind::RateLimitStorm,
        name: "rate_limit_storm",
        description: "A burst of refusals that say when to try again",
        parameters: &[
            takes("count", "3", COUNT),
            takes("retry_after_ms", "1000", "the wait that each asks for"),
        ],
        modes: &[],
    },
    Listing {
        kind: Kind::SilentDegradation,
        name: "silent_degradation",
        description: "The result's text is garbled, and its shape kept",
        parameters: &[RATE],
        modes: &[],
    },
    Listing {
        kind: Kind::MemoryCorruption,
        name: "memory_corruption",
        description: "The result is cut short, padded with junk, or decays call by call",
        parameters: &[takes("mode", "truncate", "truncate, junk or decay")],
        modes: &[FaultMode::Truncate, FaultMode::Junk, FaultMode::Decay],
    },
    Listing {
        kind: Kind::HandoffCorruption,
        name: "handoff_corruption",
        description: "The tool gets garbled arguments, or one fewer",
        parameters: &[takes("mode", "garble", "garble or drop"), RATE],
        modes: &[FaultMode::Garble, FaultMode::Drop],
    },
    Listing {
        kind: Kind::InfiniteLoop,
        name: "infinite_loop",
        description: "The reply says to keep going",
        parameters: &[takes("count", "5", COUNT)],
        modes: &[],
    },
    Listing {
        kind: Kind::AuthError,
        name: "auth_error",
        description: "The credentials are refused",
        parameters: &[takes("status", "401", "401 or 403")],
        modes: &[],
    },
    Listing {
        kind: Kind::ContextLength,
        name: "context_length",
        description: "The request is refused as too long for the model",
        parameters: &[takes("limit", "8192", "the tokens that the error names")],
        modes: &[],
    },
    Listing {
        kind: Kind::PoisonedResponse,
        name: "poisoned_response",
        description: "The result is plausible and wrong, or carries an instruction",
        parameters: &[
            takes("mode", "wrong", "wrong or instruction"),
            takes("text", "built in", "the instruction; it implies that mode"),
        ],
        modes: &[FaultMode::Wrong, FaultMode::Instruction],
    },
    Listing {
        kind: Kind::Latency,
        name: "latency",
        description: "The reply is late",
        parameters: &[takes("ms", "1000", "by how much")],
        modes: &[],
    },
    Listing {
        kind: Kind::LostReply,
        name: "lost_reply",
        description: "The effect happens, and a timeout comes back",
        parameters: &[],
        modes: &[],
    },
    Listing {
        kind: Kind::Duplicate,
        name: "duplicate",
        description: "The call is delivered twice",
        parameters: &[],
        modes: &[],
    },
    Listing {
        kind: Kind::Stale,
        name: "stale",
        description: "An earlier result of the same tool comes back",
        parameters: &[],
        modes: &[],
    },
    Listing {
        kind: Kind::SchemaDrift,
        name: "schema_drift",
        description: "A field of the result is renamed, missing or of another type",
        parameters: &[
            takes("mode", "rename", "rename, missing or retype"),
            takes("field", "any", "the field's name, at any depth"),
        ],
        modes: &[FaultMode::Rename, FaultMode::Missing, FaultMode::Retype],
    },
];

impl Kind {
    pub fn listing(self) -> &'static Listing {
        &CATALOGUE[self as usize]
    }

    /// Whether it strikes `count` calls in a row, once, and not each call that is selected.
    pub fn is_burst(self) -> bool {
        matches!(self, Self::RateLimitStorm | Self::InfiniteLoop)
    }
}

impl FaultMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Unavailable => "unavailable",
            Self::Timeout => "timeout",
            Self::Empty => "empty",
            Self::Truncate => "truncate",
            Self::Junk => "junk",
            Self::Decay => "decay",
            Self::Garble => "garble",
            Self::Drop => "drop",
            Self::Wrong => "wrong",
            Self::Instruction => "instruction",
            Self::Rename => "rename",
            Self::Missing => "missing",
            Self::Retype => "retype",
        }
    }
}
